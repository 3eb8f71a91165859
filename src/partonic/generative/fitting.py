"""From weighted rows to an ensemble: signs, iterated reweighting, and the members."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from partonic.generative.decays import to_coordinates
from partonic.generative.flow import Flow, features
from partonic.generative.gan import Gan
from partonic.generative.model import Ensemble
from partonic.generative.residuals import Residuals
from partonic.generative.sample import Sample
from partonic.generative.settings import Task
from partonic.generative.signs import Classifier, classify_signs
from partonic.generative.space import Space
from partonic.generative.training import Trainer
from partonic.numeric import Floats

LARGEST_LOG_RATIO = 4.0
UNFOLDED_ROWS = 200_000
# The standard deviation of log |w| above which some conditions would hardly be drawn.
UNEVEN = 1.0


@dataclass(frozen=True)
class Fitter:
    task: Task
    space: Space
    given: Space
    trainer: Trainer

    def signs(self, sample: Sample) -> Classifier | None:
        if not sample.signed:
            return None
        return classify_signs(self.trainer, self._features(sample), sample.weight, sample.event)

    def net_share(self, signs: Classifier | None, sample: Sample) -> Floats:
        """Σw / Σ|w| around each row."""
        return signs.net_share(self._features(sample)) if signs else np.ones(len(sample))

    def _positive_share(self, signs: Classifier | None, sample: Sample) -> Floats:
        """Never 0, so that rows are left even if the classifier finds no net weight anywhere."""
        overall = float(sample.weight.sum() / np.abs(sample.weight).sum())
        return np.maximum(self.net_share(signs, sample), 1e-3 * abs(overall))

    def _features(self, sample: Sample) -> Floats:
        sides = (self.space, sample.values), (self.given, sample.given)
        return np.hstack([to_coordinates(*side) for side in sides])

    def ensemble(self, sample: Sample, signs: Classifier | None, size: int) -> Ensemble:
        residuals = Residuals.choose(self.space, self.given, sample.values, sample.given)
        replicas = (sample.resampled(self.trainer.random) for _ in range(size))
        members = tuple(
            self._member(item, signs, residuals) for item in (replicas if size > 1 else [sample])
        )
        return Ensemble(space=self.space, given=self.given, members=members, residuals=residuals)

    def _member(
        self, sample: Sample, signs: Classifier | None, residuals: Residuals | None
    ) -> Flow | Gan:
        is_gan, space, given = self.trainer.settings.method == "gan", self.space, self.given
        if is_gan and self.task == "difference":
            return Gan.fit(self.trainer, space, given, sample, [])
        sample, share = _evened(sample, given), self._positive_share(signs, sample)
        positive, peaks = np.abs(sample.weight) * share, []
        if residuals:
            values = residuals.coordinates(space, given, sample.values, sample.given)
            conditions = residuals.conditions(space, given, sample.given)
            sample, peaks = replace(sample, values=values, given=conditions), residuals.peaks(space)
            space, given = Space.plain(values.shape[1]), Space.plain(conditions.shape[1])
        if is_gan:
            return Gan.fit(self.trainer, space, given, sample.weighted(positive), peaks)
        return Flow.fit(self.trainer, space, given, sample, positive, peaks)

    def towards(
        self, data: Sample, training: Sample, held_out: Sample, signs: Classifier | None
    ) -> tuple[Sample, Sample]:
        """One iteration (arXiv:2212.08674): the simulation, reweighted to the unfolded data.

        The factor depends on the truth alone, so the detector's response stays as it is.
        """
        draws = max(min(UNFOLDED_ROWS, len(training)) // len(data), 1)
        values = self.ensemble(training, signs, 1).unfolded(data.given, draws, self.trainer.random)
        unfolded = data.repeated(draws, values)
        prior = np.abs(training.weight) * self._positive_share(signs, training)
        both = unfolded.weighted(unfolded.weight / unfolded.weight.sum())
        both += training.weighted(-prior / prior.sum())
        coordinates = to_coordinates(self.space, both.values)
        ratio = classify_signs(self.trainer, coordinates, both.weight, both.event)

        def reweighted(sample: Sample) -> Sample:
            logs = ratio.log_ratio(to_coordinates(self.space, sample.values))
            factors = np.exp(np.clip(logs, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))
            return sample.weighted(sample.weight * factors)

        return reweighted(training), reweighted(held_out)


def _evened(sample: Sample, given: Space) -> Sample:
    """Divided by the typical weight of each row's conditions, which changes no posterior.

    A sample that was generated flat in pT then teaches its tail as well as its bulk.
    """
    logs = np.log(np.abs(sample.weight))
    if not given.names or logs.std() < UNEVEN:
        return sample
    inputs = features(given, sample.given)
    trees = HistGradientBoostingRegressor(
        min_samples_leaf=200, early_stopping=False, random_state=0
    )
    return sample.weighted(sample.weight / np.exp(trees.fit(inputs, logs).predict(inputs)))
