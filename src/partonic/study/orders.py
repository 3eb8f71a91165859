"""The three orders of the calculation, all from the rows of one `nlo+qed` run."""

from dataclasses import dataclass

import numpy as np

from partonic.generate.fixed_order.terms import Part
from partonic.histograms.binned import CENTRAL
from partonic.numeric import Floats, Ints
from partonic.selection.pairs import Pairs

GENERATOR = "nlo+qed"
PART = "part"
LO, NLO, NLO_QED = ORDERS = ("LO QCD", "NLO QCD", "NLO QCD + LO QED")
QED = "LO QED"


@dataclass(frozen=True)
class OrderRows:
    """Some of a chunk's pairs."""

    positions: Ints | slice
    event: Ints
    weights: dict[str, Floats]


def rows_by_order(pairs: Pairs) -> dict[str, OrderRows]:
    """Also the QED term alone, whose error is far below that of a difference of two orders."""
    part, weights = pairs.variables[PART], {CENTRAL: pairs.weight} | pairs.varied_weights
    chosen: dict[str, Ints | slice] = {
        LO: np.flatnonzero(part == Part.BORN),
        NLO: np.flatnonzero(part != Part.QED),
        NLO_QED: slice(None),
        QED: np.flatnonzero(part == Part.QED),
    }
    return {
        order: OrderRows(
            rows, pairs.event[rows], {name: weight[rows] for name, weight in weights.items()}
        )
        for order, rows in chosen.items()
    }
