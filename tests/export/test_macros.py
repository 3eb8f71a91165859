"""The macros, run by ROOT. Each session does many things, since ROOT is slow to start."""

from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import particle_list, random_events, toy_pairs, write_tree
from native import MACROS, call, needs, refusals, root_script, run

import partonic

pytestmark = needs("root")

VARIED_MODEL = Path(__file__).parents[1] / "stored/model_v3.json"
OBJECTS = """
    TFile file("objects.root", "recreate");
    TH1D flow("flow", "", 1, 0, 1); flow.Fill(0.5, 3);
    file.mkdir("a")->cd();
    TTree tree("events", "");
    TLorentzVector photon; std::vector<float> list; TClonesArray points("TVector3");
    tree.Branch("photon", &photon); tree.Branch("list", &list); tree.Branch("points", &points);
    for (int n = 0; n < 3000; ++n) {
      photon.SetXYZT(n, 0, 0, n); list.assign(n % 3, n);
      ((TVector3 *)points.ConstructedAt(0))->SetX(n);
      tree.Fill();
    }
    tree.SetAlias("double_pt", "2 * photon.Pt()");
    file.Write();
"""


def macro(name):
    return f'#include "{MACROS / name}.C"'


def branches(path, tree="partonic"):
    with uproot.open(path) as file:
        names = [name for name in file[tree].keys(recursive=False) if "Pair" in name]
        return {name: file[tree][name].array().tolist() for name in names}


@pytest.fixture(scope="module")
def merged(toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("merged")
    events = ak.Array(particle_list(random_events(3000, 1)))
    partonic.write_predictions(events, toy_model, folder / "friend.root")
    for name, entries in (("a", 40), ("twin", 40), ("empty", 0)):
        data = write_tree(folder / f"{name}.root", toy_pairs(entries, seed=1))
        partonic.write_predictions(data, toy_model, folder / f"{name}_friend.root")
    (folder / "link.root").symlink_to("a.root")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    calls = {
        "objects": ("objects.root", "a/events", "friend.root", "merged.root"),
        "own": ("a.root", "events", "a_friend.root", "own.root"),
        "empty": ("empty.root", "events", "empty_friend.root", "none.root"),
        "longer": ("a.root", "events", "friend.root", "out.root"),
        "twin": ("a.root", "events", "twin_friend.root", "out.root"),
        "again": ("merged.root", "a/events", "friend.root", "out.root"),
        "misspelt": ("a.root", "event", "a_friend.root", "out.root"),
        "input": ("a.root", "events", "a_friend.root", "link.root"),
        "friend": ("a.root", "events", "a_friend.root", "a_friend.root"),
        "nowhere": ("a.root", "events", "a_friend.root", "absent/out.root"),
    }
    steps = {"write": OBJECTS} | {name: call("merge_friend", *it) for name, it in calls.items()}
    steps["read"] = """
        TFile file("merged.root"); auto *tree = file.Get<TTree>("a/events");
        const int rows = tree->Draw("Pair_z * (double_pt + points[0].fX + Sum$(list))", "", "goff");
        throw std::runtime_error(Form("%.12g %g %d", std::accumulate(tree->GetV1(),
            tree->GetV1() + rows, 0.), file.Get<TH1D>("flow")->Integral(), file.GetNkeys()))
    """
    # The disk fills up after the file is copied, while the new branches are written.
    steps["full"] = f"""
        signal(SIGXFSZ, SIG_IGN);
        const rlim_t size = std::filesystem::file_size("objects.root") + 2000;
        const rlimit limit{{size, size}}; setrlimit(RLIMIT_FSIZE, &limit);
        {call("merge_friend", "objects.root", "a/events", "friend.root", "out.root")}
    """
    includes = f"#include <csignal>\n#include <sys/resource.h>\n{macro('merge_friend')}"
    outcomes = refusals(steps, folder, includes)
    assert all(path.read_bytes() == content for path, content in before.items())
    new = {path.name for path in folder.iterdir() if path not in before}
    assert new == {"script.C", "objects.root", "merged.root", "own.root", "none.root"}
    return folder, outcomes


def test_the_friend_merges_into_a_tree_of_objects(merged):
    folder, outcomes = merged
    friend = branches(folder / "friend.root")
    assert branches(folder / "merged.root", "a/events") == friend
    assert branches(folder / "own.root", "events") == branches(folder / "a_friend.root")
    assert branches(folder / "none.root", "events") == {name: [] for name in friend}
    expected = sum(z * (3 + n % 3) * n for n, pairs in enumerate(friend["Pair_z"]) for z in pairs)
    assert list(map(float, outcomes["read"].split())) == pytest.approx([expected, 3, 2])


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("longer", "friend.root: was not made from a.root"),
        ("twin", "twin_friend.root: was not made from a.root"),
        ("again", "has a branch nPair already"),
        ("misspelt", "a.root: has no TTree event"),
        ("input", "link.root: already exists"),
        ("friend", "a_friend.root: already exists"),
        ("nowhere", "absent/out.root: cannot be written"),
        ("full", "out.root: cannot be written"),
    ],
)
def test_merging_refuses(merged, case, message):
    assert message in merged[1][case]


def test_the_friend_merges_into_delphes(reference, toy_model, tmp_path):
    data = reference / "samples/formats/delphes.root"
    events = ak.Array(particle_list(random_events(300, 1)))
    partonic.write_predictions(events, toy_model, tmp_path / "friend.root")
    code = f"""
        {call("merge_friend", data, "Delphes", "friend.root", "merged.root")};
        TFile file("merged.root");
        printf("%lld", file.Get<TTree>("Delphes")->Draw("Particle.PT", "nPair > 0", "goff"));
    """
    drawn = root_script(code, tmp_path, macro("merge_friend")).stdout.split()[-1]
    friend = branches(tmp_path / "friend.root")
    assert branches(tmp_path / "merged.root", "Delphes") == friend
    with uproot.open(data) as before, uproot.open(tmp_path / "merged.root") as after:
        assert before["Delphes"].typenames().items() <= after["Delphes"].typenames().items()
        pt = before["Delphes/Particle/Particle.PT"].array()
        assert ak.array_equal(after["Delphes/Particle/Particle.PT"].array(), pt)
    assert int(drawn) == ak.count(pt[np.array(friend["nPair"]) > 0])


def test_exported_models_in_rdataframe(tmp_path):
    table = toy_pairs(3000, seed=2)
    table["cos_dphi"] = np.cos(table["hadron_phi"] - table["photon_phi"])
    table["gamma_mev"] = 1000 * table["photon_pt"]
    data = write_tree(tmp_path / "pairs.root", table)
    # With cos_dphi as a branch, the second model cannot start from the objects.
    stored = {"extends": "rhic", "observables": {"cos_dphi": {"expression": "cos_dphi"}}}
    few = ak.Array(table)[:200]
    network = partonic.fit(few, stored, method=partonic.MLP(layers=(50, 50)))
    models = {"a": VARIED_MODEL, "b": network}
    for name, model in models.items():
        partonic.export_model(model, tmp_path / name / "model.h")
    calls = {
        "a": ("a/model.h", data, "events", "a.root", "photon_pt = gamma_mev / 1000; "),
        "b": ("b/model.h", data, "events", "b.root"),
        "misspelt": ("a/model.h", data, "events", "out.root", "gamma_pt = 1"),
        "input": ("a/model.h", data, "events", data),
        "absent": ("absent.h", data, "events", "out.root"),
    }
    steps = {name: call("apply_model", *arguments) for name, arguments in calls.items()}
    outcomes = refusals(steps, tmp_path, macro("apply_model"))
    for name, model in models.items():
        assert outcomes[name] == ""
        expected = ak.flatten(partonic.predict(data, model))
        found = branches(tmp_path / f"{name}.root")
        assert set(found) == {f"Pair_{field}" for field in expected.fields if "Idx" not in field}
        for branch, values in found.items():
            np.testing.assert_allclose(values, expected[branch.removeprefix("Pair_")], rtol=1e-10)
    assert "one of the names photon_pt photon_eta" in outcomes["misspelt"]
    assert "already exists" in outcomes["input"]
    assert "absent.h: is not a model" in outcomes["absent"]
    assert [*tmp_path.glob("out.root"), *tmp_path.glob(".partonic*")] == []


def test_a_refusal_is_a_failure_for_the_shell(tmp_path):
    result = run(
        "root", "-l", "-b", "-q", call(MACROS / "merge_friend.C", *"abcd"), folder=tmp_path
    )
    assert result.returncode != 0
    assert "c: has no TTree partonic" in result.stderr


def test_drawing_replaces_no_file_and_prints_no_nan(toy_model, tmp_path):
    events = [[(8, 0, 0, 22), (4, 0, 3, 211), (3, 0.1, 3, 211)]] * 5
    data = write_tree(tmp_path / "a.root", particle_list(events) | {"w": [[2.0]] * 5})
    partonic.write_predictions(data, toy_model, tmp_path / "friend.root")
    (tmp_path / "link.pdf").symlink_to("a.root")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    taken = ("a.root", "friend.root", "link.pdf", "$PWD/a.root", "file:a.root")
    cases = {name: ("w[0]", name) for name in (*taken, "new.pdf")} | {"list": ("w", "nan.pdf")}
    cases["data"] = ("weight", "data.pdf")
    steps = {
        name: call("draw_friend", "a.root", "events", "friend.root", "Pair_z", *arguments)
        for name, arguments in cases.items()
    }
    before_all = f'{macro("draw_friend")}\nauto _ = setenv("PWD", "{tmp_path}", 1);'
    outcomes = refusals(steps, tmp_path, before_all)
    assert all("already exists" in outcomes[name] for name in taken)
    assert "write w[0]" in outcomes["list"]
    assert 'or "" for data' in outcomes["data"]
    assert all(path.read_bytes() == content for path, content in before.items())
    new = {path.name for path in tmp_path.iterdir() if path not in before}
    assert new == {"script.C", "new.pdf"}
