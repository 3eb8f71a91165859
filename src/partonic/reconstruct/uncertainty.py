"""Fits a reconstructor's resolution as a function of the observables."""

from dataclasses import replace
from functools import reduce

import numpy as np

from partonic.analysis.mirror import Mirror
from partonic.histograms.event_sums import total_and_variance
from partonic.numeric import Floats
from partonic.reconstruct import polynomials
from partonic.reconstruct.least_squares import NormalEquations
from partonic.reconstruct.moments import Moments
from partonic.reconstruct.sampling import Batch
from partonic.reconstruct.state import ZERO, Polynomial

DEGREE = 2
# A ridge penalty on ln v, worth this many events.
PENALTY = 30.0
ITERATIONS = 50
# With signed weights, this share of the pairs lies beyond each limit of a resolution.
OUTERMOST = 1e-3


class UncertaintyFit:
    """On one batch, whose scaled observables are `u`.

    Arguments have a column for a target and one for its mirror image, if that is another. Results
    are for the first. With a mirror, each event also counts with the beams swapped, and then gives
    the last column.
    """

    def __init__(self, u: Floats, batch: Batch, mirror: Mirror | None) -> None:
        self._u, self._batch, self._mirror = u, batch, mirror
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
        _, noise = total_and_variance(self._batch.event, weight)
        if weight.min() < 0:
            # Large residuals of negative weight would pull v down without end, so an event counts
            # for as much as they add to the noise. For Gaussian residuals, ⟨d⁴⟩ is 3.
            _, of_squares = total_and_variance(self._batch.event, weight * squares.mean(axis=1))
            noise = max(noise, of_squares / 3)
        one_event = noise / weight.sum()
        sides = self._sides(basis)
        # An event and its image are one event, of twice the weight.
        penalty = PENALTY * len(sides) * one_event * basis[:, 1:] @ basis[:, 1:].T
        by_side = squares.T[[0, -1][: len(sides)]]
        for degree in range(equations.solve().degree, 0, -1):
            used = slice(np.sum(degrees <= degree))
            solution = _minimise(sides[:, used], self._terms, by_side, weight, penalty[used, used])
            if solution is not None:
                # Cancelling weights say little about the sparse edges, where ln v would run wild.
                beyond = OUTERMOST if weight.min() < 0 else 0.0
                return self._polynomial(solution @ basis[used], squares.shape[1], beyond)
        return ZERO

    def _equations(self, responses: Floats) -> NormalEquations:
        weights = np.broadcast_to(self._batch.weight[:, np.newaxis], responses.shape)
        moments = Moments.of(self._u, responses, weights, self._batch.fold, self._degree)
        if self._mirror:
            swapped = tuple(reversed(range(responses.shape[1])))
            moments += moments.mirrored(replace(self._mirror, targets=swapped))
        return moments.equations()[0]

    def _sides(self, coefficients: Floats) -> Floats:
        """What turns the batch's terms into values at its pairs, and at their images."""
        images = [polynomials.mirrored(coefficients, self._mirror)] if self._mirror else []
        return np.array([coefficients, *images])

    def _polynomial(self, coefficients: Floats, targets: int, beyond: float) -> Polynomial:
        """Limited to its values in training, without the share `beyond` at each end."""
        if targets == 1:  # its own image, even if the fit dropped a term and kept that term's image
            coefficients = self._sides(coefficients).mean(axis=0)
        values = self._sides(coefficients) @ self._terms[: len(coefficients)]
        return Polynomial.of(coefficients, np.quantile(values, [beyond, 1 - beyond]))


def _minimise(
    bases: Floats, terms: Floats, squares: Floats, weight: Floats, penalty: Floats
) -> Floats | None:
    """Newton's method, with steps that change ln v by at most 2.

    `bases` and `squares` have an entry for the pairs, and perhaps one for their mirror images.
    """
    solution, size = np.zeros(len(penalty)), polynomials.BLOCK_ROWS
    blocks = [slice(start, start + size) for start in range(0, len(weight), size)]
    for _ in range(ITERATIONS):
        pulls = weight * squares * np.exp(-(solution @ bases @ terms))
        sides = list(zip(bases, pulls, strict=True))
        # In blocks, since the terms are the largest array of a fit.
        parts = (
            (basis @ terms[:, block], pull[block]) for basis, pull in sides for block in blocks
        )
        hessian = reduce(np.add, ((values * pull) @ values.T for values, pull in parts))
        if np.linalg.eigvalsh(hessian)[0] < 1e-9:
            return None
        slope = sum(basis @ (terms @ (pull - weight)) for basis, pull in sides) - penalty @ solution
        step = np.linalg.solve(hessian + penalty, slope)
        change = np.abs(step @ bases @ terms).max()
        solution += step / max(change / 2, 1.0)
        if change < 1e-2:
            return solution
    return None
