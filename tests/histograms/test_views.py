from itertools import combinations

import numpy as np
import plain_loops
import pytest

from partonic.analysis.axes import Axis
from partonic.histograms.views import fill_views


@pytest.mark.parametrize("new_events", [1.0, 0.2])
def test_views_agree_with_a_plain_loop_however_often_an_axis_changes(new_events):
    rng, rows = np.random.default_rng(0), 400
    event, weight = np.cumsum(rng.random(rows) < new_events), rng.integers(-9, 9, rows) * 1.0
    runs = {"never": event, "neither": event, "seldom": event + np.arange(rows) // 7}
    index = {name: rng.integers(0, 4, 2 * rows)[run] for name, run in runs.items()}
    index["often"] = rng.integers(0, 4, rows)
    axes = {name: Axis(name, np.arange(3.0), False, "", "", "") for name in index}
    views = [*combinations(index, 1), *combinations(index, 2)]
    filled, covariances = fill_views(views, axes, index, event, weight)
    for name, bins in index.items():
        expected = plain_loops.covariance_by_event(bins, event, weight, 4)
        np.testing.assert_array_equal(covariances[name], expected)
    for names, sums in filled.items():
        bins = np.ravel_multi_index([index[name] for name in names], sums.weight.shape)
        expected = plain_loops.sums_by_event(bins, event, weight)
        assert list(zip(sums.weight.flat, sums.variance.flat, strict=True)) == [
            expected.get(key, (0, 0)) for key in range(sums.weight.size)
        ]
