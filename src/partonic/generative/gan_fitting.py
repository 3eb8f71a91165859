"""The training of a GAN: its networks, and the game that they play."""

import numpy as np

from partonic.generative.adversarial import EventGame, Peaks, Resonances, SubtractionGame, View
from partonic.generative.gan import SPARE_NOISE, Gan, Scaling
from partonic.generative.marginal import among_varying, dimensions, fit_marginals
from partonic.generative.networks import Perceptron, TrainedNetwork, first_weights
from partonic.generative.sample import Sample, quantiles
from partonic.generative.space import Space
from partonic.generative.training import Objective, Plan, Pool, Trainer
from partonic.generative.whitening import Whitening
from partonic.numeric import Floats

PLAN = Plan(steps=30_000, batch=256, rate=2e-3, momenta=(0.5, 0.9))
SUBTRACTION_RATE = 4e-4
NORMAL_INTERQUARTILE = 1.349
WIDTH, DEPTH = 64, 3


def fit_gan(trainer: Trainer, space: Space, given: Space, sample: Sample, peaks: list[int]) -> Gan:
    """With signed weights this is the subtraction GAN, which takes no conditions.

    `peaks` are the plain columns that stand for a resonance's mass.
    """
    size, settings = np.abs(sample.weight), trainer.settings
    values, conditions = (
        Scaling(marginals=fit_marginals(rows[:, : len(side.columns)], size, sample.event))
        for side, rows in ((space, sample.values), (given, sample.given))
    )
    scaled, inputs = values.scale(sample.values, trainer.random), conditions.scale(sample.given)
    periodic = values.azimuths(len(space.particles))
    if len(given.particles) == len(space.particles):
        # Each true azimuth is taken next to its measured one, and then needs no period.
        measured = inputs[:, conditions.azimuths(len(given.particles))]
        scaled[:, periodic] += 2 * np.pi * np.rint((measured - scaled[:, periodic]) / (2 * np.pi))
        periodic = periodic[:0]
    whitening = Whitening.fit(scaled, inputs, size, rotate=False)
    rows = np.hstack([whitening.whiten(scaled, inputs), inputs])
    restoring = np.vstack([whitening.mixing, whitening.slopes, whitening.offset])
    view = View(np.float32(restoring[:, periodic]), tuple(periodic.tolist()))

    # A smooth generator holds a mass to a narrow peak better than one with kinks.
    width, columns = WIDTH if scaled.shape[1] <= 4 else 2 * WIDTH, rows.shape[1]
    generator = Perceptron(
        inputs=columns + SPARE_NOISE,
        outputs=scaled.shape[1] + sample.signed,
        width=width,
        depth=DEPTH,
        activation="smooth",
    )
    discriminator = Perceptron(
        inputs=columns + len(periodic), outputs=1, width=width, depth=DEPTH, activation="leaky"
    )
    sides = [sample.weight > 0, sample.weight < 0][: 1 + sample.signed]
    pools = [Pool(rows[side], size[side]) for side in sides]
    game: Objective
    if sample.signed:
        share = np.asarray(pools[1].weight.sum() / pools[0].weight.sum(), np.float32)
        game = SubtractionGame(generator, discriminator, view, share)
    else:
        resonances: Peaks | None = None
        is_peak = among_varying(values.marginals, peaks)
        if space.resonances and settings.mmd:
            to_polar = restoring[:, dimensions(values.marginals) :]
            resonances = _resonances(space, sample, to_polar, settings.kernel)
        elif is_peak.any() and settings.mmd:
            widths = np.full(is_peak.sum(), NORMAL_INTERQUARTILE, np.float32)
            resonances = Peaks(np.float32(restoring[:, is_peak]), widths, kernel=settings.kernel)
        game = EventGame(generator, discriminator, view, resonances, np.float32(settings.mmd))
    shapes = [generator, *len(pools) * [discriminator]]
    start = [first_weights(shape, trainer.random, 0.5) for shape in shapes]
    rate = SUBTRACTION_RATE if sample.signed else PLAN.rate
    plan = PLAN._replace(steps=settings.steps or PLAN.steps, rate=rate)
    weights = trainer.train("Training the GAN", game, start, pools, plan)
    return Gan(
        values=values,
        conditions=conditions,
        whitening=whitening,
        network=TrainedNetwork(shape=generator, weights=tuple(weights)),
        subtracts=sample.signed,
    )


def _resonances(space: Space, sample: Sample, to_polar: Floats, kernel: str) -> Resonances:
    members = [[name in item for name in space.particles] for item in space.resonances.values()]
    # The interquartile range of a Breit-Wigner peak is its width.
    quartiles = [
        quantiles(masses, sample.weight, np.array([0.25, 0.75]))
        for masses in space.resonance_masses(sample.values).values()
    ]
    widths = [max(upper - lower, 1e-3 * upper) for lower, upper in quartiles]
    arrays = (np.asarray(item, np.float32) for item in (to_polar, widths, space.masses, members))
    return Resonances(*arrays, kernel=kernel)
