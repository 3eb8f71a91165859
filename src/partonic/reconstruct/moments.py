"""The sums from which polynomial fits follow. They add across chunks.

Every entry of XᵀWX is a weighted sum of one monomial, and there are far fewer monomials than
entries: 3,003 against 63,504 for five variables at degree five. So only those are summed.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from partonic.analysis.mirror import Mirror
from partonic.numeric import Floats, Ints, starts_of_runs
from partonic.reconstruct.least_squares import NormalEquations, Solution
from partonic.reconstruct.polynomials import count_terms, monomials, terms
from partonic.reconstruct.sampling import FOLDS


@dataclass(frozen=True)
class Moments:
    """Arrays are by response, fold and monomial."""

    variables: int
    degree: int
    of_weights: Floats
    """Σ w · monomial, up to twice the degree."""
    of_responses: Floats
    """Σ w y · monomial, up to the degree."""

    @classmethod
    def of(cls, u: Floats, responses: Floats, weights: Floats, fold: Ints, degree: int) -> Self:
        """`u` has a row per variable. `responses` and `weights` have a column per response."""
        count = responses.shape[1]
        factors = np.vstack([weights.T, (weights * responses).T])
        # An emission and its counter-events often lie at the same point.
        starts = starts_of_runs(fold) | starts_of_runs(u.T)
        if not starts.all():
            first = np.flatnonzero(starts)
            u, fold, factors = u[:, first], fold[first], np.add.reduceat(factors, first, axis=1)
        u, factors = np.ascontiguousarray(u), np.ascontiguousarray(factors)
        folds = (np.flatnonzero(fold == index) for index in range(FOLDS))
        parts = [(u.take(rows, 1), factors.take(rows, 1)) for rows in folds]
        of_weights = [_sums(points, own[:count], 2 * degree) for points, own in parts]
        of_responses = [_sums(points, own[count:], degree) for points, own in parts]
        return cls(len(u), degree, np.stack(of_weights, 1), np.stack(of_responses, 1))

    def __add__(self, other: Self) -> Self:
        sums = self.of_weights + other.of_weights, self.of_responses + other.of_responses
        return type(self)(self.variables, self.degree, *sums)

    def mirrored(self, mirror: Mirror) -> Self:
        """As if every event had come with the beams swapped."""
        place = _places(self.variables, 2 * self.degree)
        image = np.array([place[tuple(sorted(mirror.observables[i] for i in t))] for t in place])
        sign = np.array([(-1) ** sum(mirror.signs[i] < 0 for i in term) for term in place])

        def swapped(sums: Floats) -> Floats:
            size = sums.shape[-1]
            return np.asarray(sums[list(mirror.targets)][..., image[:size]] * sign[:size])

        sums = swapped(self.of_weights), swapped(self.of_responses)
        return type(self)(self.variables, self.degree, *sums)

    def equations(self) -> list[NormalEquations]:
        """One set per response."""
        degrees = np.array([len(term) for term in terms(self.variables, self.degree)])
        products = _products(self.variables, self.degree)
        both = zip(self.of_weights, self.of_responses, strict=True)
        return [NormalEquations(sums.take(products, 1), moments, degrees) for sums, moments in both]

    def solve(self) -> list[Solution]:
        return [equations.solve() for equations in self.equations()]


def _sums(u: Floats, factors: Floats, degree: int) -> Floats:
    """Σ factor · monomial, by factor and monomial.

    A monomial is one in the first few variables times one in the rest, so matrix products give all.
    """
    split, order = _halves(len(u), degree)
    total = np.zeros((len(factors), len(order)))
    halves = zip(monomials(u[:split], degree), monomials(u[split:], degree), strict=True)
    for (block, left), (_, right) in halves:
        start = filled = 0
        for own in range(degree + 1):
            stop = count_terms(split, own)
            weighted = factors[:, np.newaxis, block] * left[start:stop]
            partners = right[: count_terms(len(u) - split, degree - own)]
            size = (stop - start) * len(partners)
            product = weighted.reshape(-1, left.shape[1]) @ partners.T
            total[:, filled : filled + size] += product.reshape(len(factors), size)
            start, filled = stop, filled + size
    return total[:, order]


@cache
def _halves(variables: int, degree: int) -> tuple[int, Ints]:
    """How many variables go first, and where `_sums` then finds each monomial."""
    split = variables // 2  # the smaller half, since every factor multiplies it
    rest = [tuple(split + index for index in term) for term in terms(variables - split, degree)]
    found = [
        left + right
        for left in terms(split, degree)
        for right in rest[: count_terms(variables - split, degree - len(left))]
    ]
    place = _places(variables, degree)
    return split, np.argsort([place[term] for term in found])


@cache
def _places(variables: int, degree: int) -> dict[tuple[int, ...], int]:
    return {term: index for index, term in enumerate(terms(variables, degree))}


@cache
def _products(variables: int, degree: int) -> Ints:
    """The monomial that is the product of each two terms."""
    place, own = _places(variables, 2 * degree), terms(variables, degree)
    return np.array([[place[tuple(sorted(a + b))] for b in own] for a in own])
