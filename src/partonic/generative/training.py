"""The one training loop, for a single network or for several that play against each other."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from math import prod
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from rich.progress import Progress

from partonic.generative import checkpoints
from partonic.generative.loops import LEAK
from partonic.generative.networks import Perceptron, Weights
from partonic.generative.settings import LearnSettings
from partonic.numeric import Floats

BLOCK_STEPS = 100
MOST_VALIDATIONS = 50
CHECKPOINT_SECONDS = 20.0
LARGEST_GRADIENT = 10.0

ACTIVATIONS: dict[str, Any] = {
    "smooth": jax.nn.silu,
    "leaky": partial(jax.nn.leaky_relu, negative_slope=LEAK),
}

Batches = Sequence[jax.Array]
Layout = tuple[tuple[int, ...], ...]
"""The shapes of a network's weights."""


def through_layers(weights: Weights, values: Any, activation: Callable[[Any], Any]) -> Any:
    """A perceptron's outputs for one vector, or for each column of a matrix."""
    for position, (matrix, bias) in enumerate(batched(weights, 2, strict=True)):
        values = matrix @ (activation(values) if position else values)
        values += bias if values.ndim == 1 else bias[:, np.newaxis]
    return values


def built(shape: Perceptron, weights: Weights) -> Callable[[jax.Array], Any]:
    """The function of one row that has these weights."""
    return partial(through_layers, weights, activation=ACTIVATIONS[shape.activation])


class Objective(eqx.Module):
    def loss(
        self, player: int, weights: Sequence[Weights], batches: Batches, key: jax.Array, done: Any
    ) -> jax.Array:
        """What the network `player` lowers. `done` rises from 0 to 1 during the training."""
        raise NotImplementedError


class Pool(NamedTuple):
    """Rows that are drawn in proportion to their weights, so that batches need none."""

    rows: Floats
    weight: Floats


class Plan(NamedTuple):
    steps: int
    batch: int
    rate: float
    momenta: tuple[float, float] = (0.9, 0.999)
    shrinkage: float = 0.0
    """The loss gains this times half of the sum of the squared weights."""


class TrainingState(NamedTuple):
    """Each network's weights are one vector, so that the optimiser is compiled for one array."""

    step: Any
    weights: list[Any]
    optimisers: list[Any]
    average: Any
    """The first network, averaged over the last steps."""


class Best(NamedTuple):
    step: Any
    score: Any
    weights: Any


@dataclass(frozen=True)
class Trainer:
    settings: LearnSettings
    random: np.random.Generator
    checkpoints: checkpoints.Checkpoints
    progress: Progress

    def train(
        self,
        label: str,
        objective: Objective,
        weights: list[Weights],
        pools: Sequence[Pool],
        plan: Plan,
        score: Callable[[Weights], float] | None = None,
    ) -> Weights:
        """The first network's averaged weights: the last ones, or those of the lowest `score`."""
        seed, blocks = int(self.random.integers(2**31)), -(-plan.steps // BLOCK_STEPS)
        plan = plan._replace(steps=blocks * BLOCK_STEPS)
        layouts = tuple(tuple(array.shape for array in item) for item in weights)
        vectors = [np.concatenate(item, axis=None) for item in weights]
        # As arrays, since JAX would compile anew for each value of a plain number.
        numbers = jax.tree.map(np.float32, plan)
        state = TrainingState(np.int32(0), vectors, _first_optimisers(numbers, vectors), vectors[0])
        best = Best(0, score(weights[0]) if score else np.inf, vectors[0])
        decisive = jax.tree.leaves([eqx.filter(objective, eqx.is_array), weights, pools])
        path = self.checkpoints.path(repr((label, self.settings, plan, seed)), decisive)
        if stored := checkpoints.load(path):
            state, best = jax.tree.unflatten(jax.tree.structure((state, best)), stored)
        tables = [(np.asarray(rows, np.float32), np.cumsum(weight)) for rows, weight in pools]
        task = self.progress.add_task(label, total=plan.steps, completed=int(state.step))
        saved, every = time.monotonic(), -(-blocks // MOST_VALIDATIONS)

        def goes_on() -> bool:
            overfits = score is not None and int(state.step) - int(best.step) > plan.steps / 3
            return int(state.step) < plan.steps and not overfits

        while goes_on():
            block = int(state.step) // BLOCK_STEPS
            random = np.random.default_rng([seed, block])
            batches = [
                rows[np.searchsorted(sums, sums[-1] * random.random((BLOCK_STEPS, plan.batch)))]
                for rows, sums in tables
            ]
            state = _advance(objective, layouts, numbers, state, batches, np.int32(seed))
            if score is None or (blocks - block - 1) % every == 0:
                average = np.asarray(state.average)
                value = score(_unpacked(average, layouts[0])) if score else -np.inf
                if value <= best.score:
                    best = Best(int(state.step), value, average)
            self.progress.update(task, completed=int(state.step))
            if path and (time.monotonic() - saved > CHECKPOINT_SECONDS or not goes_on()):
                checkpoints.save(path, jax.tree.leaves((state, best)))
                saved = time.monotonic()
        self.progress.update(task, total=int(state.step))
        return _unpacked(best.weights, layouts[0])


def _unpacked(vector: Any, layout: Layout, library: Any = np) -> Weights:
    parts = library.split(vector, np.cumsum([prod(shape) for shape in layout[:-1]]))
    return [part.reshape(shape) for part, shape in zip(parts, layout, strict=True)]


def _optimiser(plan: Plan, step: Any) -> optax.GradientTransformation:
    """The rate rises in a line and falls as a cosine. Optax's schedules need a fixed length."""
    warming = plan.steps // 50
    falling = (1 + jnp.cos(jnp.pi * (step - warming) / (plan.steps - warming))) / 2
    rate = plan.rate * jnp.where(step < warming, step / warming, falling)
    clipping = optax.clip_by_global_norm(LARGEST_GRADIENT)
    shrinking = optax.add_decayed_weights(plan.shrinkage)
    return optax.chain(clipping, optax.zero_nans(), shrinking, optax.adam(rate, *plan.momenta))


@jax.jit
def _first_optimisers(plan: Plan, vectors: list[Any]) -> list[Any]:
    return [_optimiser(plan, 0).init(vector) for vector in vectors]


@eqx.filter_jit
def _advance(
    objective: Objective,
    layouts: tuple[Layout, ...],
    plan: Plan,
    state: TrainingState,
    batches: Batches,
    seed: Any,
) -> TrainingState:
    def step(state: TrainingState, batch: Batches) -> tuple[TrainingState, None]:
        weights, optimisers = list(state.weights), list(state.optimisers)
        keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), state.step), len(weights))

        def loss(vector: jax.Array, player: int) -> jax.Array:
            vectors = [*weights[:player], vector, *weights[player + 1 :]]
            everyone = [_unpacked(*pair, jnp) for pair in zip(vectors, layouts, strict=True)]
            return objective.loss(player, everyone, batch, keys[player], state.step / plan.steps)

        for player in reversed(range(len(weights))):
            gradient = jax.grad(loss)(weights[player], player)
            change, optimisers[player] = _optimiser(plan, state.step).update(
                gradient, optimisers[player], weights[player]
            )
            weights[player] = optax.apply_updates(weights[player], change)
        share = 1 / jnp.minimum(1 + state.step / 10, plan.steps / 50)
        average = optax.incremental_update(weights[0], state.average, share)
        return TrainingState(state.step + 1, weights, optimisers, average), None

    return jax.lax.scan(step, state, batches)[0]
