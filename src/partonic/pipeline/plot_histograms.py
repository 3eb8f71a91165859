"""Fills histograms of any variables from events, or takes them from grid files."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.analysis.schema import Input
from partonic.errors import InputError
from partonic.events.provenance import Provenance
from partonic.grid.result import Grid
from partonic.grid.storage import load_grid
from partonic.histograms.binned import CENTRAL, Binned, fill_weights
from partonic.histograms.sums import Sums, bin_index
from partonic.histograms.variables import RECONSTRUCTED, Variable, as_variable
from partonic.parallel.runner import Runner
from partonic.pipeline.grid import add_grid_files, grid_files
from partonic.pipeline.models import ModelLike, analysis_for, as_model, open_for_model
from partonic.pipeline.passes import DEFAULT_RUNNER, sum_over_pairs
from partonic.read.inputs import Inputs, as_list, open_sources
from partonic.read.need import Need
from partonic.selection.cutflow import Tally
from partonic.selection.pairs import Pairs

Request = Sequence[tuple[str, Axis]]
"""One histogram: for each of its axes, the expression and the bins."""


@dataclass(frozen=True)
class Filled:
    histograms: list[Binned]
    pairs: Tally
    provenance: Provenance


def fill_histogram(
    inputs: Inputs | Grid,
    config: Config | None,
    x: Variable | str,
    y: Variable | str | None = None,
    *,
    model: ModelLike | None = None,
    runner: Runner = DEFAULT_RUNNER,
) -> Binned:
    """Fill a histogram of the selected pairs, with variances by events and scale variations.

    Parameters
    ----------
    inputs
        The events, as for `select`. A `Grid` or its file gives its own views, whose bins are fixed
        and which have no scale variations.
    config
        The analysis, as for `load_analysis`. It may be None with a `model` or a grid.
    x, y
        The `Variable`, or its expression, on each axis. Without `y`, there is one axis.
    model
        A `Model` or its file, for variables such as `reco_z`.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Binned
        A histogram for the `draw_` functions. Its `to_hist(weight="weight")` gives a `hist.Hist`
        with flow bins, also for `"weight_scale_half"` and `"weight_scale_double"` if the input has
        those.

    Raises
    ------
    InputError
        If an input is refused, a variable is unknown or NaN, its bins are wrong, or no variable
        uses the `model`.
    """
    sample = Dataset(inputs, config, model)
    variables = [as_variable(item) for item in (x, y) if item is not None]
    request = [(item.expression, item.axis(sample.analysis)) for item in variables]
    check_model_use([(sample, item) for item in variables])
    return sample.fill([request], runner).histograms[0]


def check_model_use(curves: Sequence[tuple[Dataset, Variable]]) -> None:
    """A prediction needs a model, and a model that no curve uses would pass truth off as one."""
    sample = curves[0][0]
    if sample.has_model != any(dataset.is_predicted(item) for dataset, item in curves):
        predicted = ", ".join(RECONSTRUCTED + target for target in sample.analysis.targets)
        raise InputError(f"a model gives {predicted}. Use one of them together with -m MODEL")


class Dataset:
    """Inputs that are pooled, with their analysis."""

    def __init__(self, inputs: Inputs | Grid, config: Config | None, model: ModelLike | None):
        self._model = None if model is None else as_model(model)
        self._config = config
        self._grid = inputs if isinstance(inputs, Grid) else None
        self._inputs = [] if isinstance(inputs, Grid) else as_list(inputs)
        given = None if config is None or self._model else load_analysis(config)
        if self._inputs and (grids := grid_files(self._inputs, given.input if given else Input())):
            self._grid = add_grid_files(grids, given or load_grid(grids[0].location.path).analysis)
        if self._grid and given and (differing := self._grid.analysis.differences(given)):
            raise InputError(f"the grid was filled with other {', '.join(differing)}")
        if self._grid and self._model:
            raise InputError("a model needs events, and a grid holds none. Give the ntuple")
        if self._model:
            given = analysis_for(self._model, config)
        elif self._grid:
            given = given or self._grid.analysis
        if given is None:
            raise InputError("events need an analysis to select them. Give one, as in -c rhic")
        self.analysis: Analysis = given

    @property
    def has_model(self) -> bool:
        return self._model is not None

    def is_predicted(self, variable: Variable) -> bool:
        predicted = {RECONSTRUCTED + target for target in self.analysis.targets}
        used = variable.parsed(self.analysis).variables
        return any(name in predicted and name not in self.analysis.axes for name in used)

    def fill(self, requests: Sequence[Request], runner: Runner) -> Filled:
        """All histograms in one pass."""
        for request in requests:
            if len({axis.name for _, axis in request}) < len(request):
                raise InputError(f"both axes show {request[0][0]}. Choose two variables")
        if self._grid:
            sums = [{CENTRAL: _view(self._grid, request)} for request in requests]
            pairs, provenance = self._grid.cutflow.pairs, self._grid.provenance
        else:
            sums, pairs, provenance = self._from_events(requests, runner)
        histograms = [
            Binned(tuple(axis for _, axis in request), request_sums, provenance.unit)
            for request, request_sums in zip(requests, sums, strict=True)
        ]
        return Filled(histograms, pairs, provenance)

    def _from_events(
        self, requests: Sequence[Request], runner: Runner
    ) -> tuple[list[dict[str, Sums]], Tally, Provenance]:
        analysis, estimator = self.analysis, self._model and self._model.estimator
        texts = [text for request in requests for text, _ in request]
        expressions = {text: Variable(text).parsed(analysis) for text in texts}
        used = list(dict.fromkeys(name for item in expressions.values() for name in item.variables))
        predicted = [RECONSTRUCTED + target for target in analysis.targets]
        known = {CENTRAL, *predicted, *analysis.axes}
        shows_truth = bool(analysis.targets.keys() & used)
        need = Need.WEIGHTS if shows_truth else Need.WEIGHTS_ALONE
        need = need.with_variables(name for name in used if name not in known)
        if estimator:
            sources = open_for_model(self._inputs, analysis, need, self._config, runner)
        else:
            sources = open_sources(self._inputs, analysis, need, runner=runner)
        source = sources[0].origin.name
        for name in set(used) & analysis.targets.keys() - set(sources[0].targets):
            raise InputError(
                f"{source}: has no true {name}. Name its branch under [input], or show a "
                f"model's {RECONSTRUCTED}{name} with -m MODEL"
            )

        def fill(pairs: Pairs) -> tuple[dict[str, Sums], ...]:
            pairs = pairs.with_truth() if shows_truth else pairs
            columns = pairs.observables | pairs.variables | pairs.truth | {CENTRAL: pairs.weight}
            if estimator:
                columns |= zip(predicted, estimator.predict(pairs.X(analysis)).T, strict=True)
            values = {text: item(columns, len(pairs)) for text, item in expressions.items()}
            for text in (text for text in values if np.isnan(values[text]).any()):
                raise InputError(f"{source}: {text} is not a number for some pairs. Cut them")
            weights = {CENTRAL: pairs.weight} | pairs.varied_weights
            return tuple(
                fill_weights(
                    [axis for _, axis in request],
                    [bin_index(axis, np.array(values[text])) for text, axis in request],
                    pairs.event,
                    weights,
                )
                for request in requests
            )

        sums, cutflow, provenance = sum_over_pairs(fill, sources, analysis, runner, "Filling")
        return list(sums), cutflow.pairs, provenance


def _view(grid: Grid, request: Request) -> Sums:
    """A grid's bins stay as they are, since merging them would lose the errors by events."""
    names = tuple(text.strip() for text, _ in request)
    if not {names, names[::-1]} & grid.sums.views.keys():
        raise InputError(
            f"the grid of {grid.provenance.name} has no histogram of {' and '.join(names)}. It has "
            f"{', '.join(grid.quantities)}; for other variables, give the events"
        )
    view = grid.view(*names)
    for (text, axis), stored in zip(request, view.axes, strict=True):
        if len(axis) != len(stored) or not np.allclose(axis.edges, stored.edges, 1e-9, 1e-12):
            raise InputError(
                f"the grid of {grid.provenance.name} has other bins in {text}, and they are "
                "fixed. Use its own, or give the events"
            )
    return Binned.of(view).sums[CENTRAL]
