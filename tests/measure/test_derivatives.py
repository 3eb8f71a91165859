"""Every derivative against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from toy_detector import EDGES, TRUTH

import partonic
from partonic import Purity, Variable
from partonic.measure.observed import DataCounter, subtract
from partonic.measure.unfolder import Signal, Unfolder, UsedBins


def differences(function, point, among=None):
    steps = 1e-4 * np.eye(len(point))[slice(None) if among is None else among]
    return np.array([function(point + step) - function(point - step) for step in steps]).T / 2e-4


@pytest.mark.parametrize(
    ("method", "strength"),
    [("bayes", 1), ("bayes", 6), ("least-squares", 0), ("least-squares", 0.3)],
)
def test_the_unfolding(per_trigger, method, strength):
    """The overflow is used at detector level alone, so that its true pairs count as fakes."""
    response, layout = per_trigger.response, per_trigger.response.layout
    data = layout.detected(response.cells) * np.random.default_rng(1).uniform(0.6, 1.4, layout.bins)
    used = UsedBins(np.arange(1, layout.bins), np.append(layout.inside, layout.trigger))
    unfolder = Unfolder(response, used, Signal(data, np.diag(data), data + 1), method, strength)
    by_data, by_cells = unfolder.derivatives()
    assert_allclose(by_data, differences(lambda item: unfolder(data=item), data), atol=1e-6)
    assert_allclose(by_cells, differences(unfolder, response.cells, response.filled), atol=1e-6)


@pytest.mark.parametrize("of", [None, "triggers", "pairs"])
@pytest.mark.parametrize("values", [[0.7], [0.6, 0.8]])
def test_the_subtraction(of, values):
    counter = DataCounter(5, [None] * (2 if of else 1), classes=2)
    total = np.random.default_rng(1).uniform(20, 90, 10 * len(counter.binners))
    errors = np.array([0.05, 0.02])[: len(values)]

    def subtraction(total, values=values):
        purity = Purity(values, errors, control="rhic" if of else None, of=of)
        return subtract(counter, total, purity, np.zeros(5, int))

    def signal(*arguments):
        return subtraction(*arguments).data - subtraction(*arguments).background

    found = subtraction(total)
    assert_allclose(found.by_cells, differences(signal, total), atol=1e-7)
    assert_allclose(found.by_purity, signal(total, values + errors) - signal(total))


@pytest.mark.parametrize("as_yield", [False, True])
def test_the_folding(per_trigger, simulation, as_yield):
    response, x = per_trigger.response, Variable("hadron_pt", EDGES)
    prediction = partonic.fill_histogram(simulation[:2000], TRUTH, x, per_trigger=as_yield)

    def folded(cells):
        return partonic.fold_spectrum(prediction, replace(response, cells=cells))

    slopes = differences(lambda cells: folded(cells).values, response.cells, response.filled)
    expected = slopes @ response.covariance.toarray()[np.ix_(*[response.filled] * 2)] @ slopes.T
    found = folded(response.cells).covariance["response_simulation"]
    assert_allclose(found, expected, atol=1e-6 * expected.max())
