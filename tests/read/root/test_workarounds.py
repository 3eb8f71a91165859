"""What uproot misreads, in files that ROOT wrote and against what ROOT reads."""

import contextlib
import json
from pathlib import Path

import awkward as ak
import pytest
import uproot
from native import needs, root_script

import partonic
from partonic import InputError
from partonic.read.root.baskets import Baskets
from partonic.read.root.files import open_root
from partonic.read.root.packed_floats import Coding, Undecodable
from partonic.read.root.tables import RootTable

CASES = Path(__file__).parents[2] / "cases"
ENTRIES = 120
RANGES = [
    "",
    "[-5,5,16]",
    "[-5,5]",
    "[0,0,8]",
    "[0,0,14]",
    "[0,0,20]",
    "[-pi,2pi,9]",
    "[-4,3*pi,7]",
]
SHAPES = ["", "[3]", "[2][3]", "[n]", "[n][2]"]
LEAVES = {
    f"{kind}{i}_{j}": f"{shape}/{kind}{limits}"
    for kind in "df"
    for i, limits in enumerate(RANGES)
    for j, shape in enumerate(SHAPES)
}
CLASSES = """
struct Base {
  Double32_t inherited = 0; //[-8,8,11] in a base class
};
struct Track : TObject {
  Double32_t eta = 0; //[-5,5,12]
  Float16_t phi = 0; //[0,0,9]
  Double32_t two[2] = {}; //[-PI, twopi, 10]
  ClassDefOverride(Track, 1)
};
struct Event : Base {
  Int_t size = 0;
  Double32_t plain = 0; // in [GeV]
  Float16_t half = 0;
  Double32_t ranged = 0; //[-5,5,16] with a comment
  Float16_t quarter = 0; //[-pi/2,pi/4]
  Double32_t cut = 0; //[0,0,6]
  Double32_t fixed[2][3] = {}; //[-5,5,20]
  Double32_t *list = nullptr; //[size][-5,5,13]
  Float16_t *shorts = nullptr; //[size]
  std::vector<Double32_t> unranged;
};
"""
MEMBERS = [
    "inherited",
    "plain",
    "half",
    "ranged",
    "quarter",
    "cut",
    "fixed[2][3]",
    "list",
    "shorts",
]
WRITE = """
for (std::string name : {"packed", "mapped"}) {
  TFile file((name + ".root").c_str(), "recreate");
  TTree tree("t", "");
  if (name == "mapped") {
    ROOT::TIOFeatures features; features.Set(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap);
    tree.SetIOFeatures(features);
  }
  int n; double d[6]; float f[6]; tree.Branch("n", &n);
  struct { double a; float b[2]; int c; float e; unsigned short u; } mixed;
  struct { float x; int m; } counts;
  std::vector<float> vector; std::vector<TLorentzVector> vectors; TLorentzVector unsplit;
  Event event; event.list = d; event.shorts = f; TClonesArray tracks("Track");
  LEAVES
  tree.Branch("mixed", &mixed, "a/d[-5,5,10]:b[2]/f[0,0,7]:c/I:e/F:u/s");
  tree.Branch("varying", &mixed.c, "k/I:v[k]/f[0,1,8]");
  tree.Branch("doubles", d, "doubles[n]/D"); tree.Branch("pairs", f, "pairs[n][2]/F");
  tree.Branch("counts", &counts, "x/F:m/I"); tree.Branch("counted", f, "counted[m]/F");
  tree.Branch("vector", &vector); tree.Branch("unsplit", &unsplit, 32000, 0);
  tree.Branch("event", &event); tree.Branch("tracks", &tracks);
  tree.SetBasketSize("*", 500);
  for (int entry = 0; entry < ENTRIES; ++entry) {
    event.size = counts.m = n = entry < 3 ? 0 : gRandom->Integer(4);
    for (int i = 0; i < 6; ++i) f[i] = event.fixed[i / 3][i % 3] = d[i] = gRandom->Gaus(0, 3);
    mixed = {d[0], {f[1], f[2]}, entry % 2, f[3], (unsigned short)(60000 + entry)};
    vector.assign(f, f + n); unsplit.SetXYZT(d[0], d[1], d[2], 20);
    event.inherited = event.plain = event.half = event.ranged = event.quarter = event.cut = d[4];
    tracks.Clear();
    for (int i = 0; i < n; ++i) {
      auto *track = (Track *)tracks.ConstructedAt(i);
      track->eta = track->two[1] = d[i]; track->phi = track->two[0] = d[i + 3];
    }
    tree.Fill();
  }
  tree.AutoSave("SaveSelf"); gSystem->CopyFile(file.GetName(), "unflushed.root", true);
  file.Write();
}
TFile file("packed.root"); auto *tree = file.Get<TTree>("t");
for (const char *expression : {EXPRESSIONS}) {
  TTreeFormula formula("", expression, tree);
  printf("\\n[");
  for (int entry = 0; entry < ENTRIES; ++entry) {
    tree->LoadTree(entry); printf(entry ? ",[" : "[");
    for (int i = 0, size = formula.GetNdata(); i < size; ++i)
      printf(i ? ",%.17g" : "%.17g", formula.EvalInstance(i));
    printf("]");
  }
  printf("]");
}
"""
# By our name for a column, ROOT's.
COLUMNS = (
    {name: name for name in (*LEAVES, "doubles", "pairs", "counted", "vector")}
    | {f"mixed.{leaf}": f"mixed.{leaf}" for leaf in "abceu"}
    | {f"event/{member}": member.partition("[")[0] for member in MEMBERS if member != "inherited"}
    | {"event/Base/inherited": "inherited", "unsplit.fP.fY": "unsplit.fP.fY"}
    | {f"tracks/tracks.{member}": f"tracks.{member[:3]}" for member in ("eta", "phi", "two[2]")}
)


@pytest.fixture(scope="module")
def from_root(tmp_path_factory):
    """The folder, and the values by column. Both files hold the same, as they share a seed."""
    folder = tmp_path_factory.mktemp("packed")
    leaves = (f'tree.Branch("{name}", {name[0]}, "{name}{it}");' for name, it in LEAVES.items())
    code = (
        WRITE.replace("LEAVES", "gRandom->SetSeed(1);\n" + "\n".join(leaves))
        .replace("ENTRIES", str(ENTRIES))
        .replace("EXPRESSIONS", json.dumps(list(COLUMNS.values()))[1:-1])
    )
    lines = root_script(code, folder, CLASSES).stdout.splitlines()[-len(COLUMNS) :]
    return folder, dict(zip(COLUMNS, map(json.loads, lines), strict=True))


def table_of(path, columns):
    with open_root(path) as directory:
        table = RootTable(path, directory, "t")
    table.boundaries(columns)
    return table


@needs("root")
@pytest.mark.parametrize("name", ["packed.root", "mapped.root"])
def test_every_form_has_the_values_that_root_reads(from_root, both_readers, name):
    folder, expected = from_root
    with table_of(str(folder / name), COLUMNS).reader() as read:
        for column, values in expected.items():
            assert any(values), column
            for start, stop in ((0, 0), (1, 2), (2, ENTRIES - 7)):
                found = read(column, start, stop)[:, None]
                while found.ndim > 2:
                    found = ak.flatten(found, axis=2)
                assert found.tolist() == values[start:stop], column


@needs("root")
def test_packed_floats_keep_their_shapes_and_are_read_directly(from_root):
    path = from_root[0] / "packed.root"
    with uproot.open(path) as file, path.open("rb") as raw:
        found = [Baskets.of(file["t"][f"f3_{j}"]).read(raw.fileno(), 0, 9) for j in range(5)]
    shapes = ["", "3 * ", "2 * 3 * ", "var * ", "var * 2 * "]
    assert [str(item.type) for item in found] == [f"9 * {shape}float32" for shape in shapes]


@needs("root")
@pytest.mark.parametrize(
    ("name", "column", "cause"),
    [
        ("packed.root", "varying.v", "'varying' holds packed floats in a leaf list of varying"),
        ("packed.root", "event/unranged", "'event/unranged' holds packed floats in a vector<Dou"),
        ("unflushed.root", "doubles", "'doubles' uses kGenerateOffsetMap, and was saved before"),
    ],
)
def test_what_cannot_be_decoded_is_refused_by_name(from_root, both_readers, name, column, cause):
    path = str(from_root[0] / name)
    with pytest.raises(InputError, match=cause), table_of(path, [column]).reader() as read:
        read(column, 0, 5)


def test_a_range_the_wrong_way_round_is_refused():
    with pytest.raises(Undecodable, match=r"empty range \[5,-5\]"):
        Coding.titled("[5,-5]", "f8")


@pytest.mark.parametrize("name", ["packed_floats.root", "offset_map.root", "unclosed.root"])
def test_the_same_events_however_they_are_stored(both_readers, name):
    pairs = partonic.select(CASES / name, "rhic", runner=partonic.Runner(2, 333))
    assert len(pairs) == 142


def test_a_file_with_an_offset_map_is_copied(toy_model, tmp_path):
    partonic.write_predictions(CASES / "offset_map.root", toy_model, tmp_path / "a.root", copy=True)
    assert len(partonic.select(tmp_path / "a.root", "rhic")) == 142


def plain_uproot(path, branch):
    """The values without our ways round its faults, or None if it fails."""
    with uproot.open(path) as file, contextlib.suppress(Exception):
        return file["t"][branch].array().tolist()


# When one of the following fails, uproot has mended that fault. Remove our way round it, and raise
# uproot's lower bound.


@needs("root")
@pytest.mark.parametrize(("name", "branch"), [("packed.root", "f1_3"), ("mapped.root", "doubles")])
def test_uproot_still_misreads_packed_floats_and_offset_maps(from_root, name, branch):
    folder, expected = from_root
    assert plain_uproot(folder / "packed.root", "doubles") == expected["doubles"]
    assert plain_uproot(folder / name, branch) != expected[branch]


@needs("root")
def test_uproot_still_stumbles_over_unsplit_objects(from_root):
    with uproot.open(from_root[0] / "packed.root") as file:
        branch = file["t/unsplit"]
        assert (branch.classname, hasattr(branch, "_cursor_baskets")) == ("TBranchObject", False)


@needs("root")
def test_uproot_still_fails_on_unflushed_offset_maps(from_root):
    path = from_root[0] / "unflushed.root"
    with uproot.open(path) as file, pytest.raises(uproot.DeserializationError):
        file["t/doubles"].array()


def test_uproot_still_flattens_the_fields_of_no_entries(reference):
    with uproot.open(reference / "public/uproot-HZZ-objects.root") as file:
        assert "fP/fX" in file["events/jetp4"].array(entry_stop=0).fields
