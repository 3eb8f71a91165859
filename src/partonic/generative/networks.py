"""Networks as a stated shape and a plain list of weights, which is all that is trained or saved."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, Literal, Self

import equinox as eqx
import jax
import numpy as np
from flowjax import bijections
from pydantic import Field, model_validator

from partonic.analysis.table import Table
from partonic.numeric import Floats
from partonic.reconstruct.state import Array

Weights = Sequence[Any]
Size = Annotated[int, Field(ge=0, le=1024)]
Depth = Annotated[int, Field(ge=1, le=16)]

ACTIVATIONS: dict[str, Any] = {"smooth": jax.nn.silu, "leaky": jax.nn.leaky_relu}
SPLINE_RANGE = 4.5
BLOCK_ROWS = 2048


class Perceptron(Table):
    kind: Literal["perceptron"] = "perceptron"
    inputs: Size
    outputs: Size
    width: Size
    depth: Depth
    activation: Literal["smooth", "leaky"]

    def module(self, key: jax.Array) -> Any:
        activation = ACTIVATIONS[self.activation]
        return eqx.nn.MLP(self.inputs, self.outputs, self.width, self.depth, activation, key=key)


class Couplings(Table):
    """A bijection from the data to a standard normal: rational-quadratic spline couplings."""

    kind: Literal["couplings"] = "couplings"
    dimensions: Size
    conditions: Size
    width: Size
    pairs: Depth
    """Of layers. Each pair transforms every dimension."""
    knots: Depth

    def module(self, key: jax.Array) -> Any:
        size = self.dimensions

        def coupling(transformer: Any, untransformed: int, width: int) -> Any:
            return bijections.Coupling(
                key,
                transformer=transformer,
                untransformed_dim=untransformed,
                dim=size,
                cond_dim=self.conditions or None,
                nn_width=width,
                nn_depth=2,
                nn_activation=jax.nn.silu,
            )

        # Most of what conditions do is to shift and widen, so that has a layer of its own.
        layers = [coupling(bijections.Affine(), 0, 2 * self.width)] if self.conditions else []
        spline = bijections.RationalQuadraticSpline(knots=self.knots, interval=SPLINE_RANGE)
        half = coupling(spline, size // 2, self.width)
        shuffle = bijections.Permute(np.argsort(np.arange(size) % 2, kind="stable"))
        layers += self.pairs * [half, bijections.Flip((size,)), half, shuffle]
        return bijections.Chain(layers)


Shape = Perceptron | Couplings


@cache
def _parts(shape: Shape) -> tuple[Any, Any]:
    """Never first called while JAX traces, since weights are made or checked before they run."""
    return eqx.partition(shape.module(jax.random.key(0)), eqx.is_inexact_array)


def built(shape: Shape, weights: Weights) -> Any:
    """The function of one row that has these weights."""
    trainable, fixed = _parts(shape)
    return eqx.combine(jax.tree.unflatten(jax.tree.structure(trainable), weights), fixed)


def first_weights(shape: Shape, random: np.random.Generator, last_gain: float) -> Weights:
    """He's start. With a `last_gain` of 0 every output is 0, and a flow is the identity."""

    def is_perceptron(node: Any) -> bool:
        return isinstance(node, eqx.nn.MLP)

    weights = []
    for perceptron in jax.tree.leaves(_parts(shape)[0], is_leaf=is_perceptron):
        for layer in perceptron.layers:
            gain = last_gain if layer is perceptron.layers[-1] else np.sqrt(2)
            rows, columns = layer.weight.shape
            weights += [random.normal(0, gain / np.sqrt(columns), (rows, columns)), np.zeros(rows)]
    return [np.float32(array) for array in weights]


class JaxNetwork(Table):
    shape: Annotated[Shape, Field(discriminator="kind")]
    weights: tuple[Array, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        expected = jax.tree.leaves(_parts(self.shape)[0])
        if [array.shape for array in self.weights] != [array.shape for array in expected]:
            raise ValueError("a network's weights do not match its shape")
        return self

    def __call__(self, inputs: Floats) -> Floats:
        """A perceptron's outputs, or a flow's sample from rows of noise and conditions."""
        weights = [jax.numpy.asarray(np.float32(array)) for array in self.weights]
        return in_blocks(lambda rows: _evaluate(self.shape, weights, rows), inputs)

    def probe(self) -> Floats:
        shape = self.shape
        size = (
            shape.inputs if isinstance(shape, Perceptron) else shape.dimensions + shape.conditions
        )
        return self(np.sin(np.arange(4.0 * size)).reshape(4, size))


def in_blocks(function: Callable[[Any], jax.Array], rows: Floats) -> Floats:
    """Blocks of one size need one compilation, and stay in the processor's cache."""
    blocks = max(-(-len(rows) // BLOCK_ROWS), 1)
    padded = np.zeros((blocks * BLOCK_ROWS, rows.shape[1]), np.float32)
    padded[: len(rows)] = rows
    results = [function(block) for block in np.split(padded, blocks)]
    return np.concatenate(results, dtype=np.float64)[: len(rows)]


@eqx.filter_jit
def _evaluate(shape: Shape, weights: Weights, rows: jax.Array) -> Any:
    network = built(shape, weights)
    if isinstance(shape, Perceptron):
        return jax.vmap(network)(rows)
    return jax.vmap(network.inverse)(*values_and_conditions(shape, rows))


def values_and_conditions(shape: Couplings, rows: jax.Array) -> tuple[jax.Array, jax.Array | None]:
    return rows[:, : shape.dimensions], rows[:, shape.dimensions :] if shape.conditions else None
