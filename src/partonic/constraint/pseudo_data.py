"""The data that a planned measurement would give if the old set were right."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from partonic.analysis.variations import STATISTICAL
from partonic.constraint.calculation import TableCalculation
from partonic.errors import InputError
from partonic.histograms.propagation import Fluctuation
from partonic.histograms.spectrum import Spectrum
from partonic.theory.data import MatchedData, match_data
from partonic.theory.data_options import Data

LEAST_PAIRS = 10
"""A bin that expects fewer has no Gaussian error, and is left out."""


@dataclass(frozen=True)
class PlannedRun:
    luminosity: float
    """In 1/pb."""
    efficiency: float
    systematic: float
    normalisation_error: float

    def __post_init__(self) -> None:
        if not (isinstance(self.luminosity, Real) and 0 < self.luminosity < math.inf):
            raise InputError(f"the luminosity must be positive, in 1/pb, not {self.luminosity!r}")
        if not (isinstance(self.efficiency, Real) and 0 < self.efficiency <= 1):
            raise InputError(
                f"the efficiency must be above 0 and at most 1, not {self.efficiency!r}"
            )
        if not (isinstance(self.systematic, Real) and 0 <= self.systematic < 1):
            raise InputError(
                f"the systematic error is a fraction below 1, not {self.systematic!r}. Write 5% as "
                "0.05"
            )

    def data(self, name: str, calculation: TableCalculation, expected: Spectrum) -> MatchedData:
        """The values do not fluctuate, so the gain is the expected one."""
        values = expected.contents
        pairs = self.luminosity * self.efficiency * values * _picobarns(calculation)
        is_filled = pairs >= LEAST_PAIRS
        if not is_filled[expected.inside].any():
            raise InputError(
                f"{name}: no bin expects {LEAST_PAIRS} pairs. Raise the luminosity, which is in "
                "1/pb, or use wider bins"
            )
        variances = {
            STATISTICAL: values**2 / np.where(is_filled, pairs, np.inf),
            "systematic": (self.systematic * values) ** 2,
        }
        errors = tuple(Fluctuation.of(source, np.diag(item)) for source, item in variances.items())
        data = Data(
            Spectrum(expected.axes, values, errors, unit=expected.unit),
            normalisation_error=self.normalisation_error,
            leave_out=(np.flatnonzero(~is_filled[expected.inside]) + 1).tolist(),
        )
        return replace(match_data(data, calculation.table), name=name)


def _picobarns(calculation: TableCalculation) -> float:
    """What a value of 1 stands for: the triggers' cross section, if the table has any."""
    if calculation.table.triggers is None:
        return 1.0
    whole = replace(calculation, table=replace(calculation.table, triggers=None))
    return float(whole.prediction_with({}).contents.sum() / calculation.prediction.contents.sum())
