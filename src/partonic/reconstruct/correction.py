"""The default reconstructor."""

from typing import Self

import numpy as np

from partonic.analysis.description import LEADING_ORDER
from partonic.analysis.expressions import Expression
from partonic.analysis.loading import Config
from partonic.errors import InputError
from partonic.numeric import Floats, Keys
from partonic.reconstruct import polynomials
from partonic.reconstruct.base import Extent, Reconstructor, Summary, apply_formulas, clip_columns
from partonic.reconstruct.least_squares import NormalEquations
from partonic.reconstruct.sampling import fold_of
from partonic.reconstruct.state import Polynomial


class Correction(Reconstructor):
    """The leading-order formula times a polynomial P in the observables.

    P minimises Σw (P − truth/formula)², so the prediction is the weighted mean of the truth
    given the observables, for signed weights too. Each target takes the degree, up to
    `max_degree`, that the data support. A target without a formula is fitted directly.
    """

    def __init__(self, analysis: Config = "rhic", max_degree: int = 4) -> None:
        self.analysis = analysis
        self.max_degree = max_degree

    def prepare(self) -> Self:
        if self.max_degree < 0:
            raise InputError(f"max_degree must be 0 or more, not {self.max_degree}")
        return super().prepare()

    def summarise(self, X: Floats, y: Floats, weight: Floats, keys: Keys) -> Summary:
        baseline = self._baseline(X)
        for column in np.flatnonzero((baseline == 0).any(axis=0)):
            raise InputError(
                f"the {LEADING_ORDER} formula for {list(self.analysis_.targets)[column]} is 0 for "
                "some pairs, so no factor can correct it. Remove the formula, or cut such pairs"
            )
        ratio = y / baseline
        degree = polynomials.affordable_degree(X.shape[1], self.max_degree)
        u = polynomials.scaled(X, self.analysis_)
        return super().summarise(X, y, weight, keys) | {
            "ratios": Extent.of(ratio[weight != 0]),
            "equations": NormalEquations.of(u, ratio, weight, fold_of(keys), degree),
        }

    def _corrections(self, summary: Summary) -> dict[str, Polynomial]:
        fitted = zip(summary["equations"].solve(), summary["ratios"].spans(), strict=True)
        return {
            target: Polynomial(coefficients=coefficients, limits=span)
            for target, ((_, coefficients), span) in zip(
                self.analysis_.targets, fitted, strict=True
            )
        }

    def _baseline(self, X: Floats) -> Floats:
        known = self.analysis_.formulas.get(LEADING_ORDER, {})
        formulas = {target: known.get(target, Expression(1.0)) for target in self.analysis_.targets}
        return apply_formulas(formulas, X, self.analysis_)

    def _predict(self, X: Floats) -> Floats:
        factor = self._evaluate(list(self.state_.corrections.values()), X)
        limits = [target.limits for target in self.analysis_.targets.values()]
        # The lower limit is open. This close to it, a value stays inside even as a float32.
        spans = [(lower + 1e-30, upper) for lower, upper in limits]
        return clip_columns(self._baseline(X) * factor, spans)
