"""The bias that the simulation's spectrum leaves, and the strength at which it is small."""

import numpy as np

from partonic.histograms.sums import shape_with_flow
from partonic.measure.methods import Solution
from partonic.measure.unfolder import Unfolder
from partonic.numeric import Bools, Floats

SMALL_BIAS = 0.2
"""In standard deviations of the data's statistics."""
LEAST_OWN_SHARE = 0.9
"""Of a change in one true bin alone, the share that its result must follow. A smooth estimate of
the truth cannot show a narrow feature that the noise hides, and this bounds the bias from one."""
LEAST_FACTOR = 0.2
"""Of the median factor. A bin that is emptier in the data may be so by chance."""


def smooth_factors(unfolder: Unfolder) -> Floats:
    """By used true bin, data over simulation, as smooth as the data allow.

    It is the solution by least squares with the lowest χ² + 2 × (free parameters).
    """
    method, (matched, data, _) = unfolder.least_squares, unfolder.equations()
    variances = np.maximum(_covariance(unfolder).diagonal(), 0.1 * method.variances)

    def criterion(solution: Solution) -> float:
        chi2 = np.sum((data - matched @ solution.factors) ** 2 / variances)
        return float(chi2 + 2 * np.trace(solution.by_data @ matched))

    best = min(method.path(matched, data), key=criterion)
    errors = np.sqrt(best.by_data**2 @ variances)
    floor = np.minimum(LEAST_FACTOR * np.median(np.abs(best.factors)), errors)
    return np.asarray(np.maximum(best.factors, floor))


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

    Within a bin that weight has a slope, which changes the migration out of the bin. `moments` has,
    by cell and axis, the sum of the weights times the true variable.
    """
    layout, cells = unfolder.layout, unfolder.response.cells
    known = np.full(layout.bins, np.nan)
    known[unfolder.used.true] = factors
    matched, truth = (part(cells) * np.nan_to_num(known) for part in (layout.matched, layout.truth))
    shape = shape_with_flow(layout.axes)
    for axis, positions in enumerate(mean_positions(unfolder, moments).T):
        slopes = _slopes(known[:-1].reshape(shape), positions[:-1].reshape(shape), axis)
        offsets = layout.matched(moments[:, axis]) - layout.matched(cells) * positions
        matched += np.nan_to_num(offsets) * np.append(slopes.ravel(), 0.0)
    # What counts as fake keeps its share, as the correction assumes.
    before = layout.matched(cells)[:, unfolder.used.true].sum(axis=1)
    fakes = (layout.detected(cells) - before) * matched.sum(axis=1) / np.where(before, before, 1)
    return np.concatenate([matched.ravel(), fakes, truth])


def bias(unfolder: Unfolder, cells: Floats) -> Floats:
    """By bin, the result minus the truth, for data that follow these cells."""
    return unfolder(data=unfolder.layout.detected(cells)) - unfolder.layout.truth(cells)


def _slopes(factors: Floats, positions: Floats, axis: int) -> Floats:
    """The mean of those towards both neighbours along an axis, or 0 without a neighbour."""
    with np.errstate(all="ignore"):
        steps = np.moveaxis(np.diff(factors, axis=axis) / np.diff(positions, axis=axis), axis, 0)
    none = np.full((1, *steps.shape[1:]), np.nan)
    sides = np.array([np.concatenate([none, steps]), np.concatenate([steps, none])])
    is_known = np.isfinite(sides)
    mean = sides.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    return np.asarray(np.moveaxis(mean, 0, axis))


def _covariance(unfolder: Unfolder) -> Floats:
    """Of y."""
    detector, share = unfolder.used.detector, unfolder.equations().matched_share
    covariance = unfolder.signal.covariance[np.ix_(detector, detector)]
    return np.asarray(covariance * np.outer(share, share))
