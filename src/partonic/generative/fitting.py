"""From weighted rows to an ensemble: signs, iterated reweighting, and the members."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from partonic.generative.classifier import Classifier
from partonic.generative.corrections import MatchedShare, MatchedShares
from partonic.generative.decays import to_coordinates
from partonic.generative.flow import Flow, features
from partonic.generative.flow_fitting import fit_flow
from partonic.generative.gan import Gan
from partonic.generative.gan_fitting import fit_gan
from partonic.generative.levels import BothLevels
from partonic.generative.model import Committee
from partonic.generative.prior import DRAWS_PER_ROW, PriorResponse
from partonic.generative.residuals import Residuals
from partonic.generative.sample import Sample
from partonic.generative.settings import Task
from partonic.generative.share_fitting import fit_share
from partonic.generative.signs import classify_signs, positive_share
from partonic.generative.space import Space
from partonic.generative.training import Trainer
from partonic.generative.uneven import typical_weight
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

    def _positive_share(self, signs: Classifier | None, sample: Sample) -> Floats:
        return positive_share(self.net_share(signs, sample), sample.weight)

    def _features(self, sample: Sample) -> Floats:
        sides = (self.space, sample.values), (self.given, sample.given)
        return np.hstack([to_coordinates(*side) for side in sides])

    def ensemble(self, sample: Sample, signs: Classifier | None, size: int) -> Committee:
        residuals = Residuals.choose(self.space, self.given, sample.values, sample.given)
        replicas = (sample.resampled(self.trainer.random) for _ in range(size))
        members = tuple(
            self._member(item, signs, residuals) for item in (replicas if size > 1 else [sample])
        )
        return Committee(space=self.space, given=self.given, members=members, residuals=residuals)

    def corrected_ensemble(
        self, rows: BothLevels, signs: Classifier | None, size: int
    ) -> Committee:
        """A member's corrections come from its own replica, so the spread has their noise too."""
        matched, members, corrections = rows.matched, [], []
        residuals = Residuals.choose(self.space, self.given, matched.values, matched.given)
        for _ in range(size):
            replica = rows.resampled(self.trainer.random) if size > 1 else rows
            members.append(self._member(replica.matched, signs, residuals))
            of_true = fit_share(
                self.trainer, self.space, replica.true, replica.weight[replica.is_true]
            )
            corrections.append(MatchedShares(of_detected=self._purity(replica), of_true=of_true))
        return Committee(
            space=self.space,
            given=self.given,
            members=tuple(members),
            residuals=residuals,
            corrections=tuple(corrections),
        )

    def _purity(self, rows: BothLevels) -> MatchedShare:
        detected, matched = rows.detected, (rows.weight * rows.is_true)[rows.is_detected]
        pairs = replace(detected, values=detected.given)
        return fit_share(self.trainer, self.given, pairs, matched)

    def prior_response(self, ensemble: Committee, rows: BothLevels) -> PriorResponse:
        random = self.trainer.random
        rows = rows.at_most(UNFOLDED_ROWS, random)
        matched = rows.matched
        draws = ensemble.unfolded(matched.given, DRAWS_PER_ROW, random)
        unfolded = ensemble.without_fakes(rows.detected, random)
        return PriorResponse.fit(self.space, matched, draws, unfolded)

    def _member(
        self, sample: Sample, signs: Classifier | None, residuals: Residuals | None
    ) -> Flow | Gan:
        is_gan, space, given = self.trainer.settings.method == "gan", self.space, self.given
        if is_gan and self.task == "difference":
            return fit_gan(self.trainer, space, given, sample, [])
        sample, share = _evened(sample, given), self._positive_share(signs, sample)
        positive, peaks = np.abs(sample.weight) * share, []
        if residuals:
            values = residuals.coordinates(space, given, sample.values, sample.given)
            conditions = residuals.conditions(space, given, sample.given)
            sample, peaks = replace(sample, values=values, given=conditions), residuals.peaks(space)
            space, given = Space.plain(values.shape[1]), Space.plain(conditions.shape[1])
        if is_gan:
            return fit_gan(self.trainer, space, given, sample.weighted(positive), peaks)
        return fit_flow(self.trainer, space, given, sample, positive, peaks)

    def towards(
        self, data: Sample, training: Sample, held_out: Sample, signs: Classifier | None
    ) -> tuple[Sample, Sample]:
        """The simulation, reweighted to the unfolded data in each iteration (arXiv:2212.08674)."""
        for _ in range(self.trainer.settings.iterations):
            factors = self._reweighting(self.ensemble(training, signs, 1), data, training, signs)
            training, held_out = (
                part.weighted(part.weight * factors(part.values)) for part in (training, held_out)
            )
        return training, held_out

    def levels_towards(
        self, data: Sample, training: BothLevels, held_out: BothLevels, signs: Classifier | None
    ) -> tuple[BothLevels, BothLevels]:
        """The same with fakes and misses.

        Data without their fakes are compared with the matched pairs, so the efficiency cancels.
        """
        purity = self._purity(training)(self.given, data.given)
        data = data.weighted(data.weight * np.minimum(purity, 1))
        for _ in range(self.trainer.settings.iterations):
            matched = training.matched
            ensemble = self.ensemble(matched, signs, 1)
            factors = self._reweighting(ensemble, data, matched, signs)
            training, held_out = (
                self._reweighted(part, ensemble, factors) for part in (training, held_out)
            )
        return training, held_out

    def _reweighted(
        self, rows: BothLevels, ensemble: Committee, factors: Callable[[Floats], Floats]
    ) -> BothLevels:
        """A fake gets the mean factor of the matched pairs around it, so the purity stays."""
        found, is_true = np.empty(len(rows)), rows.is_true
        found[is_true] = factors(rows.values[is_true])
        draws = ensemble.unfolded(rows.given[~is_true], DRAWS_PER_ROW, self.trainer.random)
        found[~is_true] = factors(draws).reshape(-1, DRAWS_PER_ROW).mean(axis=1)
        return rows.scaled(found)

    def _reweighting(
        self, ensemble: Committee, data: Sample, training: Sample, signs: Classifier | None
    ) -> Callable[[Floats], Floats]:
        """The factor depends on the truth alone, so the detector's response stays as it is."""
        draws = max(min(UNFOLDED_ROWS, len(training)) // len(data), 1)
        values = ensemble.unfolded(data.given, draws, self.trainer.random)
        unfolded = data.repeated(draws, values)
        prior = np.abs(training.weight) * self._positive_share(signs, training)
        both = unfolded.weighted(unfolded.weight / unfolded.weight.sum())
        both += training.weighted(-prior / prior.sum())
        coordinates = to_coordinates(self.space, both.values)
        ratio = classify_signs(self.trainer, coordinates, both.weight, both.event)

        def factors(values: Floats) -> Floats:
            logs = ratio.log_ratio(to_coordinates(self.space, values))
            return np.exp(np.clip(logs, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))

        return factors


def _evened(sample: Sample, given: Space) -> Sample:
    """Divided by the typical weight of each row's conditions, which changes no posterior.

    A sample that was generated flat in pT then teaches its tail as well as its bulk.
    """
    if not given.names:
        return sample
    typical = typical_weight(features(given, sample.given), sample.weight)
    return sample.weighted(sample.weight / typical)
