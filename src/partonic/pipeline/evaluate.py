"""Scores models against the truth."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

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
from partonic.read.inputs import Inputs
from partonic.read.need import Need
from partonic.selection.pairs import Pairs
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, staged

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
    """Score models beside the leading-order formulas. `output` is a folder for scores and plots.

    If the input holds a model's training events, only those it held out are scored.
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
            write_report(evaluation, Path(output), drafts)
    if evaluation.sample == "training":
        log.warning(
            f"{evaluation.provenance.name}: holds events that a model was trained on, so its "
            "scores are optimistic. Evaluate on another sample, or fit with --holdout 0.2"
        )
    return evaluation


def report_paths(folder: Path) -> list[Path]:
    from partonic.plots.report import figure_paths  # matplotlib is slow to import

    return [folder / "evaluation.json", *figure_paths(folder / "plots")]


def write_report(evaluation: Evaluation, folder: Path, drafts: Mapping[Path, Path]) -> None:
    from partonic.plots.report import write_figures

    drafts[folder / "evaluation.json"].write_text(json_text(evaluation.summary()), encoding="utf-8")
    write_figures(evaluation, folder / "plots", drafts)
