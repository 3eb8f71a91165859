"""Polynomials in the observables, each scaled from its range in the analysis to [−1, 1]."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.mirror import Mirror
from partonic.numeric import Floats, Ints, compiled

MAX_TERMS = 300
# Scaled values stop here, so that one far outlier cannot dominate a polynomial.
REACH = 3.0
BLOCK_ROWS = 1024


def scaled(X: Floats, analysis: Analysis) -> Floats:
    """One row per observable. One whose range is positive, such as pT, is scaled in its log."""
    result = np.empty(X.T.shape)
    for row, name in enumerate(analysis.observables):
        values, ends = X[:, row], analysis.axes[name].edges[[0, -1]]
        if ends[0] > 0:
            values, ends = np.log(np.maximum(values, np.finfo(float).tiny)), np.log(ends)
        result[row] = (2 * values - ends.sum()) / (ends[1] - ends[0])
    return np.clip(result, -REACH, REACH, out=result)


def count_terms(variables: int, degree: int) -> int:
    return math.comb(variables + degree, degree)


def degree_of(variables: int, coefficients: int) -> int:
    return next(d for d in range(coefficients) if count_terms(variables, d) >= coefficients)


def affordable_degree(variables: int, wanted: int) -> int:
    return max(d for d in range(wanted + 1) if count_terms(variables, d) <= MAX_TERMS)


def terms(variables: int, degree: int) -> list[tuple[int, ...]]:
    """Each monomial as the variables it multiplies, by rising degree.

    >>> terms(2, 2)
    [(), (0,), (1,), (0, 0), (0, 1), (1, 1)]
    """
    return [
        term
        for order in range(degree + 1)
        for term in combinations_with_replacement(range(variables), order)
    ]


def mirrored(values: Floats, mirror: Mirror) -> Floats:
    """Coefficients or sums by term, along the last axis, with the beams swapped."""
    size = values.shape[-1]
    image, sign = _images(mirror, degree_of(len(mirror.observables), size))
    return np.asarray(values[..., image] * sign)


@cache
def _images(mirror: Mirror, degree: int) -> tuple[Ints, Ints]:
    """The term that each turns into, and its sign."""
    place = {term: row for row, term in enumerate(terms(len(mirror.observables), degree))}
    image = [place[tuple(sorted(mirror.observables[i] for i in term))] for term in place]
    sign = [math.prod(mirror.signs[i] for i in term) for term in place]
    return np.array(image), np.array(sign)


def monomials(u: Floats, degree: int) -> Iterator[tuple[slice, Floats]]:
    """The monomials, one row each, for blocks of points that fit the cache."""
    points, steps = np.require(u, np.float64, ["C", "W"]), recipe(len(u), degree)
    for start in range(0, u.shape[1], BLOCK_ROWS):
        size = min(BLOCK_ROWS, u.shape[1] - start)
        values = np.empty((len(steps) + 1, size))
        fill_monomials(values, points, steps, start, size)
        yield slice(start, start + size), values


@cache
def recipe(variables: int, degree: int) -> Ints:
    """For each monomial after the first, the lower one and the variable that multiply to it."""
    place = {term: row for row, term in enumerate(terms(variables, degree))}
    steps = [(place[term[:-1]], term[-1]) for term in place if term]
    return np.array(steps, dtype=np.int64).reshape(-1, 2)


@compiled
def fill_monomials(values: Floats, points: Floats, steps: Ints, start: int, size: int) -> None:
    """Writes those of `size` points from `start`, by the steps of a `recipe`."""
    values[0] = 1.0
    for step in range(len(steps)):
        product, lower = values[step + 1], values[steps[step, 0]]
        variable = points[steps[step, 1], start:]
        for point in range(size):
            product[point] = lower[point] * variable[point]


def evaluate(u: Floats, coefficients: list[tuple[float, ...]]) -> Floats:
    """Several polynomials, one column each. A short list of coefficients ends in zeros."""
    degree = degree_of(len(u), max(map(len, coefficients)))
    matrix = np.zeros((len(coefficients), count_terms(len(u), degree)))
    for row, values in zip(matrix, coefficients, strict=True):
        row[: len(values)] = values
    result = np.empty((len(matrix), u.shape[1]))
    for block, values_of_terms in monomials(u, degree):
        result[:, block] = matrix @ values_of_terms
    return result.T
