"""Bins that the simulation cannot support, and the bins that are suggested instead."""

import re

import awkward as ak
import numpy as np
import pytest
from builders import write_tree
from toy_detector import SIDE_BY_SIDE, TRUE_SIDE, TRUTH, changed, measured, side_by_side, toy_events

import partonic
from partonic import InputError, UnfoldSettings, Variable


def suggestion(refusal, option="--bins"):
    return [
        float(edge)
        for edge in re.search(f"{option} ([-+\\d.,e]+)", str(refusal.value))[1].split(",")
    ]


@pytest.mark.parametrize(
    ("edges", "resolution", "scale", "least"),
    [
        (np.linspace(2, 9, 41), 0.08, 1.0, 0.3),
        (np.linspace(2, 40, 77), 0.15, 1.0, 0.3),
        (np.geomspace(2, 12, 31), 0.1, 0.85, 0.3),
        (np.geomspace(2, 12, 13), 0.08, 1.0, 0.75),
        (np.linspace(0, 30, 61), 0.3, 1.0, 0.3),
    ],
)
def test_the_suggested_bins_are_accepted(measure, edges, resolution, scale, least):
    inputs = [toy_events(15_000, seed, resolution=resolution) for seed in (1, 2)]
    inputs = [ak.with_field(item, item.Tr_pt * scale, "Tr_pt") for item in inputs]
    settings = UnfoldSettings(least_stability=least)
    with pytest.raises(InputError, match="too narrow for the resolution") as refusal:
        measure(*inputs, x=Variable("hadron_pt", list(edges)), settings=settings)
    suggested = suggestion(refusal)
    assert len(suggested) > 2
    result = measure(*inputs, x=Variable("hadron_pt", suggested), settings=settings)
    assert result.review.closure is None or result.review.closure.p_value > 1e-3


def test_the_second_axis_gets_its_own_suggestion(measure):
    x = Variable("hadron_pt", [2, 3.5, 9])
    with pytest.raises(InputError, match="bins of photon_pt are too narrow") as refusal:
        measure(x=x, y=Variable("photon_pt", 40, (5, 10)))
    assert measure(
        x=x, y=Variable("photon_pt", suggestion(refusal, "--y-bins"))
    ).spectrum.values.all()


@pytest.mark.parametrize(
    ("lacking", "message", "edges"),
    [
        ([(30, 5.5, 5.5), (30, 3.5, 3.5)], "2 < hadron_pt < 3 has data but next to no", [3, 5, 6]),
        (
            [(30, 2.5, 2.5), (30, 4.5, 4.5), (30, 3.5, 3.5), (1, 5.5, 5.5)],
            "next to no",
            [2, 3, 4, 5],
        ),
        (
            [(30, 2.5, 2.5), (30, 5.5, 5.5), (30, 3.5, None), (9, None, 3.5)],
            "next to no",
            [2, 5, 6],
        ),
    ],
)
def test_data_without_simulation_are_refused(lacking, message, edges):
    data = ak.Array(measured(*((40, pt) for pt in (2.5, 3.5, 4.5, 5.5))))

    def run(bins):
        x, simulation = Variable("hadron_pt", bins), ak.Array(side_by_side(*lacking))
        return partonic.measure_spectrum(data, simulation, SIDE_BY_SIDE, TRUE_SIDE, x)

    with pytest.raises(InputError, match=message) as refusal:
        run([2, 3, 4, 5, 6])
    assert suggestion(refusal) == edges
    assert run(edges).spectrum.values.all()


def test_a_truth_that_matches_nothing_is_refused(measure):
    with pytest.raises(InputError, match="almost no pair.*has a match"):
        measure(
            truth=changed(TRUTH, {"photon_phi": "GenPh_phi + 1", "hadron_phi": "GenTr_phi + 1"})
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": Variable("reco_z", [0, 1])}, "together with -m MODEL"),
        ({"x": Variable("z", [0, 1])}, "has no true z"),
        ({"true_y": "z"}, "needs a second variable"),
        ({"y": Variable("photon_pt", 100)}, "at most 500 bins"),
        ({"x": Variable("hadron_pt", [100, 200])}, "no pair in the bins"),
    ],
)
def test_requests_that_make_no_sense_are_refused(measure, options, message):
    with pytest.raises(InputError, match=message):
        measure(**options)


def test_data_that_are_in_the_simulation_are_pointed_out(measure, tmp_path, simulation, caplog):
    path = write_tree(
        tmp_path / "both.root", {name: simulation[name] for name in simulation.fields}
    )
    found, truth = (
        measure(path, path),
        partonic.fill_histogram(path, TRUTH, Variable("hadron_pt", [2, 2.5])),
    )
    assert found.spectrum.values[0] == pytest.approx(truth.values[0])
    assert "The data are also in the simulation" in caplog.text
