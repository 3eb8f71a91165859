"""A simulation as it would be if its truth had another shape, and the bias that this reveals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from partonic.histograms.sums import shape_with_flow
from partonic.measure.response import CellLayout, edges_with_flow
from partonic.measure.unfolder import Unfolder
from partonic.numeric import Floats, Ints


class _Line(NamedTuple):
    """Adjacent true bins along one axis, and their edges."""

    bins: Ints
    lower: Floats
    upper: Floats

    def positions(self, weights: Floats, moments: Floats) -> Floats:
        """Signed weights can put a mean anywhere, so it is kept within its bin."""
        middle = np.broadcast_to((self.lower + self.upper) / 2, weights.shape)
        means = np.divide(moments, weights, out=middle.copy(), where=weights != 0)
        return np.asarray(means.clip(self.lower, self.upper))


def mean_positions(unfolder: Unfolder, moments: Floats) -> Floats:
    """By bin and axis, where the bin's true weight lies."""
    layout = unfolder.layout
    truth = layout.truth(unfolder.response.cells)[:, np.newaxis]
    return layout.truth(moments) / np.where(truth > 0, truth, np.nan)


def reweighted(unfolder: Unfolder, moments: Floats, factors: Floats) -> Floats:
    """The response's cells, as if each event had a weight that is smooth in the true variables.

    That weight varies within a bin, which changes the migration out of the bin. `moments` has, by
    cell and axis, the sum of the weights times the true variable.
    """
    layout, cells = unfolder.layout, unfolder.response.cells
    known, before = unfolder.on_all_bins(factors), layout.matched(cells)
    matched, found = before * known, before[:, unfolder.used.true].sum(axis=1)
    per_found = 1 / np.where(found > 0, found, np.inf)
    fakes, entering = layout.detected(cells) - found, []
    for axis, of_axis in enumerate(moments.T):
        for line in _lines(layout, unfolder.used.true, axis):
            bins = line.bins
            centres = line.positions(layout.truth(cells)[bins], layout.truth(of_axis)[bins])
            # Straight lines between the bins would miss half of the effect of a peak.
            margin = 0.1 * (line.upper - line.lower)
            knots = centres.clip(line.lower + margin, line.upper - margin)
            spline = CubicSpline(knots, known[bins], bc_type="natural")
            weights, sums = before[:, bins], layout.matched(of_axis)[:, bins]
            places = line.positions(weights, sums)
            changes = weights * (spline(places) - spline(centres))
            overall = line.positions(weights.sum(axis=0), sums.sum(axis=0))
            total = weights.sum(axis=0) * (spline(overall) - spline(centres))
            # The pairs that stay make up the rest, since the bin's mean weight is given.
            changes[bins, np.arange(len(bins))] += total - changes.sum(axis=0)
            matched[:, bins] += changes
            for end, place, weight in _from_beyond(layout, line, places, fakes, found):
                entering.append((end, weight, max(spline(place), 0)))
    # All other fakes keep their share, as the correction assumes.
    mean_factor = matched.sum(axis=1) * per_found
    fakes = fakes * mean_factor
    for end, weight, factor in entering:
        fakes[end] += weight * (factor - mean_factor[end])
    return np.concatenate([matched.ravel(), fakes, layout.truth(cells) * known])


def bias(unfolder: Unfolder, cells: Floats) -> Floats:
    """By bin, the result minus the truth, for data that follow these cells."""
    return unfolder(data=unfolder.layout.detected(cells)) - unfolder.layout.truth(cells)


def _from_beyond(
    layout: CellLayout, line: _Line, places: Floats, fakes: Floats, found: Floats
) -> Iterator[tuple[int, float, float]]:
    """The bin at each end, and the true position and weight of the fakes that crossed its edge.

    They fail the truth's cuts, so they are known only as an excess over the neighbour's share.
    """
    for at, inner in ((0, 1), (-1, -2)):
        end, neighbour = line.bins[at], line.bins[inner]
        if end in layout.inside and found[neighbour] > 0:
            excess = fakes[end] - fakes[neighbour] * found[end] / found[neighbour]
            # They come from as far beyond the edge as pairs do that cross the bin's other edge.
            width = (line.upper - line.lower)[at]
            yield end, places[neighbour, at] + (width if at else -width), max(excess, 0)


def _lines(layout: CellLayout, used: Ints, axis: int) -> Iterator[_Line]:
    edges, shape = edges_with_flow(layout.axes[axis]), shape_with_flow(layout.axes)
    bins = np.moveaxis(np.arange(layout.trigger).reshape(shape), axis, -1)
    for line in bins.reshape(-1, shape[axis]):
        indices = np.flatnonzero(np.isin(line, used))
        for run in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1):
            if len(run) > 1:
                yield _Line(line[run], edges[run], edges[run + 1])
