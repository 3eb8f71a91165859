"""Fills spectra of any variables from events, or takes them from grid files."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.analysis.mapping import BUILT_IN_WEIGHTS
from partonic.analysis.schema import Input
from partonic.analysis.triggers import trigger_selection
from partonic.errors import InputError
from partonic.events.layout import Source
from partonic.events.provenance import Provenance
from partonic.generate.source import Generated
from partonic.grid.result import Grid
from partonic.grid.storage import is_grid_file, load_grid
from partonic.histograms.binning import same_bins
from partonic.histograms.spectrum import CENTRAL, PER_TRIGGER, Spectrum
from partonic.histograms.variables import (
    RECONSTRUCTED,
    Variable,
    as_variable,
    check_model_is_used,
    predicted_names,
    up_to_pi,
)
from partonic.parallel.runner import Runner
from partonic.pipeline.grid import add_grid_files, check_variations
from partonic.pipeline.models import ModelLike, analysis_for, as_model, open_for_model
from partonic.pipeline.passes import DEFAULT_RUNNER, sum_over_pairs
from partonic.pipeline.spectrum_filling import Binner, Request, SpectrumFiller, check_axes_differ
from partonic.pipeline.torn_events import EdgeCheck
from partonic.pipeline.triggers import further_run, warn_of_conditions, warn_of_skim, with_triggers
from partonic.read.checks.repeats import input_marks
from partonic.read.data_sets import listed_files
from partonic.read.drawn import DrawnFile
from partonic.read.drawn_selection import NO_ANALYSIS, open_drawn
from partonic.read.inputs import Inputs, as_list, open_sources
from partonic.read.need import Need
from partonic.selection.cutflow import Tally

log = logging.getLogger(__name__)

type Variables = Variable | str | tuple[Variable | str, Variable | str]


@dataclass(frozen=True)
class Filled:
    spectra: list[Spectrum]
    pairs: list[Tally]
    """For each spectrum, those that meet its condition."""
    selected: int
    """The number of pairs before any condition."""
    provenance: Provenance
    normalisation: str
    triggers: Spectrum | None = None
    """Their total, by which the spectra are divided."""


def fill_histogram(
    inputs: Inputs | Grid,
    config: Config | None,
    x: Variable | str,
    y: Variable | str | None = None,
    *,
    model: ModelLike | None = None,
    per_trigger: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Spectrum:
    """Fill a spectrum of the selected pairs, with its covariance by events and by variation.

    Parameters
    ----------
    inputs
        The events, as for `select`. A `Grid` or its file gives its own views, whose bins are fixed.
        A file that `write_sample` wrote gives its rows.
    config
        The analysis, as for `load_analysis`. It may be None with a `model`, a grid or drawn rows.
    x, y
        The `Variable`, or its expression, on each axis. Without `y`, there is one axis.
    model
        A `Model` or its file, for variables such as `reco_z`.
    per_trigger
        Whether to divide by the weight of the triggers. These are the analysis' first object, with
        or without a partner, after the cuts that need no other object.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Spectrum
        The `draw_` functions take it, and its `to_hist()` gives a `hist.Hist`.

    Raises
    ------
    InputError
        If an input is refused or lacks a variation, a variable is unknown or NaN, its bins are
        wrong, no variable uses the `model`, or the input cannot give its triggers.
    """
    variables = {"": x if y is None else (x, y)}
    spectra = fill_spectra(
        inputs, config, variables, model=model, per_trigger=per_trigger, runner=runner
    )
    return spectra[""]


def fill_spectra(
    inputs: Inputs | Grid,
    config: Config | None,
    variables: Mapping[str, Variables],
    *,
    model: ModelLike | None = None,
    per_trigger: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> dict[str, Spectrum]:
    """Fill several spectra in one pass, so that their sums and ratios have the right errors.

    Parameters
    ----------
    inputs, config, model, per_trigger, runner
        As for `fill_histogram`.
    variables
        By any name: a `Variable`, its expression, or a tuple of two of these.

    Returns
    -------
    dict
        A `Spectrum` for each name. They know their correlations with each other if they have at
        most 2,704 bins in all, counting the flow bins.

    Raises
    ------
    InputError
        As for `fill_histogram`.
    """
    sample = Dataset(inputs, config, model)
    if not isinstance(variables, Mapping) or not variables:
        raise InputError('variables must be a dict with at least one, as in {"z": "z"}')
    requests = []
    for given in variables.values():
        items = [*map(as_variable, given if isinstance(given, tuple | list) else [given])]
        if len(items) not in (1, 2):
            raise InputError(f"a spectrum has one or two variables, not {len(items)}")
        requests.append([(item, sample.axis(item)) for item in items])
    check_model_use([(sample, item) for request in requests for item, _ in request])
    filled = sample.fill(requests, runner, per_trigger=per_trigger)
    return dict(zip(variables, filled.spectra, strict=True))


def check_model_use(curves: Sequence[tuple[Dataset, Variable]]) -> None:
    sample, is_predicted = curves[0][0], any(dataset.is_predicted(x) for dataset, x in curves)
    check_model_is_used(sample.analysis, has_model=sample.has_model, is_predicted=is_predicted)


class Dataset:
    """Inputs that are pooled, with their analysis."""

    def __init__(self, inputs: Inputs | Grid, config: Config | None, model: ModelLike | None):
        self._model = None if model is None else as_model(model)
        self._config = config
        self._grid = inputs if isinstance(inputs, Grid) else None
        self._inputs = [] if isinstance(inputs, Grid) else as_list(inputs)
        self._drawn: DrawnFile | None = None
        given = None
        if config is not None:
            given = analysis_for(self._model, config) if self._model else load_analysis(config)
        named = [item for item in self._inputs if isinstance(item, str | os.PathLike)]
        if named and len(named) == len(self._inputs):
            settings = given.input if given else Input()
            files = [file for item in named for file in listed_files(item, settings)]
            if is_grid_file(path := files[0].location.path):
                self._grid = add_grid_files(files, given or load_grid(path).analysis)
            else:
                self._drawn = DrawnFile.among(files)
        if self._grid and given and (differing := self._grid.analysis.differences(given)):
            raise InputError(f"the grid was filled with other {', '.join(differing)}")
        if self._grid and given:
            check_variations(self._grid, given, self._grid.provenance.name)
        if self._grid:
            given = given or self._grid.analysis
        elif self._model:
            given = given or self._model.analysis
        elif self._drawn:
            given = given or self._drawn.record.analysis or NO_ANALYSIS
        if given is None:
            raise InputError("events need an analysis to select them. Give one, as in -c rhic")
        self.analysis: Analysis = given

    @property
    def has_model(self) -> bool:
        return self._model is not None

    def axis(self, variable: Variable, beside: Iterable[Dataset] = ()) -> Axis:
        """Drawn columns have no bins, so theirs span nearly all of the first rows.

        The bins must also suit the data sets that are drawn `beside` this one.
        """
        lacks_range = variable.range is None and not isinstance(variable.bins, Iterable)
        if self._drawn and lacks_range and variable.expression.strip() not in self.analysis.axes:
            expression = variable.parsed(self.analysis)
            if not self.is_predicted(variable):
                ends = self._drawn.usual_range(expression, self.analysis, positive=variable.log)
                variable = replace(variable, range=ends)
        axis = variable.axis(self.analysis)
        are_final = any(item._grid for item in (self, *beside))
        return axis if are_final else up_to_pi(axis, self.analysis)

    def is_predicted(self, variable: Variable) -> bool:
        return variable.is_predicted(self.analysis)

    def fill(
        self,
        requests: Sequence[Request],
        runner: Runner,
        *,
        per_trigger: bool = False,
        with_errors: bool = True,
    ) -> Filled:
        """All spectra in one pass. Unless `with_errors`, they have only each bin's variance."""
        for request in requests:
            check_axes_differ(request)
        if not self._grid:
            return self._from_events(requests, runner, per_trigger, with_errors)
        if per_trigger:
            raise InputError("a grid does not count the triggers. Give the events")
        if self._predicts(requests):
            raise InputError("a model needs events, and a grid holds none. Give the ntuple")
        spectra = [_view(self._grid, request) for request in requests]
        pairs, provenance = self._grid.cutflow.pairs, self._grid.provenance
        tallies = [pairs] * len(spectra)
        return Filled(spectra, tallies, pairs.count, provenance, provenance.normalisation)

    def _predicts(self, requests: Sequence[Request]) -> bool:
        return any(self.is_predicted(item) for request in requests for item, _ in request)

    def _from_events(
        self, requests: Sequence[Request], runner: Runner, per_trigger: bool, with_errors: bool
    ) -> Filled:
        analysis = self.analysis
        triggers = trigger_selection(analysis) if per_trigger else None
        used = [name for request in requests for x, _ in request for name in x.names(analysis)]
        estimator = self._model.estimator if self._model and self._predicts(requests) else None
        selection = analysis
        if self._drawn:
            if per_trigger:
                raise InputError(f"{self._drawn.name}: has only pairs, and not their triggers")
            read = [name for name in used if name not in predicted_names(analysis)]
            source, selection = open_drawn(self._drawn, analysis, read, observables=bool(estimator))
            sources: list[Source] = [source]
        else:
            sources = self._open(used, runner, per_trigger, with_errors)
        run = further_run(sources, analysis) if per_trigger else None
        triggers = None if run else triggers
        filler = SpectrumFiller(
            requests,
            analysis,
            sources[0].origin.name,
            estimator,
            counts_triggers=bool(triggers),
            correlated=with_errors,
        )
        each_axis = [[item] for request in requests for item in request]
        binner = Binner(each_axis, analysis, sources[0].origin.name, estimator)
        edges = EdgeCheck(analysis, [axis for [axis] in binner.axes], binner)
        (sums, tallies), cutflow, provenance = sum_over_pairs(
            filler, sources, selection, runner, "Filling", triggers=triggers, edges=edges
        )
        marks = input_marks(provenance.inputs, cutflow.evidence)
        weights = self._drawn.record if self._drawn else provenance
        filled = filler.spectra(sums, sources[0].origin.variations, weights.unit, marks)
        pairs = [tallies.get(index, cutflow.pairs) for index in range(len(requests))]
        facts = pairs, cutflow.pairs.count, provenance, weights.normalisation
        if not per_trigger:
            return Filled([spectrum for spectrum, _ in filled], *facts)
        warn_of_conditions((x for request in requests for x, _ in request), analysis)
        if triggers:
            warn_of_skim(provenance.name, cutflow, analysis)
        calculated = run and _trigger_total(*run, sources[0], runner)
        yields = []
        for spectrum, counted in filled:
            total = calculated or counted
            if not total or not total.values > 0:
                raise InputError(f"{provenance.name}: has no triggers, or their weight is negative")
            yields.append(replace(spectrum / total, unit=PER_TRIGGER))
        return Filled(yields, *facts, total)

    def _open(
        self, used: Sequence[str], runner: Runner, per_trigger: bool, with_errors: bool
    ) -> list[Source]:
        analysis = self.analysis
        known = {CENTRAL, *BUILT_IN_WEIGHTS, *predicted_names(analysis), *analysis.axes}
        need = Need.WEIGHTS if analysis.targets.keys() & used else Need.WEIGHTS_ALONE
        need = need.with_variables(name for name in used if name not in known)
        need = need.with_variations if with_errors or {*BUILT_IN_WEIGHTS} & {*used} else need
        inputs = with_triggers(self._inputs) if per_trigger else self._inputs
        if self._model:
            sources = open_for_model(inputs, analysis, need, self._config, runner)
        else:
            sources = open_sources(inputs, analysis, need, runner=runner)
        for name in set(used) & analysis.targets.keys() - set(sources[0].targets):
            raise InputError(
                f"{sources[0].origin.name}: has no true {name}. Name its branch under [input], or "
                f"show a model's {RECONSTRUCTED}{name} with -m MODEL"
            )
        return sources


def _trigger_total(run: Generated, analysis: Analysis, pairs: Source, runner: Runner) -> Spectrum:
    """With the variations of the pairs, which must be among those that the run calculates."""
    [observable] = analysis.observables
    total = fill_histogram(run, analysis, Variable(observable, 1), runner=runner).total()
    for group in (group for group in pairs.origin.variations if group not in total.varied):
        raise InputError(
            f"{pairs.origin.name}: the variation {group.name!r} cannot be applied to the triggers, "
            "which are calculated anew. Leave it out"
        )
    return total if pairs.origin.variations else total.without(*total.sources[1:])


def _view(grid: Grid, request: Request) -> Spectrum:
    names = tuple(variable.expression.strip() for variable, _ in request)
    if not {names, names[::-1]} & grid.sums.views.keys():
        raise InputError(
            f"the grid of {grid.provenance.name} has no histogram of {' and '.join(names)}. It has "
            f"{', '.join(grid.quantities)}; for other variables, give the events"
        )
    if any(variable.where for variable, _ in request):
        raise InputError("a grid's histograms cannot be cut with where. Give the events")
    view = grid.spectrum(*names)
    for name, (_, axis), stored in zip(names, request, view.axes, strict=True):
        if not same_bins(axis, stored):
            raise InputError(
                f"the grid of {grid.provenance.name} has other bins in {name}, and they are "
                "fixed. Use its own, or give the events"
            )
    return replace(view, axes=tuple(axis for _, axis in request))
