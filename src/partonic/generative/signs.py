"""Positive weights for a signed sample, from a classifier of the sign (arXiv:2007.11586).

Where rows of either sign lie, the mean weight is |w| times 2 P(w > 0) − 1.
"""

from typing import Any

import equinox as eqx
import jax
import numpy as np
import optax

from partonic.generative.classifier import Classifier
from partonic.generative.marginal import fit_marginals, to_normals
from partonic.generative.networks import Perceptron, TrainedNetwork, Weights, first_weights
from partonic.generative.training import Batches, Objective, Plan, Pool, Trainer, built
from partonic.numeric import Floats, Ints

PLAN = Plan(steps=3000, batch=1024, rate=3e-3)
WIDTH = 64
VALIDATING = 0.15
MOST_VALIDATING_ROWS = 50_000


class CrossEntropy(Objective):
    """A row's last column is the share of its weight that is positive."""

    shape: Perceptron = eqx.field(static=True)

    def loss(self, player: int, weights: Any, batches: Batches, key: Any, done: Any) -> jax.Array:
        logits = jax.vmap(built(self.shape, weights[0]))(batches[0][:, :-1])[:, 0]
        return optax.sigmoid_binary_cross_entropy(logits, batches[0][:, -1]).mean()  # type: ignore[no-any-return]


def positive_share(net_share: Floats, weight: Floats) -> Floats:
    """Never 0, so that rows are left even if the classifier finds no net weight anywhere."""
    return np.maximum(net_share, 1e-3 * abs(float(weight.sum() / np.abs(weight).sum())))


def classify_signs(trainer: Trainer, features: Floats, weight: Floats, event: Ints) -> Classifier:
    return classify(trainer, features, np.where(weight > 0, 1.0, 0.0), np.abs(weight), event)


def classify(
    trainer: Trainer, features: Floats, positive: Floats, size: Floats, event: Ints
) -> Classifier:
    """`positive` is the share of each row's `size` that belongs to the positive class."""
    marginals = fit_marginals(features, size, event)
    inputs = to_normals(marginals, features)
    shape = Perceptron(inputs=inputs.shape[1], outputs=1, width=WIDTH, depth=2, activation="smooth")
    fraction = min(VALIDATING, MOST_VALIDATING_ROWS / len(size))
    validates = (trainer.random.random(event[-1] + 1) < fraction)[event]

    def score(weights: Weights) -> float:
        logits = TrainedNetwork(shape=shape, weights=tuple(weights))(inputs[validates])[:, 0]
        share = positive[validates]
        losses = share * np.logaddexp(0, -logits) + (1 - share) * np.logaddexp(0, logits)
        return float(size[validates] @ losses)

    weights = trainer.train(
        "Training a classifier",
        CrossEntropy(shape),
        [first_weights(shape, trainer.random, 0)],
        [Pool(np.column_stack([inputs, positive])[~validates], size[~validates])],
        PLAN._replace(steps=min(trainer.settings.steps or PLAN.steps, PLAN.steps)),
        score,
    )
    return Classifier(
        marginals=marginals, network=TrainedNetwork(shape=shape, weights=tuple(weights))
    )
