"""The nodes between which a table interpolates the densities and αs.

Each axis is cubic Lagrange interpolation in a coordinate in which the densities are smooth. A
row's coefficient is shared among the four nodes about it, so that the sum over nodes of share times
density gives the density at the row.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy

from partonic.numeric import Floats, Ints, compiled, offsets_of

STENCIL = 4
# Most sets of fragmentation functions end at one of these, so that no stencil may reach across.
Z_BREAKS = (0.01, 0.05)
SMALL_Z_NODES = 3
"""For each factor e below the last break."""
# Sets that were resampled from coarse tables, such as DSS14, ripple by a percent at large z. A bin
# gets up to this many times z² more nodes per unit of z.
DETAIL = 165
LAST_Z = 0.999999
"""Some sets, such as JAM's, drop to 0 only at z = 1 itself."""
FEWEST_ROWS = 50
"""With fewer in a trial run, a bin's distribution in z is taken as unknown."""
_FINE = 4000


# Each coordinate grows by at most 1 from node to node.
def _in_scale(scale: Floats) -> Floats:
    return np.asarray(8.5 * np.log(np.log1p((scale / 0.25) ** 2)))


def _in_x(x: Floats) -> Floats:
    return np.asarray(0.55 * np.log(x) + 11 * x**0.3 - 2 * np.log(1.1 - x))


def _in_z(z: Floats) -> Floats:
    return np.asarray(2.8 * np.log(z) - 2 * np.log(1.03 - z))


def _pdf_shape(x: Floats) -> Floats:
    return np.asarray((1.1 - x) ** 5)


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

    def stencils(self, values: Floats, group: Ints | int = 0) -> tuple[Ints, Floats]:
        """For each value, the first of its nodes and their shares. A group has its own segments."""
        sizes = np.array([*map(len, self.segments)])
        segment = group * (len(self.breaks) + 1) + np.searchsorted(self.breaks, values, "right")
        knots, size = self.coordinate(self.values), min(STENCIL, sizes.max())
        at_knots, at_values = self.shape(self.values), self.shape(values)
        places = self.coordinate(values)
        return _lagrange(knots, offsets_of(sizes), segment, places, size, at_knots, at_values)

    @property
    def groups(self) -> Ints:
        """The group of each node."""
        by_segment = np.arange(len(self.segments)) // (len(self.breaks) + 1)
        return np.repeat(by_segment, [*map(len, self.segments)])


def scale_axis(lowest: float, highest: float) -> NodeAxis:
    if math.isclose(lowest, highest, rel_tol=1e-6):
        return NodeAxis([np.array([highest])])
    fine = np.geomspace(lowest, highest, _FINE)
    return NodeAxis([_even(fine, _in_scale(fine))], _in_scale)


def x_axis(least: float) -> NodeAxis:
    fine = np.geomspace(least, 1, _FINE)
    return NodeAxis([_even(fine, _in_x(fine))], _in_x, shape=_pdf_shape)


def no_z_axis(bins: int) -> NodeAxis:
    """Without a hadron, each bin has one node, at which the fragmentation function is 1."""
    return NodeAxis([np.array([0.5])] * bins)


def z_axis(least: float, trial: Sequence[tuple[Floats, Floats] | None]) -> NodeAxis:
    """Each bin is a group. It has the z and the size of its rows in a trial run, or None to get
    the fewest nodes."""
    breaks = [value for value in Z_BREAKS if value > least]
    ends, below = [least, *breaks], []
    for lower, upper in pairwise(ends):
        count = min(math.ceil(SMALL_Z_NODES * math.log(upper / lower)), STENCIL + 1)
        # Chebyshev's nodes, of which none lies on a break.
        inner = (1 + np.polynomial.chebyshev.chebpts1(count)) / 2
        below.append(_rounded(lower * (upper / lower) ** inner))
    fine, step = np.linspace(ends[-1], LAST_Z, _FINE, retstep=True)
    segments = []
    for rows in trial:
        need = 0.0 if rows is None else _need_of_detail(fine, *rows)
        further = np.cumsum(DETAIL * fine**2 * need) * step
        segments += [*below, _even(fine, _in_z(fine) + further)]
    return NodeAxis(segments, _in_z, breaks)


def _need_of_detail(fine: Floats, z: Floats, sizes: Floats) -> Floats | float:
    """From 0 to 1. It grows with a bin's share near each z, and with the size of the ripples."""
    if len(z) < FEWEST_ROWS:
        return 1.0
    step = fine[1] - fine[0]
    shares = np.histogram(z, len(fine), (fine[0], 1), weights=sizes / sizes.sum())[0]
    density = scipy.ndimage.gaussian_filter1d(shares, 0.04 / step) / step
    return np.asarray(np.tanh(10 * density * fine**4))


def _even(fine: Floats, coordinate: Floats) -> Floats:
    count = max(math.ceil(coordinate[-1] - coordinate[0]) + 1, STENCIL)
    return _rounded(np.interp(np.linspace(coordinate[0], coordinate[-1], count), coordinate, fine))


def _rounded(values: Floats) -> Floats:
    """So that tables from any machine have the same nodes."""
    return np.array([float(f"{value:.6g}") for value in values])


@compiled
def _lagrange(
    knots: Floats,
    starts: Ints,
    segment: Ints,
    values: Floats,
    size: int,
    shape_at_knots: Floats,
    shape_at_values: Floats,
) -> tuple[Ints, Floats]:
    first, shares = np.empty(len(values), np.int64), np.zeros((len(values), size))
    for row in range(len(values)):
        start, stop, value = starts[segment[row]], starts[segment[row] + 1], values[row]
        count, passed, beyond = min(size, stop - start), start, stop
        while passed < beyond:
            middle = (passed + beyond) // 2
            passed, beyond = (middle + 1, beyond) if knots[middle] <= value else (passed, middle)
        lowest = min(max(passed - STENCIL // 2, start), stop - count)
        first[row] = min(lowest, len(knots) - size)
        for node in range(lowest, lowest + count):
            above, below = shape_at_values[row], shape_at_knots[node]
            for other in range(lowest, lowest + count):
                if other != node:
                    above *= value - knots[other]
                    below *= knots[node] - knots[other]
            shares[row, node - first[row]] = above / below
    return first, shares
