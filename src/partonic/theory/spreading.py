"""Shares the coefficients of each row among the nodes about it."""

import math
import mmap
from collections.abc import Mapping, Sequence

import numpy as np

from partonic.generate.fixed_order.calculation import Calculated
from partonic.generate.fixed_order.terms import Order
from partonic.numeric import Floats, Ints, compiled_in_any_order
from partonic.theory.nodes import NodeAxis
from partonic.theory.weights import NodeWeights, Singles

# Where the stored axes stand among the scale, x1, x2 and z.
STORED_ORDER = (0, 3, 1, 2)


def channels_by_order(calculated: Calculated) -> dict[Order, Ints]:
    found: dict[Order, Ints] = {}
    for term in (term for batch in calculated.batches for term in batch.terms):
        for order, channels, _ in term.coefficients:
            found[order] = np.union1d(found.get(order, channels), channels)
    return found


class Spreader:
    """Single precision will do. An emission and its counter-events are rarely so large that their
    rounding matters, and then add far more to the Monte Carlo error."""

    def __init__(self, axes: Sequence[NodeAxis], channels: Mapping[Order, Ints]) -> None:
        """The `axes` are those of the scale, x1, x2 and z."""
        self._axes, self._channels = axes, channels
        self._shape = tuple(len(axes[at].values) for at in STORED_ORDER)
        # The order with the real emission has the most channels, and alone reaches most nodes.
        dense = max(channels, key=lambda order: len(channels[order]))
        self._sums = {
            order: (np.zeros if order == dense else _lazy_zeros)(
                (*self._shape, len(own)), np.float32
            )
            for order, own in channels.items()
        }

    def finish(self) -> dict[Order, NodeWeights]:
        """It gives back the memory of each order as it goes."""
        return {order: NodeWeights.of_dense(self._sums.pop(order)) for order in self._channels}

    def add(self, calculated: Calculated, entry: Ints, bins: Ints, factor: float) -> None:
        """Add each listed row, times `factor`, to its bin."""
        for batch, term, listed, listed_bins in calculated.by_term(entry, bins):
            # Some rows have only further weights.
            counts = term.passes[0][listed] if term.passes else slice(None)
            points, its_bins = listed[counts], listed_bins[counts]
            *others, z = (item[points] for item in (batch.scale, *term.fractions))
            stencils = [axis.stencils(at) for axis, at in zip(self._axes, others, strict=False)]
            stencils.append(self._axes[-1].stencils(z, its_bins))
            firsts, shares = zip(*(stencils[at] for at in STORED_ORDER), strict=True)
            corner = np.ravel_multi_index(firsts, self._shape)
            # Rows that fall on the same nodes follow each other, while those are in the cache.
            rows = np.argsort(corner), corner, points, factor * batch.volume
            for order, channels, values in term.coefficients:
                slots = np.searchsorted(self._channels[order], channels)
                _spread(self._sums[order], *rows, slots, np.ascontiguousarray(values), *shares)


def _lazy_zeros(shape: tuple[int, ...], dtype: type[np.float32]) -> Singles:
    """They take memory only where they are written to. NumPy's own come in pages of 2 MB."""
    pages = mmap.mmap(-1, np.dtype(dtype).itemsize * math.prod(shape), flags=mmap.MAP_PRIVATE)
    return np.frombuffer(pages, dtype).reshape(shape)


@compiled_in_any_order
def _spread(
    sums: Singles,
    sequence: Ints,
    corner: Ints,
    points: Ints,
    volume: Floats,
    slots: Ints,
    values: Floats,
    in_scale: Floats,
    in_z: Floats,
    in_x1: Floats,
    in_x2: Floats,
) -> None:
    _, nodes_z, nodes_x1, nodes_x2, width = sums.shape
    flat, length = sums.reshape(-1), in_x2.shape[1] * width
    line = np.zeros(length, np.float32)
    for row in sequence:
        point = points[row]
        for x2 in range(in_x2.shape[1]):
            factor = in_x2[row, x2] * volume[point]
            for column in range(len(slots)):
                line[x2 * width + slots[column]] = values[point, column] * factor
        for scale in range(in_scale.shape[1]):
            for z in range(in_z.shape[1]):
                for x1 in range(in_x1.shape[1]):
                    share = np.float32(in_scale[row, scale] * in_z[row, z] * in_x1[row, x1])
                    node = corner[row] + ((scale * nodes_z + z) * nodes_x1 + x1) * nodes_x2
                    # Unsigned indices need no test for wrapping around, so the loop vectorises.
                    start = np.uint64(node * width)
                    for offset in range(length):
                        flat[start + np.uint64(offset)] += share * line[offset]
