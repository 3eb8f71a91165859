"""GANs as models: what their networks see of a row, their training, and their samples.

Plain columns are made normal. Momenta are only shifted and scaled, so the network has to find
resonances and momentum conservation itself.
"""

from typing import Literal, Self

import numpy as np
from scipy.special import expit, ndtr

from partonic.analysis.tables import Positive, Table
from partonic.generative.adversarial import EventGame, Resonances, SubtractionGame
from partonic.generative.marginal import (
    Marginals,
    dimensions,
    fit_marginals,
    from_normals,
    to_normals,
)
from partonic.generative.networks import Network, Perceptron, first_weights
from partonic.generative.sample import Sample, quantiles
from partonic.generative.space import Space
from partonic.generative.training import Objective, Plan, Pool, Trainer
from partonic.generative.whitening import Whitening
from partonic.numeric import Bools, Floats, Ints

PLAN = Plan(steps=30_000, batch=256, rate=1e-3, momenta=(0.5, 0.9))
SPARE_NOISE = 2


class Scaling(Table):
    marginals: Marginals
    """Of the plain columns."""
    unit: Positive
    """The RMS of the momentum components."""

    @classmethod
    def fit(cls, space: Space, rows: Floats, weight: Floats, event: Ints) -> Self:
        plain, momenta = np.hsplit(rows, [len(space.columns)])
        unit = np.sqrt(np.sum(momenta**2) / max(momenta.size, 1))
        return cls(marginals=fit_marginals(plain, weight, event), unit=float(unit) or 1.0)

    def scale(self, rows: Floats, random: np.random.Generator | None = None) -> Floats:
        plain, momenta = np.hsplit(rows, [len(self.marginals)])
        return np.hstack([to_normals(self.marginals, plain, random), momenta / self.unit])

    def restore(self, scaled: Floats) -> Floats:
        normals, momenta = np.hsplit(scaled, [dimensions(self.marginals)])
        return np.hstack([from_normals(self.marginals, normals), momenta * self.unit])


class Gan(Table):
    kind: Literal["gan"] = "gan"
    values: Scaling
    conditions: Scaling
    whitening: Whitening
    network: Network
    subtracts: bool

    @classmethod
    def fit(cls, trainer: Trainer, space: Space, given: Space, sample: Sample) -> Self:
        """With signed weights this is the subtraction GAN, which takes no conditions."""
        size, settings = np.abs(sample.weight), trainer.settings
        values = Scaling.fit(space, sample.values, size, sample.event)
        conditions = Scaling.fit(given, sample.given, size, sample.event)
        scaled, inputs = values.scale(sample.values, trainer.random), conditions.scale(sample.given)
        whitening = Whitening.fit(scaled, inputs, size, rotate=False)
        rows = np.hstack([whitening.whiten(scaled, inputs), inputs])

        def perceptron(inputs: int, outputs: int) -> Perceptron:
            width, depth = (64, 3) if scaled.shape[1] <= 4 else (128, 4)
            return Perceptron(
                inputs=inputs, outputs=outputs, width=width, depth=depth, activation="leaky"
            )

        generator = perceptron(rows.shape[1] + SPARE_NOISE, scaled.shape[1] + sample.signed)
        discriminator = perceptron(rows.shape[1], 1)
        sides = [sample.weight > 0, sample.weight < 0][: 1 + sample.signed]
        pools = [Pool(rows[side], size[side]) for side in sides]
        game: Objective
        if sample.signed:
            share = np.asarray(pools[1].weight.sum() / pools[0].weight.sum(), np.float32)
            game = SubtractionGame(generator, discriminator, share)
        else:
            resonances = None
            if space.resonances and settings.mmd:
                resonances = _resonances(space, sample, values, whitening, settings.kernel)
            game = EventGame(generator, discriminator, resonances, settings.mmd)
        shapes = [generator, *len(pools) * [discriminator]]
        start = [first_weights(shape, trainer.random, 0.5) for shape in shapes]
        plan = PLAN._replace(steps=settings.steps or PLAN.steps)
        weights = trainer.train("Training the GAN", game, start, pools, plan)
        return cls(
            values=values,
            conditions=conditions,
            whitening=whitening,
            network=Network(shape=generator, weights=tuple(weights)),
            subtracts=sample.signed,
        )

    @property
    def noise(self) -> int:
        """How many normal numbers make one row. The last decides its class."""
        return len(self.whitening.offset) + SPARE_NOISE + 1

    def generate(
        self, space: Space, given: Space, rows: Floats, noise: Floats
    ) -> tuple[Floats, Bools]:
        """A draw for each of the given `rows`, and which of them to keep."""
        inputs = self.conditions.scale(rows)
        white = self.network(np.hstack([noise[:, :-1], inputs]))
        keep = np.ones(len(noise), bool)
        if self.subtracts:
            white, keep = white[:, :-1], ndtr(noise[:, -1]) > expit(white[:, -1])
        return self.values.restore(self.whitening.restore(white, inputs)), keep


def _resonances(
    space: Space, sample: Sample, scaling: Scaling, whitening: Whitening, kernel: str
) -> Resonances:
    momenta = slice(dimensions(scaling.marginals), None)
    members = [[name in item for name in space.particles] for item in space.resonances.values()]
    # The interquartile range of a Breit-Wigner peak is its width.
    quartiles = [
        quantiles(masses, sample.weight, np.array([0.25, 0.75]))
        for masses in space.resonance_masses(sample.values).values()
    ]
    arrays = (
        scaling.unit * whitening.offset[momenta],
        scaling.unit * np.vstack([whitening.mixing, whitening.slopes])[:, momenta],
        space.masses,
        members,
        [max(upper - lower, 1e-3 * upper) for lower, upper in quartiles],
    )
    offset, slopes, masses, chosen, widths = (np.asarray(item, np.float32) for item in arrays)
    return Resonances(offset, slopes, masses, chosen, widths, kernel)
