"""Several objects of one kind, and the functions of objects."""

import math
from itertools import combinations, permutations

import awkward as ak
import numpy as np
import pytest
from builders import particle_list
from event_files import cartesian

import partonic
from partonic import InputError

RNG = np.random.default_rng(5)
EVENTS = [
    [
        (RNG.uniform(1, 40), RNG.uniform(-2, 2), RNG.uniform(0, 6.28), RNG.choice([13, -13, 22]))
        for _ in range(RNG.integers(0, 7))
    ]
    for _ in range(200)
]
MUON = {"pdg_ids": [13, -13], "pt": [5.0, math.inf]}


def select(objects, cuts=None, columns=None, branches=None, **expressions):
    observables = {"first_pt": f"{next(iter(objects))}_pt"} | expressions
    analysis = {
        "input": {"branches": branches or {}},
        "beams": {"sqrt_s": 5000},
        "objects": objects,
        "cuts": cuts or {},
        "observables": {
            name: {"expression": text, "range": [0, 100]} for name, text in observables.items()
        },
    }
    return partonic.select(ak.Array(columns or particle_list(EVENTS)), analysis)


def indices(pairs, *names):
    return sorted(zip(pairs.entry, *(pairs[f"{name}_index"] for name in names), strict=True))


def muons(event):
    """Their indices, the hardest first."""
    found = (i for i, item in enumerate(event) if abs(item[3]) == 13 and item[0] >= 5)
    return sorted(found, key=lambda i: -event[i][0])


def plain_mass(*particles):
    x, y, z, energy = np.sum([cartesian(*item[:3]) for item in particles], axis=0)
    return math.sqrt(energy**2 - x**2 - y**2 - z**2)


@pytest.mark.parametrize("first_pt", [5.0, 20.0])
def test_two_muons_count_once_with_the_harder_first(first_pt):
    pairs = select({"a": MUON | {"pt": [first_pt, math.inf]}, "b": MUON})
    assert indices(pairs, "a", "b") == sorted(
        (entry, i, j)
        for entry, event in enumerate(EVENTS)
        for i, j in combinations(muons(event), 2)
        if event[i][0] >= first_pt
    )


def test_a_cut_that_tells_the_muons_apart_keeps_the_softer_first_too():
    pairs = select({"a": MUON, "b": MUON}, {"charges": "a_pdgId > 0 and b_pdgId < 0"})
    assert indices(pairs, "a", "b") == sorted(
        (entry, i, j)
        for entry, event in enumerate(EVENTS)
        for i, j in permutations(muons(event), 2)
        if (event[i][3], event[j][3]) == (13, -13)
    )


def test_three_objects_with_their_mass_and_distance():
    pairs = select(
        {"a": MUON, "photon": {"pdg_ids": [22]}, "b": MUON},
        {"heavy": "mass(a, b) > 20"},
        three="mass(a, b, photon)",
        apart="delta_r(photon, b)",
    )
    expected = {}
    for entry, event in enumerate(EVENTS):
        for i, j in combinations(muons(event), 2):
            for k, photon in enumerate(event):
                if photon[3] == 22 and plain_mass(event[i], event[j]) > 20:
                    d_phi = math.remainder(photon[2] - event[j][2], math.tau)
                    expected[entry, i, k, j] = (
                        plain_mass(event[i], event[j], photon),
                        math.hypot(photon[1] - event[j][1], d_phi),
                    )
    keys = zip(pairs.entry, pairs.a_index, pairs.photon_index, pairs.b_index, strict=True)
    assert indices(pairs, "a", "photon", "b") == sorted(expected)
    found = np.array([pairs.three, pairs.apart]).T
    np.testing.assert_allclose(found, [expected[key] for key in keys], rtol=1e-9)


def test_three_muons_count_once():
    assert indices(select(dict.fromkeys("abc", MUON)), *"abc") == sorted(
        (entry, *three)
        for entry, event in enumerate(EVENTS)
        for three in combinations(muons(event), 3)
    )


@pytest.mark.parametrize("text", ["mass(a)", "mass(a, a)", "delta_r(a_eta, 1, b_eta, 2)"])
def test_these_functions_take_objects(text):
    with pytest.raises(InputError, match=r"takes two.* objects, as in"):
        select({"a": MUON, "b": MUON}, value=text)


def test_mapped_jets_need_no_ids():
    columns = {"Jet_pt": [[30.0, 50.0, 8.0]], "Jet_eta": [[0, 1, 2]], "Jet_phi": [[0, 3, 1]]}
    objects = dict.fromkeys(("a", "b"), {"pt": [20.0, math.inf]})  # noqa: RUF024
    pairs = select(objects, columns=columns, branches={"a": "Jet", "b": "Jet"})
    assert indices(pairs, "a", "b") == [(0, 1, 0)]
    with pytest.raises(InputError, match=r"\[objects.a] needs pdg_ids or jets"):
        select(objects)
    added = {"input": {"branches": {"jet": "Jet"}}, "objects": {"jet": {"take": "leading"}}}
    assert not partonic.load_analysis({"extends": "isolated-photon"} | added).objects["jet"].pdg_ids
