"""`init`, then its to-do lines, then `grid`, on the files of other programs."""

import json
import re
import tomllib

import awkward as ak
import numpy as np
import pytest
import uproot

import partonic


def drafted(path):
    """With each offered line accepted."""
    draft = partonic.init_analysis(path)
    text = re.sub(r'(?m)^# (weight = ".*")$', r"\1", draft.text)
    return tomllib.loads(text), " ".join(draft.unresolved)


def test_every_sample_format_gives_its_expected_pairs(reference):
    samples = json.loads((reference / "samples/expected.json").read_text())
    paths = sorted((reference / "samples/formats").iterdir())
    assert len(paths) == 7
    for path in paths:
        analysis = drafted(path)[0]
        analysis.setdefault("input", {})["normalisation"] = "sum"  # as the expected values are
        found = partonic.fill_grid(path, analysis).summary()
        expected = samples[f"formats/{path.name}"]
        assert found["pairs"] == expected["selected_pairs"]
        assert found["sum_weights"] == pytest.approx(expected["sum_weights_pairs"], rel=1e-9)
        means = {name: expected[f"mean_{name}"] for name in ("x1", "x2", "z")}
        assert found["mean"] == pytest.approx(means, rel=1e-7)


@pytest.mark.parametrize(
    ("name", "sqrt_s"),
    [
        ("pylhe-testfile-madgraph5-3.5.8-pp_to_jj.lhe.gz", 13000),
        ("pylhe-testfile-pythia-6.413-ttbar.lhe", 1960),
        ("pylhe-testlhef3.lhe", 8000),
        ("uproot-HZZ-objects.root", 13000),
        ("cmsopendata2015_ttbar_19980_NANOAOD_RNTupleImporter_rntuple_v1-0-0-1.root", 13000),
        ("nanoAOD_2015_CMS_Open_Data_ttbar.root", 13000),
        ("failing/pylhe-testfile-pr180.lhe", 13000),
        ("failing/pylhe-testfile-sherpa-3.0.1-eejjj.lhe", 44),
        ("failing/inputIO13.lhe", 350),
    ],
)
def test_a_file_without_hadrons_gives_pairs(reference, name, sqrt_s):
    analysis, unresolved = drafted(path := reference / "public" / name)
    assert "No hadrons" in unresolved
    assert "nearer" not in unresolved
    assert analysis["beams"]["sqrt_s"] == sqrt_s
    pairs = partonic.fill_grid(path, analysis).cutflow.pairs
    assert pairs.count
    if "inputIO13" in name:
        assert (pairs.count, pairs.sum_weights) == (100, pytest.approx(1.74914))


def test_powheg_is_read_after_the_choices_that_it_is_told_to_make(reference):
    path = reference / "public/pylhe-testfile-powheg-box-v2-directphoton.lhe"
    analysis, unresolved = drafted(path)
    assert 'branches.weight = "0"' in unresolved
    assert 'set normalisation = "sum" or "mean"' in unresolved
    analysis["input"] |= {"branches": {"weight": "0"}, "normalisation": "mean"}
    assert partonic.fill_grid(path, analysis).cutflow.entries == 100


def test_a_tree_without_momenta_is_told_so(reference):
    assert "It has: x, y, z" in drafted(reference / "public/uproot-empty.root")[1]


@pytest.mark.parametrize(("name", "sqrt_s"), [("nano_tt_v15.root", 13600), ("nano_dy.root", 13000)])
def test_nanoaod_gives_the_pairs_of_a_plain_loop(reference, name, sqrt_s):
    analysis, unresolved = drafted(path := reference / "public/failing" / name)
    assert "skip" not in unresolved
    assert analysis["beams"]["sqrt_s"] == sqrt_s
    with uproot.open(path) as file:
        columns = file["Events"].arrays(filter_name="/^(Photon|IsoTrack)_(pt|eta|phi|pdgId)$/")
    expected = 0
    for event in columns.tolist():
        photons = zip(*(event[f"Photon_{name}"] for name in ("pt", "eta", "phi")), strict=True)
        accepted = [item for item in photons if 5 <= item[0] <= 15 and abs(item[1]) <= 2.5]
        tracks = (event[f"IsoTrack_{name}"] for name in ("pt", "eta", "phi", "pdgId"))
        for pt, eta, phi, code in zip(*tracks, strict=True) if accepted else ():
            is_away = np.cos(phi - max(accepted)[2]) < np.cos(2)
            expected += pt >= 2 and abs(eta) <= 2.5 and abs(code) == 211 and is_away
    assert partonic.fill_grid(path, analysis).cutflow.pairs.count == expected > 0


def test_an_empty_nanoaod_is_given_no_status(reference):
    analysis, unresolved = drafted(path := reference / "public/failing/nano_dy_empty_rntuple.root")
    assert "status" not in unresolved
    assert partonic.fill_grid(path, analysis).cutflow.entries == 0


def test_edm4hep_gives_its_stable_photons(reference):
    analysis, _ = drafted(path := reference / "public/failing/test_FCC_Spring2021.root")
    assert analysis["beams"] == {"particles": ["e-", "e+"], "sqrt_s": 240}
    assert partonic.fill_grid(path, analysis).cutflow.entries == 100
    photon = {"pt": [1, 120], "eta": [-20, 20], "isolation": False, "take": "all"}
    analysis |= {"extends": "isolated-photon", "objects": {"photon": photon}}
    assert len(partonic.select(path, analysis)) == 968


def test_physlite_takes_the_nominal_weight_of_the_event(reference):
    analysis, unresolved = drafted(path := reference / "public/failing/PHYSLITE_example.root")
    assert "constituentWeights" not in unresolved
    with uproot.open(path) as file:
        tree = file["CollectionTree"]
        pt, eta = (tree[f"AnalysisPhotonsAuxDyn.{name}"].array() for name in ("pt", "eta"))
        weight = ak.values_astype(tree["EventInfoAuxDyn.mcEventWeights"].array()[:, 0], float)
    passes = ak.any((pt >= 5000) & (pt <= 15000) & (abs(eta) <= 2.5), axis=1)
    found = partonic.fill_grid(path, analysis).cutflow.pairs
    assert found.count == ak.sum(passes) > 0
    assert found.sum_weights == pytest.approx(ak.sum(weight[passes]))
