"""Scores models against the truth."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partonic.analysis.loading import Config
from partonic.evaluation.filling import fill_spectra
from partonic.evaluation.result import Evaluation
from partonic.evaluation.scoring import Scorer
from partonic.histograms.sums import Sums
from partonic.parallel.runner import Runner
from partonic.pipeline.models import (
    ModelLike,
    analysis_for_all,
    as_models,
    name_models,
    open_for_model,
)
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read, sum_over_pairs
from partonic.pipeline.sharing import share_out
from partonic.plots.files import SCORE_FIGURES, SPECTRA_FIGURE, figure_paths
from partonic.read.inputs import Inputs
from partonic.read.need import Need
from partonic.selection.pairs import Pairs
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, staged

if TYPE_CHECKING:
    from partonic.plots.standard import StandardFigures

log = logging.getLogger(__name__)


def evaluate(
    inputs: Inputs,
    models: ModelLike | Sequence[ModelLike],
    output: PathLike | None = None,
    config: Config | None = None,
    *,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Evaluation:
    """Score models against the truth, beside the leading-order formulas.

    If the input holds a model's training events, only the events that it held out are scored. If it
    held out none, all are scored, with a warning.

    Parameters
    ----------
    inputs
        Events that have the true targets, as for `select`.
    models
        A `Model`, the path of its file, or a list of these. Each is named after its file, or else
        after its method.
    output
        The folder to save the scores and the plots in, if any.
    config
        Changes to the model's analysis, such as an `[input]` with these inputs' branch names.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Evaluation
        The scores of every method and target.

    Raises
    ------
    InputError
        If an input is refused or lacks the truth, the models' analyses conflict with each other or
        with `config`, no pair is left to score, or an output cannot be written.
    """
    given = as_models(models)
    named = name_models(given)
    analysis = analysis_for_all(named, config)
    sources = open_for_model(inputs, analysis, Need.TRUTH, config, runner)
    scorer = Scorer(named, analysis)

    def process(pairs: Pairs) -> tuple[dict[str, Any], dict[str, Sums]]:
        return scorer(pairs), fill_spectra(pairs, analysis)

    outputs = [] if output is None else report_paths(Path(output))
    with staged(outputs, force=force, inputs=files_read(sources, config, *given)) as drafts:
        sums, cutflow, provenance = sum_over_pairs(process, sources, analysis, runner, "Scoring")
        evaluation = scorer.finish(*sums, cutflow, provenance)
        if output is not None:
            write_scores(evaluation, Path(output), drafts)
            figures = report_figures(Path(output), drafts)
            spectra = figures.of_spectra(analysis, sums[1], cutflow.pairs.count, provenance.unit)
            share_out([spectra, *figures.of_scores(evaluation)], runner.spare_cores(sources))
    if evaluation.sample == "training":
        log.warning(
            f"{evaluation.provenance.name}: holds events that a model was trained on, so its "
            "scores are optimistic. Evaluate on another sample, or fit with --holdout 0.2"
        )
    return evaluation


def report_paths(folder: Path) -> list[Path]:
    figures = figure_paths(folder / "plots", [*SCORE_FIGURES, SPECTRA_FIGURE])
    return [folder / "evaluation.json", *figures]


def write_scores(evaluation: Evaluation, folder: Path, drafts: Mapping[Path, Path]) -> None:
    drafts[folder / "evaluation.json"].write_text(json_text(evaluation.summary()), encoding="utf-8")


def report_figures(folder: Path, drafts: Mapping[Path, Path]) -> StandardFigures:
    from partonic.plots.standard import StandardFigures  # matplotlib is slow to import

    return StandardFigures(folder / "plots", drafts)
