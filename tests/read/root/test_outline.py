import awkward as ak
import numpy as np
import pytest
import uproot
from builders import rows, write_tree

import partonic
from partonic.read.root.baskets import BasketList
from partonic.read.root.files import open_root
from partonic.read.root.outline import outline_of
from partonic.read.root.tables import RootTable


def test_outlines_agree_with_uproot(reference):
    trees = 0
    for path in sorted(reference.rglob("*.root")):
        with uproot.open(path) as file:
            for name in file.keys(filter_classname="TTree"):
                if (outline := outline_of(file, name)) is None:
                    continue
                tree, trees = file[name], trees + 1
                assert outline.entries == tree.num_entries
                assert outline.weight == tree.member("fWeight")
                for full_name, branch in tree.items(full_paths=True):
                    for ours, theirs in zip(
                        outline.baskets(full_name), BasketList.of(branch), strict=True
                    ):
                        # uproot adds the last entry where the array has no room for it.
                        assert np.ravel(ours).tolist() == np.ravel(theirs)[: np.size(ours)].tolist()
    assert trees > 25


def read(path):
    with open_root(str(path)) as directory:
        table = RootTable(str(path), directory, "events")
    with table.reader() as read:
        return {name: read(name, 0, table.origin.entries) for name in table.columns}


def test_files_that_differ_only_in_a_type_or_a_name_are_each_read_as_written(tmp_path):
    numbers, long_name = np.array([3, 200, 0, 7]), "a" * 300
    kinds = ["u1", "i1", "u4", "i4", "f4", "i8", "f8"]
    contents = [{"a": (-numbers).astype(kind)} for kind in kinds]
    contents += [{"b": numbers}, {long_name: numbers}, {"a": numbers.reshape(2, 2)}]
    contents += [{"a": ak.unflatten(numbers.astype(kind), [1, 0, 3])} for kind in ("f4", "i4")]
    for index, columns in enumerate(2 * contents):
        found = read(write_tree(tmp_path / f"{index}.root", columns))
        for name, values in columns.items():
            assert ak.array_equal(found[name], values)


def test_uproot_builds_only_the_first_of_the_trees_that_are_alike(tmp_path, monkeypatch):
    paths = [write_tree(tmp_path / f"{n}.root", rows(n, weight=float(n))) for n in (2, 3, 4)]
    partonic.fill_grid(paths[0], "rhic")
    monkeypatch.delattr(uproot.models.TTree.Model_TTree_v20, "read_members")
    assert partonic.fill_grid(paths, "rhic").sums.overall.weight == pytest.approx(4 + 9 + 16)
