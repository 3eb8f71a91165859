"""What is measured of any estimator after its fit: its uncertainties, and where it holds."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import compress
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
from partonic.reconstruct.shift_fit import ShiftFit
from partonic.reconstruct.state import State, Uncertainty
from partonic.reconstruct.stated_errors import resolution
from partonic.reconstruct.summary import Fit
from partonic.reconstruct.varied_sample import VariedBatch

log = logging.getLogger(__name__)

# Events on which predictions of refitted models are compared.
REPLICA_EVENTS = 10_000
# Pairs from which the reference for inputs is fitted.
REFERENCE_PAIRS = 50_000
# A shift of momenta may miss this share of the RMS of the pairs' own changes without a warning.
UNEXPLAINED = 0.3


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

    def with_uncertainties(self, sample: Batch, varied: VariedBatch | None, method: str) -> State:
        """The state, from samples of the training pairs."""
        targets, groups = self.analysis.targets, varied.groups if varied else ()
        unseen = sample.validates & self.fit.validated
        unseen |= not unseen.any()
        if sample.weight[unseen].sum() <= 0:
            log.warning("Resolutions need the pairs themselves, and are written as NaN")
            undefined = dict.fromkeys(targets, Uncertainty())
            return self.state.model_copy(update={"uncertainties": undefined, "variations": groups})
        prediction = self.predict(sample.X, self.fit.parameters)
        shift_fit = self._shift_fit(varied, sample, prediction) if varied else None
        errors = sample, prediction, unseen, self.fit.mirror, self._scaled, shift_fit
        singular = partial(is_singular, analysis=self.analysis) if self.state.floors else None
        found = TrainingErrors(*errors).uncertainties(singular)
        for target, item in zip(targets, found, strict=True):
            if item.rms is None and not item.sides:
                log.warning(
                    f"The resolution of {target} is undefined for {method}, and is written as "
                    "NaN: its signed mean squared error is negative or lost in the noise of "
                    "cancelling weights"
                )
        statistical = self._statistical_errors(sample[unseen])
        uncertainties = {
            target: item.model_copy(update={"statistical": error})
            for target, item, error in zip(targets, found, statistical, strict=True)
        }
        state = self.state.model_copy(update={"uncertainties": uncertainties, "variations": groups})
        if not shift_fit:
            return state
        _warn_of_shifts(state, shift_fit.missed)
        absolute = tuple(compress(targets, shift_fit.crosses_zero))
        return state.model_copy(update={"absolute_shifts": absolute})

    def _shift_fit(self, varied: VariedBatch, sample: Batch, prediction: Floats) -> ShiftFit:
        def predict(X: Floats) -> Floats:
            return self.predict(X, self.fit.parameters)

        # The two samples nearly always begin with the same pairs, and some estimators are slow.
        is_same = np.array_equal(varied.X, sample.X[: len(varied)])
        own = prediction[: len(varied)] if is_same else predict(varied.X)
        return ShiftFit(
            varied, own, predict, self.analysis, self.state, self.fit.mirror, self._learns
        )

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


def _warn_of_shifts(state: State, missed: dict[str, float]) -> None:
    used = [*state.side(above=True), *state.side(above=False)]
    for name in (group.name for group in state.variations):
        if any(name not in item.shifts for item in used):
            log.warning(
                f"The shift by the variation {name!r} is undefined, and is written as NaN: the "
                "weights of one of its members sum to zero, or its observables are not finite"
            )
        elif missed.get(name, 0.0) > UNEXPLAINED:
            log.warning(
                f"The variation {name!r} does not change the predictions as a smooth function of "
                f"the observables, so its branches are off by up to {missed[name]:.0%} (RMS). "
                "For each pair's own change, predict on the shifted momenta"
            )
