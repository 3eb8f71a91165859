"""The Altarelli-Parisi kernels in 4 − 2ε dimensions, P + ε P′, applied to densities.

A kernel is four rows: the daughter with the fraction ζ and its parent are q q, q g, g q and g g.
"""

import numpy as np

from partonic.numeric import Floats, compiled
from partonic.sets.qcd import CA, CF, GLUON, PHOTON, TR


def kernels(zeta: Floats, rest: Floats) -> Floats:
    """(1 − ζ) P(ζ). `rest` is 1 − ζ, given apart so that it keeps its precision."""
    return np.array(
        [
            CF * (1 + zeta**2),
            TR * (zeta**2 + rest**2) * rest,
            CF * (1 + rest**2) * rest / zeta,
            2 * CA * (1 - zeta * rest) ** 2 / zeta,
        ]
    )


def epsilon_kernels(zeta: Floats, rest: Floats) -> Floats:
    """(1 − ζ) P′(ζ)."""
    return np.array([-CF * rest, -2 * TR * zeta * rest, -CF * zeta, 0 * zeta]) * rest


@compiled
def split(kernel: Floats, densities: Floats, incoming: bool) -> Floats:
    """The density of the parton in the 2 → 2 process: the daughter if incoming, else the parent."""
    to_quark, to_gluon = (1, 2) if incoming else (2, 1)
    result = np.zeros_like(densities)
    for row in range(len(densities)):
        for scale in range(densities.shape[1]):
            gluon, quarks = densities[row, scale, GLUON], 0.0
            for parton in range(PHOTON):
                density = densities[row, scale, parton]
                result[row, scale, parton] = (
                    kernel[0, row] * density + kernel[to_quark, row] * gluon
                )
                quarks += density if parton != GLUON else 0.0
            result[row, scale, GLUON] = kernel[3, row] * gluon + kernel[to_gluon, row] * quarks
    return result
