"""One table with its sets, and with a fixed remainder for the hadrons that they lack."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partonic.analysis.variations import Group
from partonic.constraint.settings import ROLES, UpdateSettings
from partonic.histograms.propagation import diagonal
from partonic.histograms.spectrum import Spectrum
from partonic.numeric import Floats
from partonic.sets.densities import Density
from partonic.sets.ensemble import Ensemble
from partonic.sets.fragmentation import for_hadrons
from partonic.theory.choice import Sets
from partonic.theory.prediction import outside_shares, predict_spectrum, typical_scale
from partonic.theory.table import TheoryTable

REMAINDER = Group(name="remainder", combine="up-down", size=1)


@dataclass(frozen=True)
class Remainder:
    ensemble: Ensemble
    """Summed over its `hadrons`."""
    hadrons: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class TableCalculation:
    table: TheoryTable
    sets: Sets
    remainder: Remainder | None
    settings: UpdateSettings

    @property
    def ensembles(self) -> dict[str, Ensemble]:
        return {role: found for role in ROLES if (found := getattr(self.sets, role))}

    @cached_property
    def prediction(self) -> Spectrum:
        """With every source of error."""
        return self._predicted(self.sets, with_scales=True)

    def prediction_with(self, densities: Mapping[str, Density]) -> Spectrum:
        """With other central members for some roles. Neither sets nor scales are varied."""
        changes = {
            role: Ensemble(item.name, densities.get(role, item.central))
            for role, item in self.ensembles.items()
        }
        return self._predicted(replace(self.sets, **changes), with_scales=False)  # type: ignore[arg-type]

    @cached_property
    def outside(self) -> dict[str, Floats]:
        first, *others = (outside_shares(self.table, part) for part in self._parts(self.sets))
        return {role: np.max([item[role] for item in (first, *others)], axis=0) for role in first}

    @cached_property
    def scale(self) -> float:
        return typical_scale(self.table, next(self._parts(self.sets)))

    def _predicted(self, sets: Sets, *, with_scales: bool) -> Spectrum:
        apart = self.settings.fragmentation_scale
        main, *others = (
            predict_spectrum(self.table, part, fragmentation_scale=apart, with_scales=with_scales)
            for part in self._parts(sets)
        )
        for rest in others:
            raised = rest.contents[:, np.newaxis] * (1 + self.settings.remainder_error)
            varied = {**rest.varied, REMAINDER: raised}
            total = main + replace(rest, fluctuations=(), varied=varied)
            # Both parts come from the same points, so the table's relative errors carry over.
            growth = diagonal(total.contents / np.where(main.contents == 0, np.nan, main.contents))
            main = replace(total, fluctuations=main.mapped(growth).fluctuations)
        return main

    def _parts(self, sets: Sets) -> Iterator[Sets]:
        """With a remainder, each of the two parts stands in turn for all of the table's hadrons."""
        if not (self.remainder and sets.fragmentation):
            yield sets
            return
        wanted = self.table.analysis.objects["hadron"].pdg_ids
        own = set(wanted) - set(self.remainder.hadrons)
        central, *members = (
            for_hadrons(density, sets.fragmentation_hadrons, own)
            for density in (sets.fragmentation.central, *sets.fragmentation.members)
        )
        main = replace(sets.fragmentation, central=central, members=tuple(members))
        for ensemble in (main, self.remainder.ensemble):
            yield replace(sets, fragmentation=ensemble, fragmentation_hadrons=wanted)
