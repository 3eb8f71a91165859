"""A ReLU network, kept as plain arrays, and its training."""

from typing import Annotated

import numpy as np
from pydantic import Field

from partonic.analysis.table import Table
from partonic.numeric import Bools, Floats
from partonic.reconstruct.descent import Descent
from partonic.reconstruct.state import Array

BLOCK_ROWS = 4096
# Each round takes at least this many steps, so that small samples are trained as far as large ones.
STEPS_PER_ROUND = 100
MAX_ROUNDS = 40
PATIENCE = 4


class Network(Table):
    layers: Annotated[tuple[tuple[Array, Array], ...], Field(min_length=1)]
    """Weights and biases. The scaling of inputs and outputs is folded in."""

    def hidden(self, X: Floats) -> Floats:
        for weights, biases in self.layers[:-1]:
            X = np.maximum(X @ weights + biases, 0)
        return X

    def __call__(self, X: Floats) -> Floats:
        weights, biases = self.layers[-1]
        blocks = np.array_split(X, len(X) // BLOCK_ROWS + 1)
        return np.concatenate([self.hidden(block) @ weights + biases for block in blocks])


def standardisation(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and spread. A constant column gets a spread that makes it vanish."""
    mean, spread = values.mean(axis=0), values.std(axis=0)
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, np.maximum(np.abs(mean), 1.0))


def train_network(
    X: Floats, y: Floats, weight: Floats, validates: Bools, sizes: tuple[int, ...], rate: float
) -> Network:
    """Train until the rows that validate stop improving. Weights are positive.

    The result is a running average of the parameters, which is steadier than the last ones.
    """
    (x_mean, x_spread), (y_mean, y_spread) = standardisation(X), standardisation(y)
    inputs, outputs = (X - x_mean) / x_spread, (y - y_mean) / y_spread
    trains = ~validates
    if validates.all() or trains.all():
        trains = validates = np.ones(len(X), dtype=bool)
    batch = int(np.clip(trains.sum() // STEPS_PER_ROUND, 32, 512))
    rows = np.flatnonzero(trains)
    rows = np.resize(rows, max(len(rows), min(STEPS_PER_ROUND, len(rows)) * batch))
    X32, y32, weight32 = (
        np.ascontiguousarray(values[rows], np.float32)
        for values in (inputs, outputs, weight / weight.mean())
    )
    inputs, outputs, weight = inputs[validates], outputs[validates], weight[validates]
    descent = Descent((X.shape[1], *sizes, y.shape[1]), rate)

    average = best = descent.parameters
    best_loss, stalled = np.inf, 0
    for done in range(MAX_ROUNDS):
        descent.run_through(X32, y32, weight32, batch)
        average = average + max(1 / (done + 1), 0.25) * (descent.parameters - average)
        residual = Network(layers=descent.layers(average))(inputs) - outputs
        loss = np.average(residual**2, axis=0, weights=weight).mean()
        stalled = 0 if loss < 0.999 * best_loss else stalled + 1
        if loss < best_loss:
            best, best_loss = average, loss
        if stalled >= PATIENCE:
            break

    layers = list(Network(layers=descent.layers(best)).layers)
    weights, biases = layers[0]
    layers[0] = weights / x_spread[:, np.newaxis], biases - (x_mean / x_spread) @ weights
    weights, biases = layers[-1]
    layers[-1] = weights * y_spread, biases * y_spread + y_mean
    return Network(layers=tuple(layers))
