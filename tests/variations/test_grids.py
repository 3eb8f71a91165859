"""A grid's spectra and varied cells, against the events and a plain loop."""

import awkward as ak
import numpy as np
import pytest
from builders import rhic, write_tree
from plain_loops import bin_of, covariance_by_event
from varied_events import as_lists, assert_close, assert_same_spectra, bins_of, varied_pairs

import partonic
from partonic import InputError, Runner

VARIATIONS = {
    "energy": {"up": {"photon_pt": "1.05 * photon_pt"}, "down": {"photon_pt": "0.9 * photon_pt"}},
    "pdf": {"weights": "weight * ratios[1:]", "combine": "hessian", "confidence": 90},
    "one": {"up": "w_up"},
}
BINS = {"photon_pt": 4, "hadron_pt": 5, "photon_eta": 1, "hadron_eta": 1, "cos_dphi": 1}
CONFIG = rhic(variations=VARIATIONS, observables={k: {"bins": n} for k, n in BINS.items()})
TABLES = [varied_pairs(300, seed) for seed in (1, 2)]
for own in TABLES:  # as in real events, whose rows share the photon
    own["photon_eta"] = own["photon_eta"][np.searchsorted(own["event"], own["event"])]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    return [write_tree(folder / f"{i}.root", as_lists(table)) for i, table in enumerate(TABLES)]


@pytest.fixture(scope="module")
def grids(files):
    paths = [file.with_suffix(".grid.root") for file in files]
    for file, path in zip(files, paths, strict=True):
        partonic.fill_grid(file, CONFIG, path, runner=Runner(1, chunk_size=130))
    return paths


def cells_by_loop(table, weights):
    cells = np.zeros((6, 7))
    for photon, hadron, weight in zip(table["photon_pt"], table["hadron_pt"], weights, strict=True):
        at = bin_of(photon, np.linspace(5, 15, 5)), bin_of(hadron, np.linspace(2, 15, 6))
        cells[at] += weight
    return cells[1:-1, 1:-1]


def test_saved_and_added_grids_equal_the_events(files, grids, tmp_path):
    added = partonic.load_grid(grids[0]) + partonic.load_grid(grids[1])
    partonic.save_grid(added, tmp_path / "sum.root")
    names = ("hadron_pt", "photon_eta", "z")
    expected = partonic.fill_spectra(files, CONFIG, {name: name for name in names})
    for grid in (
        partonic.fill_grid(files, CONFIG),
        added,
        partonic.load_grid(tmp_path / "sum.root"),
    ):
        for name in names:
            assert_same_spectra(grid.spectrum(name), expected[name])
        for variation, member, change in (
            ("pdf", "4", lambda t: cells_by_loop(t, t["weight"] * t["ratios"][:, 4])),
            ("one", "up", lambda t: cells_by_loop(t, t["w_up"])),
            (
                "energy",
                "down",
                lambda t: cells_by_loop(t | {"photon_pt": 0.9 * t["photon_pt"]}, t["weight"]),
            ),
        ):
            cells = grid.varied_cross_section(variation)[{"member": member}]
            assert_close(cells.values().squeeze(), sum(map(change, TABLES)))
    assert_same_spectra(partonic.fill_histogram(grids, None, "z"), expected["z"])
    edges = expected["z"].edges
    matrices = [
        covariance_by_event(bins_of(table, "z", edges), table["event"], table["weight"], 60)
        for table in TABLES
    ]
    assert_close(added.spectrum("z").covariance["statistical"], np.sum(matrices, axis=0))


def test_pooled_grids_equal_pooled_events(files):
    config = CONFIG | {"input": {"normalisation": "mean"}}
    first, second = (partonic.fill_grid(file, config) for file in files)
    assert_same_spectra((first + second).spectrum("z"), partonic.fill_histogram(files, config, "z"))


def test_the_grid_of_an_empty_file_adds_nothing(grids, tmp_path):
    columns = {name: values[:0] for name, values in as_lists(TABLES[0]).items()}
    empty = tmp_path / "grid.root"
    partonic.fill_grid(write_tree(tmp_path / "empty.root", columns), CONFIG, empty)
    expected = partonic.load_grid(grids[0]).spectrum("z")
    for paths in ([empty, grids[0]], [grids[0], empty]):
        assert_same_spectra(partonic.fill_grid(paths, CONFIG).spectrum("z"), expected)


def test_a_grid_cannot_follow_other_variations(grids):
    grid = partonic.load_grid(grids[0])
    for variations, cause in (
        ({"new": {"up": "w_down"}}, "lacks the variation 'new'"),
        ({"one": {"up": "w_down"}}, "another definition of the variation 'one'"),
        ({"pdf": VARIATIONS["pdf"] | {"confidence": 68}}, "definition of the variation 'pdf'"),
    ):
        with pytest.raises(InputError, match=cause):
            partonic.fill_grid(grids, CONFIG | {"variations": variations})
    with pytest.raises(InputError, match="only one of them has the variation 'pdf'"):
        grid + partonic.fill_grid(ak.Array(TABLES[1]), CONFIG | {"variations": {}})


def test_views_of_one_grid_do_not_pass_for_independent(files, grids):
    grid = partonic.load_grid(grids[0])
    both, alone = grid.spectrum("photon_pt", "hadron_pt"), grid.spectrum("photon_pt")
    filled = partonic.fill_histogram(files[0], CONFIG, "photon_pt", "hadron_pt")
    assert_close(both.errors(), filled.errors("statistical"))
    for above in (both[:, 1], filled[:, 1], grid.spectrum("hadron_pt").total()):
        with pytest.raises(InputError, match="common origin"):
            alone / above
