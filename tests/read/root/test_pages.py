import awkward as ak
import numpy as np
import pytest
import uproot
from hypothesis import given
from hypothesis import strategies as st
from native import needs, root_script

from partonic import InputError
from partonic.read.root.files import open_root
from partonic.read.root.pages import Pages
from partonic.read.root.tables import RootTable

ENTRIES = 3000
WRITE = """
for (int compression : {505, 0}) {
  auto model = ROOT::RNTupleModel::Create();
  auto real = model->MakeField<double>("real");
  auto whole = model->MakeField<std::int64_t>("whole");
  auto byte = model->MakeField<std::int8_t>("byte");
  auto flag = model->MakeField<bool>("flag");
  auto reals = model->MakeField<std::vector<float>>("reals");
  auto shorts = model->MakeField<std::vector<std::int16_t>>("shorts");
  auto pairs = model->MakeField<std::vector<std::pair<float, std::uint32_t>>>("pairs");
  ROOT::RNTupleWriteOptions options;
  options.SetCompression(compression);
  options.SetInitialUnzippedPageSize(256), options.SetMaxUnzippedPageSize(1024);
  auto name = std::to_string(compression) + ".root";
  auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "t", name, options);
  for (int i = 0; i < 3000; ++i) {
    *real = i / 8.0, *whole = (i - 1500) * 5000000000LL, *byte = i % 7 - 3, *flag = i % 3 == 0;
    reals->clear(), shorts->clear(), pairs->clear();
    for (int j = 0; j < i % 5 * (i < 1000 || i > 1010); ++j)
      reals->push_back(i + j / 4.0), shorts->push_back(j - i), pairs->emplace_back(j, i);
    writer->Fill();
    if (i == 999 || i == 1010 || i == 2200) writer->CommitCluster();
  }
}
{
  auto writer = ROOT::RNTupleWriter::Recreate(ROOT::RNTupleModel::Create(), "t", "late.root");
  auto updater = writer->CreateModelUpdater();
  updater->BeginUpdate(), updater->MakeField<int>("early"), updater->CommitUpdate();
  writer->Fill(), writer->CommitCluster(), writer->Fill(), writer->Fill();
  updater->BeginUpdate();
  auto real = updater->MakeField<float>("real");
  auto flag = updater->MakeField<bool>("flag");
  auto reals = updater->MakeField<std::vector<float>>("reals");
  updater->CommitUpdate();
  for (float i : {1, 2, 3}) *real = i, *flag = true, *reals = {i, -i}, writer->Fill();
}
TFileMerger merger(false);
merger.OutputFile("merged.root", "RECREATE", 505);
merger.AddFile("late.root"), merger.AddFile("late.root"), merger.Merge();
"""
ENTRY = np.arange(ENTRIES)
MEMBER = ak.Array([list(range(i % 5 * (i < 1000 or i > 1010))) for i in range(ENTRIES)])
WRITTEN = {
    "real": ENTRY / 8,
    "whole": (ENTRY - 1500) * 5_000_000_000,
    "byte": ENTRY % 7 - 3,
    "reals": ENTRY + MEMBER / 4,
    "shorts": MEMBER - ENTRY,
    "pairs.1": MEMBER * 0 + ENTRY,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    root_script(WRITE, folder, "#include <ROOT/RNTupleWriter.hxx>")
    return folder


def table_of(path, columns):
    with open_root(str(path)) as directory:
        table = RootTable(str(path), directory, "t")
    return table, table.boundaries(columns)


@pytest.fixture(scope="module", params=["505.root", "0.root"])
def pages(folder, request):
    with uproot.open(folder / request.param) as file, (folder / request.param).open("rb") as raw:
        yield raw.fileno(), {name: Pages.of(file["t"][name]) for name in WRITTEN}


@needs("root")
@given(st.lists(st.sampled_from([0, 1, 128, 999, 1000, 1005, 1011, 2500, ENTRIES]), min_size=2))
def test_any_range_reads_back_as_root_wrote_it(pages, ends):
    (descriptor, fields), (start, stop) = pages, sorted(ends[:2])
    for name, values in WRITTEN.items():
        found = fields[name].read(descriptor, start, stop)
        assert found.tolist() == values[start:stop].tolist()


@needs("root")
def test_chunks_are_smaller_than_clusters_unless_uproot_must_read(folder, monkeypatch):
    monkeypatch.setattr("partonic.read.root.tables.RNTUPLE_CHUNK_BYTES", 4000)
    monkeypatch.setattr("partonic.read.root.tables.RNTUPLE_CHUNK_ENTRIES", 500)
    assert np.diff(table_of(folder / "505.root", ["real", "reals"])[1]).max() < 400
    table, boundaries = table_of(folder / "505.root", ["real", "flag"])
    assert boundaries == [0, 1000, 2201, ENTRIES]
    with table.reader() as read:
        assert read("flag", 2, 5).tolist() == [False, True, False]


@needs("root")
@pytest.mark.parametrize(("name", "copies"), [("late.root", 1), ("merged.root", 2)])
def test_fields_that_were_added_late_stay_in_their_entries(folder, both_readers, name, copies):
    written = {"real": [0, 0, 0, 1, 2, 3], "reals": [[], [], [], [1, -1], [2, -2], [3, -3]]}
    # Only the columns that a table is told of are read by their pages.
    for told in (written, ["early"]):
        with table_of(folder / name, told)[0].reader() as read:
            for field, values in written.items():
                assert read(field, 0, 6 * copies).tolist() == values * copies


@needs("root")
def test_uproot_still_shifts_late_fields_after_merging(folder):
    """When this fails, `align_late_columns` can go."""
    with uproot.open(folder / "merged.root") as file:
        assert file["t"]["real"].array().tolist() != [0, 0, 0, 1, 2, 3] * 2


@needs("root")
def test_any_table_reads_back_as_root_wrote_it(folder, both_readers):
    with table_of(folder / "505.root", WRITTEN)[0].reader() as read:
        for name, values in WRITTEN.items():
            assert read(name, 990, 2500).tolist() == values[990:2500].tolist()


@needs("root")
def test_late_bits_of_which_merging_lost_some_are_refused(folder):
    with table_of(folder / "late.root", ["flag"])[0].reader() as read:
        assert read("flag", 0, 6).tolist() == [False] * 3 + [True] * 3
    with pytest.raises(InputError, match="merged.root: .*'flag' does not match its entries"):
        table_of(folder / "merged.root", ["flag"])


@needs("root")
def test_a_damaged_page_is_refused(folder, tmp_path):
    contents = bytearray((folder / "0.root").read_bytes())
    contents[contents.index((ENTRY[8:12] / 8).tobytes()) + 6] ^= 1
    (tmp_path / "a.root").write_bytes(contents)
    table, _ = table_of(tmp_path / "a.root", ["real"])
    with pytest.raises(InputError, match="a.root: .*checksum fails"), table.reader() as read:
        read("real", 0, 20)


def test_a_real_file_agrees_with_uproot(reference):
    [path] = reference.glob("public/cmsopendata2015_ttbar*rntuple*.root")
    with uproot.open(path) as file, path.open("rb") as raw:
        tree = file["Events"]
        for name in ("event", "MET_pt", "Jet_pt", "GenPart_pdgId", "Muon_charge"):
            found = Pages.of(tree[name]).read(raw.fileno(), 3, 9)
            assert ak.array_equal(found, tree[name].array()[3:9])
        assert Pages.of(tree["nJet"]) is None
