"""Networks as a stated shape and a plain list of weights, which is all that is trained or saved.

Only training uses JAX, which takes longer to start and to compile than a million draws take
without it.
"""

from collections.abc import Sequence
from itertools import batched, pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from partonic.analysis.table import Table
from partonic.generative.loops import from_tiles, pack, room_for, through_perceptron, to_tiles
from partonic.generative.splines import spline_outputs, undo_splines, undo_stretches
from partonic.numeric import AnyFloats, Floats, Ints
from partonic.reconstruct.state import Array

Weights = Sequence[Any]
Size = Annotated[int, Field(ge=0, le=1024)]
Depth = Annotated[int, Field(ge=1, le=16)]

COUPLING_DEPTH = 2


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

    def evaluate(self, weights: Weights, tiles: AnyFloats) -> AnyFloats:
        layers = pack(weights, is_leaky=self.activation == "leaky")
        return through_perceptron(layers, tiles, room_for(layers))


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

    def evaluate(self, weights: Weights, tiles: AnyFloats) -> AnyFloats:
        """From the normal to the data."""
        values, conditions = np.split(tiles, [self.dimensions], axis=1)
        stretch, couplings = self.parts(weights)
        for own, order in reversed(couplings):
            values, layers = values.take(np.argsort(order), axis=1), pack(own)
            inputs = np.concatenate([values[:, : self.kept], conditions], axis=1)
            undo_splines(layers, inputs, values, self.kept, room_for(layers))
        if stretch:
            layers = pack(stretch)
            undo_stretches(through_perceptron(layers, conditions.copy(), room_for(layers)), values)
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
        # Those who use the results check that they are finite.
        with np.errstate(over="ignore"):
            return from_tiles(self.shape.evaluate(self.weights, to_tiles(inputs)), len(inputs))

    def probe(self) -> Floats:
        return self(np.sin(np.arange(4.0 * self.shape.inputs)).reshape(4, self.shape.inputs))
