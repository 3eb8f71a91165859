"""The fixed-order calculation as a generator of pair tables or, for a jet, of particle lists."""

from typing import Any

import awkward as ak
import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.jet_safety import has_jets
from partonic.analysis.mapping import PARTICLE
from partonic.generate.fixed_order.calculation import Calculation
from partonic.generate.fixed_order.partons import particles_of
from partonic.generate.fixed_order.sampler import Sampler
from partonic.generate.objects import LIST_COLUMNS, LIST_FIELDS
from partonic.numeric import Columns


class FixedOrder:
    block = 20_000

    def __init__(self, order: str, analysis: Analysis) -> None:
        self.sampler = Sampler(calculation := Calculation(order, analysis))
        self._weights, self.remark = calculation.weights, calculation.process.remark
        self._analysis = analysis
        # Another definition of the jet may select any row.
        self.keeps_rejected_events = with_jet = has_jets(analysis)
        momenta = () if with_jet else analysis.object_variables
        self._numbers = (*momenta, *calculation.fractions, *self._weights, "event", "part")
        self.columns = (*(LIST_COLUMNS if with_jet else ()), *self._numbers)

    @property
    def physics(self) -> Any:
        theory, analysis = self.sampler.calculation.theory, self._analysis
        sets = [density.digest for density in theory.densities]
        couplings = analysis.generator.alpha_inverse, analysis.generator.alpha_s
        scales = analysis.scale_expression, theory.factors
        unusual = filter(None, [self.remark, analysis.beams.rapidity])
        return analysis.beams.sqrt_s, sets, couplings, *scales, *unusual

    def sample(
        self, rng: np.random.Generator, points: int, first_event: int, total: int
    ) -> ak.Array:
        return self.entries(self.sampler.sample(rng, points).columns, first_event, total)

    def entries(self, rows: Columns, first_event: int, total: int) -> ak.Array:
        """One for each row, in the same order."""
        scaled = {name: rows[name] / total for name in self._weights}
        rows = rows | scaled | {"event": rows["event"] + first_event}
        entries = {name: rows[name] for name in self._numbers}
        if particles := particles_of(rows):
            members = ak.zip({field: particles.values(field) for field in LIST_FIELDS})
            entries = {PARTICLE: ak.unflatten(members, np.diff(particles.offsets))} | entries
        return ak.Array(entries)
