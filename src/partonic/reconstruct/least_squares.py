"""Polynomial least squares for signed weights.

With signed weights, Σw (f − y)² has a minimum only where XᵀWX is positive definite. The terms
are therefore made orthonormal one by one, and a term is left out unless its norm is clearly
positive. The sums are kept per fold of whole events, which gives cross-validation in one pass.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from partonic.numeric import Floats, Ints

# A term's norm must exceed this many of its standard errors,
SIGNIFICANCE = 2.0
# and this fraction of the total weight: below it, the term repeats earlier ones up to rounding.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Solution:
    degree: int
    coefficients: Floats
    replicas: Floats
    """The coefficients with each fold left out."""
    losses: Floats
    """Each replica's squared error on its fold, up to a constant."""


@dataclass(frozen=True)
class NormalEquations:
    gram: Floats
    """XᵀWX of each fold."""
    moments: Floats
    """XᵀWy of each fold."""
    degrees: Ints
    """The degree of each term."""

    def orthonormal_basis(self) -> tuple[Floats, Ints]:
        """The usable polynomials, one row each, and their degrees. Needs a positive weight."""
        total = self.gram.sum(axis=0)
        basis, kept = np.zeros_like(total), [0]
        basis[0, 0] = 1 / np.sqrt(total[0, 0])
        for term in range(1, len(total)):
            span = slice(term + 1)
            earlier, vector = basis[: len(kept), span], np.append(np.zeros(term), 1.0)
            for _ in range(2):  # the second round removes what rounding left of the first
                vector = vector - (earlier @ (total[span, span] @ vector)) @ earlier
            norms = self.gram[:, span, span] @ vector @ vector
            if is_clearly_positive(norms) and norms.sum() > ROUNDING * total[0, 0]:
                basis[len(kept), span] = vector / np.sqrt(norms.sum())
                kept.append(term)
        return basis[: len(kept)], self.degrees[kept]

    def solutions(self, judged_by: Self | None = None) -> list[Solution]:
        """The solution of each degree that stays well posed without any one fold."""
        judge, found = judged_by or self, []
        for degree, coefficients, replicas in self._by_degree(self.moments[..., np.newaxis]):
            terms = self.degrees <= degree
            losses = _losses(judge.gram, judge.moments[..., np.newaxis], replicas)[:, 0]
            found.append(Solution(degree, coefficients[terms, 0], replicas[:, terms, 0], losses))
        return found

    def candidates(self, moments: Floats) -> list[tuple[Floats, Floats]]:
        """The same for many responses, whose moments are by fold, term and response.

        Each degree gives coefficients by term and response, and losses by fold and response.
        """
        return [
            (coefficients, _losses(self.gram, moments, replicas))
            for _, coefficients, replicas in self._by_degree(moments)
        ]

    def _by_degree(self, moments: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        """The coefficients, and those with each fold left out. The last axis is the response."""
        basis, degrees = self.orthonormal_basis()
        gram, moments = basis @ self.gram @ basis.T, basis @ moments
        for degree in np.unique(degrees):
            size = np.sum(degrees <= degree)
            total, to_terms = moments[:, :size].sum(axis=0), basis[:size].T
            others = np.eye(size) - gram[:, :size, :size]
            if _are_positive_definite(others):
                replicas = to_terms @ np.linalg.solve(others, total - moments[:, :size])
            elif degree == 0:  # too few events to leave any out
                replicas = np.tile(to_terms @ total, (len(gram), 1, 1))
            else:
                break
            yield int(degree), to_terms @ total, replicas

    def solve(self) -> Solution:
        """The lowest degree that does as well as any on held-out folds."""
        found = self.solutions()
        return found[simplest([item.losses for item in found])]


def _losses(gram: Floats, moments: Floats, replicas: Floats) -> Floats:
    return np.asarray(np.sum(replicas * (gram @ replicas - 2 * moments), axis=1))


def _are_positive_definite(matrices: Floats) -> bool:
    try:
        np.linalg.cholesky(matrices - ROUNDING * np.eye(matrices.shape[-1]))
    except np.linalg.LinAlgError:
        return False
    return True


def error_of_sum(by_fold: Floats) -> float:
    return float(np.sqrt(len(by_fold) * np.var(by_fold, ddof=1)))


def is_clearly_positive(by_fold: Floats, errors: float = SIGNIFICANCE) -> bool:
    return bool(by_fold.sum() > errors * error_of_sum(by_fold))


def clearly_worse(losses: Floats, other: Floats, errors: float) -> bool:
    margin = errors * error_of_sum(losses - other) + 1e-11 * abs(other.sum())
    return bool(np.sum(losses - other) > margin)


def simplest(losses: list[Floats]) -> int:
    """The first candidate within one standard error of the best."""
    best = min(losses, key=np.sum)
    return next(
        index for index, candidate in enumerate(losses) if not clearly_worse(candidate, best, 1.0)
    )
