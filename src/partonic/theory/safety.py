"""Refuses variables and cuts for which a fixed order has no prediction."""

from collections.abc import Sequence

import numpy as np

from partonic.analysis.description import Analysis
from partonic.errors import InputError
from partonic.histograms.variables import RECONSTRUCTED, Variable
from partonic.numeric import Columns, Ints
from partonic.pipeline.torn_events import cancelling, torn

FRACTIONS = ("x1", "x2", "z")
CANCELS = 0.2
"""Weights cancel if their sum is less than this share of their sizes."""
MOST_TORN = {1e-4: 0.02, 1e-2: 0.12}
"""By the distance from a singularity, the share of points that may fail to cancel within bins."""
FEW_POINTS = 5


def check_observable(variables: Sequence[Variable], analysis: Analysis, order: str) -> None:
    """By the names that they use."""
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


def check_cancellation(
    variables: Sequence[Variable], distance: float, rows: Columns, entry: Ints, bins: Ints
) -> None:
    """Close to a singularity, an emission must be selected and binned as its counter-events are.

    The `rows` are of such points. Each pair has one of them as its `entry`, and one of the `bins`.
    """
    event, weight = rows["event"], rows["weight"]
    is_near = cancelling(event, weight, CANCELS)
    kept = is_near[event[entry]]
    event, weight, bins = event[entry[kept]], weight[entry[kept]], bins[kept]
    points, failing = np.unique(event[weight != 0]), np.unique(torn(event, weight, bins)[0])
    if len(failing) > max(MOST_TORN[distance] * len(points), FEW_POINTS):
        shown = " and ".join(variable.expression for variable in variables)
        raise InputError(
            f"the cuts or the bins in {shown} are not infrared safe: a very soft or collinear "
            "emission changes the bin of an event, so the result would be far off. Move the edge "
            "or the cut that lies on the value of the 2 → 2 process, or very close to it"
        )
