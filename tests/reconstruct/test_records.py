"""Records and data frames bring their own weights and events to an estimator."""

import awkward as ak
import numpy as np
import pytest
from builders import toy_pairs
from sklearn.linear_model import Ridge

import partonic
from partonic import Correction, Formulas, InputError, Kernel, Linear, Plugged

ANALYSIS = partonic.load_analysis("rhic")


@pytest.fixture(scope="module")
def table():
    table = toy_pairs(300, 3)
    # The weights favour a high z, so that leaving them out moves every fit.
    return ak.Array(table | {"weight": table["z"] ** 3, "event": np.arange(300) // 3})


@pytest.fixture(scope="module")
def pairs(table):
    return partonic.select(table, ANALYSIS)


def plain(pairs):
    return (
        np.transpose([pairs[name].to_numpy() for name in names])
        for names in (ANALYSIS.observables, ANALYSIS.targets)
    )


@pytest.mark.parametrize(
    "estimator",
    [
        Correction(ANALYSIS, max_degree=1),
        Formulas(ANALYSIS),
        Linear(ANALYSIS, basis="observables", points="raw"),
        Kernel(ANALYSIS, points="raw"),
        Plugged(Ridge(), ANALYSIS),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_columns_act_as_the_arguments_do(pairs, estimator):
    X, y = plain(pairs)
    weight, event = pairs.weight.to_numpy(), pairs.event.to_numpy()
    state, expected = estimator.fit(X, y, weight, event).state_, estimator.predict(X)
    for given in (pairs, ak.to_dataframe(pairs)):
        np.testing.assert_array_equal(estimator.fit(given, given).predict(given), expected)
        assert estimator.state_ == state
        errors = weight @ (expected - y) ** 2
        spreads = weight @ (y - weight @ y / weight.sum()) ** 2
        assert estimator.score(given, given) == pytest.approx(np.mean(1 - errors / spreads))


def test_records_train_the_model_that_fit_trains(table, pairs):
    X, y = plain(pairs)
    expected = partonic.fit(table, ANALYSIS).estimator
    for given in ((pairs, pairs), (X, pairs), (pairs, y)):
        found = Correction(ANALYSIS).fit(*given)
        np.testing.assert_allclose(found.predict(X), expected.predict(X), rtol=1e-9)
        np.testing.assert_allclose(found.resolution(X), expected.resolution(X), rtol=1e-6)


def test_arguments_go_before_the_columns(pairs):
    X, y = plain(pairs)
    told = Correction(ANALYSIS).fit(pairs, pairs, np.ones(len(X)), np.arange(len(X)))
    np.testing.assert_array_equal(told.predict(X), Correction(ANALYSIS).fit(X, y).predict(X))


def test_two_tables_must_agree(pairs):
    with pytest.raises(InputError, match="differ in their column weight"):
        Correction(ANALYSIS).fit(pairs, pairs[::-1])
