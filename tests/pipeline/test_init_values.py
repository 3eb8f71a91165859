"""What `init` concludes from the shapes and values of columns, whatever their names suggest."""

import logging
import re
import tomllib

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import leading_order, particle_list, rows, write_tree
from event_files import Showered, assert_same_pairs, born, lhe_event, lhe_text, save, write_trees

import partonic
from partonic.read.root import tables as root

SAMPLE = Showered(40, seed=7)


def drafted(path, accept=""):
    """With the offered line for the native name `accept` taken up."""
    draft = partonic.init_analysis(path)
    text = re.sub(rf"(?m)^# ({accept} = )", r"\1", draft.text)
    return tomllib.loads(text), " ".join(draft.unresolved)


def collections(n, **changes):
    """The rows of a pair table as lists of one, with further columns."""
    table = rows(n)
    return {k: ak.singletons(v) if "_" in k else v for k, v in table.items()} | changes


def record():
    """The sample's ids, statuses and momenta, with its beams and hard process."""
    entries = ak.Array([SAMPLE.record(entry) for entry in range(len(SAMPLE.events))])
    return ak.unzip(entries)[:5]


@pytest.mark.parametrize("form", ["TTree", "RNTuple"])
def test_a_record_with_nested_momenta_is_read_with_its_status_and_beams(tmp_path, form):
    ids, status, *momentum = record()
    fields = {"PDG": ids, "simulatorStatus": status * 0, "generatorStatus": status}
    if form == "TTree":
        fields |= {f"momentum.{axis}": own for axis, own in zip("xyz", momentum, strict=True)}
        fields |= {f"vertex.{axis}": momentum[0] * 0 for axis in "xyz"}
        columns = {f"MCParticles.{name}": own for name, own in fields.items()}
        path = write_trees(tmp_path / "a.root", meta={"n": [1]}, events=columns | SAMPLE.numbers)
    else:
        fields["momentum"] = ak.zip(dict(zip("xyz", momentum, strict=True)))
        with uproot.recreate(path := tmp_path / "a.root") as file:
            file.mkrntuple("events", {"MCParticles": ak.zip(fields), **SAMPLE.numbers})
    analysis, unresolved = drafted(path)
    assert unresolved == "Check sqrt_s: 500 GeV follows from the incoming particles"
    assert_same_pairs(partonic.select(path, analysis), SAMPLE.pairs())


def test_pythias_own_status_and_a_plain_id_are_understood(tmp_path):
    ids, status, px, py, pz = record()
    fields = {"id": ids, "status": ak.where(status == 1, 91, -status), "px": px, "py": py, "pz": pz}
    columns = {f"mc_{name}": own for name, own in fields.items()} | SAMPLE.numbers
    path = write_tree(tmp_path / "a.root", columns)
    assert_same_pairs(partonic.select(path, drafted(path)[0]), SAMPLE.pairs())


def test_a_record_without_a_status_is_questioned(tmp_path):
    ids, _, px, py, pz = record()
    columns = {"mc_pdgId": ids, "mc_px": px, "mc_py": py, "mc_pz": pz}
    assert "both partons and hadrons" in drafted(write_tree(tmp_path / "a.root", columns))[1]


def test_counters_are_no_collection(tmp_path):
    columns = {k.replace("hadron", "IsoTrack"): v for k, v in collections(3).items()}
    path = write_tree(tmp_path / "a.root", columns)
    with uproot.open(path) as file:
        assert file["events"].keys().index("nIsoTrack_pt") < file["events"].keys().index(
            "IsoTrack_pt"
        )
    assert partonic.select(path, drafted(path)[0]).hadron_pt.tolist() == [4, 4, 4]


@pytest.mark.parametrize(
    ("ids", "status"), [([22, 21], [3, 3]), ([22, 22], [1, 1]), ([13, -13], [1, 1]), ([], [])]
)
def test_a_part_of_the_record_is_not_the_particle_list(tmp_path, ids, status):
    lists = {"pt": [7.0] * len(ids), "eta": [0.0] * len(ids), "phi": [1.0] * len(ids)}
    lists |= {"pdgId": ids, "status": status}
    part = {f"TruthPart_{k}": ak.Array([v, v, [1]])[:2] for k, v in lists.items()}
    path = write_tree(tmp_path / "a.root", collections(2, **part))
    assert partonic.select(path, drafted(path)[0]).photon_pt.tolist() == [8.5, 8.5]


@pytest.mark.parametrize("code", [1023, 2212])
def test_partons_beside_a_heavy_state_are_not_hadrons(tmp_path, code):
    event = lhe_event(1, [*born(), (3.0, 2.0, 1.5, code)])
    for text in (event, event.replace(f"{code} 1 ", f"{code} 2 ")):
        path = save(tmp_path / "a.lhe", lhe_text([text], 1))
        assert partonic.select(path, drafted(path)[0]).photon_pt.tolist() == pytest.approx([8])


def test_jets_at_a_low_energy_are_within_reach_and_name_their_leptons(tmp_path):
    event = lhe_event(1, [*born(6.0, first=1), (1.0, 1.0, 2.0, 11)])
    path = save(tmp_path / "a.lhe", lhe_text([event], 1, beams="11 -11 22 22"))
    analysis, unresolved = drafted(path)
    assert partonic.select(path, analysis).jet2_pt.tolist() == pytest.approx([6])
    assert "the ids 11 too" in unresolved


def test_a_dijet_target_without_valid_truth_is_left_out(tmp_path):
    event = lhe_event(1, born(30.0, 2.5, 2.4, first=1))  # x1 is 1.39
    path = save(tmp_path / "a.lhe", lhe_text([event], 1))
    assert list(partonic.load_analysis(drafted(path)[0]).targets) == ["x2"]


def test_cuts_follow_hard_photons_and_neutral_pions(tmp_path):
    path = write_tree(tmp_path / "a.root", rows(3, photon_pt=[42, 50, 61.0], hadron_pdgId=111))
    analysis, unresolved = drafted(path)
    assert len(partonic.select(path, analysis)) == 3
    assert "[40.0, 65.0]" in unresolved
    assert "pdg_ids are [111]" in unresolved


@pytest.mark.parametrize("table", [rows, collections])
def test_ids_under_another_name_are_offered(tmp_path, table):
    ids = np.array([211, 321, -211])
    columns = table(3) | {"hadron_truthPdgId": ids if table is rows else ak.singletons(ids)}
    path = write_tree(tmp_path / "a.root", columns)
    analysis, unresolved = drafted(path, "hadron_pdgId")
    assert "Set hadron_pdgId to hadron_truthPdgId" in unresolved
    assert len(partonic.select(path, analysis)) == 2


@pytest.mark.parametrize("name", ["W", "dsigma", "xs", "w_nominal", "sigma"])
def test_a_possible_weight_is_only_offered(tmp_path, name):
    path = write_tree(tmp_path / "a.root", rows(2, **{name: [2.0, 3.0]}))
    analysis, unresolved = drafted(path)
    assert "weight" not in analysis["input"]["branches"]
    assert f"Set weight to {name}, if that is what it holds, or else to false" in unresolved
    assert ("whole sample" in unresolved) == (name in ("xs", "sigma"))
    assert partonic.select(path, drafted(path, "weight")[0]).weight.tolist() == [2, 3]


NO_WEIGHTS = {
    "hadron_weight": [[0.5], [0.5]],
    "Jet_btagWeight": [[0.9], [0.8, 0.7]],
    "PSWeight": [[0.9, 1.1], [0.8, 1.2]],
    "crossSection": [-1.0, -1.0],
    "isWeighted": [True, True],
}


def test_a_weight_is_one_number_per_entry(tmp_path):
    path = write_tree(tmp_path / "a.root", collections(2, **NO_WEIGHTS))
    analysis, unresolved = drafted(path)
    assert "No weight was found" in unresolved
    assert partonic.select(path, analysis).weight.tolist() == [1, 1]


@pytest.mark.parametrize("weights", [[[2.0], [3.0]], [[2.0, 9], [3.0, 9]], [[2.0, 9], [3.0]]])
def test_the_first_of_the_generators_weights_is_offered(tmp_path, weights):
    path = write_tree(tmp_path / "a.root", collections(2, **NO_WEIGHTS, mcEventWeights=weights))
    assert partonic.select(path, drafted(path, "weight")[0]).weight.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("values", "is_offered"),
    [
        (np.arange(300) // 3, True),
        (np.arange(300), False),
        (np.tile([211, 211, -211], 100), False),
        (np.arange(300) // 150, False),
    ],
    ids=["events", "rows", "particles", "processes"],
)
def test_an_id_that_repeats_in_runs_is_offered_as_the_event(tmp_path, values, is_offered):
    path = write_tree(tmp_path / "a.root", rows(300, id=values, weight=1.0))
    analysis, unresolved = drafted(path, "event")
    assert ("Set event to id" in unresolved) == is_offered
    error = partonic.fill_grid(path, analysis).cutflow.pairs.error
    assert error == pytest.approx(np.sqrt(100 * 3**2 if is_offered else 300))


def test_a_position_is_no_truth(tmp_path):
    table = rows(3, x1=None, z=None, mc_x1=-12.0, mc_z=[-30.0, 4.0, 55.0])
    analysis, unresolved = drafted(write_tree(tmp_path / "a.root", table))
    assert "mc_" not in unresolved
    assert list(partonic.load_analysis(analysis).targets) == ["x2"]


@pytest.mark.parametrize(("lacking", "may_skip"), [(1, True), (300, False), (1500, False)])
def test_truth_that_ends_late_costs_its_target_and_no_event(
    tmp_path, monkeypatch, caplog, lacking, may_skip
):
    monkeypatch.setattr(root, "CHUNK_BYTES", 1)
    z = np.append(np.full(2000 - lacking, 0.5), np.full(lacking, -1))
    path = write_tree(tmp_path / "a.root", rows(2000, z=z), basket=100)
    analysis, unresolved = drafted(path)
    assert "The target z is left out" in unresolved
    assert ("skip" in unresolved) == may_skip
    assert not caplog.messages
    assert logging.getLogger("partonic").level == logging.NOTSET
    assert partonic.fill_grid(path, analysis).cutflow.pairs.count == 2000


@pytest.mark.parametrize(("bad", "may_skip"), [(1, True), (150, False)])
def test_skipping_is_advised_only_for_a_few_entries(tmp_path, bad, may_skip):
    eta = np.where(np.arange(200) < bad, np.nan, 0.1)
    unresolved = drafted(write_tree(tmp_path / "a.root", rows(200, photon_eta=eta)))[1]
    assert "not finite" in unresolved
    assert ('"skip"' in unresolved) == may_skip


def test_another_process_suggests_no_energy(tmp_path):
    table = rows(200)
    factors = np.random.default_rng(1).lognormal(1.5, 0.8, (2, 200))
    truth = leading_order(table)
    table |= {"x1": truth["x1"] * factors[0] / 2, "x2": truth["x2"] * factors[1] / 2}
    unresolved = drafted(write_tree(tmp_path / "a.root", table))[1]
    assert "left out" not in unresolved
    assert "nearer" not in unresolved


def test_nanoaod_shows_its_energy_in_the_incoming_partons(tmp_path):
    x1, x2 = np.array([0.1, 0.2, 0.3]), np.array([0.05, 0.01, 0.02])
    columns = {k.replace("photon", "Photon"): v for k, v in collections(3).items() if "photon" in k}
    columns |= {"Generator_x1": x1, "Generator_x2": x2, "genWeight": np.ones(3)}
    columns["LHEPart_incomingpz"] = np.transpose([2510 * x1, -2510 * x2, 0 * x1]).tolist()
    assert drafted(write_tree(tmp_path / "a.root", columns))[0]["beams"]["sqrt_s"] == 5020


def test_the_tree_with_the_photons_is_taken(tmp_path):
    jets = {k.replace("Particle", "Jet"): v for k, v in particle_list(SAMPLE.events).items()}
    pairs = {name.replace("_p", "P").replace("_e", "E"): own for name, own in rows(2).items()}
    path = write_trees(tmp_path / "a.root", meta={"n": [1] * 9}, jets=jets, pairs=pairs)
    analysis, unresolved = drafted(path)
    assert len(partonic.select(path, analysis)) == 2
    assert "was taken" not in unresolved


def test_hidden_fields_of_an_empty_rntuple_are_no_status(tmp_path):
    columns = collections(1, hadron_pdgId=[[211]], _collection0=[[{"Gen_status": 1}]])
    with uproot.recreate(path := tmp_path / "a.root") as file:
        file.mkrntuple("events", ak.Array(columns).layout.form)
    analysis, unresolved = drafted(path)
    assert "status" not in unresolved
    assert partonic.fill_grid(path, analysis).cutflow.entries == 0


def test_a_fault_that_can_be_cured_hides_no_other(tmp_path):
    named = "<rwgt><wgt id='nominal'> {} </wgt></rwgt>\n"
    events = [lhe_event(1, extra=named.format(weight)) for weight in (0.01, 0.05, 0.3)]
    unresolved = drafted(save(tmp_path / "a.lhe", lhe_text(events, 1)))[1]
    assert 'With branches.weight = "nominal", more is needed' in unresolved
    assert "set normalisation" in unresolved
