"""Binned sums of signed weights, with errors that respect events.

Rows of one event are correlated, so the variance of any sum is Σ_events (Σ_rows w)².
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import hist
import numpy as np
from numpy.typing import NDArray

from partonic.analysis.axes import Axis
from partonic.intervals import intervals
from partonic.numeric import Floats, Ints, compiled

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
        moments = np.empty((math.prod(shape), 1 + len(quantities), 3))
        for column, terms in enumerate(chain([weight], (weight * values for values in quantities))):
            moments[:, column] = _accumulate(bins, event, weight, terms, len(moments))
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
    """Sums on axes that have an underflow and an overflow bin, from each `bin_index`."""
    shape = tuple(len(axis) + 2 for axis in axes)
    bins = indices[0]
    for index, size in zip(indices[1:], shape[1:], strict=True):
        bins = bins * size + index
    return Sums.fill(event, weight, quantities, bins, shape)


def bin_index(axis: Axis, values: Floats) -> Ints:
    """The bin counted from 1, with 0 for underflow. Both outermost edges are inside."""
    edges = axis.edges
    return np.asarray(intervals(edges, values) + (values >= edges[0]) + (values > edges[-1]))


@compiled
def _accumulate(bins: Ints, event: Ints, weight: Floats, terms: Floats, size: int) -> Floats:
    """Each bin keeps its latest event's sums open, and closes them when another event comes."""
    latest, open_weight, open_sum = 3, 4, 5
    state = np.zeros((size + 1, 6))  # the spare row takes the negative bins
    for row in range(len(bins)):
        cell = np.uint64(bins[row] if bins[row] >= 0 else size)
        closes = np.float64(state[cell, latest] != event[row])
        closed_weight, closed = closes * state[cell, open_weight], closes * state[cell, open_sum]
        state[cell, TOTAL] += closed
        state[cell, SQUARES] += closed * closed
        state[cell, PRODUCTS] += closed * closed_weight
        state[cell, latest] = event[row]
        state[cell, open_weight] = (state[cell, open_weight] - closed_weight) + weight[row]
        state[cell, open_sum] = (state[cell, open_sum] - closed) + terms[row]
    for last in state:
        last[TOTAL] += last[open_sum]
        last[SQUARES] += last[open_sum] ** 2
        last[PRODUCTS] += last[open_sum] * last[open_weight]
    return state[:size, :latest]
