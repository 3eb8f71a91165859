"""A few of the pseudo-experiments of validation/measuring.py."""

import awkward as ak
import numpy as np
import pytest
from measuring import CountingExperiment, of_counts, toy_truth
from numpy.testing import assert_allclose
from toy_detector import EDGES, SIDE_BY_SIDE, TRUE_SIDE, TRUTH, side_by_side, tilted, toy_events

import partonic


@pytest.mark.parametrize(
    ("method", "experiment"),
    [
        ("least-squares", CountingExperiment("rising", 0.4, 1e4, simulation_factor=1)),
        ("bayes", CountingExperiment("falling", 0.4, 1e4)),
    ],
)
def test_the_errors_cover_the_truth_and_are_not_inflated(method, experiment):
    found = of_counts(experiment, method, repeats=200)
    assert found.accepted == 200
    assert 0.64 < found.coverage < 0.76
    # The mean of 200 values of χ²/8 scatters by 0.035.
    assert found.chi2_per_bin == pytest.approx(1, abs=0.12)
    assert found.scatter.mean() == pytest.approx(1, abs=0.05)
    assert_allclose(found.scatter, 1, atol=0.15)


class Expectation:
    """It stands in for a random generator."""

    def poisson(self, mean):
        return np.array(mean, float)


@pytest.mark.parametrize("resolution", [0.15, 0.4])
def test_the_prior_is_the_bias_that_a_narrow_peak_leaves(resolution):
    experiment = CountingExperiment("bump", resolution, 1e7)
    spectrum = experiment(Expectation(), partonic.UnfoldSettings())
    bias, estimate = (
        spectrum.values - experiment.truth,
        spectrum.members("prior")["up"] - spectrum.values,
    )
    assert np.abs(bias / spectrum.errors("statistical")).max() > 5
    assert_allclose(estimate, bias, atol=0.25 * np.abs(bias).max())


def test_a_bin_that_bayes_drives_to_zero_keeps_its_error():
    experiment, rng = CountingExperiment("falling", 0.4, 200), np.random.default_rng(1)
    spectra = [experiment(rng, partonic.UnfoldSettings("bayes")) for _ in range(40)]
    values, errors = np.array([(item.values, item.errors()) for item in spectra]).swapaxes(0, 1)
    is_stuck = values < 0.02 * experiment.truth
    assert is_stuck.sum() >= 5
    assert (np.abs(values - experiment.truth) / errors)[is_stuck].max() < 5


def test_the_expectation_of_the_toy_is_right():
    true = partonic.fill_histogram(
        toy_events(100_000, 1, 0.3), TRUTH, partonic.Variable("hadron_pt", EDGES)
    )
    assert_allclose((true.values - toy_truth(100_000, 0.3)) / true.errors(), 0, atol=3)


@pytest.mark.parametrize("tilt", [0.3, -0.3])
def test_the_prior_has_the_pairs_that_enter_from_below_the_cut(tilt):
    """The data are the simulation itself with other weights, so that little noise is left."""
    rng, rows = np.random.default_rng(1), 100_000
    true = 1.4 + rng.exponential(2.0, rows)
    table = side_by_side((rows, 3.0, 3.0))
    table |= {"gtr_pt": true, "tr_pt": true * rng.lognormal(0, 0.08, rows)}
    weight, x = tilted(true, tilt), partonic.Variable("hadron_pt", EDGES)
    inputs = ak.Array(table | {"weight": weight}), ak.Array(table)
    spectrum = partonic.measure_spectrum(*inputs, SIDE_BY_SIDE, TRUE_SIDE, x).spectrum
    bias = spectrum.values / np.histogram(true, EDGES, weights=weight)[0] - 1
    assert abs(bias[0]) > 0.01
    assert spectrum.members("prior")["up"][0] / spectrum.values[0] - 1 == pytest.approx(
        bias[0], rel=0.3
    )
