import awkward as ak
import numpy as np
import pytest
import uproot
from builders import particle_list, random_events, rhic, rows, write_tree

import partonic
from partonic import InputError


def count(inputs, config="rhic"):
    return len(partonic.select(inputs, config))


@pytest.mark.parametrize(
    "name", ["a.root.1", "a.ROOT", "a:b.root", "a.root:b.root", "a b.root", "é.root", "a[1].root"]
)
def test_odd_file_names_open(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_tree(tmp_path / name, rows(3))
    assert count(name) == count(f"{name}:events") == count(tmp_path / name) == 3
    partonic.fill_grid(name, "rhic", f"grid {name}")
    assert partonic.load_grid(f"grid {name}").cutflow.entries == 3


def test_globs_and_trees_in_folders(tmp_path):
    for n in (1, 2):
        write_tree(tmp_path / f"{n}.root", rows(n), name="analysis/pairs")
    assert count(f"{tmp_path}/*.root") == count(f"{tmp_path}/*.root:analysis/pairs") == 3


def test_only_the_newest_cycle_is_read(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        for n in (3, 5):
            file.mktree("t", rows(n))
    assert uproot.open(tmp_path / "a.root").keys() == ["t;1", "t;2"]
    assert count(tmp_path / "a.root") == 5


def test_the_one_tree_that_fits_is_found(tmp_path):
    path = tmp_path / "a.root"
    with uproot.recreate(path) as file:
        file.mktree("runs", {"n": np.arange(2)})
        file.mktree("nominal", rows(3))
    assert count(path) == 3
    with uproot.update(path) as file:
        file.mktree("shifted", rows(4))
    with pytest.raises(InputError, match="several trees fit: nominal, shifted"):
        count(path)
    assert count(path, rhic(input={"tree": "shifted"})) == 4
    with pytest.raises(InputError, match="no tree 'nominl'. Did you mean 'nominal'"):
        count(f"{path}:nominl")


@pytest.mark.parametrize("chunk_size", [None, 7])
def test_rntuple_and_memory_read_like_a_ttree(tmp_path, chunk_size):
    columns = particle_list(random_events(90, 1), event=np.arange(90) // 3)
    with uproot.recreate(tmp_path / "rntuple.root") as file:
        file.mkrntuple("events", ak.Array(columns)[:40]).extend(ak.Array(columns)[40:])
    expected = partonic.select(write_tree(tmp_path / "tree.root", columns), "rhic").tolist()
    particles = {key.removeprefix("Particle_"): v for key, v in columns.items() if key != "event"}
    nested = ak.Array({"Particle": ak.zip(particles), "event": columns["event"]})
    runner = partonic.Runner(chunk_size=chunk_size)
    assert expected
    for source in (tmp_path / "rntuple.root", nested):
        assert partonic.select(source, "rhic", runner=runner).tolist() == expected


def test_unreadable_files_are_named(tmp_path):
    good = write_tree(tmp_path / "good.root", rows(300))
    (tmp_path / "short.root").write_bytes(good.read_bytes()[:-200])
    (tmp_path / "text.root").write_text("photon_pt\n" * 100)
    (tmp_path / "zero.root").touch()
    with uproot.recreate(tmp_path / "treeless.root") as file:
        file["note"] = "nothing"
    causes = {
        "short": "cut short",
        "text": "is not a ROOT file",
        "zero": "cannot be read as a ROOT file",
        "treeless": "no TTree or RNTuple",
        "god": "no such file. Did you mean 'good.root'",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.root: .*{cause}"):
            partonic.fill_grid(
                [good, tmp_path / f"{name}.root"], "rhic", tmp_path / "out/grid.root"
            )
    assert not (tmp_path / "out").exists()


def test_a_damaged_basket_is_named(tmp_path):
    path = write_tree(tmp_path / "a.root", rows(3000))
    with uproot.open(path) as file:
        branch = file["events/photon_pt"]
        end = int(branch.member("fBasketSeek")[0] + branch.member("fBasketBytes")[0])
    data = path.read_bytes()
    path.write_bytes(data[: end - 20] + bytes(20) + data[end:])
    with pytest.raises(InputError, match=r"a\.root: cannot be read"):
        count(path)


def test_inputs_that_would_give_a_wrong_sum(tmp_path):
    plain = write_tree(tmp_path / "plain.root", rows(3))
    weighted = write_tree(tmp_path / "weighted.root", rows(3, weight=0.1))
    data = write_tree(tmp_path / "data.root", rows(3, x1=None))
    with pytest.raises(InputError, match="given twice"):
        count([plain, f"{tmp_path}/p*.root"])
    with pytest.raises(InputError, match=r"plain\.root: has no weight"):
        count([weighted, plain])
    with pytest.raises(InputError, match=r"data\.root: has no x1"):
        count([plain, data])


def test_copies_and_links_are_refused(tmp_path):
    path = write_tree(tmp_path / "a.root", rows(3))
    for again in (f"file://{path}", f"{path}:events;1"):
        with pytest.raises(InputError, match="given twice"):
            count([path, again])
    (tmp_path / "latest.root").symlink_to(path)
    with pytest.raises(InputError, match="latest.root: is a copy of"):
        count(f"{tmp_path}/*.root")
    meant = {"extends": "rhic", "input": {"checks": {"repeated_events": False}}}
    assert len(partonic.select(f"{tmp_path}/*.root", meant)) == 6
