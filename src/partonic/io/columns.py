"""Opens inputs for their plain columns, where no analysis describes beams or objects."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import CARTESIAN
from partonic.errors import InputError, nearest
from partonic.events import Run, Source
from partonic.io.derived import Derived, with_expressions
from partonic.io.format import Opened
from partonic.io.generated import read_header
from partonic.io.inputs import Inputs, Opens, as_list, open_sources, table_source
from partonic.io.layout import Need
from partonic.io.members import has_momentum, members_of, owners
from partonic.io.memory import is_frame, table_of
from partonic.io.paths import Location, locate
from partonic.io.recognition import open_text, open_trees, recognise, refuse_several
from partonic.io.root import share_root
from partonic.io.table import ColumnTable


def open_columns(
    inputs: Inputs, analysis: Analysis, need: Need, particles: Mapping[str, str]
) -> list[Source]:
    """`particles` gives the file's object for each, such as `muon` or `Jet[0]`."""
    items: list[Any] = []
    for item in as_list(inputs):
        if isinstance(item, str | os.PathLike):
            items += [_Columns(location, particles) for location in locate([item])]
        elif isinstance(item, Opens):
            raise InputError("a generator needs an analysis. Give one with -c")
        else:
            in_memory = isinstance(item, ak.Array) or is_frame(item)
            items.append(_Columns(item, particles) if in_memory else item)
    return open_sources(items, analysis, need)


@dataclass(frozen=True)
class _Columns:
    item: Any
    particles: Mapping[str, str]

    def open(self, analysis: Analysis, need: Need) -> Source:
        def source(opened: Opened, run: Run | None = None) -> Source:
            for name, owner in self.particles.items():
                if f"{name}_px" not in analysis.input.branches:
                    _require_momentum(opened.table, owner.partition("[")[0])
            format = replace(opened.format, beams=None, final_ids=None, checked_after_cuts=True)
            return table_source(extended(Opened(opened.table, format)), analysis, need, run)

        def extended(opened: Opened) -> Opened:
            components = {
                f"{name}_{field}": f"{owner}.{field}"
                for name, owner in self.particles.items()
                for field in CARTESIAN
            }
            return opened._replace(table=Derived(opened.table, components))

        def lacking(opened: Opened) -> int:
            found = with_expressions(extended(opened), analysis).table.columns
            mapping = analysis.input.branches
            return sum(mapping.get(name, name) not in found for name in analysis.measured_variables)

        if not isinstance(self.item, Location):
            return source(recognise(table_of(self.item)))
        # Without beams, a file that states none has no x1 and x2.
        if text := open_text(self.item, math.nan):
            return source(text)
        path = self.item.path
        with share_root(path) as directory:
            trees = open_trees(path, directory, self.item.tree or analysis.input.tree)
            refuse_several([opened for opened in trees if not lacking(opened)])
            opened = min(trees, key=lacking)
            header = read_header(directory, opened.table.origin)
            return source(opened, header.run if header else None)


def _require_momentum(table: ColumnTable, owner: str) -> None:
    if not has_momentum(members_of(owner, table.columns)):
        raise InputError(
            f"{table.origin.name}: has no object or collection {owner!r} with a momentum. "
            f"{nearest(owner, owners(table.columns))}"
        )
