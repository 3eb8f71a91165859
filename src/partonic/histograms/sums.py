"""Binned sums of signed weights, with errors that respect events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import hist
import numpy as np
from numpy.typing import NDArray

from partonic.analysis.axes import Axis
from partonic.histograms.event_sums import PRODUCTS, SQUARES, TOTAL, EventSums
from partonic.histograms.trials import about_mean
from partonic.numeric import Floats, Ints
from partonic.numeric.intervals import edges_passed

Histogram = hist.Hist[Any]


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
        return cls(_moments(event, weight, quantities, [bins], shape))

    @classmethod
    def of_weights(cls, weight: Floats, variance: Floats) -> Self:
        """Sums without quantities, as a histogram holds them."""
        return cls(np.stack([weight, variance, variance], axis=-1)[..., np.newaxis, :])

    def __add__(self, other: Self) -> Self:
        return type(self)(self.moments + other.moments)

    def scaled(self, factor: float) -> Self:
        """As if every weight had been multiplied by `factor`."""
        return type(self)(self.moments * [factor, factor**2, factor**2])

    def for_trials(self, trials: float | None, *, undo: bool = False) -> Self:
        """With the variances of a mean over N trials, (Σs² − (Σs)²/N) · N/(N − 1), or back."""
        if trials is None or trials <= 1:
            return self
        moments, total = self.moments.copy(), self.moments[..., TOTAL]
        unbiased = trials / (trials - 1)
        for moment, totals in ((SQUARES, total**2), (PRODUCTS, total * total[..., :1])):
            if undo:
                moments[..., moment] = moments[..., moment] / unbiased + totals / trials
            else:
                moments[..., moment] = about_mean(moments[..., moment], totals, trials) * unbiased
        moments[..., SQUARES] = np.maximum(moments[..., SQUARES], 0)
        return type(self)(moments)

    @property
    def weight(self) -> Floats:
        return self.moments[..., 0, TOTAL]

    @property
    def variance(self) -> Floats:
        return self.moments[..., 0, SQUARES]

    @property
    def effective_events(self) -> Floats:
        """(Σw)² / variance, and 0 where Σw is not positive."""
        with np.errstate(all="ignore"):
            return np.where(self.weight > 0, self.weight**2 / self.variance, 0.0)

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
    return Sums(_moments(event, weight, quantities, indices, shape_with_flow(axes)))


def shape_with_flow(axes: Iterable[Axis]) -> tuple[int, ...]:
    return tuple(len(axis) + 2 for axis in axes)


def flat_bins(axes: Sequence[Axis], indices: Sequence[Ints]) -> Ints:
    """On one or two axes with their flow bins, from each `bin_index`."""
    return indices[0] * (len(axes[1]) + 2) + indices[1] if indices[1:] else indices[0]


def bin_index(axis: Axis, values: Floats) -> Ints:
    """The bin counted from 1, with 0 for underflow. Both outermost edges are inside."""
    # The upper edge moves up by one step, so that a value on it stays below it.
    edges = np.append(axis.edges[:-1], np.nextafter(axis.edges[-1], np.inf))
    return edges_passed(edges, values)


def _moments(
    event: Ints,
    weight: Floats,
    quantities: Sequence[NDArray[Any]],
    indices: Sequence[Ints],
    shape: tuple[int, ...],
) -> Floats:
    terms = np.empty((1 + len(quantities), len(event)))
    terms[0] = weight
    with np.errstate(all="ignore"):  # a quantity may be infinite, and its mean is then NaN
        for term, values in zip(terms[1:], quantities, strict=True):
            np.multiply(terms[0], values, out=term)
    return EventSums.of(event, terms, indices, shape).moments(indices, shape)
