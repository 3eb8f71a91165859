"""The training of a flow, by the likelihood of its rows."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from partonic.generative.decays import peak_columns, to_coordinates
from partonic.generative.flow import Flow, features
from partonic.generative.marginal import Marginal, among_varying, fit_marginals, to_normals
from partonic.generative.networks import Couplings, TrainedNetwork, Weights, first_weights
from partonic.generative.sample import Sample
from partonic.generative.space import Space
from partonic.generative.splines import LEAST_SLOPE, RANGE, SLOPE_OFFSET, STRETCH_OFFSET, span
from partonic.generative.training import Batches, Objective, Plan, Pool, Trainer, through_layers
from partonic.generative.whitening import Whitening
from partonic.numeric import Bools, Floats

WIDTH = 64
BATCH = 512
EPOCHS = 25
STEPS = (1500, 8000)
SHRINKAGE = 0.01
VALIDATING = 0.1
MOST_VALIDATING_ROWS = 16_000
MOST_CALIBRATING_BITS = 18


def fit_flow(
    trainer: Trainer,
    space: Space,
    given: Space,
    sample: Sample,
    positive: Floats,
    peaks: list[int],
) -> Flow:
    """`positive` are weights without signs that describe the same distribution.

    `peaks` are the plain columns that stand for a resonance's mass.
    """
    coordinates = to_coordinates(space, sample.values)
    # Weights that were evened out by their conditions no longer cancel within an event.
    weight = positive if given.names else sample.weight
    marginals = fit_marginals(coordinates, weight, sample.event)
    normals = to_normals(marginals, coordinates, trainer.random)
    inputs = features(given, sample.given)
    conditions = fit_marginals(inputs, positive, sample.event)
    inputs = to_normals(conditions, inputs)
    whitening = Whitening.fit(normals, inputs, positive, rotate=True)
    white = whitening.whiten(normals, inputs)
    residuals = fit_marginals(white, positive, sample.event)
    network = None
    if inputs.shape[1] or normals.shape[1] > 1:
        white = to_normals(residuals, white, trainer.random)
        network = _train(trainer, Sample(white, inputs, positive, sample.event))
    flow = Flow(
        marginals=marginals,
        conditions=conditions,
        whitening=whitening,
        residuals=residuals,
        network=network,
    )
    # A measured coordinate may be sharper than a calibration is precise. A resonance is not.
    columns = [*peaks, *peak_columns(space)] if inputs.shape[1] else range(len(marginals))
    chosen = among_varying(marginals, columns)
    return _calibrated(flow, chosen, inputs, positive, trainer.random) if chosen.any() else flow


def _calibrated(
    flow: Flow, chosen: Bools, inputs: Floats, weight: Floats, random: np.random.Generator
) -> Flow:
    # Evenly spread noise, so that this step adds little noise of its own.
    bits = min(max(len(weight).bit_length() + 2, 14), MOST_CALIBRATING_BITS)
    uniform = qmc.Sobol(flow.noise, rng=random).random_base2(bits)
    rows = random.choice(len(weight), len(uniform), p=weight / weight.sum())
    normals = flow.normals(ndtri(uniform.clip(1e-9, 1 - 1e-9)), inputs[rows])
    found = {int(k): Marginal.of_near_normal(normals[:, k]) for k in np.flatnonzero(chosen)}
    return flow.model_copy(update={"calibration": found})


def _train(trainer: Trainer, sample: Sample) -> TrainedNetwork:
    size, conditions = sample.values.shape[1], sample.given.shape[1]
    pairs = 1 if size == 1 else 2 if size <= 4 else 3
    shape = Couplings(dimensions=size, conditions=conditions, width=WIDTH, pairs=pairs, knots=8)
    fitting, validating = (
        Pool(np.column_stack([part.values, part.given]), part.weight)
        for part in sample.split(
            min(VALIDATING, MOST_VALIDATING_ROWS / len(sample)), trainer.random
        )
    )
    # Blocks of one size need one compilation.
    padded = np.pad(validating.rows, ((0, -len(validating.rows) % BATCH), (0, 0)))
    blocks = padded.astype(np.float32).reshape(-1, BATCH, shape.inputs)

    def score(weights: Weights) -> float:
        surprise = np.concatenate([_surprise(shape, weights, block) for block in blocks])
        return float(validating.weight @ surprise[: len(validating.rows)])

    steps = trainer.settings.steps or int(np.clip(EPOCHS * len(sample) / BATCH, *STEPS))
    start = first_weights(shape, trainer.random, 0)
    # A small sample in many dimensions is overfitted before its weak dependence is learned.
    for label, shrinkage in (("Training the flow", 0.0), ("Training a stiffer flow", SHRINKAGE)):
        plan = Plan(steps, BATCH, rate=2e-3, shrinkage=shrinkage)
        weights = trainer.train(label, Likelihood(shape), [start], [fitting], plan, score)
        if score(weights) < score(start):
            break
    return TrainedNetwork(shape=shape, weights=tuple(weights))


class Likelihood(Objective):
    shape: Couplings = eqx.field(static=True)

    def loss(self, player: int, weights: Any, batches: Batches, key: Any, done: Any) -> Any:
        return _surprise(self.shape, weights[0], batches[0]).mean()


@eqx.filter_jit
def _surprise(shape: Couplings, weights: Weights, rows: Any) -> Any:
    """−log p of each row, up to a constant."""
    normal, log_determinant = to_normal(shape, weights, rows.T)
    return 0.5 * (normal**2).sum(axis=0) - log_determinant


def to_normal(shape: Couplings, weights: Weights, columns: Any) -> tuple[Any, Any]:
    """The inverse of `Couplings.evaluate`, and the logarithm of its Jacobian."""
    values, conditions = jnp.split(columns, [shape.dimensions])
    (stretch, couplings), log_determinant = shape.parts(weights), jnp.zeros(())
    if stretch:
        outputs = _outputs(stretch, conditions, values)
        factor = jax.nn.softplus(outputs[:, 1] + STRETCH_OFFSET)
        values, log_determinant = values * factor + outputs[:, 0], jnp.log(factor).sum(axis=0)

    def couple(values: Any, coupling: Any) -> tuple[Any, Any]:
        (own, order), (kept, moved) = coupling, jnp.split(values, [shape.kept])
        outputs = _outputs(own, jnp.concatenate([kept, conditions]), moved)
        moved, slope = _spline(outputs, moved)
        return jnp.concatenate([kept, moved])[order], jnp.log(slope).sum(axis=0)

    # As a loop, the couplings are compiled once and not one by one.
    stacked = jax.tree.map(lambda *arrays: jnp.stack(arrays), *couplings)
    values, logs = jax.lax.scan(couple, values, stacked)
    return values, log_determinant + logs.sum(axis=0)


def _outputs(weights: Weights, inputs: Any, moved: Any) -> Any:
    """Of one part's perceptron, with the shape (moved dimensions, outputs, columns)."""
    outputs = through_layers(weights, inputs, jax.nn.silu)
    return outputs.reshape(len(moved), len(outputs) // len(moved), moved.shape[1])


def _spline(outputs: Any, values: Any) -> tuple[Any, Any]:
    """Each value's image, and the slope there."""
    bins, is_inside = outputs.shape[1] // 3, jnp.abs(values) < RANGE
    widths, heights, slopes = jnp.split(outputs, [bins, 2 * bins], axis=1)
    widths, heights = jax.nn.softmax(widths, axis=1), jax.nn.softmax(heights, axis=1)
    x, numbers = jnp.where(is_inside, values, 0), jnp.arange(bins + 1)[:, np.newaxis]
    inner = span(numbers[1:-1], bins, jnp.cumsum(widths, axis=1)[:, :-1]) - RANGE
    found = jnp.sum(inner < x[:, np.newaxis], axis=1, keepdims=True)

    def total(rows: Any, chosen: Any) -> Any:
        """A mask is faster than an index, above all in the gradient."""
        return jnp.where(chosen[:, : rows.shape[1]], rows, 0).sum(axis=1)

    before, own, after = numbers < found, numbers == found, numbers == found + 1
    left, bottom = (span(found[:, 0], bins, total(k, before)) - RANGE for k in (widths, heights))
    width, height = (span(1, bins, total(k, own)) for k in (widths, heights))
    first, last = (
        LEAST_SLOPE + jax.nn.softplus(total(slopes, k) + SLOPE_OFFSET) for k in (own, after)
    )
    share, mean = jnp.clip((x - left) / width, 0, 1), height / width
    mixed = share * (1 - share)
    divisor = mean + (first + last - 2 * mean) * mixed
    y = bottom + height * (mean * share**2 + first * mixed) / divisor
    slope = (mean / divisor) ** 2 * (last * share**2 + 2 * mean * mixed + first * (1 - share) ** 2)
    return jnp.where(is_inside, y, values), jnp.where(is_inside, slope, 1)
