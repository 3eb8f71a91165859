"""Folding, and the file of a response."""

from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from numpy.testing import assert_allclose
from toy_detector import (
    DETECTOR,
    EDGES,
    SIDE_BY_SIDE,
    TRUE_SIDE,
    TRUTH,
    changed,
    measured,
    side_by_side,
)

import partonic
from partonic import InputError, UnfoldSettings, Variable
from partonic.measure.storage import write_response

X = Variable("hadron_pt", EDGES)
TWO_BINS = Variable("hadron_pt", [2, 4, 6])


def spectrum_of(*rows):
    return partonic.fill_histogram(ak.Array(measured(*rows)), SIDE_BY_SIDE, TWO_BINS)


@pytest.mark.parametrize("as_yield", [False, True])
def test_the_simulations_truth_folds_to_its_detector_level(simulation, per_trigger, as_yield):
    true, found = (
        partonic.fill_histogram(simulation, level, X, per_trigger=as_yield)
        for level in (TRUTH, DETECTOR)
    )
    assert_allclose(partonic.fold_spectrum(true, per_trigger.response).values, found.values)


def test_folding_undoes_an_unfolding_without_regularisation(measure):
    result = measure(settings=UnfoldSettings(strength=0), luminosity=3.0)
    folded = partonic.fold_spectrum(result.spectrum, result.response)
    assert folded.unit == "pb"
    assert_allclose(folded.values, result.detector_level.values)
    assert_allclose(folded.errors("statistical"), result.detector_level.errors("statistical"))


def test_a_bin_with_nothing_but_fakes_keeps_them():
    """They follow the simulation's fakes per matched pair, over all bins."""
    simulation = ak.Array(side_by_side((80, 3.0, 3.0), (80, None, 3.0), (20, 5.0, None)))
    data = ak.Array(measured((40, 3.0), (10, 5.0)))
    response = partonic.measure_spectrum(
        data, simulation, SIDE_BY_SIDE, TRUE_SIDE, TWO_BINS
    ).response
    folded = partonic.fold_spectrum(spectrum_of((80, 3.0)), response)
    assert_allclose(folded.values, [40, 10])
    assert_allclose(folded.errors("response_simulation")[1], 10 * (1 / 20 + 1 / 160) ** 0.5)
    with pytest.raises(InputError, match="simulation is empty in the bin 4 < hadron_pt < 6"):
        partonic.fold_spectrum(spectrum_of((80, 3.0), (1, 5.0)), response)


def test_a_saved_response_folds_alike(measure, simulation, tmp_path):
    config = changed(DETECTOR, variations={"tracks": {"up": {"hadron_pt": "1.02 * Tr_pt"}}})
    response, true = measure(config=config).response, partonic.fill_histogram(simulation, TRUTH, X)
    write_response(response, path := tmp_path / "response.json")
    partonic.fold_spectrum(true, tmp_path, tmp_path / "folded.json")
    loaded, expected = (
        partonic.load_spectrum(tmp_path / "folded.json"),
        partonic.fold_spectrum(true, response),
    )
    assert loaded.sources == ("statistical", "response_simulation", "response_tracks")
    assert_allclose(loaded.values, expected.values)
    assert_allclose(loaded.covariance["total"], expected.covariance["total"])
    shifted = partonic.fill_histogram(simulation, config, X).members("tracks")["up"]
    assert_allclose(loaded.members("response_tracks")["up"], shifted)
    path.write_text(path.read_text().replace("hadron_pt", "photon_pt"))
    with pytest.raises(InputError, match="damaged or edited"):
        partonic.load_response(path)


def test_a_response_of_format_1_still_opens():
    """In the first bin, 80 true pairs stay and 20 move. In the second, 50 of 100 are lost."""
    response = partonic.load_response(Path(__file__).parents[1] / "stored/response_v1.json")
    assert_allclose(response.matrix, [[0.8, 0], [0.2, 0.5]])
    folded = partonic.fold_spectrum(spectrum_of((1, 3.0)), response)
    assert_allclose(folded.covariance["response_simulation"], 0.0016 * np.array([[1, -1], [-1, 1]]))
    assert_allclose(folded.members("response_efficiency")["up"], [0.88, 0.22])


def test_what_cannot_be_folded_is_refused(simulation, result):
    true = partonic.fill_histogram(simulation, TRUTH, X)
    yields = partonic.fill_histogram(simulation, TRUTH, X, per_trigger=True)
    for prediction in (true.normalised(), true / true, yields):
        with pytest.raises(InputError, match="cannot be folded"):
            partonic.fold_spectrum(prediction, result.response)
    with pytest.raises(InputError, match="other bins"):
        partonic.fold_spectrum(true.rebin(2), result.response)
