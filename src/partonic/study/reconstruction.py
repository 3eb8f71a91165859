"""The methods, judged on pairs and on the grid's cells, and their scale uncertainty."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.mapping import SCALE_WEIGHTS
from partonic.errors import InputError
from partonic.evaluation.filling import fill_scores, profile_axis
from partonic.evaluation.result import CLOSURE_EVENTS, Evaluation, is_well_filled
from partonic.grid.filling import cells_of
from partonic.histograms.spectrum import CENTRAL
from partonic.histograms.sums import Sums, bin_index, fill_with_flow
from partonic.numeric import Bools, Floats
from partonic.reconstruct.methods import DEFAULT_METHOD
from partonic.reconstruct.model import Model
from partonic.reconstruct.sampling import event_keys, is_held_out
from partonic.selection.pairs import Pairs
from partonic.study.plan import HOLDOUT
from partonic.study.record import Arrays, Record

HELD_OUT = "held-out"
# With fewer cells, their scatter is no estimate of an error.
LEAST_CELLS = 5


def fill_cells(pairs: Pairs, analysis: Analysis) -> Arrays:
    """The mean targets of the grid's cells: for each scale, and for the held-out events alone."""
    axes = analysis.grid_axes
    cell, shape = cells_of(axes, pairs.observables, len(pairs)), tuple(map(len, axes))
    held_out = is_held_out(event_keys(pairs.X(analysis), pairs.y, pairs.event), HOLDOUT)
    weights = {CENTRAL: pairs.weight, **pairs.varied_weights, HELD_OUT: pairs.weight}
    truth = list(pairs.truth.values())
    unbinned = [pairs.observables[name] for name in _without_bins(analysis)]
    return {
        ("cells", name): Sums.fill(
            pairs.event,
            weight,
            truth + unbinned,
            np.where(held_out, cell, -1) if name == HELD_OUT else cell,
            shape,
        ).moments
        for name, weight in weights.items()
    }


def _without_bins(analysis: Analysis) -> list[str]:
    return [name for name in analysis.observables if analysis.axes[name] not in analysis.grid_axes]


@dataclass(frozen=True)
class Cells:
    """The well-filled cells, each as one pair: at its centre, with its mean targets."""

    pairs: Pairs
    used: Bools
    noise: dict[str, float]
    """By target, the RMS error of the cells' means."""

    @classmethod
    def of(cls, sums: Sums, analysis: Analysis) -> Cells:
        used = is_well_filled(sums)
        if not used.any():
            raise InputError(
                f"no cell of the grid has {CLOSURE_EVENTS} effective events to judge the methods "
                "on. Give the study a larger size, or the analysis fewer bins"
            )
        names = [*analysis.targets, *_without_bins(analysis)]
        means = {name: [values[used] for values in sums.mean(i)] for i, name in enumerate(names)}
        columns = {name: mean for name, (mean, _) in means.items()}
        for axis, index in zip(analysis.grid_axes, np.nonzero(used), strict=True):
            columns[axis.name] = axis.centres[index]
        weight, number = sums.weight[used], np.arange(np.count_nonzero(used))
        observables, truth = (
            {name: columns[name] for name in group}
            for group in (analysis.observables, analysis.targets)
        )
        noise = {n: float(np.average(means[n][1] ** 2, weights=weight) ** 0.5) for n in truth}
        return cls(
            Pairs(number, number, weight, {}, observables, truth, np.empty((len(number), 0))),
            used,
            noise,
        )


@dataclass(frozen=True)
class Reconstruction:
    analysis: Analysis
    record: Record
    models: Mapping[str, Model]
    on_pairs: Evaluation
    """On an independent run."""
    at_leading_order: Evaluation | None

    @cached_property
    def held_out_cells(self) -> Cells:
        return Cells.of(self.record.sums("cells")[HELD_OUT], self.analysis)

    @cached_property
    def all_cells(self) -> Cells:
        return Cells.of(self.record.sums("cells")[CENTRAL], self.analysis)

    @cached_property
    def on_cells(self) -> Evaluation:
        """The paper's view. It leaves out the default, which does not learn centres."""
        estimators = {
            name: m.estimator for name, m in self.models.items() if name != DEFAULT_METHOD
        }
        pairs, record = self.held_out_cells.pairs, self.record
        scores = fill_scores(pairs, self.analysis, estimators)
        facts = len(pairs), record.cutflow, record.provenance
        return Evaluation(self.analysis, "held-out", *facts, scores, {}, {})

    @cached_property
    def shifts(self) -> dict[str, dict[str, Floats]]:
        """By target and varied weight, the relative change of each cell's mean."""
        cells, sums = self.all_cells, self.record.sums("cells")
        return {
            target: {name: sums[name].mean(i)[0][cells.used] / mean - 1 for name in SCALE_WEIGHTS}
            for i, (target, mean) in enumerate(cells.pairs.truth.items())
        }

    def spreads(self, method: str) -> dict[str, tuple[Floats, Floats]]:
        """By target, each cell's prediction and its relative scale spread."""
        estimator, X = self.models[method].estimator, self.all_cells.pairs.X(self.analysis)
        predicted = estimator.predict(X).T
        both = zip(predicted, estimator.scale_spread(X).T / np.abs(predicted), strict=True)
        return dict(zip(self.analysis.targets, both, strict=True))

    def scale_profile(
        self, method: str, target: str
    ) -> tuple[Axis, dict[str, tuple[Floats, Floats]]]:
        """The mean shifts and the method's `spread`, with errors, in bins of its prediction."""
        axis, pairs = profile_axis(self.analysis.axes[target]), self.all_cells.pairs
        predicted, spread = self.spreads(method)[target]
        quantities, bins = self.shifts[target] | {"spread": spread}, bin_index(axis, predicted)
        sums = fill_with_flow([axis], [bins], pairs.event, pairs.weight, list(quantities.values()))
        enough = np.bincount(bins, minlength=len(axis) + 2) >= LEAST_CELLS
        found = (np.where(enough, sums.mean(i), np.nan)[:, 1:-1] for i in range(len(quantities)))
        return axis, {
            name: (mean, error) for name, (mean, error) in zip(quantities, found, strict=True)
        }

    def summary(self) -> dict[str, Any]:
        summary, weight = self.on_pairs.summary(), self.all_cells.pairs.weight
        for method, target in self.on_cells.scores:
            rms = self.on_cells.score(method, target).rms
            summary["scores"][method][target]["rms_at_centres"] = float(rms)
        for method in self.models:
            for target, (_, spread) in self.spreads(method).items():
                mean = float(np.average(spread, weights=weight))
                summary["scores"][method][target]["scale_spread"] = mean
        cells, total = self.held_out_cells, self.record.sums("cells")[HELD_OUT].weight.sum()
        return summary | {
            "cells": len(cells.pairs),
            "cells_weight_share": float(cells.pairs.weight.sum() / total),
            "cells_noise": cells.noise,
            "scale_shifts": {
                target: {
                    name.removeprefix("weight_"): float(np.average(shift, weights=weight))
                    for name, shift in shifts.items()
                }
                for target, shifts in self.shifts.items()
            },
            "leading_order": self.at_leading_order and self.at_leading_order.summary()["scores"],
        }
