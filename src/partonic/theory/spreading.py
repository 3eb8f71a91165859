"""Shares the coefficients of each row among the nodes about it."""

from collections.abc import Mapping, Sequence

import numpy as np

from partonic.generate.fixed_order.calculation import Calculated
from partonic.generate.fixed_order.terms import Order
from partonic.numeric import Floats, Ints, compiled_in_any_order
from partonic.theory.nodes import NodeAxis
from partonic.theory.table import NodeWeights


def channels_by_order(calculated: Calculated) -> dict[Order, Ints]:
    found: dict[Order, Ints] = {}
    for term in (term for batch in calculated.batches for term in batch.terms):
        for order, channels, _ in term.coefficients:
            found[order] = np.union1d(found.get(order, channels), channels)
    return found


class Spreader:
    """It sums in double precision, in which an emission and its counter-events cancel."""

    def __init__(self, axes: Sequence[NodeAxis], channels: Mapping[Order, Ints], bins: int) -> None:
        self._axes, self._channels = axes, channels
        self._shape = (bins, *(len(axis.values) for axis in axes))
        self._sums = {order: np.zeros((*self._shape, len(own))) for order, own in channels.items()}

    def add(self, calculated: Calculated, entry: Ints, bins: Ints) -> None:
        """Add each listed row to its bin."""
        for batch, term, points, its_bins in calculated.by_term(entry, bins):
            # Rows that fall on the same nodes follow each other, while those are in the cache.
            arguments = zip(self._axes, (batch.scale, *term.fractions), strict=True)
            firsts, shares = zip(
                *(axis.stencils(at[points]) for axis, at in arguments), strict=True
            )
            corner = np.ravel_multi_index((its_bins, *firsts), self._shape)
            rows = np.argsort(corner), corner, points, batch.volume
            for order, channels, values in term.coefficients:
                slots = np.searchsorted(self._channels[order], channels)
                _spread(self._sums[order], *rows, slots, np.ascontiguousarray(values), *shares)

    def finish(self, factor: float) -> dict[Order, NodeWeights]:
        """The sums times `factor`. Their memory is given back one by one."""
        weights = {}
        for order in list(self._sums):
            weights[order] = self._sums.pop(order).astype(np.float32)
            weights[order] *= np.float32(factor)
        return weights


@compiled_in_any_order
def _spread(
    sums: Floats,
    sequence: Ints,
    corner: Ints,
    points: Ints,
    volume: Floats,
    slots: Ints,
    values: Floats,
    in_scale: Floats,
    in_x1: Floats,
    in_x2: Floats,
    in_z: Floats,
) -> None:
    _, _, nodes_x1, nodes_x2, nodes_z, width = sums.shape
    flat, length = sums.reshape(-1), in_z.shape[1] * width
    line = np.zeros(length)
    for row in sequence:
        point = points[row]
        for z in range(in_z.shape[1]):
            for column in range(len(slots)):
                line[z * width + slots[column]] = values[point, column] * (
                    in_z[row, z] * volume[point]
                )
        for scale in range(in_scale.shape[1]):
            for x1 in range(in_x1.shape[1]):
                for x2 in range(in_x2.shape[1]):
                    share = in_scale[row, scale] * in_x1[row, x1] * in_x2[row, x2]
                    node = corner[row] + ((scale * nodes_x1 + x1) * nodes_x2 + x2) * nodes_z
                    # Unsigned indices need no test for wrapping around, so the loop vectorises.
                    start = np.uint64(node * width)
                    for offset in range(length):
                        flat[start + np.uint64(offset)] += share * line[offset]
