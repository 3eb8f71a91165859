"""The table of the beams. Its docstrings are part of the manual's reference, as in schema.py."""

import math
from typing import Annotated, Any

from pydantic import model_validator

from partonic.analysis.table import Positive, Table, one_of

BEAM_TOLERANCE = 1e-3
NUCLEI = {
    "d": (1, 2),
    "He3": (2, 3),
    "O": (8, 16),
    "Ne": (10, 20),
    "Al": (13, 27),
    "Cu": (29, 63),
    "Xe": (54, 129),
    "Au": (79, 197),
    "Pb": (82, 208),
    "U": (92, 238),
}
"""Z and A."""
BEAM_IDS = {"p": 2212, "pbar": -2212, "e-": 11, "e+": -11} | {
    name: 1_000_000_000 + 10_000 * charge + 10 * mass for name, (charge, mass) in NUCLEI.items()
}

Beam = Annotated[str, one_of(*BEAM_IDS)]


def valence_of(particle: str) -> tuple[float, float]:
    """How many u and d valence quarks the set of a hadron beam has, per nucleon."""
    charge, mass = NUCLEI.get(particle, (1, 1))
    return 1 + charge / mass, 2 - charge / mass


class Beams(Table):
    """Give `sqrt_s` or `energies`. A nucleus' energy, x and cross sections are per nucleon."""

    sqrt_s: Positive
    """The collision energy, in GeV. Without `energies`, each beam has half of it."""
    particles: tuple[Beam, Beam] = ("p", "p")
    """The first travels along +z. Each is `p`, `pbar`, `e-`, `e+`, or one of the nuclei `d`, `He3`,
    `O`, `Ne`, `Al`, `Cu`, `Xe`, `Au`, `Pb` and `U`."""
    energies: tuple[Positive, Positive] | None = None
    """Each beam's energy in GeV, if they differ. They give `sqrt_s`, and every η is in their
    frame."""

    LATER_KEYS = ("energies",)

    @model_validator(mode="before")
    @classmethod
    def _from_energies(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        energies = data.get("energies")
        if energies is None or energies is False:
            return data | {"energies": None}
        is_pair = isinstance(energies, list | tuple) and len(energies) == 2
        if not (is_pair and all(type(e) in (int, float) and 0 < e < math.inf for e in energies)):
            raise ValueError(f"energies must be two positive numbers in GeV, not {energies!r:.60}")
        sqrt_s = 2 * math.sqrt(math.prod(energies))
        given = data.get("sqrt_s", sqrt_s)
        if type(given) not in (int, float) or abs(given / sqrt_s - 1) > BEAM_TOLERANCE:
            raise ValueError(
                f"the energies collide at {sqrt_s:g} GeV, but sqrt_s is {given!r}. Give only one "
                "of them. To drop inherited energies, set energies = false"
            )
        unequal = energies if energies[0] != energies[1] else None
        return data | {"sqrt_s": sqrt_s, "energies": unequal}

    @property
    def each_energy(self) -> tuple[float, float]:
        return self.energies or (self.sqrt_s / 2, self.sqrt_s / 2)

    @property
    def rapidity(self) -> float:
        """Of the centre of mass."""
        first, second = self.each_energy
        return math.log(first / second) / 2

    @property
    def has_nucleus(self) -> bool:
        return any(particle in NUCLEI for particle in self.particles)

    @property
    def description(self) -> str:
        energy = " on ".join(f"{value:g}" for value in self.energies or (self.sqrt_s,))
        return f"{' '.join(self.particles)} at {energy} GeV"
