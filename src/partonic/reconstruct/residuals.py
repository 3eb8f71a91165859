"""From a reconstructor's errors on its training sample to the uncertainties that it states."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partonic.analysis.mirror import Mirror
from partonic.numeric import Bools, Floats, Ints
from partonic.reconstruct import polynomials
from partonic.reconstruct.least_squares import error_of_sum, is_clearly_positive
from partonic.reconstruct.regions import SEPARATE_FIT
from partonic.reconstruct.sampling import FOLDS, Batch
from partonic.reconstruct.shift_fit import ShiftFit
from partonic.reconstruct.state import ZERO, Polynomial, Uncertainty
from partonic.reconstruct.uncertainty import DEGREE, UncertaintyFit

# Rows times terms of a fit, which bounds its time and memory.
MAX_VALUES = 30_000_000
# A model's own training pairs are used while their mean square is above this share of the others'.
NOT_OVERFITTED = 0.9
# With signed weights, a mean square must exceed this many of its standard errors.
SIGNIFICANCE = 4


@dataclass(frozen=True)
class TrainingErrors:
    sample: Batch
    prediction: Floats
    unseen: Bools
    """The rows that the fit cannot have overfitted."""
    mirror: Mirror | None
    scaled: Callable[[Floats], Floats]
    shift_fit: ShiftFit | None
    """It has its own sample."""
    region: Callable[[Floats], Bools] | None = None
    """Which observables these pairs were picked for."""

    def _within(self, region: Callable[[Floats], Bools]) -> TrainingErrors:
        rows = region(self.sample.X)
        sample, prediction, unseen = self.sample[rows], self.prediction[rows], self.unseen[rows]
        return replace(self, sample=sample, prediction=prediction, unseen=unseen, region=region)

    def uncertainties(self, is_singular: Callable[[Floats], Bools] | None) -> list[Uncertainty]:
        """By target. They step where predictions do, at the edge of the singular region."""
        regions = [is_singular, lambda X: ~is_singular(X)] if is_singular else []
        parts = [self._within(region) for region in regions]
        sides: list[tuple[Uncertainty, ...] | None] = [None] * self.prediction.shape[1]
        if parts and all(part._has_enough_weight for part in parts):
            both = zip(*(part._fitted() for part in parts), strict=True)
            sides = [two if all(item.rms is not None for item in two) else None for two in both]
        if all(sides):
            whole = [Uncertainty(rms=self._rms(column)) for column in range(len(sides))]
        else:
            whole = self._fitted()
        return [
            item.model_copy(update={"sides": two}) for item, two in zip(whole, sides, strict=True)
        ]

    @property
    def _has_enough_weight(self) -> bool:
        judged = self.sample[self.unseen]
        return is_clearly_positive(_by_fold(judged, judged.weight), SEPARATE_FIT)

    def _group(self, column: int) -> list[int]:
        """The targets that share a fit: this one, and its mirror image if that is another."""
        return sorted({column, self.mirror.targets[column] if self.mirror else column})

    def _rms(self, column: int) -> float | None:
        """None where signed weights make the mean square negative, or drown it."""
        judged, group = self.sample[self.unseen], self._group(column)
        squares = (self.prediction[self.unseen][:, group] - judged.y[:, group]) ** 2
        total, terms = judged.weight.sum(), judged.weight * squares.mean(axis=1)
        error = error_of_sum(_by_fold(judged, terms))
        if total <= 0 or terms.sum() < SIGNIFICANCE * error * (judged.weight < 0).any():
            return None
        return float(np.sqrt(terms.sum() / total))

    def _fitted(self) -> list[Uncertainty]:
        found = self._resolutions()
        if not self.shift_fit:
            return found
        varied = self.shift_fit.sample
        usable = varied.validates if self._is_overfitted else np.ones(len(varied), bool)
        if self.region:
            usable &= self.region(varied.X)
        shifts = self.shift_fit(_bounded(varied, usable))
        return [
            item.model_copy(update={"shifts": own}) for item, own in zip(found, shifts, strict=True)
        ]

    def _resolutions(self) -> list[Uncertainty]:
        sample, prediction = self.sample, self.prediction
        if len(rows := _bounded(sample, self.unseen | (not self._is_overfitted))) < len(sample):
            sample, prediction = sample[rows], prediction[rows]
        fit = UncertaintyFit(self.scaled(sample.X), sample, self.mirror)
        found: list[Uncertainty] = []
        for column in range(prediction.shape[1]):
            group = self._group(column)
            if self.mirror and column != group[0]:
                found.append(_mirror_image(found[group[0]], self.mirror))
                continue
            predicted, truth, rms = prediction[:, group], sample.y[:, group], self._rms(column)
            shape = fit.resolution_shape(((predicted - truth) / rms) ** 2) if rms else ZERO
            found.append(Uncertainty(rms=rms, shape=shape))
        return found

    @cached_property
    def _is_overfitted(self) -> bool:
        """If so, only the unseen pairs stand for new ones."""
        squares, weight = (self.prediction - self.sample.y) ** 2, np.abs(self.sample.weight)
        overall, honest = (
            np.average(squares[rows], 0, weight[rows]) for rows in (slice(None), self.unseen)
        )
        return not (overall >= NOT_OVERFITTED * honest).all()


def _bounded(sample: Batch, usable: Bools) -> Ints:
    """The first usable rows, in whole events and bounded number."""
    rows, variables = np.flatnonzero(usable), sample.X.shape[1]
    terms = polynomials.count_terms(variables, polynomials.affordable_degree(variables, DEGREE))
    keys = sample.keys[rows]
    return rows[: np.searchsorted(keys, keys[: MAX_VALUES // terms].max(initial=0), "right")]


def _by_fold(batch: Batch, values: Floats) -> Floats:
    return np.bincount(batch.fold, values, FOLDS).astype(np.float64)


def _mirror_image(fitted: Uncertainty, mirror: Mirror) -> Uncertainty:
    coefficients = polynomials.mirrored(np.array(fitted.shape.coefficients), mirror)
    shape = Polynomial(coefficients=tuple(coefficients), limits=fitted.shape.limits)
    return fitted.model_copy(update={"shape": shape})
