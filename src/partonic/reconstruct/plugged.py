"""Any scikit-learn regressor as a reconstructor."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from partonic.analysis.loading import Config
from partonic.numeric import Floats
from partonic.reconstruct.network import standardisation
from partonic.reconstruct.points import Points, PointsReconstructor
from partonic.reconstruct.sampling import Batch


class Plugged(PointsReconstructor):
    """A clone of `regressor` per target. It cannot be saved, since a model file holds no code.

    It sees the observables as they are, a standardised target, and weights of mean 1. One that
    takes no weights gets points drawn in proportion to them. With `points="auto"` it trains on
    the pairs or, if any weight is negative, on the cells' centroids.
    """

    REPLICAS = 1
    FLATTERS = ("raw", "centres", "centroids")

    def __init__(
        self,
        regressor: Any,
        analysis: Config | None = None,
        points: str = "auto",
        min_significance: float = 1.0,
    ) -> None:
        self.regressor = regressor
        self.analysis = analysis
        self.points = points
        self.min_significance = min_significance

    @property
    def method(self) -> str:
        return type(self.regressor).__name__

    def _automatic(self, sample: Batch) -> str:
        signed = not len(sample) or sample.weight.min() < 0
        return "centroids" if signed and self.analysis_.grid_axes else "raw"

    def _learn(self, points: Points, column: int, like: Any = None) -> Any:
        regressor, batch = clone(self.regressor), points.batch
        mean, spread = standardisation(batch.y[:, column])
        last, keyword = regressor, "sample_weight"
        if isinstance(regressor, Pipeline):
            step, last = regressor.steps[-1]
            keyword = f"{step}__sample_weight"
        if get_tags(last).target_tags.positive_only:
            mean = 0 * mean
        options = {keyword: batch.weight}
        if not has_fit_parameter(last, "sample_weight"):
            # Evenly spaced draws, which leave points of equal weight as they are.
            total = np.cumsum(batch.weight)
            draws = (np.arange(len(batch)) + 0.5) * total[-1] / len(batch)
            batch, options = batch[np.searchsorted(total, draws)], {}
        return regressor.fit(batch.X, (batch.y[:, column] - mean) / spread, **options), mean, spread

    def _apply(self, X: Floats, target: str, parameters: Any) -> Floats:
        regressor, mean, spread = parameters
        return np.ravel(regressor.predict(X) * spread + mean) if len(X) else np.empty(0)
