"""Whether the data are of the same thing as the table."""

import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from partonic.analysis.axes import Axis
from partonic.analysis.beams import Beams
from partonic.analysis.description import Analysis
from partonic.errors import InputError, explain
from partonic.histograms.variables import resolved
from partonic.theory.table import TheoryTable
from partonic.write.spectra import definition_of

log = logging.getLogger(__name__)

ENERGY_TOLERANCE = 5e-3
"""Published energies are rounded, such as 5020 GeV."""
CURE = "Tabulate what was measured, or add --no-check"


def object_of_pt(axis: Axis, analysis: Analysis) -> str | None:
    found = resolved(axis.name, analysis)
    return next((name for name in analysis.objects if found and found.root == f"{name}_pt"), None)


def rapidity_width(axis: Axis, analysis: Analysis) -> float:
    """Both sides of a window in |η| count."""
    name, width = object_of_pt(axis, analysis), math.inf
    if name and not any(f"{name}_eta" in c.variables for c in analysis.cut_expressions.values()):
        width = sum(upper - lower for lower, upper in analysis.objects[name].eta_windows)
    if width == math.inf:
        raise InputError(
            "its values are per unit of rapidity, and the table's analysis gives no plain range of "
            f"η for {axis.name}. Add --rapidity-width"
        )
    return width


def check_energies(energies: Sequence[float], analysis: Analysis) -> None:
    ours = analysis.beams.sqrt_s
    if energies and not any(abs(item / ours - 1) < ENERGY_TOLERANCE for item in energies):
        raise InputError(f"was taken at {energies[0]:g} GeV, and the table is for {ours:g}. {CURE}")


def check_beams(document: Mapping[str, Any], analysis: Analysis) -> None:
    if document.get("beams") is None:
        return
    try:
        theirs, ours = Beams.model_validate(document["beams"]), analysis.beams
    except ValidationError as error:
        raise InputError(f"its beams are not valid ({explain(error)})") from None
    pairs = zip(theirs.each_energy, ours.each_energy, strict=True)
    if theirs.particles != ours.particles or any(
        abs(a / b - 1) > ENERGY_TOLERANCE for a, b in pairs
    ):
        raise InputError(
            f"is for {theirs.description}, and the table for {ours.description}. {CURE}"
        )


def check_definition(name: str, document: Mapping[str, Any], table: TheoryTable) -> None:
    """Other cuts only warn, since a wider range may well leave the compared bins unchanged."""
    if document.get("level") == "detector":
        raise InputError(
            "is not corrected for the detector. Give the measurement's spectrum.json, or add "
            "--no-check"
        )
    if table.model and document.get("model") not in (None, table.model):
        raise InputError(f"was measured with another model than the table's. {CURE}")
    if not isinstance(theirs := document.get("selection"), Mapping):
        return
    ours = definition_of(table.analysis, table.conditions, table.model)["selection"]
    differing = [
        f"{key} is {theirs.get(key) or 'not set'} against {ours.get(key) or 'not set'}"
        for key in {**theirs, **ours}
        if theirs.get(key) != ours.get(key)
    ]
    if differing:
        log.warning(f"{name}: has another selection than the table: {'; '.join(differing)}")


def check_variables(
    name: str, measured: Sequence[Axis], tabulated: Sequence[Axis], analysis: Analysis
) -> None:
    """Two spellings of one formula cannot always be told from two formulas, and only warn."""
    for theirs, ours, unnamed in zip(measured, tabulated, "xy", strict=False):
        first, second = resolved(theirs.name, analysis), resolved(ours.name, analysis)
        if theirs.name in (ours.name, unnamed) or (first and first == second):
            continue
        problem = f"is binned in {theirs.name}, and the table in {ours.name}"
        if first and second and {*first.variables} != {*second.variables}:
            raise InputError(f"{problem}. {CURE}")
        log.warning(f"{name}: {problem}. They are taken to be the same")
