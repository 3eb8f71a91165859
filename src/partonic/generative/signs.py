"""Positive weights for a signed sample, from a classifier of the sign (arXiv:2007.11586).

Where rows of either sign lie, the mean weight is |w| times 2 P(w > 0) − 1.
"""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import numpy as np
import optax

from partonic.generative.marginal import Marginals, fit_marginals, to_normals
from partonic.generative.networks import JaxNetwork, Perceptron, Weights, built, first_weights
from partonic.generative.training import Batches, Objective, Plan, Pool, Trainer
from partonic.numeric import Floats, Ints

PLAN = Plan(steps=3000, batch=1024, rate=3e-3)
VALIDATING = 0.15
MOST_VALIDATING_ROWS = 50_000


class CrossEntropy(Objective):
    """A row's last column is its class."""

    shape: Perceptron = eqx.field(static=True)

    def loss(self, player: int, weights: Any, batches: Batches, key: Any, done: Any) -> jax.Array:
        logits = jax.vmap(built(self.shape, weights[0]))(batches[0][:, :-1])[:, 0]
        return optax.sigmoid_binary_cross_entropy(logits, batches[0][:, -1]).mean()  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Classifier:
    marginals: Marginals
    network: JaxNetwork

    def log_ratio(self, features: Floats) -> Floats:
        """The logarithm of the positive rows' density over the negative rows'."""
        return self.network(to_normals(self.marginals, features))[:, 0]

    def net_share(self, features: Floats) -> Floats:
        """Σw / Σ|w| around each row."""
        return np.asarray(np.tanh(self.log_ratio(features) / 2))


def classify_signs(trainer: Trainer, features: Floats, weight: Floats, event: Ints) -> Classifier:
    size, positive = np.abs(weight), weight > 0
    marginals = fit_marginals(features, size, event)
    inputs = to_normals(marginals, features)
    shape = Perceptron(inputs=inputs.shape[1], outputs=1, width=64, depth=2, activation="smooth")
    fraction = min(VALIDATING, MOST_VALIDATING_ROWS / len(weight))
    validates = (trainer.random.random(event[-1] + 1) < fraction)[event]

    def score(weights: Weights) -> float:
        logits = JaxNetwork(shape=shape, weights=tuple(weights))(inputs[validates])[:, 0]
        losses = np.logaddexp(0, np.where(positive[validates], -logits, logits))
        return float(size[validates] @ losses)

    weights = trainer.train(
        "Training a classifier",
        CrossEntropy(shape),
        [first_weights(shape, trainer.random, 0)],
        [Pool(np.column_stack([inputs, positive])[~validates], size[~validates])],
        PLAN._replace(steps=min(trainer.settings.steps or PLAN.steps, PLAN.steps)),
        score,
    )
    return Classifier(marginals, JaxNetwork(shape=shape, weights=tuple(weights)))
