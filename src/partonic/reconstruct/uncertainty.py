"""Fits a reconstructor's resolution and scale dependence as functions of the observables."""

from functools import reduce

import numpy as np

from partonic.numeric import Bools, Floats, Ints
from partonic.reconstruct import polynomials
from partonic.reconstruct.least_squares import NormalEquations, error_of_sum
from partonic.reconstruct.moments import Moments
from partonic.reconstruct.sampling import FOLDS, Batch
from partonic.reconstruct.state import ZERO, Polynomial

DEGREE = 2
# Rows times terms that are held in memory.
MAX_VALUES = 30_000_000
# A ridge penalty on ln v, worth this many events.
PENALTY = 30.0
# A model's own training pairs are used while their mean square is above this share of the others'.
UNFLATTERED = 0.9
ITERATIONS = 50
# With signed weights, a mean square must exceed this many of its standard errors.
SIGNIFICANCE = 4


def weighted_rms(values: Floats, batch: Batch) -> float | None:
    """None where signed weights make the mean square negative, or drown it in noise."""
    total, terms = batch.weight.sum(), batch.weight * values**2
    error = error_of_sum(np.bincount(batch.fold, terms, FOLDS).astype(np.float64))
    if total <= 0 or terms.sum() < SIGNIFICANCE * error * (batch.weight < 0).any():
        return None
    return float(np.sqrt(terms.sum() / total))


def telling_rows(residuals: Floats, sample: Batch, unseen: Bools) -> Ints:
    """The rows whose residuals stand for those of new pairs, in whole events and bounded number."""
    overall, honest = (
        np.average(residuals[rows] ** 2, 0, np.abs(sample.weight[rows]))
        for rows in (slice(None), unseen)
    )
    rows = np.flatnonzero(unseen | (overall >= UNFLATTERED * honest).all())
    variables = sample.X.shape[1]
    terms = polynomials.count_terms(variables, polynomials.affordable_degree(variables, DEGREE))
    keys = sample.keys[rows]
    return rows[: np.searchsorted(keys, keys[: MAX_VALUES // terms][-1], "right")]


class UncertaintyFit:
    """On one batch, whose scaled observables are `u`."""

    def __init__(self, u: Floats, batch: Batch) -> None:
        self._u, self._batch = u, batch
        self._degree = polynomials.affordable_degree(len(u), DEGREE)
        self._terms = np.empty((polynomials.count_terms(len(u), self._degree), len(batch)))
        for block, values in polynomials.monomials(u, self._degree):
            self._terms[:, block] = values

    def resolution_shape(self, squares: Floats) -> Polynomial:
        """ln v, where v is the expected value of the squared residuals d².

        It minimises Σw (d²/v + ln v), whose minimum has v = ⟨d²⟩ whatever their distribution.
        Where signed weights leave that sum without a minimum, the degree is lowered.
        """
        # The degree is judged on |d|, since a few outliers would decide it for d².
        equations = self._equations(np.sqrt(squares))
        basis, degrees = equations.orthonormal_basis()
        weight = self._batch.weight
        one_event = np.sum(np.bincount(self._batch.event, weight) ** 2) / weight.sum()
        penalty = PENALTY * one_event * basis[:, 1:] @ basis[:, 1:].T
        for degree in range(equations.solve().degree, 0, -1):
            used = slice(np.sum(degrees <= degree))
            solution = _minimise(basis[used], self._terms, squares, weight, penalty[used, used])
            if solution is not None:
                return self._polynomial(solution @ basis[used])
        return ZERO

    def scale_shifts(self, prediction: Floats, truth: Floats) -> tuple[Polynomial, ...]:
        """How the fit of (truth − prediction) / |prediction| moves with each varied weight."""
        central, *varied = self._batch.weights.T
        # A prediction that is held at a limit of zero does not move.
        moves = np.abs(prediction) > 1e-3 * np.abs(truth)
        relative = (truth - prediction) / np.where(moves, np.abs(prediction), np.inf)
        # To first order a change δw moves a fit by (XᵀWX)⁻¹ Xᵀ δw r, a fit of its own.
        ratios = [weight * (central.sum() / weight.sum()) / central for weight in varied]
        shifts = (self._equations(relative * (ratio - 1)).solve() for ratio in ratios)
        return tuple(self._polynomial(shift.coefficients) for shift in shifts)

    def _equations(self, response: Floats) -> NormalEquations:
        columns = response[:, np.newaxis], self._batch.weight[:, np.newaxis]
        return Moments.of(self._u, *columns, self._batch.fold, self._degree).equations()[0]

    def _polynomial(self, coefficients: Floats) -> Polynomial:
        return Polynomial.of(coefficients, coefficients @ self._terms[: len(coefficients)])


def _minimise(
    basis: Floats, terms: Floats, squares: Floats, weight: Floats, penalty: Floats
) -> Floats | None:
    """Newton's method, with steps that change ln v by at most 2."""
    solution, size = np.zeros(len(basis)), polynomials.BLOCK_ROWS
    blocks = [slice(start, start + size) for start in range(0, len(weight), size)]
    for _ in range(ITERATIONS):
        pulls = weight * squares * np.exp(-(solution @ basis @ terms))
        # In blocks, since the terms are the largest array of a fit.
        parts = ((basis @ terms[:, block], pulls[block]) for block in blocks)
        hessian = reduce(np.add, ((values * own) @ values.T for values, own in parts))
        if np.linalg.eigvalsh(hessian)[0] < 1e-9:
            return None
        slope = basis @ (terms @ (pulls - weight)) - penalty @ solution
        step = np.linalg.solve(hessian + penalty, slope)
        change = np.abs(step @ basis @ terms).max()
        solution += step / max(change / 2, 1.0)
        if change < 1e-2:
            return solution
    return None
