"""A smooth density in one dimension, whose logarithm is a cubic spline.

It starts with many knots and keeps those that the events need, after Stone, Hansen, Kooperberg
and Truong, Ann. Statist. 25 (1997) 1371. Few knots are what makes a spectrum drawn from it more
precise than the histogram of the same events.
"""

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.optimize import isotonic_regression
from scipy.special import ndtr

from partonic.generative.sample import quantiles
from partonic.numeric import Floats, Ints

CELLS = 300
MOST_KNOTS = 48
EVENTS_PER_KNOT = 30
# The χ² by which a knot must improve the fit.
KNOT_COST = 7.0
DEGREE = 3


def smooth_shares(values: Floats, weight: Floats, event: Ints) -> tuple[Floats, Floats]:
    """Narrow cells that span the values, and each cell's share of the weight."""
    levels = np.union1d(np.linspace(0, 1, CELLS + 1), ndtr(np.linspace(-4, 4, 41)))
    inner = quantiles(values, np.abs(weight), levels[1:-1])
    lower, centre, upper = np.quantile(inner, [0.25, 0.5, 0.75])
    scale = upper - lower or np.ptp(values)

    def stretched(positions: Floats) -> Floats:
        """Here a power-law tail is a straight line."""
        return np.asarray(np.arcsinh((positions - centre) / scale))

    ends = np.array([values.min(), values.max()])
    even = centre + scale * np.sinh(np.linspace(*stretched(ends), CELLS // 2)[1:-1])
    edges = np.unique(np.clip(np.concatenate([ends, inner, even]), *ends))
    cell = np.searchsorted(edges[1:-1], values, side="right")
    by_event = sparse.csr_array(
        (weight, (event - event[0], cell)), (np.ptp(event) + 1, len(edges) - 1)
    )
    covariance = (by_event.T @ by_event).toarray()
    effective = weight.sum() ** 2 / covariance.sum()
    # A negative cell borrows from its neighbours, or the likelihood would have no maximum.
    running = np.clip(isotonic_regression(np.cumsum(by_event.sum(axis=0))).x / weight.sum(), 0, 1)
    running[-1] = 1
    counts = effective * np.diff(running, prepend=0)
    covariance *= (effective / weight.sum()) ** 2

    centres, log_widths = stretched((edges[1:] + edges[:-1]) / 2), np.log(np.diff(edges))
    span = stretched(ends)
    knots = _candidates(stretched(edges), np.append(0, running), effective)
    fit = _Fit(_padded(knots, span), centres, log_widths, counts)
    kept = _Fit(_padded(knots[fit.needed(covariance)], span), centres, log_widths, counts)
    return edges, kept.expected / kept.expected.sum()


def _candidates(edges: Floats, running: Floats, effective: float) -> Floats:
    """Knots that are close where the weight is, and still reach into the tails."""
    count = int(min(MOST_KNOTS, effective / EVENTS_PER_KNOT, (len(edges) - 1) / 4 - 1))
    mixed = 0.7 * running + 0.3 * (edges - edges[0]) / np.ptp(edges)
    places = np.unique(np.searchsorted(mixed, np.linspace(0, 1, max(count, 0) + 2)[1:-1]))
    beyond = effective * np.minimum(running[places], 1 - running[places])
    return edges[places[beyond > EVENTS_PER_KNOT / 3]]


def _padded(knots: Floats, span: Floats) -> Floats:
    return np.pad(np.concatenate([span[:1], knots, span[1:]]), DEGREE, mode="edge")


class _Fit:
    """The Poisson regression of the cells' counts."""

    def __init__(self, knots: Floats, centres: Floats, log_widths: Floats, counts: Floats) -> None:
        self._knots = knots
        self._basis = basis = BSpline.design_matrix(centres, knots, DEGREE).toarray()
        # Too weak to shape a density, but it bounds the spline where there are no events.
        steps = np.diff(np.eye(basis.shape[1]), axis=0)
        self._penalty = penalty = 1e-3 * steps.T @ steps

        def loss(coefficients: Floats) -> float:
            logs = np.minimum(basis @ coefficients + log_widths, 100)
            return float(
                np.sum(np.exp(logs) - counts * logs) + coefficients @ penalty @ coefficients / 2
            )

        start = counts + 0.1
        coefficients = np.linalg.solve(
            self._curvature(start), basis.T @ (start * (np.log(start) - log_widths))
        )
        for _ in range(100):
            self.expected = np.exp(basis @ coefficients + log_widths)
            gradient = basis.T @ (counts - self.expected) - penalty @ coefficients
            step = np.linalg.solve(self._curvature(self.expected), gradient)
            if step @ gradient < 1e-6:
                break
            before = loss(coefficients)
            while loss(coefficients + step) > before:
                step /= 2
            coefficients += step
        self._coefficients = coefficients

    def _curvature(self, expected: Floats) -> Floats:
        return np.asarray(self._basis.T @ (expected[:, np.newaxis] * self._basis) + self._penalty)

    def needed(self, covariance: Floats) -> Ints:
        """The inner knots that pay their cost, given the covariance of the cells' counts.

        Removing a knot sets the jump of the third derivative there to zero. They go one by one,
        the least significant first.
        """
        breaks = self._knots[DEGREE:-DEGREE]
        splines = BSpline(self._knots, np.eye(len(self._coefficients)), DEGREE)
        to_jumps = np.diff(splines((breaks[1:] + breaks[:-1]) / 2, nu=DEGREE), axis=0)
        response = to_jumps @ np.linalg.inv(self._curvature(self.expected))
        noise = self._basis.T @ covariance @ self._basis + self._penalty
        # A square root of the jumps' covariance, since they differ by many powers of ten.
        variances, directions = np.linalg.eigh(noise)
        root = response @ directions * np.sqrt(np.maximum(variances, 1e-12 * variances.max()))
        jumps, left = to_jumps @ self._coefficients, np.arange(len(to_jumps))
        best, cost, lowest = left, 0.0, 0.0
        while len(left):
            errors = np.linalg.norm(root, axis=1)
            weakest = np.argmin(np.abs(jumps) / errors)
            pull, direction = jumps[weakest] / errors[weakest], root[weakest] / errors[weakest]
            others = np.arange(len(left)) != weakest
            shared = root[others] @ direction
            jumps, root = jumps[others] - pull * shared, root[others] - np.outer(shared, direction)
            left, cost = left[others], cost + pull**2 - KNOT_COST
            if cost < lowest:
                best, lowest = left, cost
        return best
