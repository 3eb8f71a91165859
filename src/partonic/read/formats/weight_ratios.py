"""Compares a file's weights with each other, since one factor normalises them all."""

import awkward as ak
import numpy as np

from partonic.numeric import Floats
from partonic.read.checks.watch import GROSS
from partonic.read.table import PROBED_ENTRIES, ColumnTable, first_values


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
