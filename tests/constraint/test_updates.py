"""Profiling and reweighting, on a linear toy whose answer has a closed form."""

import numpy as np
import pytest
from scipy import optimize

from partonic.constraint.updates import profile, replica_coordinates, reweight, seen_part


def toy(bins, parameters):
    random = np.random.default_rng(bins)
    return random.normal(size=bins), 0.6 * random.normal(size=(bins, parameters))


def closed_form(residuals, slopes, tolerance_squared):
    """The conditional distribution of a Gaussian, which inverts a matrix of the bins."""
    of_data = tolerance_squared * np.eye(len(residuals)) + slopes @ slopes.T
    gain = slopes.T @ np.linalg.inv(of_data)
    return gain @ residuals, np.eye(slopes.shape[1]) - gain @ slopes


def test_one_measurement_as_good_as_the_set_meets_it_halfway():
    update = profile(np.array([3.0]), np.array([[1.0, 0.0]]), 1.0)
    assert update.shift == pytest.approx([1.5, 0])
    assert update.widths == pytest.approx([0.5**0.5, 1])
    assert np.abs(update.shifts) == pytest.approx([1.5, 0])
    assert update.constrained == pytest.approx(0.5)


@pytest.mark.parametrize("shape", [(6, 3), (2, 5)])
@pytest.mark.parametrize("tolerance_squared", [1.0, 10.0])
def test_profiling_and_reweighting_give_the_closed_form(shape, tolerance_squared):
    residuals, slopes = toy(*shape)
    mean, covariance = closed_form(residuals, slopes, tolerance_squared)
    profiled = profile(residuals, slopes, tolerance_squared)
    assert profiled.shift == pytest.approx(mean, abs=1e-12)
    assert profiled.directions @ profiled.directions.T == pytest.approx(covariance, abs=1e-12)

    replicas = np.random.default_rng(1).normal(size=(200_000, shape[1]))
    chi2 = np.square(residuals - replicas @ slopes.T).sum(axis=1)
    weighted = reweight(chi2, replicas, tolerance_squared)
    noise = 4 / np.sqrt(weighted.effective_replicas)
    assert noise < 0.03
    assert weighted.shift == pytest.approx(mean, abs=noise)
    assert weighted.directions @ weighted.directions.T == pytest.approx(covariance, abs=noise)


def test_the_new_members_lie_where_the_sum_has_risen_by_the_tolerance():
    residuals, slopes = toy(6, 3)

    def total(b):
        return np.square(residuals - slopes @ b).sum() + 7 * b @ b

    least, update = optimize.minimize(total, np.zeros(3)), profile(residuals, slopes, 7.0)
    assert update.shift == pytest.approx(least.x, abs=1e-5)
    assert [total(update.shift + h) - least.fun for h in update.directions.T] == pytest.approx(
        [7] * 3
    )


def test_replicas_as_a_hessian_set_keep_their_mean_and_covariance():
    values, coordinates = np.random.default_rng(2).gamma(2, size=(4, 9)), replica_coordinates(9)
    shifts = values @ coordinates / 8
    assert shifts @ shifts.T == pytest.approx(np.cov(values))
    assert values.mean(axis=1)[:, None] + shifts @ coordinates.T == pytest.approx(values)

    chi2 = np.arange(9.0)
    update, weights = reweight(chi2, coordinates, 1.0), np.exp(-chi2 / 2)
    after = shifts @ update.directions
    assert after @ after.T == pytest.approx(np.cov(values, aweights=weights))
    assert values.mean(axis=1) + shifts @ update.shift == pytest.approx(
        np.average(values, axis=1, weights=weights)
    )
    assert update.effective_replicas == pytest.approx(weights.sum() ** 2 / (weights @ weights))


def test_a_reweighting_is_judged_where_the_data_see_it():
    """Of three bins, one has twice the set's precision, one its equal, and one sees nothing."""
    values, coordinates = np.random.default_rng(3).normal(size=(3, 400)), replica_coordinates(400)
    values = np.array([[2.0], [1.0], [1e-3]]) * values
    chi2 = np.square(np.array([[2.0], [0.0], [0.0]]) - values).sum(axis=0)
    seen = seen_part(reweight(chi2, coordinates, 1.0), values @ coordinates / 399, 1.0)
    weights, old = np.exp(-chi2 / 2), np.cov(values[:2])
    moved = np.average(values[:2], axis=1, weights=weights) - values[:2].mean(axis=1)
    ratios = np.linalg.eigvals(np.linalg.solve(old, np.cov(values[:2], aweights=weights)))
    assert seen.shifts @ seen.shifts == pytest.approx(moved @ np.linalg.solve(old, moved), 1e-3)
    assert seen.widths**2 == pytest.approx(np.sort(ratios), 1e-3)
    assert seen.constrained == pytest.approx(4 / 5 + 1 / 2, abs=0.15)
    assert abs(seen.shifts[0]) == pytest.approx(4 / 5, abs=0.1)


def test_a_single_survivor_leaves_no_vanishing_error():
    update = reweight(np.array([0.0, 1e4, 2e4, 3e4]), replica_coordinates(4), 1.0)
    assert update.effective_replicas == pytest.approx(1)
    assert update.widths.min() > 0.5
