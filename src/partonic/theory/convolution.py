"""Sums a table's weights with the densities and αs at its nodes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched, chain, pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from partonic.generate.fixed_order.terms import FINAL, LEGS, RENORMALISATION, SCALE_OF_LEG, Order
from partonic.generate.fixed_order.weights import Theory
from partonic.numeric import Floats, starts_of_runs
from partonic.sets.qcd import SLOTS
from partonic.theory.table import Interpolation
from partonic.theory.weights import Singles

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
    """The cross section by bin, with the flow bins, and by input.

    A pass over the weights is the costly step. Inputs that differ only in their PDFs share one that
    sums over z, and those with the same PDFs share one that sums over x1 and x2.
    """
    result = np.zeros((table.bins[-1] + 1, len(inputs)))
    has_z = len(table.bins) > len(result)
    for order in table.weights:
        counted = [at for at, item in enumerate(inputs) if item.factor(order).any()]
        others = []
        for group in _alike(inputs, counted, lambda item: (item.densities[FINAL], item.alpha_s)):
            if has_z and len(group) > 1:
                result[:, group] += _z_first(table, order, [inputs[at] for at in group])
            else:
                others += group
        same_pdfs = _alike(inputs, others, lambda item: item.densities[:FINAL])
        for groups in batched(same_pdfs, AT_ONCE, strict=False):
            own = [[inputs[at] for at in group] for group in groups]
            result[:, [*chain(*groups)]] += _beams_first(table, order, own)
    return result


def _alike(
    inputs: Sequence[AtNodes], places: list[int], shared: Callable[[AtNodes], Sequence[object]]
) -> list[list[int]]:
    """Groups of those `places` whose inputs have the same scales and `shared` objects."""
    groups: dict[object, list[int]] = {}
    for at in places:
        groups.setdefault((inputs[at].variation, *map(id, shared(inputs[at]))), []).append(at)
    return list(groups.values())


def _beams_first(table: Interpolation, order: Order, groups: list[list[AtNodes]]) -> Floats:
    """By bin and input. The inputs of each group have the same PDFs."""
    weights, inputs = table.weights[order], [*chain(*groups)]
    by_node = np.zeros((len(inputs), len(table.bins)))
    for node, filled in enumerate(weights.filled):
        beams = np.hstack([_beams(table, order, group[0], node) for group in groups])
        summed = np.hsplit(weights.at_scale(node) @ beams, len(groups))
        of_inputs = (own for own, group in zip(summed, groups, strict=True) for _ in group)
        for values, item, partons in zip(by_node, inputs, of_inputs, strict=True):
            values[filled] += (partons * item.final(order, node)[filled]).sum(axis=1)
    return np.add.reduceat(by_node.T, np.flatnonzero(starts_of_runs(table.bins)))


def _z_first(table: Interpolation, order: Order, inputs: list[AtNodes]) -> Floats:
    """By bin and input. The inputs differ only in their PDFs."""
    result = np.zeros((table.bins[-1] + 1, len(inputs)))
    for node in range(len(table.nodes[0])):
        summed = np.array([*_summed_over_z(table, order, inputs[0], node)])
        for start in range(0, len(inputs), AT_ONCE):
            own = slice(start, start + AT_ONCE)
            beams = np.array([_beams(table, order, item, node).ravel() for item in inputs[own]])
            result[:, own] += summed.reshape(len(result), -1) @ beams.T
    return result


@_on_one_thread()
def convolve_pieces(table: Interpolation, central: AtNodes) -> Floats:
    """The cross section at the central scales: by bin, and by each order's channels in turn."""
    pieces = []
    for order, channels in table.channels.items():
        pieces.append(np.zeros((table.bins[-1] + 1, len(channels))))
        for node in range(len(table.nodes[0])) if order.logarithm is None else ():
            beams = _beams(table, order, central, node)
            for own, summed in zip(
                pieces[-1], _summed_over_z(table, order, central, node), strict=True
            ):
                by_partons = (summed * beams).reshape(-1, len(channels), SLOTS)
                own += by_partons.sum(axis=0, dtype=np.float64).sum(axis=1)
    return np.hstack(pieces)


def _summed_over_z(
    table: Interpolation, order: Order, item: AtNodes, node: int
) -> Iterator[Singles]:
    """For each bin, the weights times `item.final`, in the shape of `_beams`."""
    weights = table.weights[order]
    filled = weights.filled[node]
    values, final = weights.at_scale(node), item.final(order, node)[filled].astype(np.float32)
    for start, stop in pairwise(np.searchsorted(table.bins[filled], range(table.bins[-1] + 2))):
        yield values[start:stop].T @ final[start:stop]


def _beams(table: Interpolation, order: Order, item: AtNodes, node: int) -> Singles:
    """The luminosities without the last leg: by x1, x2 and channel together, and by its parton."""
    flavours = np.moveaxis(table.flavours[table.channels[order]], 0, 2).reshape(SLOTS, SLOTS, -1)
    first, second = (density[node] for density in item.densities[:FINAL])
    both = first @ (second @ flavours).reshape(SLOTS, -1)
    return np.asarray(both.reshape(-1, SLOTS), np.float32)
