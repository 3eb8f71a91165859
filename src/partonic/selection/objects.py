"""Finds an analysis' objects in each entry, and combines them into rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from partonic.analysis.expressions import delta_phi
from partonic.analysis.schema import PhysicsObject
from partonic.events.layout import Events, Particles
from partonic.numeric import AnyFloats, Bools, Floats, Ints, Keys, compiled, starts_of_runs
from partonic.selection.isolation import is_isolated
from partonic.selection.jets import cluster, jets_name

IN_ACCEPTANCE = "in acceptance"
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

    def __getitem__(self, keep: Bools | Ints) -> Rows:
        if keep.dtype == bool:
            if keep.all():
                return self
            keep = np.flatnonzero(keep)  # taking by index is much faster than by mask
        positions = {name: position.take(keep) for name, position in self.positions.items()}
        return replace(self, entry=self.entry.take(keep), positions=positions)

    def variable(self, name: str) -> Floats:
        for owner, collection in self.collections.items():
            if name.startswith(f"{owner}_") and name not in self.events.columns:
                values = collection.values(name.removeprefix(f"{owner}_"))
                if values is not None:
                    return np.asarray(values.take(self.positions[owner]), dtype=np.float64)
        is_whole = not self.positions and len(self) == len(self.events)
        column = self.events.columns[name]
        return column[:] if is_whole else column.take(self.entry)

    def index(self, name: str) -> Ints:
        """An object's index in its entry's collection, which is 0 in a pair table."""
        if name not in self.positions:
            return np.zeros_like(self.entry)
        return self.positions[name] - self.collections[name].offsets.take(self.entry)


def find_objects(rows: Rows, objects: Mapping[str, PhysicsObject]) -> tuple[Rows, dict[str, Ints]]:
    """Add the objects one by one. Also give the entries that are left after each step."""
    steps = {}
    for name, definition in objects.items():
        collection = _collection(rows, name, definition)
        if collection is None:
            rows = rows[
                within(rows.variable(f"{name}_pt"), definition.pt)
                & within_any(rows.variable(f"{name}_eta"), definition.eta_windows)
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
        steps[f"{name} {IN_ACCEPTANCE}"] = rows.entry
        if definition.isolation is not None:
            if collection is not None:
                rows = rows[_isolated(rows, name, definition)]
            steps[f"{name} isolated"] = rows.entry
        for other, distance in definition.away_from.items():
            rows = rows[_distance(rows, name, other) > distance]
            steps[f"{name} away from {other}"] = rows.entry
        if collection is not None and definition.take == "leading":
            rows = _leading(rows, name)
    return rows, steps


def without_swaps(rows: Rows, objects: Mapping[str, PhysicsObject]) -> Rows:
    """Of rows in which objects of one kind merely swap roles, keep that with the harder one first.

    It belongs after the cuts, which may well pass only the other order.
    """
    kinds: dict[tuple[str, frozenset[int]], list[Ints]] = {}
    for name, position in rows.positions.items():
        kind = rows.collections[name].name, frozenset(objects[name].pdg_ids)
        kinds.setdefault(kind, []).append(position)
    if len(kinds) == len(rows.positions):
        return rows
    members = np.concatenate([np.sort(positions, axis=0) for positions in kinds.values()])
    softness = [-rows.variable(f"{name}_pt") for name in reversed(rows.positions)]
    order = np.lexsort([*softness, *members])
    is_first = np.any([starts_of_runs(position[order]) for position in members], axis=0)
    return rows[np.sort(order[is_first])]


def _collection(rows: Rows, name: str, definition: PhysicsObject) -> Particles | None:
    events = rows.events
    if name in events.collections or events.particles is None:
        return events.collections.get(name)
    if definition.jets is None:
        return events.particles
    made = {collection.name: collection for collection in rows.collections.values()}
    return made.get(jets_name(definition)) or cluster(events.particles, definition, events.screen)


def _distance(rows: Rows, first: str, second: str) -> Floats:
    eta, phi = ([rows.variable(f"{name}_{x}") for name in (first, second)] for x in ("eta", "phi"))
    return np.asarray(np.hypot(eta[0] - eta[1], delta_phi(*phi)))


def _isolated(rows: Rows, name: str, definition: PhysicsObject) -> Bools:
    collection, position, particles = (
        rows.collections[name],
        rows.positions[name],
        rows.events.particles,
    )
    if "isolated" in collection.extras:
        return np.asarray(collection.extras["isolated"][position] != 0)
    assert particles is not None  # the layout has checked it
    assert definition.isolation is not None
    terms = np.bincount(rows.entry, minlength=len(rows.events)) * np.diff(particles.offsets)
    rows.events.screen.limit(terms, MAX_TERMS, "distances to test for isolation", _TIGHTEN)
    return is_isolated(particles, rows.entry, position, definition.isolation, collection)


def within(values: NDArray[Any], interval: tuple[float, float]) -> Bools:
    # Against a Python float, NumPy would round the cut to the file's float32.
    lower, upper = np.array(interval)
    return np.asarray((values >= lower) & (values <= upper))


def within_any(values: NDArray[Any], intervals: Sequence[tuple[float, float]]) -> Bools:
    return reduce(or_, (within(values, interval) for interval in intervals))


def _candidates(particles: Particles, definition: PhysicsObject) -> Bools:
    accepted = in_acceptance(particles.pt, particles.eta, definition.pt, definition.eta)
    if definition.abs_eta:
        accepted &= within_any(particles.eta, definition.eta_windows)
    if "status" in particles.extras:
        accepted &= particles.extras["status"] == 1
    if particles.identified:
        accepted &= _is_among(particles.pdg_id, np.array(definition.pdg_ids, dtype=np.int64))
    return accepted


@compiled
def in_acceptance(
    pt: AnyFloats, eta: AnyFloats, pt_cut: tuple[float, float], eta_cut: tuple[float, float]
) -> Bools:
    accepted = np.empty(len(pt), dtype=np.bool_)
    for i in range(len(pt)):
        in_pt = (pt[i] >= pt_cut[0]) & (pt[i] <= pt_cut[1])
        accepted[i] = in_pt & (eta[i] >= eta_cut[0]) & (eta[i] <= eta_cut[1])
    return accepted


@compiled
def _is_among(pdg_id: Ints, ids: Ints) -> Bools:
    found = np.zeros(len(pdg_id), dtype=np.bool_)
    for kind in ids:
        for i in range(len(pdg_id)):
            found[i] |= pdg_id[i] == kind
    return found


def join(
    rows: Rows, accepted: Bools, particles: Particles, most: int, what: str
) -> tuple[Ints, Ints]:
    """Pair each row with every accepted particle of its entry that the row does not hold yet."""
    words, packed = (
        np.zeros(len(accepted) // 64 + 1, np.uint64),
        np.packbits(accepted, None, "little"),
    )
    words.view(np.uint8)[: len(packed)] = packed
    candidates, first, per_entry = _count(particles.offsets, words, rows.entry)
    rows.events.screen.limit(per_entry, most, what, _TIGHTEN)
    row, position = _combine(first, candidates, rows.entry, int(per_entry.sum()))
    for name, taken in rows.positions.items():
        if rows.collections[name].name == particles.name and (used := taken[row] == position).any():
            row, position = row[~used], position[~used]
    return row, position


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_: Any, word: Any) -> Any:
    """The number of set bits, which numba has no function for."""
    return types.int64(word), lambda _context, builder, _signature, words: builder.ctpop(words[0])


@compiled
def _count(offsets: Ints, accepted: Keys, entry: Ints) -> tuple[Ints, Ints, Ints]:
    """The candidates and, per entry, its first one and its combinations of a row with one.

    With a bit for each particle, few branches are left that the processor could not predict.
    """
    before, one = np.zeros(len(accepted) + 1, np.int64), np.uint64(1)
    for word in range(len(accepted)):
        before[word + 1] = before[word] + _ones(accepted[word])
    candidates, first = np.empty(before[-1], np.int64), np.empty(len(offsets), np.int64)
    for word in range(len(accepted)):
        bits = accepted[word]
        for slot in range(before[word], before[word + 1]):
            candidates[np.uint64(slot)] = 64 * word + _ones(~bits & (bits - one))
            bits &= bits - one
    for index in range(len(offsets)):
        place, bit = np.uint64(offsets[index] >> 6), np.uint64(offsets[index] & 63)
        first[index] = before[place] + _ones(accepted[place] & ((one << bit) - one))
    combinations = np.zeros(len(offsets) - 1, dtype=np.int64)
    for row_entry in entry:
        combinations[row_entry] += first[row_entry + 1] - first[row_entry]
    return candidates, first, combinations


@compiled
def _combine(first: Ints, candidates: Ints, entry: Ints, size: int) -> tuple[Ints, Ints]:
    # Each row marks its first combination. One without any is overwritten by the next.
    row, position, filled = np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64), 0
    for index, row_entry in enumerate(entry):
        row[filled], position[filled] = index, first[row_entry]
        filled += first[row_entry + 1] - first[row_entry]
    latest = candidate = 0
    for slot in range(size):
        latest, candidate = (
            max(latest, row[slot]),
            (position[slot] if row[slot] > latest or slot == 0 else candidate + 1),
        )
        row[slot], position[slot] = latest, candidates[candidate]
    return row[:size], position[:size]


def _leading(rows: Rows, name: str) -> Rows:
    """Of rows that differ only in this object, keep the first with the highest pT."""
    starts = starts_of_runs(rows.entry)
    for other, position in rows.positions.items():
        if other != name:
            starts |= starts_of_runs(position)
    if starts.all():
        return rows
    return rows[_highest(starts, rows.variable(f"{name}_pt"))]


@compiled
def _highest(starts: Bools, pt: Floats) -> Ints:
    best, group = np.empty(len(pt), np.int64), -1
    for row in range(len(pt)):
        group += starts[row]
        if starts[row] or pt[row] > pt[best[group]]:
            best[group] = row
    return best[: group + 1]
