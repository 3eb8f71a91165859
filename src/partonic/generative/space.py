"""What a model generates or is given: plain columns, on-shell particles and their resonances."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from partonic.analysis.mapping import CARTESIAN
from partonic.analysis.table import Name, NonNegative, Table
from partonic.numeric import Floats
from partonic.read.source import to_polar

MAX_DIMENSIONS = 100
LEAST_PT = 1e-6


class Space(Table):
    """A row holds the plain columns, and then px, py and pz of each particle."""

    columns: tuple[Name, ...] = ()
    particles: dict[Name, NonNegative] = {}
    """Each particle's fixed mass."""
    resonances: dict[Name, tuple[Name, ...]] = {}
    """The particles that each resonance decays into."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, members in self.resonances.items():
            if len(set(members) & self.particles.keys()) != len(members) or len(members) < 2:
                raise ValueError(f"the resonance {name} needs two or more particles, each once")
        if len(self.names) > MAX_DIMENSIONS:
            raise ValueError(f"there are {len(self.names)} columns; the limit is {MAX_DIMENSIONS}")
        return self

    @classmethod
    def plain(cls, columns: int) -> Self:
        """Of nameless columns. They are derived ones, so there may be more than the limit."""
        return cls.model_construct(columns=tuple(f"column_{k}" for k in range(columns)))

    @property
    def names(self) -> list[str]:
        momenta = (f"{name}_{axis}" for name in self.particles for axis in CARTESIAN)
        return [*self.columns, *momenta]

    @property
    def masses(self) -> Floats:
        return np.array(list(self.particles.values()))

    @property
    def overlap(self) -> tuple[str, str] | None:
        """Two resonances that share a particle, though neither decays into the other."""
        groups = {name: set(members) for name, members in self.resonances.items()}
        for (name, one), (other_name, other) in combinations(groups.items(), 2):
            if one & other and not (one <= other or other <= one):
                return name, other_name
        return None

    def positions(self, particles: Sequence[str]) -> list[int]:
        return [list(self.particles).index(name) for name in particles]

    def _on_shell(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each particle's momentum, and its energy."""
        three = rows[:, len(self.columns) :].reshape(len(rows), len(self.particles), 3)
        return three, np.sqrt(np.einsum("rpk,rpk->rp", three, three) + self.masses**2)

    def momenta(self, rows: Floats) -> Floats:
        """px, py, pz and E, with the shape (rows, particles, 4)."""
        return np.dstack(self._on_shell(rows))

    def branches(self, rows: Floats) -> dict[str, Floats]:
        """The columns that are written: a row's own, and the particles' energies."""
        energies = zip(self.particles, self._on_shell(rows)[1].T, strict=True)
        return dict(zip(self.names, rows.T, strict=True)) | {f"{k}_e": e for k, e in energies}

    def resonance_masses(self, rows: Floats) -> dict[str, Floats]:
        momenta = self.momenta(rows)
        return {
            f"{name}_mass": mass_of(momenta[:, self.positions(members)].sum(axis=1))
            for name, members in self.resonances.items()
        }

    def observables(self, rows: Floats) -> dict[str, Floats]:
        """What a report compares: columns, masses, and each particle's pT and η."""
        found = dict(zip(self.columns, rows.T, strict=False)) | self.resonance_masses(rows)
        momenta = self.momenta(rows)
        if len(self.particles) > max(map(len, self.resonances.values()), default=1):
            found.setdefault("total_mass", mass_of(momenta.sum(axis=1)))
        for position, name in enumerate(self.particles):
            polar = to_polar(*momenta[:, position, :3].T)
            found |= {f"{name}_pt": polar["pt"], f"{name}_eta": np.nan_to_num(polar["eta"])}
        return found


def to_log_polar(momenta: Floats) -> Floats:
    """log pT, η and φ along the last axis, from px, py and pz."""
    px, py, pz = np.moveaxis(momenta, -1, 0)
    pt = np.maximum(np.hypot(px, py), LEAST_PT)
    return np.stack([np.log(pt), np.arcsinh(pz / pt), np.arctan2(py, px)], axis=-1)


def from_log_polar(polar: Any, library: Any = np) -> Any:
    """The inverse of `to_log_polar`, with NumPy or JAX."""
    directions = library.cos(polar[..., 2]), library.sin(polar[..., 2]), library.sinh(polar[..., 1])
    return library.exp(polar[..., :1]) * library.stack(directions, axis=-1)


def mass_of(momenta: Floats) -> Floats:
    squared = momenta[..., 3] ** 2 - np.sum(momenta[..., :3] ** 2, axis=-1)
    return np.asarray(np.sqrt(np.maximum(squared, 0)))
