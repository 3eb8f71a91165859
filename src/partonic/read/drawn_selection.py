"""What is left of an analysis for drawn rows, whose training events were selected already."""

from collections.abc import Collection
from itertools import pairwise

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import parse, source_text
from partonic.analysis.schema import PhysicsObject
from partonic.errors import InputError
from partonic.read.drawn import DrawnFile, DrawnSource

_RANGES = ("pt", "eta")
_ANY_BINS = {"range": [0, 1]}

NO_ANALYSIS = Analysis.model_validate({"beams": {"sqrt_s": 1.0}, "observables": {}})
"""For plain columns. Its beams mean nothing."""


def open_drawn(
    file: DrawnFile, analysis: Analysis, variables: Collection[str], *, observables: bool
) -> tuple[DrawnSource, Analysis]:
    """The source, and what selects from it. With `observables`, its pairs have them all."""
    trained = file.record.analysis
    if trained and (difference := _irreparable(analysis, trained)):
        raise InputError(
            f"{file.name}: was drawn for an analysis with {difference}. Give that analysis, or none"
        )
    cuts, known = _further_cuts(analysis, trained), file.definitions(analysis)
    names = [*variables, *(analysis.observables if observables else ())]
    for what, text in cuts.items():
        names += (used := parse(text, {}, condition=True).variables)
        for name in (name for name in used if name not in known):
            cure = "Plot it without -c" if file.record.format_version > 1 else "Draw it again"
            raise InputError(
                f"{file.name}: has no {name}, which {what} needs, and does not say that its model "
                f"was trained with that. {cure}, or train the model with this analysis"
            )
    listed = dict.fromkeys(analysis.observables if observables else (), _ANY_BINS)
    plain = Analysis.model_validate({"beams": analysis.beams, "observables": listed, "cuts": cuts})
    return DrawnSource(file, analysis, dict.fromkeys(names)), plain


def _further_cuts(analysis: Analysis, trained: Analysis | None) -> dict[str, str]:
    """Those that training has not applied. A row beyond the others is the model's own fault."""
    cuts = {}
    for name, item in analysis.objects.items():
        before = trained.objects[name] if trained else PhysicsObject()
        for field in _RANGES:
            ends = zip((">=", "<="), getattr(item, field), getattr(before, field), strict=True)
            if tests := [f"{name}_{field} {sign} {end!r}" for sign, end, old in ends if end != old]:
                cuts[f"the {name}'s range in {field}"] = " and ".join(tests)
        if item.abs_eta and item.eta_windows != before.eta_windows:
            gaps = (
                f"not {left[1]!r} < {name}_eta < {right[0]!r}"
                for left, right in pairwise(item.eta_windows)
            )
            cuts[f"the {name}'s abs_eta"] = " and ".join(gaps)
        for other, distance in item.away_from.items() - before.away_from.items():
            cuts[f"the {name}'s distance from the {other}"] = (
                f"delta_r({name}, {other}) > {distance}"
            )
    applied = [*map(trained.meaning, trained.cut_expressions.values())] if trained else []
    for name, cut in analysis.cut_expressions.items():
        if analysis.meaning(cut) not in applied:
            written = parse(analysis.cuts[name], analysis.values, condition=True)
            cuts[f"the cut {name}"] = source_text(written.root)
    return cuts


def _irreparable(analysis: Analysis, trained: Analysis) -> str:
    """A difference that no further cut can make up for, in words."""
    if analysis.beams != trained.beams:
        return "other beams"
    if list(analysis.objects) != list(trained.objects):
        return "other objects"
    for name, item in analysis.objects.items():
        before = trained.objects[name]
        ranges = {field: getattr(item, field) for field in (*_RANGES, "abs_eta")}
        if before.model_copy(update=ranges) != item:
            return f"another definition of the {name}"
        if item.pt[0] < before.pt[0] or item.pt[1] > before.pt[1]:
            return f"a narrower range of the {name}'s pt"
        if not before.covers_eta(item.eta_windows):
            return f"a narrower range of the {name}'s eta"
    wanted = [*map(analysis.meaning, analysis.cut_expressions.values())]
    for name, cut in trained.cut_expressions.items():
        if trained.meaning(cut) not in wanted:
            return f"its own cut {name}"
    mine, theirs = analysis.observable_expressions, trained.observable_expressions
    for name in sorted(mine.keys() & theirs.keys()):
        if analysis.meaning(mine[name]) != trained.meaning(theirs[name]):
            return f"another definition of {name}"
    return ""
