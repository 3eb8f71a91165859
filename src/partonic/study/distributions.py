"""A set-up's cross sections, spectra and correlations at each order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.histograms.normalising import heights
from partonic.histograms.spectrum import CENTRAL, Spectrum
from partonic.histograms.sums import Sums, bin_index
from partonic.selection.pairs import Pairs
from partonic.study.orders import LO, NLO_QED, ORDERS, QED, fill_weights, rows_by_order, with_scales
from partonic.study.plan import distinct_targets, mirrored_targets
from partonic.study.record import Arrays, Record

MAP_ORDERS = (LO, NLO_QED)
# An emission and its counter-event in neighbouring bins make a spike and a dip, which this cancels.
SMOOTHING = np.array([1, 8, 28, 56, 70, 56, 28, 8, 1]) / 256


def study_axes(analysis: Analysis) -> dict[str, Axis]:
    """The grid's bins are halved, except those that keep a singular region whole."""
    axes = dict(analysis.axes)
    for axis in analysis.grid_axes:
        if axis.name not in analysis.singular_limits:
            axes[axis.name] = replace(axis, edges=np.sort([*axis.edges, *axis.centres]))
    return axes


def correlations(analysis: Analysis) -> dict[str, list[tuple[str, str]]]:
    """The (x, y) of the maps, by the figure that shows them."""
    return {
        target: [(axis.name, target) for axis in analysis.grid_axes]
        for target in distinct_targets(analysis)
    } | {"_".join(both): [both] for both in mirrored_targets(analysis)}


def fill_distributions(pairs: Pairs, analysis: Analysis, *, maps: bool) -> Arrays:
    axes, columns = study_axes(analysis), pairs.observables | pairs.truth
    index = {name: bin_index(axis, columns[name]) for name, axis in axes.items()}
    both = [names for group in correlations(analysis).values() for names in group if maps]
    arrays: Arrays = {}
    for order, rows in rows_by_order(pairs).items():
        for weight, values in rows.weights.items():
            arrays[order, weight] = Sums.fill(rows.event, values).moments
        if order == QED:
            continue
        row_bins = {name: bins[rows.positions] for name, bins in index.items()}
        for names in [(name,) for name in axes] + both * (order in MAP_ORDERS):
            weights = {CENTRAL: rows.weights[CENTRAL]} if names[1:] else rows.weights
            filled = fill_weights(
                [axes[name] for name in names],
                [row_bins[name] for name in names],
                rows.event,
                weights,
            )
            arrays |= {(order, *names, weight): sums.moments for weight, sums in filled.items()}
    return arrays


@dataclass(frozen=True)
class Distributions:
    analysis: Analysis
    record: Record

    def histogram(self, order: str, *names: str) -> Spectrum:
        axes = study_axes(self.analysis)
        return with_scales([axes[name] for name in names], self.record.sums(order, *names))

    def summary(self) -> dict[str, Any]:
        orders: dict[str, Any] = {}
        for order in (*ORDERS, QED):
            totals = self.record.sums(order)
            central = totals.pop(CENTRAL)
            orders[order] = {
                "cross_section": float(central.weight),
                "cross_section_error": float(np.sqrt(central.variance)),
                **{
                    name.removeprefix("weight_"): float(total.weight)
                    for name, total in totals.items()
                },
            }
        for order in ORDERS:
            orders[order]["peaks"] = {
                name: peak(self.histogram(order, name)) for name in self.analysis.targets
            }
        return orders


def peak(spectrum: Spectrum) -> float:
    """Where the smoothed spectrum is highest. NaN if that is at one of its ends."""
    [axis], (values, _) = spectrum.axes, heights(spectrum, "width")
    reach = len(SMOOTHING) // 2
    smooth = np.convolve(np.pad(values, reach, "edge"), SMOOTHING, "valid")
    top = int(smooth.argmax())
    if not 0 < top < len(smooth) - 1:
        return np.nan
    x, near = np.log(axis.centres) if axis.log else axis.centres, slice(top - 1, top + 2)
    curvature, slope, _ = np.polyfit(x[near], smooth[near], 2)
    vertex = -slope / (2 * curvature)
    return float(np.exp(vertex) if axis.log else vertex)
