"""A smooth estimate of the truth, and the regularisation that leaves a small bias for it."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from partonic.measure.methods import FactorSolution
from partonic.measure.unfolder import Unfolder
from partonic.numeric import Bools, Floats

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


def own_shares(solution: FactorSolution, matched: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ji->i", solution.by_data, matched))


def _covariance(unfolder: Unfolder) -> Floats:
    """Of y."""
    detector, share = unfolder.used.detector, unfolder.equations().matched_share
    covariance = unfolder.signal.covariance[np.ix_(detector, detector)]
    return np.asarray(covariance * np.outer(share, share))
