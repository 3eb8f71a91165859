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
