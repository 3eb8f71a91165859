"""The fixed-order calculation as a generator of pair tables."""

from typing import Any

import awkward as ak
import numpy as np

from partonic.analysis.description import Analysis
from partonic.generate.fixed_order.calculation import Calculation
from partonic.generate.fixed_order.sampler import Sampler
from partonic.numeric import Columns


class FixedOrder:
    block = 20_000
    keeps_rejected_events = False

    def __init__(self, order: str, analysis: Analysis) -> None:
        self.sampler = Sampler(calculation := Calculation(order, analysis))
        self._weights, self.remark = calculation.weights, calculation.process.remark
        self._analysis = analysis
        truth = calculation.fractions
        self.columns = (*analysis.object_variables, *truth, *self._weights, "event", "part")

    @property
    def physics(self) -> Any:
        theory, analysis = self.sampler.calculation.theory, self._analysis
        sets = [density.digest for density in theory.densities]
        couplings = analysis.generator.alpha_inverse, analysis.generator.alpha_s
        scales = analysis.scale_expression, theory.factors
        return analysis.beams.sqrt_s, sets, couplings, *scales, *filter(None, [self.remark])

    def sample(
        self, rng: np.random.Generator, points: int, first_event: int, total: int
    ) -> ak.Array:
        return self.entries(self.sampler.sample(rng, points).columns, first_event, total)

    def entries(self, rows: Columns, first_event: int, total: int) -> ak.Array:
        """One for each row, in the same order."""
        scaled = {name: rows[name] / total for name in self._weights}
        rows = rows | scaled | {"event": rows["event"] + first_event}
        return ak.Array({name: rows[name] for name in self.columns})
