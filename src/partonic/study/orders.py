"""The three orders of the calculation, all from the rows of one `nlo+qed` run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.variations import scale_group
from partonic.generate.fixed_order.terms import Part
from partonic.histograms.event_sums import SQUARES, TOTAL, EventSums
from partonic.histograms.spectrum import CENTRAL, Spectrum
from partonic.histograms.sums import Sums, shape_with_flow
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


def fill_weights(
    axes: Sequence[Axis], indices: Sequence[Ints], event: Ints, weights: Mapping[str, Floats]
) -> dict[str, Sums]:
    """For each weight, from each row's `bin_index`."""
    terms, shape = np.array([*weights.values()], np.float64), shape_with_flow(axes)
    sums = EventSums.of(event, terms, indices, shape)
    by_weight = np.moveaxis(sums.moments(indices, shape), -2, 0)
    return {
        name: Sums.of_weights(moments[..., TOTAL], moments[..., SQUARES])
        for name, moments in zip(weights, by_weight, strict=True)
    }


def with_scales(axes: Sequence[Axis], sums: Mapping[str, Sums], unit: str = "pb") -> Spectrum:
    """From the result of `fill_weights`."""
    scales = scale_group()
    members = [sums[name].weight.ravel() for name in scales.members if name in sums]
    varied = {scales: np.column_stack(members)} if members else {}
    return Spectrum.of_variances(axes, sums[CENTRAL], varied, unit)
