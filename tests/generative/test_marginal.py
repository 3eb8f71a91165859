import numpy as np
import pytest
from scipy import stats

from partonic.generative.marginal import Marginal

ROWS = 20_000
LEVELS = (np.arange(100_000) + 0.5) / 100_000


def fitted(values, weight=None):
    weight = np.ones(len(values)) if weight is None else weight
    return Marginal.fit(np.asarray(values, float), weight, np.arange(len(values)))


@pytest.mark.parametrize(
    "truth",
    [
        stats.uniform(),
        stats.norm(),
        stats.cauchy(80),
        stats.expon(),
        stats.pareto(3),
        stats.lognorm(2),
    ],
    ids=lambda truth: truth.dist.name,
)
def test_it_is_closer_to_the_truth_than_a_histogram(truth):
    marginal = fitted(truth.rvs(ROWS, random_state=1))
    shares = np.diff(truth.cdf(marginal.from_level(np.linspace(0, 1, 51))))
    assert np.sqrt(np.mean((shares - 0.02) ** 2) / (0.02 / ROWS)) < 0.6


def test_a_narrow_peak_on_a_continuum_is_kept():
    random = np.random.default_rng(2)
    values = np.append(random.exponential(50, ROWS), random.normal(125, 0.5, ROWS // 20))
    drawn = fitted(values).from_level(LEVELS)
    near = [np.mean(np.abs(item - 125) < 0.5) for item in (values, drawn)]
    assert near[1] == pytest.approx(near[0], rel=0.1)


def test_signed_weights_give_the_difference():
    random = np.random.default_rng(3)
    values = np.append(random.uniform(size=ROWS), random.beta(2, 2, ROWS))
    drawn = fitted(values, np.repeat([1.0, -0.5], ROWS)).from_level(LEVELS)
    x = np.linspace(0, 1, 11)
    expected = 2 * x - stats.beta(2, 2).cdf(x)
    np.testing.assert_allclose(np.searchsorted(drawn, x) / len(drawn), expected, atol=0.015)


def test_repeated_values_and_whole_numbers_stay_exact():
    random = np.random.default_rng(4)
    spiked = np.where(random.random(ROWS) < 0.3, -1, random.uniform(-1, 0, ROWS))
    assert np.mean(fitted(spiked).from_level(LEVELS) == -1) == pytest.approx(0.3, abs=0.01)
    counts = fitted(random.poisson(3, ROWS)).from_level(LEVELS)
    shares = np.bincount(counts.astype(int))[:10] / len(counts)
    assert not np.any(counts % 1)
    np.testing.assert_allclose(shares, stats.poisson(3).pmf(range(10)), atol=0.01)


@pytest.mark.parametrize("step", [1, 0.5])
def test_rare_discrete_values_are_not_smeared(step):
    random = np.random.default_rng(5)
    ids = step * np.append(
        random.choice([11, 211], ROWS), random.choice(np.arange(300, 3300, 100), 200)
    )
    assert set(fitted(ids).from_level(LEVELS)) == set(ids)


def test_an_atom_is_spread_over_its_own_range():
    marginal = fitted(np.repeat([0, 1], [250, 750]))
    levels = stats.norm.cdf(marginal.to_normal(np.array([0.0, 1.0, 1.0]), np.array([0.5, 0, 0.5])))
    np.testing.assert_allclose(levels, [0.125, 0.25, 0.625])


def test_a_crack_stays_empty_and_a_rare_placeholder_exact():
    eta = np.random.default_rng(6).uniform(0, 2.5, ROWS)
    eta = np.append(eta[(eta < 1.37) | (eta > 1.52)], np.full(15, -999))
    drawn = fitted(eta).from_level(LEVELS)
    assert not np.any((drawn > 1.371) & (drawn < 1.519) | (drawn > -999) & (drawn < 0))
    assert np.mean(drawn == -999) == pytest.approx(15 / len(eta), rel=0.05)


def test_a_negative_spike_cancels_against_the_values_beside_it():
    """As at NLO: a density 1/x² from 0.1 to 1, less 8 at 0, leaves 1 above x = 0.5."""
    x = 1 / np.linspace(1, 10, 10 * ROWS)
    weight = np.append(np.full(len(x), 9 / len(x)), np.full(ROWS, -8 / ROWS))
    drawn = fitted(np.append(x, np.zeros(ROWS)), weight).from_level(LEVELS)
    assert np.median(drawn) == pytest.approx(2 / 3, abs=0.05)
