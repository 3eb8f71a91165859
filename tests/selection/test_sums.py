import math

import awkward as ak
import pytest
from builders import particle_list, random_events, rows

import partonic
from partonic import InputError


def test_sums_over_particles_agree_with_a_plain_loop():
    events = random_events(400, 5)
    for event in events:
        event += [(0.19, 0.0, 1.0, 211), (3.0, 1.25, 1.0, 211), (0.7, -1.1, -2.0, 111)]
    pairs = partonic.select(ak.Array(particle_list(events)), "rhic-event").tolist()
    assert len(pairs) > 30
    for pair in pairs:
        event = events[pair["entry"]]
        own = [[pt for pt, *_ in event].index(pair[name]) for name in ("photon_pt", "hadron_pt")]
        photon, hadron = (event[index] for index in own)
        others = [
            (pt, eta, phi)
            for index, (pt, eta, phi, kind) in enumerate(event)
            if index not in own and pt >= 0.2 and abs(eta) <= 1.2 and kind != -14
        ]
        everything = [hadron[:3], *others]
        jet = [
            (pt, eta)
            for pt, eta, phi in everything
            if math.hypot(eta - hadron[1], math.remainder(phi - hadron[2], math.tau)) <= 0.7
        ]
        jet_pt = sum(pt for pt, _ in jet)
        expected = {
            "jet07_pt": jet_pt,
            "jet07_eta": sum(pt * eta for pt, eta in jet) / jet_pt,
            "event_forward": sum(pt * math.exp(eta) for pt, eta, _ in everything),
            "balance_across": abs(sum(pt * math.sin(phi - photon[2]) for pt, _, phi in everything)),
            "multiplicity": len(others),
        }
        assert {name: pair[name] for name in expected} == pytest.approx(expected)


def test_a_pair_table_has_no_particles_to_sum():
    with pytest.raises(InputError, match="needs the event's particles"):
        partonic.select(ak.Array(rows(1)), "rhic-event")


def with_copies(events):
    columns = particle_list(events)
    is_photon = columns["Particle_pdgId"] == 22
    copies = {key.replace("Particle", "Gam"): item[is_photon] for key, item in columns.items()}
    return ak.Array(columns | {key: ak.values_astype(item, "f4") for key, item in copies.items()})


def test_a_mapped_objects_copy_is_not_summed():
    events = with_copies([[(8, 0.1, 0.3, 22), (4, 0.0, 3.0, 211), (1, 0.9, 1.5, 22)]])
    analysis = {"extends": "rhic-event", "input": {"branches": {"photon": "Gam"}}}
    analysis["objects"] = {"photon": {"isolation": False}}
    with pytest.raises(InputError, match="could count it again"):
        partonic.select(events, analysis)
    analysis["input"]["branches"]["Particle"] = "Particle"
    pairs = partonic.select(events, analysis)
    assert (pairs.event_pt.tolist(), pairs.multiplicity.tolist()) == ([5], [1])


def test_an_object_does_not_pair_with_its_copy():
    analysis = {
        "input": {"branches": {"first": "Gam", "Particle": "Particle"}},
        "beams": {"sqrt_s": 500},
        "objects": {"first": {"pdg_ids": [22]}, "second": {"pdg_ids": [22]}},
        "observables": {"second_pt": {"range": [0, 10]}},
    }
    events = with_copies([[(8, 0, 0, 22), (6, 0, 3, 22)]])
    with pytest.raises(InputError, match="could be the first's own copy"):
        partonic.select(events, analysis)
    analysis["input"]["branches"]["second"] = "Gam"
    assert partonic.select(events, analysis).second_pt.tolist() == [6]
