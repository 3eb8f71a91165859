"""What training expects of the rest of an event, given the momenta of the pair's own objects.

Those momenta, the hard observables, may have any spectrum. At fixed values of them, two things
are compared with training:

- The mean prediction. If the truth is distributed as in training, its shift is the bias.
- The other observables, at fixed predictions too. Another spectrum of the truth shifts the
  predictions as well, but leaves these as they were. A detector or an underlying event does not.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.tables import Table
from partonic.numeric import Bools, Floats, Ints
from partonic.reconstruct import polynomials
from partonic.reconstruct.regression import Regression, by_event, design
from partonic.reconstruct.state import Array
from partonic.work import add

MAX_TERMS = 100
PAIRS_PER_TERM = 10
# Outliers count as this many standard deviations.
FARTHEST = 8.0
# A combination of observables counts as having at least this share of their variance.
LEAST_VARIANCE = 0.05
QUANTILES = 32


def hard_columns(analysis: Analysis) -> Bools:
    """The observables that follow from the objects' momenta alone."""
    own = set(analysis.object_variables)
    expressions = analysis.observable_expressions.values()
    return np.array([set(item.variables) <= own for item in expressions])


@dataclass(frozen=True)
class Applied:
    """Pairs with what a model makes of them. The rows of an event are adjacent."""

    X: Floats
    scaled: Floats
    prediction: Floats
    event: Ints


@dataclass(frozen=True)
class Mean:
    """Sums for the means of some columns, and for their errors by events."""

    pairs: int
    total: Floats
    squares: Floats
    """Of the events' sums."""
    terms: Floats
    """The sums of the monomials by which the columns' expected values were found."""

    @classmethod
    def of(cls, columns: Floats, terms: Floats, event: Ints) -> Self:
        squares = np.sum(by_event(columns, event) ** 2, axis=0)
        return cls(len(columns), columns.sum(axis=0), squares, terms.sum(axis=0))

    def __add__(self, other: Self) -> Self:
        return type(self)(**add(vars(self), vars(other)))

    @property
    def value(self) -> Floats:
        return self.total / self.pairs

    def variance(self, in_training: Floats, fit: Regression) -> Floats:
        """A few pairs cannot show their own spread, so it is at least that of training."""
        spread = np.maximum(self.squares / self.pairs - self.value**2, in_training)
        return spread / self.pairs + in_training * fit.variance_of_mean(self.terms / self.pairs)


@dataclass(frozen=True)
class Deviations:
    """An input's sums. They add across chunks."""

    shifts: Mean
    """Of the predictions from their expected values, in units of the resolution."""
    others: Mean
    """Of the other observables from theirs, made uncorrelated."""
    offsets: Floats
    """The sums of the other observables less what the hard ones alone lead to expect."""
    counts: Ints
    """By other observable, the pairs between the quantiles of training."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**add(vars(self), vars(other)))


class Shifts(Table):
    """The mean prediction and the typical resolution, as functions of the hard observables."""

    fit: Regression
    """Of prediction / formula, and then of ln(resolution / formula), by target."""
    spread: Array
    """By target, the RMS of the shifts in training."""
    unweighted: Array
    """The coefficients of the training pairs' own shifts, if their weights are ignored."""
    spectra: Array
    """The means of the scaled hard observables in training, with weights and without."""

    def mean(self, found: Mean) -> Floats:
        """Inputs count without weights, so one that was sampled as training was is compared so."""
        terms = found.terms / found.pairs
        hard = terms[1 : 1 + self.spectra.shape[1]]
        weighted, unweighted = np.linalg.norm(self.spectra - hard, axis=1)
        return found.value - terms @ self.unweighted if unweighted < weighted else found.value

    def __call__(self, terms: Floats, ratio: Floats) -> Floats:
        mean, log_resolution = np.split(terms @ self.fit.coefficients, 2, axis=1)
        reach = FARTHEST * np.maximum(self.spread, 1)
        return np.asarray(np.clip((ratio - mean) / np.exp(log_resolution), -reach, reach))

    @classmethod
    def of(
        cls,
        hard: Floats,
        terms: Floats,
        ratio: Floats,
        resolution: Floats,
        weight: Floats,
        event: Ints,
    ) -> Self:
        fit = Regression.of(terms, np.hstack([ratio, np.log(resolution)]), weight, event)
        mean, log_resolution = np.split(terms @ fit.coefficients, 2, axis=1)
        # The mean of a logarithm gives less than the RMS.
        excess = _rms(resolution / np.exp(log_resolution), weight)
        fit.coefficients[0, len(excess) :] += np.log(excess)
        shifts, equal = (ratio - mean) / np.exp(log_resolution) / excess, np.ones(len(weight))
        return cls(
            fit=fit,
            spread=_rms(shifts, weight),
            unweighted=Regression.of(terms, shifts, equal / len(equal), event).coefficients,
            spectra=np.array([weight @ hard, hard.mean(axis=0)]),
        )


class Reference(Table):
    shifts: Shifts
    units: Array
    """The spreads of the other scaled observables at fixed hard ones. What follows is in these."""
    from_hard: Array
    """The coefficients that give the other observables from the hard ones."""
    others: Regression
    """The same from the hard observables and the shifts."""
    covariance: Array
    """Of the other observables about `others`."""
    quantiles: Array
    """By other observable, the inner edges of some bins."""
    shares: Array
    """The weight in those bins."""

    @classmethod
    def of(
        cls, analysis: Analysis, pairs: Applied, resolution: Floats, weight: Floats
    ) -> Self | None:
        """None if there is nothing to compare, or too little to compare it with."""
        hard, event, weight = hard_columns(analysis), pairs.event, weight / weight.sum()
        most = min(MAX_TERMS, len(weight) // PAIRS_PER_TERM)
        first = _degree(hard.sum(), 3, most)
        second = _degree(hard.sum() + len(analysis.targets), 2, most)
        if hard.all() or not hard.any() or not second or not np.all(resolution > 0):
            return None
        levels = np.arange(1, QUANTILES) / QUANTILES
        quantiles = np.quantile(pairs.X[:, ~hard], levels, axis=0).T
        scale = _formulas(analysis, pairs.X, quantiles)
        own, others = pairs.scaled[:, hard], pairs.scaled[:, ~hard]
        terms, ratio = design(own.T, first), pairs.prediction / scale
        shifts = Shifts.of(own, terms, ratio, resolution / np.abs(scale), weight, event)
        from_hard = Regression.of(terms, others, weight, event).coefficients
        units = _rms(others - terms @ from_hard, weight)
        given = design(_given(own, shifts(terms, ratio), shifts), second)
        fit = Regression.of(given, others / units, weight, event)
        left = np.clip(others / units - given @ fit.coefficients, -FARTHEST, FARTHEST)
        return cls(
            shifts=shifts,
            units=units,
            from_hard=from_hard / units,
            others=fit,
            covariance=(left.T * weight) @ left,
            quantiles=quantiles,
            shares=_histograms(pairs.X[:, ~hard], quantiles, weight),
        )

    @cached_property
    def whitening(self) -> Floats:
        variances, directions = np.linalg.eigh(self.covariance)
        return np.asarray(directions / np.sqrt(np.abs(variances) + LEAST_VARIANCE))

    @cached_property
    def whitened_variances(self) -> Floats:
        """Near 1 for each combination that the predictions leave free, and else near 0."""
        return np.asarray(np.sum(self.whitening * (self.covariance @ self.whitening), axis=0))

    def deviations(self, analysis: Analysis, pairs: Applied) -> Deviations:
        hard = hard_columns(analysis)
        terms = self.shifts.fit.terms(pairs.scaled[:, hard].T)
        shifts = self.shifts(terms, pairs.prediction / _formulas(analysis, pairs.X, self.quantiles))
        given = self.others.terms(_given(pairs.scaled[:, hard], shifts, self.shifts))
        others = pairs.scaled[:, ~hard] / self.units
        left = others - given @ self.others.coefficients
        return Deviations(
            Mean.of(shifts, terms, pairs.event),
            Mean.of(np.clip(left, -FARTHEST, FARTHEST) @ self.whitening, given, pairs.event),
            others.sum(axis=0) - terms.sum(axis=0) @ self.from_hard,
            _histograms(pairs.X[:, ~hard], self.quantiles),
        )

    def unexplained(self, found: Deviations) -> Floats:
        """The mean of `found.others`, without what a threshold on one observable accounts for."""
        mean = found.others.value
        candidates = [mean]
        for column, both in enumerate(zip(found.counts, self.shares, strict=True)):
            if _has_threshold(*both):
                # A selection moves each observable by its covariance with the selected one.
                along = self.covariance[column] @ self.whitening
                candidates.append(mean - along * (along @ mean) / (along @ along))
        return min(candidates, key=lambda own: float(own @ own))


def _has_threshold(counts: Ints, shares: Floats) -> bool:
    """Whether a spectrum sets in at full height, as after a trigger. A shifted one rises slowly."""
    first = int(np.argmax(counts > 0))
    if not 0.05 < shares[:first].sum() < 0.95:
        return False
    start = slice(first, first + 3)
    expected = counts.sum() * shares[start].sum() / shares[first:].sum()
    return bool(counts[start].sum() > expected / 3)


def _degree(variables: int, wanted: int, most_terms: int) -> int:
    fitting = (d for d in range(wanted + 1) if polynomials.count_terms(variables, d) <= most_terms)
    return max(fitting, default=0)


def _rms(columns: Floats, weight: Floats) -> Floats:
    """Never 0, so that it can serve as a unit."""
    return np.asarray(np.maximum(np.sqrt(weight @ columns**2), 1e-3))


def _given(hard: Floats, values: Floats, shifts: Shifts) -> Floats:
    return np.vstack([hard.T, np.clip(values / shifts.spread, -4, 4).T])


def _formulas(analysis: Analysis, X: Floats, quantiles: Floats) -> Floats:
    """The leading-order formulas, or else 1, with the other observables at their medians."""
    X = X.copy()
    X[:, ~hard_columns(analysis)] = quantiles[:, quantiles.shape[1] // 2]
    columns = dict(zip(analysis.observables, X.T, strict=True))
    known = analysis.formulas.get(LEADING_ORDER, {})
    values = np.transpose(
        [
            known[name](columns, len(X)) if name in known else np.ones(len(X))
            for name in analysis.targets
        ]
    )
    return np.where(np.isfinite(values) & (values != 0), values, 1.0)


def _histograms(values: Floats, quantiles: Floats, weight: Floats | None = None) -> Ints:
    bins = (np.searchsorted(*both) for both in zip(quantiles, values.T, strict=True))
    return np.array([np.bincount(own, weight, quantiles.shape[1] + 1) for own in bins])
