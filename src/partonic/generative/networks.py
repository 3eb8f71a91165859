"""Networks as a stated shape and a plain list of weights, which is all that is trained or saved.

A network's layout is written once, for the arrays of both NumPy and JAX. Only training uses JAX,
which takes longer to start and to compile than a million draws take without it.
"""

from collections.abc import Callable, Sequence
from itertools import batched, pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from partonic.analysis.table import Table
from partonic.generative.loops import silu
from partonic.generative.splines import spline_outputs, undo_spline, undo_stretch
from partonic.numeric import AnyFloats, Floats, Ints
from partonic.reconstruct.state import Array

Weights = Sequence[Any]
Size = Annotated[int, Field(ge=0, le=1024)]
Depth = Annotated[int, Field(ge=1, le=16)]

LEAK = 0.01
ACTIVATIONS: dict[str, Any] = {"smooth": silu, "leaky": lambda x: np.maximum(x, LEAK * x)}
COUPLING_DEPTH = 2
# A block stays in the processor's cache. With a power of two, its rows would compete for it.
BLOCK_ROWS = 2000


def through_layers(weights: Weights, values: Any, activation: Callable[[Any], Any]) -> Any:
    """A perceptron's outputs for one vector, or for each column of a matrix."""
    for position, (matrix, bias) in enumerate(batched(weights, 2, strict=True)):
        values = matrix @ (activation(values) if position else values)
        values += bias if values.ndim == 1 else bias[:, np.newaxis]
    return values


class Perceptron(Table):
    kind: Literal["perceptron"] = "perceptron"
    inputs: Size
    outputs: Size
    width: Size
    depth: Depth
    activation: Literal["smooth", "leaky"]

    @property
    def layers(self) -> list[list[int]]:
        """The sizes of each perceptron's layers, from its inputs to its outputs."""
        return [[self.inputs, *self.depth * [self.width], self.outputs]]

    def evaluate(self, weights: Weights, columns: AnyFloats) -> Any:
        return through_layers(weights, columns, ACTIVATIONS[self.activation])


class Couplings(Table):
    """A bijection from the data to a standard normal: rational-quadratic spline couplings."""

    kind: Literal["couplings"] = "couplings"
    dimensions: Annotated[Size, Field(ge=1)]
    conditions: Size
    width: Size
    pairs: Depth
    """Of layers. Each pair transforms every dimension."""
    knots: Depth

    @property
    def inputs(self) -> int:
        return self.dimensions + self.conditions

    @property
    def kept(self) -> int:
        """So many dimensions come first, and decide the splines of the others."""
        return self.dimensions // 2

    @property
    def layers(self) -> list[list[int]]:
        outputs = spline_outputs(self.knots + 1) * (self.dimensions - self.kept)
        coupling = [self.kept + self.conditions, *COUPLING_DEPTH * [self.width], outputs]
        # Most of what conditions do is to shift and widen, so that has a layer of its own.
        stretch = [self.conditions, *COUPLING_DEPTH * [2 * self.width], 2 * self.dimensions]
        return bool(self.conditions) * [stretch] + 2 * self.pairs * [coupling]

    def parts(self, weights: Weights) -> tuple[Weights, list[tuple[Weights, Ints]]]:
        """From the data onwards: the weights of the shift and stretch, if there are conditions,
        and then those of each coupling, with the order into which it then puts the dimensions."""
        groups = list(batched(weights, 2 * (COUPLING_DEPTH + 1), strict=True))
        stretch = groups.pop(0) if self.conditions else ()
        places = np.arange(self.dimensions)
        orders = self.pairs * [places[::-1], np.argsort(places % 2, kind="stable")]
        return stretch, list(zip(groups, orders, strict=True))

    def outputs(self, weights: Weights, inputs: Any, moved: Any, activation: Any) -> Any:
        """Of one part's perceptron, with the shape (moved dimensions, outputs, columns)."""
        outputs = through_layers(weights, inputs, activation)
        return outputs.reshape(len(moved), len(outputs) // len(moved), moved.shape[1])

    def evaluate(self, weights: Weights, columns: AnyFloats) -> Any:
        """From the normal to the data."""
        values, conditions = np.split(columns, [self.dimensions])
        stretch, couplings = self.parts(weights)
        for own, order in reversed(couplings):
            values = values[np.argsort(order)]
            inputs, moved = np.concatenate([values[: self.kept], conditions]), values[self.kept :]
            moved[:] = undo_spline(self.outputs(own, inputs, moved, silu), moved)
        if stretch:
            values = undo_stretch(self.outputs(stretch, conditions, values, silu), values)
        return values


Shape = Perceptron | Couplings


def first_weights(shape: Shape, random: np.random.Generator, last_gain: float) -> Weights:
    """He's start. With a `last_gain` of 0 every output is 0, and a flow is the identity."""
    weights = []
    for sizes in shape.layers:
        for position, (columns, rows) in enumerate(pairwise(sizes), 2):
            gain = last_gain if position == len(sizes) else np.sqrt(2)
            weights += [random.normal(0, gain / np.sqrt(columns), (rows, columns)), np.zeros(rows)]
    return [np.float32(array) for array in weights]


class TrainedNetwork(Table):
    shape: Annotated[Shape, Field(discriminator="kind")]
    weights: tuple[Array, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        layers = (pair for sizes in self.shape.layers for pair in pairwise(sizes))
        expected = [size for columns, rows in layers for size in ((rows, columns), (rows,))]
        if [array.shape for array in self.weights] != expected:
            raise ValueError("a network's weights do not match its shape")
        return self

    def __call__(self, inputs: Floats) -> Floats:
        """A perceptron's outputs, or a flow's sample from rows of noise and conditions."""
        weights = [array.astype(np.float32) for array in self.weights]
        # Those who use the results check that they are finite.
        with np.errstate(all="ignore"):
            blocks = [
                self.shape.evaluate(weights, np.array(block.T, np.float32, order="C"))
                for block in np.split(inputs, range(BLOCK_ROWS, len(inputs), BLOCK_ROWS))
            ]
        return np.concatenate(blocks, axis=1, dtype=np.float64).T

    def probe(self) -> Floats:
        return self(np.sin(np.arange(4.0 * self.shape.inputs)).reshape(4, self.shape.inputs))
