"""Finds events that are given twice, in any order and in any file.

A fixed share of the events, drawn by their own momenta, leaves a mark. So an event that is marked
in one place is marked in the other too.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partonic.errors import InputError
from partonic.events import Events
from partonic.evidence import MARK, Place
from partonic.numeric import Bools, Ints, Keys, starts_of_runs

MOST_MARKS, MOST_IN_ALL, FEWEST_MARKS = 2048, 500_000, 64
STORED_MARKS = 512
LEAST_REPEATS = 3
OVERLAP = 0.05
"""Rounded momenta coincide by chance, but never in this share of a file."""
PRECEDING = 4
"""Without event numbers, this many entries before an event tell it from a chance twin."""
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Marks(NamedTuple):
    """Those of one input, or of all inputs of a stored result."""

    name: str
    entries: int
    share: float
    marks: NDArray[Any]


def marked_share(entries: int, inputs: int) -> float:
    wanted = min(max(MOST_IN_ALL // inputs, FEWEST_MARKS), MOST_MARKS)
    return min(wanted / max(entries, 1), 1.0)


def is_round(values: NDArray[Any]) -> Bools:
    """Typed by hand or rounded, so that equal values mean nothing."""
    hundredths = 100 * values.astype(np.float64)
    return np.asarray(np.abs(hundredths - np.rint(hundredths)) <= 2e-7 * np.abs(hundredths))


def mark(events: Events, flat_objects: Sequence[str], salt: float) -> NDArray[Any]:
    """`salt` tells apart files that say themselves that they are different samples."""
    entry, values = _last_members(events, flat_objects)
    if not values:
        return np.empty(0, MARK)
    first_two = [_gather(*item) for item in values[:2]]
    keys = _mixed(np.zeros(len(entry), np.uint64), *first_two)
    picked = np.flatnonzero(keys <= np.uint64(events.place.marked_share * (2**64 - 2**12)))
    own = entry[picked]
    is_first = (own == 0) | (events.event[own] != events.event[own - 1])
    picked, own = (item[is_first & ~events.screen.invalid[own]] for item in (picked, own))

    marks = np.empty(len(picked), MARK)
    others = (_gather(item, at if at is None else at[picked], own) for item, at in values[2:])
    marks["draw"], marks["entry"] = keys[picked] / 2.0**64, events.first_entry + own
    marks["content"] = _mixed(keys[picked], *others, events.weight[own], np.full(len(own), salt))
    marks["is_round"] = is_round(first_two[0][picked])
    if events.numbers is not None:
        marks["context"] = events.numbers[own].astype(np.int64).view(np.uint64)
    else:
        before = [first_two[0][np.maximum(picked - lag, 0)] for lag in range(1, PRECEDING + 1)]
        marks["context"] = _mixed(np.zeros(len(own), np.uint64), *before)
    return marks


def _last_members(
    events: Events, flat_objects: Sequence[str]
) -> tuple[Ints, list[tuple[NDArray[Any], Ints | None]]]:
    """The entries that have something, and numbers that tell them apart, each with its places."""
    lists = [*events.collections.values(), *filter(None, [events.particles])]
    lists = [own for own in lists if len(own.pt)]
    if not lists:
        names = [f"{name}_{field}" for name in flat_objects for field in ("pt", "phi", "eta")]
        names = names or sorted(events.columns.keys() - {"weight", "event"})
        usable = [] if events.collections or events.particles else names
        return np.arange(len(events)), [(events.columns[name], None) for name in usable]
    first = lists[0]
    entry = np.flatnonzero(first.offsets[1:] > first.offsets[:-1])
    last, start = first.offsets[entry + 1] - 1, first.offsets[entry]
    fields = [(first.pt, last), (first.phi, last), (first.eta, last), (first.pt, start)]
    return entry, [*fields, *((own.offsets[1:] - own.offsets[:-1], entry) for own in lists)]


def _gather(values: NDArray[Any], places: Ints | None, otherwise: Any = slice(None)) -> Any:
    return values[otherwise] if places is None else values.take(places)


def _mixed(keys: Keys, *columns: NDArray[Any]) -> Keys:
    """In single precision, so that a copy in another type of number is known too."""
    for column in columns:
        with np.errstate(over="ignore"):
            keys = (keys ^ column.astype(np.float32).view(np.uint32)) * _ODD
        keys ^= keys >> np.uint64(32)
    return keys


def marks_by_input(marks: Mapping[Place, tuple[NDArray[Any], ...]]) -> list[Marks]:
    return [
        Marks(place.name, place.entries, place.marked_share, np.concatenate(parts))
        for place, parts in sorted(marks.items())
    ]


def thinned(inputs: Sequence[Marks], name: str) -> Marks:
    """As few as a result stores, as if they came from one input."""
    entries = sum(own.entries for own in inputs)
    share = min([STORED_MARKS / max(entries, STORED_MARKS), *(own.share for own in inputs)])
    marks = np.concatenate([np.empty(0, MARK), *(own.marks for own in inputs)])
    marks = np.sort(marks[marks["draw"] <= share], order="draw")[: 4 * STORED_MARKS]
    marks["entry"] = -1
    return Marks(name, entries, share, marks)


def refuse_repeated_events(inputs: Sequence[Marks]) -> None:
    if not inputs:
        return
    marks = np.concatenate([own.marks for own in inputs])
    owner = np.repeat(np.arange(len(inputs)), [len(own.marks) for own in inputs])
    order = np.argsort(marks["content"], kind="stable")
    starts = starts_of_runs(marks["content"][order])
    repeated = order[~(starts & np.append(starts[1:], True))]
    marks, owner = marks[repeated], owner[repeated]
    if found := _same_in_context(marks, owner) or _overlap(marks, owner, inputs):
        first, second = (inputs[owner[index]].name for index in found)
        one, other = (marks["entry"][index] for index in found)
        where = f"{first} and {second}: hold the same events"
        if owner[found[0]] == owner[found[1]]:
            where = f"{first}: holds the same events twice"
        entries = f" (such as entries {one} and {other})" if min(one, other) >= 0 else ""
        raise InputError(
            f"{where}{entries}, which would count twice. That happens when a glob takes in a "
            "merged file, a skim or a copy, or when jobs share a seed. Give each event once. If "
            "it is meant, set checks.repeated_events = false under [input]"
        )


def _same_in_context(marks: NDArray[Any], owner: Ints) -> tuple[int, int] | None:
    """Two marks of one event with the same number, or after the same entries."""
    order = np.lexsort((marks["entry"], owner, marks["context"], marks["content"]))
    ranked = marks[order]
    twins = np.flatnonzero(~starts_of_runs(np.stack([ranked["content"], ranked["context"]], 1)))
    if len(np.unique(ranked["content"][twins])) < LEAST_REPEATS:
        return None
    return order[twins[0] - 1], order[twins[0]]


def _overlap(marks: NDArray[Any], owner: Ints, inputs: Sequence[Marks]) -> tuple[int, int] | None:
    """Two marks in files that share a fair part of their events, however those are numbered."""
    groups: dict[int, list[int]] = {}
    for index in np.flatnonzero(~marks["is_round"]).tolist():
        groups.setdefault(int(marks["content"][index]), []).append(index)
    shared: Counter[tuple[int, int]] = Counter()
    for group in groups.values():
        if len({owner[index] for index in group}) < len(group):
            continue  # a value that a file repeats itself tells nothing
        for one, other in combinations(group[:8], 2):
            shared[files := (owner[one], owner[other])] += 1
            first, second = (inputs[position] for position in files)
            events = shared[files] / min(first.share, second.share)
            is_much = events >= OVERLAP * min(first.entries, second.entries)
            if shared[files] >= LEAST_REPEATS and is_much:
                return one, other
    return None
