"""How far generated rows are from true ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from partonic.generative.sample import Sample, quantiles
from partonic.histograms.sums import Sums
from partonic.numeric import Floats, Ints

BINS = 50
MAP_BINS = 24
MAPS = 3
# Interquartile ranges from the median, beyond which far values would crowd the bulk into one bin.
PEAK_WIDTHS, WIDTHS = 4, 12
TAIL = 0.01


@dataclass(frozen=True, eq=False)
class Column:
    values: Floats
    weight: Floats
    """Adds up to 1, unless it is a share of another column's total."""
    event: Ints

    def quantiles(self, *levels: float) -> Floats:
        return quantiles(self.values, self.weight, np.array(levels))

    def ranks(self) -> Floats:
        """The weight below each value, with half of the weight at it."""
        which = np.unique(self.values, return_inverse=True)[1]
        shares = np.bincount(which, self.weight)
        return np.asarray((np.cumsum(shares) - shares / 2)[which])

    def within(self, lower: float, upper: float) -> float:
        return float(self.weight[(self.values >= lower) & (self.values <= upper)].sum())

    def bins(self, edges: Floats) -> Ints:
        """With the underflow as bin 0."""
        return np.searchsorted(edges, self.values, side="right")

    def shares(self, edges: Floats) -> Sums:
        return Sums.fill(self.event, self.weight, bins=self.bins(edges), shape=(len(edges) + 1,))

    def __sub__(self, other: Self) -> Column:
        """The rows of both, joined by their events, with the other's weights negated."""
        event = np.append(self.event, other.event)
        order = np.argsort(event, kind="stable")
        values, weight = np.append(self.values, other.values), np.append(self.weight, -other.weight)
        return Column(values[order], weight[order], event[order])


def _edges(column: Column, bins: int, *, is_peak: bool = False) -> Floats:
    lower, first, median, third, upper = column.quantiles(0.001, 0.25, 0.5, 0.75, 0.999)
    if third > first:
        reach = (PEAK_WIDTHS if is_peak else WIDTHS) * (third - first)
        lower, upper = max(lower, median - reach), min(upper, median + reach)
    if lower == upper or (upper - lower < bins and not np.any(column.values % 1)):
        return np.arange(lower - 0.5, upper + 1)
    return np.linspace(lower, upper, bins + 1)


@dataclass(frozen=True, eq=False)
class ComparedSpectra:
    """Shares of the total by bin, with under- and overflow."""

    edges: Floats
    truth: Sums
    model: Sums
    variance: Floats
    """Of the difference between the truth and the model."""
    band: Floats | None
    """The standard deviation among an ensemble's members."""
    is_peak: bool
    medians: tuple[float, float]
    widths: tuple[float, float]
    """Interquartile ranges, the truth's and the model's. For a Breit-Wigner peak that is Γ."""
    tails: tuple[float, float]
    """The model's weight over the truth's, in the truth's lowest and highest per cent."""

    @classmethod
    def compare(
        cls,
        truth: Column,
        model: Column,
        members: Sequence[Column],
        *,
        is_peak: bool,
        is_paired: bool = False,
    ) -> Self:
        """With `is_paired`, the model's rows are draws for the truth's events, and share noise."""
        edges = _edges(truth, BINS, is_peak=is_peak)
        band = (
            np.std([item.shares(edges).weight for item in members], 0, ddof=1) if members else None
        )
        one, other = (column.quantiles(0.25, 0.5, 0.75).tolist() for column in (truth, model))
        lower, upper = truth.quantiles(TAIL, 1 - TAIL)
        low = model.within(-np.inf, lower) / truth.within(-np.inf, lower)
        high = model.within(upper, np.inf) / truth.within(upper, np.inf)
        widths = one[2] - one[0], other[2] - other[0]
        shares = truth.shares(edges), model.shares(edges)
        noisy = [(truth - model).shares(edges)] if is_paired else shares
        variance = np.sum([item.variance for item in noisy], axis=0)
        return cls(edges, *shares, variance, band, is_peak, (one[1], other[1]), widths, (low, high))

    def _triangular(self, squares: Floats) -> float:
        size = np.abs(self.truth.weight) + np.abs(self.model.weight)
        return float(np.sum(squares[size > 0] / size[size > 0]) / 2)

    @property
    def triangular(self) -> float:
        """½ Σ (p − q)² / (p + q)"""
        return self._triangular((self.truth.weight - self.model.weight) ** 2)

    @property
    def noise(self) -> float:
        """The triangular distance that two samples of these sizes have from chance alone."""
        return self._triangular(self.variance)

    def summary(self) -> dict[str, Any]:
        return {
            "triangular": self.triangular,
            "noise": self.noise,
            "median": dict(zip(("truth", "model"), self.medians, strict=True)),
            "width": dict(zip(("truth", "model"), self.widths, strict=True)),
            "tails": dict(zip(("lower", "upper"), self.tails, strict=True)),
        }


@dataclass(frozen=True, eq=False)
class Map:
    """The joint shares of two observables, without under- and overflow."""

    names: tuple[str, str]
    edges: tuple[Floats, Floats]
    truth: Sums
    model: Sums
    correlations: tuple[float, float]
    """Of the ranks, in the truth and in the model."""


def correlation_maps(truth: dict[str, Column], model: dict[str, Column], learned: int) -> list[Map]:
    """The most correlated pairs, and the one whose correlation the model misses most.

    The first `learned` columns are the model's own, and every pair has one of those.
    """
    names, matrices = list(truth), [_rank_correlations(side) for side in (truth, model)]
    pairs = [pair for pair in combinations(range(len(names)), 2) if pair[0] < learned]
    worst = sorted(pairs, key=lambda pair: -abs(matrices[0][pair] - matrices[1][pair]))
    strongest = sorted(pairs, key=lambda pair: -abs(matrices[0][pair]))
    maps = []
    for pair in list(dict.fromkeys([*worst[:1], *strongest]))[:MAPS]:
        x, y = (names[position] for position in pair)
        edges = _edges(truth[x], MAP_BINS), _edges(truth[y], MAP_BINS)
        one, other = (_joint(side[x], side[y], edges) for side in (truth, model))
        maps.append(Map((x, y), edges, one, other, (matrices[0][pair], matrices[1][pair])))
    return maps


def _rank_correlations(columns: dict[str, Column]) -> Floats:
    weight = next(iter(columns.values())).weight
    ranks = np.array([column.ranks() for column in columns.values()])
    ranks -= (ranks @ weight)[:, np.newaxis]
    covariance = (ranks * weight) @ ranks.T
    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    return np.asarray(covariance / np.outer(spread, spread))


def _joint(x: Column, y: Column, edges: tuple[Floats, Floats]) -> Sums:
    shape = (len(edges[0]) + 1, len(edges[1]) + 1)
    bins = x.bins(edges[0]) * shape[1] + y.bins(edges[1])
    return Sums(Sums.fill(x.event, x.weight, bins=bins, shape=shape).moments[1:-1, 1:-1])


def classifier_auc(truth: Sample, model: Sample) -> tuple[float, float]:
    """The area under the ROC curve of boosted trees on the values, and its error.

    They train on the even events and are scored on the odd ones. A negative weight trains the
    other class, and counts with its sign in the score.
    """
    trains = [sample[sample.event % 2 == 0] for sample in (truth, model)]
    tests = [sample[sample.event % 2 == 1] for sample in (truth, model)]
    weight = np.concatenate(
        [sign * item.weight / item.weight.sum() for sign, item in zip((1, -1), trains, strict=True)]
    )
    trees = HistGradientBoostingClassifier(max_iter=150, early_stopping=False, random_state=0)
    trees.set_params(min_samples_leaf=max(20, len(weight) // 500))
    features = np.concatenate([item.values for item in trains])
    trees.fit(features, weight > 0, np.abs(weight) / np.abs(weight).mean())
    true, generated = (
        Column(trees.decision_function(item.values), item.weight / item.weight.sum(), item.event)
        for item in tests
    )
    (auc, one), (_, other) = _mean_rank(true, generated), _mean_rank(generated, true)
    # The measured error sees weights that cancel within events, but is unreliable for few events.
    by_chance = np.sqrt(sum(1 / max(item.effective_events, 1) for item in tests) / 12)
    return float(np.clip(auc, 0, 1)), float(np.maximum(np.hypot(one, other), by_chance))


def _mean_rank(column: Column, among: Column) -> tuple[float, float]:
    """The mean weight of `among` below a value of `column`, and its error from `column` alone."""
    order = np.argsort(among.values)
    running = np.append(0, np.cumsum(among.weight[order]))
    below, up_to = (
        running[np.searchsorted(among.values[order], column.values, side)]
        for side in ("left", "right")
    )
    mean, error = Sums.fill(column.event, column.weight, [(below + up_to) / 2]).mean(0)
    return float(mean), float(error)
