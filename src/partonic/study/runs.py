"""The generator runs of a study. Each is one pass, and is kept as soon as it ends."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import awkward as ak

from partonic.analysis.description import Analysis
from partonic.generate.source import Generated
from partonic.grid.filling import check_size, fill
from partonic.grid.result import Grid
from partonic.grid.storage import write_grid
from partonic.histograms.nested_sums import Uncorrected
from partonic.parallel.progress import progress_bar
from partonic.parallel.runner import Runner
from partonic.parallel.threads import thread_pool
from partonic.pipeline.evaluate import evaluate
from partonic.pipeline.fit import ModelFit, fit
from partonic.pipeline.passes import sum_over_pairs
from partonic.read.need import Need
from partonic.reconstruct.methods import make_estimator
from partonic.reconstruct.model import Model, load_model, write_model
from partonic.selection.pairs import Pairs
from partonic.study.distributions import fill_distributions
from partonic.study.orders import GENERATOR, PART
from partonic.study.plan import HOLDOUT, LEAST_POINTS
from partonic.study.reconstruction import fill_cells
from partonic.study.record import Record
from partonic.version import code_digest
from partonic.write.outputs import staged

SUMS = "sums.npz"
# Taken as the code is loaded, so that a later edit is not credited with this process' runs.
CODE = code_digest("numba", "numpy", "scikit-learn", "scipy", "vegas")


def run_folder(parent: Path, name: str, points: int, analysis: Analysis, *settings: Any) -> Path:
    """Its name holds a digest of all that decides a run's result, the code included.

    So a finished run is found again, and no other ever takes its place.
    """
    recipe = CODE, analysis.model_dump_json(), settings
    return parent / f"{name}-{points}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"


class StudyRun:
    """Making one checks its analysis, so that a study fails before its first long pass."""

    def __init__(
        self,
        parent: Path,
        name: str,
        analysis: Analysis,
        points: float,
        seed: int,
        methods: Sequence[str] = (),
    ) -> None:
        self.name, self.analysis = name, analysis
        need = Need.TRUTH.with_varied_weights.with_variables([PART])
        self._source = Generated(GENERATOR, points, seed).open(analysis, need)
        self._trainers = {
            method: ModelFit(method, None, analysis, HOLDOUT, saved=True) for method in methods
        }
        run = self._source.run
        self.folder = run_folder(
            parent, name, run.points, analysis, run.model_dump_json(), *methods
        )
        self._models = {method: self.folder / "models" / f"{method}.json" for method in methods}

    def check_grid(self) -> None:
        check_size(self.analysis, self._source.targets, (), distributions=False)

    def distributions(self, runner: Runner) -> Record:
        """The spectra and the grid. With methods, also the correlations and the models."""
        analysis, trainers = self.analysis, self._trainers
        # Methods that summarise pairs alike share one summary.
        kinds = {name: type(make_estimator(name, analysis)).summarise for name in trainers}
        leader = {name: next(n for n in kinds if kinds[n] is kind) for name, kind in kinds.items()}
        leaders = {name: trainers[name] for name in leader.values()}

        def function(pairs: Pairs) -> tuple[Any, ...]:
            arrays = fill_distributions(pairs, analysis, maps=bool(leaders))
            arrays |= fill_cells(pairs, analysis) if leaders else {}
            summaries = {name: trainer(pairs) for name, trainer in leaders.items()}
            return Uncorrected(arrays), fill(pairs, analysis, distributions=False), summaries

        def make() -> Record:
            (arrays, sums, summaries), cutflow, provenance = self._pass(function, runner)
            with _draft(self.folder / "grid.root") as draft:
                targets, variations = self._source.targets, self._source.origin.variations
                write_grid(Grid(analysis, targets, cutflow, sums, provenance, variations), draft)

            def train(name: str) -> Model:
                return trainers[name].finish(summaries[leader[name]], cutflow, provenance)

            # The slow methods come last in the list, and should start first.
            for name, model in _in_threads(train, [*reversed(trainers)], runner).items():
                with _draft(self._models[name]) as draft:
                    write_model(model, draft)
            return Record(arrays, cutflow, provenance)

        return _kept(self.folder / SUMS, make)

    def models(self) -> dict[str, Model]:
        return {method: load_model(path) for method, path in self._models.items()}

    def scores(self, models: Mapping[str, Model], points: int, runner: Runner) -> Record:
        """On an independent run."""
        test = Generated(GENERATOR, points, self._source.run.seed + 1)
        return _kept(self.folder / "scores.npz", lambda: _scored(test, [*models.values()], runner))

    def scores_at_leading_order(self, methods: Sequence[str], runner: Runner) -> Record:
        """Trained on raw points, where the answer is exact and few are enough."""
        seed = self._source.run.seed
        train, test = (Generated("lo", LEAST_POINTS, run_seed) for run_seed in (seed, seed + 1))

        def make() -> Record:
            source = train.open(self.analysis, Need.TRUTH)
            table = ak.concatenate([source.table(*ends) for ends in source.chunks(None)])
            # An NLO set can be negative. The truth is exact at every point, so none is missed.
            table = table[table.weight > 0]
            models = [fit(table, self.analysis, method=name, runner=runner) for name in methods]
            return _scored(test, models, runner)

        return _kept(self.folder / "scores_lo.npz", make)

    def _pass(self, function: Callable[[Pairs], Any], runner: Runner) -> tuple[Any, Any, Any]:
        return sum_over_pairs(
            function, [self._source], self.analysis, runner, f"Running {self.name}"
        )


def _scored(test: Generated, models: list[Model], runner: Runner) -> Record:
    return Record.of_evaluation(evaluate(test, models, runner=runner))


def _kept(path: Path, make: Callable[[], Record]) -> Record:
    if not path.exists():
        record = make()
        with _draft(path) as draft:
            record.write(draft)
    return Record.read(path)


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """A file that is there already is from this very run, which then did not finish."""
    with staged([path], force=True) as drafts:
        yield drafts[path]


def _in_threads(
    train: Callable[[str], Model], names: list[str], runner: Runner
) -> dict[str, Model]:
    with (
        thread_pool(runner.cores) as pool,
        progress_bar(shown=runner.progress and bool(names)) as bar,
    ):
        models = bar.track(pool.map(train, names), len(names), description="Fitting")
        return dict(zip(names, models, strict=True))
