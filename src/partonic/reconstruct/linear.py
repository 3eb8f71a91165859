"""A linear fit on a basis of functions."""

from typing import Any, Self

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config
from partonic.numeric import Floats
from partonic.reconstruct import bases
from partonic.reconstruct.points import Points, PointsReconstructor
from partonic.reconstruct.ridge import fit_ridge
from partonic.reconstruct.state import Array

# A column that earlier ones give to this precision adds nothing.
DEPENDENT = 1e-9


class Linear(PointsReconstructor):
    """A ridge regression on a basis of functions, which tunes its own penalty for each target.

    Parameters
    ----------
    analysis
        The analysis, in any form that `load_analysis` takes. Without one, it fits any arrays.
    basis
        One of `"leading-order"`, `"lo-inspired"`, `"general"`, `"physical"` and `"observables"`.
        The default is `"general"`, or `"observables"` without an analysis.
    points
        What it trains on. `"centres"` takes each cell's mean targets at its centre, unweighted.
        `"centroids"` takes them at its mean observables, weighted by its cross section. `"raw"`
        takes pairs, whose weights must not be negative. `"auto"` means `"raw"` at leading order or
        without a grid, and otherwise `"centres"`.
    min_significance
        A cell is used only if its weight is at least this many standard errors above zero.
    """

    PARAMETERS = dict[str, Array]
    OVERFITS_ON = ()
    MAX_RAW_POINTS = 50_000

    def __init__(
        self,
        analysis: Config | None = None,
        basis: str | None = None,
        points: str = "auto",
        min_significance: float = 1.0,
    ) -> None:
        self.analysis = analysis
        self.basis = basis
        self.points = points
        self.min_significance = min_significance

    @property
    def method(self) -> str:
        return f"linear-{self.basis or ('observables' if self.analysis is None else 'general')}"

    def prepare(self, analysis: Analysis) -> Self:
        basis = self.method.removeprefix("linear-")
        self._terms = {name: bases.terms_of(basis, name, analysis) for name in analysis.targets}
        return super().prepare(analysis)

    def coefficients(self) -> dict[str, dict[str, float]]:
        """By target and term, such as "K1 K4"."""
        return {
            target: {
                " ".join(term) or "1": float(value)
                for term, value in zip(terms, self.parameters_[target], strict=True)
            }
            for target, terms in self._terms.items()
        }

    def formulas(self) -> dict[str, str]:
        """The fit as text, without the terms that stay below a millionth of the result."""
        corners = np.array(list(self.state_.ranges.values())).T
        texts = {}
        for target, coefficients in self.coefficients().items():
            parts = (
                bases.design(self._terms[target], corners, self.analysis_)
                * self.parameters_[target]
            )
            matter = np.abs(parts).max(axis=0) > 1e-6 * np.abs(parts.sum(axis=1)).min()
            text = " ".join(
                f"{'-' if value < 0 else '+'} {abs(value):.10g}{'' if term == '1' else f' {term}'}"
                for (term, value), shown in zip(coefficients.items(), matter, strict=True)
                if shown
            )
            texts[target] = text.removeprefix("+ ") or "0"
        return texts

    def details(self) -> dict[str, Any]:
        legend = {} if self.method == "linear-observables" else {"legend": bases.LEGEND}
        return {"formulas": self.formulas(), "coefficients": self.coefficients()} | legend

    def _learn(self, points: Points, column: int, like: Any = None) -> Floats:
        batch, target = points.batch, list(self.analysis_.targets)[column]
        design = bases.design(self._terms[target], batch.X, self.analysis_)
        size = np.sqrt(np.average(design**2, axis=0, weights=batch.weight))
        size[size == 0] = 1.0
        kept = _independent(design / size)
        coefficients = np.zeros(len(size))
        fitted, _ = fit_ridge(design[:, kept] / size[kept], batch.y[:, column], batch.weight)
        coefficients[kept] = fitted / size[kept]
        return coefficients

    def _apply(self, X: Floats, target: str, parameters: Floats) -> Floats:
        return bases.design(self._terms[target], X, self.analysis_) @ parameters


def _independent(design: Floats) -> list[int]:
    """The columns that earlier ones do not already span."""
    triangle = np.asarray(np.linalg.qr(design / np.sqrt(len(design)), mode="r"))
    basis, kept = np.empty((0, len(triangle))), []
    for index, column in enumerate(triangle.T):
        for _ in range(2):  # the second round removes what rounding left of the first
            column = column - basis.T @ (basis @ column)
        if (length := np.linalg.norm(column)) > DEPENDENT:
            basis = np.vstack([basis, column / length])
            kept.append(index)
    return kept
