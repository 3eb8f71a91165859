import awkward as ak
import numpy as np
import pytest
import uproot
from builders import particle_list, random_events, rhic, rows, toy_pairs, write_tree
from typer.testing import CliRunner

import partonic
from partonic import InputError
from partonic.cli.main import app
from partonic.write import trees

BRANCHES = {
    "nPair": "int32_t",
    **{f"Pair_{name}{end}": "double[]" for end in ("", "_err") for name in ("x1", "x2", "z")},
    "Pair_photonIdx": "int32_t[]",
    "Pair_hadronIdx": "int32_t[]",
    "Pair_inRange": "bool[]",
}


def read(path):
    with uproot.open(path) as file:
        assert file.classname_of("partonic") == "TTree"
        assert file["partonic"].typenames() == BRANCHES
        return file["partonic"].arrays()


def test_the_friend_has_an_entry_per_input_entry(toy_model, tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "BASKET_ENTRIES", 70)
    data = write_tree(tmp_path / "data.root", particle_list(random_events(200, 5)))
    runner = partonic.Runner(chunk_size=9)
    written = partonic.write_predictions(data, toy_model, tmp_path / "out.root", runner=runner)
    tree, expected = read(tmp_path / "out.root"), partonic.predict(data, toy_model)
    assert (written.entries, written.pairs) == (200, ak.sum(tree.nPair))
    assert 0 < written.out_of_range == ak.sum(~tree.Pair_inRange)
    for field in expected.fields:
        np.testing.assert_allclose(ak.flatten(tree[f"Pair_{field}"]), ak.flatten(expected[field]))
    assert tree.nPair.tolist() == ak.num(expected).tolist()
    assert uproot.open(tmp_path / "out.root")["partonic/nPair"].num_baskets == 3


def test_a_pair_table_has_zero_indices_and_needs_no_weights(toy_model):
    table = rows(3, photon_pt=[8.0, 2.0, 9.0], x1=None, genWeight=np.nan)
    assert partonic.predict(ak.Array(table), toy_model).hadronIdx.tolist() == [[0], [], [0]]


@pytest.mark.parametrize(
    "make", [rows, lambda n: particle_list([[(8, 0, 0, 22), (3, 0, 3, 211)]] * n)]
)
def test_empty_files_get_empty_friends(toy_model, tmp_path, make):
    files = [write_tree(tmp_path / f"{i}.root", make(n)) for i, n in enumerate((0, 3, 0))]
    written = partonic.write_predictions(files, toy_model, tmp_path / "friends")
    assert [path.name for path in written.paths] == ["0.root", "1.root", "2.root"]
    assert [len(read(path)) for path in written.paths] == [0, 3, 0]
    assert partonic.fill_grid(files, "rhic").cutflow.entries == 3


def test_inputs_of_one_name_get_their_own_friends(toy_model, tmp_path):
    for n in (1, 2):
        (tmp_path / f"run{n}").mkdir()
        write_tree(tmp_path / f"run{n}/events.root", rows(n))
    written = partonic.write_predictions(tmp_path / "run*/events.root", toy_model, tmp_path / "out")
    assert {path.name: len(read(path)) for path in written.paths} == {
        "run1_events.root": 1,
        "run2_events.root": 2,
    }


def test_neither_data_nor_model_is_replaced(toy_file, toy_model):
    for output in (toy_file, toy_file.parent, toy_model):
        with pytest.raises(InputError, match="is an input"):
            partonic.write_predictions(toy_file, toy_model, output, force=True)


def test_a_late_fault_leaves_no_friends(toy_model, tmp_path):
    good = write_tree(tmp_path / "good.root", rows(3))
    bad = write_tree(tmp_path / "bad.root", rows(2, hadron_pt=[3.0, np.nan]))
    with pytest.raises(InputError, match=r"bad\.root"):
        partonic.write_predictions([good, bad], toy_model, tmp_path / "friends")
    assert sorted(tmp_path.iterdir()) == [bad, good]


def test_another_files_names_and_units(toy_model):
    expected = partonic.predict(ak.Array(rows(1)), toy_model).tolist()
    other = ak.Array(rows(1, photon_pt=None, gamma=8500.0, hadron_pt=4000.0))
    settings = {"input": {"units": "MeV", "branches": {"photon_pt": "gamma"}}}
    for config in (settings, rhic(**settings)):
        assert partonic.predict(other, toy_model, config).tolist() == expected
    with pytest.raises(InputError, match="lhc: its beams differ from the model's"):
        partonic.predict(other, toy_model, "lhc")


@pytest.mark.parametrize("apply", [partonic.predict, partonic.evaluate])
@pytest.mark.parametrize(
    "names", [{"branches": {"photon": "ph"}}, {"branches": {"photon_pt": "ph_pt"}}, {"tree": "old"}]
)
def test_a_mapping_that_came_with_the_model_is_called_so(tmp_path, apply, names):
    table = toy_pairs(200, seed=2)
    aliases = {f"ph_{field}": table[f"photon_{field}"] for field in ("pt", "eta", "phi")}
    training = write_tree(tmp_path / "old.root", table | aliases, "old")
    model = partonic.fit(training, rhic(input=names), method="leading-order")
    path = write_tree(tmp_path / "new.root", table)
    with pytest.raises(InputError, match=r"(?s)new.root.* has no .*\[input] is the model's.* -c"):
        apply(path, model)
    with pytest.raises(InputError, match="has no") as refusal:
        apply(path, model, config={"input": names})
    assert "[input] is that of -c" in str(refusal.value)
    apply(path, model, config={"input": {}})  # the advice works


@pytest.mark.parametrize(
    ("table", "cause"),
    [(rows(0), "no entries"), (rows(2, hadron_pt=1.0), "passes 'hadron in acceptance'")],
)
def test_training_on_nothing_is_an_error(tmp_path, table, cause):
    with pytest.raises(InputError, match=f"a.root: no pairs to train on: .*{cause}"):
        partonic.fit(write_tree(tmp_path / "a.root", table), "rhic", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_training_needs_the_truth():
    with pytest.raises(InputError, match="lacks the truth of z.*'z' or 'parton_pt'"):
        partonic.fit(ak.Array(rows(2, z=None)), "rhic")


def test_inputs_are_protected_under_any_name(toy_file, toy_model, tmp_path):
    with pytest.raises(InputError, match="is an input"):
        partonic.write_predictions(f"file://{toy_file}", toy_model, toy_file, force=True)
    (tmp_path / "base.toml").write_text('extends = "rhic"')
    (tmp_path / "child.toml").write_text('extends = "base.toml"')
    with pytest.raises(InputError, match="is an input"):
        partonic.fit(toy_file, tmp_path / "child.toml", tmp_path / "base.toml", force=True)


@pytest.mark.parametrize(
    "change",
    [
        {"cuts": {"hard": "photon_phi > 0"}},
        {"cuts": {"away_side": "delta_phi(photon_phi, hadron_phi) > 1"}},
        {"objects": {"hadron": {"take": "leading"}}},
    ],
)
def test_another_selection_gives_a_warning(toy_file, toy_model, change, caplog):
    assert ak.count(partonic.predict(toy_file, toy_model, change).z)
    assert "differ from those the model was trained with" in caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"objects": {"hadron": {"pdg_ids": [321]}}}, "the hadron of -c is another kind"),
        ({"sums": {"n": {"of": 1}}, "cuts": {"busy": "n > 0"}}, "cut busy, whose sum n"),
    ],
)
def test_a_selection_that_moves_the_truth_is_refused(toy_model, change, cause):
    event = [(8.5, 0.1, 0.0, 22), (4.0, -0.1, 3.0, 211), (3.0, 0.1, 2.9, 321)]
    data = ak.Array(particle_list([event]))
    with pytest.raises(InputError, match=f"{cause}.*--allow-mismatch"):
        partonic.predict(data, toy_model, change)
    assert ak.count(partonic.predict(data, toy_model, change, allow_mismatch=True).z) == 1


def test_further_cuts_on_the_observables_change_no_prediction(toy_file, toy_model, caplog):
    pairs = partonic.select(toy_file, "rhic")
    kept = (pairs.cos_dphi < -0.8) & (pairs.hadron_pt > 3)
    found = partonic.predict(
        toy_file, toy_model, {"cuts": {"c": "cos_dphi < -0.8 & hadron_pt > 3"}}
    )
    expected = ak.flatten(partonic.predict(toy_file, toy_model).z)[kept]
    np.testing.assert_allclose(ak.flatten(found.z), expected, rtol=1e-6)
    assert not caplog.messages


def scaled_model(path, config="rhic", **factors):
    """Trained on `toy_file`'s pairs with a scaled truth, so that its predictions scale alike."""
    table = toy_pairs(5000, seed=1)
    table |= {name: table[name] * factor for name, factor in factors.items()}
    partonic.fit(ak.Array(table), config, path)
    return path


def test_alternatives_give_the_largest_distance_from_the_nominal(toy_model, tmp_path):
    data = write_tree(tmp_path / "data.root", particle_list(random_events(200, 5)))
    others = [
        scaled_model(tmp_path / "a.json", x1=1.1, z=0.98),
        scaled_model(tmp_path / "b.json", x1=0.97, z=0.8),
    ]
    command = ["predict", data, "-m", toy_model, "-o", tmp_path / "out.root"]
    command += [word for other in others for word in ("--alternative", other)]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    tree = uproot.open(tmp_path / "out.root")["partonic"].arrays()
    nominal, *alone = (ak.flatten(partonic.predict(data, own)) for own in (toy_model, *others))
    in_memory = ak.flatten(partonic.predict(data, toy_model, alternatives=others))
    for name in ("x1", "x2", "z"):
        values = zip(nominal[name].tolist(), *(own[name].tolist() for own in alone), strict=True)
        expected = [max(abs(a - own), abs(b - own)) for own, a, b in values]
        np.testing.assert_allclose(ak.flatten(tree[f"Pair_{name}_modelErr"]), expected, atol=1e-12)
        np.testing.assert_allclose(in_memory[f"{name}_modelErr"], expected, atol=1e-12)
        np.testing.assert_allclose(ak.flatten(tree[f"Pair_{name}"]), nominal[name])
    assert np.median(in_memory.x1_modelErr / nominal.x1) == pytest.approx(0.1, abs=0.01)
    assert np.median(in_memory.z_modelErr / nominal.z) == pytest.approx(0.2, abs=0.01)


def test_an_alternative_must_select_alike_and_is_not_replaced(toy_file, toy_model, tmp_path):
    other = scaled_model(tmp_path / "other.json", rhic(cuts={"hard": "hadron_pt > 3"}))
    with pytest.raises(InputError, match="toy_model and other differ in cuts"):
        partonic.predict(toy_file, toy_model, alternatives=other)
    same = scaled_model(tmp_path / "same.json")
    with pytest.raises(InputError, match="is an input"):
        partonic.write_predictions(toy_file, toy_model, same, alternatives=same, force=True)
