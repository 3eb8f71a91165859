"""A flow's two directions against each other, and the compiled loops against NumPy."""

import jax
import numpy as np
import pytest
from scipy.special import expit

from partonic.generative import loops, splines, training
from partonic.generative.checkpoints import Checkpoints
from partonic.generative.flow_fitting import to_normal
from partonic.generative.networks import Couplings, Perceptron, TrainedNetwork, first_weights
from partonic.generative.settings import LearnSettings
from partonic.generative.signs import CrossEntropy
from partonic.parallel.progress import progress_bar

VALUES = np.linspace(-80, 80, 4000, dtype=np.float32)


def test_the_functions_are_right_to_their_rounding():
    exact = np.append(VALUES, [-1e4, 1e4, np.nan])
    shape = Perceptron(inputs=1, outputs=1, width=1, depth=1, activation="smooth")
    silu = TrainedNetwork(shape=shape, weights=2 * (np.ones((1, 1)), np.zeros(1)))
    found = silu(exact[:, np.newaxis])[:, 0]
    np.testing.assert_allclose(found, exact * expit(exact), rtol=1e-5, atol=1e-30)
    exact = np.append(VALUES, [1e4, np.nan])
    ones = loops.to_tiles(np.ones((len(exact), 1)))
    splines.undo_stretches(loops.to_tiles(np.column_stack([0 * exact, exact])), ones)
    with np.errstate(invalid="ignore"):
        softplus = np.logaddexp(0, exact + np.log(np.e - 1))
    np.testing.assert_allclose(1 / loops.from_tiles(ones, len(exact))[:, 0], softplus, rtol=2e-5)


@pytest.mark.parametrize(
    ("inputs", "width", "outputs", "depth", "rows"),
    [(1, 1, 1, 1, 1), (3, 5, 11, 2, 16), (40, 7, 3, 3, 37), (2, 64, 4, 4, 0)],
)
@pytest.mark.parametrize("activation", ["smooth", "leaky"])
def test_perceptrons_of_any_size_against_matrices(inputs, width, outputs, depth, rows, activation):
    shape = Perceptron(
        inputs=inputs, outputs=outputs, width=width, depth=depth, activation=activation
    )
    random = np.random.default_rng(3)
    weights = [w + random.normal(0, 0.1, w.shape) for w in first_weights(shape, random, 1)]
    given = random.normal(size=(rows, inputs))
    expected = given @ weights[0].T + weights[1]
    for matrix, bias in zip(weights[2::2], weights[3::2], strict=True):
        gate = expit(expected) if activation == "smooth" else np.where(expected > 0, 1, 0.01)
        expected = (expected * gate) @ matrix.T + bias
    found = TrainedNetwork(shape=shape, weights=tuple(weights))(given)
    np.testing.assert_allclose(found, expected, atol=1e-5, strict=True)


def test_training_undoes_what_drawing_does_and_knows_its_jacobian():
    shape = Couplings(dimensions=5, conditions=2, width=16, pairs=2, knots=8)
    random = np.random.default_rng(1)
    weights = first_weights(shape, random, 0.3)
    network = TrainedNetwork(shape=shape, weights=tuple(weights))
    noise, conditions = 2 * random.normal(size=(2500, 5)), random.normal(size=(2500, 2))

    def drawn(noise):
        return network(np.hstack([noise, conditions]))

    columns = np.hstack([drawn(noise), conditions]).T
    normal, log_determinant = jax.jit(to_normal, static_argnums=0)(shape, weights, columns)
    assert np.std(drawn(noise) - noise) > 1
    assert np.any(np.abs(noise) > 5)  # beyond the splines
    # Where a spline is nearly flat, its inverse enlarges the rounding.
    assert (np.quantile(np.abs(np.asarray(normal).T - noise), [0.95, 1]) < [1e-4, 1e-2]).all()
    slopes = [(drawn(noise + step) - drawn(noise - step)) / 0.004 for step in 0.002 * np.eye(5)]
    differences = np.linalg.slogdet(np.stack(slopes, axis=1))[1] + np.asarray(log_determinant)
    assert np.quantile(np.abs(differences), 0.95) < 0.01


def test_another_plan_or_seed_compiles_nothing():
    shape = Perceptron(inputs=1, outputs=1, width=4, depth=1, activation="leaky")
    random, traces = np.random.default_rng(2), []
    x = random.normal(size=1000)
    pool = training.Pool(np.column_stack([x, x > 0]), np.ones(1000))
    trainer = training.Trainer(LearnSettings(), random, Checkpoints(), progress_bar(shown=False))

    class Counted(CrossEntropy):
        def loss(self, *arguments):
            traces.append(1)
            return super().loss(*arguments)

    for plan in (training.Plan(100, 32, 0.05), training.Plan(300, 32, 0.02, shrinkage=1e-3)):
        weights = trainer.train("", Counted(shape), [first_weights(shape, random, 0)], [pool], plan)
        logits = TrainedNetwork(shape=shape, weights=tuple(weights))(x[:, np.newaxis])[:, 0]
        assert np.mean((logits > 0) == (x > 0)) == pytest.approx(1, abs=0.05)
    assert len(traces) == 1
