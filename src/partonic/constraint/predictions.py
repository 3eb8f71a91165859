"""The predictions of all tables, in which each set is one source of error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partonic.analysis.variations import Group
from partonic.constraint.basis import SetBasis
from partonic.constraint.calculation import TableCalculation
from partonic.histograms.spectrum import Spectrum
from partonic.sets.densities import Density
from partonic.sets.ensemble import Ensemble


@dataclass(frozen=True, eq=False)
class JointTheory:
    calculations: Sequence[TableCalculation]
    """One for each measurement. Those of one table are one object."""
    role: str
    """Of the set that is updated, and the name of its source."""
    basis: SetBasis

    @cached_property
    def sets(self) -> dict[str, Ensemble]:
        """Each set once, by the name of its source: its role, numbered if another set has that."""
        found = {self.role: self.basis.ensemble}
        for calculation in self.calculations:
            for role, ensemble in calculation.ensembles.items():
                if not any(_is_same(ensemble, other) for other in found.values()):
                    found[f"{role}_{len(found)}" if role in found else role] = ensemble
        return found

    @property
    def in_use(self) -> list[Ensemble]:
        """The sets and the remainders."""
        remainders = (item.remainder.ensemble for item in self.calculations if item.remainder)
        return [*self.sets.values(), *remainders]

    @property
    def couplings(self) -> list[float]:
        """Each αs(MZ) with which a table is evaluated."""
        return sorted({item.sets.alpha_s for item in self.calculations})

    @cached_property
    def predictions(self) -> list[Spectrum]:
        """Tables that differ are taken to have independent Monte Carlo errors."""
        found: list[Spectrum] = []
        for calculation in self.calculations:
            own = self._labelled(calculation, calculation.prediction)
            # A copy of a table has the same errors, which only one object can express.
            twins = (item for item in found if np.array_equal(item.contents, own.contents))
            found.append(replace(own, fluctuations=next(twins, own).fluctuations))
        return found

    @cached_property
    def at_centre(self) -> list[Spectrum]:
        return self.at(self.basis.centre) if self.basis.has_replicas else self.predictions

    def at(self, density: Density) -> list[Spectrum]:
        """The values alone, with that density in place of the set that is updated."""
        found = {}
        for calculation in dict.fromkeys(self.calculations):
            roles = [r for r, name in self._sources(calculation).items() if name == self.role]
            spectrum = calculation.prediction_with(dict.fromkeys(roles, density))
            found[calculation] = replace(spectrum, fluctuations=(), varied={})
        return [found[calculation] for calculation in self.calculations]

    @cached_property
    def scale(self) -> float:
        """In GeV, where the densities are shown."""
        logarithm = np.mean([np.log(calculation.scale) for calculation in self.calculations])
        return float(f"{np.exp(logarithm):.2g}")

    def _sources(self, calculation: TableCalculation) -> dict[str, str]:
        return {
            role: next(name for name, other in self.sets.items() if _is_same(ensemble, other))
            for role, ensemble in calculation.ensembles.items()
        }

    def _labelled(self, calculation: TableCalculation, spectrum: Spectrum) -> Spectrum:
        sources = self._sources(calculation)

        def renamed(group: Group) -> Group:
            return group.model_copy(update={"name": sources.get(group.name, group.name)})

        return replace(
            spectrum,
            fluctuations=tuple(replace(item, inputs=frozenset()) for item in spectrum.fluctuations),
            varied={renamed(group): members for group, members in spectrum.varied.items()},
        )


def _is_same(first: Ensemble, second: Ensemble) -> bool:
    return first is second or (
        (len(first.members), first.combine) == (len(second.members), second.combine)
        and np.array_equal(first.central.values, second.central.values)
    )
