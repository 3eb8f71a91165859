"""What training expects of the rest of an event, given the momenta of the pair's own objects.

Those momenta, the hard observables, may have any spectrum. At fixed values of them, two things
are compared with training:

- The mean prediction. If the truth is distributed as in training, its shift is the bias.
- The other observables, at fixed predictions too. Another spectrum of the truth shifts the
  predictions as well, but leaves these as they were. A detector or an underlying event does not.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.table import Table
from partonic.histograms.sums import Sums
from partonic.numeric import Bools, Floats, Ints
from partonic.parallel.work import add
from partonic.reconstruct import polynomials
from partonic.reconstruct.regression import Regression, design
from partonic.reconstruct.state import Array

MAX_TERMS = 100
PAIRS_PER_TERM = 10
# Outliers count as this many standard deviations.
FARTHEST = 8.0
# A combination of observables counts as having at least this share of their variance.
LEAST_VARIANCE = 0.05
# In standard deviations: the mean of a Gaussian's upper sixth. An underlying event goes beyond.
TRIGGER_REACH = 1.5


def hard_columns(analysis: Analysis) -> Bools:
    """The observables that follow from the objects' momenta alone."""
    momenta = set(analysis.object_variables)
    expressions = analysis.observable_expressions.values()
    return np.array([set(item.variables) <= momenta for item in expressions])


@dataclass(frozen=True)
class Applied:
    """Pairs with what a model makes of them. The rows of an event are adjacent."""

    X: Floats
    scaled: Floats
    prediction: Floats
    event: Ints
    weight: Floats
    """Without its sign."""


@dataclass(frozen=True)
class Excess:
    """Weighted sums of what some columns have beyond a regression's expectation."""

    sums: Sums
    terms: Floats
    """The same sums of the regression's monomials."""

    @classmethod
    def of(cls, columns: Floats, terms: Floats, pairs: Applied) -> Self:
        return cls(Sums.fill(pairs.event, pairs.weight, list(columns.T)), pairs.weight @ terms)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.sums + other.sums, self.terms + other.terms)

    @property
    def effective_events(self) -> float:
        return float(self.sums.weight**2 / self.sums.variance) if self.sums.variance else 0.0

    def means(self, variances: Floats, fit: Regression) -> tuple[Floats, Floats]:
        """With their errors, which include the fit's. `variances` are the columns' in training."""
        mean, error = np.transpose([self.sums.mean(column) for column in range(len(variances))])
        # A few pairs cannot show their own spread, so it is at least that of training.
        variance = np.maximum(error**2, variances / self.effective_events)
        return mean, np.sqrt(
            variance + variances * fit.variance_of_mean(self.terms / self.sums.weight)
        )


@dataclass(frozen=True)
class Deviations:
    """An input's sums. They add across chunks."""

    pairs: int
    shifts: Excess
    """Of the predictions, in units of the resolution."""
    others: Excess
    """Of the other observables, made uncorrelated."""
    offsets: Floats
    """The sums of the other observables less what the hard ones alone lead to expect."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**add(vars(self), vars(other)))


class Shifts(Table):
    """The mean prediction and the typical resolution, as functions of the hard observables."""

    fit: Regression
    """Of prediction / formula, and then of ln(resolution / formula), by target."""
    spread: Array
    """By target, the RMS of the shifts in training."""

    def __call__(self, terms: Floats, ratio: Floats) -> Floats:
        mean, log_resolution = np.split(terms @ self.fit.coefficients, 2, axis=1)
        reach = FARTHEST * np.maximum(self.spread, 1)
        return np.asarray(np.clip((ratio - mean) / np.exp(log_resolution), -reach, reach))

    @classmethod
    def of(
        cls, terms: Floats, ratio: Floats, resolution: Floats, weight: Floats, event: Ints
    ) -> Self:
        fit = Regression.of(terms, np.hstack([ratio, np.log(resolution)]), weight, event)
        mean, log_resolution = np.split(terms @ fit.coefficients, 2, axis=1)
        # The mean of a logarithm gives less than the RMS.
        excess = _rms(resolution / np.exp(log_resolution), weight)
        fit.coefficients[0, len(excess) :] += np.log(excess)
        return cls(fit=fit, spread=_rms((ratio - mean) / np.exp(log_resolution) / excess, weight))

    def with_hard(self, hard: Floats, values: Floats) -> Floats:
        """The variables that the other observables are regressed on, one row each."""
        return np.vstack([hard.T, np.clip(values / self.spread, -4, 4).T])


class Reference(Table):
    shifts: Shifts
    medians: Array
    """Of the other observables."""
    units: Array
    """The spreads of the other scaled observables at fixed hard ones. What follows is in these."""
    from_hard: Array
    """The coefficients that give the other observables from the hard ones."""
    others: Regression
    """The same from the hard observables and the shifts."""
    covariance: Array
    """Of the other observables about `others`."""

    @classmethod
    def of(cls, analysis: Analysis, pairs: Applied, resolution: Floats) -> Self | None:
        """None if there is nothing to compare, or too little to compare it with."""
        hard, event, weight = hard_columns(analysis), pairs.event, pairs.weight / pairs.weight.sum()
        most = min(MAX_TERMS, len(weight) // PAIRS_PER_TERM)
        first = _degree(int(hard.sum()), 3, most)
        second = _degree(int(hard.sum()) + len(analysis.targets), 2, most)
        if hard.all() or not hard.any() or not second or not np.all(resolution > 0):
            return None
        medians = np.median(pairs.X[:, ~hard], axis=0)
        scale = _formulas(analysis, pairs.X, medians)
        of_pair, others = pairs.scaled[:, hard], pairs.scaled[:, ~hard]
        terms, ratio = design(of_pair.T, first), pairs.prediction / scale
        shifts = Shifts.of(terms, ratio, resolution / np.abs(scale), weight, event)
        from_hard = Regression.of(terms, others, weight, event).coefficients
        units = _rms(others - terms @ from_hard, weight)
        given = design(shifts.with_hard(of_pair, shifts(terms, ratio)), second)
        fit = Regression.of(given, others / units, weight, event)
        left = np.clip(others / units - given @ fit.coefficients, -FARTHEST, FARTHEST)
        return cls(
            shifts=shifts,
            medians=medians,
            units=units,
            from_hard=from_hard / units,
            others=fit,
            covariance=(left.T * weight) @ left,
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
        of_pair, others = pairs.scaled[:, hard], pairs.scaled[:, ~hard] / self.units
        terms = self.shifts.fit.terms(of_pair.T)
        shifts = self.shifts(terms, pairs.prediction / _formulas(analysis, pairs.X, self.medians))
        given = self.others.terms(self.shifts.with_hard(of_pair, shifts))
        left = np.clip(others - given @ self.others.coefficients, -FARTHEST, FARTHEST)
        return Deviations(
            len(of_pair),
            Excess.of(shifts, terms, pairs),
            Excess.of(left @ self.whitening, given, pairs),
            pairs.weight @ others - pairs.weight @ terms @ self.from_hard,
        )

    def unexplained(self, others: Excess) -> tuple[float, float]:
        """The length of their mean and of its noise, without what a trigger accounts for.

        A trigger on one observable raises it, and moves the others by their covariance with it.
        """
        mean, errors = others.means(self.whitened_variances, self.others)
        moves = self.covariance @ self.whitening
        sizes = np.maximum(np.linalg.norm(moves, axis=1), np.finfo(float).tiny)
        nearest = np.argmax(moves @ mean / sizes)
        along = moves[nearest] / sizes[nearest]
        left = mean - along * np.clip(along @ mean, 0, TRIGGER_REACH)
        return math.sqrt(left @ left), math.sqrt(errors @ errors)


def _degree(variables: int, wanted: int, most_terms: int) -> int:
    fitting = (d for d in range(wanted + 1) if polynomials.count_terms(variables, d) <= most_terms)
    return max(fitting, default=0)


def _rms(columns: Floats, weight: Floats) -> Floats:
    """Never 0, so that it can serve as a unit."""
    return np.asarray(np.maximum(np.sqrt(weight @ columns**2), 1e-3))


def _formulas(analysis: Analysis, X: Floats, medians: Floats) -> Floats:
    """The leading-order formulas, or else 1, with the other observables at their medians."""
    others = iter(medians)
    columns = {
        name: values if is_hard else np.full(len(X), next(others))
        for name, values, is_hard in zip(
            analysis.observables, X.T, hard_columns(analysis), strict=True
        )
    }
    known = analysis.formulas.get(LEADING_ORDER, {})
    values = np.transpose(
        [
            known[name](columns, len(X)) if name in known else np.ones(len(X))
            for name in analysis.targets
        ]
    )
    return np.where(np.isfinite(values) & (values != 0), values, 1.0)
