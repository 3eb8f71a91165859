"""Rising maps that make each column a standard normal, so that networks learn only dependence."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import model_validator
from scipy.special import ndtr, ndtri

from partonic.analysis.table import Table
from partonic.generative.log_spline import smooth_shares, without_negatives
from partonic.numeric import Bools, Floats, Ints, compiled, read_only
from partonic.numeric.intervals import edges_passed
from partonic.reconstruct.state import Array

LEAST_LEVEL = ndtr(-5.0)
# A value that so many rows have exactly is an atom: it is learned as such, and not smeared.
LEAST_ATOM_ROWS = 10
ATOM_SHARE = 0.002
LEAST_SMOOTH_VALUES = 20
MOST_ATOMS = 2000


class Marginal(Table):
    """A distribution function, linear between its points. At an atom, the position repeats."""

    positions: Array
    levels: Array
    whole: bool = False
    """Whether the column holds only whole numbers."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        points = np.stack([self.positions, self.levels])
        if points.ndim != 2 or points.shape[1] < 2 or (np.diff(points) < 0).any():
            raise ValueError("a distribution function must rise")
        return self

    @classmethod
    def fit(cls, values: Floats, weight: Floats, event: Ints) -> Self:
        distinct, which, rows = np.unique(values, return_inverse=True, return_counts=True)
        # A negative one must cancel against the values beside it, as at a plus-distribution.
        sums = np.bincount(which, weight).astype(np.float64)
        is_atom = (rows >= LEAST_ATOM_ROWS) & (sums > 0)
        if is_atom.sum() > MOST_ATOMS:  # rounded values, not special ones
            is_atom &= rows >= ATOM_SHARE * len(values)
        rest = ~is_atom[which]
        others = np.count_nonzero(~is_atom)
        is_discrete = others < LEAST_SMOOTH_VALUES or others <= min(rest.sum() / 2, MOST_ATOMS)
        if is_discrete or weight[rest].sum() <= 0:
            edges, running, is_atom = distinct[:1], np.zeros(1), np.ones_like(is_atom)
        else:
            edges, cells = smooth_shares(values[rest], weight[rest], event[rest])
            running = np.append(0, np.cumsum(cells)) * weight[rest].sum()
        atoms, shares = distinct[is_atom], without_negatives(sums[is_atom])
        positions = np.concatenate([edges, atoms, atoms])
        jumps = np.concatenate([np.zeros(len(edges) + len(atoms)), shares])
        order = np.argsort(positions, kind="stable")
        levels = np.interp(positions[order], edges, running) + np.cumsum(jumps[order])
        levels = np.maximum.accumulate(levels / levels[-1])
        return cls(positions=positions[order], levels=levels, whole=not np.any(distinct % 1))

    @classmethod
    def of_near_normal(cls, values: Floats) -> Self:
        """Exactly the distribution of many unweighted values."""
        levels = np.concatenate([[0], ndtr(np.linspace(-4.5, 4.5, 91)), [1]])
        return cls(positions=np.quantile(values, levels), levels=levels)

    @property
    def varies(self) -> bool:
        return bool(self.positions[0] < self.positions[-1])

    def to_level(self, values: Floats, within: Floats | float = 0.5) -> Floats:
        """`within` places a value that is an atom inside the range that the atom takes."""
        values = np.clip(values, self.positions[0], self.positions[-1])
        levels = _interpolate(values, self.positions, self.levels)
        if not np.diff(self.positions).all():
            lower = _interpolate(-values, -self.positions[::-1], self.levels[::-1])
            levels = lower + within * (levels - lower)
        return np.asarray(np.clip(levels, LEAST_LEVEL, 1 - LEAST_LEVEL))

    def to_normal(self, values: Floats, within: Floats | float = 0.5) -> Floats:
        return np.asarray(ndtri(self.to_level(values, within)))

    def from_level(self, levels: Floats) -> Floats:
        values = _interpolate(levels, self.levels, self.positions)
        return np.asarray(np.floor(values) if self.whole else values)


Marginals = tuple[Marginal, ...]


def fit_marginals(columns: Floats, weight: Floats, event: Ints) -> Marginals:
    return tuple(Marginal.fit(column, weight, event) for column in columns.T)


def dimensions(marginals: Marginals) -> int:
    return sum(item.varies for item in marginals)


def among_varying(marginals: Marginals, columns: Sequence[int]) -> Bools:
    """Which of the columns that `to_normals` gives are these."""
    return np.isin([k for k, item in enumerate(marginals) if item.varies], columns)


def to_normals(
    marginals: Marginals, columns: Floats, random: np.random.Generator | None = None
) -> Floats:
    """Constant columns are left out. With `random`, atoms are spread out into a density."""
    normals = [
        item.to_normal(column, random.random(len(column)) if random else 0.5)
        for item, column in zip(marginals, columns.T, strict=True)
        if item.varies
    ]
    return _side_by_side(normals, len(columns))


def from_normals(
    marginals: Marginals, normals: Floats, actual: Mapping[int, Marginal] | None = None
) -> Floats:
    """`actual` has the distributions of those columns that are not quite normal."""
    levels = (
        actual[position].to_level(column) if actual and position in actual else ndtr(column)
        for position, column in enumerate(normals.T)
    )
    columns = [
        item.from_level(next(levels) if item.varies else np.full(len(normals), 0.5))
        for item in marginals
    ]
    return _side_by_side(columns, len(normals))


def _side_by_side(columns: Sequence[Floats], rows: int) -> Floats:
    return np.reshape(columns, (len(columns), rows)).T


def _interpolate(values: Floats, xs: Floats, ys: Floats) -> Floats:
    """As np.interp, whose binary search would take most of the time of a draw."""
    values, xs, ys = (read_only(array, np.float64) for array in (values, xs, ys))
    return _between(values, edges_passed(xs, values), xs, ys)


@compiled
def _between(values: Floats, passed: Ints, xs: Floats, ys: Floats) -> Floats:
    found = np.empty(len(values))
    for row in range(len(values)):
        value, k = values[row], passed[row]
        if 0 < k < len(xs):
            share = (value - xs[k - 1]) / (xs[k] - xs[k - 1])
            found[row] = ys[k - 1] + share * (ys[k] - ys[k - 1])
        else:
            found[row] = value if np.isnan(value) else ys[max(k - 1, 0)]
    return found
