"""Momenta of the 2 → 2 and 2 → 3 processes, in variables that both share.

An event and its counter-events have the same photon, and the same pT and rapidity of the hadron.
The photon is at azimuth 0.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partonic.generate.fixed_order.born import Born
from partonic.generate.fixed_order.real import GAMMA, PAIRS, A, B, J, K
from partonic.numeric import Floats

Momentum = tuple[Floats, Floats, Floats]
"""pT, rapidity and azimuth."""


@dataclass(frozen=True)
class Hard:
    """The photon, the rapidity of the parton j that fragments, and the hadron's pT, if any."""

    sqrt_s: float
    photon_pt: Floats
    photon_eta: Floats
    parton_eta: Floats
    hadron_pt: Floats | None

    @cached_property
    def fractions(self) -> tuple[Floats, Floats, Floats]:
        """x1, x2 and z of the 2 → 2 process."""
        photon, parton = np.exp(self.photon_eta), np.exp(self.parton_eta)
        x1 = self.photon_pt / self.sqrt_s * (photon + parton)
        z = np.full_like(x1, 0.5) if self.hadron_pt is None else self.hadron_pt / self.photon_pt
        return x1, x1 / (photon * parton), z

    @cached_property
    def beam_scales(self) -> tuple[Floats, Floats]:
        """2 p_a·p_j / pT and 2 p_b·p_j / pT, whose product is s."""
        ratio = np.exp(self.photon_eta - self.parton_eta)
        return self.photon_pt * (1 + ratio), self.photon_pt * (1 + 1 / ratio)

    @cached_property
    def born(self) -> Born:
        first, second = self.beam_scales
        return Born(first * second, -self.photon_pt * second, -self.photon_pt * first)


@dataclass(frozen=True)
class Emission:
    """A second parton k, relative to j: the ratio of their pT, and their Δy and Δφ."""

    hard: Hard
    ratio: Floats
    delta_eta: Floats
    delta_phi: Floats

    @cached_property
    def distance(self) -> Floats:
        return np.sqrt(self.delta_eta**2 + self.delta_phi**2)

    @cached_property
    def separation(self) -> Floats:
        """cosh Δy − cos Δφ."""
        return _separation(self.delta_eta, self.delta_phi)

    @cached_property
    def momenta(self) -> dict[int, Momentum]:
        hard = self.hard
        along, across = 1 + self.ratio * np.cos(self.delta_phi), self.ratio * np.sin(self.delta_phi)
        pt, phi = hard.photon_pt / np.sqrt(along**2 + across**2), np.pi - np.arctan2(across, along)
        return {
            J: (pt, hard.parton_eta, phi),
            K: (self.ratio * pt, hard.parton_eta + self.delta_eta, phi + self.delta_phi),
            GAMMA: (hard.photon_pt, hard.photon_eta, np.zeros_like(phi)),
        }

    @cached_property
    def _light_cone(self) -> tuple[dict[int, Floats], dict[int, Floats]]:
        plus = {n: pt * np.exp(eta) for n, (pt, eta, _) in self.momenta.items()}
        return plus, {n: self.momenta[n][0] ** 2 / plus[n] for n in plus}

    @cached_property
    def fractions(self) -> tuple[Floats, Floats, Floats]:
        """x1, x2 and z of the 2 → 3 process."""
        x1, x2 = ((side[J] + side[K] + side[GAMMA]) / self.hard.sqrt_s for side in self._light_cone)
        hadron_pt = self.hard.hadron_pt
        return x1, x2, (1 + self.ratio) / 2 if hadron_pt is None else hadron_pt / self.momenta[J][0]

    @cached_property
    def invariants(self) -> Floats:
        """A row per entry of PAIRS, each from products alone, so exact near every singularity."""
        first, second = (x * self.hard.sqrt_s for x in self.fractions[:2])
        plus, minus = self._light_cone
        s = {(A, B): first * second}
        for n, (pt, eta, phi) in self.momenta.items():
            s[A, n], s[B, n] = -first * minus[n], -second * plus[n]
            if n != GAMMA:
                s[n, GAMMA] = (
                    2 * pt * self.hard.photon_pt * _separation(eta - self.hard.photon_eta, phi)
                )
        s[J, K] = 2 * self.momenta[J][0] * self.momenta[K][0] * self.separation
        return np.array([s[pair] for pair in PAIRS])


def _separation(delta_eta: Floats, delta_phi: Floats) -> Floats:
    return np.asarray(2 * (np.sinh(delta_eta / 2) ** 2 + np.sin(delta_phi / 2) ** 2))
