import math
from itertools import permutations

import awkward as ak
import numpy as np
import plain_loops
import pytest
from builders import particle_list, random_events
from hypothesis import given
from hypothesis import strategies as st

import partonic


def isolated_photons(events, **isolation):
    analysis = {
        "beams": {"sqrt_s": 13000},
        "objects": {"photon": {"pdg_ids": [22], "isolation": isolation}},
        "observables": {"photon_pt": {"range": [0, 100]}},
    }
    photons = partonic.select(ak.Array(particle_list(events)), analysis)
    return list(zip(photons.entry.tolist(), photons.photon_pt.tolist(), strict=True))


def expected_photons(events, passes, *settings):
    return [
        (entry, particle[0])
        for entry, event in enumerate(events)
        for index, particle in enumerate(event)
        if particle[3] == 22 and passes(event, index, *settings)
    ]


@given(st.integers(0, 10**6), st.floats(0.1, 1.0), st.floats(0.05, 2.0), st.floats(0.0, 4.0))
def test_frixione_agrees_with_a_plain_loop(seed, radius, epsilon, exponent):
    events = random_events(30, seed)
    found = isolated_photons(
        events, kind="frixione", radius=radius, epsilon=epsilon, exponent=exponent
    )
    assert found == expected_photons(events, plain_loops.frixione, radius, epsilon, exponent)


@given(st.integers(0, 10**6), st.floats(0.1, 1.0), st.floats(0.01, 2.0), st.floats(0.0, 0.3))
def test_fixed_cone_agrees_with_a_plain_loop(seed, radius, constant, fraction):
    events = random_events(30, seed)
    found = isolated_photons(
        events, kind="fixed-cone", radius=radius, constant=constant, fraction=fraction
    )
    assert found == expected_photons(events, plain_loops.fixed_cone, radius, constant, fraction)


LINEAR = {"kind": "frixione", "radius": 0.4, "epsilon": 1, "exponent": 1}


def test_particles_that_pass_alone_fail_together():
    photon, near, far = (50, 0, 0, 22), (10, 0.2, 0, 211), (20, 0, 0.3, 211)
    events = [[photon, near], [far, photon], *permutations([photon, near, far])]
    assert isolated_photons(events, **LINEAR) == [(0, 50), (1, 50)]


@pytest.mark.parametrize(("epsilon", "isolated"), [(1.001, True), (0.999, False)])
def test_a_crowded_cone_is_added_in_order_of_distance(epsilon, isolated):
    # Each particle brings the sum up to the limit for ε = 1, so any that came early would fail.
    distances = np.linspace(0, 0.399, 500)
    steps = np.diff(50 * (1 - np.cos(distances)) / (1 - math.cos(0.4)))
    crowd = [
        (steps[i], distances[i + 1], 0, 211) for i in np.random.default_rng(0).permutation(499)
    ]
    found = isolated_photons([[(50, 0, 0, 22), *crowd]], **LINEAR | {"epsilon": epsilon})
    assert found == [(0, 50)] * isolated


def test_photons_of_a_neutral_pion_are_not_isolated():
    assert isolated_photons([[(6, 0, 0, 22), (3, 0.03, 0, 22)]], **LINEAR | {"exponent": 4}) == []


@pytest.mark.parametrize(("radius", "isolated"), [(0.1031, True), (0.1033, False)])
def test_distance_wraps_around_in_phi(radius, isolated):
    event = [(10, 0, 6.23, 22), (20, 0, 0.05, 211)]
    assert bool(isolated_photons([event], **LINEAR | {"radius": radius})) == isolated


def test_exactly_collinear_particles_fail_unless_ignored():
    events = [[(10, 0, math.pi, 22), (1, 0, -math.pi, kind)] for kind in (211, -13, 12)]
    assert isolated_photons(events, **LINEAR) == [(1, 10), (2, 10)]
