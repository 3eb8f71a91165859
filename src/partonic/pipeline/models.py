"""Takes models as users give them, and settles the analysis to apply them with."""

import logging
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.expressions import parse
from partonic.analysis.loading import Config, load_analysis
from partonic.errors import InputError, NameMismatch
from partonic.events.layout import Source
from partonic.parallel.runner import Runner
from partonic.read.inputs import Inputs, open_sources
from partonic.read.need import Need
from partonic.reconstruct.model import Model, load_model
from partonic.write.outputs import PathLike

log = logging.getLogger(__name__)

ModelLike = Model | PathLike


def as_model(model: ModelLike) -> Model:
    if not isinstance(model, Model | str | os.PathLike):
        raise InputError(f"expected a model from fit, or its file, not {type(model).__name__}")
    return model if isinstance(model, Model) else load_model(model)


def as_models(models: ModelLike | Sequence[ModelLike]) -> Sequence[ModelLike]:
    return [models] if isinstance(models, str) or not isinstance(models, Sequence) else models


def name_models(models: Sequence[ModelLike]) -> dict[str, Model]:
    """Name each model after its file, or else its method, and number any that clash."""
    if not models:
        raise InputError("no model was given")
    named: dict[str, Model] = {}
    for item in models:
        model = as_model(item)
        name = stem = item.method if isinstance(item, Model) else Path(item).stem
        copies = 1
        while name in (LEADING_ORDER, *named):
            copies += 1
            name = f"{stem} ({copies})"
        named[name] = model
    return named


class HasAnalysis(Protocol):
    @property
    def analysis(self) -> Analysis: ...


def analysis_for(
    model: HasAnalysis, config: Config | None, given: Collection[str] | None = None
) -> Analysis:
    """The model's own analysis, or `config` if the model's numbers keep their meaning in it.

    `given` are the observables or variables that the model sees, if not all its observables.
    """
    if config is None:
        return model.analysis
    analysis = load_analysis(config, base=model.analysis, further=given or ())
    differing = analysis.differences(model.analysis)
    name = os.fspath(config) if isinstance(config, str | os.PathLike) else "the analysis"
    if essential := [table for table in differing if table in ("beams", "observables", "targets")]:
        raise InputError(
            f"{name}: its {' and '.join(essential)} differ from the model's. Fit a model for "
            "this analysis. To name another file's branches, give only an [input] table"
        )
    selection = [table for table in differing if table in ("objects", "cuts", "truth")]
    seen = set(analysis.observables if given is None else given)
    further = new_cuts(analysis, model.analysis).values()
    # Further cuts on what a model is given leave the truth at each of its values as it was.
    if not new_cuts(model.analysis, analysis) and all(names <= seen for names in further):
        selection = [table for table in selection if table != "cuts"]
    if selection:
        log.warning(
            f"{name}: its {' and '.join(selection)} differ from those the model was trained "
            "with, which can bias the predictions"
        )
    return analysis


def new_cuts(analysis: Analysis, other: Analysis) -> dict[str, set[str]]:
    """The cuts that the other analysis lacks, with the names that they are written in."""
    known = [other.meaning(cut) for cut in other.cut_expressions.values()]
    return {
        name: set(parse(analysis.cuts[name], analysis.values, condition=True).variables)
        for name, cut in analysis.cut_expressions.items()
        if analysis.meaning(cut) not in known
    }


@contextmanager
def explaining_names(config: Config | None) -> Iterator[None]:
    """Open a model's inputs within it, since users do not see which `[input]` then holds."""
    try:
        yield
    except NameMismatch as error:
        whose = (
            "Here [input] is the model's, from the file that it was trained on. Write this file's "
            "own [input] in a TOML file, and give that with -c"
            if config is None
            else "Here [input] is that of -c, and nothing of the model's. To change only some "
            'lines, begin that file with extends = "the analysis file that trained the model"'
        )
        raise InputError(f"{error}\n{whose}") from None


def open_for_model(
    inputs: Inputs, analysis: Analysis, need: Need, config: Config | None, runner: Runner
) -> list[Source]:
    with explaining_names(config):
        return open_sources(inputs, analysis, need, of_model=True, runner=runner)


def _with_observables_of(other: Analysis, analysis: Analysis) -> Analysis:
    """They bring their sums and constants, but no bins, so that the grid stays as it is."""
    tables, theirs = (item.model_dump(exclude_none=True) for item in (analysis, other))
    for name in (name for name in other.observables if name not in analysis.observables):
        unbinned = {"bins": None, "edges": None, "range": other.axes[name].edges[[0, -1]].tolist()}
        tables["observables"][name] = theirs["observables"][name] | unbinned
    tables["sums"] = theirs["sums"] | tables["sums"]
    if other.sums and not analysis.sums:
        tables["particles"] = theirs["particles"]
    used = repr([tables["observables"], tables["sums"]])
    constants = {key: value for key, value in other.constants.items() if key in used}
    return load_analysis(tables | {"constants": constants | tables["constants"]})


def analysis_for_all(models: Mapping[str, Model], config: Config | None) -> Analysis:
    """The first model's analysis, with the further observables that the others need."""
    (first_name, first), *others = models.items()
    shared = set(first.analysis.observables).intersection(
        *(model.analysis.observables for _, model in others)
    )
    analysis = analysis_for(first, config, shared)
    for name, model in others:
        model_analysis = model.analysis
        differing = set(model_analysis.differences(first.analysis)) - {
            "bins",
            "formulas",
            "observables",
        }
        if not differing:
            analysis = _with_observables_of(model_analysis, analysis)
            differing = {
                f"the observable {key}"
                for key, expression in model_analysis.observable_expressions.items()
                if model_analysis.meaning(expression)
                != analysis.meaning(analysis.observable_expressions[key])
            }
        if differing:
            raise InputError(
                f"the models {first_name} and {name} differ in {', '.join(sorted(differing))}, so "
                "they cannot be compared. Train them with one analysis, or use them separately"
            )
    return analysis
