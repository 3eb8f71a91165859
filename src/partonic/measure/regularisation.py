"""The bias that the simulation's spectrum leaves, and the strength at which it is small."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import eigh

from partonic.histograms.sums import shape_with_flow
from partonic.measure.methods import Solution
from partonic.measure.response import CellLayout, edges_with_flow
from partonic.measure.unfolder import Unfolder
from partonic.numeric import Bools, Floats, Ints

SMALL_BIAS = 0.2
"""In standard deviations of the data's statistics."""
LEAST_OWN_SHARE = 0.9
"""Of a change in one true bin alone, the share that its result must follow. A smooth estimate of
the truth cannot show a narrow feature that the noise hides, and this bounds the bias from one."""
STUCK = 0.8
"""Of the share by which a bin follows its own truth if the data are smooth."""
SIGNIFICANT = 2.5
"""In standard deviations. A smaller feature of data over simulation is taken for noise."""
LEAST_FACTOR = 0.2
"""Of the median factor. A bin that is emptier in the data may be so by chance."""


def smooth_factors(unfolder: Unfolder) -> Floats:
    """By used true bin, data over simulation, with only those features that the data show clearly.

    The solution is a sum of patterns, from straight to jagged, whose amplitudes have independent
    errors. Noise that was taken for a feature would make the bias follow the result's own
    fluctuation, and so hide that fluctuation from every χ².
    """
    (matched, data, _), curvature = unfolder.equations(), unfolder.least_squares.curvature
    variances = np.maximum(_covariance(unfolder).diagonal(), 0.1 * unfolder.least_squares.variances)
    squares = unfolder.layout.matched(unfolder.response.covariance.diagonal())
    variances += squares[np.ix_(*unfolder.used)].sum(axis=1) * (data / matched.sum(axis=1)) ** 2
    information, penalty = (matched.T / variances) @ matched, curvature.T @ curvature
    both = information + penalty * np.median(information.diagonal()) / (penalty.max() or 1)
    shares, patterns = eigh(information, both + np.diag(1e-12 * both.diagonal()))
    is_seen = shares > 1e-10
    patterns = patterns[:, is_seen] / np.sqrt(shares[is_seen])
    amplitudes = patterns.T @ matched.T @ (data / variances)
    kept = 1 - SIGNIFICANT**2 / np.maximum(amplitudes**2, SIGNIFICANT**2)
    kept[shares[is_seen] > 1 - 1e-9] = 1  # a straight line
    factors, errors = patterns @ (kept * amplitudes), np.linalg.norm(patterns * kept, axis=1)
    floor = np.minimum(LEAST_FACTOR * np.median(np.abs(factors)), errors)
    return np.asarray(np.maximum(factors, floor))


def chosen_strength(unfolder: Unfolder, factors: Floats) -> tuple[float, bool]:
    """The strongest that leaves a small bias if the truth has these factors, and whether one does.

    The bias must be small in every bin, and in the χ² of all bins.
    """
    matched, covariance = unfolder.equations().matched, _covariance(unfolder)
    judged = judged_bins(unfolder)
    for solution in unfolder.method.path(matched, matched @ factors):
        slopes = solution.by_data[judged]
        scatter = slopes @ covariance @ slopes.T
        errors = np.sqrt(scatter.diagonal())
        pulls = (solution.factors - factors)[judged] / errors
        follows = own_shares(solution, matched)[judged].min() >= LEAST_OWN_SHARE
        if follows and np.abs(pulls).max() < SMALL_BIAS:
            inverse = np.linalg.pinv(scatter / np.outer(errors, errors), 1e-12, hermitian=True)
            if pulls @ inverse @ pulls < SMALL_BIAS**2 * len(pulls):
                return solution.strength, True
    return solution.strength, False


def for_errors(unfolder: Unfolder, factors: Floats) -> Unfolder:
    """Itself or, if a bin is stuck near 0, the same for data that follow these smooth factors.

    Iterated Bayes cannot go below 0. A bin that a fluctuation has pushed there hardly moves with
    the data, so its derivatives would claim an error of nearly 0.
    """
    matched, data, share = unfolder.equations()
    actual, smooth = (
        own_shares(unfolder.method.solve(matched, item, unfolder.strength), matched)
        for item in (data, matched @ factors)
    )
    if not (actual < STUCK * smooth).any():
        return unfolder
    values = unfolder.signal.values.copy()
    values[unfolder.used.detector] = matched @ factors / share
    return replace(unfolder, signal=unfolder.signal._replace(values=values))


def judged_bins(unfolder: Unfolder) -> Bools:
    """Among the used true bins, those of the result."""
    return np.isin(unfolder.used.true, unfolder.layout.inside)


def own_shares(solution: Solution, matched: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ji->i", solution.by_data, matched))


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
    known = unfolder.on_all_bins(factors)
    matched, truth = layout.matched(cells) * known, layout.truth(cells) * known
    for axis in range(len(layout.axes)):
        for line, lower, upper in _lines(layout, unfolder.used.true, axis):
            sums = [
                (part(cells), part(moments[:, axis])) for part in (layout.matched, layout.truth)
            ]
            found, true = ([item[..., line] for item in both] for both in sums)
            changes, total = _within_bins(known[line], found, true, lower, upper)
            # The pairs that stay make up the rest, since the bin's mean weight is given.
            changes[line, np.arange(len(line))] += total - changes.sum(axis=0)
            matched[:, line] += changes
    # What counts as fake keeps its share, as the correction assumes.
    before = layout.matched(cells)[:, unfolder.used.true].sum(axis=1)
    fakes = (layout.detected(cells) - before) * matched.sum(axis=1) / np.where(before, before, 1)
    return np.concatenate([matched.ravel(), fakes, truth])


def bias(unfolder: Unfolder, cells: Floats) -> Floats:
    """By bin, the result minus the truth, for data that follow these cells."""
    return unfolder(data=unfolder.layout.detected(cells)) - unfolder.layout.truth(cells)


def _lines(layout: CellLayout, used: Ints, axis: int) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Each run of used bins along an axis, with their lower and upper edges."""
    edges, shape = edges_with_flow(layout.axes[axis]), shape_with_flow(layout.axes)
    bins = np.moveaxis(np.arange(layout.trigger).reshape(shape), axis, -1)
    for line in bins.reshape(-1, shape[axis]):
        indices = np.flatnonzero(np.isin(line, used))
        for run in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1):
            if len(run) > 1:
                yield line[run], edges[run], edges[run + 1]


def _within_bins(
    factors: Floats, found: Sequence[Floats], true: Sequence[Floats], lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """What a spline through the factors adds to each matched cell, and to each true bin's matches.

    `found` and `true` have the weights and their moments. Straight lines would miss half of the
    effect of a peak.
    """

    def position(weight: Floats, moment: Floats) -> Floats:
        return np.asarray((moment / np.where(weight == 0, np.inf, weight)).clip(lower, upper))

    centres, margin = position(*true), 0.1 * (upper - lower)
    spline = CubicSpline(centres.clip(lower + margin, upper - margin), factors, bc_type="natural")

    def added(weight: Floats, moment: Floats) -> Floats:
        return np.asarray(weight * (spline(position(weight, moment)) - spline(centres)))

    return added(*found), added(*(item.sum(axis=0) for item in found))


def _covariance(unfolder: Unfolder) -> Floats:
    """Of y."""
    detector, share = unfolder.used.detector, unfolder.equations().matched_share
    covariance = unfolder.signal.covariance[np.ix_(detector, detector)]
    return np.asarray(covariance * np.outer(share, share))
