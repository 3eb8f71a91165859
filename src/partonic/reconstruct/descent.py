"""Trains a ReLU network with Adam (Kingma and Ba, arXiv:1412.6980), in compiled loops.

The steps are those of scikit-learn's `MLPRegressor`, which takes four times as long for a network
as small as the default one.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from partonic.numeric import Floats, Ints, compiled, offsets_of

Singles = NDArray[np.float32]

# Times half the sum of the squared weights, it is added to each batch's weighted sum of losses.
PENALTY = np.float32(1e-3)
SLOPE_MEMORY, SQUARE_MEMORY = 0.9, 0.999
SMALLEST_SPREAD = np.float32(1e-8)


class Descent:
    """A network in training. `sizes` includes the inputs and the outputs."""

    def __init__(self, sizes: tuple[int, ...], rate: float) -> None:
        self._sizes, self._rate, self._steps = np.array(sizes, np.int64), rate, 0
        self._random = np.random.RandomState(0)
        # Glorot's start. Each layer is a matrix whose last row holds the biases.
        layers = [
            self._random.uniform(-1, 1, (inputs + 1) * outputs) * np.sqrt(6 / (inputs + outputs))
            for inputs, outputs in pairwise(sizes)
        ]
        self._starts = offsets_of(np.array([len(layer) for layer in layers]))
        self._parameters = np.concatenate(layers).astype(np.float32)
        self._averages = np.zeros((2, len(self._parameters)), np.float32)

    @property
    def parameters(self) -> Singles:
        return self._parameters.copy()

    def layers(self, parameters: Singles) -> tuple[tuple[Floats, Floats], ...]:
        """The weights and biases that a copy of `parameters`, or an average of some, stands for."""
        parts = zip(np.split(parameters, self._starts[1:-1]), self._sizes[1:], strict=True)
        matrices = (part.reshape(-1, outputs).astype(np.float64) for part, outputs in parts)
        return tuple((matrix[:-1], matrix[-1]) for matrix in matrices)

    def run_through(self, X: Singles, y: Singles, weight: Singles, batch: int) -> None:
        """Take a step for each batch of the rows, in a new random order."""
        order = self._random.permutation(len(X))
        slope = np.empty_like(self._parameters)
        shape = self._sizes, self._starts
        for start in range(0, len(order), batch):
            rows = order[start : start + batch]
            _find_slope(
                slope, self._parameters, *shape, X.take(rows, 0), y.take(rows, 0), weight[rows]
            )
            self._steps += 1
            # The averages start from zero, which this makes up for.
            warming = (1 - SQUARE_MEMORY**self._steps) ** 0.5 / (1 - SLOPE_MEMORY**self._steps)
            _step(self._parameters, slope, self._averages, np.float32(self._rate * warming))


@compiled
def _find_slope(
    slope: Singles,
    parameters: Singles,
    sizes: Ints,
    starts: Ints,
    X: Singles,
    y: Singles,
    weight: Singles,
) -> None:
    """Of half the weighted mean of the squared errors, with the penalty."""
    zero, last, values = np.float32(0), len(sizes) - 2, [X]
    for layer in range(last + 1):
        matrix = parameters[starts[layer] : starts[layer + 1]].reshape(-1, sizes[layer + 1])
        units, biases = values[layer] @ matrix[:-1], matrix[-1]
        floor = zero if layer < last else np.float32(-np.inf)
        for row in range(len(units)):
            for unit in range(len(biases)):
                value = units[row, unit] + biases[unit]
                units[row, unit] = floor if value < floor else value
        values.append(units)

    pulls, share = values[-1], np.float32(1) / weight.sum()
    for row in range(len(pulls)):
        for unit in range(pulls.shape[1]):
            pulls[row, unit] = (pulls[row, unit] - y[row, unit]) * weight[row]
    for layer in range(last, -1, -1):
        own = slice(starts[layer], starts[layer + 1])
        matrix = parameters[own].reshape(-1, sizes[layer + 1])
        found, inputs = slope[own].reshape(matrix.shape), values[layer]
        products, of_biases = inputs.T @ pulls, np.zeros(matrix.shape[1], np.float32)
        for row in range(len(pulls)):
            for unit in range(len(of_biases)):
                of_biases[unit] += pulls[row, unit]
        for unit in range(len(of_biases)):
            found[-1, unit] = of_biases[unit] * share
        for row in range(len(products)):
            for unit in range(len(of_biases)):
                found[row, unit] = (products[row, unit] + PENALTY * matrix[row, unit]) * share
        if layer:
            pulls = pulls @ matrix[:-1].T
            for row in range(len(pulls)):
                for unit in range(pulls.shape[1]):
                    pulls[row, unit] *= np.float32(inputs[row, unit] > zero)


@compiled
def _step(parameters: Singles, slope: Singles, averages: Singles, rate: np.float32) -> None:
    means, squares = averages[0], averages[1]
    for at in range(len(parameters)):
        means[at] += np.float32(1 - SLOPE_MEMORY) * (slope[at] - means[at])
        squares[at] += np.float32(1 - SQUARE_MEMORY) * (slope[at] * slope[at] - squares[at])
        parameters[at] -= rate * means[at] / (np.sqrt(squares[at]) + SMALLEST_SPREAD)
