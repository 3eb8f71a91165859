"""What a model reads, from each kind of input."""

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from builders import toy_pairs, write_tree
from event_files import born, lhe_event, lhe_text, save, write_trees

import partonic
from partonic import InputError, Runner
from partonic.generative.reading import Reading, Wanted, plan_reading
from partonic.generative.rows import read_sample


def read(inputs, columns=(), particles=(), resonances=(), config=None):
    reading, space, _ = plan_reading(Wanted(columns, particles, resonances), None, config)
    sample = read_sample(reading.open(inputs, space.names), reading, space.names, (), Runner(1, 2))
    return dict(zip(space.names, sample.values.T.tolist(), strict=True)), sample


TABLE = {"a": [1.0, 2.0, 3.0], "Jet_pt": [[50.0, 30.0], [40.0, 20.0, 10.0], [60.0, 25.0]]}
TABLE |= {"Jet_eta": [[0.0, 1.0], [0.0, 1.0, 0.0], [0.0, 1.0]], "weight": [1.0, -2.0, 4.0]}
TABLE |= {"Jet_phi": [[0.0, np.pi], [0.0, np.pi, 0.0], [0.0, np.pi]]}


@pytest.mark.parametrize("kind", ["file", "array", "frame"])
def test_columns_members_and_particles(kind, tmp_path):
    path = write_tree(tmp_path / "in.root", TABLE)
    inputs = {"file": path, "array": ak.Array(TABLE), "frame": pd.DataFrame(TABLE)}[kind]
    found, sample = read(inputs, " a, Jet_pt[0] ,last=Jet_pt[-1],", ["j=Jet[1]:4.8"])
    assert found["a"] == [1, 2, 3]
    assert (found["Jet_0_pt"], found["last"]) == ([50, 40, 60], [30, 10, 25])
    assert found["j_px"] == pytest.approx([-30, -20, -25])
    assert found["j_pz"] == pytest.approx(np.sinh(1) * np.array([30, 20, 25]))
    assert sample.weight.tolist() == [1, -2, 4]


def test_an_entry_with_too_few_members_is_refused_or_skipped(tmp_path):
    path = write_tree(tmp_path / "in.root", {"pt": [[1.0, 2.0], [3.0], [4.0, 5.0]]})
    with pytest.raises(InputError, match=r"'pt\[1]'\) is nan in entry 1"):
        read(path, "pt[1]")
    assert read(path, "pt[1]", config={"input": {"invalid": "skip"}})[0] == {"pt_1": [2, 5]}


def test_a_cut_spares_entries_that_lack_a_member_or_hold_a_placeholder():
    table = {"n": [0, 1], "mu_pt": [[], [5.0]], "j_pt": [-1.0, 2.0], "j_eta": [0.0] * 2}
    events, cuts = ak.Array(table | {"j_phi": [0.0] * 2}), {"cuts": {"any": "n > 0"}}
    found, _ = read(events, "mu_pt[0]", "j", config=cuts)
    assert found == {"mu_0_pt": [5], "j_px": [2], "j_py": [0], "j_pz": [0]}
    with pytest.raises(InputError, match="is nan in entry 0"):
        read(events, particles="j")


def test_members_become_gev_and_other_names_are_warned_of(caplog):
    events = ak.Array({"mu_pt": [[5e3]], "met": [2e3]})
    found, _ = read(events, "mu_pt[-1],met", config={"input": {"units": "MeV"}})
    assert found == {"mu_m1_pt": [5], "met": [2000]}
    assert "met stay as stored" in caplog.text


def test_an_events_equal_rows_become_one(tmp_path):
    table = {"a": [1.0, 1.0, 2.0, 2.0, 5.0], "event": [7, 7, 7, 8, 9], "weight": [5.0, -3, 1, 1, 0]}
    found, sample = read(write_tree(tmp_path / "in.root", table), "a")
    assert (found["a"], sample.weight.tolist(), sample.event.tolist()) == (
        [1, 2, 2],
        [2, 1, 1],
        [0, 0, 1],
    )


def test_cuts_units_and_a_weight_of_another_name(tmp_path):
    path = write_tree(tmp_path / "in.root", {"mu_pt": [1e3, 2e3, 3e3], "w": [1.0, 2.0, 3.0]})
    with pytest.raises(InputError, match='branches.weight = "w"'):
        read(path, "mu_pt")
    config = {
        "input": {"units": "MeV", "branches": {"weight": "w"}},
        "cuts": {"hard": "mu_pt > 1.5"},
    }
    found, sample = read(path, "mu_pt", config=config)
    assert (found, sample.weight.tolist()) == ({"mu_pt": [2, 3]}, [2, 3])


def test_les_houches_events_are_in_pb(tmp_path):
    text = lhe_text([lhe_event(6.0, born(pt)) for pt in (8.0, 9.0, 10.0)], 6.0)
    found, sample = read(save(tmp_path / "in.lhe", text), particles="photon=Particle[-2]")
    assert np.hypot(found["photon_px"], found["photon_py"]) == pytest.approx([8, 9, 10])
    assert sample.weight.tolist() == pytest.approx([2, 2, 2])


def test_the_tree_that_has_the_columns_is_found(tmp_path):
    path = write_trees(
        tmp_path / "in.root", one={"a": [1.0], "c": [0.0]}, two={"b": [2.0], "c": [0.0]}
    )
    assert read(path, "b")[0] == {"b": [2]}
    with pytest.raises(InputError, match="several trees fit: one, two"):
        read(path, "c")


def test_an_analysis_gives_its_pairs(toy_file):
    pairs = partonic.select(toy_file, "rhic")
    found, sample = read(
        ak.Array(toy_pairs(5000, seed=1))[:40], "cos_dphi,z", "photon", config="rhic"
    )
    assert found["cos_dphi"] == pairs.cos_dphi[: len(sample)].tolist()
    assert found["z"] == pairs.z[: len(sample)].tolist()
    pt = np.hypot(found["photon_px"], found["photon_py"])
    assert pt == pytest.approx(pairs.photon_pt[: len(sample)].tolist())


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({}, "no columns are named"),
        ({"columns": "a,a"}, "'a' is used twice"),
        ({"columns": ["a=x", "a=y"]}, "'a' is used twice"),
        ({"particles": ["j=Jet[0]", "j=Jet[1]"]}, "named twice"),
        ({"particles": "j=Jet[0],k=Jet[1]", "resonances": ["R=j+k", "R=k+j"]}, "name of its own"),
        ({"columns": "weight"}, "another meaning"),
        ({"columns": "Jet_pt"}, "must be one number per entry"),
        ({"columns": "b"}, "has no branch 'b'"),
        ({"columns": "a[0]"}, "is no list"),
        ({"columns": "2a=a"}, "must start with a letter"),
        ({"particles": "j=Jet[0]:heavy"}, "like b:4.8"),
        ({"particles": "j=Jet[0]:-1"}, "greater than or equal to 0"),
        ({"particles": "j=Jet[0],k=Jet[0]"}, "named twice"),
        ({"particles": "j=Jets[0]"}, "Did you mean 'Jet'"),
        ({"particles": "j=Jet[0]", "resonances": "W=j+k"}, "'k' is no particle"),
        ({"particles": "j=Jet[0]", "resonances": "W=j+j"}, "two or more particles, each once"),
        ({"particles": "j=Jet[0]", "resonances": "j+j"}, "a name of its own"),
        ({"columns": "a", "config": {"cuts": {"c": "a < sqrt_s"}}}, r"needs \[beams]"),
    ],
)
def test_faults_are_named(wanted, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write_tree(tmp_path / "in.root", TABLE), **wanted)


def test_columns_and_particles_leave_the_physics_as_it_is():
    reading, _, _ = plan_reading(Wanted("n=vertices", "photon"), None, "rhic")
    assert reading.analysis.differences(partonic.load_analysis("rhic")) == []
    assert reading.added == ("n", "photon_px", "photon_py", "photon_pz")


def test_a_column_of_format_1_stays_an_observable_only_for_a_cut():
    reading, _, _ = plan_reading(Wanted("n", "photon"), None, "rhic")
    stored = reading.model_dump(mode="json")
    formulas = {"n": None, "photon_px": "photon_pt * cos(photon_phi)", "photon_py": "photon_pt"}
    for name, text in formulas.items():
        stored["analysis"]["observables"][name] = {"range": [0, 1], "expression": text}
    stored["analysis"]["cuts"]["right"] = "photon_px > n"
    observables = Reading.model_validate(stored).analysis.observables
    assert [*observables] == [*reading.analysis.observables, "photon_px"]
