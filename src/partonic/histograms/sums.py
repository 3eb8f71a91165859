"""Binned sums of signed weights, with errors that respect events.

Rows of one event are correlated, so the variance of any sum is Σ_events (Σ_rows w)².
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import hist
import numpy as np
from numpy.typing import NDArray

from partonic.analysis.axes import Axis
from partonic.numeric import Floats, Ints, compiled
from partonic.numeric.intervals import edges_passed

Histogram = hist.Hist[Any]

TOTAL, SQUARES, PRODUCTS = range(3)


@dataclass(frozen=True, eq=False)
class Sums:
    """Per bin, Σw and Σwy for any number of quantities y.

    `moments` has the shape (*bins, 1 + quantities, 3). With s an event's sum of w or of wy in
    the bin, the last axis holds Σs, Σs² and Σ s·(the event's sum of w).
    """

    moments: Floats

    @classmethod
    def fill(
        cls,
        event: Ints,
        weight: Floats,
        quantities: Sequence[NDArray[Any]] = (),
        bins: Ints | None = None,
        shape: tuple[int, ...] = (),
    ) -> Self:
        """Sum rows into flat `bins`, leaving out negative ones. An event's rows are adjacent."""
        bins = np.zeros_like(event) if bins is None else bins
        moments = _accumulate(bins, 0, bins, event, weight, quantities, math.prod(shape))
        return cls(moments.reshape(*shape, *moments.shape[1:]))

    @classmethod
    def of_weights(cls, weight: Floats, variance: Floats) -> Self:
        """Sums without quantities, as a histogram holds them."""
        return cls(np.stack([weight, variance, variance], axis=-1)[..., np.newaxis, :])

    def __add__(self, other: Self) -> Self:
        return type(self)(self.moments + other.moments)

    def scaled(self, factor: float) -> Self:
        """As if every weight had been multiplied by `factor`."""
        return type(self)(self.moments * [factor, factor**2, factor**2])

    @property
    def weight(self) -> Floats:
        return self.moments[..., 0, TOTAL]

    @property
    def variance(self) -> Floats:
        return self.moments[..., 0, SQUARES]

    def mean(self, quantity: int) -> tuple[Floats, Floats]:
        """Σwy / Σw and its error. Both are NaN where the weights sum to zero."""
        total, squares, products = np.moveaxis(self.moments[..., 1 + quantity, :], -1, 0)
        weight = np.where(self.weight == 0, np.nan, self.weight)
        mean = total / weight
        spread = squares - 2 * mean * products + mean**2 * self.variance
        return mean, np.sqrt(np.maximum(spread, 0)) / np.abs(weight)

    def to_hist(self, axes: Sequence[Any]) -> Histogram:
        """Σw and its variance as a `hist.Hist` on the given `hist` axes."""
        histogram = hist.Hist(*axes, storage=hist.storage.Weight())
        histogram.view(flow=True)[...] = self.moments[..., 0, :PRODUCTS]
        return histogram


def fill_with_flow(
    axes: Sequence[Axis],
    indices: Sequence[Ints],
    event: Ints,
    weight: Floats,
    quantities: Sequence[Floats] = (),
) -> Sums:
    """Sums on one or two axes that have an underflow and an overflow bin, from each `bin_index`."""
    shape = tuple(len(axis) + 2 for axis in axes)
    stride = shape[1] if shape[1:] else 0
    moments = _accumulate(
        indices[0], stride, indices[-1], event, weight, quantities, math.prod(shape)
    )
    return Sums(moments.reshape(*shape, *moments.shape[1:]))


def bin_index(axis: Axis, values: Floats) -> Ints:
    """The bin counted from 1, with 0 for underflow. Both outermost edges are inside."""
    # The upper edge moves up by one step, so that a value on it stays below it.
    edges = np.append(axis.edges[:-1], np.nextafter(axis.edges[-1], np.inf))
    return edges_passed(edges, values)


def _accumulate(
    major: Ints,
    stride: int,
    minor: Ints,
    event: Ints,
    weight: Floats,
    quantities: Sequence[NDArray[Any]],
    size: int,
) -> Floats:
    """A row's bin is major · stride + minor."""
    if not quantities:
        return _of_weights(major, stride, minor, event, weight, size)
    bins = major * stride + minor if stride else minor
    return _of_quantities(bins, event, weight, np.array(quantities, dtype=np.float64), size)


@compiled
def _of_weights(
    major: Ints, stride: int, minor: Ints, event: Ints, weight: Floats, size: int
) -> Floats:
    """Each bin keeps its latest event's sum open, and closes it when another event comes."""
    latest, open_sum = 2, 3
    state = np.zeros(4 * (size + 1))  # the spare bin takes the negative ones
    for row in range(len(event)):
        cell = state[4 * min(np.uint64(major[row] * stride + minor[row]), np.uint64(size)) :]
        closed = cell[open_sum] * (cell[latest] != event[row])
        cell[TOTAL] += closed
        cell[SQUARES] += closed * closed
        cell[latest], cell[open_sum] = event[row], (cell[open_sum] - closed) + weight[row]
    moments = np.empty((size, 1, 3))
    for index in range(size):
        cell = state[4 * index :]
        moments[index, 0, TOTAL] = cell[TOTAL] + cell[open_sum]
        moments[index, 0, SQUARES] = moments[index, 0, PRODUCTS] = (
            cell[SQUARES] + cell[open_sum] ** 2
        )
    return moments


@compiled
def _of_quantities(bins: Ints, event: Ints, weight: Floats, values: Floats, size: int) -> Floats:
    """Only one event's bins are open, so the state stays small however many bins there are."""
    count = len(values) + 1
    moments, slots = np.zeros((size, count, 3)), np.full(size, -1)
    longest = run = 1
    for row in range(1, len(event)):
        run = 1 + run * (event[row] == event[row - 1])
        longest = max(longest, run)
    opened, sums = np.empty(min(longest, size), np.int64), np.zeros((min(longest, size), count))
    used = 0
    for row in range(len(event)):
        closes = row + 1 == len(event) or event[row + 1] != event[row]
        if bins[row] >= 0 and closes and not used:
            cell, net = np.uint64(bins[row]), weight[row]
            _close(moments, cell, 0, net, net)
            for column in range(1, count):
                _close(moments, cell, column, net * values[column - 1, row], net)
        elif bins[row] >= 0:
            cell = np.uint64(bins[row])
            if slots[cell] < 0:
                slots[cell], opened[used], used = used, cell, used + 1
            slot = np.uint64(slots[cell])
            sums[slot, 0] += weight[row]
            for column in range(1, count):
                sums[slot, column] += weight[row] * values[column - 1, row]
        if closes:
            for index in range(used):
                cell, net = np.uint64(opened[index]), sums[index, 0]
                for column in range(count):
                    _close(moments, cell, column, sums[index, column], net)
                    sums[index, column] = 0.0
                slots[cell] = -1
            used = 0
    return moments


@compiled
def _close(moments: Floats, cell: np.uint64, column: int, own: float, net: float) -> None:
    moments[cell, column, TOTAL] += own
    moments[cell, column, SQUARES] += own * own
    moments[cell, column, PRODUCTS] += own * net
