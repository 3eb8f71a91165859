"""The filling of a table's weights and their sums, against plain loops."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from partonic.generate.fixed_order.calculation import Calculated
from partonic.generate.fixed_order.terms import Coefficients, Order, Part, PointBatch, Term
from partonic.sets.qcd import SLOTS
from partonic.theory.convolution import AT_ONCE, AtNodes, convolve, convolve_pieces
from partonic.theory.nodes import no_z_axis, scale_axis, x_axis, z_axis
from partonic.theory.spreading import Spreader, channels_by_order
from partonic.theory.table import Interpolation
from partonic.theory.weights import NodeWeights

MAIN, LOGARITHM = Order(2, 1), Order(2, 1, 1)


@pytest.mark.parametrize(
    ("scales", "in_z"), [((3, 30), z_axis(0.04, [None] * 3)), ((9, 9), no_z_axis(3))]
)
def test_each_coefficient_goes_to_its_nodes(scales, in_z):
    rng, points = np.random.default_rng(0), 30
    axes = [scale_axis(*scales), x_axis(0.2), x_axis(0.1), in_z]

    def term(*channels):
        fractions = rng.uniform([[0.2], [0.1], [0.04]], 1, (3, points))
        fractions[:, 0], fractions[2, 1] = 0.999, 0.045  # the last nodes, and a short segment
        given = [
            Coefficients(order, np.array(own), rng.normal(size=(points, len(own))))
            for order, own in zip((MAIN, LOGARITHM), channels, strict=False)
        ]
        return Term(Part.REAL, tuple(fractions), given)

    terms = [term(range(11)), term([10, 0, 7], [2, 5]), term([1], [5])]
    scale = np.append(scales[1], rng.uniform(*scales, points - 1))
    batch = PointBatch(np.arange(points), rng.random(points), scale, {}, terms)
    rows, bins = np.arange(3 * points), rng.integers(1, 3, (3, points))
    bins[:, 0] = 2
    calculated = Calculated({}, [batch], rows)
    spreader = Spreader(axes, channels := channels_by_order(calculated))
    spreader.add(calculated, rows, bins.ravel(), 0.5)

    for order, weights in spreader.finish().items():
        found = weights.dense(np.ones(len(in_z.values), bool))
        expected = np.zeros(found.shape)
        for item, its_bins in zip(terms, bins, strict=True):
            x1, x2, z = item.fractions
            stencils = [axes[0].stencils(scale), in_z.stencils(z, its_bins)]
            stencils += [axes[1].stencils(x1), axes[2].stencils(x2)]
            for (its_order, own, values), point in product(item.coefficients, range(points)):
                if its_order == order:
                    shares = [shares[point] for _, shares in stencils]
                    nodes = [first[point] + np.arange(w.shape[1]) for first, w in stencils]
                    where = np.ix_(*nodes, np.searchsorted(channels[order], own))
                    amounts = 0.5 * batch.volume[point] * values[point]
                    expected[where] += np.einsum("a,b,c,d,e->abcde", *shares, amounts)
        np.testing.assert_allclose(found, expected, atol=1e-6 * abs(expected).max())
        assert not weights.filled[:, in_z.groups == 0].any()


@pytest.mark.parametrize("bins", [[0, 0, 1, 2, 2, 2], [0, 1, 2]])
def test_every_input_gets_its_own_sum(bins):
    rng, shape = np.random.default_rng(0), (2, len(bins), 3, 4)
    channels = {MAIN: np.array([0, 1, 2]), LOGARITHM: np.array([0, 2])}
    filled = (rng.random(shape[:2]) < 0.8) & (np.array(bins) != 1)
    dense = {
        order: (rng.random((*shape, len(own))) * filled[..., None, None, None]).astype(np.float32)
        for order, own in channels.items()
    }
    table = Interpolation(
        tuple(np.ones(shape[at]) for at in (0, 2, 3, 1)),
        np.array(bins),
        rng.random((3, SLOTS, SLOTS, SLOTS)),
        channels,
        {order: NodeWeights.of_dense(values, filled) for order, values in dense.items()},
    )
    central = AtNodes(
        tuple(rng.random((2, len(nodes), SLOTS)) for nodes in table.nodes[1:]),
        rng.random(2),
        (1, 1, 1),
    )

    def changed(*legs):
        own = enumerate(central.densities)
        return replace(
            central, densities=tuple(rng.random(x.shape) if at in legs else x for at, x in own)
        )

    def by_channel(item, order):
        logarithm = 1 if order == MAIN else 2 * np.log(item.variation[1])
        parts = dense[order], table.flavours[channels[order]], *item.densities, item.alpha_s**2
        in_bin = np.eye(3)[bins]
        return logarithm * np.einsum(
            "szijc,cabd,sia,sjb,szd,s,zn->nc", *parts, in_bin, optimize=("greedy", 10**6)
        )

    inputs = [changed(0, 1) for _ in range(AT_ONCE + 1)]
    inputs += [changed(2), central, changed(1), changed(2), replace(central, variation=(1, 2, 1))]
    inputs += [replace(central, alpha_s=rng.random(2)), changed(0, 1, 2)]
    expected = [sum(by_channel(item, order).sum(axis=1) for order in channels) for item in inputs]
    np.testing.assert_allclose(convolve(table, inputs).T, expected, rtol=1e-5)
    pieces = np.hstack([by_channel(central, order) for order in channels])
    np.testing.assert_allclose(convolve_pieces(table, central), pieces, rtol=1e-5)
