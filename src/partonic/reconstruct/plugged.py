"""Any scikit-learn regressor as a reconstructor."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from partonic.analysis.loading import Config
from partonic.errors import InputError
from partonic.numeric import Floats
from partonic.reconstruct.network import standardisation
from partonic.reconstruct.points import Points, PointsReconstructor
from partonic.reconstruct.sampling import Batch


class Plugged(PointsReconstructor):
    """Any scikit-learn regressor, cloned for each target. A model file cannot hold it.

    The regressor sees the observables as they are, a standardised target, and weights of mean 1. If
    it takes no weights, it gets points drawn in proportion to them. A pipeline's last step gets the
    weights. With metadata routing, so do the other steps that request them.

    Parameters
    ----------
    regressor
        An instance of the regressor, or a pipeline that ends in one.
    analysis, min_significance
        As for `Linear`.
    points
        As for `Linear`, but `"auto"` means `"centroids"` if there is a grid and a weight is
        negative, and otherwise `"raw"`.
    """

    REPLICAS = 1
    OVERFITS_ON = ("raw", "centres", "centroids")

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
        last, prefix = regressor, ""
        while isinstance(last, Pipeline):
            step, last = last.steps[-1]
            prefix += f"{step}__"
        if get_tags(last).target_tags.positive_only:
            mean = 0 * mean
        batch = replace(batch, y=(batch.y[:, column] - mean) / spread)
        if _requests_weights(last):
            return self._routed(regressor, batch), mean, spread
        options = {f"{prefix}sample_weight": batch.weight}
        if not has_fit_parameter(last, "sample_weight"):
            # Evenly spaced draws, which leave points of equal weight as they are.
            total = np.cumsum(batch.weight)
            draws = (np.arange(len(batch)) + 0.5) * total[-1] / len(batch)
            batch, options = batch[np.searchsorted(total, draws)], {}
        elif _requests_weights(regressor):
            raise InputError(
                f"a step of the {self.method} requests the weights, but its {type(last).__name__} "
                "does not. Call set_fit_request(sample_weight=True) on that too"
            )
        # No step has asked, and routing would refuse a keyword that names one.
        with config_context(enable_metadata_routing=False):
            return regressor.fit(batch.X, batch.y, **options), mean, spread

    def _routed(self, regressor: Any, batch: Batch) -> Any:
        try:
            return regressor.fit(batch.X, batch.y, sample_weight=batch.weight)
        except UnsetMetadataPassedError as error:
            raise InputError(f"the {self.method} cannot pass on the weights: {error}") from None

    def _apply(self, X: Floats, target: str, parameters: Any) -> Floats:
        regressor, mean, spread = parameters
        return np.ravel(regressor.predict(X) * spread + mean) if len(X) else np.empty(0)


def _requests_weights(estimator: Any) -> bool:
    """Whether metadata routing is on, and would bring `sample_weight` to it or to a part of it."""
    if not get_config()["enable_metadata_routing"]:
        return False
    return bool(get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))
