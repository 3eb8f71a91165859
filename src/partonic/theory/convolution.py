"""Sums a table's weights with the densities and αs at its nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from partonic.generate.fixed_order.terms import LEGS, RENORMALISATION, SCALE_OF_LEG, Order
from partonic.generate.fixed_order.weights import Theory
from partonic.numeric import Floats
from partonic.theory.table import Interpolation

AT_ONCE = 24
"""So many inputs share one pass over the weights."""


@dataclass(frozen=True, eq=False)
class AtNodes:
    """All that a table is evaluated with."""

    densities: tuple[Floats, ...]
    """By leg, x f by node in the scale, node in the fraction, and parton."""
    alpha_s: Floats
    variation: tuple[float, ...]
    """μR, μF and μfrag over their central values."""

    def factor(self, order: Order) -> Floats:
        """By node in the scale."""
        scale = order.logarithm
        logarithm = 1.0 if scale is None else 2 * np.log(self.variation[scale])
        return np.asarray(logarithm * self.alpha_s**order.alpha_s)


def at_nodes(
    table: Interpolation, theory: Theory, variation: tuple[float, ...] = (1.0, 1.0, 1.0)
) -> AtNodes:
    scales, *fractions = table.nodes
    varied = np.outer(np.multiply(theory.factors, variation), scales)
    densities = (
        theory.densities[leg].table(fractions[leg], varied[SCALE_OF_LEG[leg]]).swapaxes(0, 1)
        for leg in LEGS
    )
    return AtNodes(tuple(densities), theory.alpha_s(2 * np.log(varied[RENORMALISATION])), variation)


def convolve(table: Interpolation, inputs: Sequence[AtNodes]) -> Floats:
    """The cross section by bin, with the flow bins, and by input."""
    values = np.zeros((len(next(iter(table.weights.values()))), len(inputs)))
    for order, weights in table.weights.items():
        active = (at for at, item in enumerate(inputs) if item.factor(order).any())
        for some in map(list, batched(active, AT_ONCE, strict=False)):
            for node, luminosities in _luminosities(table, order, [inputs[at] for at in some]):
                in_double = weights[:, node].astype(np.float64).reshape(len(weights), -1)
                values[:, some] += in_double @ luminosities.reshape(len(some), -1).T
    return values


def convolve_pieces(table: Interpolation, central: AtNodes) -> Floats:
    """The cross section by bin, and by each order's channels in turn."""
    pieces = []
    for order, weights in table.weights.items():
        pieces.append(np.zeros((len(weights), weights.shape[-1])))
        for node, [values] in _luminosities(table, order, [central] * (order.logarithm is None)):
            pieces[-1] += np.einsum("bijkc,ijkc->bc", weights[:, node], values)
    return np.hstack(pieces)


def _luminosities(
    table: Interpolation, order: Order, inputs: Sequence[AtNodes]
) -> Iterator[tuple[int, Floats]]:
    """For each node in the scale, what multiplies its weights, by input."""
    flavours = np.moveaxis(table.flavours[table.channels[order]], 0, -1)
    result = np.empty((len(inputs), *table.weights[order].shape[2:]))
    for node in range(len(table.nodes[0]) if inputs else 0):
        for values, item in zip(result, inputs, strict=True):
            first, second, final = (density[node] for density in item.densities)
            with_final = (final * item.factor(order)[node]) @ flavours
            with_second = second @ with_final.reshape(*flavours.shape[:2], -1)
            np.matmul(first, with_second.reshape(len(flavours), -1), values.reshape(len(first), -1))
        yield node, result
