"""The compiled training, and the fit of resolutions, against general solvers."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import PolynomialFeatures

from partonic.reconstruct.descent import Descent
from partonic.reconstruct.sampling import Batch, mixed
from partonic.reconstruct.uncertainty import PENALTY, Terms, UncertaintyFit


@pytest.mark.parametrize(("hidden", "outputs"), [((8, 5), 3), ((6,), 1)])
def test_the_steps_are_those_of_scikit_learn(hidden, outputs):
    rng = np.random.default_rng(1)
    X, weight = rng.normal(size=(205, 4)).astype("f4"), rng.uniform(0.1, 3, 205).astype("f4")
    y = np.ascontiguousarray(np.sin(X[:, :outputs]))
    ours = Descent((4, *hidden, outputs), 0.01)
    theirs = MLPRegressor(
        hidden_layer_sizes=hidden,
        batch_size=20,
        learning_rate_init=0.01,
        alpha=1e-3,
        random_state=np.random.RandomState(0),
    )
    for _ in range(3):
        ours.run_through(X, y, weight, 20)
        theirs.partial_fit(X, y.squeeze(), sample_weight=weight)
    expected = zip(theirs.coefs_, theirs.intercepts_, strict=True)
    for found, wanted in zip(ours.layers(ours.parameters), expected, strict=True):
        np.testing.assert_allclose(np.vstack(found), np.vstack(wanted), atol=1e-5)


@pytest.mark.parametrize("degree", [1, 2])
def test_terms_act_as_if_they_were_formed(degree):
    rng = np.random.default_rng(2)
    u, factors = rng.normal(size=(3, 2500)), rng.normal(size=(2, 2500))
    terms, formed = Terms(u, degree), PolynomialFeatures(degree).fit_transform(u.T)
    coefficients = rng.normal(size=(2, formed.shape[1]))
    np.testing.assert_allclose(terms.values(coefficients), coefficients @ formed.T, atol=1e-12)
    np.testing.assert_allclose(terms.sums(factors), factors @ formed)
    np.testing.assert_allclose(terms.products(factors), formed.T * factors[:, None] @ formed)


def test_a_resolution_is_the_minimum_of_its_loss():
    rng, count = np.random.default_rng(3), 5000
    u = rng.uniform(-1, 1, (3, count))
    squares = rng.standard_t(5, count) ** 2 * np.exp(u[0] + 2 * u[1] * u[2])
    batch = Batch(mixed(np.arange(count, dtype=np.uint64)), u.T, u.T, np.ones(count))
    found = UncertaintyFit(u, batch, None).resolution_shape(squares[:, None]).coefficients
    formed = PolynomialFeatures(2).fit_transform(u.T)

    def loss(coefficients):
        logs = formed @ coefficients
        ridge = PENALTY / count * np.sum(coefficients[1:] ** 2) / 2
        return np.mean(squares * np.exp(-logs) + logs) + ridge

    np.testing.assert_allclose(found, minimize(loss, np.zeros(10)).x, atol=1e-3)
