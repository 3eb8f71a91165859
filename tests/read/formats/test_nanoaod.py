import pickle

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import rhic
from event_files import DATA, total, write_trees

import partonic
from partonic import InputError
from partonic.read.inputs import open_sources
from partonic.read.need import Need

WITHOUT_ISOLATION = {"extends": "isolated-photon", "objects": {"photon": {"isolation": False}}}


def events(weights, x=0.1):
    n = len(weights)
    record = {
        "pt": [0.0, 8.0, 10.0, 8.0],
        "eta": [24000.0, 0.1, 0.0, 0.1],
        "phi": [0.0, 0.0, 3.0, 0.0],
        "pdgId": [21, 22, 2, 22],
        "status": [21, 23, 23, 1],
    }
    reconstructed = {"Photon_pt": [7.5], "Photon_eta": [0.1], "Photon_phi": [0.0]}
    reconstructed |= {"IsoTrack_pt": [4.0, 3.0], "IsoTrack_eta": [0.0, 0.0]}
    reconstructed |= {"IsoTrack_phi": [3.0, 3.0], "IsoTrack_pdgId": [-211, 13]}
    lists = {f"GenPart_{name}": values for name, values in record.items()} | reconstructed
    numbers = {"Generator_x1": [x] * n, "Generator_x2": [x] * n, "event": np.arange(n)}
    return {name: [values] * n for name, values in lists.items()} | numbers | {"genWeight": weights}


@pytest.mark.parametrize("name", ["genEventSumw", "genEventSumw_"])
def test_skims_pool_by_the_sum_before_the_skim(tmp_path, name):
    files = [
        write_trees(tmp_path / "a.root", Events=events([2.0, 3.0]), Runs={name: [10.0, 20.0]}),
        write_trees(tmp_path / "b.root", Events=events([-1.0]), Runs={name: [10.0]}),
    ]
    assert total(files, WITHOUT_ISOLATION)[0] == pytest.approx(4 / 40)
    assert total(files, WITHOUT_ISOLATION | {"input": {"cross_section": 5}})[0] == pytest.approx(
        0.5
    )


def test_a_file_that_the_skim_emptied_still_counts(tmp_path):
    full = write_trees(tmp_path / "a.root", Events=events([2.0]), Runs={"genEventSumw": [10.0]})
    nothing = {name: ak.Array(values)[:0] for name, values in events([2.0]).items()}
    empty = write_trees(tmp_path / "b.root", Events=nothing, Runs={"genEventSumw": [30.0]})
    assert total([empty, full], WITHOUT_ISOLATION)[0] == pytest.approx(2 / 40)


def test_a_scaled_source_pickles(tmp_path):
    path = write_trees(tmp_path / "a.root", Events=events([2.0]), Runs={"genEventSumw": [10.0]})
    (source,) = open_sources(path, partonic.load_analysis(WITHOUT_ISOLATION), Need.TRUTH)
    assert pickle.loads(pickle.dumps(source)).read(0, 1).weight.tolist() == [0.2]


def test_an_rntuple_reads_alike(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mkrntuple("Events", ak.Array(events([2.0, 3.0])))
        file.mkrntuple("Runs", ak.Array({"genEventSumw": [10.0]}))
    assert total(tmp_path / "a.root", WITHOUT_ISOLATION)[0] == pytest.approx(0.5)


def test_without_runs_the_weights_add_as_stored(tmp_path):
    path = write_trees(tmp_path / "a.root", Events=events([2.0, 3.0]))
    summary = partonic.fill_grid(path, WITHOUT_ISOLATION).summary()
    assert (summary["sum_weights"], summary["mean"]["x1"]) == pytest.approx((5, 0.1))
    assert "as stored (NanoAOD)" in summary["normalisation"]
    with pytest.raises(InputError, match="before its skim"):
        total(path, WITHOUT_ISOLATION | {"input": {"cross_section": 5}})


@pytest.mark.parametrize(
    ("analysis", "lacking"),
    [
        ("isolated-photon", "the photon's isolation"),
        (rhic(objects={"photon": {"isolation": False}}), "the hadron"),
        (DATA / "dijet.toml", "the jet1"),
    ],
)
def test_what_pruning_removed_is_refused(tmp_path, analysis, lacking):
    path = write_trees(tmp_path / "a.root", Events=events([1.0]), Runs={"genEventSumw": [1.0]})
    with pytest.raises(InputError, match=f"prunes GenPart, so {lacking}"):
        partonic.select(path, analysis)


def test_reconstructed_objects_with_generator_truth(tmp_path):
    analysis = rhic(
        input={"branches": {"photon": "Photon", "hadron": "IsoTrack"}},
        objects={"photon": {"isolation": False}},
    )
    (pair,) = partonic.select(write_trees(tmp_path / "a.root", Events=events([2.0])), analysis)
    assert (pair.photon_pt, pair.hadron_pt, pair.z, pair.weight) == (7.5, 4, 0.4, 2)


def test_missing_pdf_information_is_no_truth(tmp_path):
    path = write_trees(tmp_path / "a.root", Events=events([1.0], x=-1.0))
    assert partonic.fill_grid(path, WITHOUT_ISOLATION).targets == ()


@pytest.mark.parametrize("pattern", ["nanoAOD_*.root", "*NANOAOD_RNTuple*.root"])
def test_open_data_agree_with_a_plain_loop(reference, pattern):
    (path,) = (reference / "public").glob(pattern)
    analysis = {
        "extends": str(DATA / "dijet.toml"),
        "input": {"branches": {"jet1": "GenJet", "jet2": "GenJet"}},
    }
    pairs, expected = partonic.select(path, analysis), []
    with uproot.open(path) as file:
        names = ("GenJet_pt", "GenJet_eta", "Generator_x1", "genWeight")
        tree = file["Events"]
        for pts, etas, x1, weight in zip(*(tree[n].array().tolist() for n in names), strict=True):
            good = sorted(
                pt for pt, eta in zip(pts, etas, strict=True) if pt >= 20 and abs(eta) <= 5
            )
            expected += [(good[-1], good[-2], x1, weight)] if good[1:] else []
    assert len(expected) > 5
    assert list(zip(pairs.jet1_pt, pairs.jet2_pt, pairs.x1, pairs.weight, strict=True)) == expected
