"""The sums from which polynomial fits follow. They add across chunks.

Every entry of XᵀWX is a weighted sum of one monomial, and there are far fewer monomials than
entries: 3,003 against 63,504 for five variables at degree five. So only those are summed.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from partonic.analysis.mirror import Mirror
from partonic.numeric import (
    Floats,
    Ints,
    compiled,
    compiled_in_any_order,
    offsets_of,
    starts_of_runs,
)
from partonic.reconstruct.least_squares import NormalEquations, Solution
from partonic.reconstruct.polynomials import count_terms, fill_monomials, mirrored, recipe, terms
from partonic.reconstruct.sampling import FOLDS

# Points whose monomials fit the cache.
BLOCK = 128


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
        of_weights = [_sums(points, columns[:count], 2 * degree) for points, columns in parts]
        of_responses = [_sums(points, columns[count:], degree) for points, columns in parts]
        return cls(len(u), degree, np.stack(of_weights, 1), np.stack(of_responses, 1))

    def __add__(self, other: Self) -> Self:
        sums = self.of_weights + other.of_weights, self.of_responses + other.of_responses
        return type(self)(self.variables, self.degree, *sums)

    def mirrored(self, mirror: Mirror) -> Self:
        """As if every event had come with the beams swapped."""
        both = self.of_weights, self.of_responses
        sums = (mirrored(by_target[list(mirror.targets)], mirror) for by_target in both)
        return type(self)(self.variables, self.degree, *sums)

    def equations(self) -> list[NormalEquations]:
        """One set per response."""
        degrees = np.array([len(term) for term in terms(self.variables, self.degree)])
        products = _products(self.variables, self.degree)
        both = zip(self.of_weights, self.of_responses, strict=True)
        return [NormalEquations(sums.take(products, 1), moments, degrees) for sums, moments in both]

    def solve(self) -> list[Solution]:
        return [equations.solve() for equations in self.equations()]


def products_of_terms(u: Floats, factors: Floats, degree: int) -> Floats:
    """For each row of `factors`, the matrix of Σ factor · term · term."""
    sums = _sums(np.ascontiguousarray(u), np.ascontiguousarray(factors), 2 * degree)
    return sums.take(_products(len(u), degree), 1)


def _sums(u: Floats, factors: Floats, degree: int) -> Floats:
    """Σ factor · monomial, by factor and monomial.

    A monomial is one in the first few variables times one in the rest, so matrix products give all.
    """
    split, partners, left, right = _halves(len(u), degree)
    recipes = recipe(split, degree), recipe(len(u) - split, degree)
    # Rows are worked out four at a time and columns two at a time, so each has room to spare.
    widths = np.repeat(partners, len(factors))[::4]
    offsets = offsets_of(np.repeat(widths + widths % 2, 4))
    products = _multiply(u[:split], u[split:], *recipes, factors, offsets)
    rows = left * len(factors) + np.arange(len(factors))[:, np.newaxis]
    return np.asarray(products[offsets[rows] + right])


@compiled
def _multiply(
    first: Floats,
    rest: Floats,
    first_recipe: Ints,
    rest_recipe: Ints,
    factors: Floats,
    offsets: Ints,
) -> Floats:
    """A row per monomial in the `first` variables and factor, laid end to end at `offsets`.

    BLAS is slow at products as thin as these.
    """
    count, points = factors.shape
    block = min(BLOCK, points)
    left, right = np.empty((len(first_recipe) + 1, block)), np.empty((len(rest_recipe) + 2, block))
    right[-1] = 0.0
    weighted, products, rows = np.zeros((4, block)), np.zeros(offsets[-1]), len(left) * count
    for start in range(0, points, BLOCK):
        size = min(BLOCK, points - start)
        fill_monomials(left, first, first_recipe, start, size)
        fill_monomials(right, rest, rest_recipe, start, size)
        for top in range(0, rows, 4):
            for row in range(top, min(top + 4, rows)):
                product, term = weighted[row - top], left[row // count]
                factor = factors[row % count, start:]
                for point in range(size):
                    product[point] = term[point] * factor[point]
            _add_four_rows(products[offsets[top] : offsets[top + 4]], weighted, right, size)
    return products


@compiled_in_any_order
def _add_four_rows(products: Floats, left: Floats, right: Floats, size: int) -> None:
    """Of left · rightᵀ, two columns at a time: eight sums keep the processor's multipliers busy."""
    a, b, c, d, columns = left[0], left[1], left[2], left[3], len(products) // 4
    for column in range(0, columns, 2):
        x, y = right[column], right[column + 1]
        ax = bx = cx = dx = ay = by = cy = dy = 0.0
        for i in range(size):
            ax, bx, cx, dx = ax + a[i] * x[i], bx + b[i] * x[i], cx + c[i] * x[i], dx + d[i] * x[i]
            ay, by, cy, dy = ay + a[i] * y[i], by + b[i] * y[i], cy + c[i] * y[i], dy + d[i] * y[i]
        for row, (with_x, with_y) in enumerate(((ax, ay), (bx, by), (cx, cy), (dx, dy))):
            products[row * columns + column] += with_x
            products[row * columns + column + 1] += with_y


@cache
def _halves(variables: int, degree: int) -> tuple[int, Ints, Ints, Ints]:
    """How many variables go first, their monomials' partners, and each monomial's two parts."""
    split = variables // 2  # the smaller half, since every factor multiplies it
    first, rest = _places(split, degree), _places(variables - split, degree)
    partners = [count_terms(variables - split, degree - len(term)) for term in first]
    whole = _places(variables, degree)
    left = [first[tuple(i for i in term if i < split)] for term in whole]
    right = [rest[tuple(i - split for i in term if i >= split)] for term in whole]
    return split, np.array(partners), np.array(left), np.array(right)


@cache
def _places(variables: int, degree: int) -> dict[tuple[int, ...], int]:
    return {term: index for index, term in enumerate(terms(variables, degree))}


@cache
def _products(variables: int, degree: int) -> Ints:
    """The monomial that is the product of each two terms."""
    place, monomials = _places(variables, 2 * degree), terms(variables, degree)
    return np.array([[place[tuple(sorted(a + b))] for b in monomials] for a in monomials])
