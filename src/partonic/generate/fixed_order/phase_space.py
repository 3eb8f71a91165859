"""Maps uniform numbers to momenta inside an analysis' acceptance."""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np

from partonic.analysis.schema import Frixione, PhysicsObject, Window
from partonic.generate.fixed_order.kinematics import Emission, Hard
from partonic.numeric import Floats, Ints

DIMENSIONS = 7
PHOTON_PT, PHOTON_ETA, PARTON_ETA, HADRON_PT, ENERGY, POLAR, AZIMUTH = range(DIMENSIONS)
# The first map has 2 → 2 kinematics. The others put an emission near what they are named for.
BORN, BEAMS, PARTON, PHOTON = MAPS = range(4)

PARTON_CONE = 1.2
# How far, in ln pT, the photon's map reaches below the isolation's limit.
BELOW_LIMIT = 3.0


@dataclass(frozen=True)
class PhaseSpace:
    """Its points are in the centre-of-mass frame."""

    sqrt_s: float
    photon: PhysicsObject
    hadron: PhysicsObject | None
    rapidity: float = 0.0
    """Of the centre of mass, in the frame of the objects' cuts."""

    def two_to_two(self, u: Floats) -> tuple[Hard, Floats]:
        """The points, and their volume in dpT² dyγ dyj d ln pTh."""
        pt, photon_eta, parton_eta, volume = self._photon_and_parton(u)
        hadron_pt, hadron_volume = self._hadron_pt(u, pt)
        return Hard(self.sqrt_s, pt, photon_eta, parton_eta, hadron_pt), volume * hadron_volume

    def two_to_three(self, u: Floats, choice: Ints, cone: Frixione) -> tuple[Emission, Floats]:
        """The points, and their volume with d ln r² dΔy dΔφ/2π, shared among the maps."""
        pt, photon_eta, parton_eta, volume = self._photon_and_parton(u)
        to_photon = photon_eta - parton_eta
        # r = (v / (1 − v))² for uniform v, up to where j would be too soft to count.
        root = np.ones_like(pt) if self.hadron is None else np.sqrt(1 + pt / self.hadron.pt[0])
        reach = root / (1 + root)
        v = u[ENERGY] * reach
        ratio = (v / (1 - v)) ** 2

        near_photon = choice == PHOTON
        power = max(1.0, 1 / (2 * cone.exponent))
        radius = np.where(near_photon, cone.radius * u[POLAR] ** power, PARTON_CONE * u[POLAR])
        ratio = np.where(near_photon, np.exp(-_depth(radius, cone) * (1 - u[ENERGY])), ratio)
        angle = np.pi * (2 * u[AZIMUTH] - 1)
        delta_eta = radius * np.cos(angle) + near_photon * to_photon
        delta_phi = radius * np.sin(angle) - near_photon * np.copysign(np.pi, angle)
        width = 0.6 * np.log(self.sqrt_s / pt * (1 + 1 / ratio))
        anywhere = np.clip(width * np.arctanh(2 * u[POLAR] - 1), -100, 100)
        delta_eta = np.where(choice == BEAMS, anywhere, delta_eta)
        delta_phi = np.where(choice == BEAMS, angle, delta_phi)

        # The maps' densities in d ln r dΔy dΔφ/2π. The map's own radius is exact.
        from_parton = np.sqrt(delta_eta**2 + delta_phi**2)
        from_photon = np.sqrt((delta_eta - to_photon) ** 2 + (np.pi - np.abs(delta_phi)) ** 2)
        from_photon = np.where(near_photon, radius, from_photon)
        of_ratio = np.sqrt(ratio) / (1 + np.sqrt(ratio)) ** 2 / (2 * reach)
        density = of_ratio / (2 * width * np.cosh(delta_eta / width) ** 2)
        density += of_ratio * (from_parton <= PARTON_CONE) / (PARTON_CONE * from_parton)
        depth = _depth(from_photon, cone)
        inside = near_photon | (from_photon <= cone.radius) & (ratio <= 1) & (
            np.log(ratio) >= -depth
        )
        density += (
            inside * (from_photon / cone.radius) ** (1 / power) / (power * from_photon**2 * depth)
        )

        recoil = pt / np.sqrt(1 + ratio * (ratio + 2 * np.cos(delta_phi)) + 1e-15)
        hadron_pt, hadron_volume = self._hadron_pt(u, np.maximum(pt, recoil))
        hard = Hard(self.sqrt_s, pt, photon_eta, parton_eta, hadron_pt)
        return Emission(hard, ratio, delta_eta, delta_phi), 2 * volume * hadron_volume / density

    def _photon_and_parton(self, u: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        lower, upper = self.photon.pt[0] ** -2, min(self.photon.pt[1], self.sqrt_s / 2) ** -2
        pt = 1 / np.sqrt(lower + (upper - lower) * u[PHOTON_PT])
        windows = self._windows(self.photon)
        photon_eta, photon_volume = _rapidity(u[PHOTON_ETA], windows, self.sqrt_s / pt)
        if self.hadron is None:
            # Also with a jet, since the softer parton may be the one in its acceptance.
            parton = _rapidity(u[PARTON_ETA], [(-math.inf, math.inf)], 2 * self.sqrt_s / pt)
        else:
            room = np.full_like(pt, self.sqrt_s / self.hadron.pt[0])
            parton = _rapidity(u[PARTON_ETA], self._windows(self.hadron), room)
        return pt, photon_eta, parton[0], (lower - upper) * pt**4 * photon_volume * parton[1]

    def _windows(self, item: PhysicsObject) -> list[Window]:
        return [(lower - self.rapidity, upper - self.rapidity) for lower, upper in item.eta_windows]

    def _hadron_pt(self, u: Floats, parton_pt: Floats) -> tuple[Floats | None, Floats | float]:
        if self.hadron is None:
            return None, 1.0
        lower, upper = self.hadron.pt[0], min(self.hadron.pt[1], self.sqrt_s / 2)
        span = np.log(np.clip(parton_pt, lower, upper) / lower)
        return lower * np.exp(span * u[HADRON_PT]), span


def _rapidity(u: Floats, windows: list[Window], room: Floats) -> tuple[Floats, Floats]:
    """Uniform inside the windows, and inside |y| ≤ ln(room) beyond which the energy runs out."""
    limit = np.log(room)
    inside = [[np.clip(end, -limit, limit) for end in window] for window in windows]
    length = reduce(add, (upper - lower for lower, upper in inside))
    rapidity = inside[0][0] + length * u
    for (_, end), (start, _) in pairwise(inside):
        rapidity += (start - end) * (rapidity > end)
    return rapidity, length


def _depth(radius: Floats, cone: Frixione) -> Floats:
    """−ln r of the softest emission that the photon's map puts at this distance."""
    limit = math.log(cone.epsilon) + 2 * cone.exponent * np.log(radius / cone.radius)
    return np.asarray(np.clip(BELOW_LIMIT - limit, BELOW_LIMIT, 80.0))
