"""Finds events that are given twice, in any order and in any file.

A fixed share of the events, drawn by their own momenta, leaves a mark. So an event that is marked
in one place is marked in the other too.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.mapping import POLAR
from partonic.errors import InputError
from partonic.events.evidence import MARK, Evidence, Place
from partonic.events.layout import Events, Origin
from partonic.numeric import AnyFloats, Bools, Ints, Keys, compiled, starts_of_runs

MOST_MARKS, MOST_IN_ALL, FEWEST_MARKS = 2048, 500_000, 64
STORED_MARKS = 512
LEAST_REPEATS = 3
OVERLAP = 0.05
"""Rounded momenta coincide by chance, but not in this share of a file."""
OVER_CHANCE = 4
PRECEDING = 4
"""Without event numbers, this many entries before an event tell it from a chance twin."""
_ODD = np.uint64(0x9E3779B97F4A7C15)
_ODD_32 = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D], np.uint32)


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


def mark(events: Events, flat_objects: Sequence[str], sample_tag: float) -> NDArray[Any]:
    """`sample_tag` tells apart files that say themselves that they are different samples."""
    lists = [
        collection for collection in (*events.collections.values(), events.particles) if collection
    ]
    names = [f"{name}_{field}" for name in flat_objects for field in POLAR]
    if lists:  # an entry is drawn by its last member
        drawn_by = [lists[0].pt, lists[0].eta, lists[0].phi]
        entry, member, draws = _draws_of_last_members(lists[0].offsets, *drawn_by)
    else:
        names = names or sorted(events.columns.keys() - {"weight", "event"})
        drawn_by = [events.columns[name] for name in names[:3]]
        entry = member = np.arange(len(events))
        draws = sum(_bits(column) * odd for column, odd in zip(drawn_by, _ODD_32, strict=False))
    if not drawn_by or not len(entry):
        return np.empty(0, MARK)
    picked = np.flatnonzero(draws <= np.uint32(events.place.marked_share * (2**32 - 1)))
    marked = entry[picked]
    is_first = (marked == 0) | (events.event[marked] != events.event[marked - 1])
    picked, marked = (item[is_first & ~events.screen.invalid[marked]] for item in (picked, marked))

    marks = np.empty(len(marked), MARK)
    marks["draw"], marks["entry"] = draws[picked] / 2.0**32, events.first_entry + marked
    start = sum(
        (_of_members(item.offsets, item.pt, item.eta, item.phi, marked) for item in lists),
        np.zeros(len(marked), np.uint64),
    )
    columns = (events.columns[name][marked] for name in names)
    marks["content"] = _mixed(
        start, *columns, events.weight[marked], np.full(len(marked), sample_tag)
    )
    marks["is_round"] = np.all([is_round(values[member[picked]]) for values in drawn_by], axis=0)
    if events.numbers is not None:
        marks["context"] = events.numbers[marked].astype(np.int64).view(np.uint64)
    else:
        before = (draws[np.maximum(picked - lag, 0)] for lag in range(1, PRECEDING + 1))
        # Typed values may well come in a cycle, so nothing is made of those that they follow.
        unique = marks["entry"].astype(np.uint64) * _ODD + np.uint64(events.place.position)
        marks["context"] = np.where(marks["is_round"], unique, _mixed(start * 0, *before))
    return marks


@compiled
def _draws_of_last_members(
    offsets: Ints, pt: AnyFloats, eta: AnyFloats, phi: AnyFloats
) -> tuple[Ints, Ints, Any]:
    """The entries that have members, the last member of each, and its draw."""
    entry, member = np.empty(len(offsets), np.int64), np.empty(len(offsets), np.int64)
    draws, found = np.empty(len(offsets), np.uint32), 0
    for index in range(len(offsets) - 1):
        if offsets[index + 1] > offsets[index]:
            last = offsets[index + 1] - 1
            entry[found], member[found] = index, last
            draws[found] = (
                np.float32(pt[last]).view(np.uint32) * _ODD_32[0]
                + np.float32(eta[last]).view(np.uint32) * _ODD_32[1]
                + np.float32(phi[last]).view(np.uint32) * _ODD_32[2]
            )
            found += 1
    return entry[:found], member[:found], draws[:found]


@compiled
def _of_members(offsets: Ints, pt: AnyFloats, eta: AnyFloats, phi: AnyFloats, entry: Ints) -> Keys:
    """A number for all members of each entry, in whichever order."""
    sums = np.zeros(len(entry), np.uint64)
    for index in range(len(entry)):
        for member in range(offsets[entry[index]], offsets[entry[index] + 1]):
            key = np.uint64(0)
            for value in (np.float32(pt[member]), np.float32(eta[member]), np.float32(phi[member])):
                key = (key ^ np.float32(value).view(np.uint32)) * _ODD
                key ^= key >> np.uint64(32)
            sums[index] += key
    return sums


def _bits(values: NDArray[Any]) -> NDArray[np.uint32]:
    """In single precision, so that a copy in another type of number is known too."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32, copy=False).view(np.uint32)


def _mixed(keys: Keys, *columns: NDArray[Any]) -> Keys:
    for column in columns:
        keys = (keys ^ _bits(column)) * _ODD
        keys ^= keys >> np.uint64(32)
    return keys


def marks_by_input(marks: Mapping[Place, tuple[NDArray[Any], ...]]) -> list[Marks]:
    return [
        Marks(place.name, place.entries, place.marked_share, np.concatenate(parts))
        for place, parts in sorted(marks.items())
    ]


def input_marks(origins: Sequence[Origin], evidence: Evidence) -> frozenset[str]:
    """A short text for each input, which another pass over the same events gives too."""
    by_position = {place.position: parts for place, parts in evidence.marks.items()}
    found = set()
    for position, origin in enumerate(origins):
        known: object = origin.stream or origin.identity
        if known is None and position in by_position:
            contents = np.concatenate([part["content"] for part in by_position[position]])
            known = origin.entries, np.sort(contents)[:FEWEST_MARKS].tolist()
        # Inputs that cannot be told apart must not pass for independent ones.
        known = known or (origin.name, origin.entries)
        if origin.entries:
            found.add(hashlib.sha256(repr(known).encode()).hexdigest()[:16])
    return frozenset(found)


def thinned(inputs: Sequence[Marks], name: str) -> Marks:
    """As few as a result stores, as if they came from one input."""
    entries = sum(marked.entries for marked in inputs)
    share = min([STORED_MARKS / max(entries, STORED_MARKS), *(marked.share for marked in inputs)])
    marks = np.concatenate([np.empty(0, MARK), *(marked.marks for marked in inputs)])
    marks = np.sort(marks[marks["draw"] <= share], order="draw")[: 4 * STORED_MARKS]
    marks["entry"] = -1
    return Marks(name, entries, share, marks)


def refuse_repeated_events(inputs: Sequence[Marks]) -> None:
    if not inputs:
        return
    contents = np.sort(np.concatenate([marked.marks["content"] for marked in inputs]))
    if not len(twins := contents[~starts_of_runs(contents)]):
        return
    marks = np.concatenate([marked.marks for marked in inputs])
    owner = np.repeat(np.arange(len(inputs)), [len(marked.marks) for marked in inputs])
    repeated = np.flatnonzero(np.isin(marks["content"], twins))
    repeated = repeated[np.argsort(marks["content"][repeated], kind="stable")]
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
    is_new = starts_of_runs(np.stack([ranked["content"], ranked["context"]], 1))
    # An event that also turns up in other contexts is merely common.
    common = ranked["content"][is_new & np.append(is_new[1:], True)]
    twins = np.flatnonzero(~is_new & ~np.isin(ranked["content"], common))
    if len(np.unique(ranked["content"][twins])) < LEAST_REPEATS:
        return None
    return order[twins[0] - 1], order[twins[0]]


def _overlap(marks: NDArray[Any], owner: Ints, inputs: Sequence[Marks]) -> tuple[int, int] | None:
    """Two marks in files that share a fair part of their events, however those are numbered."""
    groups: dict[int, list[int]] = {}
    for index in np.flatnonzero(~marks["is_round"]).tolist():
        groups.setdefault(int(marks["content"][index]), []).append(index)
    # How often a file repeats its own events tells how often two files agree by chance.
    chance: Counter[int] = Counter()
    for group in groups.values():
        chance.update({file: count - 1 for file, count in Counter(owner[group].tolist()).items()})
    shared: Counter[tuple[int, int]] = Counter()
    for group in groups.values():
        for one, other in combinations([*{owner[index]: index for index in group}.values()][:8], 2):
            shared[files := (owner[one], owner[other])] += 1
            events = shared[files] / min(inputs[file].share for file in files)
            least = max(
                OVERLAP * min(inputs[file].entries for file in files),
                OVER_CHANCE * sum(chance[file] / inputs[file].share for file in files),
            )
            if shared[files] >= LEAST_REPEATS and events >= least:
                return one, other
    return None
