import math

import numpy as np
import pytest
from generators import MADGRAPH

from partonic.generate.fixed_order import born, real
from partonic.generate.fixed_order.luminosities import (
    AQ_Q,
    CHANNELS,
    QA_Q,
    QCD_CHANNELS,
    luminosities,
)
from partonic.sets.qcd import PARTONS

E2, G2 = 4 * math.pi / 137.036, 4 * math.pi * 0.118


def only(*partons):
    """Each channel's luminosity if the three legs hold just these partons."""
    densities = [np.eye(len(PARTONS))[[[PARTONS.index(parton)]]] for parton in partons]
    return luminosities(*densities, np.array([0]), CHANNELS)[0, 0]


def compton(*partons):
    return born.COMPTON_COLOUR * only(*partons)[[QA_Q, AQ_Q]]


def products(momenta):
    outgoing = np.array(momenta) * np.where(np.arange(len(momenta)) < 2, -1, 1)[:, np.newaxis]
    return 2 * (outgoing * [1, -1, -1, -1]) @ outgoing.T


def squared(pdg, momenta):
    s = products(momenta)
    a, b, _, j, *others = pdg
    if others:
        order = [0, 1, 3, 4, 2]
        invariants = np.array([[s[order[m], order[n]]] for m, n in real.PAIRS])
        return (
            E2
            * G2**2
            * real.real_emission(invariants, np.ones(1))[0]
            @ only(a, b, j)[:QCD_CHANNELS]
        )
    tree = born.Born(s[[0], 1], s[[0], 2], s[[1], 2]).tree[0]
    if j == 22:  # the crossing of q γ → γ q, with 36 initial states for its 12
        crossed = born.Born(s[[0], 3], s[[0], 2], s[[3], 2]).tree[0]
        return -(E2**2) * compton(a, 22, a) @ crossed[:2] * 12 / 36
    if 22 in (a, b):
        return E2**2 * compton(a, b, j) @ tree[:2]
    return E2 * G2 * only(a, b, j)[born.BORN_CHANNELS] @ tree


@pytest.mark.parametrize("point", MADGRAPH["tree"], ids=lambda point: str(point["pdg"]))
def test_trees_agree_with_madgraph_in_every_labelling(point):
    pdg, momenta = point["pdg"], point["momenta"]
    orders = [[0, 1, 2, 3], [1, 0, 2, 3]]
    if len(pdg) == 5:
        orders = [[*beams, 2, *final] for beams in ([0, 1], [1, 0]) for final in ([3, 4], [4, 3])]
    for order in orders:
        for sign in (1, -1):
            partons = [pdg[i] if pdg[i] > 20 else sign * pdg[i] for i in order]
            found = squared(partons, [momenta[i] for i in order])
            assert found == pytest.approx(point["squared"], rel=1e-10, abs=0)


@pytest.mark.parametrize(
    "point", MADGRAPH["loop"], ids=lambda point: f"{point['pdg']} {point['mu']}"
)
def test_loops_agree_with_madloop(point):
    a, b, _, j = point["pdg"]
    for beams, (t, u) in (((a, b), "tu"), ((b, a), "ut")):
        process = born.Born(*(np.array([point[name]]) for name in ("s", t, u)))
        tree = E2 * G2 * only(*beams, j)[born.BORN_CHANNELS] * process.tree
        terms = process.loop(np.log([point["mu"] ** 2]))
        found = [0.118 / (2 * math.pi) * np.sum(tree * term) for term in terms]
        expected = [point[name] for name in ("double_pole", "single_pole", "finite")]
        assert found == pytest.approx(expected, rel=1e-9)
