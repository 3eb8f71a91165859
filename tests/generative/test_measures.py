import numpy as np
import pytest
from scipy import integrate, stats

from partonic.generative.measures import Column, ComparedSpectra, classifier_auc, correlation_maps
from partonic.generative.posteriors import Posterior
from partonic.generative.sample import Sample

ROWS = 20_000
RANDOM = np.random.default_rng


def column(values):
    return Column(values, np.full(len(values), 1 / len(values)), np.arange(len(values)))


def sample(values, weight=1.0):
    rows = len(values)
    return Sample(values[:, None], np.empty((rows, 0)), weight * np.ones(rows), np.arange(rows))


def compared(truth, model):
    return ComparedSpectra.compare(column(truth), column(model), [], is_peak=False)


def test_the_triangular_distance_and_the_tails_of_shifted_normals():
    p, q = stats.norm(), stats.norm(0.5)
    spectrum = compared(p.rvs(5 * ROWS, random_state=1), q.rvs(5 * ROWS, random_state=2))
    exact = integrate.quad(lambda x: (p.pdf(x) - q.pdf(x)) ** 2 / (p.pdf(x) + q.pdf(x)) / 2, -9, 9)
    assert spectrum.triangular == pytest.approx(exact[0], rel=0.05)
    assert spectrum.tails == pytest.approx(
        (100 * q.cdf(p.ppf(0.01)), 100 * q.sf(p.ppf(0.99))), rel=0.2
    )


def test_equal_distributions_are_as_far_apart_as_the_stated_noise():
    spectra = [compared(*RANDOM(seed).normal(size=(2, ROWS))) for seed in range(10)]
    assert np.mean([item.triangular / item.noise for item in spectra]) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("resolution", [0.03, 1.0])
def test_draws_for_the_true_events_share_their_noise(resolution):
    """A right posterior of a sharp measurement repeats the truth's fluctuations."""
    ratios, draws, shrinking = [], 5, 1 / (1 + resolution**2)
    for random in map(RANDOM, range(20)):
        truth = random.normal(size=2000)
        centres = shrinking * random.normal(truth, resolution).repeat(draws)
        drawn = column(random.normal(centres, resolution * shrinking**0.5))
        model = Column(drawn.values, drawn.weight, drawn.event // draws)
        spectrum = ComparedSpectra.compare(column(truth), model, [], is_peak=False, is_paired=True)
        ratios.append(spectrum.triangular / spectrum.noise)
    assert np.mean(ratios) == pytest.approx(1, abs=0.2)


def test_the_auc_of_shifted_normals():
    true, model = RANDOM(3).normal(size=(2, ROWS))
    auc, error = classifier_auc(sample(true), sample(model + 1))
    assert auc == pytest.approx(stats.norm.cdf(1 / np.sqrt(2)), abs=0.015)
    assert error == pytest.approx(np.sqrt(1 / (3 * ROWS)), rel=0.01)


def test_negative_weights_cancel_in_the_auc():
    plain, extra, minus, model = RANDOM(4).normal(size=(4, ROWS))
    signed = sample(plain) + sample(extra + 2, 0.5) + sample(minus + 2, -0.5)
    assert classifier_auc(signed, sample(model))[0] == pytest.approx(0.5, abs=0.02)


def test_the_error_of_the_auc_sees_weights_that_cancel_within_events():
    """Each event sums to 1, so all look alike to (Σw)² / Σw²."""
    results = []
    for seed in range(12):
        true, model = RANDOM(seed).normal(size=(2, 3000))
        weight, event = np.tile([1.0, 3, -3], 1000), np.arange(1000).repeat(3)
        signed = Sample(true[:, None], np.empty((3000, 0)), weight, event)
        results.append(classifier_auc(signed, sample(model)))
    aucs, errors = np.transpose(results)
    assert errors.mean() == pytest.approx(np.sqrt((19 / 500 + 1 / 1500) / 12), rel=0.15)
    assert np.sqrt(np.mean((aucs - 0.5) ** 2)) == pytest.approx(errors.mean(), rel=0.5)


def test_a_subsample_keeps_the_heavy_events_and_the_mean():
    x = RANDOM(9).uniform(0, 200, 10 * ROWS)
    whole = sample(x, np.exp(-x))
    part = whole.at_most(ROWS, RANDOM(10))
    assert len(part) <= ROWS
    assert part.effective_events > 0.9 * whole.effective_events
    assert np.average(part.values[:, 0], weights=part.weight) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("narrowing", [1.0, 0.5])
def test_the_coverage_of_right_and_of_narrow_posteriors(narrowing):
    random = RANDOM(5)
    draws = narrowing * random.normal(size=(ROWS, 99))
    posterior = Posterior.check(column(random.normal(size=ROWS)), draws, random)
    expected = 2 * stats.norm.cdf(narrowing * stats.norm.ppf(0.84)) - 1
    assert posterior.at(0.68)[0] == pytest.approx(expected, abs=0.015)


def test_the_prior_that_is_left_follows_the_resolution():
    """With a resolution equal to the prior's width, each iteration halves what is left."""
    random = RANDOM(6)
    truth = random.normal(size=ROWS)
    draws = (truth + random.normal(size=ROWS))[:, None] / 2 + random.normal(
        size=(ROWS, 99)
    ) / 2**0.5
    left = Posterior.check(column(truth), draws, random).prior_left
    np.testing.assert_allclose(left, [0.5, 0.25, 0.125, 0.06], atol=0.05)


def test_a_placeholder_does_not_hide_a_shift():
    truth, model = RANDOM(7).normal(size=(2, ROWS)) + np.array([[0], [0.3]])
    truth[:400] = model[:400] = -999
    assert compared(truth, model).triangular == pytest.approx(0.3**2 / 4, rel=0.25)


def test_rank_correlations_count_the_weights():
    x, noise = RANDOM(8).normal(size=(2, 5 * ROWS))
    # These weights halve the variance of x.
    weight = np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum()
    columns = {k: Column(v, weight, np.arange(len(x))) for k, v in (("x", x), ("y", x + noise))}
    [found] = correlation_maps(columns, columns, 2)
    assert found.correlations[0] == pytest.approx(6 / np.pi * np.arcsin(3**-0.5 / 2), abs=0.01)


def test_huge_weights_that_cancel_do_not_move_a_quantile():
    x = np.arange(1.0, 102)
    weight = np.concatenate([np.full(101, 1e6), np.ones(101), np.full(101, -1e6)]) / 101
    assert Column(np.tile(x, 3), weight, np.arange(303)).quantiles(0.25, 0.5).tolist() == [26, 51]
