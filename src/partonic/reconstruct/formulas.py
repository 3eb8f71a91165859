"""Closed formulas from the analysis file, as a reconstructor."""

from typing import Self

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.loading import Config
from partonic.errors import InputError, nearest
from partonic.numeric import Floats
from partonic.reconstruct.arrays import apply_formulas
from partonic.reconstruct.base import Reconstructor
from partonic.reconstruct.sampling import Batch
from partonic.reconstruct.summary import Fit, Summary


class Formulas(Reconstructor):
    """A set of the analysis' closed formulas. Fitting learns only their uncertainties and range.

    The photon + hadron presets have two sets, with c = cos Δφ:

    - `leading-order`: x1,2 = pTγ (e^±ηh + e^±ηγ)/√S and z = pTh/pTγ, exact for 2 → 2.
    - `azimuthal`: x1,2 = pTγ (e^±ηh − c e^±ηγ)/√S and z = −c pTh/pTγ.

    Parameters
    ----------
    analysis
        The analysis, in any form that `load_analysis` takes.
    name
        The set's name. Every target needs a formula in it.
    """

    PARAMETERS = None

    def __init__(self, analysis: Config | None = "rhic", name: str = LEADING_ORDER) -> None:
        self.analysis = analysis
        self.name = name

    @property
    def method(self) -> str:
        return self.name

    def prepare(self, analysis: Analysis) -> Self:
        if self.name not in analysis.formulas:
            hint = nearest(self.name, analysis.formulas)
            raise InputError(f"the analysis has no formulas {self.name!r}. {hint}")
        for target in analysis.targets.keys() - analysis.formulas[self.name].keys():
            raise InputError(f"the analysis lacks targets.{target}.formulas.{self.name}")
        return super().prepare(analysis)

    def _fit(self, summary: Summary, sample: Batch) -> Fit:
        return Fit(None, summary["observables"])

    def _predict(self, X: Floats, parameters: None) -> Floats:
        return apply_formulas(self.analysis_.formulas[self.name], X, self.analysis_)
