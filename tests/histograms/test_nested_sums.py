import numpy as np
import pytest

from partonic.histograms.nested_sums import Uncorrected, for_trials
from partonic.histograms.sums import Sums
from partonic.parallel.work import add
from partonic.selection.cutflow import Tally

WEIGHTS, VALUES, TRIALS = np.array([1.0, 3.0, -2.0, 6.0]), np.array([2.0, 1.0, 4.0, 3.0]), 7
SUMS = Sums.fill(np.arange(4), WEIGHTS, [VALUES])


def test_sums_at_any_depth_get_the_variance_of_a_mean_over_trials():
    by_trial = np.pad([WEIGHTS, WEIGHTS * VALUES], [(0, 0), (0, TRIALS - len(WEIGHTS))])
    expected = TRIALS * np.cov(by_trial)
    result = for_trials({"a": {"b": (SUMS, Tally.of_sums(4, SUMS))}}, TRIALS)
    sums, tally = result["a"]["b"]
    assert tally.variance == pytest.approx(expected[0, 0])
    np.testing.assert_allclose(sums.moments[:, 1:].T, [expected.diagonal(), expected[0]])
    np.testing.assert_allclose(for_trials(sums, TRIALS, undo=True).moments, SUMS.moments)


@pytest.mark.parametrize("trials", [None, TRIALS])
@pytest.mark.parametrize("part", [SUMS.moments, [SUMS], 1.0])
def test_an_unknown_part_is_refused_with_any_input(part, trials):
    with pytest.raises(TypeError, match="may hide variances"):
        for_trials((SUMS, {"new": part}), trials)


def test_what_is_marked_as_uncorrected_stays_so_when_it_is_added():
    marked = Uncorrected(sums=SUMS, pairs=4)
    total = for_trials(add(marked, marked), TRIALS)
    assert (total["sums"].variance, total["pairs"]) == (2 * np.sum(WEIGHTS**2), 8)
