"""The checks of validation/generators.py with fewer points, and leading-order closed forms."""

import math

import generators
import numpy as np
import pytest
from builders import at, leading_order, rhic

import partonic
from partonic import Generated
from partonic.sets import kkp
from partonic.sets.lhapdf import load_set


def assert_agree(comparisons, total_within=None):
    comparisons = list(comparisons)
    assert comparisons
    for item in comparisons:
        assert abs(item.pull) < 3, item
        if total_within and item.name.endswith("total"):
            assert abs(item.deviation) < total_within, item


def test_totals_agree_with_mcfm():
    # These points give errors of at most 0.15%.
    assert_agree(generators.mcfm(1.5e6), total_within=0.003)


def test_a_fixed_cone_agrees_with_mcfm():
    assert_agree(generators.mcfm(1.2e6, generators.PROGRAMS["mcfm_hybrid"][1:]), total_within=0.003)


def test_photon_and_pion_agree_with_diphox():
    assert_agree(generators.diphox(5e5), total_within=0.01)


def test_isolated_photon_at_leading_order():
    assert_agree(generators.leading_order(3e5), total_within=0.005)


def test_isolated_photon_at_nlo():
    assert_agree(generators.isolated_photon(4e5), total_within=0.015)


def test_scales_that_differ():
    assert_agree(generators.separate_scales(2e5, [(2, 0.5)]))


def test_other_energies_cuts_and_isolation():
    assert_agree(generators.other_settings(1e5))


def test_momentum_flow_through_the_sum_rule():
    assert_agree(generators.momentum_flow(4e5))


def test_spectra_do_not_depend_on_the_scheme():
    assert_agree(generators.scheme(4e5, ["rhic"]))


def test_the_fragmentation_scale_cancels():
    comparisons = list(generators.fragmentation_scale(3e5))
    assert_agree(comparisons)
    assert all(item.error < 0.2 * abs(item.reference) for item in comparisons)


@pytest.mark.parametrize(("preset", "sqrt_s"), [("rhic", 500), ("lhc", 13000), ("tevatron", 1960)])
def test_leading_order_formulas_return_the_truth(preset, sqrt_s):
    pairs = partonic.select(Generated("lo", 5000), preset)
    assert len(pairs) > 4900
    np.testing.assert_allclose(pairs.cos_dphi, -1, rtol=1e-15)
    for name, values in leading_order(pairs, sqrt_s).items():
        np.testing.assert_allclose(pairs[name], values, rtol=1e-13)


@pytest.mark.parametrize("beam", ["p", "pbar"])
def test_photon_and_pion_agree_with_a_quadrature_of_textbook_formulas(beam):
    def nodes(lower, upper, n):
        points, weights = np.polynomial.legendre.leggauss(n)
        return lower + (upper - lower) * (points + 1) / 2, weights * (upper - lower) / 2

    rules = [nodes(5, 15, 16), nodes(0, 0.35, 3), nodes(-0.35, 0.35, 4), nodes(0, 1, 16)]
    pt, y1, y2, v = (axis.ravel() for axis in np.meshgrid(*(rule[0] for rule in rules)))
    measure = np.prod(np.meshgrid(*(rule[1] for rule in rules)), axis=0).ravel() * (1 - 2 / pt)
    z = 2 / pt + (1 - 2 / pt) * v
    x1, x2 = pt / 500 * (np.exp(y1) + np.exp(y2)), pt / 500 * (np.exp(-y1) + np.exp(-y2))
    s, t, u = x1 * x2 * 500**2, -x1 * 500 * pt * np.exp(-y1), -x2 * 500 * pt * np.exp(y1)
    proton = load_set("NNPDF31_nlo_as_0118_luxqed")
    first, second, sign = at(proton, x1, 10.0), at(proton, x2, 10.0), 1 if beam == "p" else -1
    qcd = qed = 0
    for q in (-5, -4, -3, -2, -1, 1, 2, 3, 4, 5):
        charge = 4 / 9 if q % 2 == 0 else 1 / 9
        quark, gluon = (kkp.closed_form("NLO", kkp.FLAVOUR_OF[p], z, 10.0) for p in (abs(q), 21))
        compton = {
            other: -quark * first[q] * second[other] * (s / u + u / s)
            - quark * first[other] * second[sign * q] * (s / t + t / s)
            for other in (21, 22)
        }
        annihilation = gluon * first[q] * second[-sign * q] * (t / u + u / t)
        qcd += 0.177874 * charge * (compton[21] / 3 + 8 / 9 * annihilation)
        qed += 2 / 137.036 * charge**2 * compton[22]
    factor = 0.3893794e9 * math.pi / 137.036 / s**2 * 2 * pt * measure

    analysis = rhic(
        beams={"particles": ["p", beam]},
        objects={"photon": {"eta": [0, 0.35]}},
        observables={"part": {"edges": [0, 1, 5, 6]}},
        generator={"scale": 10},
    )
    parts = partonic.fill_grid(Generated("nlo+qed", 3e5), analysis).view("part")
    for part, expected in ((parts[0], factor @ qcd), (parts[2], factor @ qed)):
        assert part.value == pytest.approx(expected, abs=3 * math.sqrt(part.variance))
        assert math.sqrt(part.variance) < 0.005 * expected
