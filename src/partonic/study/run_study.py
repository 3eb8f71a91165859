"""The whole study in one call."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.loading import Config, files_of
from partonic.errors import InputError
from partonic.parallel.progress import progress_bar
from partonic.parallel.runner import Runner
from partonic.pipeline.passes import DEFAULT_RUNNER
from partonic.pipeline.plot_choices import listed
from partonic.plots import style as styles
from partonic.plots.files import figure_paths, files_of_figure
from partonic.plots.numbers import write_figure
from partonic.reconstruct.methods import make_estimator
from partonic.study import plan
from partonic.study.distributions import Distributions
from partonic.study.figures import drawings
from partonic.study.phenix import Phenix
from partonic.study.reconstruction import Reconstruction
from partonic.study.results import Findings
from partonic.study.runs import StudyRun
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, staged

log = logging.getLogger(__name__)

FIGURE_PATTERNS = ("*/*.pdf", "phenix.pdf")
# The paper's methods at leading order.
AT_LEADING_ORDER = ("linear-leading-order", "mlp")


@dataclass(frozen=True)
class Study:
    results: Findings
    paths: list[Path]

    def summary(self) -> dict[str, Any]:
        return self.results.summary() | {"outputs": [str(path) for path in self.paths]}


def run_study(
    output: PathLike,
    configs: Config | Sequence[Config] = (),
    *,
    size: str | float = "quick",
    seed: int = 1,
    methods: Sequence[str] = (),
    pdf: str | None = None,
    fragmentation: str | None = None,
    fragmentation_hadrons: Sequence[int] = (),
    phenix: bool | None = None,
    style: str | None = None,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Study:
    """Redo the study of arXiv:2112.05043 with the built-in NLO generator.

    Runs that an earlier call finished in this folder are not repeated.

    Parameters
    ----------
    output
        The folder for the results, the figures and the runs.
    configs
        One analysis or a list of them. Each gets spectra, and the first also correlations and
        reconstruction. The default is `rhic`, `lhc` and `tevatron`.
    size
        The points of each run: `"quick"` (4 × 10⁶), `"full"` (10⁸), or a number from 20,000.
    seed
        The random seed.
    methods
        The names of the methods to compare. The default is every method and basis.
    pdf, fragmentation
        The names or folders of sets that replace those of every analysis.
    fragmentation_hadrons
        The PDG codes of the hadrons that `fragmentation` describes, if its files do not say.
    phenix
        Whether to compare with PHENIX. By default, that is done unless `configs` are given.
    style
        The name of a style, as for `style`.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Study
        It has the `paths` that were written. Its `summary()` gives the numbers in `study.json`.

    Raises
    ------
    InputError
        If the extra `nlo` is missing, a setting is wrong, two analyses have the same name, or an
        output cannot be written.
    """
    given = listed(configs)
    changes = plan.generator_changes(pdf, fragmentation, fragmentation_hadrons)
    setups = plan.load_setups(given or plan.PAPER_SETUPS, changes)
    points, folder, first = plan.points_of(size), Path(output), next(iter(setups.values()))
    methods = _full_names(methods, first)
    at_lo = [name for name in AT_LEADING_ORDER if name in methods]
    with_phenix = not given if phenix is None else phenix
    figures = drawings(setups, methods, at_lo=bool(at_lo), with_phenix=with_phenix)
    paths = [folder / "study.json", *figure_paths(folder, figures)]
    read = [path for config in given for path in files_of(config)]

    with styles.style(style), staged(paths, force=force, inputs=read) as drafts:
        runs = [
            StudyRun(folder / "runs", name, analysis, points, seed, methods * (analysis is first))
            for name, analysis in setups.items()
        ]
        for run in runs:
            run.check_grid()
        results = _run_all(runs, at_lo, int(points), seed, runner, with_phenix=with_phenix)
        drafts[paths[0]].write_text(json_text(results.summary()), encoding="utf-8")
        with progress_bar(shown=runner.progress) as bar:
            for name in bar.track(figures, description="Drawing"):
                write_figure(figures[name](results), files_of_figure(folder, name), drafts)
    drawn = (path for name in FIGURE_PATTERNS for path in folder.glob(name))
    if stale := set(drawn) - set(paths):
        log.warning(f"{min(stale)}: is left from an earlier study, and not from this one")
    return Study(results, paths)


def _full_names(methods: Sequence[str], analysis: Analysis) -> list[str]:
    given = [methods] if isinstance(methods, str) else methods or plan.every_method(analysis)
    names = dict.fromkeys(make_estimator(method, analysis).method for method in given)
    if not names.keys() - {LEADING_ORDER}:
        raise InputError(f"every study scores {LEADING_ORDER}. Name a method to compare it with")
    return [name for name in names if name != LEADING_ORDER]


def _run_all(
    runs: list[StudyRun],
    at_lo: list[str],
    points: int,
    seed: int,
    runner: Runner,
    *,
    with_phenix: bool,
) -> Findings:
    setups = {run.name: Distributions(run.analysis, run.distributions(runner)) for run in runs}
    main = runs[0]
    analysis, models = main.analysis, main.models()
    reconstruction = Reconstruction(
        analysis,
        setups[main.name].record,
        models,
        main.scores(models, plan.side_points(points), runner).as_evaluation(analysis),
        main.scores_at_leading_order(at_lo, runner).as_evaluation(analysis) if at_lo else None,
    )
    folders, phenix = {run.name: run.folder for run in runs}, None
    if with_phenix:
        side = plan.side_points(points)
        phenix = Phenix.calculate(main.folder.parent, analysis, side, seed, runner)
        folders["phenix-tables"] = phenix.folder
    names = {name: f"runs/{folder.name}" for name, folder in folders.items()}
    return Findings(points, seed, setups, reconstruction, phenix, names)
