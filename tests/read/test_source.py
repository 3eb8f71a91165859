import awkward as ak
import numpy as np
import pytest
from builders import particle_list, random_events, rhic, rows, write_tree
from event_files import assert_same_pairs

import partonic
from partonic import InputError

PAIR = [(8, 0, 0, 22), (3, 0, 3, 211)]


@pytest.fixture
def select(tmp_path):
    def select(columns, chunk_size=None, **settings):
        path = write_tree(tmp_path / "input.root", columns)
        runner = partonic.Runner(chunk_size=chunk_size)
        return partonic.select(path, rhic(input=settings), runner=runner)

    return select


def test_cartesian_mev_under_other_names(select):
    polar = particle_list(random_events(100, 3), parton_pt=np.full(100, 9.0))
    pt, eta, phi = (polar[f"Particle_{name}"] for name in ("pt", "eta", "phi"))
    other = {
        "px": 1000 * pt * np.cos(phi),
        "py": 1000 * pt * np.sin(phi),
        "pz": 1000 * pt * np.sinh(eta),
        "id": polar["Particle_pdgId"],
        "jet": 1000 * polar["parton_pt"],
    }
    branches = {f"Particle_{name}": name for name in ("px", "py", "pz")}
    branches |= {"Particle_pdgId": "id", "parton_pt": "jet"}
    expected, found = select(polar), select(other, units="MeV", branches=branches)
    assert len(expected) > 10
    assert "z" in expected.fields
    assert_same_pairs(found, expected)


def test_particles_along_the_beam_are_harmless(select):
    momenta = {"px": [8, -3, 0, 0], "py": [0, 0, 0, 0], "pz": [0, 0, 100, 0]}
    columns = {f"Particle_{k}": [np.array(v, float).tolist()] for k, v in momenta.items()}
    assert len(select(columns | {"Particle_pdgId": [[22, 211, 2212, 22]]})) == 1


def test_a_mapped_truth_wins_over_a_branch_of_the_native_name(select):
    columns = rows(1, z=0.9, jet_pt=8.0)
    assert select(columns).z.tolist() == [0.9]
    assert select(columns, branches={"parton_pt": "jet_pt"}).z.tolist() == [0.5]


def test_mev_read_as_gev(select):
    with pytest.raises(InputError, match="'photon_pt' is 8500 in entry 0.*beams.*MeV"):
        select(rows(3, photon_pt=8500.0))
    with pytest.raises(InputError, match="3 of 3 entries are invalid"):
        select(rows(3, photon_pt=8500.0), invalid="skip")


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("branch", ["photon_pt", "hadron_eta", "hadron_phi", "weight"])
def test_values_that_are_not_finite_are_refused(select, branch, bad):
    columns = rows(5, weight=1.0)
    columns[branch][3] = bad
    with pytest.raises(InputError, match=f"input.root: branch '{branch}' is .* in entry 3"):
        select(columns, chunk_size=2)
    assert select(columns, invalid="skip").entry.tolist() == [0, 1, 2, 4]


def test_a_bad_particle_names_its_entry(select):
    events = [PAIR, [], [], [(1, np.nan, 0, 111), *PAIR], PAIR]
    with pytest.raises(InputError, match="'Particle_eta' is nan in entry 3"):
        select(particle_list(events))
    assert select(particle_list(events), invalid="skip").entry.tolist() == [0, 4]


@pytest.mark.parametrize("fault", [{"weight": np.nan}, {"x1": 2.0}])
def test_skipping_drops_and_counts_the_whole_event(fault):
    columns = rows(5, weight=[100, -99, 1, 1, 1.0], event=[1, 1, 2, 3, 4])
    for name, value in fault.items():
        columns[name][1] = value
    cutflow = partonic.fill_grid(ak.Array(columns), rhic(input={"invalid": "skip"})).cutflow
    assert (cutflow.entries, cutflow.skipped, cutflow.pairs.sum_weights) == (5, 2, 3)
    assert cutflow.steps["all entries"].sum_weights == 3


@pytest.mark.parametrize("chunk_size", [None, 400, 1000])
@pytest.mark.parametrize("before", [1, 399, 1000])
def test_an_event_has_at_most_a_thousand_rows(select, chunk_size, before):
    def table(n):
        return rows(before + n, evt=np.append(-1 - np.arange(before), np.full(n, 7)))

    assert select(table(1000), chunk_size, branches={"event": "evt"}).event[-1] == before
    with pytest.raises(InputError, match=f"branch 'evt' stays at 7 .* from entry {before}"):
        select(table(1001), chunk_size, branches={"event": "evt"})
    assert select(table(1001), chunk_size, branches={"event": False}).event[-1] == before + 1000


def test_event_numbers_keep_every_digit(select):
    assert select(rows(2, event=np.array([2**63, 2**63 + 1], np.uint64))).event.tolist() == [0, 1]
    with pytest.raises(InputError, match="cannot tell events apart"):
        select(rows(2, event=np.array([2**24, 2**24 + 1], np.float32)))


def test_a_weight_under_another_name_is_not_dropped(select):
    with pytest.raises(InputError, match='set branches.weight = "genWeight"'):
        select(rows(1, genWeight=2.0))
    assert select(rows(1, genWeight=2.0), branches={"weight": "genWeight"}).weight[0] == 2
    assert select(rows(1, weight=2.0), branches={"weight": False}).weight[0] == 1


@pytest.mark.parametrize(
    ("columns", "branches", "message"),
    [
        (rows(1, hadron_pt=None, hadron_pT=3.0), {}, "'hadron_pt'. Did you mean 'hadron_pT'"),
        (rows(1, wgt=1.0), {"weight": "wght"}, "'wght'.* Did you mean 'wgt'"),
        (rows(1, pdf_x1=0.1), {"x1": "pdfx1"}, "'pdfx1'.* Did you mean 'pdf_x1'"),
        ({"ph_pt": [1.0]}, {}, "neither a particle list .* It has: ph_pt"),
        (rows(1) | {"weight": [[1.0, 2.0]]}, {}, "weight must be one number per entry"),
        (rows(1) | {"x1": ["0.1"]}, {}, "x1 must be one number per entry"),
        (particle_list([PAIR]) | {"Particle_pt": [1.0]}, {}, "must be a list of numbers"),
        (particle_list([PAIR]) | {"Particle_pt": ["ab"]}, {}, "must be a list of numbers"),
        (particle_list([PAIR]) | {"Particle_phi": [[1.0]]}, {}, "differ in length in entry 0"),
        (rows(1, hadron_pt=-4.0), {}, "cannot be negative"),
    ],
)
def test_branches_that_do_not_fit(select, columns, branches, message):
    with pytest.raises(InputError, match=f"input.root: .*{message}"):
        select(columns, branches=branches)


def test_a_mapping_runs_no_python(select):
    with pytest.raises(InputError, match="no function 'exec'"):
        select(rows(1), branches={"x1": "exec(x2)"})


def test_a_full_record_is_reduced_to_its_final_state(select, toy_model):
    columns = particle_list([[(8, 0, 0, 22), *PAIR]]) | {"Particle_status": [[23, 1, 1]]}
    assert len(select(columns)) == 1
    assert partonic.predict(ak.Array(columns), toy_model).photonIdx.tolist() == [[1]]
    assert len(select(columns, branches={"Particle_status": False})) == 0
    with pytest.raises(InputError, match="marks the final state"):
        select(columns | {"Particle_status": [[-23, 62, 83]]})


def test_a_pruned_record_cannot_be_isolated(select):
    columns = {key.replace("Particle", "GenPart"): v for key, v in particle_list([PAIR]).items()}
    with pytest.raises(InputError, match="prunes GenPart"):
        select(columns, branches={key.replace("GenPart", "Particle"): key for key in columns})


def test_lists_of_one_and_unused_options_are_numbers():
    columns = rows(2) | {"weight": [[2.0], [3.0]], "x1": ak.firsts([[0.1], [0.2]])}
    pairs = partonic.select(ak.Array(columns), "rhic")
    assert (pairs.weight.tolist(), pairs.x1.tolist()) == ([2, 3], [0.1, 0.2])


def test_a_pair_tables_ids_are_used():
    table = ak.Array(rows(3, hadron_pdgId=[211, -211, 321]))
    assert partonic.select(table, "rhic").entry.tolist() == [0, 1]


def test_truth_in_other_units_is_refused(select):
    with pytest.raises(InputError, match="'parton_pt' is 9000 in entry 0.*MeV"):
        select(rows(1, z=None, parton_pt=9000.0))


def test_most_pairs_cannot_be_skipped(select):
    table = rows(10, photon_pt=[1.0] * 7 + [8.0] * 3, x1=[0.1] * 8 + [2.0] * 2)
    with pytest.raises(InputError, match="2 of 3 pairs are invalid"):
        select(table, invalid="skip")


def test_predict_skips_whole_events_too(toy_model):
    table = ak.Array(rows(5, hadron_pt=[np.nan, 3, 3, 3, 3], event=[1, 1, 2, 3, 4]))
    predictions = partonic.predict(table, toy_model, {"input": {"invalid": "skip"}})
    assert ak.num(predictions).tolist() == [0, 0, 1, 1, 1]


def test_a_file_of_one_event_is_refused(select):
    with pytest.raises(InputError, match="never changes"):
        select(rows(300, event=0))
    assert select(rows(300, event=0), branches={"event": False}).event[-1] == 299
