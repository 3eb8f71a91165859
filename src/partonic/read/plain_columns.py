"""Opens inputs for their plain columns, where no analysis describes beams or objects."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import CARTESIAN
from partonic.errors import InputError, nearest
from partonic.events.layout import Run, Source
from partonic.read.data_sets import Listed
from partonic.read.format import Opened
from partonic.read.generator_record import read_header
from partonic.read.inputs import Inputs, Opens, as_list, open_sources, table_source
from partonic.read.mapping.derived import Derived, with_expressions
from partonic.read.mapping.matching import Need
from partonic.read.mapping.members import has_momentum, members_of, owners
from partonic.read.memory import table_of
from partonic.read.recognition import open_text, open_trees, recognise, refuse_several
from partonic.read.root.tables import share_root
from partonic.read.source import TableSource
from partonic.read.table import ColumnTable


def open_columns(
    inputs: Inputs, analysis: Analysis, need: Need, particles: Mapping[str, str]
) -> list[Source]:
    """`particles` gives the file's object for each, such as `muon` or `Jet[0]`."""
    inputs = as_list(inputs)
    # A Path has an `open` too.
    if any(isinstance(item, Opens) and not isinstance(item, os.PathLike) for item in inputs):
        raise InputError("a generator needs an analysis. Give one with -c")
    return open_sources(inputs, analysis, need, opener=partial(_open, particles))


def _open(particles: Mapping[str, str], item: Any, analysis: Analysis, need: Need) -> TableSource:
    def source(opened: Opened, run: Run | None = None) -> TableSource:
        for name, owner in particles.items():
            if f"{name}_px" not in analysis.input.branches:
                _require_momentum(opened.table, owner.partition("[")[0])
        format = replace(opened.format, beams=None, final_ids=None, checked_after_cuts=True)
        sample = item.sample if isinstance(item, Listed) else None
        return table_source(extended(Opened(opened.table, format)), analysis, need, run, sample)

    def extended(opened: Opened) -> Opened:
        components = {
            f"{name}_{field}": f"{owner}.{field}"
            for name, owner in particles.items()
            for field in CARTESIAN
        }
        return opened._replace(table=Derived(opened.table, components))

    def lacking(opened: Opened) -> int:
        found = with_expressions(extended(opened), analysis).table.columns
        mapping = analysis.input.branches
        return sum(mapping.get(name, name) not in found for name in analysis.measured_variables)

    if not isinstance(item, Listed):
        return source(recognise(table_of(item)))
    # Without beams, a file that states none has no x1 and x2.
    location, needs_closing = item.location, analysis.input.checks.closing_line
    if text := open_text(location, math.nan, needs_closing=needs_closing):
        return source(text)
    with share_root(location.path) as directory:
        trees = open_trees(location.path, directory, location.tree or analysis.input.tree)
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
