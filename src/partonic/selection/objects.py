"""Finds an analysis' objects in each entry, and combines them into rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.tables import PhysicsObject
from partonic.events import Events, Particles, entries_of
from partonic.numeric import Bools, Floats, Ints, starts_of_runs
from partonic.selection.isolation import is_isolated


@dataclass(frozen=True)
class Rows:
    """Combinations of one particle per object, ordered by entry."""

    events: Events
    entry: Ints
    positions: dict[str, Ints]
    """Each object's place in the flat particle arrays. Empty for a pair table."""

    def __len__(self) -> int:
        return len(self.entry)

    def __getitem__(self, keep: Bools | Ints) -> "Rows":
        positions = {name: position[keep] for name, position in self.positions.items()}
        return Rows(self.events, self.entry[keep], positions)

    def variable(self, name: str) -> Floats:
        owner, _, field = name.rpartition("_")
        if owner in self.positions and name not in self.events.columns:
            return self.field(field, self.positions[owner])
        return self.events.columns[name][self.entry]

    def field(self, field: str, position: Ints) -> Floats:
        values = getattr(self.events.particles, "pdg_id" if field == "pdgId" else field)
        return np.asarray(values[position], dtype=np.float64)

    def index(self, name: str) -> Ints:
        """An object's index in its entry's collection, which is 0 in a pair table."""
        if self.events.particles is None:
            return np.zeros_like(self.entry)
        return self.positions[name] - self.events.particles.offsets[self.entry]


def find_objects(rows: Rows, objects: Mapping[str, PhysicsObject]) -> tuple[Rows, dict[str, Ints]]:
    """Add the objects one by one. Also give the entries that are left after each step."""
    particles = rows.events.particles
    steps = {}
    for name, definition in objects.items():
        if particles is None:
            rows = rows[
                within(rows.variable(f"{name}_pt"), definition.pt)
                & within(rows.variable(f"{name}_eta"), definition.eta)
            ]
            if f"{name}_pdgId" in rows.events.columns:
                rows = rows[np.isin(rows.variable(f"{name}_pdgId"), definition.pdg_ids)]
        else:
            row, position = join(rows, _candidates(particles, definition), particles)
            joined = rows[row]
            rows = Rows(rows.events, joined.entry, joined.positions | {name: position})
        steps[f"{name} in acceptance"] = rows.entry
        if definition.isolation is not None:
            if particles is not None:
                position = rows.positions[name]
                rows = rows[is_isolated(particles, rows.entry, position, definition.isolation)]
            steps[f"{name} isolated"] = rows.entry
        if particles is not None and definition.take == "leading":
            rows = _leading(rows, name)
    return rows, steps


def within(values: NDArray[Any], interval: tuple[float, float]) -> Bools:
    # Against a Python float, NumPy would round the cut to the file's float32.
    lower, upper = np.array(interval)
    return np.asarray((values >= lower) & (values <= upper))


def _candidates(particles: Particles, definition: PhysicsObject) -> Ints:
    position = np.flatnonzero(within(particles.pt, definition.pt))
    position = position[np.isin(particles.pdg_id[position], definition.pdg_ids)]
    return position[within(particles.eta[position], definition.eta)]


def join(rows: Rows, candidates: Ints, particles: Particles) -> tuple[Ints, Ints]:
    """Pair each row with every candidate of its entry that the row does not hold yet."""
    per_entry = np.bincount(entries_of(particles.offsets, candidates), minlength=len(rows.events))
    counts = per_entry[rows.entry]
    row = np.repeat(np.arange(len(rows)), counts)
    shift = np.cumsum(per_entry)[rows.entry] - np.cumsum(counts)
    position = candidates[np.arange(len(row)) + shift[row]]
    unused = np.ones(len(row), dtype=bool)
    for taken in rows.positions.values():
        unused &= taken[row] != position
    return row[unused], position[unused]


def _leading(rows: Rows, name: str) -> Rows:
    """Of rows that differ only in this object, keep the first with the highest pT."""
    starts = starts_of_runs(rows.entry)
    for other, position in rows.positions.items():
        if other != name:
            starts |= starts_of_runs(position)
    if starts.all():
        return rows
    group = np.cumsum(starts) - 1
    pt = rows.variable(f"{name}_pt")
    highest = np.flatnonzero(pt == np.maximum.reduceat(pt, np.flatnonzero(starts))[group])
    return rows[highest[starts_of_runs(group[highest])]]
