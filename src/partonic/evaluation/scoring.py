"""Scores models chunk by chunk, keeping apart the events that their fits may have seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from partonic.analysis.description import Analysis
from partonic.errors import InputError
from partonic.evaluation.filling import fill_scores
from partonic.evaluation.result import Evaluation, SampleKind
from partonic.events.provenance import Provenance
from partonic.histograms.nested_sums import Uncorrected
from partonic.histograms.sums import Sums
from partonic.parallel.work import add
from partonic.reconstruct.model import Model
from partonic.reconstruct.sampling import event_keys, is_held_out
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs


class Scorer:
    """Whether the input holds training events is known only at its end, so both parts are kept.

    A caller that has just trained the models on this input, with a holdout, sets `is_own_input`.
    """

    def __init__(
        self, models: Mapping[str, Model], analysis: Analysis, *, is_own_input: bool = False
    ) -> None:
        self.analysis, self._is_own_input = analysis, is_own_input
        self._estimators = {name: model.estimator for name, model in models.items()}
        self._models = list(models.values())
        trainings = [model.training for model in models.values()]
        self._fingerprints = [
            np.array([int(key, 16) for key in training.fingerprints], dtype=np.uint64)
            for training in trainings
        ]
        self._holdout = min((item.holdout for item in trainings if item.holdout), default=0.0)

    def __call__(self, pairs: Pairs) -> dict[str, Any]:
        """An addable result for one chunk.

        It takes no correction for trials, since its parts are added later and count events.
        """
        pairs = pairs.with_truth()
        keys = event_keys(pairs.X(self.analysis), pairs.y, pairs.event)
        held_out = is_held_out(keys, self._holdout)
        parts = {"held_out": pairs[held_out]}
        if not self._is_own_input:
            parts["others"] = pairs[~held_out]
        return Uncorrected(
            recognised=np.array([np.isin(keys, known).sum() for known in self._fingerprints]),
            **{
                name: (len(part), fill_scores(part, self.analysis, self._estimators))
                for name, part in parts.items()
            },
        )

    def finish(
        self,
        total: dict[str, Any],
        spectra: dict[str, Sums],
        cutflow: CutFlow,
        provenance: Provenance,
    ) -> Evaluation:
        holdouts = np.array(
            [
                model.training.holdout if self._splits_alike(model.analysis) else 0.0
                for model, recognised in zip(self._models, total["recognised"], strict=True)
                if recognised or model.provenance.shared_input(provenance)
            ]
        )
        sample: SampleKind
        if self._is_own_input or (len(holdouts) and holdouts.min() > 0):
            sample, (pairs, scores) = "held-out", total["held_out"]
        else:
            sample = "training" if len(holdouts) else "independent"
            pairs, scores = add(total["held_out"], total["others"])
        if not pairs:
            lost = "passes [training_cuts] and is" if self.analysis.training_cuts else "was"
            cause = f"none {lost} held out; give more events" if cutflow.pairs.count else None
            raise InputError(
                f"{provenance.name}: no pairs to evaluate on: {cause or cutflow.why_empty()}"
            )
        errors = {
            (name, target): item.statistical
            for name, estimator in self._estimators.items()
            for target, item in estimator.state_.uncertainties.items()
        }
        return Evaluation(
            self.analysis, sample, pairs, cutflow, provenance, scores, spectra, errors
        )

    def _splits_alike(self, trained: Analysis) -> bool:
        """An event's side of the split holds only for the selection and values that drew it."""
        first = {next(iter(analysis.observables)) for analysis in (trained, self.analysis)}
        return len(first) == 1 and not {"objects", "cuts", "truth"} & {
            *trained.differences(self.analysis)
        }
