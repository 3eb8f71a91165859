"""Opens the inputs of a measurement, each with what applies to it of the two analyses."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.mapping import BUILT_IN_WEIGHTS
from partonic.analysis.schema import PhysicsObject
from partonic.analysis.triggers import Selection, objects_in, trigger_selection
from partonic.analysis.variations import Group
from partonic.errors import InputError, NameMismatch
from partonic.events.layout import Source
from partonic.histograms.variables import RECONSTRUCTED, predicted_names
from partonic.measure.two_selections import Side, branches_of, of_same_sample, with_input
from partonic.numeric import Bools
from partonic.parallel.runner import Runner
from partonic.pipeline.spectrum_filling import Binner, Request
from partonic.pipeline.triggers import further_run
from partonic.read.inputs import Inputs, open_sources
from partonic.read.need import Need

log = logging.getLogger(__name__)

LEAST_PT = 1e-30
_FOR_DATA_ALONE = (
    "To map a branch for the data alone, list them in a data set. There, a flag that only the "
    'simulation has can be made true, as in branches.is_found = "track_pt > 0"'
)


class LacksTriggers(InputError):
    """An input has only those triggers that form a pair."""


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
        analysis = self.analysis.model_copy(update={"objects": _present(self.analysis.objects)})
        used = [name for variable, _ in self.request for name in variable.names(analysis)]
        targets = analysis.targets.keys() & used
        known = {"weight", *predicted_names(analysis), *analysis.axes}
        # Not `WEIGHTS_ALONE`, which would skip a pair for lack of a truth, as every fake is.
        need = Need("summed", "if present" if targets else "none", absent_objects=True)
        need = need.with_variables([*(name for name in used if name not in known), *self.further])
        need = need.with_variations if varied else need
        sources = open_sources(inputs, analysis, need, of_model=True, runner=self.runner)
        for name in targets - {*sources[0].targets}:
            raise InputError(
                f"{sources[0].origin.name}: has no true {name}. To measure a model's prediction of "
                f"it, give -m MODEL -x {RECONSTRUCTED}{name}, and perhaps --true-x {name}"
            )
        if not (triggers := self.triggers):
            return Side(sources, analysis)
        try:
            if further_run(sources, analysis):
                raise InputError(f"{sources[0].origin.name}: holds no triggers without a partner")
        except InputError as fault:
            raise LacksTriggers(str(fault)) from None
        return Side(sources, analysis, triggers._replace(objects=_present(triggers.objects)))

    def for_others(self) -> Reader:
        """For files that are not the simulation, and so lack its cross section."""
        plain: dict[str, Any] = {"cross_section": None, "sum_of_weights": None}
        return replace(self, analysis=with_input(self.analysis, **plain))

    def open_data(self, inputs: Inputs) -> Side:
        """Data that lack the simulation's weight are read as if the analysis named none."""
        reader = self.for_others()
        analysis = with_input(reader.analysis, normalisation="auto", combine="auto")
        try:
            return replace(reader, analysis=analysis).open(inputs)
        except NameMismatch as fault:
            branches = analysis.input.branches
            if not branches.get("weight"):
                raise NameMismatch(f"{fault}\n{_FOR_DATA_ALONE}") from None
            others = {name: branch for name, branch in branches.items() if name != "weight"}
            try:
                side = replace(reader, analysis=with_input(analysis, branches=others)).open(inputs)
            except InputError as other:
                raise type(other)(f"{other}\n{_FOR_DATA_ALONE}") from None
            weight = side.sources[0].origin.weight_branch
            if weight or not str(branches["weight"]).isidentifier():
                counting = f"are weighted by {weight!r}" if weight else "count 1 each"
                log.warning(f"The data {counting}, since {str(fault).partition('. ')[0]}")
            return side

    def open_background(self, inputs: Inputs) -> Side:
        """A generator's variations are those of the signal's generator alone."""
        reader = self.for_others()
        kept = {k: item for k, item in self.analysis.variations.items() if not item.is_of_generator}
        analysis = reader.analysis.model_copy(update={"variations": kept})
        unscaled = dict.fromkeys(BUILT_IN_WEIGHTS, False)
        analysis = with_input(analysis, branches=analysis.input.branches | unscaled)
        return replace(reader, analysis=analysis).open(inputs, varied=True)


def _present(objects: Mapping[str, PhysicsObject]) -> dict[str, PhysicsObject]:
    """An absent object has a pT of 0, which no cut may let pass."""
    return {
        name: item.model_copy(update={"pt": (max(item.pt[0], LEAST_PT), item.pt[1])})
        for name, item in objects.items()
    }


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
        _check_true_weight(sources, truth.analysis)
    binned = {name for variable, _ in truth.request for name in variable.names(truth.analysis)}
    _check_shared(detected, true, binned)
    return [detected, true]


def _check_true_weight(sources: tuple[Source, ...], truth: Analysis) -> None:
    """A weight of several factors is not taken over, and one of them may be the generator's."""
    name, (first, second) = sources[0].origin.name, (s.origin.weight_branch for s in sources)
    if first and not second and "weight" not in truth.input.branches:
        raise InputError(
            f"{name}: has a weight at detector level, but none at particle level. In the truth's "
            "analysis, set branches.weight under [input] to the generator's weight, or to false"
        )


def _check_shared(detected: Side, true: Side, binned: set[str]) -> None:
    """What both levels read from one branch is not corrected for."""
    first, second = (branches_of(side.sources[0]) for side in (detected, true))
    shared = {name: branch for name, branch in second.items() if first.get(name) == branch}
    where, truth = true.sources[0].origin.name, true.analysis
    for name, cut in truth.cut_expressions.items():
        branches = [shared[k] for k in cut.variables if k in shared.keys() - truth.object_variables]
        if branches and truth.cuts[name] == detected.analysis.cuts.get(name):
            raise InputError(
                f"{where}: both levels have the cut {name!r} on the branch {branches[0]!r}, so "
                f"what it removes would not be corrected for. Set {name} = false under [cuts] in "
                "the truth's analysis. If it does define what is measured, give it another name "
                "there"
            )
    measured = [k for k in shared if k in binned or k.endswith(("_pt", "_px"))]
    if measured:
        log.warning(
            f"{where}: both levels read the branch {shared[measured[0]]!r}, so its resolution is "
            "not corrected for. Check the branches under [input] in the truth's analysis"
        )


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
