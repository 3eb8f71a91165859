"""Training at detector level, where only some pairs have a truth."""

import re
import tomllib
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from builders import rhic, toy_pairs, write_tree

import partonic
from partonic import InputError

MANUAL = (Path(__file__).parents[2] / "docs/detector-level.md").read_text()
TARGETS = ("x1", "x2", "z")
CLEAN = toy_pairs(3000, seed=1)
MATCHED = np.random.default_rng(2).random(3000) < 0.7
ONLY_MATCHED = ak.Array({name: values[MATCHED] for name, values in CLEAN.items()})
ANALYSIS = rhic(training_cuts={"matched": "match_dr < 0.1"})


def simulation(missing=-999.0, far=1.0):
    truth = {name: np.where(MATCHED, CLEAN[name], missing) for name in TARGETS}
    return ak.Array(CLEAN | truth | {"match_dr": np.where(MATCHED, 0.01, far)})


@pytest.fixture(scope="module")
def model():
    return partonic.fit(simulation(), ANALYSIS)


@pytest.mark.parametrize(("missing", "far"), [(-999.0, 1.0), (np.nan, np.nan), (0.5, np.inf)])
def test_unmatched_pairs_are_selected_without_a_truth(missing, far):
    pairs = partonic.select(simulation(missing, far), ANALYSIS)
    np.testing.assert_array_equal(pairs.photon_pt, CLEAN["photon_pt"])
    np.testing.assert_array_equal(pairs.z, np.where(MATCHED, CLEAN["z"], np.nan))


def test_a_missing_truth_names_the_training_cuts():
    with pytest.raises(InputError, match=r"true x1.*\[training_cuts]"):
        partonic.fit(simulation(), "rhic")
    with pytest.raises(InputError, match="true x1"):
        partonic.fit(simulation(far=0.05), ANALYSIS)


def test_the_fit_and_its_scores_are_those_of_the_matched_pairs(model):
    expected = partonic.fit(ONLY_MATCHED, "rhic")
    X = partonic.select(ONLY_MATCHED, "rhic")
    np.testing.assert_allclose(model.estimator.predict(X), expected.estimator.predict(X), rtol=1e-9)
    found, wanted = (
        partonic.evaluate(events, [own]).score("correction", "z")
        for events, own in ((simulation(), model), (ONLY_MATCHED, expected))
    )
    assert found.rms == pytest.approx(wanted.rms, rel=1e-9)


def test_data_need_no_match_and_every_pair_is_predicted(model):
    data = ak.Array({name: values for name, values in CLEAN.items() if name not in TARGETS})
    found = partonic.predict(data, model)
    assert ak.all(ak.num(found.z) == 1)
    assert ak.array_equal(found.z, partonic.predict(simulation(), model).z)


@pytest.mark.usefixtures("blank_pictures")
def test_a_run_counts_all_pairs_and_keeps_its_cuts(tmp_path):
    events = simulation()
    path = write_tree(tmp_path / "a.root", dict(zip(events.fields, ak.unzip(events), strict=True)))
    result = partonic.run(path, ANALYSIS, tmp_path / "out")
    assert result.grid.cutflow.pairs.sum_weights == pytest.approx(CLEAN["weight"].sum())
    stored = partonic.load_model(tmp_path / "out/model.json")
    assert stored.analysis.training_cuts == ANALYSIS["training_cuts"]


@pytest.mark.parametrize(("variable", "kept"), [("photon_pt", slice(None)), ("z", MATCHED)])
def test_only_a_true_spectrum_loses_the_unmatched_pairs(variable, kept):
    edges = np.linspace(0, 15, 31).tolist()
    found = partonic.fill_histogram(simulation(), ANALYSIS, partonic.Variable(variable, edges))
    expected = np.histogram(CLEAN[variable][kept], edges, weights=CLEAN["weight"][kept])[0]
    np.testing.assert_allclose(found.to_hist().values(), expected, rtol=1e-9)


def test_cuts_that_nothing_passes_are_named():
    with pytest.raises(InputError, match="training_cuts"):
        partonic.fit(simulation(), rhic(training_cuts={"never": "match_dr < 0"}))


def test_the_manuals_example_finds_each_tracks_branches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tracks = {"pt": [1.0, 4.0, 3.0], "eta": [0.0, 0.1, 0.2], "phi": [3.0, 3.1, -3.0]}
    tracks |= {"pdgId": [211, 211, -211], "charge": [1, 1, -1], "genIdx": [0, -1, 5]}
    photons = {"pt": [3.0, 8.0], "eta": [0.0, 0.0], "phi": [1.0, 0.25]}
    photons |= {"isolated": [True, True], "genPartFlav": [0, 1]}
    columns = {f"Track_{name}": [values] for name, values in tracks.items()}
    columns |= {f"Photon_{name}": [values] for name, values in photons.items()}
    numbers = {"x1": 0.03, "x2": 0.04, "parton_pt": 6.0, "weight": 2.0}
    numbers |= {"weight_scale_half": 2.2, "weight_scale_double": 1.9}
    write_tree(tmp_path / "simulation.root", columns | {k: [v] for k, v in numbers.items()})
    toml, code = (re.search(f"```{kind}\n(.*?)```", MANUAL, re.S)[1] for kind in ("toml", "python"))
    assert tomllib.loads(toml)["training_cuts"]
    Path("analysis.toml").write_text(toml)
    names = {}
    exec(code, names)
    assert names["pairs"].charge.tolist() == [1, -1]
    (pair,) = names["matched"].tolist()
    expected = {"photon_index": 1, "hadron_index": 2, "photon_phi": 0.25, "hadron_phi": -3.0}
    assert (expected | {"z": 0.5, "weight_scale_half": 2.2}).items() <= pair.items()


def test_init_offers_the_reconstructed_collections(reference):
    text = partonic.init_analysis(reference / "samples/formats/delphes.root").text
    assert re.search("```text\n(.*?)```", MANUAL, re.S)[1] in text
