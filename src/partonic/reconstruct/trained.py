"""What is measured of any estimator after its fit: its uncertainties, and where it holds."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from partonic.analysis.description import Analysis
from partonic.numeric import Floats, starts_of_runs
from partonic.reconstruct.domain import Domain
from partonic.reconstruct.factor import image
from partonic.reconstruct.levels import EdgeCount
from partonic.reconstruct.neighbourhood import Neighbourhood
from partonic.reconstruct.ranges import is_singular, scaled_within_training
from partonic.reconstruct.reference import Applied, Reference, hard_columns
from partonic.reconstruct.residuals import TrainingErrors
from partonic.reconstruct.sampling import Batch
from partonic.reconstruct.state import State, Uncertainty
from partonic.reconstruct.stated_errors import resolution
from partonic.reconstruct.summary import Fit

log = logging.getLogger(__name__)

# Events on which predictions of refitted models are compared.
REPLICA_EVENTS = 10_000
# Pairs from which the reference for inputs is fitted.
REFERENCE_PAIRS = 50_000


@dataclass(frozen=True)
class Trained:
    analysis: Analysis
    state: State
    fit: Fit
    predict: Callable[[Floats, Any], Floats]
    """From observables and parameters."""

    @property
    def _learns(self) -> bool:
        return self.fit.parameters is not None

    def _scaled(self, X: Floats) -> Floats:
        return scaled_within_training(X, self.analysis, self.state)

    def uncertainties(self, sample: Batch, method: str) -> dict[str, Uncertainty]:
        """By target, from a sample of the training pairs."""
        targets = self.analysis.targets
        unseen = sample.validates & self.fit.validated
        unseen |= not unseen.any()
        if sample.weight[unseen].sum() <= 0:
            log.warning("Resolutions need the pairs themselves, and are written as NaN")
            return dict.fromkeys(targets, Uncertainty())
        prediction = self.predict(sample.X, self.fit.parameters)
        residuals = TrainingErrors(sample, prediction, unseen, self.fit.mirror)
        below = is_singular(sample.X, self.analysis) if self.state.floors else None
        found = residuals.uncertainties(self._scaled, below, learns=self._learns)
        for target, item in zip(targets, found, strict=True):
            if item.rms is None and not item.sides:
                log.warning(
                    f"The resolution of {target} is undefined for {method}, and is written as "
                    "NaN: its signed mean squared error is negative or lost in the noise of "
                    "cancelling weights"
                )
        statistical = self._statistical_errors(sample[unseen])
        return {
            target: item.model_copy(update={"statistical": error})
            for target, item, error in zip(targets, found, statistical, strict=True)
        }

    def _statistical_errors(self, sample: Batch) -> list[float | None]:
        if self.fit.replicas is None:
            return [None] * sample.y.shape[1]
        # One row stands for its event, with the net weight, which is far steadier than the rows'.
        first = np.flatnonzero(starts_of_runs(sample.keys))
        weight = np.abs(np.add.reduceat(sample.weight, first))[:REPLICA_EVENTS]
        X = sample.X[first[:REPLICA_EVENTS]]
        nominal = self.predict(X, self.fit.parameters)
        strays = [(self.predict(X, other) - nominal) ** 2 for other in self.fit.replicas]
        mean = weight @ np.mean(strays or [0 * nominal], axis=0) / weight.sum()
        return [float(error) for error in self.fit.inflation * np.sqrt(mean)]

    def domain(self, sample: Batch, selected: Batch) -> Domain:
        """`selected` includes the pairs without a truth, as every input will."""
        if not len(sample):
            return Domain()
        points = self._scaled(sample.X).T
        if mirror := self.fit.mirror:
            points = np.hstack([points, image(points, mirror)]).reshape(-1, points.shape[1])
        level, reference = EdgeCount.of(selected.X, self.analysis).level, None
        # At fixed order a row means nothing without its counter-events.
        if self._learns and level in (None, "showered") and not hard_columns(self.analysis).all():
            part = selected[np.arange(min(len(selected), REFERENCE_PAIRS))]
            X, prediction = part.X, self.predict(part.X, self.fit.parameters)
            pairs = Applied(X, self._scaled(X).T, prediction, part.event, np.abs(part.weight))
            reference = Reference.of(self.analysis, pairs, resolution(X, self.analysis, self.state))
        return Domain(level=level, neighbourhood=Neighbourhood.of(points), reference=reference)
