"""The values of variables for some rows, including sums over the event's other particles."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression, delta_phi
from partonic.numeric import Floats, Ints
from partonic.selection.isolation import SAME_DIRECTION
from partonic.selection.objects import MAX_TERMS, Rows, in_acceptance, join


class Variables:
    """Each is calculated once, when an expression first needs it."""

    def __init__(self, rows: Rows, analysis: Analysis) -> None:
        self.rows, self.analysis = rows, analysis
        self._values: dict[str, Floats] = {}
        self._terms: dict[Expression, Floats] = {}
        self._distances: dict[str, Floats] = {}
        self._by_particle: dict[str, Floats] = {}

    def evaluate(self, expression: Expression) -> NDArray[Any]:
        return expression({name: self[name] for name in expression.variables}, len(self.rows))

    def __getitem__(self, name: str) -> Floats:
        if name not in self._values:
            is_sum = name in self.analysis.sums
            self._values[name] = self._sum(name) if is_sum else self.rows.variable(name)
        return self._values[name]

    @cached_property
    def _others(self) -> tuple[Ints, Ints]:
        """Each row with each accepted particle of its entry that is not one of its objects."""
        particles, acceptance = self.rows.events.particles, self.analysis.particles
        assert particles is not None  # the layout has checked it
        accepted = in_acceptance(particles.pt, particles.eta, acceptance.pt, acceptance.eta)
        accepted &= (particles.pt > 0) & ~np.isin(particles.pdg_id, acceptance.ignored_pdg_ids)
        rows = self.rows
        row, position = join(rows, accepted, particles, MAX_TERMS, "terms in a sum over particles")
        for name, collection in rows.collections.items():
            # A jet is no particle, even if it has only one.
            if collection.name != particles.name and self.analysis.objects[name].is_particle:
                eta, phi = (self[f"{name}_{field}"][row] for field in ("eta", "phi"))
                distance = _distance(particles.eta[position], particles.phi[position], eta, phi)
                row, position = (item[distance >= SAME_DIRECTION] for item in (row, position))
        return row, position

    def _spread(self, name: str) -> Floats:
        """A variable of the particle or of its row, for each of `_others`."""
        if name not in self._by_particle:
            row, position = self._others
            owner, _, field = name.rpartition("_")
            particles = self.rows.events.particles
            particle_values = particles.values(field) if particles and owner == "particle" else None
            self._by_particle[name] = (
                self[name][row]
                if particle_values is None
                else particle_values[position].astype(np.float64)
            )
        return self._by_particle[name]

    def _sum(self, name: str) -> Floats:
        row, definition = self._others[0], self.analysis.sums[name]
        term = self.analysis.sum_expressions[name]
        if term not in self._terms:
            self._terms[term] = term({key: self._spread(key) for key in term.variables}, len(row))
        values = self._terms[term]
        if definition.around and definition.radius:
            values = np.where(self._distance(definition.around) <= definition.radius, values, 0.0)
        return np.bincount(row, values, len(self.rows)).astype(np.float64)

    def _distance(self, centre: str) -> Floats:
        if centre not in self._distances:
            names = ("particle_eta", "particle_phi", f"{centre}_eta", f"{centre}_phi")
            self._distances[centre] = _distance(*map(self._spread, names))
        return self._distances[centre]


def _distance(eta: NDArray[Any], phi: NDArray[Any], to_eta: Floats, to_phi: Floats) -> Floats:
    return np.asarray(np.sqrt((eta - to_eta) ** 2 + delta_phi(phi, to_phi) ** 2))
