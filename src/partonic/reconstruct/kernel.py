"""Regression with a Gaussian kernel."""

from typing import Any, Self

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config
from partonic.analysis.table import Finite, Positive, Table
from partonic.numeric import Floats
from partonic.reconstruct import bases
from partonic.reconstruct.network import standardisation
from partonic.reconstruct.points import Points, PointsReconstructor
from partonic.reconstruct.ridge import fit_ridge
from partonic.reconstruct.state import Array

CENTRES = 500
# The widths to try, in units of the square root of the number of functions.
WIDTHS = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
BLOCK_ROWS = 2048
# Beyond this Σ|weights|, rounding nears 1e-10, so such a fit must be clearly the best.
STEADY, HANDICAP = 2e5, 1.5


class Expansion(Table):
    """offset + Σ weights · exp(−d² / 2 width²), with d the distance of the standardised terms."""

    mean: Array
    spread: Array
    centres: Array
    width: Positive
    weights: Array
    offset: Finite


class Kernel(PointsReconstructor):
    """A ridge regression with a Gaussian kernel, which tunes its own width and penalty.

    The kernels sit on at most 500 of the training points (the Nyström method), so the cost grows
    only linearly with the number of points.

    Parameters
    ----------
    analysis, points, min_significance
        As for `Linear`.
    basis
        One of the bases of `Linear`. The kernel acts on its standardised functions.
    """

    PARAMETERS = dict[str, Expansion]
    MAX_RAW_POINTS = 20_000

    def __init__(
        self,
        analysis: Config | None = None,
        basis: str = "observables",
        points: str = "auto",
        min_significance: float = 1.0,
    ) -> None:
        self.analysis = analysis
        self.basis = basis
        self.points = points
        self.min_significance = min_significance

    @property
    def method(self) -> str:
        return f"kernel-{self.basis}"

    def prepare(self, analysis: Analysis) -> Self:
        self._terms = {
            name: bases.terms_of(self.basis, name, analysis) for name in analysis.targets
        }
        return super().prepare(analysis)

    def details(self) -> dict[str, Any]:
        return {"widths": {name: fitted.width for name, fitted in self.parameters_.items()}}

    def _learn(self, points: Points, column: int, like: Any = None) -> Expansion:
        batch, target = points.batch, list(self.analysis_.targets)[column]
        design = bases.design(self._terms[target], batch.X, self.analysis_)
        mean, spread = standardisation(design)
        standard = (design - mean) / spread
        centres = standard[np.argsort(batch.keys, kind="stable")[:CENTRES]]
        offset = np.average(batch.y[:, column], weights=batch.weight)

        def tried(width: float) -> tuple[float, float, Floats]:
            values, vectors = np.linalg.eigh(_kernel(centres, centres, width))
            resolved = values > 1e-12 * values[-1]
            whitening = vectors[:, resolved] / np.sqrt(values[resolved])
            features = _kernel(standard, centres, width) @ whitening
            weights, error = fit_ridge(features, batch.y[:, column] - offset, batch.weight)
            return error, width, whitening @ weights

        widths = [like.width] if like else np.sqrt(design.shape[1]) * np.array(WIDTHS)
        _, width, weights = min(
            map(tried, widths),
            key=lambda found: found[0] * (HANDICAP if np.abs(found[2]).sum() > STEADY else 1),
        )
        return Expansion(
            mean=mean, spread=spread, centres=centres, width=width, weights=weights, offset=offset
        )

    def _apply(self, X: Floats, target: str, parameters: Expansion) -> Floats:
        standard = (
            bases.design(self._terms[target], X, self.analysis_) - parameters.mean
        ) / parameters.spread
        blocks = (standard[start : start + BLOCK_ROWS] for start in range(0, len(X), BLOCK_ROWS))
        sums = [
            _kernel(block, parameters.centres, parameters.width) @ parameters.weights
            for block in blocks
        ]
        return parameters.offset + np.concatenate([np.empty(0), *sums])


def _kernel(points: Floats, centres: Floats, width: float) -> Floats:
    from sklearn.metrics.pairwise import rbf_kernel  # slow to import, and few models need it

    return np.asarray(rbf_kernel(points, centres, gamma=1 / (2 * width**2)))
