import math

import awkward as ak
import numpy as np
import plain_loops
import pytest
from builders import rows, toy_pairs, write_tree

import partonic


def grid_of(columns, **options):
    return partonic.fill_grid(ak.Array(columns), "rhic", **options)


def only_cell(grid, histogram):
    [cell] = np.argwhere(grid.sums.pairs)
    return histogram[tuple(cell.tolist())]


@pytest.mark.parametrize("chunk_size", [1, 2, 3, 4])
def test_variance_is_by_events(chunk_size):
    columns = rows(4, event=[1, 1, 2, 2], weight=[100, -99, 50, -47])
    grid = grid_of(columns, runner=partonic.Runner(chunk_size=chunk_size))
    cell = only_cell(grid, grid.cross_section)
    assert (cell.value, cell.variance) == (4, 10)
    assert grid.summary()["sum_weights_error"] == math.sqrt(10)


def test_views_are_filled_from_events():
    grid = grid_of(rows(2, event=1, weight=[100, -99], photon_eta=[-0.3, 0.3]))
    assert grid.cross_section.project("photon_pt").sum().variance == 19801
    assert grid.view("photon_pt").sum().variance == 1
    assert grid.view("z", "photon_pt").sum().variance == 1
    assert grid.view("z", "photon_pt").axes.name == ("z", "photon_pt")


def test_a_mean_survives_a_running_weight_of_zero():
    grid = grid_of(rows(3, z=[1.0, 2.0, 3.0], weight=[1, -1, 1]))
    assert only_cell(grid, grid.mean("z")).value == grid.summary()["mean"]["z"] == 2


def test_a_mean_without_net_weight_is_undefined():
    grid = grid_of(rows(2, z=[0.2, 0.3], weight=[1, -1]))
    assert np.isnan(grid.mean("z").values()).all()


def test_single_precision_weights_add_in_double():
    grid = grid_of(rows(4, weight=np.array([2**24, 1, 1, -(2**24)], np.float32)))
    assert grid.cutflow.pairs.sum_weights == grid.cross_section.sum().value == 2


def test_events_do_not_continue_into_the_next_file(tmp_path):
    files = [write_tree(tmp_path / name, rows(1, event=1, weight=3.0)) for name in "ab"]
    assert partonic.fill_grid(files, "rhic").cutflow.pairs.variance == 18


def test_outermost_edges_are_inside_and_the_rest_is_reported():
    edge = rows(2, photon_pt=15.0, photon_eta=0.35, hadron_eta=-0.35, hadron_phi=math.pi)
    grid = grid_of(edge | {"hadron_pt": [15.0, 15.01], "weight": [1.0, 5.0]})
    assert grid.cross_section[9, 9, 4, 0, 0].value == grid.cross_section.sum().value == 1
    assert (grid.outside.count, grid.outside.sum_weights) == (1, 5)
    assert grid.summary()["sum_weights"] == grid.view("hadron_pt").sum(flow=True).value == 6


def test_cells_agree_with_a_plain_loop():
    n, rng = 3000, np.random.default_rng(0)
    table = toy_pairs(n, 4) | {"weight": rng.normal(1, 2, n), "event": np.arange(n) // 500}
    grid = grid_of(table, distributions=True)
    cosine = np.cos(table["hadron_phi"] - table["photon_phi"])
    cells = [
        (
            int(table["photon_pt"][i] - 5),
            int((table["hadron_pt"][i] - 2) / 1.3),
            int((table["photon_eta"][i] + 0.35) / 0.14),
            int((table["hadron_eta"][i] + 0.35) / 0.14),
            int((cosine[i] + 1) / (math.cos(2) + 1) * 6),
        )
        for i in range(n)
    ]

    def sums(bins, values=1.0):
        return plain_loops.sums_by_event(bins, table["event"], table["weight"] * values)

    expected, view = sums(cells), np.asarray(grid.cross_section.view())
    assert np.count_nonzero(view["value"]) == len(expected)
    np.testing.assert_allclose([view[cell].tolist() for cell in expected], list(expected.values()))
    for name, values in (("x2", table["x2"]), ("cos_dphi", cosine)):
        means, totals = grid.mean(name).values(), sums(cells, values)
        np.testing.assert_allclose(
            [means[cell] for cell in expected], [totals[c][0] / expected[c][0] for c in expected]
        )
    in_z = sums([(*c, 1 + min(int(z * 40), 60)) for c, z in zip(cells, table["z"], strict=True)])
    view = np.asarray(grid.distribution("z").view(flow=True))
    np.testing.assert_allclose([view[key].tolist() for key in in_z], list(in_z.values()))


def test_data_without_truth_fill_a_grid():
    grid = grid_of(rows(3, x1=None, x2=None, z=None))
    assert (grid.cross_section.sum().value, grid.summary()["mean"]) == (3, {})
