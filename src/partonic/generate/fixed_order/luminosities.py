"""The parton channels of a b → γ j (k): the sums over flavours that the coefficients multiply.

Q is a quark's charge, and q is any quark or antiquark. A name has the initial state and then j.
"""

import numpy as np

from partonic.numeric import Floats, Ints, compiled
from partonic.sets.qcd import CHARGES, GLUON, PHOTON

# With one quark line, each times Q². The first three have a Born term.
QG_Q, GQ_Q, QQ_G, QG_G, GQ_G, GG_Q = range(6)
# With two lines, in threes: times the first line's Q², the product of both charges, and the
# second's Q². The first line is a's. It ends in j, or b's does, or a and b annihilate.
A_TO_J, B_TO_J, ANNIHILATION = 6, 9, 12
# The interference for equal flavours, each times Q²: q q → q, q q̄ → q and q q̄ → q̄.
EQUAL, OPPOSITE_A, OPPOSITE_B = 15, 16, 17
QCD_CHANNELS = 18
# q γ → γ q and γ q → γ q, each times Q⁴.
QA_Q, AQ_Q = 18, 19
CHANNELS = 20


@compiled
def luminosities(first: Floats, second: Floats, final: Floats, rows: Ints) -> Floats:
    """By row, variation and channel, from the densities of a, b and j by point and variation."""
    result = np.empty((len(rows), first.shape[1], CHANNELS))
    for index, row in enumerate(rows.view(np.uint64)):
        for scale in range(first.shape[1]):
            # Sums over q of densities times the power of Q that ends the name.
            a0 = a1 = a2 = b0 = b1 = b2 = d0 = d1 = d2 = ad4 = bd4 = 0.0
            ad0 = ad1 = ad2 = bd0 = bd1 = bd2 = ab0 = ab1 = ab2 = equal = same = other = 0.0
            for quark in range(PHOTON):
                if quark == GLUON:
                    continue
                charge, square, anti = CHARGES[quark], CHARGES[quark] ** 2, 2 * GLUON - quark
                a, b = first[row, scale, quark], second[row, scale, quark]
                d = final[row, scale, quark]
                ad, bd, ab = a * d, b * d, a * second[row, scale, anti]
                a0, a1, a2 = a0 + a, a1 + charge * a, a2 + square * a
                b0, b1, b2 = b0 + b, b1 + charge * b, b2 + square * b
                d0, d1, d2 = d0 + d, d1 + charge * d, d2 + square * d
                ad0, ad1, ad2 = ad0 + ad, ad1 + charge * ad, ad2 + square * ad
                bd0, bd1, bd2 = bd0 + bd, bd1 + charge * bd, bd2 + square * bd
                ab0, ab1, ab2 = ab0 + ab, ab1 + charge * ab, ab2 + square * ab
                ad4, bd4 = ad4 + square**2 * ad, bd4 + square**2 * bd
                equal, same = equal + square * ad * b, same + square * ab * d
                other += square * ab * final[row, scale, anti]
            ag, bg = first[row, scale, GLUON], second[row, scale, GLUON]
            dg = final[row, scale, GLUON]
            values = (
                *(ad2 * bg, ag * bd2, ab2 * dg, a2 * bg * dg, ag * b2 * dg, ag * bg * d2),
                *(ad2 * b0, ad1 * b1, ad0 * b2, a2 * bd0, a1 * bd1, a0 * bd2),
                *(ab2 * d0, ab1 * d1, ab0 * d2, equal, same, other),
                *(ad4 * second[row, scale, PHOTON], first[row, scale, PHOTON] * bd4),
            )
            for channel in range(CHANNELS):
                result[index, scale, channel] = values[channel]
    return result
