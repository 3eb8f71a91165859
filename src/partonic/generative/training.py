"""The one training loop, for a single network or for several that play against each other."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from rich.progress import Progress

from partonic.generative import checkpoints
from partonic.generative.networks import Weights
from partonic.generative.settings import LearnSettings
from partonic.numeric import Floats

BLOCK_STEPS = 100
MOST_VALIDATIONS = 50
CHECKPOINT_SECONDS = 20.0
LARGEST_GRADIENT = 10.0

Batches = Sequence[jax.Array]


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
    step: Any
    weights: list[Weights]
    optimisers: list[Any]
    average: Weights
    """The first network, averaged over the last steps."""


class Best(NamedTuple):
    step: Any
    score: Any
    weights: Weights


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
        optimisers = [_optimiser(plan).init(item) for item in weights]
        state = TrainingState(np.int32(0), weights, optimisers, weights[0])
        best = Best(0, score(weights[0]) if score else np.inf, weights[0])
        decisive = jax.tree.leaves([eqx.filter(objective, eqx.is_array), weights, pools])
        path = self.checkpoints.path(repr((label, self.settings, plan, seed)), decisive)
        if stored := checkpoints.load(path):
            state, best = jax.tree.unflatten(jax.tree.structure((state, best)), stored)
        tables = [(np.asarray(rows, np.float32), np.cumsum(weight)) for rows, weight in pools]
        task = self.progress.add_task(label, total=plan.steps, completed=int(state.step))
        saved, every = time.monotonic(), -(-blocks // MOST_VALIDATIONS)

        def goes_on() -> bool:
            overfits = score is not None and state.step - best.step > plan.steps / 3
            return bool(state.step < plan.steps) and not overfits

        while goes_on():
            block = int(state.step) // BLOCK_STEPS
            random = np.random.default_rng([seed, block])
            batches = [
                rows[np.searchsorted(sums, sums[-1] * random.random((BLOCK_STEPS, plan.batch)))]
                for rows, sums in tables
            ]
            state = _advance(objective, plan, state, batches, jax.random.key(seed))
            if score is None or (blocks - block - 1) % every == 0:
                value = score(state.average) if score else -np.inf
                if value <= best.score:
                    best = Best(int(state.step), value, state.average)
            self.progress.update(task, completed=int(state.step))
            if path and (time.monotonic() - saved > CHECKPOINT_SECONDS or not goes_on()):
                checkpoints.save(path, jax.tree.leaves((state, best)))
                saved = time.monotonic()
        self.progress.update(task, total=int(state.step))
        return [np.asarray(array) for array in best.weights]


def _optimiser(plan: Plan) -> optax.GradientTransformation:
    rate = optax.warmup_cosine_decay_schedule(0, plan.rate, plan.steps // 50, plan.steps)
    clipping = optax.clip_by_global_norm(LARGEST_GRADIENT)
    shrinking = optax.add_decayed_weights(plan.shrinkage)
    return optax.chain(clipping, optax.zero_nans(), shrinking, optax.adam(rate, *plan.momenta))


@eqx.filter_jit
def _advance(
    objective: Objective, plan: Plan, state: TrainingState, batches: Batches, key: jax.Array
) -> TrainingState:
    optimiser = _optimiser(plan)

    def step(state: TrainingState, batch: Batches) -> tuple[TrainingState, None]:
        weights, optimisers = list(state.weights), list(state.optimisers)
        keys = jax.random.split(jax.random.fold_in(key, state.step), len(weights))

        def loss(player_weights: Weights, player: int) -> jax.Array:
            everyone = [*weights[:player], player_weights, *weights[player + 1 :]]
            return objective.loss(player, everyone, batch, keys[player], state.step / plan.steps)

        for player in reversed(range(len(weights))):
            gradient = jax.grad(loss)(weights[player], player)
            change, optimisers[player] = optimiser.update(
                gradient, optimisers[player], weights[player]
            )
            weights[player] = optax.apply_updates(weights[player], change)
        share = 1 / jnp.minimum(1 + state.step / 10, plan.steps / 50)
        average = optax.incremental_update(weights[0], state.average, share)
        return TrainingState(state.step + 1, weights, optimisers, average), None

    return jax.lax.scan(step, state, batches)[0]
