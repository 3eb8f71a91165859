"""Shares the coefficients of each row among the nodes about it."""

import math
import mmap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from partonic.generate.fixed_order.calculation import Calculated
from partonic.generate.fixed_order.terms import Order
from partonic.numeric import Bools, Floats, Ints, compiled
from partonic.theory.nodes import STENCIL, NodeAxis
from partonic.theory.weights import NodeWeights, Singles

# Where the stored axes stand among the scale, x1, x2 and z.
STORED_ORDER = (0, 3, 1, 2)
LANES = 8
"""So many neighbouring weights are added at once."""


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
        # The last lanes may reach beyond the last weight.
        self._sums = {
            order: (np.zeros if order == dense else _lazy_zeros)(
                math.prod(self._shape) * len(own) + LANES, np.float32
            )
            for order, own in channels.items()
        }
        self._filled = {order: np.zeros(self._shape[:2], bool) for order in channels}

    def finish(self) -> dict[Order, NodeWeights]:
        """It gives back the memory of each order as it goes."""
        return {
            order: NodeWeights.of_dense(
                self._sums.pop(order)[:-LANES].reshape(*self._shape, -1), filled
            )
            for order, filled in self._filled.items()
        }

    def add(self, calculated: Calculated, entry: Ints, bins: Ints, factor: float) -> None:
        """Add each listed row, times `factor`, to its bin."""
        terms, places = [], []
        for batch, term, listed, listed_bins in calculated.by_term(entry, bins):
            # Some rows have only further weights.
            counts = term.passes[0][listed] if term.passes else slice(None)
            terms.append((term, points := listed[counts], factor * batch.volume))
            where = (item[points] for item in (batch.scale, *term.fractions))
            places.append((*where, listed_bins[counts]))
        columns = [*map(np.concatenate, zip(*places, strict=True))]
        # The rows of all terms sweep through the bins and z together, so that the table passes
        # through the cache only once.
        sequence = np.argsort(columns[-1] + columns[-2])
        *others, z, its_bins = (column[sequence] for column in columns)
        stencils = [axis.stencils(at) for axis, at in zip(self._axes, others, strict=False)]
        stencils.append(self._axes[-1].stencils(z, its_bins))
        firsts, shares = zip(*(stencils[at] for at in STORED_ORDER), strict=True)
        ranks = np.empty_like(sequence)
        ranks[sequence] = np.arange(len(sequence))
        by_term = np.split(
            ranks, np.cumsum([len(points) for _, points, _ in terms[:-1]], dtype=int)
        )
        for order, own in self._channels.items():
            values, has_order = np.zeros((len(z), len(own)), np.float32), np.zeros(len(z), bool)
            for rows, (term, points, volume) in zip(by_term, terms, strict=True):
                for item in (item for item in term.coefficients if item.order == order):
                    slots = np.searchsorted(own, item.channels)
                    _gather(values, rows, slots, np.ascontiguousarray(item.values), points, volume)
                    has_order[rows] = True
            table = self._sums[order], self._filled[order], self._shape
            _spread(*table, np.flatnonzero(has_order), values, firsts, *shares)


def _lazy_zeros(size: int, dtype: type[np.float32]) -> Singles:
    """They take memory only where they are written to. NumPy's own come in pages of 2 MB."""
    return np.frombuffer(mmap.mmap(-1, np.dtype(dtype).itemsize * size, mmap.MAP_PRIVATE), dtype)


@compiled
def _gather(
    values: Singles, rows: Ints, slots: Ints, given: Floats, points: Ints, volume: Floats
) -> None:
    for index, point in enumerate(points):
        for column, slot in enumerate(slots):
            values[rows[index], slot] += given[point, column] * volume[point]


@compiled
def _spread(
    sums: Singles,
    filled: Bools,
    shape: tuple[int, ...],
    rows: Ints,
    values: Singles,
    firsts: tuple[Ints, ...],
    in_scale: Floats,
    in_z: Floats,
    in_x1: Floats,
    in_x2: Floats,
) -> None:
    """A row adds one line, by x2 and channel, at each of its nodes in the other three axes."""
    (_, nodes_z, nodes_x1, nodes_x2), width = shape, values.shape[1]
    length, lines = STENCIL * width, in_scale.shape[1] * in_z.shape[1] * STENCIL
    line = np.zeros(length + LANES, np.float32)
    starts, shares = np.empty(lines, np.int64), np.empty(lines, np.float32)
    for row in rows:
        # Unsigned indices need no test for wrapping around.
        for x2 in range(STENCIL):
            share = np.float32(in_x2[row, x2])
            for slot in range(width):
                line[np.uint64(x2 * width + slot)] = values[row, slot] * share
        corner, count = firsts[2][row] * nodes_x2 + firsts[3][row], 0
        for scale in range(in_scale.shape[1]):
            for z in range(in_z.shape[1]):
                both = in_scale[row, scale] * in_z[row, z]
                if both == 0:
                    continue
                node, node_z = np.uint64(firsts[0][row] + scale), np.uint64(firsts[1][row] + z)
                filled[node, node_z] = True
                start = (np.int64(node) * nodes_z + np.int64(node_z)) * nodes_x1 * nodes_x2 + corner
                for x1 in range(STENCIL):
                    starts[np.uint64(count + x1)] = (start + x1 * nodes_x2) * width
                    shares[np.uint64(count + x1)] = both * in_x1[row, x1]
                count += STENCIL
        offset = 0
        while offset < length:
            if line[offset] == 0:  # most terms have few of the channels
                offset += 1
                continue
            for index in range(count):
                _add_lanes(sums, starts[index] + offset, shares[index], line, offset)
            offset += LANES


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(_: Any, sums: Any, start: Any, share: Any, line: Any, offset: Any) -> Any:
    """`sums[start:][:LANES] += share * line[offset:][:LANES]`, in single precision. numba would
    not make vector instructions of so short a loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)

        def address(array: int) -> Any:
            data = context.make_array(signature.args[array])(
                context, builder, arguments[array]
            ).data
            return builder.bitcast(builder.gep(data, [arguments[array + 1]]), vector.as_pointer())

        target, factor = address(0), vector(None)
        for lane in range(LANES):
            factor = builder.insert_element(factor, arguments[2], ir.IntType(32)(lane))
        term = builder.fmul(factor, builder.load(address(3), align=4))
        builder.store(builder.fadd(builder.load(target, align=4), term), target, align=4)

    return types.void(sums, start, share, line, offset), generate
