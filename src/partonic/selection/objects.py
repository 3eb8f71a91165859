"""Finds an analysis' objects in each entry, and combines them into rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.tables import PhysicsObject
from partonic.events import Events, Particles, entries_of
from partonic.numeric import Bools, Floats, Ints, starts_of_runs
from partonic.selection.isolation import is_isolated
from partonic.selection.jets import cluster, jets_name

MAX_PAIRS = 100_000
MAX_TERMS = 10_000_000
_TIGHTEN = "Tighten the objects' pt, eta or pdg_ids"


@dataclass(frozen=True)
class Rows:
    """Combinations of one particle per object, ordered by entry."""

    events: Events
    entry: Ints
    positions: dict[str, Ints]
    """Each object's place in the flat arrays of its collection. Empty for a pair table."""
    collections: dict[str, Particles]

    def __len__(self) -> int:
        return len(self.entry)

    def __getitem__(self, keep: Bools | Ints) -> "Rows":
        positions = {name: position[keep] for name, position in self.positions.items()}
        return replace(self, entry=self.entry[keep], positions=positions)

    def variable(self, name: str) -> Floats:
        for owner, collection in self.collections.items():
            if name.startswith(f"{owner}_") and name not in self.events.columns:
                values = collection.values(name.removeprefix(f"{owner}_"))
                if values is not None:
                    return np.asarray(values[self.positions[owner]], dtype=np.float64)
        return self.events.columns[name][self.entry]

    def index(self, name: str) -> Ints:
        """An object's index in its entry's collection, which is 0 in a pair table."""
        if name not in self.positions:
            return np.zeros_like(self.entry)
        return self.positions[name] - self.collections[name].offsets[self.entry]


def find_objects(rows: Rows, objects: Mapping[str, PhysicsObject]) -> tuple[Rows, dict[str, Ints]]:
    """Add the objects one by one. Also give the entries that are left after each step."""
    steps = {}
    for name, definition in objects.items():
        collection = _collection(rows, name, definition)
        if collection is None:
            rows = rows[
                within(rows.variable(f"{name}_pt"), definition.pt)
                & within(rows.variable(f"{name}_eta"), definition.eta)
            ]
            if f"{name}_pdgId" in rows.events.columns:
                rows = rows[np.isin(rows.variable(f"{name}_pdgId"), definition.pdg_ids)]
        else:
            candidates = _candidates(collection, definition)
            row, position = join(rows, candidates, collection, MAX_PAIRS, "candidate pairs")
            joined = rows[row]
            rows = replace(
                joined,
                positions=joined.positions | {name: position},
                collections=joined.collections | {name: collection},
            )
        steps[f"{name} in acceptance"] = rows.entry
        if definition.isolation is not None:
            if collection is not None:
                rows = rows[_isolated(rows, name, definition)]
            steps[f"{name} isolated"] = rows.entry
        if collection is not None and definition.take == "leading":
            rows = _leading(rows, name)
    return rows, steps


def _collection(rows: Rows, name: str, definition: PhysicsObject) -> Particles | None:
    events = rows.events
    if name in events.collections or events.particles is None:
        return events.collections.get(name)
    if definition.jets is None:
        return events.particles
    made = {collection.name: collection for collection in rows.collections.values()}
    return made.get(jets_name(definition)) or cluster(events.particles, definition, events.screen)


def _isolated(rows: Rows, name: str, definition: PhysicsObject) -> Bools:
    own, position, particles = rows.collections[name], rows.positions[name], rows.events.particles
    if "isolated" in own.extras:
        return np.asarray(own.extras["isolated"][position] != 0)
    assert particles is not None  # the layout has checked it
    assert definition.isolation is not None
    terms = np.bincount(rows.entry, minlength=len(rows.events)) * np.diff(particles.offsets)
    rows.events.screen.limit(terms, MAX_TERMS, "distances to test for isolation", _TIGHTEN)
    return is_isolated(particles, rows.entry, position, definition.isolation, own)


def within(values: NDArray[Any], interval: tuple[float, float]) -> Bools:
    # Against a Python float, NumPy would round the cut to the file's float32.
    lower, upper = np.array(interval)
    return np.asarray((values >= lower) & (values <= upper))


def _candidates(particles: Particles, definition: PhysicsObject) -> Ints:
    position = np.flatnonzero(within(particles.pt, definition.pt))
    if "status" in particles.extras:
        position = position[particles.extras["status"][position] == 1]
    if particles.identified:
        position = position[np.isin(particles.pdg_id[position], definition.pdg_ids)]
    return position[within(particles.eta[position], definition.eta)]


def join(
    rows: Rows, candidates: Ints, particles: Particles, most: int, what: str
) -> tuple[Ints, Ints]:
    """Pair each row with every candidate of its entry that the row does not hold yet."""
    per_entry = np.bincount(entries_of(particles.offsets, candidates), minlength=len(rows.events))
    counts = per_entry[rows.entry]
    rows.events.screen.limit(np.bincount(rows.entry, counts), most, what, _TIGHTEN)
    row = np.repeat(np.arange(len(rows)), counts)
    shift = np.cumsum(per_entry)[rows.entry] - np.cumsum(counts)
    position = candidates[np.arange(len(row)) + shift[row]]
    unused = np.ones(len(row), dtype=bool)
    for name, taken in rows.positions.items():
        if rows.collections[name].name == particles.name:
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
