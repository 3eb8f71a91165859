"""What the parts of the calculation share: its inputs, and the rows that it gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from partonic.generate.fixed_order.born import luminosities
from partonic.generate.fixed_order.kinematics import Hard
from partonic.numeric import Floats, compiled
from partonic.sets.densities import Density
from partonic.sets.qcd import PICOBARN_GEV2, StrongCoupling

VARIATIONS = (1.0, 0.5, 2.0)
FIRST, SECOND, FINAL = LEGS = range(3)
"""The partons a, b and j, whose momentum fractions are x1, x2 and z."""


class Part(IntEnum):
    BORN = 0
    VIRTUAL = 1
    COLLINEAR = 2
    REAL = 3
    COUNTER = 4
    QED = 5


@dataclass(frozen=True)
class Term:
    """One row per point. `weight` has a column per scale variation."""

    part: Part
    fractions: tuple[Floats, ...]
    weight: Floats
    hadron_phi: Floats | float = math.pi
    with_other_cones: Sequence[Floats] = ()
    """The central weight for each variation of the inner cone, where that can change it."""


@dataclass(frozen=True)
class Theory:
    densities: tuple[Density, Density, Density]
    """By leg."""
    alpha: float
    alpha_s: StrongCoupling
    factors: tuple[float, float, float]
    """μR, μF and μfrag over the scale."""
    soft_cut: float
    collinear_cut: float


class AtScales:
    """The theory at each point's scales. Arrays are by point and variation."""

    def __init__(self, theory: Theory, hard: Hard, scale: Floats) -> None:
        self.theory, self.hard = theory, hard
        varied = 2 * (np.log(scale)[:, np.newaxis] + np.log(VARIATIONS))
        renormalisation, beams, final = (varied + 2 * math.log(f) for f in theory.factors)
        self.log_renormalisation = renormalisation
        self.log_factorisation = beams, beams, final
        self.alpha_s = theory.alpha_s(renormalisation)
        in_beams = theory.densities[FIRST].at_scales(beams)
        self._stencils = in_beams, in_beams, theory.densities[FINAL].at_scales(final)

    def density(self, leg: int, fraction: Floats) -> Floats:
        return self.theory.densities[leg](fraction, self._stencils[leg])

    def rate(self, s: Floats) -> Floats:
        """What turns |M|² / e² g² and the densities into pb per dpT² dyγ dyj d ln pTh."""
        return (PICOBARN_GEV2 * math.pi * self.theory.alpha / s**2)[:, np.newaxis] * self.alpha_s

    @cached_property
    def born_densities(self) -> list[Floats]:
        return [self.density(leg, self.hard.fractions[leg]) for leg in LEGS]

    @cached_property
    def born_luminosities(self) -> Floats:
        return luminosities(*self.born_densities)

    @cached_property
    def born_rate(self) -> Floats:
        return self.rate(self.hard.born.s)

    def born(self, luminosity: Floats, factor: Floats | float = 1.0) -> Floats:
        """The 2 → 2 cross section. `factor` may differ by point and channel."""
        return self.born_rate * _sum_channels(luminosity, self.hard.born.tree * factor)

    def born_with(self, leg: int, density: Floats) -> Floats:
        """The 2 → 2 cross section with another density on one leg."""
        densities = [density if other == leg else self.born_densities[other] for other in LEGS]
        return self.born(luminosities(*densities))

    def fractions_with(self, leg: int, fraction: Floats) -> tuple[Floats, ...]:
        return tuple(fraction if other == leg else self.hard.fractions[other] for other in LEGS)


@compiled
def _sum_channels(luminosity: Floats, amplitudes: Floats) -> Floats:
    result = np.zeros((len(luminosity), luminosity.shape[1]))
    for row in range(len(luminosity)):
        for scale in range(luminosity.shape[1]):
            for channel in range(3):
                result[row, scale] += luminosity[row, scale, channel] * amplitudes[row, channel]
    return result
