"""Parton densities and fragmentation functions on a grid, interpolated as LHAPDF6 does.

Both are stored as x f(x, Q), and by default interpolated by cubic Hermite splines in ln x and ln Q²
with finite-difference slopes (arXiv:1412.7420). Outside the grid, x f keeps its value at the edge.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from partonic.numeric import Bools, Floats, Ints, compiled
from partonic.numeric.intervals import intervals
from partonic.sets.qcd import PARTONS, SLOTS


@dataclass(frozen=True)
class Stencil:
    """For each value, the first of four neighbouring knots and the weights of the four."""

    first: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class Density:
    name: str
    log_x: Floats
    log_q2: Floats
    """A repeated knot is a threshold, across which nothing is interpolated."""
    values: Floats
    """By x, Q and parton, with a border of zeros so that every stencil has four knots."""
    straight: Bools
    """The intervals of Q in which straight lines replace the splines, in both x and Q."""
    logarithmic: bool = True
    """Otherwise it is interpolated in x and Q² themselves."""
    floor: float = -np.inf
    alpha_s: float | None = None
    """αs(MZ) of the set's fit, where that is known."""
    header: Mapping[str, Any] = field(default_factory=dict)
    """The keys at the top of the member's own file."""
    gap: tuple[float, float] | None = None
    """Below this x and above this Q, its values are no better than outside the grid."""

    @classmethod
    def on_grid(cls, name: str, x: Floats, q: Floats, values: Floats) -> Self:
        padded = np.pad(values, ((1, 1), (1, 1), (0, 0)))
        return cls(name, np.log(x), 2 * np.log(q), padded, np.zeros(len(q) - 1, dtype=np.bool_))

    @property
    def digest(self) -> str:
        """Identifies the set by its numbers, wherever its files lie."""
        content = self.values.astype(np.float32).tobytes()
        if self.straight.any() or not self.logarithmic:
            content += self.straight.tobytes() + bytes([self.logarithmic])
        return hashlib.sha256(content).hexdigest()[:16]

    @property
    def has_proton_valence(self) -> bool:
        """Whether it holds about two valence u quarks and one d."""
        up, down = self.valence
        return abs(up - 2) < 0.3 and abs(down - 1) < 0.3

    @property
    def valence(self) -> tuple[float, float]:
        """How many more u and d quarks it holds than their antiquarks."""
        x = np.geomspace(max(1e-5, np.exp(self.log_x[0])), 1, 300)
        values = self.table(x, [10.0])[:, 0]
        counts = dict(zip(PARTONS, values.sum(axis=0) * np.log(x[1] / x[0]), strict=True))
        return float(counts[2] - counts[-2]), float(counts[1] - counts[-1])

    def range_in_words(self, x: str) -> str:
        least, most = np.exp(self.log_x[[0, -1]])
        lowest, highest = np.exp(self.log_q2[[0, -1]] / 2)
        gap = self.gap and f", but not {x} < {self.gap[0]:.2g} with Q > {self.gap[1]:.2g} GeV"
        return f"{least:.3g} ≤ {x} ≤ {most:.3g}, {lowest:.3g} ≤ Q ≤ {highest:.3g} GeV{gap or ''}"

    def covers(self, x: Floats, q: Floats) -> Bools:
        """A value on the edge is inside, however its logarithm was rounded."""

        def within(values: Floats, knots: Floats) -> Bools:
            return np.asarray((values >= knots[0] - 1e-6) & (values <= knots[-1] + 1e-6))

        inside = within(np.log(x), self.log_x) & within(2 * np.log(q), self.log_q2)
        return inside & ~((x < self.gap[0]) & (q > self.gap[1])) if self.gap else inside

    def table(self, x: Floats, q: Sequence[float]) -> Floats:
        """x f by x, Q and parton, for every x with every Q."""
        return self(x, self.at_scales(np.tile(2 * np.log(q), (len(x), 1))))

    def at_scales(self, log_q2: Floats) -> Stencil:
        """Prepare ln Q², of shape (points, variations), for any number of x."""
        first = intervals(self.log_q2, log_q2.ravel())
        weights = self._axis_weights(self.log_q2, first, log_q2.ravel(), self.straight)
        return Stencil(first.reshape(log_q2.shape), weights.reshape(*log_q2.shape, 4))

    def __call__(self, x: Floats, scales: Stencil) -> Floats:
        """x f by point, variation and parton. It vanishes from x = 1 on."""
        log_x = np.log(x)
        first = intervals(self.log_x, log_x)
        everywhere = np.ones(len(self.log_x) - 1, dtype=np.bool_)
        curves = lines = self._axis_weights(self.log_x, first, log_x, ~everywhere)
        if self.straight.any():
            lines = self._axis_weights(self.log_x, first, log_x, everywhere)
        result = np.empty((*scales.first.shape, SLOTS))
        _interpolate(
            self.values,
            self.straight,
            x,
            first,
            curves,
            lines,
            scales.first,
            scales.weights,
            result,
        )
        return result if self.floor == -np.inf else np.maximum(result, self.floor, out=result)

    def _axis_weights(self, knots: Floats, first: Ints, values: Floats, straight: Bools) -> Floats:
        if self.logarithmic:
            return _weights(knots, first, values, straight)
        return _weights(np.exp(knots), first, np.exp(values), straight)


@compiled
def _weights(knots: Floats, first: Ints, values: Floats, straight: Bools) -> Floats:
    last = len(knots) - 2
    widths = knots[1:] - knots[:-1]
    # Per interval: its width over that of each neighbour, or 0 where the slope is one-sided.
    before, after = np.zeros(last + 1), np.zeros(last + 1)
    for j in range(last):
        left, right = widths[j], widths[j + 1]
        if left > 0 and right > 0:
            after[j], before[j + 1] = left / right, right / left
    # With one-sided slopes at both ends, the spline is a straight line.
    for j in range(last + 1):
        if straight[j]:
            before[j] = after[j] = 0.0
    weights = np.empty((len(values), 4))
    for row in range(len(values)):
        value = min(max(values[row], knots[0]), knots[-1])
        i = first[row]
        t = (value - knots[i]) / widths[i]
        rise, start, end = t * t * (3 - 2 * t), t * (1 - t) ** 2, t * t * (t - 1)
        if before[i] > 0:
            start /= 2
        if after[i] > 0:
            end /= 2
        weights[row, 0] = -start * before[i]
        weights[row, 1] = 1 - rise + start * (before[i] - 1) - end
        weights[row, 2] = rise + start + end * (1 - after[i])
        weights[row, 3] = end * after[i]
    return weights


@compiled
def _interpolate(
    grid: Floats,
    straight: Bools,
    x: Floats,
    x_first: Ints,
    curves: Floats,
    lines: Floats,
    q_first: Ints,
    q_weights: Floats,
    result: Floats,
) -> None:
    flat = grid.ravel()
    stride = np.uint64(grid.shape[1] * SLOTS)
    line = np.empty(4 * SLOTS)
    for row in range(len(x)):
        if x[row] >= 1:
            result[row] = 0.0
            continue
        for scale in range(q_first.shape[1]):
            if straight[q_first[row, scale]]:
                a, b, c, d = lines[row, 0], lines[row, 1], lines[row, 2], lines[row, 3]
            else:
                a, b, c, d = curves[row, 0], curves[row, 1], curves[row, 2], curves[row, 3]
            # Unsigned indices need no test for wrapping around, so the loops vectorise.
            corner = np.uint64(x_first[row]) * stride + np.uint64(q_first[row, scale] * SLOTS)
            for offset in range(4 * SLOTS):
                at = corner + np.uint64(offset)
                line[offset] = (a * flat[at] + b * flat[at + stride]) + (
                    c * flat[at + stride + stride] + d * flat[at + stride + stride + stride]
                )
            e, f = q_weights[row, scale, 0], q_weights[row, scale, 1]
            g, h = q_weights[row, scale, 2], q_weights[row, scale, 3]
            for slot in range(SLOTS):
                result[row, scale, slot] = (e * line[slot] + f * line[SLOTS + slot]) + (
                    g * line[2 * SLOTS + slot] + h * line[3 * SLOTS + slot]
                )
