"""Copies of files that ROOT wrote, compared by ROOT."""

import tracemalloc

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import particle_list, random_events, rows, toy_pairs, write_tree
from native import needs, root_script

import partonic
from partonic import InputError
from partonic.write import copy, trees

PAIRS = """
    TTree *pairs(const char *name = "events") {
      static double values[] = {8.5, 0.1, 0, 4, -0.1, 3};
      auto *tree = new TTree(name, "Some pairs");
      double *value = values;
      for (auto object : {"photon", "hadron"})
        for (auto field : {"pt", "eta", "phi"}) tree->Branch(Form("%s_%s", object, field), value++);
      return tree;
    }
"""
WRITE = """
    {
      TFile file("plain.root", "recreate");
      TH1D flow("flow", "Cut flow", 2, 0, 2);
      flow.Fill("all", 3.5); flow.Fill("kept", 2);
      TObjString("v1.2").Write("version");
      TParameter<double>("sum", 2.5).Write();
      file.mkdir("empty");
      TTree runs("Runs", "Per run");
      Long64_t count = 7; runs.Branch("count", &count); runs.Fill();
      file.mkdir("a")->mkdir("b")->cd();
      TH2F map("map", "", 2, 0, 1, 2, 0, 1); map.Fill(0.2, 0.7);
      TTree *tree = pairs();
      tree->SetWeight(0.1); runs.SetWeight(3);
      struct { bool O; Char_t B; UChar_t b; Short_t S; UShort_t s; Int_t I; UInt_t i; Long64_t L;
               ULong64_t l; float F, fixed[2][3], wide[3][2]; int size; bool flags[3]; } v{};
      tree->Branch("O", &v.O); tree->Branch("B", &v.B, "B/B"); tree->Branch("b", &v.b);
      tree->Branch("S", &v.S); tree->Branch("s", &v.s); tree->Branch("I", &v.I);
      tree->Branch("i", &v.i); tree->Branch("L", &v.L); tree->Branch("l", &v.l);
      tree->Branch("odd.name", &v.F, "odd.name"); tree->Branch("fixed", v.fixed, "fixed[2][3]/F");
      tree->Branch("size", &v.size); tree->Branch("flags", v.flags, "flags[size]/O");
      tree->Branch("wide", v.wide, "wide[size][2]/F");
      for (int n = 0; n < 500; ++n) {
        v.O = n % 2; v.B = v.b = v.S = v.s = v.I = v.i = -n; v.L = v.l = -1 - n; v.size = n % 4;
        v.F = n % 7 ? n / 3.f : NAN; v.fixed[1][n % 3] = v.wide[n % 3][1] = n; v.flags[n % 3] ^= 1;
        *(double *)tree->GetBranch("photon_pt")->GetAddress() = 3 + n / 50.;
        tree->Fill();
        if (n == 100) tree->AutoSave();
      }
      file.Write();
    }
    {
      TFile file("rich.root", "recreate");
      TTree *tree = pairs();
      std::vector<float> list{1}; TLorentzVector vector; float x[2]{};
      UInt_t n = 1; char text[] = "a";
      tree->Branch("list", &list); tree->Branch("vector", &vector); tree->Branch("two", x, "u/F:v");
      tree->Branch("n", &n); tree->Branch("counted", x, "counted[n]/F");
      tree->Branch("renamed", x, "leaf/F"); tree->Branch("packed", x, "packed/f");
      tree->Branch("text", text, "text/C"); tree->Branch("told", x, "told/F")->SetTitle("A doc");
      tree->Branch("Pair_z", x, "Pair_z/F");
      tree->Fill(); tree->Branch("late", x, "late/F");
      file.Write();
    }
    {
      TFile file("attached.root", "recreate");
      TTree *tree = pairs(); tree->Fill();
      tree->SetAlias("pt", "photon_pt"); tree->BuildIndex("hadron_pt");
      tree->GetUserInfo()->Add(new TNamed("a", "b"));
      auto *other = new TNtuple("other", "", "a"); other->Fill(1); tree->AddFriend(other);
      TGraph(1).Write("graph"); TNamed("twice", "1").Write(); TNamed("twice", "2").Write();
      TH1D fitted("fitted", "", 1, 0, 1); fitted.GetListOfFunctions()->Add(new TF1("f", "x"));
      file.Write();
    }
"""
COMPARE = """
    TFile input("plain.root"), copy("copy.root"), friends("friend.root");
    const auto describe = [](TLeaf *leaf) {
      return std::string(leaf->GetTypeName()) + leaf->GetTitle() + leaf->GetBranch()->ClassName() +
             (leaf->GetLeafCount() ? leaf->GetLeafCount()->GetName() : "");
    };
    const auto compare = [&](TTree *from, TTree *to) {
      int values = 0, faults = from->GetEntries() != to->GetEntries();
      for (auto *leaf : TRangeDynCast<TLeaf>(from->GetListOfLeaves())) {
        TLeaf *same = to->GetBranch(leaf->GetName())->GetLeaf(leaf->GetName());
        faults += describe(leaf) != describe(same);
        for (int n = 0; n < from->GetEntries(); ++n, ++values) {
          from->GetEntry(n); to->GetEntry(n);
          faults += leaf->GetLen() != same->GetLen() || memcmp(leaf->GetValuePointer(),
                    same->GetValuePointer(), leaf->GetLen() * leaf->GetLenType());
        }
      }
      printf("%d:%d|", values, faults);
    };
    auto *tree = copy.Get<TTree>("a/b/events");
    compare(input.Get<TTree>("a/b/events"), tree);
    compare(friends.Get<TTree>("partonic"), tree);
    compare(input.Get<TTree>("Runs"), copy.Get<TTree>("Runs"));
    printf("%g %g|", tree->GetWeight(), copy.Get<TTree>("Runs")->GetWeight());
    auto *flow = copy.Get<TH1D>("flow");
    printf("%d|%s|%s %g|%g|%s|%g|%d", tree->GetNbranches(), tree->GetTitle(),
           flow->GetXaxis()->GetBinLabel(2), flow->GetBinContent(1),
           copy.Get<TH2F>("a/b/map")->GetBinContent(1, 2),
           copy.Get<TObjString>("version")->GetName(),
           copy.Get<TParameter<double>>("sum")->GetVal(), !!copy.GetDirectory("empty"));
"""


@pytest.fixture(scope="module")
def from_root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("from_root")
    root_script(WRITE, folder, PAIRS)
    return folder


@needs("root")
def test_root_finds_everything_unchanged(from_root, toy_model, monkeypatch):
    monkeypatch.setattr(copy, "CHUNK_BYTES", 5000)
    monkeypatch.setattr(trees, "BASKET_ENTRIES", 100)
    data, runner = from_root / "plain.root", partonic.Runner(chunk_size=77)
    partonic.write_predictions(data, toy_model, from_root / "friend.root", runner=runner)
    written = partonic.write_predictions(
        data, toy_model, from_root / "copy.root", copy=True, runner=runner
    )
    assert (written.entries, written.pairs) == (500, 400)
    result = root_script(COMPARE, from_root)
    assert result.stderr == ""
    expected = "10000:0|5000:0|1:0|0.1 3|30|Some pairs|kept 3.5|1|v1.2|2.5|1"
    assert result.stdout.splitlines()[-1] == expected


@needs("root")
@pytest.mark.parametrize(
    ("name", "causes"),
    [
        (
            "rich.root",
            [
                "'list' of 'events' (vector<float>)",
                "'vector' of 'events' (TLorentzVector)",
                "'two' of 'events' (a leaf list)",
                "'counted' of 'events' (its counter 'n' is not an Int_t)",
                "'renamed' of 'events' (its leaf is named 'leaf')",
                "'packed' of 'events' (a TLeafF16)",
                "'text' of 'events' (a TLeafC)",
                "'told' of 'events' (its title holds a description)",
                "'Pair_z' of 'events' (the predictions need that name)",
                "'late' of 'events' (0 entries instead of 1)",
            ],
        ),
        (
            "attached.root",
            [
                *(f"the {it} of 'events'" for it in ("aliases", "index", "user info")),
                "the friends of 'events'",
                "'other' (TNtuple)",
                "'graph' (TGraph)",
                "'twice' (stored in 2 cycles)",
                "'fitted' (a histogram with functions attached)",
            ],
        ),
        ("plain.root:a/b/events;1", ["'a/b/events;1' (not the tree's latest cycle)"]),
    ],
)
def test_what_would_change_is_refused_by_name(from_root, toy_model, tmp_path, name, causes):
    with pytest.raises(InputError, match="friend tree.*merge_friend.C") as refusal:
        partonic.write_predictions(from_root / name, toy_model, tmp_path / "out.root", copy=True)
    assert [cause for cause in causes if cause not in str(refusal.value)] == []
    assert not list(tmp_path.iterdir())


def test_each_input_gets_its_copy_and_a_copy_is_not_extended_again(toy_model, tmp_path):
    tables = [particle_list(random_events(n, seed=n)) for n in (0, 200)]
    files = [write_tree(tmp_path / f"{i}.root", table) for i, table in enumerate(tables)]
    written = partonic.write_predictions(files, toy_model, tmp_path / "out", copy=True)
    for path, data, table in zip(written.paths, files, tables, strict=True):
        with uproot.open(path) as file:
            found = file["events"].arrays()
        assert all(ak.array_equal(found[name], values) for name, values in table.items())
        assert found.Pair_z.tolist() == partonic.predict(data, toy_model).z.tolist()
    with pytest.raises(InputError, match="'nPair' of 'events' .the predictions need that name"):
        partonic.write_predictions(written.paths[1], toy_model, tmp_path / "again", copy=True)
    with pytest.raises(InputError, match="is an input"):
        partonic.write_predictions(files[1], toy_model, files[1], copy=True, force=True)


def test_only_a_ttree_is_copied(toy_model, tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mkrntuple("events", rows(2))
    for data, cause in ((tmp_path / "a.root", "an RNTuple"), (ak.Array(rows(2)), "not a ROOT")):
        with pytest.raises(InputError, match=f"is {cause}.*friend tree"):
            partonic.write_predictions(data, toy_model, tmp_path / "out.root", copy=True)


def test_memory_follows_neither_the_length_nor_the_width(toy_model, tmp_path, monkeypatch):
    monkeypatch.setattr(copy, "CHUNK_BYTES", 500_000)
    monkeypatch.setattr(trees, "BASKET_BYTES", 1_000_000)
    table = toy_pairs(5000, seed=1) | {"wide": np.zeros((5000, 1000))}
    data = write_tree(tmp_path / "a.root", table, basket=100)
    model = partonic.load_model(toy_model)
    tracemalloc.start()
    try:
        partonic.write_predictions(data, model, tmp_path / "out.root", copy=True)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < table["wide"].nbytes / 3
