"""From weighted rows to an ensemble: signs, iterated reweighting, and the members."""

from dataclasses import dataclass

import numpy as np

from partonic.generative.decays import to_coordinates
from partonic.generative.flow import Flow
from partonic.generative.gan import Gan
from partonic.generative.model import Ensemble, joined
from partonic.generative.sample import Sample
from partonic.generative.settings import Task
from partonic.generative.signs import Classifier, classify_signs
from partonic.generative.space import Space
from partonic.generative.training import Trainer
from partonic.numeric import Floats

LARGEST_LOG_RATIO = 4.0
UNFOLDED_ROWS = 200_000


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

    def _features(self, sample: Sample) -> Floats:
        sides = (self.space, sample.values), (self.given, sample.given)
        return np.hstack([to_coordinates(*side) for side in sides])

    def ensemble(self, sample: Sample, signs: Classifier | None, size: int) -> Ensemble:
        replicas = (sample.resampled(self.trainer.random) for _ in range(size))
        members = [self._member(item, signs) for item in (replicas if size > 1 else [sample])]
        return Ensemble(space=self.space, given=self.given, members=tuple(members))

    def _member(self, sample: Sample, signs: Classifier | None) -> Flow | Gan:
        is_gan = self.trainer.settings.method == "gan"
        if is_gan and self.task == "difference":
            return Gan.fit(self.trainer, self.space, self.given, sample)
        share = self.net_share(signs, sample)
        sample, share = sample[share > 0], share[share > 0]
        positive = np.abs(sample.weight) * share
        if is_gan:
            return Gan.fit(self.trainer, self.space, self.given, sample.weighted(positive))
        return Flow.fit(self.trainer, self.space, self.given, sample, positive)

    def towards(
        self, data: Sample, training: Sample, held_out: Sample, signs: Classifier | None
    ) -> tuple[Sample, Sample]:
        """One iteration (arXiv:2212.08674): the simulation, reweighted to the unfolded data.

        The factor depends on the truth alone, so the detector's response stays as it is.
        """
        draws = max(min(UNFOLDED_ROWS, len(training)) // len(data), 1)
        chunks = self.ensemble(training, signs, 1).unfold(data.given, draws, self.trainer.random)
        unfolded = data.repeated(draws, joined(chunk for _, chunk in chunks).values)
        prior = np.abs(training.weight) * np.maximum(self.net_share(signs, training), 0)
        both = unfolded.weighted(unfolded.weight / unfolded.weight.sum())
        both += training.weighted(-prior / prior.sum())
        features = to_coordinates(self.space, both.values)
        ratio = classify_signs(self.trainer, features, both.weight, both.event)

        def reweighted(sample: Sample) -> Sample:
            logs = ratio.log_ratio(to_coordinates(self.space, sample.values))
            factors = np.exp(np.clip(logs, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))
            return sample.weighted(sample.weight * factors)

        return reweighted(training), reweighted(held_out)
