import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from partonic.analysis.mirror import Mirror
from partonic.reconstruct.moments import Moments
from partonic.reconstruct.polynomials import terms
from partonic.reconstruct.sampling import FOLDS


@given(st.integers(0, 7), st.integers(0, 3), st.integers(0, 60), st.integers(0, 99))
def test_normal_equations_equal_the_plain_products(variables, degree, points, seed):
    rng = np.random.default_rng(seed)
    # Every point comes twice, and some of the two weights cancel exactly.
    u = np.repeat(rng.uniform(-1, 1, (variables, points)), 2, axis=1)
    fold = np.repeat(rng.integers(0, FOLDS, points), 2)
    y, w = rng.normal(size=(2 * points, 2)), rng.choice([-1.0, 1.0, 3.0], (2 * points, 2))
    design = np.array([u[list(term)].prod(axis=0) for term in terms(variables, degree)])
    assert len(design) == math.comb(variables + degree, degree)
    for column, found in enumerate(Moments.of(u, y, w, fold, degree).equations()):
        for index in range(FOLDS):
            weighted = design * w[:, column] * (fold == index)
            np.testing.assert_allclose(found.gram[index], weighted @ design.T, atol=1e-12)
            np.testing.assert_allclose(found.moments[index], weighted @ y[:, column], atol=1e-12)


def test_mirrored_sums_are_those_of_mirrored_points():
    rng = np.random.default_rng(0)
    u, y, w = rng.normal(size=(4, 50)), rng.normal(size=(50, 3)), rng.normal(size=(50, 3))
    fold, swap = np.arange(50) % FOLDS, [1, 0, 2]
    found = Moments.of(u, y, w, fold, 3).mirrored(Mirror((0, 1, 3, 2), (1, -1, 1, 1), (*swap,)))
    expected = Moments.of(np.array([u[0], -u[1], u[3], u[2]]), y[:, swap], w[:, swap], fold, 3)
    np.testing.assert_allclose(found.of_weights, expected.of_weights, atol=1e-9)
    np.testing.assert_allclose(found.of_responses, expected.of_responses, atol=1e-9)
