"""Reconstructors that are trained, target by target, on a table of points with positive weights."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.errors import InputError, nearest
from partonic.grid.filling import cells_of
from partonic.grid.result import Grid
from partonic.histograms.sums import Sums
from partonic.numeric import Floats
from partonic.reconstruct.arrays import apply_formulas
from partonic.reconstruct.base import Reconstructor
from partonic.reconstruct.sampling import Batch, Reservoir, event_keys
from partonic.reconstruct.summary import Extent, Fit, Summary

KINDS = ("auto", "centres", "centroids", "raw")


@dataclass(frozen=True)
class Points:
    kind: str
    batch: Batch
    covered: Extent


class PointsReconstructor(Reconstructor):
    """`points` chooses the table:

    - `centres`: the mean targets of the grid's cells at their centres, unweighted, as published.
    - `centroids`: the same at the cells' mean observables, weighted by their cross sections.
    - `raw`: the pairs themselves, which must have no negative weight.
    - `auto`: raw at leading order or without a grid, else centres.

    A cell is used if its weight is at least `min_significance` standard errors above zero and its
    means lie inside the targets' limits. A cell of one event has a significance of 1.
    """

    points: str
    min_significance: float
    REPLICAS: ClassVar[int] = 2
    """How many halves of the events are refitted, for the statistical error."""
    OVERFITS_ON: ClassVar[tuple[str, ...]] = ("raw",)
    """The kinds of points on which it can overfit, so that some events are kept apart."""
    MAX_RAW_POINTS: ClassVar[int | None] = None

    def prepare(self, analysis: Analysis) -> Self:
        if self.points not in KINDS:
            raise InputError(f"there are no points {self.points!r}. {nearest(self.points, KINDS)}")
        if self.points in ("centres", "centroids") and not analysis.grid_axes:
            raise InputError(f"{self.points} need a grid: give at least one observable its bins")
        return super().prepare(analysis)

    def summarise(self, batch: Batch) -> Summary:
        axes = self.analysis_.grid_axes
        columns = dict(zip(self.analysis_.observables, batch.X.T, strict=True))
        cell = cells_of(axes, columns, len(batch))
        event, shape = batch.event, tuple(map(len, axes))
        part = 2 * batch.validates + batch.fold % 2
        cell = np.where(cell < 0, -1, part * math.prod(shape) + cell)
        cells = Sums.fill(event, batch.weight, [*batch.y.T, *batch.X.T], cell, (2, 2, *shape))
        return super().summarise(batch) | {"cells": cells}

    def fit_grid(self, grid: Grid) -> Self:
        """Train on a filled grid. It holds no pairs, so the model has no uncertainties."""
        self.prepare(grid.analysis)
        if self.points == "raw" or grid.targets != tuple(grid.analysis.targets):
            raise InputError("a grid trains on centres or centroids, and needs every target's mean")
        none = (
            np.empty((0, self.n_features_in_)),
            np.empty((0, len(grid.targets))),
            np.empty(0),
        )
        lower, upper = np.transpose(
            [grid.analysis.axes[n].edges[[0, -1]] for n in grid.analysis.observables]
        )
        return self.fit_summary(
            {
                "pairs": grid.cutflow.pairs.count,
                "weight": grid.cutflow.pairs.sum_weights,
                "observables": Extent(lower, upper),
                "singular": 0,
                "sample": Reservoir((Batch(np.empty(0, np.uint64), *none),)),
                "cells": Sums(grid.sums.cells.moments[np.newaxis, np.newaxis]),
            }
        )

    @abstractmethod
    def _learn(self, points: Points, column: int, like: Any = None) -> Any:
        """One target's parameters. `like` are earlier ones, whose tuning is to be kept."""

    @abstractmethod
    def _apply(self, X: Floats, target: str, parameters: Any) -> Floats: ...

    def _fit(self, summary: Summary, sample: Batch) -> Fit:
        kind = self._automatic(sample) if self.points == "auto" else self.points
        validated = kind in self.OVERFITS_ON and not sample.validates.all()
        # The cells' first two axes: whether the events validate, and their half.
        halves = summary["cells"].moments[: 1 if validated else 2].sum(axis=0)
        trains = sample[~sample.validates] if validated else sample

        def table(half: int | None = None) -> Points:
            if kind == "raw":
                return self._raw(trains, half, summary["observables"])
            cells = Sums(halves.sum(axis=0) if half is None else halves[half])
            return self._cells(cells, kind, summary["observables"])

        points = table()
        if not len(points.batch):
            raise InputError("no cell of the grid has a clearly positive weight; give more events")
        fitted = {name: self._learn(points, i) for i, name in enumerate(self.analysis_.targets)}
        # A fit on half of the events strays from the full one by the latter's statistical error.
        replicas = [
            {name: self._learn(half, i, full) for i, (name, full) in enumerate(fitted.items())}
            for half in map(table, range(self.REPLICAS if len(sample) else 0))
            if len(half.batch)
        ]
        return Fit(fitted, points.covered, replicas or None, validated=validated)

    def _predict(self, X: Floats, parameters: dict[str, Any]) -> Floats:
        columns = [self._apply(X, name, parameters[name]) for name in self.analysis_.targets]
        return self._physical(np.transpose(columns))

    def _automatic(self, sample: Batch) -> str:
        analysis = self.analysis_
        formulas = analysis.formulas.get(LEADING_ORDER, {})
        exact = len(sample) and len(formulas) == len(analysis.targets)
        exact = exact and np.allclose(
            apply_formulas(formulas, sample.X, analysis), sample.y, 1e-5, 0
        )
        return "raw" if exact or not analysis.grid_axes else "centres"

    def _raw(self, sample: Batch, half: int | None, seen: Extent) -> Points:
        if sample.weight.min() < 0:
            raise InputError(
                f"{self.method} cannot train on raw points with negative weights, for which its "
                "loss has no minimum. Use --points centroids, or the default method"
            )
        sample = sample.without_repeats()
        sample = sample[np.arange(len(sample))[: self.MAX_RAW_POINTS]]
        sample = replace(sample, weight=sample.weight / sample.weight.mean())
        return Points("raw", sample if half is None else sample[sample.fold % 2 == half], seen)

    def _cells(self, cells: Sums, kind: str, seen: Extent) -> Points:
        analysis, targets = self.analysis_, len(self.analysis_.targets)
        means = [cells.mean(column)[0].ravel() for column in range(targets + self.n_features_in_)]
        y, X = np.split(np.transpose(means), [targets], axis=1)
        weight = cells.weight.ravel()
        lower, upper = np.transpose([target.limits for target in analysis.targets.values()])
        used = (weight > 0) & ((y > lower) & (y <= upper)).all(axis=1)
        used &= weight >= (self.min_significance - 1e-9) * np.sqrt(cells.variance.ravel())
        X, y, weight = X[used], y[used], weight[used] ** (kind == "centroids")
        covered = Extent(seen.lower.copy(), seen.upper.copy())
        for axis, index in zip(analysis.grid_axes, np.indices(cells.weight.shape), strict=True):
            column, bins = list(analysis.observables).index(axis.name), index.ravel()[used]
            starts, ends = axis.edges[bins], axis.edges[bins + 1]
            # Signed weights can push a centroid out of its own cell.
            centroids = np.clip(X[:, column], starts, ends)
            X[:, column] = axis.centres[bins] if kind == "centres" else centroids
            covered.lower[column] = max(seen.lower[column], starts.min(initial=np.inf))
            covered.upper[column] = min(seen.upper[column], ends.max(initial=-np.inf))
        keys = event_keys(X, y, np.arange(len(X)))
        weight = weight * len(weight) / (weight.sum() or 1.0)
        return Points(kind, Batch(keys, X, y, weight), covered)
