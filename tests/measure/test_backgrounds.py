"""Backgrounds, the luminosity and yields per trigger, in closed form."""

import awkward as ak
import numpy as np
import pytest
from builders import write_tree
from numpy.testing import assert_allclose
from toy_detector import (
    DETECTOR,
    SIDE_BY_SIDE,
    TRUE_SIDE,
    TRUTH,
    changed,
    measured,
    side_by_side,
)

import partonic
from partonic import InputError, Purity, SimulatedBackground, UnfoldSettings, Variable

X = Variable("hadron_pt", [2, 4, 6])
# Half of the truth is found, always in its own bin.
ROWS = [(50, found, true) for true in (3.0, 5.0) for found in (true, None)]


def of_tables(config=SIDE_BY_SIDE, data=None, **options):
    data = data or measured((100, 3.0), (60, 5.0))
    inputs = ak.Array(data), ak.Array(side_by_side(*ROWS, weight=1.0))
    return partonic.measure_spectrum(*inputs, config, TRUE_SIDE, X, **options)


def test_a_simulated_background_with_a_scale():
    background = SimulatedBackground(ak.Array(measured((40, 3.0), (20, 5.0))), 0.5, 0.1)
    result = of_tables(backgrounds=background)
    assert_allclose([result.background, result.spectrum.values], [[20, 10], [160, 100]])
    expected = 4 * (np.diag([10, 5]) + np.outer([2, 1], [2, 1]))
    assert_allclose(result.spectrum.covariance["background"], expected)
    assert_allclose(result.spectrum.covariance["statistical"], np.diag([400, 240]), atol=1e-9)


@pytest.fixture
def in_pb(tmp_path):
    write_tree(tmp_path / "other.root", measured((40, 3.0), (20, 5.0), weight=7.0))
    (path := tmp_path / "other.toml").write_text(
        '[[samples]]\nfiles = "other.root"\ncross_section = 3.0'
    )
    return SimulatedBackground(path)


def test_the_luminosity_scales_a_background_and_its_error_follows(in_pb):
    spectrum = of_tables(backgrounds=[in_pb], luminosity=10.0, luminosity_error=0.02).spectrum
    assert_allclose(spectrum.values, [16, 10])
    # In σ = 2 (N/L − σ_background), only the data's term depends on L.
    assert_allclose(spectrum.covariance["luminosity"], np.outer([0.4, 0.24], [0.4, 0.24]))


def test_a_detectors_variation_moves_the_background_with_the_response(in_pb):
    variations = {
        "efficiency": {"up": "1.25 * weight"},
        "pdf": {"weights": ["2 * weight", "weight"], "combine": "envelope"},
    }
    config = changed(SIDE_BY_SIDE, variations=variations)
    spectrum = of_tables(config, backgrounds=in_pb, luminosity=10.0).spectrum
    expected = (np.array([100, 60]) - 1.25 * np.array([20, 10])) / (0.5 * 1.25) / 10
    assert_allclose(spectrum.members("efficiency")["up"], expected)
    assert_allclose(spectrum.errors("pdf"), 0, atol=1e-9)


def test_a_negative_bin_stays_negative_and_bayes_refuses_it():
    background = SimulatedBackground(ak.Array(measured((10, 3.0), (70, 5.0))), 1.0)
    assert_allclose(of_tables(backgrounds=background).spectrum.values, [180, -20])
    with pytest.raises(InputError, match="4 < hadron_pt < 6 is negative.*least-squares"):
        of_tables(backgrounds=background, settings=UnfoldSettings("bayes"))


@pytest.mark.parametrize("method", ["least-squares", "bayes"])
def test_an_empty_bin_has_an_error(method):
    spectrum = of_tables(data=measured((100, 3.0)), settings=UnfoldSettings(method)).spectrum
    assert_allclose(spectrum.values, [200, 0], atol=1e-9)
    assert_allclose(spectrum.errors("statistical"), [20, 2])


def test_a_purity_for_each_bin():
    spectrum = of_tables(purity=Purity([0.8, 0.5], [0.02, 0.1])).spectrum
    assert_allclose(spectrum.values, [160, 60])
    assert_allclose(spectrum.errors("statistical"), [16, 60**0.5])
    assert_allclose(spectrum.covariance["background"], np.outer([4, 12], [4, 12]))


def test_a_control_region_gives_the_shape_of_the_false_pairs():
    rows = (100, 3.0), (60, 5.0), (10, 3.0), (30, 5.0)
    data = ak.Array(measured(*rows, cone=np.repeat([0.0, 2.0], [160, 40])))
    simulation = ak.Array(side_by_side(*ROWS, cone=0.0))
    config = changed(SIDE_BY_SIDE, cuts={"isolated": "cone < 1"})

    def run(**options):
        purity = Purity(0.75, control={"cuts": {"isolated": "cone > 1"}}, **options)
        return partonic.measure_spectrum(data, simulation, config, TRUE_SIDE, X, purity=purity)

    assert_allclose(run(of="pairs").spectrum.values, [2 * (100 - 10), 2 * (60 - 30)])
    with pytest.raises(InputError, match="pair table.*--purity-of pairs"):
        run()


def triggers(*kinds):
    """Each kind of event has its count, the photon's pT, its isolation and the hadrons' pT."""
    events = [
        {"Ph_pt": [pt], "Ph_eta": [0.0], "Ph_phi": [0.0], "Ph_isolated": [isolated]}
        | {"Tr_pt": hadrons, "Tr_eta": [0.1] * len(hadrons), "Tr_phi": [3.0] * len(hadrons)}
        for count, pt, isolated, hadrons in kinds
        for _ in range(count)
    ]
    return ak.Array(events)


def of_triggers(data, **options):
    """The detector finds 4 in 5 photons, and half of the hadrons."""
    true = triggers((50, 8.0, 1, [3.0, 5.0]))
    found = triggers((20, 8.0, 1, [3.0]), (20, 8.0, 1, [5.0]), (10, 1.0, 1, []))
    columns = {k: found[k] for k in found.fields} | {f"Gen{k}": true[k] for k in true.fields}
    config = changed(DETECTOR, {"photon_isolated": "Ph_isolated"}, objects={})
    return partonic.measure_spectrum(data, ak.Array(columns), config, TRUTH, X, **options)


def test_a_yield_per_trigger_has_binomial_errors_and_no_error_of_the_luminosity():
    data = triggers((30, 8.0, 1, [3.0]), (10, 8.0, 1, [5.0]), (60, 8.0, 1, []))
    result = of_triggers(data, per_trigger=True, luminosity=2.0, luminosity_error=0.1)
    assert result.spectrum.unit == "per trigger"
    assert_allclose(
        [result.detector_level.values, result.spectrum.values], [[0.3, 0.1], [0.6, 0.2]]
    )
    multinomial = (np.diag([0.3, 0.1]) - np.outer([0.3, 0.1], [0.3, 0.1])) / 100
    assert_allclose(result.spectrum.covariance["statistical"], 4 * multinomial)
    assert_allclose(result.spectrum.errors("luminosity"), 0, atol=1e-12)


def test_a_control_region_gives_the_pairs_of_each_false_trigger():
    soft = (30, 6.0, 1, [3.0]), (10, 6.0, 1, [5.0]), (60, 6.0, 1, [])
    hard = (20, 9.0, 1, [3.0, 5.0]), (30, 9.0, 1, [])
    false = (8, 6.0, 0, [3.0]), (12, 6.0, 0, []), (5, 9.0, 0, [5.0]), (5, 9.0, 0, [])
    data = triggers(*soft, *hard, *false)
    control = {"input": {"branches": {"photon_isolated": "Ph_isolated == 0"}}}
    purity = Purity([0.7, 0.8], control=control, variable=Variable("photon_pt", [5, 7, 15]))
    # 30 soft triggers are false, with 0.4 pairs each, and 10 hard ones with 0.5.
    pairs = np.array([50 - 12, 30 - 5])
    assert_allclose(of_triggers(data, purity=purity).spectrum.values, pairs / 0.4)
    yields = of_triggers(data, purity=purity, per_trigger=True).spectrum
    assert_allclose(yields.values, 2 * pairs / 110)
    with pytest.raises(InputError, match="control region is empty for the purity number 2"):
        of_triggers(triggers(*soft, *hard, *false[:2]), purity=purity)
    narrow = Purity([0.7, 0.8], control=control, variable=Variable("photon_pt", [5, 7, 8]))
    with pytest.raises(InputError, match="do not hold all selected data"):
        of_triggers(data, purity=narrow)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"luminosity": 0.0}, "must be positive"),
        ({"luminosity_error": 0.1}, "needs a luminosity"),
        ({"luminosity": 1.0, "luminosity_error": 3.0}, "such as 0.03"),
        ({"purity": Purity([0.5, 0.6, 0.7])}, "3 purities for 2 bins"),
        (
            {"backgrounds": SimulatedBackground(ak.Array(measured((5, 3.0)))), "luminosity": 1.0},
            "needs a luminosity and a cross section",
        ),
        (
            {"backgrounds": SimulatedBackground(ak.Array(measured((50, 3.0))), 10.0)},
            "nothing is left of the data",
        ),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        of_tables(**options)


def test_a_control_region_needs_no_weight_that_the_data_lack():
    rows = (100, 3.0), (60, 5.0), (10, 3.0), (30, 5.0)
    data = ak.Array(measured(*rows, cone=np.repeat([0.0, 2.0], [160, 40])))
    simulation = ak.Array(side_by_side(*ROWS, cone=0.0, genWeight=3.0))
    config = changed(SIDE_BY_SIDE, {"weight": "genWeight"}, cuts={"isolated": "cone < 1"})
    purity = Purity(0.75, control=config | {"cuts": {"isolated": "cone > 1"}}, of="pairs")
    result = partonic.measure_spectrum(data, simulation, config, TRUE_SIDE, X, purity=purity)
    assert_allclose(result.spectrum.values, [180, 60])
