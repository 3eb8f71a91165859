import awkward as ak
import numpy as np
import pytest
import uproot
from builders import rhic
from event_files import DATA, Showered, assert_same_pairs, hepmc_text, save

import partonic
from partonic import InputError

SAMPLE = Showered(60, seed=2)


def delphes(*without, sample=SAMPLE):
    """The columns of a Delphes tree, whose split objects uproot cannot write."""
    record = ak.Array([sample.record(entry) for entry in range(len(sample.events))])
    code, status, px, py, pz, _ = ak.unzip(record)
    pt = np.hypot(px, py)
    eta = ak.where(pt > 0, np.arcsinh(pz / ak.where(pt > 0, pt, 1)), 999.9 * np.sign(pz))
    lists = {
        "PID": code,
        "Status": status,
        "PT": pt,
        "Eta": eta,
        "Phi": np.arctan2(py, px),
        "Pz": pz,
    }
    columns = {f"Particle/Particle.{name}": values for name, values in lists.items()}
    for name in {"Weight", "X1", "X2"} - set(without):
        columns[f"Event/Event.{name}"] = ak.from_regular(
            sample.numbers[name.lower()][:, np.newaxis]
        )
    return ak.Array(columns | {"Event": np.ones(len(record), dtype=int)})


def test_the_final_state_and_truth_need_no_mapping(caplog):
    assert_same_pairs(partonic.select(delphes(), "rhic"), SAMPLE.pairs())
    assert not caplog.text


def test_from_lhe_there_is_no_x():
    with pytest.raises(InputError, match="lacks the truth of x1"):
        partonic.fit(delphes("X1", "X2"), "rhic")


def test_other_beams_are_refused():
    with pytest.raises(InputError, match="Set sqrt_s = 500"):
        partonic.select(delphes(), "tevatron")


def test_reconstructed_photons_and_tracks_agree_with_a_plain_loop(reference):
    path = reference / "samples/formats/delphes.root"
    analysis = rhic(
        input={"branches": {"photon": "Photon", "hadron": "Track"}},
        objects={"photon": {"isolation": False}},
    )
    with uproot.open(path) as file:
        tree = file["Delphes"]

        def collection(name, *fields):
            return ak.zip([tree[f"{name}/{name}.{field}"].array() for field in fields]).tolist()

        photons = collection("Photon", "PT", "Eta", "Phi")
        tracks = collection("Track", "PT", "Eta", "Phi", "PID")
    expected = []
    for candidates, others in zip(photons, tracks, strict=True):
        accepted = [item for item in candidates if 5 <= item[0] <= 15 and abs(item[1]) <= 0.35]
        for pt, eta, phi, code in others if accepted else ():
            away = np.cos(phi - max(accepted)[2]) < np.cos(2)
            if pt >= 2 and abs(eta) <= 0.35 and abs(code) == 211 and away:
                expected.append((max(accepted)[0], pt))
    pairs = partonic.select(path, analysis)
    assert expected
    assert list(zip(pairs.photon_pt, pairs.hadron_pt, strict=True)) == expected


def test_a_formats_own_record_keeps_its_status(tmp_path):
    analysis = rhic(input={"branches": {"Particle_status": False}})
    for events in (delphes(), save(tmp_path / "a.hepmc", hepmc_text(SAMPLE, 3))):
        assert_same_pairs(partonic.select(events, analysis), SAMPLE.pairs())


def test_mapped_jets_pair_with_the_records_photon_and_not_with_its_jet():
    sample = Showered(1, seed=1)
    sample.events = [[(8.0, 0.1, 0.0, 22), (4.0, 0.0, 3.0, 211)]]
    events = delphes(sample=sample)
    for name, values in {"PT": [8.0, 6.0], "Eta": [0.1, 0.0], "Phi": [0.0, 3.0]}.items():
        events[f"GenJet/GenJet.{name}"] = [values]
    analysis = {"extends": str(DATA / "photon_jet.toml"), "input": {"branches": {"jet": "GenJet"}}}
    assert partonic.select(events, analysis).jet_pt.tolist() == [6]
    analysis["objects"] = {"jet": {"pdg_ids": [21], "away_from": False}}
    with pytest.raises(InputError, match="could be the photon itself"):
        partonic.select(events, analysis)
    analysis["objects"] = {"jet": {"pdg_ids": [], "take": "all"}}
    analysis["cuts"] = {"apart": "cos(jet_phi - photon_phi) < 0"}
    pairs = partonic.select(events, analysis)
    assert (pairs.photon_pt.tolist(), pairs.jet_pt.tolist()) == ([8], [6])
