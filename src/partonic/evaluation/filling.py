"""The sums behind an evaluation, filled from one chunk's pairs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.grid.filling import cell_index
from partonic.histograms.sums import Sums, bin_index, fill_with_flow
from partonic.numeric import Floats, Ints, starts_of_runs
from partonic.reconstruct.arrays import apply_formulas
from partonic.reconstruct.base import Reconstructor
from partonic.selection.pairs import Pairs

RESIDUAL, SQUARED_RESIDUAL, SQUARED_PULL, RELATIVE, SQUARED_RELATIVE = range(5)
"""The last two are only in profiles."""
# Fewer bins than the response matrix has, since a mean needs more pairs than a count does.
PROFILE_GROUPING = 3
PULL_AXIS = Axis("pull", np.linspace(-5, 5, 41), False, "pull", "", "")

Scores = dict[tuple[str, str], dict[str, Sums]]
"""By method and target: `overall`, `response`, `pulls`, `cells`, and the profiles against `true`,
`reconstructed` and `observable NAME`."""


def profile_axis(axis: Axis) -> Axis:
    if len(axis) < 10 * PROFILE_GROUPING:
        return axis
    return replace(axis, edges=np.append(axis.edges[:-1:PROFILE_GROUPING], axis.edges[-1]))


def fill_scores(
    pairs: Pairs, analysis: Analysis, estimators: Mapping[str, Reconstructor]
) -> Scores:
    """Score the leading-order formulas, and then each estimator."""
    axes, event, weight = analysis.grid_axes, pairs.event, pairs.weight
    index = {axis.name: bin_index(axis, pairs.observables[axis.name]) for axis in axes}
    cell = cell_index(axes, index, len(pairs))

    def fill(target: str, values: Floats, resolution: Floats | float) -> dict[str, Sums]:
        axis, truth = analysis.axes[target], pairs.truth[target]
        residual, coarse = values - truth, profile_axis(axis)
        with np.errstate(all="ignore"):
            pull = residual / resolution
            of_truth, of_prediction = (
                np.where(value == 0, np.nan, residual / np.abs(value)) for value in (truth, values)
            )
        quantities = [residual, residual**2, pull**2]

        def profile(axis: Axis, bins: Ints, relative: Floats = of_truth) -> Sums:
            with_relative = [*quantities, relative, relative**2]
            return fill_with_flow([axis], [bins], event, weight, with_relative)

        both = [bin_index(axis, truth), bin_index(axis, values)]
        return {
            "overall": Sums.fill(event, weight, quantities),
            "response": fill_with_flow([axis] * 2, both, event, weight),
            "pulls": fill_with_flow([PULL_AXIS], [bin_index(PULL_AXIS, pull)], event, weight),
            "cells": Sums.fill(event, weight, [residual], cell, tuple(map(len, axes))),
            "true": profile(coarse, bin_index(coarse, truth)),
            "reconstructed": profile(coarse, bin_index(coarse, values), of_prediction),
            **{f"observable {item.name}": profile(item, index[item.name]) for item in axes},
        }

    scores = {}
    if formulas := analysis.formulas.get(LEADING_ORDER):
        predictions = apply_formulas(formulas, pairs.X(analysis), analysis)
        for target, values in zip(formulas, predictions.T, strict=True):
            scores[LEADING_ORDER, target] = fill(target, values, np.nan)
    for method, estimator in estimators.items():
        X = pairs.X(estimator.analysis_)
        # Most rows of a fixed-order event share their observables, and need one prediction.
        starts = starts_of_runs(X)
        X, row = X[starts], np.cumsum(starts) - 1
        columns = analysis.targets, estimator.predict(X)[row].T, estimator.resolution(X)[row].T
        for target, values, resolution in zip(*columns, strict=True):
            scores[method, target] = fill(target, values, resolution)
    return scores


def fill_spectra(pairs: Pairs, analysis: Analysis) -> dict[str, Sums]:
    axes = analysis.axes
    return {
        name: fill_with_flow(
            [axes[name]], [bin_index(axes[name], values)], pairs.event, pairs.weight
        )
        for name, values in pairs.observables.items()
    }
