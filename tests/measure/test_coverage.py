"""A few of the pseudo-experiments of validation/measuring.py."""

import numpy as np
import pytest
from measuring import CountingExperiment, of_counts, toy_truth
from numpy.testing import assert_allclose
from toy_detector import EDGES, TRUTH, toy_events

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
