"""Truth over formula as a function of the scaled observables, as the default stores it."""

import numpy as np
from pydantic import NonNegativeInt

from partonic.analysis.mirror import Mirror
from partonic.analysis.table import Finite, Table
from partonic.numeric import Floats
from partonic.reconstruct import polynomials
from partonic.reconstruct.network import Network
from partonic.reconstruct.state import Polynomial, clip_columns

# Limits this close differ by the truth's rounding alone: the factor is constant, and not held.
EXACT = 1e-4


class SingularRegion(Table):
    """Polynomials for where the scaled observable `column` is ≤ `limit`, with its stand-in."""

    column: NonNegativeInt
    limit: Finite
    polynomials: tuple[Polynomial, ...]


class Factor(Table):
    """The network or else the polynomials, within the latter's limits."""

    polynomials: tuple[Polynomial, ...]
    blind: SingularRegion | None = None
    """Where the polynomials do not see the singular observable. Model files use this key."""
    network: Network | None = None
    mirror: Mirror | None = None

    @property
    def free(self) -> list[tuple[float, float]]:
        """By target, the open span in which no limit holds it, with room for rounding."""
        spans = []
        for lower, upper in (item.limits for item in self.polynomials):
            size = max(abs(lower), abs(upper))
            if upper - lower <= EXACT * size:
                spans.append((-np.inf, np.inf))
            else:
                spans.append((lower + 1e-12 * size, upper - 1e-12 * size))
        return spans

    def __call__(self, u: Floats, stand_in: Floats) -> Floats:
        if self.network:
            values = self.network(u.T)
            if mirror := self.mirror:
                values = (values + self.network(image(u.T, mirror))[:, mirror.targets]) / 2
        elif region := self.blind:
            inside = u[region.column] <= region.limit
            values = np.empty((u.shape[1], len(self.polynomials)))
            values[inside] = _evaluate(
                with_stand_in(u, region.column, stand_in)[:, inside], region.polynomials
            )
            values[~inside] = _evaluate(u[:, ~inside], self.polynomials)
        else:
            values = _evaluate(u, self.polynomials)
        return clip_columns(values, [item.limits for item in self.polynomials])


def with_stand_in(u: Floats, column: int, stand_in: Floats) -> Floats:
    return np.vstack([u[:column], stand_in, u[column + 1 :]])


def image(points: Floats, mirror: Mirror) -> Floats:
    """The points with the beams swapped, one row each."""
    return np.asarray(points[:, mirror.observables] * mirror.signs)


def _evaluate(u: Floats, fitted: tuple[Polynomial, ...]) -> Floats:
    return polynomials.evaluate(u, [item.coefficients for item in fitted])
