"""Opens inputs for their plain columns, where no analysis describes beams or objects."""

import math
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import CARTESIAN, POLAR
from partonic.errors import InputError, nearest
from partonic.events import Run, Source
from partonic.io.format import Opened
from partonic.io.generated import read_header
from partonic.io.inputs import Inputs, Opens, as_list, open_sources, table_source
from partonic.io.layout import Need
from partonic.io.members import has_momentum, members_of, owners
from partonic.io.memory import is_frame, table_of
from partonic.io.paths import Location, locate
from partonic.io.recognition import open_text, open_trees, recognise, refuse_several
from partonic.io.root import share_root
from partonic.io.table import ColumnTable, Reader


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
                    _require_momentum(opened.table, _split(owner)[0])
            format = replace(opened.format, beams=None, final_ids=None, checked_after_cuts=True)
            return table_source(Opened(extended(opened.table), format), analysis, need, run)

        def extended(table: ColumnTable) -> Extended:
            return Extended(table, analysis.input.branches.values(), self.particles)

        def lacking(opened: Opened) -> int:
            found, mapping = extended(opened.table).columns, analysis.input.branches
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


def _split(text: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+)\[(-?\d{1,6})]", text)
    return (match[1], int(match[2])) if match else (text, None)


def _require_momentum(table: ColumnTable, owner: str) -> None:
    if not has_momentum(members_of(owner, table.columns)):
        raise InputError(
            f"{table.origin.name}: has no object or collection {owner!r} with a momentum. "
            f"{nearest(owner, owners(table.columns))}"
        )


class _Recipe(NamedTuple):
    columns: tuple[str, ...]
    """One to take as it is, or pT, η and φ."""
    member: int | None
    axis: int = 0


class Extended:
    """A table with further columns: members of lists, as in `Jet_pt[0]`, and px, py and pz."""

    def __init__(
        self, table: ColumnTable, branches: Collection[str | bool], particles: Mapping[str, str]
    ) -> None:
        self._table, self.origin, self.event_starts = table, table.origin, table.event_starts
        self._recipes: dict[str, _Recipe] = {}
        for branch in branches:
            column, member = _split(str(branch))
            if branch not in table.columns and column in table.columns:
                self._recipes[str(branch)] = _Recipe((column,), member)
        for name, text in particles.items():
            owner, member = _split(text)
            found = members_of(owner, table.columns)
            for axis, field in enumerate(CARTESIAN if has_momentum(found) else ()):
                fields = (field,) if set(CARTESIAN) <= found.keys() else POLAR
                columns = tuple(found[item] for item in fields)
                self._recipes[f"{name}_{field}"] = _Recipe(columns, member, axis)
        # A particle that the file's object of another name stands for hides its namesake.
        hidden = {f"{name}_{field}" for name in particles for field in CARTESIAN}
        self.columns = dict.fromkeys(
            [*(k for k in table.columns if k not in hidden), *self._recipes]
        )

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        recipes = (self._recipes.get(name, _Recipe((name,), None)) for name in columns)
        return self._table.boundaries({name for item in recipes for name in item.columns})

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        with self._table.reader() as read_stored:
            stored = cache(read_stored)

            def read(name: str, start: int, stop: int) -> ak.Array:
                if name not in self._recipes:
                    return stored(name, start, stop)
                columns, member, axis = self._recipes[name]
                parts = [self._member(stored(key, start, stop), key, member) for key in columns]
                if len(parts) == 1:
                    return parts[0]
                pt, eta, phi = (ak.values_astype(part, np.float64) for part in parts)
                pt = ak.where(pt < 0, np.nan, pt)  # a placeholder
                with np.errstate(all="ignore"):
                    return pt * (np.sinh(eta) if axis == 2 else (np.cos, np.sin)[axis](phi))

            yield read

    def _member(self, lists: ak.Array, column: str, member: int | None) -> ak.Array:
        """NaN where an entry has too few, so that it is refused or skipped as invalid."""
        if member is None:
            return lists
        if lists.ndim != 2:
            raise InputError(f"{self.origin.name}: {column!r} is no list. Remove [{member}]")
        enough = ak.num(lists) > (member if member >= 0 else -member - 1)
        return ak.fill_none(ak.mask(lists, enough)[:, member], np.nan)
