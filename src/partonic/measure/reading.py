"""Opens the inputs of a measurement, each with what applies to it of the two analyses."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.triggers import Selection, objects_in, trigger_selection
from partonic.analysis.variations import Group
from partonic.errors import InputError, NameMismatch
from partonic.events.layout import Source
from partonic.histograms.variables import RECONSTRUCTED
from partonic.measure.two_selections import Side, branches_of, of_same_sample, with_input
from partonic.numeric import Bools
from partonic.parallel.runner import Runner
from partonic.pipeline.spectrum_filling import Binner, Request
from partonic.pipeline.triggers import further_run
from partonic.read.inputs import Inputs, open_sources
from partonic.read.need import Need

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reader:
    """One level of the measurement: its analysis, and the variables that are binned there."""

    analysis: Analysis
    request: Request
    estimator: Any
    runner: Runner
    triggers: Selection | None = None
    further: tuple[str, ...] = ()

    def binner(self, side: Side) -> Binner:
        return Binner([self.request], self.analysis, side.sources[0].origin.name, self.estimator)

    def open(self, inputs: Inputs, *, varied: bool = False) -> Side:
        analysis = self.analysis
        used = [name for variable, _ in self.request for name in variable.names(analysis)]
        targets = analysis.targets.keys() & used
        known = {"weight", *(RECONSTRUCTED + name for name in analysis.targets), *analysis.axes}
        need = Need.WEIGHTS if targets else Need.WEIGHTS_ALONE
        need = need.with_variables([*(name for name in used if name not in known), *self.further])
        need = need.with_variations if varied else need
        sources = open_sources(inputs, analysis, need, of_model=True, runner=self.runner)
        for name in targets - {*sources[0].targets}:
            raise InputError(
                f"{sources[0].origin.name}: has no true {name}. To measure a model's prediction of "
                f"it, give -m MODEL -x {RECONSTRUCTED}{name}, and perhaps --true-x {name}"
            )
        if self.triggers and further_run(sources, analysis):
            raise InputError(f"{sources[0].origin.name}: holds no triggers without a partner")
        return Side(sources, analysis, self.triggers)

    def for_others(self) -> Reader:
        """For files that are not the simulation, and so lack its cross section."""
        plain: dict[str, Any] = {"cross_section": None, "sum_of_weights": None}
        return replace(self, analysis=with_input(self.analysis, **plain))

    def open_data(self, inputs: Inputs) -> Side:
        """Data that lack the simulation's weight count 1 each."""
        reader = self.for_others()
        analysis = with_input(reader.analysis, normalisation="auto", combine="auto")
        try:
            return replace(reader, analysis=analysis).open(inputs)
        except NameMismatch as fault:
            branches = analysis.input.branches
            if not branches.get("weight"):
                raise
            analysis = with_input(analysis, branches=branches | {"weight": False})
            side = replace(reader, analysis=analysis).open(inputs)
            if not str(branches["weight"]).isidentifier():
                log.warning(f"The data count 1 each, since {str(fault).partition('. ')[0]}")
            return side

    def open_background(self, inputs: Inputs) -> Side:
        """A generator's variations are those of the signal's generator alone."""
        reader = self.for_others()
        kept = {k: item for k, item in self.analysis.variations.items() if not item.is_of_generator}
        analysis = reader.analysis.model_copy(update={"variations": kept})
        unscaled = {"weight_scale_half": False, "weight_scale_double": False}
        analysis = with_input(analysis, branches=analysis.input.branches | unscaled)
        return replace(reader, analysis=analysis).open(inputs, varied=True)


def triggers_with(analysis: Analysis, names: Sequence[str]) -> Selection:
    """Their rows carry these observables or variables."""
    selection = trigger_selection(analysis)
    carried = {name: analysis.observable_expressions.get(name, Expression(name)) for name in names}
    for name, expression in carried.items():
        is_predicted = name.removeprefix(RECONSTRUCTED) in analysis.targets
        if is_predicted or not objects_in(expression, analysis) <= selection.objects.keys():
            raise InputError(
                f"a purity of triggers cannot depend on {name}, which a trigger alone does not "
                "have. Choose another variable, or a purity of pairs"
            )
    return selection._replace(variables=tuple(carried.items()))


def open_levels(inputs: Inputs, detector: Reader, truth: Reader, *, varied: bool) -> list[Side]:
    for name in truth.analysis.variations.keys() - detector.analysis.variations.keys():
        raise InputError(
            f"only the truth's analysis has the variation {name!r}. Put it into that of -c"
        )
    detected = detector.open(inputs, varied=varied)
    true = replace(truth, analysis=of_same_sample(truth.analysis, detector.analysis)).open(inputs)
    mapped = truth.analysis.input.branches.items() - detector.analysis.input.branches.items()
    for sources in zip(detected.sources, true.sources, strict=True):
        _check_apart(sources, {name for name, _ in mapped} - {"weight", "event"})
    return [detected, true]


def _check_apart(sources: tuple[Source, ...], mapped: set[str]) -> None:
    """A data set's own branches would hold for both levels."""
    first, second = map(branches_of, sources)
    if sources[0].origin.sample and mapped and first and first == second:
        raise InputError(
            f"{sources[0].origin.name}: both levels read the same branches, since its data set "
            f"maps {min(mapped)}. Map that in the two analysis files instead"
        )


def of_generator(groups: Sequence[Group], analysis: Analysis) -> dict[str, bool]:
    """By variation, whether it changes the particle level too. The scale weights do."""
    declared = analysis.variations
    return {g.name: g.name not in declared or declared[g.name].is_of_generator for g in groups}


def weights_of_generator(groups: Sequence[Group], analysis: Analysis) -> Bools:
    """The same by varied weight."""
    found = of_generator(groups, analysis)
    weights = [group for group in groups if not group.selects_again]
    return np.array([found[group.name] for group in weights for _ in range(group.size)], bool)
