"""The GANs' losses against their formulas, in plain loops."""

import math
from itertools import product

import jax.numpy as jnp
import numpy as np
import pytest

from partonic.generative.adversarial import discriminator_loss, generator_loss, mmd_squared

RANDOM = np.random.default_rng(0)
TRUE, GENERATED = RANDOM.normal(size=(5, 2)), RANDOM.normal(size=(4, 2))
SHARES = np.array([0.1, 0.2, 0.3, 0.4])


def logit(row):
    return 30 * row[0] * row[1]


def terms(row):
    return 1 / (1 + math.exp(-logit(row))), 900 * (row[0] ** 2 + row[1] ** 2)


def test_the_discriminator_has_cross_entropy_and_the_gradient_penalty():
    true = [-math.log(d) + 0.0005 * (1 - d) ** 2 * slope for d, slope in map(terms, TRUE)]
    fake = [-math.log(1 - d) + 0.0005 * d**2 * slope for d, slope in map(terms, GENERATED)]
    found = discriminator_loss(logit, jnp.array(TRUE), jnp.array(GENERATED), SHARES)
    assert found == pytest.approx(np.mean(true) + SHARES @ fake, rel=1e-4)


def test_the_generator_has_the_non_saturating_loss():
    expected = SHARES @ [-math.log(terms(row)[0]) for row in GENERATED]
    assert generator_loss(logit, jnp.array(GENERATED), SHARES) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "kernel"),
    [
        ("breit-wigner", lambda d, width: 1 / (1 + 4 * d**2 / width**2)),
        ("gaussian", lambda d, width: math.exp(-(d**2) / (2 * width**2))),
    ],
)
def test_the_maximum_mean_discrepancy(name, kernel):
    def mean(first, second):
        return np.mean([kernel(a - b, 0.5) + kernel(a - b, 2) for a, b in product(first, second)])

    t, g = TRUE[:, 0], GENERATED[:, 0]
    expected = mean(t, t) + mean(g, g) - 2 * mean(t, g)
    assert mmd_squared(jnp.array(t), jnp.array(g), [0.5, 2], name) == pytest.approx(
        expected, rel=1e-4
    )
