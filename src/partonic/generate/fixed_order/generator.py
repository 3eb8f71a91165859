"""The fixed-order calculation as a generator of pair tables."""

from typing import Any

import awkward as ak
import numpy as np

from partonic.analysis.description import Analysis
from partonic.generate.fixed_order.calculation import Calculation
from partonic.generate.fixed_order.sampler import Sampler


class FixedOrder:
    block = 20_000
    keeps_rejected_events = False

    def __init__(self, order: str, analysis: Analysis) -> None:
        self._sampler = Sampler(calculation := Calculation(order, analysis))
        self._weights, self._cone = calculation.weights, calculation.cone
        self.remark = self._cone.description if self._cone else ""
        self._analysis = analysis
        truth = ("x1", "x2", "z") if "hadron" in analysis.objects else ("x1", "x2")
        self.columns = (*analysis.object_variables, *truth, *self._weights, "event", "part")

    @property
    def physics(self) -> Any:
        theory, analysis = self._sampler.calculation.theory, self._analysis
        sets = [density.digest for density in theory.densities]
        couplings = analysis.generator.alpha_inverse, analysis.generator.alpha_s
        scales = analysis.scale_expression, theory.factors
        return analysis.beams.sqrt_s, sets, couplings, *scales, *filter(None, [self.remark])

    def sample(
        self, rng: np.random.Generator, points: int, first_event: int, total: int
    ) -> ak.Array:
        rows = self._sampler.sample(rng, points)
        for name in self._weights:
            rows[name] /= total
        rows["event"] += first_event
        return ak.Array({name: rows[name] for name in self.columns})
