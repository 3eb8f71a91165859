"""Sums a table's weights with the densities and αs at its nodes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched

import numpy as np
from threadpoolctl import threadpool_limits

from partonic.generate.fixed_order.terms import FINAL, LEGS, RENORMALISATION, SCALE_OF_LEG, Order
from partonic.generate.fixed_order.weights import Theory
from partonic.numeric import Floats, starts_of_runs
from partonic.sets.qcd import SLOTS
from partonic.theory.table import Interpolation
from partonic.theory.weights import NodeWeights, Singles

CENTRAL_SCALES = (1.0, 1.0, 1.0)
AT_ONCE = 24
"""So many pairs of PDFs share one pass over the weights."""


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

    def final(self, order: Order, node: int) -> Floats:
        """What multiplies the sums over x1 and x2 at a node in the scale, by z and parton."""
        return np.asarray(self.factor(order)[node] * self.densities[FINAL][node])


def at_nodes(
    table: Interpolation, theory: Theory, variation: tuple[float, ...] = CENTRAL_SCALES
) -> AtNodes:
    densities = tuple(leg_at_nodes(table, theory, leg, variation) for leg in LEGS)
    scales = theory.factors[RENORMALISATION] * variation[RENORMALISATION] * table.nodes[0]
    return AtNodes(densities, theory.alpha_s(2 * np.log(scales)), variation)


def leg_at_nodes(
    table: Interpolation, theory: Theory, leg: int, variation: tuple[float, ...] = CENTRAL_SCALES
) -> Floats:
    scales, *fractions = table.nodes
    factor = theory.factors[SCALE_OF_LEG[leg]] * variation[SCALE_OF_LEG[leg]]
    return theory.densities[leg].table(fractions[leg], list(factor * scales)).swapaxes(0, 1)


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """The products are many and small, so that threads of BLAS would only wait for each other."""
    with threadpool_limits(1, "blas"):
        yield


@_on_one_thread()
def convolve(table: Interpolation, inputs: Sequence[AtNodes]) -> Floats:
    """The cross section by bin, with the flow bins, and by input."""
    by_node = np.zeros((len(inputs), len(table.bins)))
    for order, weights in table.weights.items():
        # The sum over x1 and x2 is the costly one, and inputs with the same PDFs share it.
        alike: dict[tuple[int, ...], list[int]] = {}
        for at in (at for at, item in enumerate(inputs) if item.factor(order).any()):
            alike.setdefault(tuple(map(id, inputs[at].densities[:FINAL])), []).append(at)
        for groups in batched(alike.values(), AT_ONCE, strict=False):
            for node, filled in enumerate(weights.filled):
                beams = [_beams(table, order, inputs[group[0]], node) for group in groups]
                summed = _summed(weights, node, np.hstack(beams))
                for group, partons in zip(groups, np.hsplit(summed, len(groups)), strict=True):
                    for at in group:
                        final = inputs[at].final(order, node)[filled]
                        by_node[at, filled] += (partons * final).sum(axis=1)
    return _by_bin(table, by_node.T)


@_on_one_thread()
def convolve_pieces(table: Interpolation, central: AtNodes) -> Floats:
    """The cross section at the central scales: by bin, and by each order's channels in turn."""
    pieces = []
    for order, weights in table.weights.items():
        channels = weights.values.shape[-1]
        pieces.append(np.zeros((len(table.bins), channels)))
        for node, filled in enumerate(weights.filled if order.logarithm is None else ()):
            beams = _beams(table, order, central, node).reshape(-1, channels, SLOTS)
            apart = beams[:, :, np.newaxis] * np.eye(channels, dtype=np.float32)[..., np.newaxis]
            summed = _summed(weights, node, apart.reshape(-1, channels * SLOTS))
            final = central.final(order, node)[filled, np.newaxis]
            pieces[-1][filled] += (summed.reshape(-1, channels, SLOTS) * final).sum(axis=-1)
    return _by_bin(table, np.hstack(pieces))


def _beams(table: Interpolation, order: Order, item: AtNodes, node: int) -> Singles:
    """The luminosities without the last leg: by x1, x2 and channel together, and by its parton."""
    flavours = np.moveaxis(table.flavours[table.channels[order]], 0, 2).reshape(SLOTS, SLOTS, -1)
    first, second = (density[node] for density in item.densities[:FINAL])
    both = first @ (second @ flavours).reshape(SLOTS, -1)
    return np.asarray(both.reshape(-1, SLOTS), np.float32)


def _summed(weights: NodeWeights, node: int, beams: Singles) -> Singles:
    return np.asarray(weights.at_scale(node).reshape(-1, len(beams)) @ beams)


def _by_bin(table: Interpolation, by_node: Floats) -> Floats:
    return np.add.reduceat(by_node, np.flatnonzero(starts_of_runs(table.bins)))
