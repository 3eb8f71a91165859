"""What a Pythia process is asked to do."""

import math
from dataclasses import dataclass

Window = tuple[float, float]


@dataclass(frozen=True)
class Required:
    """An event is stored if it has such a particle."""

    pdg_ids: tuple[int, ...]
    pt: Window
    eta: tuple[Window, ...]

    def accepts(self, pdg_id: int, pt: float, eta: float) -> bool:
        return (
            pdg_id in self.pdg_ids
            and self.pt[0] <= pt <= self.pt[1]
            and any(lower <= eta <= upper for lower, upper in self.eta)
        )


@dataclass(frozen=True)
class Aim:
    """Where a particle should go, and how much less it promises further away."""

    eta: tuple[Window, ...]
    falloff: float
    """The distance in rapidity over which the chance falls by a factor of e."""

    def chance(self, eta: float) -> float:
        distance = min([max(lower - eta, eta - upper, 0) for lower, upper in self.eta])
        return math.exp(-distance / self.falloff)


@dataclass(frozen=True)
class PythiaJob:
    settings: tuple[str, ...]
    rapidity: float
    """Of the centre of mass, in which Pythia works."""
    wanted: tuple[Required, ...]
    """The photon, and the hadron if there is one."""
    photon: Aim
    recoil: Aim
    """Both as the hard process makes them."""
    settled_photon: Aim
    settled_scale: float
    """Once the shower has come down to this pT, it moves the photon only a little further."""
    particle_pt_min: float
    particle_eta_max: float
    checks_failures: bool
