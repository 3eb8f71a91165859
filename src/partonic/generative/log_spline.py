"""A smooth density in one dimension, whose logarithm is a cubic spline.

Knots are proposed and pruned in rounds, until those are left that the events need. Few knots are
what makes a spectrum drawn from it more precise than the histogram of the same events.
"""

import numpy as np
import scipy  # loads its parts on first use, and drawing needs none of these
from scipy.special import ndtr, softmax

from partonic.generative.sample import quantiles
from partonic.histograms import event_sums
from partonic.numeric import Floats, Ints

DEGREE = 3
CELLS = 300
MOST_KNOTS = 48
EVENTS_PER_KNOT = 30
ROUNDS = 4
# In interquartile ranges: where the spline's variable turns from linear to logarithmic.
STRETCHES = (0.3, 1.0, 5.0)
# The χ² by which a knot must improve the fit.
KNOT_COST = 9.0
# Fits within about this χ² of the best are averaged, which steadies the choice of knots.
TEMPERATURE = 20.0
# An empty range is a gap if it is so much wider than this many values on either side of it.
GAP, NEIGHBOURS = 2.0, 30


def smooth_shares(values: Floats, weight: Floats, event: Ints) -> tuple[Floats, Floats]:
    """Narrow cells that span the values, and each cell's share of the weight."""
    levels = np.union1d(np.linspace(0, 1, CELLS + 1), ndtr(np.linspace(-4, 4, 41)))
    inner = quantiles(values, np.abs(weight), levels[1:-1])
    lower, centre, upper = np.quantile(inner, [0.25, 0.5, 0.75])
    scale, ends = upper - lower or np.ptp(values), np.array([values.min(), values.max()])
    first, last = np.arcsinh((ends - centre) / scale)
    even = np.linspace(first, last, CELLS)[1:-1]
    edges = np.concatenate([ends, inner, centre + scale * np.sinh(even)])
    gaps = _gaps(values)
    edges = edges[np.searchsorted(gaps, edges) % 2 == 0]
    edges = np.unique(np.clip(np.append(edges, gaps), *ends))
    counts, covariance = _counted(np.searchsorted(edges[1:-1], values, "right"), weight, event)
    middles = (edges[1:] + edges[:-1]) / 2
    used = ~np.isin(edges[:-1], gaps[::2])
    cells, fits, costs = (np.log(np.diff(edges))[used], counts[used]), [], []
    for stretch in STRETCHES:
        # Here a power-law tail is a straight line.
        places, centres = (np.arcsinh((x - centre) / (stretch * scale)) for x in (edges, middles))
        knots = np.array([], dtype=np.int64)
        for _ in range(ROUNDS):
            knots = _candidates(knots, places, counts)
            fit = _Fit(_padded(places[knots], places[[0, -1]]), centres[used], *cells)
            knots = knots[fit.needed(covariance[np.ix_(used, used)])]
            fit = _Fit(_padded(places[knots], places[[0, -1]]), centres[used], *cells)
            fits.append(fit.expected / fit.expected.sum())
            costs.append(KNOT_COST * len(knots) - 2 * counts[used] @ np.log(fits[-1] + 1e-300))
    shares = np.zeros(len(counts))
    shares[used] = softmax(-np.array(costs) / TEMPERATURE) @ fits
    return edges, shares


def _gaps(values: Floats) -> Floats:
    """The starts and ends of empty ranges that are no chance, such as a detector's cracks."""
    distinct = np.unique(values)
    before = np.arange(NEIGHBOURS, len(distinct) - NEIGHBOURS - 1)
    start, end = distinct[before], distinct[before + 1]
    beside = np.maximum(
        start - distinct[before - NEIGHBOURS], distinct[before + 1 + NEIGHBOURS] - end
    )
    is_gap = end - start > GAP * beside
    return np.column_stack([np.nextafter(start, np.inf), end])[is_gap].ravel()


def without_negatives(sums: Floats) -> Floats:
    """A negative sum borrows from its neighbours. Dropping it would leave only upward noise."""
    if not np.any(sums < 0):
        return sums
    total = max(sums.sum(), 0)
    running = np.clip(scipy.optimize.isotonic_regression(np.cumsum(sums)).x, 0, total)
    return np.asarray(np.diff(running[:-1], prepend=0, append=total))


def _counted(cell: Ints, weight: Floats, event: Ints) -> tuple[Floats, Floats]:
    """The cells' weights in units of effective events, and their covariance by events."""
    covariance = event_sums.covariance(event, weight, cell, int(cell.max()) + 1)
    unit = covariance.sum() / weight.sum()
    return without_negatives(np.bincount(cell, weight).astype(float)) / unit, covariance / unit**2


def _candidates(kept: Ints, edges: Floats, counts: Floats) -> Ints:
    """The edges that are knots so far, and equally many new ones in each gap between them."""
    running, events = np.append(0, np.cumsum(counts)), counts.sum()
    # Within a gap they are close where the weight is, and still reach into the tails.
    measure = np.append(0, np.cumsum(np.cbrt(counts * np.diff(edges) ** 2)))
    gaps = measure[np.concatenate([[0], kept, [-1]])]
    most = min(MOST_KNOTS, events / EVENTS_PER_KNOT, len(counts) / 4)
    parts = max(round(most / (len(gaps) - 1)), 2)
    new = np.searchsorted(measure, np.linspace(gaps[:-1], gaps[1:], parts + 1)[1:-1].ravel())
    new = new[np.minimum(running, events - running)[new] > EVENTS_PER_KNOT / 3]
    return np.union1d(kept, new[new > 1] // 2 * 2)


def _padded(knots: Floats, span: Floats) -> Floats:
    return np.pad(np.concatenate([span[:1], knots, span[1:]]), DEGREE, mode="edge")


class _Fit:
    """The Poisson regression of the cells' counts."""

    def __init__(self, knots: Floats, centres: Floats, log_widths: Floats, counts: Floats) -> None:
        self._knots = knots
        design = scipy.interpolate.BSpline.design_matrix(centres, knots, DEGREE)
        self._basis = basis = design.toarray()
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
        splines = scipy.interpolate.BSpline(self._knots, np.eye(len(self._coefficients)), DEGREE)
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
