"""Friends of a tree that RDataFrame wrote in several threads, attached by ROOT."""

import shutil
from pathlib import Path

import awkward as ak
import pytest
import uproot
from native import MACROS, call, needs, refusals

import partonic
from partonic.write import entry_index

CASES = Path(__file__).parents[1] / "cases"
THREADED = CASES / "threaded_snapshot.root"
BEFORE = """
    #include <TFileMerger.h>
    TTree *tree_of(const char *file, const char *key) {
      return TFile::Open(file)->Get<TTree>(key);
    }
    const char *product = "Sum$(Pair_z) * photon_pt * (Entry$ + 1)";
    void report(double sum) { throw std::runtime_error(Form("%.12g", sum)); }
    void draw(TTree *events) {
      const int rows = events->Draw(product, "", "goff");
      report(rows > 0 ? std::accumulate(events->GetV1(), events->GetV1() + rows, 0.) : rows);
    }
    void join(const char *output, const char *input) {
      TFileMerger merger(false); merger.OutputFile(output);
      merger.AddFile(input); merger.AddFile(input); merger.Merge();
    }
"""
STEPS = {
    "tree": """
        auto *events = tree_of("a.root", "events");
        events->AddFriend("partonic", "friend.root"); draw(events)
    """,
    "frame": """
        auto *events = tree_of("a.root", "events"); events->AddFriend("partonic", "friend.root");
        report(*ROOT::RDataFrame(*events)
            .Define("p", "Sum(Pair_z) * photon_pt * (rdfentry_ + 1)").Sum<double>("p"))
    """,
    "chain": """
        TChain events("events"); TChain friends("partonic");
        for (int n : {0, 1}) { events.Add("a.root"); friends.Add("friend.root"); }
        friends.SetTreeIndex(new TTreeIndex(&friends, "Entry$", "0"));
        events.AddFriend(&friends); draw(&events)
    """,
    "joined": """
        join("both.root", "a.root"); join("friends.root", "friend.root");
        auto *events = tree_of("both.root", "events");
        events->AddFriend("partonic", "friends.root"); draw(events)
    """,
    "indexed": """
        auto *events = tree_of("both.root", "events");
        auto *friends = tree_of("friends.root", "partonic");
        friends->SetTreeIndex(new TTreeIndex(friends, "Entry$", "0"));
        events->AddFriend(friends); draw(events)
    """,
    "draw": call("draw_friend", "a.root", "events", "friend.root", "Pair_z", "", "a.pdf"),
    "draw joined": call(
        "draw_friend", "both.root", "events", "friends.root", "Pair_z", "", "b.pdf"
    ),
    "merge": call("merge_friend", "a.root", "events", "friend.root", "merged.root")
    + '; draw(tree_of("merged.root", "events"))',
    "apply": call("apply_model", "model.h", "a.root", "events", "applied.root")
    + """; auto *events = tree_of("a.root", "events");
        events->AddFriend("partonic", "applied.root");
        report(events->Draw("photon_pt", "Pair_z > 0", "goff"))""",
    "unclosed": call("merge_friend", CASES / "unclosed.root", "events", "its.root", "closed.root"),
    "cut short": call("draw_friend", "short.root", "events", "friend.root"),
}


@needs("root")
def test_the_friend_attaches_and_lines_up(toy_model, tmp_path):
    shutil.copy(THREADED, tmp_path / "a.root")
    (tmp_path / "short.root").write_bytes((CASES / "packed_floats.root").read_bytes()[:-20])
    partonic.write_predictions(tmp_path / "a.root", toy_model, tmp_path / "friend.root")
    partonic.write_predictions(CASES / "unclosed.root", toy_model, tmp_path / "its.root")
    partonic.export_model(toy_model, tmp_path / "model.h")
    with uproot.open(THREADED) as events, uproot.open(tmp_path / "friend.root") as friend:
        z, pt = friend["partonic/Pair_z"].array(), events["events/photon_pt"].array()
    products = (ak.sum(z, axis=1) * pt).tolist()
    once, twice = (sum(n * it for n, it in enumerate(products * k, 1)) for k in (1, 2))
    assert once > 0
    macros = ("draw_friend", "merge_friend", "apply_model")
    includes = "".join(f'#include "{MACROS / name}.C"\n' for name in macros)
    found = refusals(STEPS, tmp_path, includes + BEFORE)
    assert [found.pop(name) for name in ("draw", "draw joined", "unclosed")] == ["", "", ""]
    assert "short.root: is cut short" in found.pop("cut short")
    expected = dict.fromkeys(("tree", "frame", "merge"), once)
    expected |= {"chain": twice, "indexed": twice, "joined": 0, "apply": 100}
    assert {name: float(sum) for name, sum in found.items()} == pytest.approx(expected, rel=1e-6)
    assert len(partonic.select(tmp_path / "closed.root", "rhic")) == 142


def test_only_such_a_tree_gets_an_index(toy_model, toy_file, tmp_path, monkeypatch, caplog):
    def has_index(data):
        partonic.write_predictions(data, toy_model, tmp_path / "friend.root", force=True)
        with uproot.open(tmp_path / "friend.root") as file:
            chunk, _ = file.key("partonic").get_uncompressed_chunk_cursor()
            return b"TTreeIndex" in bytes(chunk.raw_data)

    assert has_index(THREADED)
    assert not has_index(toy_file)
    monkeypatch.setattr(entry_index, "MAX_ENTRIES", 99)
    assert not has_index(THREADED)
    assert "ResetBit(TTree::kEntriesReshuffled)" in caplog.text
