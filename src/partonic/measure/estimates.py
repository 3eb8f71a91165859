"""A measurement's values with their sources of error, before and after unfolding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from partonic.analysis.variations import STATISTICAL, Group
from partonic.errors import InputError
from partonic.histograms.propagation import Fluctuation
from partonic.histograms.spectrum import PER_TRIGGER, Spectrum
from partonic.measure.observed import Counted, Subtraction
from partonic.measure.response import CellLayout, Response
from partonic.measure.unfolder import Signal
from partonic.numeric import Floats

SIMULATION, BACKGROUND, LUMINOSITY, PRIOR, ALTERNATIVE = OWN_SOURCES = (
    "simulation",
    "background",
    "luminosity",
    "prior",
    "alternative",
)


def one_sided(name: str) -> Group:
    return Group(name=name, combine="up-down", size=1, labels=("up",))


class ScaledBackground(NamedTuple):
    counted: Counted
    scale: float
    error: float
    follows_luminosity: bool

    @property
    def values(self) -> Floats:
        return self.scale * self.counted.sums.total


@dataclass(frozen=True)
class Estimate:
    """Values in the bins of a `CellLayout`, with their errors."""

    values: Floats
    covariances: Mapping[str, tuple[Floats, frozenset[str]]]
    """By source, with the marks of what fluctuates."""
    varied: Mapping[Group, Floats] = field(default_factory=dict)

    def spectrum(self, layout: CellLayout, unit: str) -> Spectrum:
        """Per trigger, it is divided by the last bin."""
        shared = [Fluctuation.of(name, *item) for name, item in self.covariances.items()]
        pairs, triggers = (
            Spectrum(
                axes,
                self.values[rows],
                tuple(replace(item, derivatives=item.derivatives[rows]) for item in shared),
                {group: members[rows] for group, members in self.varied.items()},
                unit,
            )
            for axes, rows in ((layout.axes, slice(-1)), ((), slice(-1, None)))
        )
        return replace(pairs / triggers, unit=unit) if unit == PER_TRIGGER else pairs


def without_backgrounds(
    data: Counted,
    subtraction: Subtraction,
    backgrounds: Sequence[ScaledBackground],
    luminosity_error: float,
) -> Estimate:
    """The signal at detector level, in the data's own weights."""
    values = subtraction.data - subtraction.background - sum(item.values for item in backgrounds)
    slopes = subtraction.by_cells
    statistical = np.asarray(slopes @ (data.sums.products @ slopes.T))
    covariances = {STATISTICAL: (statistical, data.inputs)}
    of_background = np.outer(subtraction.by_purity, subtraction.by_purity)
    varied: dict[Group, Floats] = {}
    for item in backgrounds:
        of_background += item.scale**2 * item.counted.sums.products.toarray()
        of_background += item.error**2 * np.outer(item.values, item.values)
        for group, members in item.counted.varied.items():
            before = varied.get(group, values[:, np.newaxis])
            varied[group] = before - (item.scale * members - item.values[:, np.newaxis])
    if of_background.any():
        covariances[BACKGROUND] = of_background, frozenset([BACKGROUND])
    if luminosity_error:
        moved = sum(item.values for item in backgrounds if item.follows_luminosity)
        varied[one_sided(LUMINOSITY)] = (values - luminosity_error * moved)[:, np.newaxis]
    return Estimate(values, covariances, varied)


def with_empty_bins(signal: Estimate, data: Floats, response: Response) -> tuple[Estimate, Signal]:
    """A bin that happens to be empty gets the variance of one event, and not 0."""
    layout, (statistical, marks) = response.layout, signal.covariances[STATISTICAL]
    variances, pairs = statistical.diagonal(), slice(layout.trigger)
    detected = layout.detected(response.cells).clip(0)
    if not signal.values[pairs].sum() > 0:
        raise InputError(
            "nothing is left of the data after the background. Check the background's scale, and "
            "that the data's weights are not 0"
        )
    per_weight = variances[pairs].sum() / np.abs(data[pairs]).sum()
    statistical = statistical + np.diag(per_weight**2 * ((variances == 0) & (detected > 0)))
    expected = detected * signal.values[pairs].sum() / detected[pairs].sum()
    expected = per_weight * (expected + np.abs(data - signal.values))
    filled = replace(signal, covariances={**signal.covariances, STATISTICAL: (statistical, marks)})
    return filled, Signal(signal.values, statistical, expected)


def per_luminosity(estimate: Estimate, luminosity: float, error: float) -> Estimate:
    varied = {
        group: (members - error * estimate.values[:, np.newaxis] * (group.name == LUMINOSITY))
        / luminosity
        for group, members in estimate.varied.items()
    }
    covariances = {
        name: (matrix / luminosity**2, marks)
        for name, (matrix, marks) in estimate.covariances.items()
    }
    return Estimate(estimate.values / luminosity, covariances, varied)
