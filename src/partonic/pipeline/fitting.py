"""Trains a reconstructor in one pass."""

from pathlib import Path

import numpy as np
from sklearn.base import clone

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.errors import InputError
from partonic.io.inputs import Inputs, open_sources
from partonic.io.layout import Need
from partonic.io.outputs import PathLike, staged
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read, sum_over_pairs
from partonic.provenance import Provenance
from partonic.reconstruct.base import Reconstructor, Summary
from partonic.reconstruct.model import DEFAULT_METHOD, Model, Training, make_estimator, write_model
from partonic.reconstruct.sampling import event_keys, is_held_out
from partonic.runner import Runner
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs

FINGERPRINTS = 256


def fit(
    inputs: Inputs,
    config: Config,
    output: PathLike | None = None,
    *,
    method: str | Reconstructor = DEFAULT_METHOD,
    holdout: float = 0.0,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Model:
    """Train on the selected pairs, saving the model if `output` is given.

    `holdout` is the fraction of events to leave for `evaluate`.
    """
    analysis = load_analysis(config)
    trainer = Trainer(method, analysis, holdout)
    sources = open_sources(inputs, analysis, Need.TRUTH)
    outputs = [] if output is None else [Path(output)]
    with staged(outputs, force=force, inputs=files_read(sources, config)) as drafts:
        model = trainer.finish(*sum_over_pairs(trainer, sources, analysis, runner, "Training"))
        for draft in drafts.values():
            write_model(model, draft)
    return model


class Trainer:
    def __init__(self, method: str | Reconstructor, analysis: Analysis, holdout: float) -> None:
        if not 0 <= holdout < 1:
            raise InputError(f"holdout is a fraction from 0 up to 1, not {holdout}")
        estimator = make_estimator(method, analysis) if isinstance(method, str) else clone(method)
        self._estimator: Reconstructor = estimator.set_params(analysis=analysis).prepare()
        self._holdout = holdout

    def __call__(self, pairs: Pairs) -> Summary:
        """An addable result for one chunk."""
        X, y = pairs.X, pairs.y
        keys = event_keys(X, y, pairs.event)
        used = ~is_held_out(keys, self._holdout)
        return self._estimator.summarise(X[used], y[used], pairs.weight[used], keys[used])

    def finish(self, summary: Summary, cutflow: CutFlow, provenance: Provenance) -> Model:
        if not summary["pairs"]:
            cause = "all were held out; give more events" if cutflow.pairs.count else None
            raise InputError(
                f"{provenance.name}: no pairs to train on: {cause or cutflow.why_empty()}"
            )
        try:
            self._estimator.fit_summary(summary)
        except InputError as error:
            raise InputError(f"{provenance.name}: {error}") from None
        keys = np.unique(summary["sample"].keys)[:FINGERPRINTS]
        training = Training(
            pairs=summary["pairs"],
            holdout=self._holdout,
            fingerprints=tuple(f"{key:016x}" for key in keys),
        )
        return Model(self._estimator, training, provenance)
