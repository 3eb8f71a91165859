import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

import partonic
from partonic.analysis.schema import Frixione, Generator, ScaleFactors
from partonic.generate.fixed_order import two_to_three, two_to_two
from partonic.generate.fixed_order.calculation import Calculation
from partonic.generate.fixed_order.kinematics import Emission, Hard
from partonic.generate.fixed_order.phase_space import BEAMS, DIMENSIONS
from partonic.generate.fixed_order.point import Point
from partonic.generate.fixed_order.terms import PointBatch
from partonic.generate.fixed_order.weights import weigh
from partonic.sets.qcd import GLUON, SLOTS

N = 40
RNG = np.random.default_rng(0)
HARD = Hard(
    500.0, RNG.uniform(8, 15, N), RNG.uniform(-1, 1, N), RNG.uniform(-1, 1, N), RNG.uniform(2, 3, N)
)
RATIO, DELTA, ANGLE = RNG.uniform(0.1, 0.9, N), RNG.uniform(-2, 2, N), RNG.uniform(-2.5, 2.5, N)
SMALL = 1e-7
LIMITS = {
    "soft": (SMALL * RATIO, DELTA, ANGLE),
    "along beam 1": (SMALL * RATIO, DELTA / 2 - math.log(SMALL), ANGLE),
    "along beam 2": (SMALL * RATIO, DELTA / 2 + math.log(SMALL), ANGLE),
    "along the parton": (2 * RATIO, SMALL * DELTA, SMALL * ANGLE),
    "soft along beam 1": (SMALL**2 * RATIO, DELTA - math.log(SMALL), ANGLE),
    "soft along beam 2": (SMALL**2 * RATIO, DELTA + math.log(SMALL), ANGLE),
    "soft along the parton": (SMALL * RATIO, SMALL * DELTA, SMALL * ANGLE),
}


@pytest.fixture(scope="module")
def calculation():
    return Calculation("nlo", partonic.load_analysis("rhic"))


def weights_of(terms, point, calculation, **changes):
    """By term, point and variation."""
    batch = PointBatch(np.arange(N), np.ones(N), point.scale, {}, terms)
    weighed = weigh(batch, calculation.process, replace(calculation.theory, **changes))
    weights = np.zeros((len(terms), N, 3))
    for whole, rows, weight in zip(weights, batch.rows, weighed, strict=True):
        whole[rows] = weight
    return weights


@pytest.mark.parametrize("limit", LIMITS)
def test_counter_events_cancel_every_channel_in_every_limit(calculation, limit):
    emission, point = Emission(HARD, *LIMITS[limit]), Point(Generator(), HARD, np.full(N, 10.0))
    terms = [two_to_three.real_term(point, emission), *two_to_three.counter_terms(point, emission)]
    whole = weights_of(terms, point, calculation)[0]
    up, down = GLUON + 2, GLUON + 1
    singular = 0
    for slots in itertools.product((GLUON, up, GLUON - 2, down), repeat=3):
        densities = [
            replace(density, values=density.values * np.eye(SLOTS)[slot])
            for density, slot in zip(calculation.theory.densities, slots, strict=True)
        ]
        real, *counters = weights_of(terms, point, calculation, densities=densities)
        if np.abs(sum(counters) / whole).max() > 1e-5:
            singular += 1
            np.testing.assert_allclose(-sum(counters), real, rtol=2e-3)
        else:
            assert np.abs(real / whole).max() < 2e-5
    assert singular >= 8


def test_the_poles_cancel():
    point = Point(Generator(soft_cut=0.3, collinear_cut=0.6), HARD, np.full(N, 7.0))
    loop = HARD.born.loop(np.full(N, math.log(49)))
    integrated = two_to_two.integrated_counter_terms(point)
    assert loop[0] == pytest.approx(-integrated[0])
    np.testing.assert_allclose(loop[1], -integrated[1], atol=1e-12)


def terms_at(point):
    emission = Emission(HARD, RATIO, DELTA, ANGLE)
    return [
        two_to_two.virtual_term(point),
        two_to_two.qed_term(point),
        *two_to_two.collinear_terms(point, RATIO),
        two_to_three.real_term(point, emission),
        *two_to_three.counter_terms(point, emission),
    ]


def test_varied_weights_are_those_of_varied_scales(calculation):
    def weights(scale):
        point = Point(Generator(), HARD, np.full(N, scale))
        return weights_of(terms_at(point), point, calculation)

    np.testing.assert_allclose(weights(8.0)[..., 1], weights(4.0)[..., 0], rtol=1e-9)
    np.testing.assert_allclose(weights(8.0)[..., 2], weights(16.0)[..., 0], rtol=1e-9)


@pytest.mark.parametrize(("scale", "key"), [*enumerate(ScaleFactors.model_fields)])
def test_each_logarithm_is_the_slope_in_its_own_scale(scale, key):
    central, moved = (
        terms_at(Point(Generator(scale_factors={key: factor}), HARD, np.full(N, 8.0)))
        for factor in (1.0, 3.0)
    )
    for before, after in zip(central, moved, strict=True):
        slope = sum(item.values for item in before.coefficients if item.order.logarithm == scale)
        expected = before.coefficients[0].values + math.log(9) * slope
        np.testing.assert_allclose(after.coefficients[0].values, expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("radius", "epsilon", "exponent"), [(0.4, 1, 4), (1.0, 0.1, 0.3), (0.2, 30, 1)]
)
def test_the_maps_share_phase_space_exactly(radius, epsilon, exponent):
    """∫ d ln r² dΔy dΔφ/2π of r² exp(−Δy²), for r < 1, is √π."""
    space = Calculation("lo", partonic.load_analysis("isolated-photon")).process.phase_space
    cone = Frixione(kind="frixione", radius=radius, epsilon=epsilon, exponent=exponent)
    n = 600_000
    u = np.random.default_rng(1).random((DIMENSIONS, n))
    u[:3] = [[0.5], [0.5], [0.52]]
    emission, volume = space.two_to_three(u, BEAMS + np.arange(n) % 3, cone)
    terms = (
        3 * volume / space.two_to_two(u)[1] * emission.ratio**2 * np.exp(-(emission.delta_eta**2))
    )
    assert terms.mean() == pytest.approx(math.sqrt(math.pi), abs=3.5 * terms.std() / math.sqrt(n))
