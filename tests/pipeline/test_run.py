import json
import re

import awkward as ak
import numpy as np
import plain_loops
import pytest
import uproot
from builders import rhic, toy_pairs, write_tree

import partonic
from partonic.cli.report import print_run


def test_the_demo_writes_everything(demo_results):
    folder = demo_results.paths[0].parent
    assert {path for path in folder.rglob("*") if path.is_file()} == set(demo_results.paths)
    starts = {".png": b"\x89PNG", ".pdf": b"%PDF", ".root": b"root", ".json": b"{"}
    for path in demo_results.paths:
        assert path.read_bytes().startswith(starts[path.suffix])
    assert partonic.demo_sample().stat().st_size <= 5_000_000


def test_the_demo_beats_the_formulas_on_held_out_events(demo_results):
    stored = json.loads((demo_results.paths[0].parent / "evaluation.json").read_text())
    assert stored["sample"] == "held-out"
    assert stored["pairs"] + demo_results.model.training.pairs == demo_results.friends.pairs
    ours, formulas = stored["scores"]["correction"], stored["scores"]["leading-order"]
    assert ours["z"]["rms"] < 0.9 * formulas["z"]["rms"]
    for target, score in ours.items():
        # In x the gain is about 2%, which so few events cannot show.
        assert score["rms"] < 1.02 * formulas[target]["rms"]
        assert score["pull_width"] == pytest.approx(1, abs=3 * score["pull_width_error"])


def test_the_demos_friend_agrees_with_a_plain_loop(demo_results):
    names = [f"Particle_{field}" for field in ("pt", "eta", "phi", "pdgId")]
    with uproot.open(partonic.demo_sample()) as file:
        events = ak.zip(file["events"].arrays(names, entry_stop=2000, how=tuple)).tolist()
    with uproot.open(demo_results.friends.paths[0]) as file:
        friend = file["partonic"].arrays(entry_stop=2000)
    entry = np.repeat(np.arange(2000), np.asarray(friend.nPair))
    indices = ak.flatten(friend.Pair_photonIdx), ak.flatten(friend.Pair_hadronIdx)
    assert list(zip(entry, *indices, strict=True)) == plain_loops.rhic_pairs(events)


def test_run_gives_what_its_stages_give(demo_results):
    sample, model = partonic.demo_sample(), demo_results.paths[1]
    np.testing.assert_equal(
        partonic.fill_grid(sample, "rhic").summary(), demo_results.grid.summary()
    )
    refitted = partonic.fit(sample, "rhic", holdout=0.2)
    assert refitted.estimator.state_ == partonic.load_model(model).estimator.state_
    scores = partonic.evaluate(sample, model).summary()["scores"]
    expected = demo_results.evaluation.summary()["scores"]["correction"]
    np.testing.assert_equal(scores["model"], expected)


def test_friends_of_an_earlier_model_are_not_left_beside_new_ones(toy_file, tmp_path):
    earlier = tmp_path / "predictions" / "other.root"
    earlier.parent.mkdir()
    earlier.touch()
    with pytest.raises(partonic.InputError, match="other.root: is from an earlier run"):
        partonic.run(toy_file, "rhic", tmp_path, force=True)
    assert [*tmp_path.rglob("*")] == [earlier.parent, earlier]


@pytest.mark.usefixtures("blank_pictures")
def test_arrays_are_scored_but_get_no_friends(tmp_path):
    table = toy_pairs(500, seed=3)
    results = partonic.run(ak.Array(table), "rhic", tmp_path)
    assert results.friends is None
    assert 60 < results.evaluation.pairs < 140
    spectrum = results.evaluation.spectrum("photon_pt")
    expected = np.histogram(table["photon_pt"], 10, (5, 15), weights=table["weight"])[0]
    np.testing.assert_allclose(spectrum.values(), expected)


@pytest.mark.usefixtures("blank_pictures")
def test_run_writes_a_branch_for_each_variation(tmp_path, capsys):
    table = toy_pairs(400, 1)
    data = write_tree(tmp_path / "a.root", table)
    variations = {"more": {"up": "1.5 * weight"}, "pion": {"up": {"hadron_pt": "1.01 * hadron_pt"}}}
    results = partonic.run(data, rhic(variations=variations), tmp_path / "out", method="azimuthal")
    with uproot.open(results.friends.paths[0]) as file:
        friend = file["partonic"].arrays()
    z = ak.flatten(friend.Pair_z)
    np.testing.assert_allclose(ak.flatten(friend.Pair_z_pionErr), 0.01 * z, rtol=1e-5)
    assert not ak.any(friend.Pair_z_moreErr)

    print_run(results.summary())
    printed, half = capsys.readouterr().out, table["weight"].sum() / 2
    assert re.search(rf"more +up-down +1 +-{half:.3g} +\+{half:.3g}", printed)
    assert "Variations: more (up-down), pion (up-down)" in printed
