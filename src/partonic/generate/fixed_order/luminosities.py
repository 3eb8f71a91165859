"""The parton channels of a b → γ j (k): the sums over flavours that the coefficients multiply.

Q is a quark's charge, and q is any quark or antiquark. A name has the initial state and then j.
"""

import numpy as np

from partonic.numeric import Floats, Ints, compiled_in_any_order
from partonic.sets.qcd import CHARGES, FLAVOURS, GLUON, PHOTON, SLOTS

# With one quark line, each times Q². The first three have a Born term.
QG_Q, GQ_Q, QQ_G, QG_G, GQ_G, GG_Q = range(6)
# With two lines, in threes: times the first line's Q², the product of both charges, and the
# second's Q². The first line is a's. It ends in j, or b's does, or a and b annihilate.
A_TO_J, B_TO_J, ANNIHILATION = (6, 9, 10), (11, 12, 7), (8, 13, 14)
# Most terms have only the channels with a collinear limit, which therefore come first.
COLLINEAR_CHANNELS = 9
# The interference for equal flavours, each times Q²: q q → q, q q̄ → q and q q̄ → q̄.
EQUAL, OPPOSITE_A, OPPOSITE_B = 15, 16, 17
QCD_CHANNELS = 18
# q γ → γ q and γ q → γ q, each times Q⁴.
QA_Q, AQ_Q = 18, 19
CHANNELS = 20


@compiled_in_any_order
def luminosities(first: Floats, second: Floats, final: Floats, rows: Ints, needed: int) -> Floats:
    """By row, variation and channel, from the densities of a, b and j by point and variation."""
    variations, width = (
        first.shape[1],
        COLLINEAR_CHANNELS if needed <= COLLINEAR_CHANNELS else CHANNELS,
    )
    result = np.empty((len(rows) * variations, width))
    # Unsigned indices and no slices, each of which would double the time.
    a, b, d = first.reshape(-1, SLOTS), second.reshape(-1, SLOTS), final.reshape(-1, SLOTS)
    for index in range(len(rows)):
        for scale in range(variations):
            at, to = (
                np.uint64(rows[index] * variations + scale),
                np.uint64(index * variations + scale),
            )
            # Sums over q of densities times the power of Q that ends the name.
            a0 = b0 = d0 = a2 = b2 = d2 = ad2 = bd2 = ab2 = 0.0
            for q in range(FLAVOURS):
                bar, square = 2 * GLUON - q, CHARGES[q] ** 2
                aq, bq, dq = a[at, q], b[at, q], d[at, q]
                a_bar, b_bar, d_bar = a[at, bar], b[at, bar], d[at, bar]
                a0, a2 = a0 + (aq + a_bar), a2 + square * (aq + a_bar)
                b0, b2 = b0 + (bq + b_bar), b2 + square * (bq + b_bar)
                d0, d2 = d0 + (dq + d_bar), d2 + square * (dq + d_bar)
                ad2 += square * (aq * dq + a_bar * d_bar)
                bd2 += square * (bq * dq + b_bar * d_bar)
                ab2 += square * (aq * b_bar + a_bar * bq)
            ag, bg, dg = a[at, GLUON], b[at, GLUON], d[at, GLUON]
            result[to, QG_Q], result[to, QG_G] = ad2 * bg, a2 * bg * dg
            result[to, GQ_Q], result[to, GQ_G] = ag * bd2, ag * b2 * dg
            result[to, QQ_G], result[to, GG_Q] = ab2 * dg, ag * bg * d2
            result[to, A_TO_J[0]], result[to, B_TO_J[2]] = ad2 * b0, a0 * bd2
            result[to, ANNIHILATION[0]] = ab2 * d0
            if width == COLLINEAR_CHANNELS:
                continue

            a1 = b1 = d1 = ad0 = ad1 = ad4 = bd0 = bd1 = bd4 = ab0 = ab1 = 0.0
            equal = same = other = 0.0
            for q in range(FLAVOURS):
                bar, charge, square = 2 * GLUON - q, CHARGES[q], CHARGES[q] ** 2
                aq, bq, dq = a[at, q], b[at, q], d[at, q]
                a_bar, b_bar, d_bar = a[at, bar], b[at, bar], d[at, bar]
                a1, b1 = a1 + charge * (aq - a_bar), b1 + charge * (bq - b_bar)
                d1 += charge * (dq - d_bar)
                one, two = aq * dq, a_bar * d_bar
                ad0, ad1 = ad0 + (one + two), ad1 + charge * (one - two)
                ad4, equal = (
                    ad4 + square**2 * (one + two),
                    equal + square * (one * bq + two * b_bar),
                )
                one, two = bq * dq, b_bar * d_bar
                bd0, bd1 = bd0 + (one + two), bd1 + charge * (one - two)
                bd4 += square**2 * (one + two)
                one, two = aq * b_bar, a_bar * bq
                ab0, ab1 = ab0 + (one + two), ab1 + charge * (one - two)
                same += square * (one * dq + two * d_bar)
                other += square * (one * d_bar + two * dq)
            result[to, A_TO_J[1]], result[to, A_TO_J[2]] = ad1 * b1, ad0 * b2
            result[to, B_TO_J[0]], result[to, B_TO_J[1]] = a2 * bd0, a1 * bd1
            result[to, ANNIHILATION[1]], result[to, ANNIHILATION[2]] = ab1 * d1, ab0 * d2
            result[to, EQUAL], result[to, OPPOSITE_A], result[to, OPPOSITE_B] = equal, same, other
            result[to, QA_Q], result[to, AQ_Q] = ad4 * b[at, PHOTON], a[at, PHOTON] * bd4
    return result.reshape(len(rows), variations, width)
