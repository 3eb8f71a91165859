"""The Altarelli-Parisi kernels in 4 − 2ε dimensions, P + ε P′.

A kernel is four rows: the daughter with the fraction ζ and its parent are q q, q g, g q and g g.
"""

import numpy as np

from partonic.generate.fixed_order.born import BORN_CHANNELS, IS_GLUON
from partonic.generate.fixed_order.luminosities import (
    A_TO_J,
    ANNIHILATION,
    B_TO_J,
    GG_Q,
    GQ_G,
    QG_G,
)
from partonic.numeric import Floats, compiled
from partonic.sets.qcd import CA, CF, TR

QQ, QG, GQ, GG = range(4)
# By leg: the Born channels, and then what each becomes when a quark and a gluon change roles.
SPLIT_CHANNELS = np.hstack(
    [
        [BORN_CHANNELS] * 3,
        [[GG_Q, B_TO_J[2], GQ_G], [A_TO_J[0], GG_Q, QG_G], [QG_G, GQ_G, ANNIHILATION[0]]],
    ]
)
# The parton of the Born process is the daughter in a beam, and the parent in the final state.
_KERNELS = np.hstack(
    [np.where(IS_GLUON, GG, QQ), np.where(IS_GLUON, [[GQ], [GQ], [QG]], [[QG], [QG], [GQ]])]
)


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
def split(kernel: Floats, born: Floats, leg: int) -> Floats:
    """Born terms after a splitting on one leg, by point and for each of `SPLIT_CHANNELS[leg]`."""
    result = np.empty((len(born), 2 * born.shape[1]))
    for row in range(len(born)):
        for column in range(result.shape[1]):
            result[row, column] = kernel[_KERNELS[leg, column], row] * born[row, column % 3]
    return result
