"""Iterated Bayes against PyUnfold."""

import pytest
from measuring_with_pyunfold import compared
from numpy.testing import assert_allclose


@pytest.mark.parametrize("iterations", [1, 4, 10])
def test_values_and_errors(iterations):
    found = compared(iterations)
    assert_allclose(found["values"], 1, rtol=1e-9)
    assert_allclose(found["statistical, by differences"], 1, rtol=1e-5)
    assert_allclose(found["simulation, by differences"], 1, rtol=1e-5)
    assert_allclose(found["statistical, as stated"], 1, rtol=1e-9 if iterations == 1 else 0.1)
