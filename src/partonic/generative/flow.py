"""The default model: a normalising flow between each column's own distribution and a normal.

Data become decay coordinates, then normal column by column, then white, then normal once more.
The network learns the dependence that is left.
"""

from typing import Any, Literal, Self

import equinox as eqx
import jax
import numpy as np
from pydantic import NonNegativeInt
from scipy.special import ndtri
from scipy.stats import qmc

from partonic.analysis.table import Table
from partonic.generative.decays import peak_columns, to_coordinates, to_rows
from partonic.generative.marginal import (
    Marginal,
    Marginals,
    among_varying,
    dimensions,
    fit_marginals,
    from_normals,
    to_normals,
)
from partonic.generative.networks import (
    Couplings,
    JaxNetwork,
    Weights,
    built,
    first_weights,
    in_blocks,
    values_and_conditions,
)
from partonic.generative.sample import Sample
from partonic.generative.space import Space
from partonic.generative.training import Batches, Objective, Plan, Pool, Trainer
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


class Likelihood(Objective):
    shape: Couplings = eqx.field(static=True)

    def loss(self, player: int, weights: Any, batches: Batches, key: Any, done: Any) -> jax.Array:
        return _surprise(self.shape, weights[0], batches[0]).mean()


@eqx.filter_jit
def _surprise(shape: Couplings, weights: Weights, rows: jax.Array) -> jax.Array:
    """−log p of each row, up to a constant."""
    transform = jax.vmap(built(shape, weights).transform_and_log_det)
    normal, log_determinant = transform(*values_and_conditions(shape, rows))
    return 0.5 * (normal**2).sum(axis=1) - log_determinant  # type: ignore[no-any-return]


def features(given: Space, rows: Floats) -> Floats:
    """Decay coordinates, and the pT and η on which a detector's resolution depends."""
    extra = [
        values for name, values in given.observables(rows).items() if name not in given.columns
    ]
    return np.column_stack([to_coordinates(given, rows), *extra[len(given.resonances) :]])


class Flow(Table):
    kind: Literal["flow"] = "flow"
    marginals: Marginals
    conditions: Marginals
    whitening: Whitening
    residuals: Marginals
    network: JaxNetwork | None
    """A single column without conditions needs none."""
    calibration: dict[NonNegativeInt, Marginal] = {}
    """Undoes what the network changed in these coordinates' own distribution."""

    @classmethod
    def fit(
        cls,
        trainer: Trainer,
        space: Space,
        given: Space,
        sample: Sample,
        positive: Floats,
        peaks: list[int],
    ) -> Self:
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
        flow = cls(
            marginals=marginals,
            conditions=conditions,
            whitening=whitening,
            residuals=residuals,
            network=network,
        )
        # A measured coordinate may be sharper than a calibration is precise. A resonance is not.
        columns = [*peaks, *peak_columns(space)] if inputs.shape[1] else range(len(marginals))
        chosen = among_varying(marginals, columns)
        return flow._calibrated(chosen, inputs, positive, trainer.random) if chosen.any() else flow

    def _calibrated(
        self, chosen: Bools, inputs: Floats, weight: Floats, random: np.random.Generator
    ) -> Self:
        # Evenly spread noise, so that this step adds little noise of its own.
        bits = min(max(len(weight).bit_length() + 2, 14), MOST_CALIBRATING_BITS)
        uniform = qmc.Sobol(self.noise, rng=random).random_base2(bits)
        rows = random.choice(len(weight), len(uniform), p=weight / weight.sum())
        normals = self._normals(ndtri(uniform.clip(1e-9, 1 - 1e-9)), inputs[rows])
        found = {int(k): Marginal.of_near_normal(normals[:, k]) for k in np.flatnonzero(chosen)}
        return self.model_copy(update={"calibration": found})

    @property
    def noise(self) -> int:
        """How many normal numbers make one row."""
        return dimensions(self.residuals)

    def _normals(self, noise: Floats, inputs: Floats) -> Floats:
        white = self.network(np.column_stack([noise, inputs])) if self.network else noise
        normals = self.whitening.restore(from_normals(self.residuals, white), inputs)
        for column, found in self.calibration.items():
            normals[:, column] = found.to_normal(normals[:, column])
        return np.asarray(normals)

    def generate(
        self, space: Space, given: Space, rows: Floats, noise: Floats
    ) -> tuple[Floats, Bools]:
        """A draw for each of the given `rows`, and which of them to keep."""
        inputs = to_normals(self.conditions, features(given, rows))
        normals = self._normals(noise, inputs)
        return to_rows(space, from_normals(self.marginals, normals)), np.ones(len(inputs), bool)


def _train(trainer: Trainer, sample: Sample) -> JaxNetwork:
    size, conditions = sample.values.shape[1], sample.given.shape[1]
    pairs = 1 if size == 1 else 2 if size <= 4 else 3
    shape = Couplings(dimensions=size, conditions=conditions, width=WIDTH, pairs=pairs, knots=8)
    fitting, validating = (
        Pool(np.column_stack([part.values, part.given]), part.weight)
        for part in sample.split(
            min(VALIDATING, MOST_VALIDATING_ROWS / len(sample)), trainer.random
        )
    )

    def score(weights: Weights) -> float:
        surprise = in_blocks(lambda rows: _surprise(shape, weights, rows), validating.rows)
        return float(validating.weight @ surprise)

    steps = trainer.settings.steps or int(np.clip(EPOCHS * len(sample) / BATCH, *STEPS))
    start = first_weights(shape, trainer.random, 0)
    # A small sample in many dimensions is overfitted before its weak dependence is learned.
    for label, shrinkage in (("Training the flow", 0.0), ("Training a stiffer flow", SHRINKAGE)):
        plan = Plan(steps, BATCH, rate=2e-3, shrinkage=shrinkage)
        weights = trainer.train(label, Likelihood(shape), [start], [fitting], plan, score)
        if score(weights) < score(start):
            break
    return JaxNetwork(shape=shape, weights=tuple(weights))
