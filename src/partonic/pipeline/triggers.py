"""Finds where the triggers of a yield come from: the input's own events, or a further run."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from partonic.analysis.coverage import required_objects
from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression, conjuncts, source_text
from partonic.analysis.loading import load_analysis
from partonic.analysis.mapping import POLAR
from partonic.analysis.schema import Generator
from partonic.analysis.triggers import objects_in, trigger_selection
from partonic.errors import InputError
from partonic.events.layout import Source
from partonic.generate.source import Generated, GeneratedSource
from partonic.histograms.variables import Variable
from partonic.numeric import MAX_SEED
from partonic.read.inputs import Input
from partonic.read.need import Need
from partonic.selection.cutflow import CutFlow

log = logging.getLogger(__name__)

# A photon's cross section converges far sooner than a spectrum of pairs.
TRIGGER_SHARE, FEWEST_POINTS, MOST_POINTS = 0.5, 40_000, 10_000_000
SUSPICIOUS_TRIGGERS = 100


@dataclass(frozen=True)
class _KeepingTriggers:
    """Pythia, which keeps every event with a trigger, whether it has a pair or not."""

    request: Generated

    def open(self, analysis: Analysis, need: Need) -> Source:
        settings = analysis.generator.model_copy(update={"scale": None})
        return GeneratedSource(self.request, analysis, need, _alone(analysis, settings, {}))


def with_triggers(inputs: Sequence[Input]) -> list[Input]:
    return [
        _KeepingTriggers(item)
        if isinstance(item, Generated) and item.generator == "pythia"
        else item
        for item in inputs
    ]


def further_run(sources: Sequence[Source], analysis: Analysis) -> tuple[Generated, Analysis] | None:
    """What calculates the triggers of fixed-order pairs. None if the sources hold them."""
    trigger, *others = analysis.objects
    runs = [source.origin.run for source in sources]
    first, made_with = runs[0], sources[0].generated
    kinds = {run and (run.generator, run.settings) for run in runs}
    if others and first and made_with and first.generator != "pythia" and len(kinds) == 1:
        cuts = trigger_selection(analysis).cuts
        _check_calculable(sources, trigger, cuts)
        points = TRIGGER_SHARE * sum(run.points for run in runs if run)
        # Far from any seed that a user would choose, so that the two runs are independent.
        seed = (first.seed + MAX_SEED // 2) % MAX_SEED
        request = Generated(
            first.generator, int(min(max(points, FEWEST_POINTS), MOST_POINTS)), seed
        )
        scale = _scale_of_triggers(sources[0].origin.name, made_with)
        settings = made_with.generator.model_copy(update={"scale": scale})
        return request, _alone(analysis, settings, cuts)
    for source in sources if others else ():
        opening = f"{source.origin.name}: lacks the {trigger}s without a {others[0]}, since"
        if source.generated and len(required_objects(source.generated)) > 1:
            raise InputError(
                f"{opening} it was generated with both. For a yield per trigger, give the "
                f"generator itself, or generate the file with an analysis of the {trigger} alone"
            )
        if source.origin.layout == "pair table":
            raise InputError(
                f"{opening} it is a pair table. For a yield per trigger, give a particle list or "
                f"collections, with every event that has a {trigger}"
            )
    return None


def _check_calculable(
    sources: Sequence[Source], trigger: str, cuts: Mapping[str, Expression]
) -> None:
    """A further run has only the generator's own weight, and no variable of a pair."""
    anew = "cannot be applied to the triggers, which are calculated anew. Leave it out"
    for origin in (source.origin for source in sources):
        if origin.weight_branch != "weight":
            raise InputError(f"{origin.name}: the weight {origin.weight_branch!r} {anew}")
    known = {"x1", "x2", *(f"{trigger}_{field}" for field in POLAR)}
    for name in (name for cut in cuts.values() for name in cut.variables if name not in known):
        raise InputError(f"{sources[0].origin.name}: the cut on {name} {anew}")


def warn_of_conditions(variables: Iterable[Variable], analysis: Analysis) -> None:
    trigger = next(iter(analysis.objects))
    for variable in variables:
        condition = variable.condition(analysis)
        parts = map(Expression, conjuncts(condition.root) if condition else ())
        if any(objects_in(part, analysis) == {trigger} for part in parts):
            log.warning(
                f"the pairs with {variable.where} are divided by all {trigger}s. For the yield of "
                f"only these {trigger}s, put the condition under [cuts]"
            )


def warn_of_skim(name: str, cutflow: CutFlow, analysis: Analysis) -> None:
    trigger, *others = analysis.objects
    steps = [tally.count for step, tally in cutflow.steps.items() if not step.startswith("cut ")]
    triggers = steps[2 if analysis.objects[trigger].isolation else 1]
    if others and steps[-1] == triggers >= SUSPICIOUS_TRIGGERS:
        log.warning(
            f"{name}: every {trigger} comes with a {others[0]}. If the file was skimmed for pairs, "
            "the yield per trigger is too high"
        )


def _scale_of_triggers(name: str, made_with: Analysis) -> str | None:
    trigger, *others = made_with.objects
    is_own = objects_in(made_with.scale_expression, made_with) <= {trigger}
    if not (made_with.generator.scale or is_own):
        log.warning(
            f"{name}: the scale is the objects' mean pT, which for a {trigger} alone is its own "
            f'pT. For one scale above and below, set scale = "{trigger}_pt" under [generator]'
        )
        return None
    if not is_own:
        raise InputError(
            f"{name}: its scale depends on the {others[0]}, so the {trigger}s alone cannot be "
            f'calculated with it. Set scale = "{trigger}_pt" under [generator]'
        )
    return source_text(made_with.scale_expression.root)


def _alone(analysis: Analysis, settings: Generator, cuts: Mapping[str, Expression]) -> Analysis:
    name, trigger = next(iter(analysis.objects.items()))
    return load_analysis(
        {
            "beams": analysis.beams,
            "objects": {name: trigger},
            "cuts": {key: source_text(cut.root) for key, cut in cuts.items()},
            "observables": {f"{name}_pt": {"range": [0, analysis.beams.sqrt_s]}},
            "generator": settings,
        }
    )
