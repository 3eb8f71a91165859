"""The tree-level processes a b → γ j k, summed over flavours, where j is the parton that fragments.

The compact forms are those of Berends, Kleiss, De Causmaecker, Gastmans and Wu, Phys. Lett. B103
(1981) 124, with a photon for one gluon. All momenta count as outgoing, so that one expression
serves every crossing: s[m, n] = 2 p_m·p_n, which is negative if one of the two is incoming.
"""

import numpy as np

from partonic.numeric import Floats, compiled
from partonic.sets.qcd import CHARGES, COLOURS, GLUON, PHOTON

A, B, J, K, GAMMA = range(5)
PAIRS = tuple((m, n) for m in range(5) for n in range(m + 1, 5))


@compiled
def _two_gluons(s: Floats, quark: int, antiquark: int, one: int, two: int) -> float:
    """0 → q q̄ g g γ, summed over spins and colours."""
    a1, a2, a3 = s[quark, one], s[quark, two], s[quark, GAMMA]
    b1, b2, b3 = s[antiquark, one], s[antiquark, two], s[antiquark, GAMMA]
    helicities = a1 * b1 * (a1**2 + b1**2) + a2 * b2 * (a2**2 + b2**2) + a3 * b3 * (a3**2 + b3**2)
    colours = COLOURS * (a1 * b2 + a2 * b1) / s[one, two] - s[quark, antiquark] / COLOURS
    return 32 * helicities * colours / (a1 * b1 * a2 * b2 * a3 * b3)  # type: ignore[no-any-return]


@compiled
def _currents(s: Floats, q1: int, a1: int, q2: int, a2: int) -> tuple[float, float, float]:
    """The photon's emission from two quark lines: the coefficients of Q1², Q1 Q2 and Q2²."""
    u1, v1, u2, v2 = 2 / s[q1, GAMMA], 2 / s[a1, GAMMA], 2 / s[q2, GAMMA], 2 / s[a2, GAMMA]
    mixed = u1 * (s[q1, a2] * v2 - s[q1, q2] * u2) + v1 * (s[a1, q2] * u2 - s[a1, a2] * v2)
    return s[q1, a1] * u1 * v1, mixed, s[q2, a2] * u2 * v2


@compiled
def _two_lines(s: Floats, q1: int, a1: int, q2: int, a2: int) -> tuple[float, float, float]:
    """0 → q q̄ q′ q̄′ γ, summed over spins and colours, by powers of the charges."""
    squares = s[q1, q2] ** 2 + s[a1, a2] ** 2 + s[q1, a2] ** 2 + s[a1, q2] ** 2
    exchange = 8 * squares / (s[q1, a1] * s[q2, a2])
    first, mixed, second = _currents(s, q1, a1, q2, a2)
    return exchange * first, exchange * mixed, exchange * second


@compiled
def _interference(s: Floats, q1: int, a1: int, q2: int, a2: int) -> float:
    """What equal flavours add to the two ways of joining the lines."""
    direct, crossed = s[q1, a1] * s[q2, a2], s[q1, a2] * s[q2, a1]
    squares = s[q1, q2] ** 2 + s[a1, a2] ** 2
    exchange = squares * (direct + crossed - s[q1, q2] * s[a1, a2]) / (direct * crossed)
    first, mixed, second = _currents(s, q1, a1, q2, a2)
    return 8 / COLOURS * exchange * (first + mixed + second)  # type: ignore[no-any-return]


@compiled
def real_emission(invariants: Floats, first: Floats, second: Floats, final: Floats) -> Floats:
    """Σ |M|² × the densities of a, b and j, averaged over the initial state and without e² g⁴.

    `invariants` has a row per entry of PAIRS. Identical partons need no factor 1/2, because
    either of them may be j.
    """
    result = np.empty((len(first), first.shape[1]))
    s = np.zeros((5, 5))
    for row in range(len(first)):
        for index, (m, n) in enumerate(PAIRS):
            s[m, n] = s[n, m] = invariants[index, row]
        # Named by the initial state, then by j.
        qg_q, qg_g = -_two_gluons(s, A, J, B, K) / 96, -_two_gluons(s, A, K, B, J) / 96
        gq_q, gq_g = -_two_gluons(s, B, J, A, K) / 96, -_two_gluons(s, B, K, A, J) / 96
        gg_q, qq_g = _two_gluons(s, J, K, A, B) / 256, _two_gluons(s, A, B, J, K) / 36
        from_a, from_b = _two_lines(s, J, A, K, B), _two_lines(s, K, A, J, B)
        created = _two_lines(s, B, A, J, K)
        equal = _interference(s, J, A, K, B)
        opposite_a, opposite_b = _interference(s, J, A, B, K), _interference(s, K, A, B, J)

        for scale in range(first.shape[1]):
            # Sums over quarks and antiquarks of densities times the 0th, 1st or 2nd power of Q.
            a0 = a1 = a2 = b0 = b1 = b2 = d0 = d1 = d2 = 0.0
            ad0 = ad1 = ad2 = bd0 = bd1 = bd2 = ab0 = ab1 = ab2 = interfering = 0.0
            for quark in range(PHOTON):
                if quark == GLUON:
                    continue
                charge, square = CHARGES[quark], CHARGES[quark] ** 2
                a, b, d = (
                    first[row, scale, quark],
                    second[row, scale, quark],
                    final[row, scale, quark],
                )
                ad, bd, ab = a * d, b * d, a * second[row, scale, 2 * GLUON - quark]
                a0, a1, a2 = a0 + a, a1 + charge * a, a2 + square * a
                b0, b1, b2 = b0 + b, b1 + charge * b, b2 + square * b
                d0, d1, d2 = d0 + d, d1 + charge * d, d2 + square * d
                ad0, ad1, ad2 = ad0 + ad, ad1 + charge * ad, ad2 + square * ad
                bd0, bd1, bd2 = bd0 + bd, bd1 + charge * bd, bd2 + square * bd
                ab0, ab1, ab2 = ab0 + ab, ab1 + charge * ab, ab2 + square * ab
                opposite = opposite_a * d + opposite_b * final[row, scale, 2 * GLUON - quark]
                interfering += square * (equal * ad * b + ab * opposite)
            four_quarks = (
                (from_a[0] * ad2 * b0 + from_a[1] * ad1 * b1 + from_a[2] * ad0 * b2)
                + (from_b[0] * a2 * bd0 + from_b[1] * a1 * bd1 + from_b[2] * a0 * bd2)
                + (created[0] * ab2 * d0 + created[1] * ab1 * d1 + created[2] * ab0 * d2)
                + interfering
            )
            ag, bg, dg = (
                first[row, scale, GLUON],
                second[row, scale, GLUON],
                final[row, scale, GLUON],
            )
            result[row, scale] = (
                bg * (qg_q * ad2 + qg_g * a2 * dg)
                + ag * (gq_q * bd2 + gq_g * b2 * dg)
                + gg_q * ag * bg * d2
                + qq_g * ab2 * dg
                + four_quarks / 36
            )
    return result
