"""Trains a reconstructor in one pass."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.errors import InputError
from partonic.events.provenance import Provenance
from partonic.histograms.nested_sums import Uncorrected
from partonic.parallel.forks import fork_safe
from partonic.parallel.runner import Runner
from partonic.pipeline.grid import add_grid_files, grid_files, paths_of
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read, sum_over_pairs
from partonic.pipeline.torn_events import EdgeCheck
from partonic.read.data_sets import Listed
from partonic.read.inputs import Inputs, as_list, open_sources
from partonic.read.need import Need
from partonic.reconstruct.methods import DEFAULT_METHOD, make_estimator
from partonic.reconstruct.model import Model, Training, stored_name, write_model
from partonic.reconstruct.points import PointsReconstructor
from partonic.reconstruct.sampling import Batch, Reservoir, event_keys, is_held_out
from partonic.reconstruct.summary import Summary
from partonic.reconstruct.varied_sample import VariedBatch
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs
from partonic.write.friend import check_variation_names
from partonic.write.outputs import PathLike, staged

log = logging.getLogger(__name__)

FINGERPRINTS = 256
# In one chunk, since summarising a pair takes several times the memory of filling it.
TRAINING_PAIRS = 40_000


def fit(
    inputs: Inputs,
    config: Config,
    output: PathLike | None = None,
    *,
    method: Any = DEFAULT_METHOD,
    points: str | None = None,
    holdout: float = 0.0,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Model:
    """Train a model that reconstructs the targets from the observables.

    Parameters
    ----------
    inputs
        Events that have the true targets, as for `select`. `Linear`, `Kernel`, `MLP` and `Plugged`
        also train on grid files.
    config
        The analysis, in any form that `load_analysis` takes.
    output
        The JSON file to save the model in, if any.
    method
        A method's name, such as `"correction"` or `"linear-general"`, one of this package's
        estimators, or any scikit-learn regressor.
    points
        Replaces the estimator's own `points`, which `Linear` describes. `Correction` and `Formulas`
        have none.
    holdout
        The fraction of events to keep out of the training, for `evaluate` to score on.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Model
        The trained model.

    Raises
    ------
    InputError
        If an input is refused or lacks the truth, no pair is left to train on, the weights' sum is
        not positive, the settings do not suit the method, or the model cannot be saved.
    """
    analysis, inputs = load_analysis(config), as_list(inputs)
    trainer = ModelFit(method, points, analysis, holdout, saved=output is not None)
    train: Callable[[], Model]
    if grids := grid_files(inputs, analysis.input):
        read, train = files_read([], config, *paths_of(grids)), partial(trainer.on_grids, grids)
    else:
        sources = open_sources(inputs, analysis, Need.TRUTH.with_training_variations, runner=runner)
        read = files_read(sources, config)

        def train() -> Model:
            edges = None if trainer.may_use_cells else EdgeCheck(analysis)
            sums = sum_over_pairs(
                trainer, sources, analysis, runner, "Training", TRAINING_PAIRS, edges=edges
            )
            return trainer.finish(*sums)

    with staged([] if output is None else [Path(output)], force=force, inputs=read) as drafts:
        model = train()
        for draft in drafts.values():
            write_model(model, draft)
    return model


@fork_safe
class ModelFit:
    def __init__(
        self, method: Any, points: str | None, analysis: Analysis, holdout: float, *, saved: bool
    ) -> None:
        if not 0 <= holdout < 1:
            raise InputError(f"holdout is a fraction from 0 up to 1, not {holdout}")
        check_variation_names(analysis.targets, analysis.variations)
        self._estimator = make_estimator(method, analysis, points)
        self._analysis, self._holdout = analysis, holdout
        if saved:
            stored_name(self._estimator)

    @property
    def may_use_cells(self) -> bool:
        return isinstance(self._estimator, PointsReconstructor)

    def __call__(self, pairs: Pairs) -> Summary:
        """An addable result for one chunk."""
        matched = pairs.with_truth()
        X, y, weight = matched.X(self._analysis), matched.y, matched.weight
        batch = Batch(event_keys(X, y, matched.event), X, y, weight)
        trains = ~is_held_out(batch.keys, self._holdout)
        summary = self._estimator.summarise(batch[trains & (weight != 0)])
        if pairs.variations:
            varied = VariedBatch.of(matched, batch.keys, self._analysis)
            # A pair that weighs nothing may still have a weight in a member.
            summary["varied"] = Reservoir((varied[trains & ((weight != 0) | (varied.unit > 0))],))
        if self._analysis.training_cuts:
            pairs = pairs[pairs.weight != 0]
            X = pairs.X(self._analysis)
            selected = Batch(event_keys(X, X, pairs.event), X, X[:, :0], pairs.weight)
            summary["selected"] = Reservoir((selected,))
        return Uncorrected(summary)

    def finish(self, summary: Summary, cutflow: CutFlow, provenance: Provenance) -> Model:
        if not summary["pairs"]:
            lost = "fail [training_cuts], " if self._analysis.training_cuts else ""
            cause = f"all {lost}are held out or weigh nothing"
            cause = cause if cutflow.pairs.count else cutflow.why_empty()
            raise InputError(f"{provenance.name}: no pairs to train on: {cause}")
        try:
            self._estimator.fit_summary(summary)
        except InputError as error:
            raise InputError(f"{provenance.name}: {error}") from None
        keys = np.unique(summary["sample"].batch().keys)[:FINGERPRINTS]
        fingerprints = tuple(f"{key:016x}" for key in keys)
        training = Training(
            pairs=summary["pairs"], holdout=self._holdout, fingerprints=fingerprints
        )
        return self._model(training, provenance)

    def on_grids(self, files: list[Listed]) -> Model:
        paths = paths_of(files)
        if not isinstance(self._estimator, PointsReconstructor) or self._holdout:
            raise InputError(
                f"{paths[0]}: is a grid, but events are needed for --holdout and for "
                f"{self._estimator.method}. Give the ntuple, or use --method linear, kernel or mlp"
            )
        grid = add_grid_files(files, self._analysis)
        try:
            self._estimator.fit_grid(grid)
        except InputError as error:
            raise InputError(f"{paths[0]}: {error}") from None
        if names := ", ".join(group.name for group in grid.variations):
            log.warning(
                f"{paths[0]}: a grid has no varied means, so the model gets no branches for its "
                f"variations ({names}). For those, train on the events"
            )
        training = Training(pairs=grid.cutflow.pairs.count, holdout=0.0, fingerprints=())
        return self._model(training, Provenance.now(grid.provenance.inputs))

    def _model(self, training: Training, provenance: Provenance) -> Model:
        estimator = self._estimator
        estimator.domain_ = estimator.domain_ and estimator.domain_.knowing(provenance.inputs)
        return Model(estimator, training, provenance)
