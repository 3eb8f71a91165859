"""Polynomial least squares for signed weights, from sums that add across chunks.

With signed weights, Σw (f − y)² has a minimum only where XᵀWX is positive definite. The terms
are therefore made orthonormal one by one, and a term is left out unless its norm is clearly
positive. Statistical errors come from the scatter between folds of whole events.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from partonic.numeric import Floats, Ints
from partonic.reconstruct import polynomials
from partonic.reconstruct.sampling import FOLDS

# A term's norm must exceed this many of its standard errors,
SIGNIFICANCE = 2.0
# and this fraction of the total weight: below it, the term repeats earlier ones up to rounding.
ROUNDING = 1e-9


@dataclass(frozen=True)
class NormalEquations:
    gram: Floats
    """XᵀWX of each fold."""
    moments: Floats
    """XᵀWy of each fold, with a column per response."""
    degrees: Ints
    """The degree of each term."""

    @classmethod
    def of(cls, u: Floats, responses: Floats, weight: Floats, fold: Ints, degree: int) -> Self:
        degrees = np.array([len(term) for term in polynomials.terms(len(u), degree)])
        gram = np.zeros((FOLDS, len(degrees), len(degrees)))
        moments = np.zeros((FOLDS, len(degrees), responses.shape[1]))
        for index in range(FOLDS):
            rows = np.flatnonzero(fold == index)
            for block, values in polynomials.monomials(u[:, rows], degree):
                weighted = values * weight[rows[block]]
                gram[index] += weighted @ values.T
                moments[index] += weighted @ responses[rows[block]]
        return cls(gram, moments, degrees)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.gram + other.gram, self.moments + other.moments, self.degrees)

    @property
    def total_weight(self) -> float:
        return float(self.gram[:, 0, 0].sum())

    def orthonormal_basis(self) -> tuple[Floats, Ints]:
        """The usable polynomials, one row each, and their degrees. Needs a positive weight."""
        total = self.gram.sum(axis=0)
        units = np.eye(len(total))
        basis, kept = units[:1] / np.sqrt(total[0, 0]), [0]
        for term in range(1, len(total)):
            vector = units[term]
            for _ in range(2):  # the second round removes what rounding left of the first
                vector = vector - basis.T @ (basis @ (total @ vector))
            norms = self.gram @ vector @ vector
            error = np.sqrt(_variance_of_sum(norms))
            if norms.sum() > max(SIGNIFICANCE * error, ROUNDING * total[0, 0]):
                basis = np.vstack([basis, vector / np.sqrt(norms.sum())])
                kept.append(term)
        return basis, self.degrees[kept]

    def solve(self) -> list[tuple[int, Floats]]:
        """Per response, the degree with the least expected error, and its coefficients.

        An orthonormal term with the coefficient c ± σ lowers the squared error on new events by
        c² − 2σ² (Mallows' Cp).
        """
        basis, degrees = self.orthonormal_basis()
        solutions = []
        for moments in np.moveaxis(self.moments, -1, 0):
            fitted = np.zeros(len(self.degrees))
            candidates, gains = [], []
            for degree in range(degrees.max() + 1):
                added = basis[degrees == degree]
                by_fold = (moments - self.gram @ fitted) @ added.T
                coefficients = by_fold.sum(axis=0)
                gain = np.sum(coefficients**2 - 2 * _variance_of_sum(by_fold))
                fitted = fitted + coefficients @ added
                gains.append(gain if degree else 0.0)
                candidates.append((degree, fitted[self.degrees <= degree]))
            solutions.append(candidates[np.argmax(np.cumsum(gains))])
        return solutions


def _variance_of_sum(by_fold: Floats) -> Floats:
    return np.asarray(len(by_fold) * np.var(by_fold, axis=0, ddof=1))
