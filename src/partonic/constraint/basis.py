"""A set as a centre with independent shifts, and the set that an update makes of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from partonic.constraint.updates import Update, replica_coordinates
from partonic.errors import InputError
from partonic.histograms import rules
from partonic.numeric import Floats
from partonic.sets.densities import Density
from partonic.sets.ensemble import Ensemble
from partonic.sets.qcd import PARTONS


class DensitySlice(NamedTuple):
    """x f at one scale."""

    centre: Floats
    """By x and parton."""
    shifts: Floats
    """By x, parton and coordinate."""

    def summed(self, partons: Iterable[int]) -> DensitySlice:
        slots = [PARTONS.index(parton) for parton in partons]
        return DensitySlice(*(item[:, slots].sum(axis=1) for item in self))

    def after(self, update: Update) -> DensitySlice:
        return DensitySlice(
            self.centre + self.shifts @ update.shift, self.shifts @ update.directions
        )

    @property
    def errors(self) -> Floats:
        return np.asarray(np.linalg.norm(self.shifts, axis=-1))

    def bands(self, update: Update) -> dict[str, Floats]:
        new = self.after(update)
        before = {"before": self.centre, "before_error": self.errors}
        return before | {"after": new.centre, "after_error": new.errors}


@dataclass(frozen=True, eq=False)
class SetBasis:
    """The coordinates in which a set with error members has the covariance 1."""

    ensemble: Ensemble

    @property
    def name(self) -> str:
        return set_name(self.ensemble)

    @property
    def has_replicas(self) -> bool:
        return self.ensemble.combine == "replicas"

    @cached_property
    def coordinates(self) -> Floats:
        """Those of the replicas."""
        return replica_coordinates(len(self.ensemble.members))

    def shifts_of(self, central: Floats, members: Floats) -> Floats:
        """Of any quantity, with the members along its last axis and then the coordinates."""
        if self.has_replicas:
            return np.tensordot(members, self.coordinates / (len(self.coordinates) - 1), 1)
        group = self.ensemble.group("set")
        assert group
        return rules.deviations(group, central, members)

    @cached_property
    def centre(self) -> Density:
        """For replicas it is their mean, which member 0 need not be."""
        central = self.ensemble.central
        if not self.has_replicas:
            return central
        return replace(central, values=self._members.mean(axis=-1))

    def at(self, x: Floats, scale: float) -> DensitySlice:
        central, *members = (
            density.table(x, [scale])[:, 0] for density in (self.centre, *self.ensemble.members)
        )
        return DensitySlice(central, self.shifts_of(central, np.stack(members, axis=-1)))

    def moved(self, shift: Floats) -> Density:
        return replace(
            self.centre, values=self.centre.values + np.tensordot(self._shifts, shift, 1)
        )

    def updated(self, update: Update) -> Ensemble:
        """A Hessian set at one standard deviation, in pairs if the old one has pairs."""
        central, has_pairs = self.moved(update.shift), self.ensemble.combine == "hessian"
        signs: Sequence[int] = (1, -1) if has_pairs else (1,)
        members = tuple(
            replace(central, values=central.values + sign * shift)
            for shift in np.moveaxis(np.tensordot(self._shifts, update.directions, 1), -1, 0)
            for sign in signs
        )
        rule = self.ensemble.combine if has_pairs else "symmetric-hessian"
        return replace(
            self.ensemble, central=central, members=members, combine=rule, confidence=None
        )

    @cached_property
    def _shifts(self) -> Floats:
        return self.shifts_of(self.centre.values, self._members)

    @cached_property
    def _members(self) -> Floats:
        central = self.ensemble.central
        for member in self.ensemble.members:
            both = (member.log_x, central.log_x), (member.log_q2, central.log_q2)
            if not all(a.shape == b.shape and np.allclose(a, b, atol=1e-6) for a, b in both):
                raise InputError(
                    f"{member.name}: has other knots than member 0, so the two cannot be added. "
                    "Put all members of the set on one grid"
                )
        return np.stack([member.values for member in self.ensemble.members], axis=-1)


def set_name(ensemble: Ensemble) -> str:
    """Without the folders above it, which mean nothing to whoever gets the new set."""
    path = Path(ensemble.name)
    return "/".join(path.parts[-2:]) if path.name.isdigit() else path.resolve().name
