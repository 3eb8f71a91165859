import numpy as np
import plain_loops
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partonic.histograms.event_sums import covariance, total_and_variance
from partonic.histograms.sums import Sums


@given(st.lists(st.tuples(st.integers(-1, 3), st.booleans(), st.integers(-100, 100)), min_size=1))
def test_sums_agree_with_a_plain_loop(table):
    bins, new_event, weight = np.array(table).T.copy()
    event = np.cumsum(new_event)
    sums = Sums.fill(event, weight.astype(float), (), bins, (4,))
    expected = plain_loops.sums_by_event(bins, event, weight)
    assert list(zip(sums.weight, sums.variance, strict=True)) == [
        expected.get(key, (0, 0)) for key in range(4)
    ]


@given(
    st.lists(st.tuples(st.integers(-1, 3), st.booleans(), st.integers(-9, 9), st.integers(-9, 9)))
)
def test_quantities_and_covariances_agree_with_a_table_of_events(table):
    bins, new_event, weight, value = np.array(table, np.int64).reshape(-1, 4).T.copy()
    event, weight = np.cumsum(new_event), weight.astype(float)
    w, wy = np.zeros((2, len(table) + 1, 5))
    for row in range(len(table)):
        w[event[row], bins[row]] += weight[row]
        wy[event[row], bins[row]] += weight[row] * value[row]
    assert total_and_variance(event, weight) == (w.sum(), np.sum(w.sum(axis=1) ** 2))
    w, wy = w[:, :4], wy[:, :4]
    np.testing.assert_array_equal(covariance(event, weight, bins, 4), w.T @ w)
    moments = Sums.fill(event, weight, [value], bins, (4,)).moments
    for term, own in enumerate((w, wy)):
        np.testing.assert_array_equal(moments[:, term].T, np.sum([own, own**2, own * w], axis=1))


def test_the_error_of_a_mean_matches_its_scatter():
    rng = np.random.default_rng(1)
    experiments, events = 600, 400
    weight = np.tile([5.0, -4.0], experiments * events)
    values = np.repeat(rng.normal(3, 1, experiments * events), 2) + rng.normal(0, 0.1, len(weight))
    row = np.arange(len(weight))
    mean, error = Sums.fill(row // 2, weight, [values], row // (2 * events), (experiments,)).mean(0)
    assert error.mean() == pytest.approx(mean.std(), rel=0.1)
