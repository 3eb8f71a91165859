"""Refuses variables and cuts for which a fixed order has no prediction."""

from collections.abc import Sequence

from partonic.analysis.description import Analysis
from partonic.errors import InputError
from partonic.histograms.variables import RECONSTRUCTED, Variable

FRACTIONS = ("x1", "x2", "z")


def check_observable(variables: Sequence[Variable], analysis: Analysis, order: str) -> None:
    """Whether bins and cuts tear an emission from its counter-events is tested with points."""
    used = {*analysis.cut_variables, *(name for x in variables for name in x.names(analysis))}
    for name in used & analysis.observables.keys():
        used |= {*analysis.observable_expressions[name].variables}
    if sums := sorted(analysis.sums.keys() & (used | {*analysis.measured_variables})):
        raise InputError(
            f"the analysis uses sums over an event's particles ({', '.join(sums)}). These, and a "
            "model that sees them, are not infrared safe: a fixed order has no such particles. "
            "Use an analysis and a model of the objects alone, such as rhic"
        )
    for name in sorted(
        name for name in used if name.partition("_")[0] in ("weight", "part", "event")
    ):
        if name not in analysis.observables:
            raise InputError(f"{name} belongs to the calculation, and is no measurable variable")
    for name in sorted(used & {*FRACTIONS, *analysis.targets}) if order != "lo" else ():
        raise InputError(
            f"the true {name} is no observable beyond leading order: it depends on the "
            f"factorisation scheme, and is not infrared safe. Use {RECONSTRUCTED}{name} with -m "
            "MODEL, or an expression of the objects' momenta"
        )
