"""The tree-level processes a b → γ j k, where j is the parton that fragments.

The compact forms are those of Berends, Kleiss, De Causmaecker, Gastmans and Wu, Phys. Lett. B103
(1981) 124, with a photon for one gluon. All momenta count as outgoing, so that one expression
serves every crossing: s[m, n] = 2 p_m·p_n, which is negative if one of the two is incoming.
"""

import numpy as np

from partonic.generate.fixed_order.luminosities import (
    A_TO_J,
    ANNIHILATION,
    B_TO_J,
    EQUAL,
    GG_Q,
    GQ_G,
    GQ_Q,
    OPPOSITE_A,
    OPPOSITE_B,
    QCD_CHANNELS,
    QG_G,
    QG_Q,
    QQ_G,
)
from partonic.numeric import Floats, compiled
from partonic.sets.qcd import COLOURS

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
def real_emission(invariants: Floats, factor: Floats) -> Floats:
    """By point and channel: |M|² times `factor`, averaged over the initial state and without e² g⁴.

    `invariants` has a row per entry of PAIRS. Identical partons need no factor 1/2, because
    either of them may be j.
    """
    result = np.empty((len(factor), QCD_CHANNELS))
    s = np.zeros((5, 5))
    for row in range(len(factor)):
        for index, (m, n) in enumerate(PAIRS):
            s[m, n] = s[n, m] = invariants[index, row]
        squared, quark_gluon, quarks = result[row], -factor[row] / 96, factor[row] / 36
        squared[QG_Q] = quark_gluon * _two_gluons(s, A, J, B, K)
        squared[QG_G] = quark_gluon * _two_gluons(s, A, K, B, J)
        squared[GQ_Q] = quark_gluon * _two_gluons(s, B, J, A, K)
        squared[GQ_G] = quark_gluon * _two_gluons(s, B, K, A, J)
        squared[GG_Q] = factor[row] / 256 * _two_gluons(s, J, K, A, B)
        squared[QQ_G] = quarks * _two_gluons(s, A, B, J, K)
        from_a, from_b = _two_lines(s, J, A, K, B), _two_lines(s, K, A, J, B)
        created = _two_lines(s, B, A, J, K)
        for power in range(3):
            squared[A_TO_J[power]] = quarks * from_a[power]
            squared[B_TO_J[power]] = quarks * from_b[power]
            squared[ANNIHILATION[power]] = quarks * created[power]
        squared[EQUAL] = quarks * _interference(s, J, A, K, B)
        squared[OPPOSITE_A] = quarks * _interference(s, J, A, B, K)
        squared[OPPOSITE_B] = quarks * _interference(s, K, A, B, J)
    return result
