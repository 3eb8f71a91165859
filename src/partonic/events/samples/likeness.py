"""Whether files may be runs of one process, by what they say of themselves."""

import math
from collections import Counter
from collections.abc import Sequence

from partonic.events.layout import Likeness, Origin

STANDARD_ERRORS = 5
RELATIVE_SLACK = 0.02
FAR_APART = 2.0
"""Runs of one process that state their cross sections do not differ by this factor."""
# The chance below which a kind of event is not missing from a file by accident. Far less is
# asked of a file that has no kind at all in common with the others.
IMPLAUSIBLE, IMPLAUSIBLE_IF_DISJOINT = 1e-9, 0.02

Measured = tuple[float, float]


def agree(first: Measured, second: Measured) -> bool:
    """Whether two values with their errors may be the same cross section."""
    slack = RELATIVE_SLACK * max(abs(first[0]), abs(second[0]))
    return abs(first[0] - second[0]) <= STANDARD_ERRORS * math.hypot(first[1], second[1]) + slack


def far_apart(first: float, second: float) -> bool:
    return min(first, second) > 0 and max(first / second, second / first) >= FAR_APART


def surely_differ(first: Measured, second: Measured) -> bool:
    """For positive values. Compared as logarithms, since each error scales with its value."""
    error = math.hypot(first[1] / first[0], second[1] / second[0])
    distance = abs(math.log(first[0] / second[0]))
    return far_apart(first[0], second[0]) and distance > STANDARD_ERRORS * error


def difference(origins: Sequence[Origin]) -> tuple[Origin, Origin, str] | None:
    """Two files that may be different processes, and what tells them apart."""
    known = [(origin, origin.likeness) for origin in origins if origin.likeness and origin.entries]
    if not known:
        return None
    largest, reference = max(known, key=lambda item: item[0].entries)
    files_with = Counter(
        (way, kind)
        for _, likeness in known
        for way, kinds in likeness.channels.items()
        for kind in kinds
    )
    for origin, likeness in (item for item in known if item[0] is not largest):
        if likeness.value and reference.value and not _same_value(likeness, reference):
            values = f"{reference.value[0]:.6g} and {likeness.value[0]:.6g}"
            return largest, origin, f"have the {likeness.what} {values}"
        for way in likeness.channels.keys() & reference.channels.keys():
            mine, theirs = likeness.channels[way], reference.channels[way]
            is_disjoint = all(files_with[way, kind] == 1 for kind in mine)
            limit = IMPLAUSIBLE_IF_DISJOINT if is_disjoint else IMPLAUSIBLE
            if min(_chance_of_gap(mine, theirs), _chance_of_gap(theirs, mine)) < limit:
                return largest, origin, f"differ in their {way}"
    return None


def _same_value(first: Likeness, second: Likeness) -> bool:
    assert first.value
    assert second.value
    if not (first.events and second.events):
        return agree(first.value, second.value) and not far_apart(first.value[0], second.value[0])
    # A small file may miss the rare large weights, and so underrate its own error.
    spread = max(
        first.value[1] * math.sqrt(first.events), second.value[1] * math.sqrt(second.events)
    )
    return agree(
        (first.value[0], spread / math.sqrt(first.events)),
        (second.value[0], spread / math.sqrt(second.events)),
    )


def _chance_of_gap(having: dict[int, int], lacking: dict[int, int]) -> float:
    """That a random split gives one file all events of its commonest kind that the other lacks."""
    count = max((events for kind, events in having.items() if kind not in lacking), default=0)
    in_having = sum(having.values())
    both = in_having + sum(lacking.values())
    gamma = math.lgamma
    return math.exp(
        gamma(in_having + 1)
        - gamma(in_having - count + 1)
        - gamma(both + 1)
        + gamma(both - count + 1)
    )
