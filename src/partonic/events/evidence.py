"""What the checks of the input gather from each chunk. It adds, so that they see all the data."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

KEPT_EVENTS = 1024
SOFTEST_EVENTS = 400


class Place(NamedTuple):
    """One input."""

    position: int
    name: str
    entries: int
    marked_share: float = 0.0
    """The share of its events that leave a mark, by which they are known again."""
    unconverted: tuple[tuple[str, str], ...] = ()
    """In a file in MeV, the variables that are read as stored, each with its branch."""
    checks_units: bool = False
    checks_placeholders: bool = False


UNPLACED = Place(0, "", 0)


class Suspicion(NamedTuple):
    """A fault that shows in a share of what a check looks at."""

    message: str
    share: float = 0.5
    """The input is refused from this share on."""
    least: int = 1
    """And only if the fault shows this many times."""


Findings = dict[Suspicion, tuple[int, int]]
"""How often each fault showed in a chunk, and how often it was looked for."""

MARK = np.dtype(
    [("draw", "f8"), ("content", "u8"), ("context", "u8"), ("entry", "i8"), ("is_round", "?")]
)
KEPT_EVENT = np.dtype(
    [
        ("priority", "f8"),
        ("weight", "f8"),
        ("position", "i8"),
        ("entry", "i8"),
        ("number", "f8"),
        ("particle", "f8"),
    ]
)


@dataclass(frozen=True, eq=False)
class Softest:
    """Of the events with a trigger, those whose hardest candidate for a partner is softest."""

    events: int
    """All that have a trigger."""
    pt: NDArray[Any]
    """By window in η, the lowest values in rising order. It is 0 where there is no candidate."""

    @classmethod
    def of(cls, events: int, pt: NDArray[Any]) -> Self:
        return cls(events, np.sort(pt)[:, :SOFTEST_EVENTS].copy())

    def __add__(self, other: Self) -> Self:
        return self.of(self.events + other.events, np.hstack([self.pt, other.pt]))


@dataclass(frozen=True)
class Evidence:
    """It is no part of a result, so results that differ only in it are equal."""

    counts: Mapping[Place, Counter[tuple[Suspicion, bool]]] = field(
        default_factory=dict, compare=False
    )
    """How often each fault showed, and how often it did not."""
    marks: Mapping[Place, tuple[NDArray[Any], ...]] = field(default_factory=dict, compare=False)
    kept: Mapping[tuple[str, str], NDArray[Any]] = field(default_factory=dict, compare=False)
    """By sample and way of choosing them, the events of the highest priority."""
    partners: Mapping[tuple[Place, str], Softest] = field(default_factory=dict, compare=False)
    """By input and object, if triggers are counted."""

    @classmethod
    def counting(cls, place: Place, findings: Findings) -> Self:
        counts: Counter[tuple[Suspicion, bool]] = Counter()
        for suspicion, (found, looked) in findings.items():
            counts[suspicion, True], counts[suspicion, False] = int(found), int(looked - found)
        return cls({place: counts} if counts else {})

    def __add__(self, other: Self) -> Self:
        return type(self)(
            _merged(self.counts, other.counts, Counter.__add__),
            _merged(self.marks, other.marks, lambda first, second: first + second),
            _merged(self.kept, other.kept, most_wanted),
            _merged(self.partners, other.partners, Softest.__add__),
        )


NO_EVIDENCE = Evidence()


def most_wanted(*selections: NDArray[Any]) -> NDArray[Any]:
    """Of equal priority, those that come first."""
    # As plain bytes, records are joined many times faster.
    events = np.concatenate([item.view(np.uint8) for item in selections]).view(KEPT_EVENT)
    return events.take(among_highest(events["priority"]))


def among_highest(sizes: NDArray[Any]) -> NDArray[Any]:
    """The positions of the `KEPT_EVENTS` highest values, in order."""
    if len(sizes) <= KEPT_EVENTS:
        return np.arange(len(sizes))
    least = np.partition(sizes, -KEPT_EVENTS)[-KEPT_EVENTS]
    found = np.flatnonzero(sizes >= least)
    if len(found) == KEPT_EVENTS:
        return found
    ties = np.flatnonzero(sizes[found] == least)
    return np.delete(found, ties[len(ties) - (len(found) - KEPT_EVENTS) :])


def _merged[Key, Value](
    first: Mapping[Key, Value], second: Mapping[Key, Value], add: Callable[[Value, Value], Value]
) -> Mapping[Key, Value]:
    if not second:
        return first
    merged = dict(first)
    for key, value in second.items():
        merged[key] = add(merged[key], value) if key in merged else value
    return merged
