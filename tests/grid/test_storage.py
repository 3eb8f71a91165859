import json
from pathlib import Path

import hist
import numpy as np
import pytest
import uhi.io.uproot
import uproot
from builders import rhic, rows, signed_toy_pairs, toy_pairs, write_tree

import partonic
from partonic import InputError

STORED = Path(__file__).parents[1] / "stored"


def assert_same_sums(first, second):
    assert first.summary()["mean"] == pytest.approx(second.summary()["mean"])
    assert dict(first.outside) == pytest.approx(dict(second.outside))
    np.testing.assert_array_equal(first.sums.pairs, second.sums.pairs)
    np.testing.assert_allclose(first.sums.cells.moments, second.sums.cells.moments)
    for kind in ("views", "distributions"):
        mine, theirs = getattr(first.sums, kind), getattr(second.sums, kind)
        assert mine.keys() == theirs.keys()
        for key in mine:
            np.testing.assert_allclose(mine[key].moments, theirs[key].moments)


@pytest.fixture
def halves(tmp_path):
    return [write_tree(tmp_path / f"{seed}.root", signed_toy_pairs(200, seed)) for seed in (1, 2)]


def test_a_grid_opens_again_whole(halves, tmp_path):
    grid = partonic.fill_grid(halves, "rhic", tmp_path / "grid.root", distributions=True)
    loaded = partonic.load_grid(tmp_path / "grid.root")
    assert_same_sums(loaded, grid)
    assert (loaded.analysis, loaded.cutflow) == (grid.analysis, grid.cutflow)
    assert loaded.provenance == grid.provenance


def test_the_file_serves_other_readers(halves, tmp_path):
    grid = partonic.fill_grid(halves, "rhic")
    partonic.save_grid(grid, tmp_path / "grid.root")
    with uproot.open(tmp_path / "grid.root") as file:
        stored = hist.Hist(uhi.io.uproot.read(file, "cross_section"))
        assert stored.axes.name == grid.cross_section.axes.name
        np.testing.assert_array_equal(stored.view(), grid.cross_section.view())
        assert [file[key].classname for key in ("cells", "views/z", "views/z_vs_hadron_pt")] == [
            "TTree",
            "TH1D",
            "TH2D",
        ]
        cells = file["cells"].arrays(library="np")
    index = tuple(cells[f"bin_{name}"] for name in stored.axes.name)
    np.testing.assert_array_equal(cells["cross_section"], stored.values()[index])
    np.testing.assert_array_equal(cells["mean_z"], grid.mean("z").values()[index])


def test_grids_add(halves, tmp_path):
    paths = [tmp_path / "first.root", tmp_path / "second.root"]
    first, second = (partonic.fill_grid(a, "rhic", b) for a, b in zip(halves, paths, strict=True))
    together = partonic.fill_grid(halves, "rhic")
    assert_same_sums(first + second, together)
    assert_same_sums(partonic.fill_grid(paths, "rhic"), together)
    with pytest.raises(InputError, match="count twice"):
        first + together
    with pytest.raises(InputError, match="differ in cuts"):
        first + partonic.fill_grid(halves[1], rhic(cuts={"hard": "hadron_pt > 3"}))
    with pytest.raises(InputError, match=r"first\.root: was filled with other beams"):
        partonic.fill_grid(paths, "lhc")
    with pytest.raises(InputError, match="is a grid, but events are needed"):
        partonic.fit(paths[0], "rhic")


def test_files_that_are_no_readable_grid(tmp_path):
    events = write_tree(tmp_path / "events.root", rows(1))
    with pytest.raises(InputError, match="not a partonic grid"):
        partonic.load_grid(events)
    with uproot.recreate(tmp_path / "future.root") as file:
        file["partonic_grid"] = json.dumps({"format": "partonic-grid", "format_version": 99})
    with pytest.raises(InputError, match="newer grid format 99"):
        partonic.load_grid(tmp_path / "future.root")
    partonic.fill_grid(events, "rhic", tmp_path / "merged.root")
    with uproot.update(tmp_path / "merged.root") as file:
        file.mktree("cells", {"pairs": np.zeros(30_000, int)})
    with pytest.raises(InputError, match="hadd"):
        partonic.load_grid(tmp_path / "merged.root")


def test_format_1_still_opens():
    """Events 1, 1, 2, 2 with the weights 100, −99, 50, −47 and z = 0.5, in one cell."""
    grid = partonic.load_grid(STORED / "grid_v1.root")
    for histogram in (grid.cross_section, grid.view("x1", "z"), grid.distribution("z")):
        assert (histogram.sum().value, histogram.sum().variance) == (4, 10)
    assert np.nanmax(grid.mean("z").values()) == 0.5
    assert grid.cutflow.pairs.count == 4


def test_format_2_still_opens():
    """`toy_pairs(20, seed)` with the seeds 1 and 2, as samples of 1000 and 5 pb."""
    grid = partonic.load_grid(STORED / "grid_v2.root")
    samples = {row["name"]: row["sum_weights"] for row in grid.summary()["samples"]}
    assert samples == pytest.approx({"soft": 1000, "hard": 5})
    assert grid.cross_section.sum().value == pytest.approx(1005)
    assert len(grid.marks.marks) == grid.cutflow.pairs.count == 40


def test_format_3_still_opens():
    """`toy_pairs(30, 1)`, with the weights w z and 2 w as an envelope, and photon_pt ± 10%."""
    grid, table = partonic.load_grid(STORED / "grid_v3.root"), toy_pairs(30, 1)
    spectrum = grid.spectrum("photon_pt")

    def binned(weight, factor=1.0):
        return np.histogram(factor * table["photon_pt"], [5, 10, 15], weights=weight)[0]

    weight = table["weight"]
    members = np.array([binned(weight), binned(weight * table["z"]), binned(2 * weight)])
    shifts = {
        "shower": np.ptp(members, axis=0) / 2,
        "energy": (binned(weight, 1.1) - binned(weight, 0.9)) / 2,
    }
    np.testing.assert_allclose(spectrum.values, members[0])
    for name, shift in shifts.items():
        np.testing.assert_allclose(spectrum.covariance[name], np.outer(shift, shift))
    in_cells = grid.varied_cross_section("shower").project("photon_pt", "member").values()
    np.testing.assert_allclose(in_cells, members[1:].T)


@pytest.mark.parametrize("version", [1, 2])
def test_earlier_formats_give_spectra_and_add_to_a_new_grid(version, tmp_path, caplog):
    path = STORED / f"grid_v{version}.root"
    old = partonic.load_grid(path)
    spectrum, view = old.spectrum("z"), old.view("z")
    np.testing.assert_array_equal(spectrum.values, view.values())
    np.testing.assert_allclose(spectrum.to_hist().variances(), view.variances())

    table = toy_pairs(20, 3)
    events = write_tree(tmp_path / "3.root", table | {"weight_scale_half": 2 * table["weight"]})
    added = table["weight"]
    if version == 2:
        events, added = tmp_path / "more.toml", added * 7 / added.sum()
        events.write_text('[[samples]]\nname = "more"\nfiles = "3.root"\ncross_section = 7.0')
    new = tmp_path / "new.root"
    partonic.fill_grid(events, old.analysis, new, distributions=bool(old.sums.distributions))
    partonic.fill_grid([path, new], old.analysis, tmp_path / "sum.root")
    assert "the sum lacks 'scale'" in caplog.text
    expected = view.values() + np.histogram(table["z"], view.axes[0].edges, weights=added)[0]
    np.testing.assert_allclose(
        partonic.load_grid(tmp_path / "sum.root").spectrum("z").values, expected
    )
