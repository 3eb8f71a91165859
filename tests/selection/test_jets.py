import math
from itertools import combinations

import awkward as ak
import fastjet
import numpy as np
import pytest
from builders import particle_list
from event_files import cartesian

import partonic


def plain_jets(event, radius, power):
    """The algorithm as defined, on four-vectors."""
    pending, jets = [np.array(cartesian(*item[:3])) for item in event if item[3] != 12], []

    def hardness(p):
        return math.hypot(p[0], p[1]) ** power

    def distance(a, b):
        d_y = math.atanh(a[2] / a[3]) - math.atanh(b[2] / b[3])
        d_phi = math.remainder(math.atan2(a[1], a[0]) - math.atan2(b[1], b[0]), 2 * math.pi)
        return min(hardness(a), hardness(b)) * (d_y**2 + d_phi**2) / radius**2

    while pending:
        options = [(hardness(p), [i]) for i, p in enumerate(pending)]
        pairs = combinations(range(len(pending)), 2)
        options += [(distance(pending[i], pending[j]), [j, i]) for i, j in pairs]
        taken = [pending.pop(index) for index in min(options)[1]]
        (pending if taken[1:] else jets).append(sum(taken))
    found = [(math.hypot(x, y), math.asinh(z / math.hypot(x, y))) for x, y, z, _ in jets]
    return sorted(found, reverse=True)


def jets(events, kind="anti-kt", radius=0.7):
    analysis = {
        "beams": {"sqrt_s": 5000},
        "objects": {"jet": {"jets": {"kind": kind, "radius": radius}, "pt": [0.01, math.inf]}},
        "observables": {name: {"range": [0, 1]} for name in ("jet_pt", "jet_eta")},
    }
    found = partonic.select(ak.Array(particle_list(events)), analysis)
    return np.array([found.jet_pt, found.jet_eta]).T


def crowded(seed):
    rng = np.random.default_rng(seed)
    return [
        [
            (
                rng.exponential(5) + 0.02,
                rng.uniform(-1, 1),
                rng.uniform(2, 5),
                rng.choice([21, 22, 12]),
            )
            for _ in range(rng.integers(0, 30))
        ]
        for _ in range(25)
    ]


@pytest.mark.parametrize(("kind", "power"), [("anti-kt", -2), ("Cambridge-Aachen", 0), ("kT", 2)])
def test_jets_agree_with_a_plain_loop(kind, power):
    events = crowded(1)
    expected = [jet for event in events for jet in plain_jets(event, 0.7, power)]
    np.testing.assert_allclose(jets(events, kind), expected, rtol=1e-9)


@pytest.mark.parametrize("kind", ["anti-kt", "cambridge-aachen", "kt"])
def test_jets_agree_with_fastjet(kind):
    algorithm = {
        "anti-kt": fastjet.antikt_algorithm,
        "cambridge-aachen": fastjet.cambridge_algorithm,
        "kt": fastjet.kt_algorithm,
    }[kind]
    events, expected = crowded(3), []
    for event in events:
        inputs = [fastjet.PseudoJet(*cartesian(*item[:3])) for item in event if item[3] != 12]
        sequence = fastjet.ClusterSequence(inputs, fastjet.JetDefinition(algorithm, 0.4))
        found = [(jet.pt(), jet.eta()) for jet in sequence.inclusive_jets()]
        expected += sorted(found, reverse=True)
    np.testing.assert_allclose(jets(events, kind, 0.4), expected, rtol=1e-9)


def test_soft_and_collinear_emissions_change_nothing():
    events = crowded(2)
    split = [
        [(share * pt, eta, phi, code) for pt, eta, phi, code in event for share in (0.3, 0.7)]
        + [(1e-9, eta, 3.5, 21) for eta in (-0.6, 0, 0.6)]
        for event in events
    ]
    np.testing.assert_allclose(jets(split), jets(events), atol=1e-7)
