"""Takes models as users give them, and settles the analysis to apply them with."""

import logging
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from partonic.analysis.description import Analysis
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
    selection = [table for table in differing if table in ("objects", "cuts")]
    if _only_narrows(analysis, model.analysis, analysis.observables if given is None else given):
        selection = [table for table in selection if table != "cuts"]
    if selection and not analysis.input.other_selection:
        raise InputError(
            f"{name}: its {' and '.join(selection)} differ from those that the model was trained "
            "with, which biases the predictions. Train a model with this selection. To apply "
            "this one anyway, set other_selection = true under [input]"
        )
    if "truth" in differing:
        log.warning(f"{name}: defines the truth otherwise. The model still predicts its own")
    return analysis


def _only_narrows(analysis: Analysis, trained: Analysis, given: Collection[str]) -> bool:
    """Further cuts on what a model is given leave the truth at each of its values as it was."""
    own = [trained.meaning(cut) for cut in trained.cut_expressions.values()]
    cuts = {name: analysis.meaning(cut) for name, cut in analysis.cut_expressions.items()}
    further = (analysis.cuts[name] for name, cut in cuts.items() if cut not in own)
    return all(cut in cuts.values() for cut in own) and all(
        variable in given
        for text in further
        for variable in parse(text, analysis.values, condition=True).variables
    )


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
        own = model.analysis
        differing = set(own.differences(first.analysis)) - {"bins", "formulas", "observables"}
        if not differing:
            analysis = _with_observables_of(own, analysis)
            differing = {
                f"the observable {key}"
                for key, expression in own.observable_expressions.items()
                if own.meaning(expression) != analysis.meaning(analysis.observable_expressions[key])
            }
        if differing:
            raise InputError(
                f"the models {first_name} and {name} differ in {', '.join(sorted(differing))}, so "
                "their scores cannot be compared. Evaluate them separately"
            )
    return analysis
