"""Objects in branches of their own: vectors, and collections of photons and tracks."""

import awkward as ak
import numpy as np
import plain_loops
import pytest
import uproot
from builders import particle_list, random_events, rhic, rows, write_tree
from event_files import assert_same_pairs, needs_root, run_root

import partonic
from partonic import InputError

EVENTS = random_events(200, seed=4)
MAPPING = {"photon": "Photon", "hadron": "Track"}
UNISOLATED = {"photon": {"isolation": False}}


def collection(name, ids):
    lists = particle_list([[item for item in event if item[3] in ids] for event in EVENTS])
    return {key.replace("Particle", name): values for key, values in lists.items()}


RECONSTRUCTED = collection("Photon", [22]) | collection("Track", [211, -211, 321, 13])


def select(columns, branches, **tables):
    return partonic.select(ak.Array(columns), rhic(input={"branches": branches}, **tables))


def test_separate_collections_give_the_pairs_of_one_list(tmp_path, toy_model):
    path = write_tree(tmp_path / "a.root", RECONSTRUCTED)
    analysis = rhic(input={"branches": MAPPING}, objects=UNISOLATED)
    expected = select(particle_list(EVENTS), {}, objects=UNISOLATED)
    assert_same_pairs(partonic.select(path, analysis, runner=partonic.Runner(2, 7)), expected)
    found = partonic.predict(path, toy_model, analysis)
    for role, name in MAPPING.items():
        picked = RECONSTRUCTED[f"{name}_pt"][found[f"{role}Idx"]]
        assert ak.flatten(picked).tolist() == expected[f"{role}_pt"].tolist()


def test_isolation_is_never_dropped_unasked():
    with pytest.raises(InputError, match="isolation cannot be tested.*photon_isolated"):
        select(RECONSTRUCTED, MAPPING)


def test_a_flag_isolates_before_the_hardest_is_taken():
    columns = {"Photon_pt": [[9.0, 7.0]], "Photon_eta": [[0, 0]], "Photon_phi": [[0, 0]]}
    columns |= rows(1, photon_pt=None, photon_eta=None, photon_phi=None) | {"ok": [[False, True]]}
    assert select(columns, {"photon": "Photon", "photon_isolated": "ok"}).photon_pt.tolist() == [7]


def test_photons_are_isolated_from_a_list_that_holds_their_copies():
    columns = collection("Photon", [22]) | particle_list(EVENTS)
    pairs = select(columns, {"photon": "Photon", "Particle": "Particle"})
    expected = [(entry, EVENTS[entry][i][0]) for entry, i, _ in plain_loops.rhic_pairs(EVENTS)]
    assert list(zip(pairs.entry, pairs.photon_pt, strict=True)) == expected


def test_members_serve_in_cuts_and_as_truth():
    columns = {"Track_pt": [[3.0, 4.0, 5.0]], "Track_eta": [[0, 0, 0]], "Track_phi": [[3, 3, 3]]}
    columns |= {"Track_charge": [[1, -1, 1]], "Track_gen_z": [[0.1, 0.2, 0.3]], "hadron_n": [3]}
    columns |= {"photon_pt": [8.0], "photon_eta": [0.0], "photon_phi": [0.0]}
    tables = {"cuts": {"plus": "hadron_charge > 0 and hadron_n == 3"}, "objects": UNISOLATED}
    pairs = select(
        columns,
        {"hadron": "Track", "hadron_pdgId": False},
        targets={"z": {"truth": "hadron_gen_z"}},
        **tables,
    )
    assert (pairs.hadron_pt.tolist(), pairs.z.tolist()) == ([3, 5], [0.1, 0.3])


def test_a_pair_tables_flag_is_a_cut_or_refused():
    table = rows(2, ok=[0, 1])
    with pytest.raises(InputError, match="photon_isolated is mapped, but would not be applied"):
        select(table, {"photon_isolated": "ok"})
    assert len(select(table, {"photon_isolated": "ok"}, cuts={"flag": "photon_isolated"})) == 1


def test_faults_are_named():
    with pytest.raises(InputError, match="collection 'Photons'.* Did you mean 'Photon'"):
        select(RECONSTRUCTED, MAPPING | {"photon": "Photons"})
    with pytest.raises(InputError, match="'Track_pt' and 'Photon_eta' differ in length"):
        select(RECONSTRUCTED, MAPPING | {"hadron_eta": "Photon_eta"}, objects=UNISOLATED)
    with pytest.raises(InputError, match="Particle_pt is a list"):
        select(particle_list(EVENTS), {}, cuts={"hard": "Particle_pt > 1"})


@needs_root
def test_the_vectors_that_root_writes(tmp_path):
    run_root(
        tmp_path,
        """using namespace ROOT::Math;
        PtEtaPhiMVector photon(8, 0.125, 0, 0), pion(4, -0.25, 3, 0.14);
        PxPyPzEVector cartesian(pion); PtEtaPhiEVector with_energy(pion);
        TLorentzVector old(pion.X(), pion.Y(), pion.Z(), pion.E()); TVector3 three = old.Vect();
        std::vector<PxPyPzEVector> many{cartesian / 9, cartesian};
        TClonesArray clones("TLorentzVector"); new (clones[0]) TLorentzVector(old);
        TFile file("tree.root", "RECREATE"); TTree t("t", "");
        t.Branch("photon", &photon); t.Branch("split", &pion); t.Branch("dotted.", &pion);
        t.Branch("half_split", &pion, 32000, 1); t.Branch("packed", &pion, 32000, 0);
        t.Branch("unsplit", "ROOT::Math::LorentzVector<ROOT::Math::PtEtaPhiM4D<double> >",
                 (void*)new PtEtaPhiMVector*(&pion), 32000, 0);
        t.Branch("cartesian", &cartesian); t.Branch("with_energy", &with_energy);
        t.Branch("old", &old, 32000, 0); t.Branch("three", &three, 32000, 0);
        t.Branch("many", &many); t.Branch("clones", &clones);
        t.Fill(); t.Fill(); t.Write();
        auto model = ROOT::RNTupleModel::Create();
        *model->MakeField<PtEtaPhiMVector>("photon") = photon;
        *model->MakeField<std::vector<PxPyPzEVector>>("many") = many;
        auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "t", "rntuple.root");
        writer->Fill(); writer->Fill();""",
    )
    names = [
        "split",
        "dotted",
        "half_split",
        "unsplit",
        "cartesian",
        "with_energy",
        "old",
        "three",
        "many",
        "clones",
    ]
    for file, name in [*(("tree", name) for name in names), ("rntuple", "many")]:
        analysis = rhic(
            input={"branches": {"photon": "photon", "hadron": name, "hadron_pdgId": False}},
            objects=UNISOLATED,
        )
        pairs = partonic.select(tmp_path / f"{file}.root", analysis)
        found = np.array([pairs.photon_pt, pairs.hadron_pt, pairs.hadron_eta, pairs.cos_dphi]).T
        np.testing.assert_allclose(found, [[8, 4, -0.25, np.cos(3)]] * 2, rtol=1e-6, err_msg=name)
    analysis["input"]["branches"]["hadron"] = "packed"  # Double32_t, which uproot needs split
    with pytest.raises(InputError, match="decode branch 'packed'.* split"):
        partonic.select(tmp_path / "tree.root", analysis)


def test_public_vectors_of_tlorentzvector(reference):
    path = reference / "public/uproot-HZZ-objects.root"
    analysis = {
        "input": {"branches": {"muon": "muonp4", "weight": "eventweight"}},
        "beams": {"sqrt_s": 7000},
        "objects": {"muon": {"pdg_ids": [13, -13]}},
        "observables": {"muon_pt": {"range": [0, 100]}},
    }
    with uproot.open(path) as file:
        momenta = ak.flatten(file["events/muonp4"].array()).fP
    assert (
        partonic.select(path, analysis).muon_pt.tolist()
        == np.hypot(momenta.fX, momenta.fY).tolist()
    )


def full_record(prefix, ids, status):
    """A final photon and pion, and the photon's earlier copy, which would spoil its isolation."""
    lists = {"pt": [8.0, 8.0, 4.0], "eta": [0.0, 0.01, 0.0], "phi": [0.0, 0.0, 3.0]}
    columns = {f"{prefix}_{field}": [values] for field, values in lists.items()}
    return columns | {ids: [[22, 22, 211]], status: [[23, 1, 1]]}


@pytest.mark.parametrize("ids", ["pdg", "Particle_type", "Particle_pdgCode"])
def test_the_status_holds_whatever_the_ids_are_called(ids):
    pairs = select(full_record("Particle", ids, "Particle_status"), {"Particle_pdgId": ids})
    assert pairs.photon_eta.tolist() == [0.01]


def test_the_status_holds_in_a_list_without_ids():
    columns = full_record("Particle", "unused", "Particle_status") | rows(1, photon_eta=0.01)
    branches = {"Particle": "Particle", "photon": "photon", "hadron": "hadron"}
    assert len(select(columns, branches)) == 1


@pytest.mark.parametrize("status", ["mc_statusCode", "mc_stat", "status", "gen_status"])
def test_what_looks_like_a_status_needs_a_choice(tmp_path, status):
    columns = full_record("mc", "mc_pdgId", status) | {"trigger_status": [0]}
    cure = f'has {status}. .*Particle_status = "{status}"'
    with pytest.raises(InputError, match=cure):
        select(columns, {"Particle": "mc"})
    assert len(select(columns, {"Particle": "mc", "Particle_status": status})) == 1
    assert len(select(columns, {"Particle": "mc", "Particle_status": False})) == 0
    draft = partonic.init_analysis(write_tree(tmp_path / "a.root", columns))
    assert status in " ".join(draft.unresolved)
