"""What the terms of photon production share at a point: its Born term, scales and constants."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partonic.analysis.schema import Generator
from partonic.generate.fixed_order.kinematics import Hard
from partonic.generate.fixed_order.terms import LEGS, SCALE_OF_LEG, Order
from partonic.numeric import Floats
from partonic.sets.qcd import PICOBARN_GEV2

LO, NLO, QED = Order(1, 1), Order(2, 1), Order(0, 2)


@dataclass(frozen=True)
class Point:
    settings: Generator
    hard: Hard
    scale: Floats

    @cached_property
    def log_scales(self) -> list[Floats]:
        """The central ln μ² of renormalisation, factorisation and fragmentation, as columns."""
        log_scale = 2 * np.log(self.scale)[:, np.newaxis]
        return [log_scale + 2 * math.log(factor) for _, factor in self.settings.scale_factors]

    def log_scale_of(self, leg: int) -> Floats:
        return self.log_scales[SCALE_OF_LEG[leg]]

    def rate(self, s: Floats) -> Floats:
        """What turns |M|² / e² g², αs and the densities into pb per dpT² dyγ dyj d ln pTh."""
        return PICOBARN_GEV2 * math.pi / self.settings.alpha_inverse / s**2

    @cached_property
    def born(self) -> Floats:
        """The coefficients of the 2 → 2 cross section, by point and Born channel."""
        return self.rate(self.hard.born.s)[:, np.newaxis] * self.hard.born.tree

    @cached_property
    def correction(self) -> Floats:
        """The same for a correction that is given in units of αs/2π."""
        return self.born / (2 * math.pi)

    def fractions_with(self, leg: int, fraction: Floats) -> tuple[Floats, ...]:
        return tuple(fraction if other == leg else self.hard.fractions[other] for other in LEGS)
