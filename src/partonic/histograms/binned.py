"""Histograms as figures take them: sums by events, with their scale variations and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np

from partonic.analysis.axes import Axis
from partonic.errors import InputError, nearest
from partonic.histograms.event_sums import SQUARES, TOTAL, EventSums
from partonic.histograms.sums import Histogram, Sums, shape_with_flow
from partonic.numeric import Floats, Ints

CENTRAL = "weight"
# Whether each divides by the bins' widths, and by the weight of all pairs.
NORMALISATIONS = {
    "width": (True, False),
    "bin": (False, False),
    "shape": (True, True),
    "share": (False, True),
}


@dataclass(frozen=True, eq=False)
class Binned:
    """Pairs in the bins of one or two variables, with variances by events."""

    axes: tuple[Axis, ...]
    sums: Mapping[str, Sums]
    """With flow bins: for `weight`, and for each varied weight that the input has."""
    unit: str = ""
    """`pb`, `pairs` if every pair counts 1, or nothing for weights of unknown unit."""

    @classmethod
    def of(cls, histogram: Self | Histogram) -> Self:
        """Take a `hist.Hist` of one or two numeric axes."""
        if isinstance(histogram, Binned):
            return histogram
        variances = histogram.variances(flow=True)
        if variances is None or any(axis.traits.discrete for axis in histogram.axes):
            raise InputError(
                "a histogram to draw needs regular or variable axes and, if it was filled with "
                "weights, the storage Weight"
            )
        missing = [(1 - axis.traits.underflow, 1 - axis.traits.overflow) for axis in histogram.axes]
        both: list[Floats] = [np.array(item, float) for item in (histogram.values(True), variances)]
        sums = Sums.of_weights(np.pad(both[0], missing), np.pad(both[1], missing))
        axes = (_axis_of(*named) for named in zip(histogram.axes, "xyz", strict=False))
        return cls(tuple(axes), {CENTRAL: sums})

    def to_hist(self, weight: str = CENTRAL) -> Histogram:
        """The sums of `weight`, `weight_scale_half` or `weight_scale_double`, with flow bins."""
        if weight not in self.sums:
            raise InputError(f"the histogram has no {weight!r}. {nearest(weight, self.sums)}")
        return self.sums[weight].to_hist([axis.to_hist(flow=True) for axis in self.axes])

    @property
    def total(self) -> float:
        return float(self.sums[CENTRAL].weight.sum())

    @property
    def outside(self) -> float:
        """The weight that falls in no bin."""
        weight = self.sums[CENTRAL].weight.copy()
        weight[(slice(1, -1),) * len(self.axes)] = 0
        return float(weight.sum())

    def heights(self, normalisation: str, weight: str = CENTRAL) -> tuple[Floats, Floats]:
        """The values to draw and their errors. A total that divides them is taken as exact."""
        per_width, of_total = check_normalisation(normalisation)
        sums, inside = self.sums[weight], (slice(1, -1),) * len(self.axes)
        divisor = sums.weight.sum() if of_total else 1.0
        if not divisor > 0:
            raise InputError(
                f"the weights sum to {divisor:.6g}, so the histogram has no {normalisation}. Give "
                "more events, or normalise by width"
            )
        widths = (np.diff(axis.edges) for axis in self.axes if per_width)
        per = divisor * reduce(np.multiply.outer, widths, np.ones(()))
        return sums.weight[inside] / per, np.sqrt(sums.variance[inside]) / per


def check_normalisation(name: str) -> tuple[bool, bool]:
    if name not in NORMALISATIONS:
        raise InputError(f"there is no normalisation {name!r}. {nearest(name, NORMALISATIONS)}")
    return NORMALISATIONS[name]


def fill_weights(
    axes: Sequence[Axis], indices: Sequence[Ints], event: Ints, weights: Mapping[str, Floats]
) -> dict[str, Sums]:
    """The `sums` of a `Binned`, from each row's `bin_index`."""
    terms, shape = np.array([*weights.values()], np.float64), shape_with_flow(axes)
    sums = EventSums.of(event, terms, indices, shape)
    by_weight = np.moveaxis(sums.moments(indices, shape), -2, 0)
    return {
        name: Sums.of_weights(moments[..., TOTAL], moments[..., SQUARES])
        for name, moments in zip(weights, by_weight, strict=True)
    }


def _axis_of(axis: Any, fallback: str) -> Axis:
    edges = np.array(axis.edges)
    log = len(edges) > 2 and edges[0] > 0 and np.ptp(np.diff(np.log(edges))) < 1e-9
    return Axis(axis.name or fallback, edges, bool(log), axis.label or fallback, "", "")
