"""Finds cuts and bin edges that part emissions from their counter-events.

Near a singularity, the rows of a fixed-order event have large weights that nearly cancel. An edge
on the value of the 2 → 2 process leaves many of them uncancelled, all in the same bin.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.errors import InputError
from partonic.events.layout import Events
from partonic.histograms.sums import bin_index
from partonic.numeric import Bools, Floats, Ints
from partonic.selection.pairs import Pairs

TORN = 0.2
"""An event is torn if its sum in a bin exceeds this share of its selected weights' sizes."""
NEAR_SINGULAR = 3e-3
"""The weights of such an event cancel to this share of their sizes."""
MOST_TORN, FEW_EVENTS = 0.15, 20
"""Of those, in one bin. An edge at Δφ = 3.13 tears 20%, and one at 3.1 tears 10%."""
EXAMINED_ENTRIES = 16_384

type Tears = tuple[int, tuple[Ints, ...]]
"""The selected events near a singularity, and those that the cuts and each axis' bins tear."""
type Binning = Callable[[Pairs], tuple[Pairs, Sequence[Ints]]]
"""The pairs that have the variables, and their `bin_index` on each axis, or −1 for none."""


def cancelling(event: Ints, weight: Floats, remainder: float) -> Bools:
    """By event, whether its sum is less than this share of its weights' sizes."""
    return np.abs(np.bincount(event, weight)) < remainder * np.bincount(event, np.abs(weight))


def torn(event: Ints, weight: Floats, bins: Ints) -> tuple[Ints, Ints]:
    """Each event and bin in which the weights are left uncancelled. The bin −1 is none."""
    event, weight, bins = (item[bins >= 0] for item in (event, weight, bins))
    size = bins.max(initial=0) + 1
    keys, key = np.unique(event * size + bins, return_inverse=True)
    events, left = keys // size, np.abs(np.bincount(key, weight))
    is_torn = left > TORN * np.bincount(event, np.abs(weight))[events]
    return events[is_torn], keys[is_torn] % size


@dataclass(frozen=True)
class EdgeCheck:
    """Its counts add from chunk to chunk. Without axes, it checks only the cuts."""

    analysis: Analysis
    axes: Sequence[Axis] = ()
    binning: Binning | None = None
    """Without it, the axes are those of observables."""

    def count(self, events: Events, pairs: Pairs) -> Tears:
        counts = tuple(np.zeros(size, np.int64) for size in (1, *(len(a) + 2 for a in self.axes)))
        if not self.analysis.input.checks.infrared_safety or not len(near := _near(events, pairs)):
            return 0, counts
        counts[0][0] = len(torn(near.event, near.weight, np.zeros_like(near.event))[0])
        rows, indices = (self.binning or self._of_observables)(near)
        for count, bins in zip(counts[1:], indices, strict=True):
            np.add.at(count, torn(rows.event, rows.weight, bins)[1], 1)
            # A condition is a cut too, and what it tears may be spread over all bins.
            by_condition = torn(rows.event, rows.weight, np.minimum(bins, 0))[0]
            counts[0][0] = max(counts[0][0], len(by_condition))
        return len(np.unique(near.event)), counts

    def judge(self, name: str, near: int, counts: Sequence[Ints]) -> None:
        for axis, count in zip((None, *self.axes), counts, strict=True):
            if count.max() > max(MOST_TORN * near, FEW_EVENTS):
                fault = f"the bins in {axis.name}" if axis else "the cuts or conditions"
                raise InputError(
                    f"{name}: {fault} are not infrared safe: they part many soft or collinear "
                    "emissions from their counter-events, so the result would be far off. Move or "
                    "remove the edge or the cut that lies on the value of the 2 → 2 process, or "
                    "very close to it. In Δφ, end at pi. If this is meant, set "
                    "checks.infrared_safety = false under [input]"
                )

    def _of_observables(self, pairs: Pairs) -> tuple[Pairs, Sequence[Ints]]:
        return pairs, [bin_index(axis, pairs.observables[axis.name]) for axis in self.axes]


def _near(events: Events, pairs: Pairs) -> Pairs:
    """The pairs of events near a singularity. Those at the chunk's start stand for all."""
    last = events.event[:EXAMINED_ENTRIES].max(initial=0)
    end = np.searchsorted(events.event, last, "right")
    is_near = cancelling(events.event[:end], events.weight[:end], NEAR_SINGULAR)
    first = pairs[: np.searchsorted(pairs.event, last, "right") * is_near.any()]
    return first[is_near[first.event]]
