"""Polynomial least squares for signed weights, from sums that add across chunks.

With signed weights, Σw (f − y)² has a minimum only where XᵀWX is positive definite. The terms
are therefore made orthonormal one by one, and a term is left out unless its norm is clearly
positive. The sums are kept per fold of whole events, which gives cross-validation in one pass.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from partonic.analysis.mirror import Mirror
from partonic.numeric import Floats, Ints, starts_of_runs
from partonic.reconstruct import polynomials
from partonic.reconstruct.sampling import FOLDS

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

    def constant(self) -> "Solution":
        """Its first term alone, which is a polynomial in any number of variables."""
        return Solution(0, self.coefficients[:1], self.replicas[:, :1], self.losses)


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
        u, responses, weight, fold = _merge_repeats(u, responses, weight, fold)
        degrees = np.array([len(term) for term in polynomials.terms(len(u), degree)])
        gram = np.zeros((FOLDS, len(degrees), len(degrees)))
        moments = np.zeros((FOLDS, len(degrees), responses.shape[1]))
        # With √|w| in both factors, BLAS sees a symmetric product and does half the work.
        for sign in (1, -1):
            group = np.where(sign * weight > 0, fold, -1)
            for index in range(FOLDS):
                rows = np.flatnonzero(group == index)
                root = np.sqrt(sign * weight[rows])
                weighted = responses[rows] * root[:, np.newaxis]
                for block, values in polynomials.monomials(u[:, rows], degree, root):
                    gram[index] += sign * (values @ values.T)
                    moments[index] += sign * (values @ weighted[block])
        return cls(gram, moments, degrees)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.gram + other.gram, self.moments + other.moments, self.degrees)

    @property
    def has_weight(self) -> bool:
        """Whether the weights' sum is clearly positive."""
        return bool(self.gram[:, 0, 0].sum() > SIGNIFICANCE * error_of_sum(self.gram[:, 0, 0]))

    def with_images(self, mirror: Mirror) -> Self:
        """As if every event had also come with the beams swapped."""
        terms = polynomials.terms(len(mirror.signs), int(self.degrees.max()))
        place = {term: row for row, term in enumerate(terms)}
        image = [place[tuple(sorted(mirror.observables[i] for i in term))] for term in terms]
        sign = np.array([np.prod([mirror.signs[i] for i in term]) for term in terms])
        gram = self.gram[:, image][:, :, image] * np.outer(sign, sign)
        moments = self.moments[:, image][:, :, mirror.targets] * sign[:, np.newaxis]
        return self + type(self)(gram, moments, self.degrees)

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
            if norms.sum() > max(SIGNIFICANCE * error_of_sum(norms), ROUNDING * total[0, 0]):
                basis = np.vstack([basis, vector / np.sqrt(norms.sum())])
                kept.append(term)
        return basis, self.degrees[kept]

    def solutions(self, judged_by: Self | None = None) -> list[list[Solution]]:
        """By response, the solution of each degree that stays well posed without any one fold."""
        judge = judged_by or self
        basis, degrees = self.orthonormal_basis()
        gram, moments = basis @ self.gram @ basis.T, basis @ self.moments
        found: list[list[Solution]] = [[] for _ in range(moments.shape[-1])]
        for degree in np.unique(degrees):
            size, terms = np.sum(degrees <= degree), self.degrees <= degree
            total = moments[:, :size].sum(axis=0)
            others = np.eye(size) - gram[:, :size, :size]
            if np.linalg.eigvalsh(others).min() > ROUNDING:
                replicas = basis[:size].T @ np.linalg.solve(others, total - moments[:, :size])
            elif degree == 0:  # too few events to leave any out
                replicas = np.repeat([basis[:size].T @ total], FOLDS, axis=0)
            else:
                break
            losses = np.sum(replicas * (judge.gram @ replicas - 2 * judge.moments), axis=1)
            for response, solutions in enumerate(found):
                coefficients = (total[:, response] @ basis[:size])[terms]
                left_out = replicas[:, terms, response]
                solutions.append(Solution(int(degree), coefficients, left_out, losses[:, response]))
        return found

    def solve(self) -> list[Solution]:
        """For each response, the lowest degree that does as well as any on held-out folds."""
        return [found[simplest([item.losses for item in found])] for found in self.solutions()]


def _merge_repeats(
    u: Floats, responses: Floats, weight: Floats, fold: Ints
) -> tuple[Floats, Floats, Floats, Ints]:
    """One row for adjacent ones at the same point, as an emission and its counter-events are."""
    starts = starts_of_runs(fold)
    starts[1:] |= (u[:, 1:] != u[:, :-1]).any(axis=0)
    if starts.all():
        return u, responses, weight, fold
    first = np.flatnonzero(starts)
    net = np.add.reduceat(weight, first)
    # Weights that cancel exactly still have a moment, which a vanishing weight carries.
    net[net == 0] = 1e-100
    moments = np.add.reduceat(responses * weight[:, np.newaxis], first)
    return u[:, first], moments / net[:, np.newaxis], net, fold[first]


def error_of_sum(by_fold: Floats) -> float:
    return float(np.sqrt(len(by_fold) * np.var(by_fold, ddof=1)))


def clearly_worse(losses: Floats, other: Floats, errors: float) -> bool:
    margin = errors * error_of_sum(losses - other) + 1e-11 * abs(other.sum())
    return bool(np.sum(losses - other) > margin)


def simplest(losses: list[Floats]) -> int:
    """The first candidate within one standard error of the best."""
    best = min(losses, key=np.sum)
    return next(index for index, own in enumerate(losses) if not clearly_worse(own, best, 1.0))
