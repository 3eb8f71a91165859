"""The 2 → 2 processes at tree level and at one loop.

Arrays have a last axis over the channels q g → γ q, g q → γ q and q q̄ → γ g, where q is any quark
or antiquark. Squared amplitudes are averaged over the initial state, and lack e² Q² g².
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partonic.generate.fixed_order.luminosities import GQ_Q, QG_Q, QQ_G
from partonic.numeric import Floats
from partonic.sets.qcd import CA, CF, COLOURS, GAMMA_GLUON, GAMMA_QUARK

BORN_CHANNELS = np.array([QG_Q, GQ_Q, QQ_G])
# By channel, whether parton a, b or the outgoing j is the gluon.
IS_GLUON = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]], dtype=bool)
CASIMIR_A, CASIMIR_B, CASIMIR_J = CASIMIRS = np.where(IS_GLUON, CA, CF)
GAMMAS = np.where(IS_GLUON, GAMMA_GLUON, GAMMA_QUARK)
# One over the initial spins and colours, with a sign for a quark that is crossed to the end.
AVERAGE = np.array([-1 / 96, -1 / 96, 1 / 36])
SUMMED = 4 * (COLOURS**2 - 1)
# q γ → γ q over q g → γ q: a colour factor, with e² Q² in place of g².
COMPTON_COLOUR = 2 * COLOURS


@dataclass(frozen=True)
class Born:
    """a b → γ j, by its invariants s = (a + b)², t = (a − γ)² and u = (b − γ)²."""

    s: Floats
    t: Floats
    u: Floats

    @cached_property
    def _crossed(self) -> tuple[Floats, Floats, Floats]:
        """The invariants of the quark pair, and of the gluon with each quark."""
        s, t, u = self.s, self.t, self.u
        return np.stack([u, t, s], -1), np.stack([s, s, t], -1), np.stack([t, u, u], -1)

    @cached_property
    def tree(self) -> Floats:
        _, first, second = self._crossed
        return np.asarray(SUMMED * AVERAGE * (first / second + second / first))

    def loop(self, log_scale: Floats) -> tuple[float, Floats, Floats]:
        """2 Re(M0* M1) / |M0|² in units of αs/2π: the coefficients of 1/ε², 1/ε and 1.

        The 't Hooft-Veltman scheme, MS-bar renormalised at ln μ² = `log_scale`, with the factor
        (4π)^ε / Γ(1 − ε) taken out. From Ellis, Ross and Terrano, Nucl. Phys. B178 (1981) 421, for
        a real photon; also Aurenche et al., Nucl. Phys. B286 (1987) 553.
        """
        pair, first, second = self._crossed
        log_pair, log_first, log_second = (
            np.log(np.abs(value)) - log_scale[..., np.newaxis] - 1j * math.pi * (value > 0)
            for value in (pair, first, second)
        )
        double = -(2 * CF + CA)
        single = CA * (log_first + log_second) - log_pair / COLOURS
        single = single - 2 * GAMMA_QUARK - GAMMA_GLUON
        universal = (
            (2 * CA - 1 / COLOURS) * math.pi**2 / 6
            + (CA - CF) * math.pi**2 / 3
            - 7 * CF
            + log_pair**2 / (2 * COLOURS)
            - CA * log_first * log_second
        )
        rest = 2 * log_pair / COLOURS
        for invariant, other, log_invariant in (
            (first, second, log_first),
            (second, first, log_second),
        ):
            box = (log_pair - log_invariant) ** 2 + math.pi**2
            rest = rest + log_invariant * (CF * (other - 2 * pair) / invariant - CA)
            rest = rest - (pair**2 + invariant**2) / (invariant * other) * box / (2 * COLOURS)
        return double, single.real, (universal + rest / (first / second + second / first)).real
