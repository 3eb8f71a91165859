"""Fills many histograms of one or two axes from the same rows."""

import math
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from partonic.analysis.axes import Axis
from partonic.histograms.sums import Sums, fill_with_flow
from partonic.numeric import Bools, Floats, Ints, compiled, starts_of_runs

# Merging rows pays if it leaves less than this share of them.
WORTH_MERGING = 0.7


def fill_views(
    views: Iterable[tuple[str, ...]],
    axes: Mapping[str, Axis],
    index: Mapping[str, Ints],
    event: Ints,
    weight: Floats,
) -> dict[tuple[str, ...], Sums]:
    """From each row's `bin_index` on every axis.

    On most axes an event's rows share their bin, so they are added once for all views of those.
    """
    events = starts_of_runs(event)
    starts = (
        {} if events.all() else {key: starts_of_runs(own) | events for key, own in index.items()}
    )
    varying = [name for name, own in starts.items() if (own != events).any()]

    @cache
    def runs(name: str | None) -> tuple[Ints, Ints, Floats]:
        return _runs(starts[name] if name else events, event, weight)

    @cache
    def bins(name: str, by: str | None) -> Ints:
        return index[name].take(runs(by)[0]) if starts else index[name]

    def view(names: tuple[str, ...]) -> Sums:
        own = [axes[name] for name in names]
        match [name for name in names if name in varying]:
            case []:
                major, minor = bins(names[0], None), bins(names[-1], None)
                shape = tuple(len(axis) + 2 for axis in own)
                stride = shape[1] if shape[1:] else 0
                sums = _of_events(major, stride, minor, runs(None)[2], math.prod(shape))
                return Sums.of_weights(sums[::2].reshape(shape), sums[1::2].reshape(shape))
            case [by] if np.count_nonzero(starts[by]) < WORTH_MERGING * len(event):
                return fill_with_flow(own, [bins(name, by) for name in names], *runs(by)[1:])
        return fill_with_flow(own, [index[name] for name in names], event, weight)

    return {names: view(names) for names in views}


@compiled
def _runs(starts: Bools, event: Ints, weight: Floats) -> tuple[Ints, Ints, Floats]:
    """A row, the event and the whole weight of each run."""
    size = len(event)
    rows, events, sums = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    count, total = 0, 0.0
    for row in range(size):
        count, total = count + starts[row], total * (not starts[row]) + weight[row]
        run = np.uint64(count - 1)
        rows[run], events[run], sums[run] = row, event[row], total
    return rows[:count], events[:count], sums[:count]


@compiled
def _of_events(major: Ints, stride: int, minor: Ints, weight: Floats, size: int) -> Floats:
    """Σw and Σw² of each bin in turn, for rows that are whole events."""
    sums = np.zeros(2 * size)
    for row in range(len(major)):
        cell, own = 2 * (major[row] * stride + minor[row]), weight[row]
        sums[np.uint64(cell)] += own
        sums[np.uint64(cell + 1)] += own * own
    return sums
