"""The sums behind an evaluation, filled from one chunk's pairs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.numeric import Floats
from partonic.reconstruct.base import Reconstructor, apply_formulas
from partonic.selection.pairs import Pairs
from partonic.sums import Sums, bin_index, fill_with_flow

RESIDUAL, SQUARED_RESIDUAL, SQUARED_PULL = range(3)
# Fewer bins than the response matrix has, since a mean needs more pairs than a count does.
PROFILE_GROUPING = 3

Scores = dict[tuple[str, str], dict[str, Sums]]
"""By method and target: `overall`, `true`, `reconstructed` and `response`."""


def profile_axis(axis: Axis) -> Axis:
    if len(axis) < 10 * PROFILE_GROUPING:
        return axis
    return replace(axis, edges=np.append(axis.edges[:-1:PROFILE_GROUPING], axis.edges[-1]))


def fill_scores(
    pairs: Pairs, analysis: Analysis, estimators: Mapping[str, Reconstructor]
) -> Scores:
    """Score the leading-order formulas, and then each estimator."""
    X, scores = pairs.X, {}
    if formulas := analysis.formulas.get(LEADING_ORDER):
        for target, values in zip(formulas, apply_formulas(formulas, X, analysis).T, strict=True):
            scores[LEADING_ORDER, target] = _fill(pairs, analysis.axes[target], values, np.nan)
    for method, estimator in estimators.items():
        columns = analysis.targets, estimator.predict(X).T, estimator.resolution(X).T
        for target, values, resolution in zip(*columns, strict=True):
            scores[method, target] = _fill(pairs, analysis.axes[target], values, resolution)
    return scores


def _fill(pairs: Pairs, axis: Axis, values: Floats, resolution: Floats | float) -> dict[str, Sums]:
    event, weight, truth = pairs.event, pairs.weight, pairs.truth[axis.name]
    residual = values - truth
    with np.errstate(all="ignore"):
        quantities = [residual, residual**2, (residual / resolution) ** 2]
    coarse = profile_axis(axis)
    return {
        "overall": Sums.fill(event, weight, quantities),
        "true": fill_with_flow([coarse], [bin_index(coarse, truth)], event, weight, quantities),
        "reconstructed": fill_with_flow(
            [coarse], [bin_index(coarse, values)], event, weight, quantities
        ),
        "response": fill_with_flow(
            [axis] * 2, [bin_index(axis, truth), bin_index(axis, values)], event, weight
        ),
    }


def fill_spectra(pairs: Pairs, analysis: Analysis) -> dict[str, Sums]:
    axes = analysis.axes
    return {
        name: fill_with_flow(
            [axes[name]], [bin_index(axes[name], values)], pairs.event, pairs.weight
        )
        for name, values in pairs.observables.items()
    }
