"""Fits a reconstructor's resolution as a function of the observables."""

from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from partonic.analysis.mirror import Mirror
from partonic.histograms.event_sums import total_and_variance
from partonic.numeric import Floats
from partonic.reconstruct import polynomials
from partonic.reconstruct.least_squares import NormalEquations
from partonic.reconstruct.moments import Moments, products_of_terms
from partonic.reconstruct.sampling import Batch
from partonic.reconstruct.state import ZERO, Polynomial

DEGREE = 2
BLOCK_ROWS = 1024
# A ridge penalty on ln v, worth this many events.
PENALTY = 30.0
ITERATIONS = 50
# A step of Newton's method is solved for until only this share of the slope is left.
ROUGHNESS = 0.03
# With signed weights, this share of the pairs lies beyond each limit of a resolution.
OUTERMOST = 1e-3


class Terms:
    """The terms of a polynomial of degree 2 at most, at the points `u`.

    They are never formed: with z = (1, u), a polynomial is zᵀAz, and z is far smaller than they.
    """

    def __init__(self, u: Floats, degree: int) -> None:
        self._u, self._degree = u, degree
        z, starts = np.vstack([np.ones(u.shape[1]), u]), range(0, u.shape[1], BLOCK_ROWS)
        self._blocks = [np.ascontiguousarray(z[:, at : at + BLOCK_ROWS]) for at in starts]
        # A's upper triangle has the terms in their usual order. Below degree 2, one row holds all.
        self._shape = len(z) if degree == 2 else 1, len(z)
        count = polynomials.count_terms(len(u), degree)
        self._rows, self._columns = (index[:count] for index in np.triu_indices(len(z)))

    def values(self, coefficients: Floats) -> Floats:
        """For each row of coefficients, a row of values at the points."""
        forms = np.zeros((len(coefficients), *self._shape))
        forms[:, self._rows, self._columns] = coefficients
        rows = self._shape[0]
        return np.hstack([np.einsum("kip,ip->kp", forms @ z, z[:rows]) for z in self._blocks])

    def sums(self, factors: Floats) -> Floats:
        """For each row of factors at the points, a row of Σ factor · term."""
        total = np.zeros((len(factors), *self._shape))
        for block, z in enumerate(self._blocks):
            own = factors[:, np.newaxis, block * BLOCK_ROWS : (block + 1) * BLOCK_ROWS]
            total += (own * z[: self._shape[0]]) @ z.T
        return total[:, self._rows, self._columns]

    def products(self, factors: Floats) -> Floats:
        """For each row of factors, the matrix of Σ factor · term · term."""
        return products_of_terms(self._u, factors, self._degree)


class UncertaintyFit:
    """On one batch, whose scaled observables are `u`.

    Arguments have a column for a target and one for its mirror image, if that is another. Results
    are for the first. With a mirror, each event also counts with the beams swapped, and then gives
    the last column.
    """

    def __init__(self, u: Floats, batch: Batch, mirror: Mirror | None) -> None:
        self._u, self._batch, self._mirror = u, batch, mirror
        self._degree = polynomials.affordable_degree(len(u), DEGREE)
        self._terms = Terms(u, self._degree)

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
        values = self._terms.values(self._sides(coefficients))
        return Polynomial.of(coefficients, np.quantile(values, [beyond, 1 - beyond]))


def _minimise(
    bases: Floats, terms: Terms, squares: Floats, weight: Floats, penalty: Floats
) -> Floats | None:
    """Newton's method, with steps that change ln v by at most 2.

    `bases` and `squares` have an entry for the pairs, and perhaps one for their mirror images.
    Conjugate gradients find each step without the Hessian, which is costly for many observables.
    """

    def projected(factors: Floats) -> Floats:
        return np.asarray(np.einsum("kbt,kt->b", bases, terms.sums(factors)))

    def curvature(direction: Floats) -> Floats:
        return projected(pulls * terms.values(direction @ bases)) + penalty @ direction

    solution, logs = np.zeros(len(penalty)), np.zeros_like(squares)
    hessian = LinearOperator(penalty.shape, curvature, dtype=np.float64)
    # The basis is orthonormal, so this is the Hessian's inverse if v is right for every pair.
    expected = np.linalg.inv(len(bases) * np.eye(len(penalty)) + penalty)
    for _ in range(ITERATIONS):
        pulls = weight * squares * np.exp(-logs)
        if pulls.min() < 0:  # or else the sum is convex
            unpenalised = np.sum(bases @ terms.products(pulls) @ bases.mT, axis=0)
            if np.linalg.eigvalsh(unpenalised)[0] < 1e-9:
                return None
        slope = projected(pulls - weight) - penalty @ solution
        step, _ = cg(hessian, slope, rtol=ROUGHNESS, M=expected)
        changes = terms.values(step @ bases)
        change = np.abs(changes).max()
        damping = max(change / 2, 1.0)
        solution, logs = solution + step / damping, logs + changes / damping
        if change < 1e-2:
            return np.asarray(solution)
    return None
