"""The whole job, in two passes over the input."""

from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from partonic.analysis.loading import Config, load_analysis
from partonic.errors import InputError
from partonic.evaluation.result import Evaluation
from partonic.evaluation.scoring import Scorer
from partonic.grid.filling import GridSums, check_size, fill, grid_targets
from partonic.grid.result import Grid
from partonic.grid.storage import write_grid
from partonic.parallel.forks import fork_safe
from partonic.parallel.runner import Runner
from partonic.pipeline.evaluate import report_figures, report_paths, write_scores
from partonic.pipeline.fit import TRAINING_PAIRS, ModelFit
from partonic.pipeline.models import name_models
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read, sum_over_pairs
from partonic.pipeline.predict import Friends, Predictor, write_friends
from partonic.pipeline.sharing import alongside, share_out
from partonic.read.inputs import Inputs, open_sources
from partonic.read.need import Need
from partonic.reconstruct.methods import DEFAULT_METHOD
from partonic.reconstruct.model import Model, write_model
from partonic.reconstruct.summary import Summary
from partonic.selection.pairs import Pairs
from partonic.write.friend import friend_paths
from partonic.write.outputs import PathLike, staged


@dataclass(frozen=True)
class Results:
    grid: Grid
    model: Model
    evaluation: Evaluation
    friends: Friends | None
    """None unless the inputs are files, since a friend tree needs a tree to go with."""
    paths: list[Path]

    def summary(self) -> dict[str, Any]:
        return {
            "grid": self.grid.summary(),
            "fit": self.model.summary(),
            "evaluate": self.evaluation.summary(),
            "predict": self.friends and self.friends.summary(),
            "outputs": [str(path) for path in self.paths],
        }


def run(
    inputs: Inputs,
    config: Config,
    output: PathLike,
    *,
    method: Any = DEFAULT_METHOD,
    points: str | None = None,
    holdout: float = 0.2,
    distributions: bool = False,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Results:
    """Fill the grid, train a model, score it on held-out events, and write its predictions.

    Parameters
    ----------
    inputs
        Events that have the true targets, as for `select`.
    config
        The analysis, in any form that `load_analysis` takes.
    output
        The folder for the grid, the model, the friend trees, the scores and the plots.
    method, points, holdout
        As for `fit`, but `holdout` must be above 0 and the model must be one that can be saved.
    distributions
        As for `fill_grid`.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Results
        It has the `grid`, the `model`, the `evaluation`, all `paths`, and as `friends` the result
        of `write_predictions`. That is None unless all inputs are ROOT files.

    Raises
    ------
    InputError
        As for `fill_grid` and `fit`, and if the folder holds predictions for other inputs.
    """
    if holdout == 0:
        raise InputError("run needs held-out events to score on. To train on all events, use fit")
    analysis, folder = load_analysis(config), Path(output)
    trainer = ModelFit(method, points, analysis, holdout, saved=True)
    sources = open_sources(inputs, analysis, Need.TRUTH.with_variations, runner=runner)
    in_grid = grid_targets(analysis, sources[0].targets)
    variations = sources[0].origin.variations
    check_size(analysis, in_grid, variations, distributions=distributions)
    grid_path, model_path = folder / "grid.root", folder / "model.json"
    origins = [source.origin for source in sources]
    in_files = all(origin.tree for origin in origins)
    predictions = friend_paths(origins, folder / "predictions") if in_files else []
    # A chain over the folder would mix them with the new ones.
    if stale := set(folder.glob("predictions/[!.]*")) - set(predictions):
        raise InputError(
            f"{min(stale)}: is from an earlier run on other inputs, and would lie beside the new "
            f"model's predictions. Remove {folder / 'predictions'}, or choose another folder"
        )
    paths = [grid_path, model_path, *predictions, *report_paths(folder)]
    spare = runner.spare_cores(sources)

    @fork_safe
    def fill_and_train(pairs: Pairs) -> tuple[GridSums, Summary]:
        return fill(pairs, analysis, distributions=distributions), trainer(pairs)

    with staged(paths, force=force, inputs=files_read(sources, config)) as drafts:
        (sums, summary), cutflow, provenance = sum_over_pairs(
            fill_and_train, sources, analysis, runner, "Filling and training", TRAINING_PAIRS
        )
        grid = Grid(analysis, in_grid, cutflow, sums, provenance, variations)
        spectra = {name: sums.views[name,] for name in analysis.observables}

        def draw_spectra() -> None:
            figures = report_figures(folder, drafts)
            figures.of_spectra(analysis, spectra, cutflow.pairs.count, provenance.unit)()

        # The fit takes the fork, so that this process keeps matplotlib for the other figures.
        solve = partial(trainer.finish, summary, cutflow, provenance)
        model = alongside(solve, draw_spectra, spare)
        scorer = Scorer(name_models([model]), analysis, is_own_input=True)
        if in_files:
            targets = {path: drafts[path] for path in predictions}
            friends, *_, scores = write_friends(sources, Predictor(model), targets, runner, scorer)
        else:
            friends, scores = None, sum_over_pairs(scorer, sources, analysis, runner, "Scoring")[0]
        evaluation = scorer.finish(scores, spectra, cutflow, provenance)
        write_model(model, drafts[model_path])
        write_scores(evaluation, folder, drafts)
        figures = report_figures(folder, drafts).of_scores(evaluation)
        share_out([*figures, partial(write_grid, grid, drafts[grid_path])], spare)
    return Results(grid, model, evaluation, friends, paths)


def demo_sample() -> Path:
    """Find the built-in sample, a particle list of Pythia's p p events at 500 GeV.

    Returns
    -------
    pathlib.Path
        The path of its ROOT file.
    """
    return Path(str(files("partonic_data") / "pythia_rhic_demo.root"))


def demo(
    output: PathLike = "partonic-demo", *, force: bool = False, runner: Runner = DEFAULT_RUNNER
) -> Results:
    """Call `run` on the built-in sample with the preset `rhic`.

    Parameters
    ----------
    output
        The folder to write into.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Results
        As for `run`.

    Raises
    ------
    InputError
        If an output cannot be written.
    """
    return run(demo_sample(), "rhic", output, force=force, runner=runner)
