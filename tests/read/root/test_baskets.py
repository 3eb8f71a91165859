import os
from types import SimpleNamespace

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import rows, write_tree
from hypothesis import given
from hypothesis import strategies as st

import partonic
from partonic import InputError
from partonic.read.inputs import open_sources
from partonic.read.need import Need
from partonic.read.root import tables
from partonic.read.root.baskets import Baskets
from partonic.read.root.files import open_root
from partonic.read.root.tables import UPROOT_ONLY, RootTable

CODECS = [None, uproot.ZLIB(1), uproot.LZ4(1), uproot.LZMA(1), uproot.ZSTD(1)]
ENTRIES = 300


def read(path, branch, start, stop):
    with path.open("rb") as file:
        return Baskets.of(branch).read(file.fileno(), start, stop)


@pytest.fixture(scope="module", params=CODECS, ids=str)
def written(request, tmp_path_factory):
    rng, columns = np.random.default_rng(0), {}
    counts = rng.poisson(1.5, ENTRIES) * (np.arange(ENTRIES) > 10)
    for kind in ("bool", "int8", "uint16", "int32", "int64", "float32", "float64"):
        numbers = rng.integers(0, 3, counts.sum()).astype(kind)
        columns |= {f"one_{kind}": ak.Array(numbers[:ENTRIES]), kind: ak.unflatten(numbers, counts)}
    path = tmp_path_factory.mktemp("baskets") / "a.root"
    with uproot.recreate(path, compression=request.param) as file:
        tree = file.mktree("t", {name: values.type.content for name, values in columns.items()})
        for start, stop in ((0, 5), (5, 6), (6, 200), (200, ENTRIES)):
            tree.extend({name: values[start:stop] for name, values in columns.items()})
    with uproot.open(path) as file:
        yield path, file["t"], columns


@given(ends=st.lists(st.sampled_from([0, 3, 5, 6, 99, 200, 299, 300]), min_size=2, max_size=2))
def test_any_range_reads_back_as_written(written, ends):
    (path, tree, columns), (start, stop) = written, sorted(ends)
    for name, values in columns.items():
        found = read(path, tree[name], start, stop)
        assert (found.type, found.tolist()) == (
            values[start:stop].type,
            values[start:stop].tolist(),
        )


def test_a_table_reads_back_as_written(written, both_readers, monkeypatch):
    path, _, columns = written
    if os.environ[UPROOT_ONLY]:
        monkeypatch.delattr(Baskets, "read")
    with open_root(str(path)) as directory:
        table = RootTable(str(path), directory, "t")
    table.boundaries(columns)
    with table.reader() as read:
        for name, values in columns.items():
            assert read(name, 3, 299).tolist() == values[3:299].tolist()


def test_a_basket_of_several_compressed_blocks(tmp_path):
    values = np.arange(2_200_000.0) // 1000  # a block holds at most 16 MB
    with uproot.open(write_tree(tmp_path / "a.root", {"a": values})) as file:
        found = read(tmp_path / "a.root", file["events/a"], 0, len(values))
    np.testing.assert_array_equal(found.to_numpy(), values)


@pytest.mark.parametrize(
    "name",
    [
        "samples/formats/vectors_mev.root",
        "samples/formats/flat_dir_cycles.root",
        "samples/formats/delphes.root",
        "public/uproot-HZZ-objects.root",
    ],
)
def test_files_written_by_root_agree_with_uproot(reference, name):
    compared = 0
    with uproot.open(reference / name) as file:
        tree = file[file.keys(filter_classname="TTree", cycle=False)[0]]
        for branch in tree.values():
            # The entries of fBits vary in width, and uproot fails on them too.
            if not branch.branches and "fBits" not in branch.name and Baskets.of(branch):
                found, expected = read(reference / name, branch, 7, 290), branch.array()[7:290]
                assert ak.array_equal(found, expected, equal_nan=True, check_parameters=False)
                compared += 1
    assert compared >= 2


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path, both_readers):
    path = write_tree(tmp_path / "a.root", rows(5))
    [source] = open_sources(path, partonic.load_analysis("rhic"), Need.WEIGHTS)
    write_tree(path, rows(5, z=0.25))
    with pytest.raises(InputError, match="a.root: has changed since it was opened"):
        source.read(0, 5)


@pytest.mark.parametrize("compression", [None, uproot.ZSTD(1)], ids=str)
def test_damage_to_any_byte_is_refused_or_stays_within_the_basket(tmp_path, compression):
    """The loops that parse a basket are compiled, and check no index by themselves."""
    path, lists = tmp_path / "a.root", ak.Array([[1.5] * (entry % 4) for entry in range(12)])
    with uproot.recreate(path, compression=compression) as file:
        tree = file.mktree("t", {"a": lists.type.content})
        tree.extend({"a": lists})
        tree.extend({"a": lists})
    with uproot.open(path) as file:
        baskets = Baskets.of(file["t/a"])
    refused = 0
    with path.open("r+b", buffering=0) as file:
        for at in range(baskets.positions[0], baskets.positions[0] + baskets.sizes[0]):
            byte = os.pread(file.fileno(), 1, at)
            os.pwrite(file.fileno(), bytes([byte[0] ^ 0x84]), at)
            try:
                found = baskets.read(file.fileno(), 0, 24)
            except ValueError, KeyError:
                refused += 1
            else:
                assert found is None or (ak.is_valid(found) and ak.all(found[12:] == lists))
            os.pwrite(file.fileno(), byte, at)
        assert refused > 48
        file.truncate(baskets.positions[1] + 20)
        with pytest.raises(EOFError):
            baskets.read(file.fileno(), 0, 24)


def test_chunks_follow_long_baskets_beside_a_large_branch_of_short_ones(monkeypatch):
    monkeypatch.setattr(tables, "LONGEST_CHUNK", 10)
    weights = SimpleNamespace(uncompressed_bytes=400, first_entries=range(1001))
    for baskets, size, leads in ((10, 200, True), (10, 2, False), (1, 200, False)):
        particles = SimpleNamespace(uncompressed_bytes=size, first_entries=range(baskets + 1))
        assert (tables._leading([weights, particles], 1000, 20) is particles) == leads
