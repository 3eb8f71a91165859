"""GANs as models: what their networks see of a row, and their samples.

A generator gives each particle's own momentum, so it has to find resonances and momentum
conservation itself. Only an unfolding in residuals has them among its columns.
"""

from typing import Literal

import numpy as np
from scipy.special import expit, ndtr

from partonic.analysis.table import Table
from partonic.generative.marginal import Marginals, dimensions, from_normals, to_normals
from partonic.generative.networks import TrainedNetwork
from partonic.generative.space import Space, from_log_polar, to_log_polar
from partonic.generative.whitening import Whitening
from partonic.numeric import Bools, Floats, Ints

SPARE_NOISE = 2


class Scaling(Table):
    """Plain columns become normal, and each momentum becomes log pT, η and φ."""

    marginals: Marginals

    def scale(self, rows: Floats, random: np.random.Generator | None = None) -> Floats:
        plain, momenta = np.hsplit(rows, [len(self.marginals)])
        polar = to_log_polar(momenta.reshape(-1, 3))
        return np.hstack([to_normals(self.marginals, plain, random), polar.reshape(momenta.shape)])

    def restore(self, scaled: Floats) -> Floats:
        normals, polar = np.hsplit(scaled, [dimensions(self.marginals)])
        momenta = np.asarray(from_log_polar(polar.reshape(-1, 3))).reshape(polar.shape)
        return np.hstack([from_normals(self.marginals, normals), momenta])

    def azimuths(self, particles: int) -> Ints:
        return dimensions(self.marginals) + 2 + 3 * np.arange(particles)


class Gan(Table):
    kind: Literal["gan"] = "gan"
    values: Scaling
    conditions: Scaling
    whitening: Whitening
    network: TrainedNetwork
    subtracts: bool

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
