"""Colour factors, flavours and the running coupling, for five massless quarks."""

import math

import numpy as np

from partonic.numeric import Floats

COLOURS = 3
FLAVOURS = 5
CA = float(COLOURS)
CF = (COLOURS**2 - 1) / (2 * COLOURS)
TR = 0.5
GAMMA_QUARK = 1.5 * CF
GAMMA_GLUON = 11 / 6 * CA - 2 / 3 * TR * FLAVOURS

Z_MASS = 91.1876
PICOBARN_GEV2 = 0.3893793721e9

# The order of partons in every array of densities. Reversing the first 11 conjugates the charges.
PARTONS = (-5, -4, -3, -2, -1, 21, 1, 2, 3, 4, 5, 22)
GLUON, PHOTON, SLOTS = 5, 11, 12
CONJUGATE = [*range(PHOTON - 1, -1, -1), PHOTON]
CHARGES = np.array([1, -2, 1, -2, 1, 0, -1, 2, -1, 2, -1, 0]) / 3

# The coupling's table, in ln(μ²/GeV²) from 0.
STEP = 0.005
LARGEST_LOG_SCALE = 30


class StrongCoupling:
    """The exact solution of the two-loop running from αs(MZ), frozen below 1 GeV.

    >>> round(float(StrongCoupling(0.118)(np.log(10.0**2))), 6)
    0.177874
    """

    def __init__(self, at_z_mass: float) -> None:
        b0 = GAMMA_GLUON / (2 * math.pi)
        ratio = (153 - 19 * FLAVOURS) / (24 * math.pi**2) / b0
        # ln μ² has a closed form in 1/αs, so tabulate that and read it backwards.
        inverse = np.geomspace(0.1, 60.0, 20_000)
        logarithm = np.log((inverse + ratio) / (1 / at_z_mass + ratio))
        log_scales = 2 * math.log(Z_MASS) + (inverse - 1 / at_z_mass - ratio * logarithm) / b0
        self._inverse = np.interp(np.arange(0, LARGEST_LOG_SCALE + 1, STEP), log_scales, inverse)

    def __call__(self, log_scale: Floats) -> Floats:
        """αs at ln μ²."""
        position = np.clip(log_scale, 0, LARGEST_LOG_SCALE) / STEP
        index = position.astype(np.int64)
        below, above = self._inverse[index], self._inverse[index + 1]
        return np.asarray(1 / (below + (position - index) * (above - below)))
