"""The nodes between which a table interpolates the densities and αs.

Each axis is cubic Lagrange interpolation in a coordinate in which the densities are smooth. A
row's coefficient is shared among the four nodes about it, so that the sum over nodes of share times
density gives the density at the row.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partonic.numeric import Floats, Ints, compiled

STENCIL = 4
# Each coordinate grows by at most 1 from node to node.
SCALE_STEP = 0.1
X_STEP, X_END_STEP, X_END = 0.9, 0.3, 0.1
Z_STEP, Z_END_STEP, Z_END = 0.35, 0.4, 0.03
# Most sets of fragmentation functions end at one of these, so that no stencil may reach across.
Z_BREAKS = (0.01, 0.05)
SMALL_Z_NODES = 3
"""For each factor e below the last break."""


def _in_scale(scale: Floats) -> Floats:
    return np.asarray(np.log(np.log1p((scale / 0.25) ** 2)) / SCALE_STEP)


def _in_x(x: Floats) -> Floats:
    return np.asarray(np.log(x) / X_STEP - np.log(1 + X_END - x) / X_END_STEP)


def _in_z(z: Floats) -> Floats:
    return np.asarray(np.log(z) / Z_STEP - np.log(1 + Z_END - z) / Z_END_STEP)


def _pdf_shape(x: Floats) -> Floats:
    return np.asarray((1 + X_END - x) ** 5)


@dataclass(frozen=True, eq=False)
class NodeAxis:
    segments: Sequence[Floats]
    """The rising nodes of each stretch that is interpolated on its own."""
    coordinate: Callable[[Floats], Floats] = np.log
    breaks: Sequence[float] = ()
    """Where each segment but the first begins."""
    shape: Callable[[Floats], Floats] = np.ones_like
    """What is interpolated is a density over this."""

    @cached_property
    def values(self) -> Floats:
        return np.concatenate(self.segments)

    def stencils(self, values: Floats) -> tuple[Ints, Floats]:
        """For each value, the first of its nodes and their shares."""
        starts = np.cumsum([0, *map(len, self.segments)])
        segment = np.searchsorted(self.breaks, values, side="right")
        knots, size = self.coordinate(self.values), min(STENCIL, len(self.values))
        first, shares = _lagrange(knots, starts, segment, self.coordinate(values), size)
        nodes = first[:, np.newaxis] + np.arange(size)
        return first, shares * self.shape(values)[:, np.newaxis] / self.shape(self.values)[nodes]


def node_axes(least_fractions: Sequence[float], scales: tuple[float, float]) -> list[NodeAxis]:
    """In the scale, x1, x2 and z. Without a least z, that axis has one node."""
    x1, x2, *z = least_fractions
    in_x = [NodeAxis([_even(_in_x, least, 1.0)], _in_x, shape=_pdf_shape) for least in (x1, x2)]
    in_scale = NodeAxis([_even(_in_scale, *scales)], _in_scale)
    return [in_scale, *in_x, _z_axis(*z) if z else NodeAxis([np.array([0.5])])]


def _z_axis(least: float) -> NodeAxis:
    breaks = [value for value in Z_BREAKS if value > least]
    segments = []
    for lower, upper in zip([least, *breaks], breaks, strict=False):
        count = min(math.ceil(SMALL_Z_NODES * math.log(upper / lower)), STENCIL + 1)
        # Chebyshev's nodes, of which none lies on a break.
        inner = (1 + np.polynomial.chebyshev.chebpts1(count)) / 2
        segments.append(_rounded(lower * (upper / lower) ** inner))
    return NodeAxis([*segments, _even(_in_z, max([least, *breaks]), 1.0)], _in_z, breaks)


def _even(coordinate: Callable[[Floats], Floats], lower: float, upper: float) -> Floats:
    if math.isclose(lower, upper, rel_tol=1e-6):
        return np.array([upper])
    fine = np.geomspace(lower, upper, 20_000)
    along = coordinate(fine)
    count = max(math.ceil(along[-1] - along[0]) + 1, STENCIL)
    return _rounded(np.interp(np.linspace(along[0], along[-1], count), along, fine))


def _rounded(values: Floats) -> Floats:
    """So that tables from any machine have the same nodes."""
    return np.array([float(f"{value:.8g}") for value in values])


@compiled
def _lagrange(
    knots: Floats, starts: Ints, segment: Ints, values: Floats, size: int
) -> tuple[Ints, Floats]:
    first, shares = np.empty(len(values), np.int64), np.zeros((len(values), size))
    for row in range(len(values)):
        start, stop, value = starts[segment[row]], starts[segment[row] + 1], values[row]
        count, passed = min(size, stop - start), start
        for node in range(start, stop):
            passed += knots[node] <= value
        lowest = min(max(passed - STENCIL // 2, start), stop - count)
        first[row] = min(lowest, len(knots) - size)
        for node in range(lowest, lowest + count):
            above = below = 1.0
            for other in range(lowest, lowest + count):
                if other != node:
                    above *= value - knots[other]
                    below *= knots[node] - knots[other]
            shares[row, node - first[row]] = above / below
    return first, shares
