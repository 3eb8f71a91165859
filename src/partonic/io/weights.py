"""Compares a file's weights with each other, since one factor normalises them all."""

from collections.abc import Mapping

import awkward as ak
import numpy as np

from partonic.analysis.mapping import VARIED_WEIGHTS, Branches
from partonic.errors import InputError
from partonic.io.table import PROBED_ENTRIES, ColumnTable, first_values
from partonic.numeric import Floats

GROSS = 3.0
"""No variation of a scale or a PDF changes most weights by this factor."""


def weight_ratios(table: ColumnTable, weight: str, reference: str) -> Floats:
    """|weight / reference| in those of the first entries that have both."""
    above, below = (
        ak.to_numpy(first_values(table, name, PROBED_ENTRIES)) for name in (weight, reference)
    )
    if above.shape != below.shape or not {above.dtype.kind, below.dtype.kind} <= set("fiu"):
        return np.empty(0)  # refused when the entries are read
    with np.errstate(all="ignore"):
        ratios: Floats = np.abs(np.divide(above, below, dtype=np.float64))
    return ratios[np.isfinite(ratios) & (ratios > 0)]


def is_gross(ratios: Floats) -> bool:
    return bool(len(ratios) and np.median(np.maximum(ratios, 1 / ratios)) > GROSS)


def check_varied_weights(table: ColumnTable, branches: Mapping[str, str], mapped: Branches) -> None:
    for name in VARIED_WEIGHTS:
        if name in branches and name in mapped:
            varied, weight = branches[name], branches["weight"]
            if is_gross(ratios := weight_ratios(table, varied, weight)):
                raise InputError(
                    f"{table.origin.name}: {varied!r} is typically {np.median(ratios):.3g} times "
                    f"the weight {weight!r}, so it is no variation of it. Under [input], set "
                    f"branches.weight and .{name} to whole weights in the same units"
                )
