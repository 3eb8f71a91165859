"""Conditions, models and saved spectra as the curves of a figure."""

import json

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import particle_list, rhic, signed_toy_pairs, write_tree
from typer.testing import CliRunner

import partonic
from partonic import InputError, Variable
from partonic.cli.main import app

EDGES = [0.2, 0.3, 0.5, 1.0]
BINS = "--bins", "0.2,0.3,0.5,1"
Z = Variable("z", EDGES)


@pytest.fixture(scope="module")
def table():
    table = signed_toy_pairs(400, 5)
    weight = table["weight"]
    return table | {"weight_scale_half": 1.2 * weight, "weight_scale_double": 0.9 * weight}


@pytest.fixture(scope="module")
def ntuple(table, tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("curves") / "signed.root", table)


@pytest.fixture(scope="module")
def saved(ntuple):
    path = ntuple.with_name("saved.json")
    partonic.save_spectrum(partonic.fill_histogram(ntuple, "rhic", Z), path)
    return path


def plot(*arguments):
    result = CliRunner().invoke(app, ["plot", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def by_event(table, values, keep=True):
    """Each event's weight in each bin."""
    bins = np.arange(400 + 1), EDGES
    return np.histogram2d(table["event"], values, bins, weights=table["weight"] * keep)[0]


def test_conditions_give_ratios_with_correlations_and_their_matrices(table, ntuple, tmp_path):
    request = ntuple, "-c", "rhic", "-x", "z", *BINS, "--where", "none", "--where", "photon_pt > 9"
    report = json.loads(
        plot("spectrum", *request, "-o", tmp_path / "z.svg", "--breakdown", "--json")
    )
    is_hard = table["photon_pt"] > 9
    below, above = by_event(table, table["z"]), by_event(table, table["z"], is_hard)
    ratio = above.sum(0) / below.sum(0)
    influence = (above - ratio * below) / below.sum(0)

    hard, found = report["curves"]["photon_pt > 9"], report["ratios"]["photon_pt > 9"]
    assert (hard["pairs"], report["curves"]["all"]["pairs"]) == (is_hard.sum(), 800)
    assert hard["sum_weights"] == pytest.approx(table["weight"][is_hard].sum())
    assert hard["relative_errors"]["scale"] == pytest.approx(0.15)
    assert found["reference"] == "all"
    np.testing.assert_allclose(found["values"], ratio)
    np.testing.assert_allclose(found["covariance"]["total"], influence.T @ influence, atol=1e-15)

    widths = np.outer(np.diff(EDGES), np.diff(EDGES))
    scale = np.outer(0.15 * below.sum(0), 0.15 * below.sum(0))
    with uproot.open(tmp_path / "z.hist.root") as file:
        assert file["z_all_covariance_total"].classname == "TH2D"
        for key, expected in {
            "z_all_covariance_statistical": below.T @ below / widths,
            "z_all_covariance_total": (below.T @ below + scale) / widths,
            "z_photon_pt_9_ratio_covariance_statistical": influence.T @ influence,
            "z_all_percent_error_scale": 15,
        }.items():
            np.testing.assert_allclose(file[key].values(), expected)
        np.testing.assert_allclose(file["z_photon_pt_9_ratio"].variances(), (influence**2).sum(0))


def test_separate_passes_claim_no_correlation(table, ntuple):
    configs = ["rhic", rhic(cuts={"hard": "photon_pt > 9"}), "rhic"]
    made = partonic.spectrum_figure(
        ntuple, configs, Z, where=[None, None, "photon_pt > 9"], labels=["all", "cut", "where"]
    )
    assert list(made.ratios) == ["where"]
    numbers, below = partonic.figure_numbers(made.figure), by_event(table, table["z"])
    for name, sums in (
        ("all", below),
        ("cut", by_event(table, table["z"], table["photon_pt"] > 9)),
    ):
        expected = (sums**2).sum(0) / below.sum(0) ** 2
        np.testing.assert_allclose(numbers[f"z_{name}_ratio"].variances(), expected)


def test_a_saved_spectrum_gives_its_variable_and_bins(table, ntuple, toy_file, tmp_path):
    path = tmp_path / "z.json"
    text = plot("spectrum", ntuple, "-c", "rhic", "-x", "z", *BINS, "-o", path)
    assert "scale error 15.0%" in " ".join(text.split())
    assert list(tmp_path.iterdir()) == [path]
    sums = by_event(table, table["z"])
    np.testing.assert_allclose(
        partonic.load_spectrum(path).covariance["statistical"], sums.T @ sums
    )

    request = toy_file, path, "-c", "rhic", "--data", "z", "-o", tmp_path / "a.svg", "--json"
    curves = json.loads(plot("spectrum", *request))["curves"]
    pairs = partonic.select(toy_file, "rhic")
    expected, _ = np.histogram(pairs.z.to_numpy(), EDGES, weights=pairs.weight.to_numpy())
    np.testing.assert_allclose(curves["toy"]["values"], expected)
    merged = partonic.spectrum_figure(path, x=Variable("z", [0.2, 0.5, 1])).spectra[""]
    np.testing.assert_allclose(merged.values, [sums[:, :2].sum(), sums[:, 2].sum()])


def test_a_saved_map_and_a_saved_ratio_can_be_drawn(table, ntuple, tmp_path):
    path = tmp_path / "map.json"
    partonic.map_figure(ntuple, "rhic", Variable("photon_pt", 2), Z, path)
    [drawn] = partonic.figure_numbers(partonic.map_figure(path).figure).values()
    halves = table["photon_pt"] < 10, table["photon_pt"] >= 10
    expected = np.array([by_event(table, table["z"], half).sum(0) for half in halves])
    np.testing.assert_allclose(drawn.values(), expected)

    edges = [-1, *EDGES[:1], 0.2 + 1e-9, *EDGES[1:]]  # with a bin that stays empty
    both = {"a": Variable("z", edges, where="photon_pt < 10"), "b": Variable("z", edges)}
    part, whole = partonic.fill_spectra(ntuple, "rhic", both).values()
    ratio = partonic.figure_numbers(partonic.spectrum_figure(part / whole).figure)["z"].values()
    np.testing.assert_allclose(ratio[1:], [np.nan, *(expected[0] / expected.sum(0))])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "z > 0.3"}, "no condition can cut"),
        ({"x": Variable("z", [0.2, 0.4, 1])}, "0.4 is no edge"),
        ({"normalise": "per-trigger"}, "does not have the unit"),
        ({"output": "both.json"}, "holds one curve, and the figure has 2"),
    ],
)
def test_what_a_saved_spectrum_refuses(ntuple, saved, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        partonic.spectrum_figure([ntuple, saved], "rhic", **options)
    assert not list(tmp_path.iterdir())


def test_a_saved_spectrum_is_not_passed_off_as_another(ntuple, saved, caplog):
    with pytest.raises(InputError, match="shows z, not x1"):
        partonic.spectrum_figure(saved, x="x1")
    with pytest.raises(InputError, match="with -x"):
        partonic.spectrum_figure(ntuple, "rhic")
    in_pb = rhic(input={"cross_section": 5.0})
    with pytest.raises(InputError, match="the unit 'share'"):
        partonic.spectrum_figure([ntuple, partonic.load_spectrum(saved).normalised()], in_pb)
    typed = {"edges": EDGES, "values": [1, 2, 3], "covariance": {"total": np.eye(3)}}
    partonic.spectrum_figure(
        [ntuple, partonic.load_spectrum(typed)], "rhic", "z", normalise="shape"
    )
    assert "different totals" in caplog.text


def test_a_curve_may_have_no_model(table, ntuple, toy_model, tmp_path):
    paths = tmp_path / "true.json", tmp_path / "reco.json"
    request = "-m", "none", "-m", toy_model, "-x", "z", "-x", "reco_z", *BINS, "--json"
    report = json.loads(plot("spectrum", ntuple, *request, "-o", paths[0], "-o", paths[1]))
    assert list(report["curves"]) == ["z", "toy_model, reco_z"]
    assert list(report["ratios"]) == ["toy_model, reco_z"]
    predicted = ak.flatten(partonic.predict(ntuple, toy_model).z).to_numpy()
    for path, name, values in zip(paths, ("z", "reco_z"), (table["z"], predicted), strict=True):
        spectrum = partonic.load_spectrum(path)
        assert spectrum.axes[0].name == name
        np.testing.assert_allclose(spectrum.values, by_event(table, values).sum(0))
    with pytest.raises(InputError, match="'sample 1' has no model"):
        partonic.spectrum_figure(ntuple, "rhic", "reco_z", model=[None, toy_model])
    with pytest.raises(InputError, match="together with -m MODEL"):
        partonic.spectrum_figure(
            ntuple, "rhic", ["reco_z", "z"], model=[toy_model, partonic.load_model(toy_model)]
        )


def test_a_grid_stands_beside_a_prediction(table, ntuple, toy_model):
    inputs = [partonic.fill_grid(ntuple, "rhic"), ntuple]
    made = partonic.spectrum_figure(inputs, None, ["z", "reco_z"], model=toy_model)
    predicted = ak.flatten(partonic.predict(ntuple, toy_model).z).to_numpy()
    for spectrum, values in zip(made.spectra.values(), (table["z"], predicted), strict=True):
        expected, _ = np.histogram(values, spectrum.edges, weights=table["weight"])
        np.testing.assert_allclose(spectrum.values, expected, atol=1e-9)
    with pytest.raises(InputError, match="a grid holds none"):
        partonic.spectrum_figure(inputs, None, "reco_z", model=toy_model)


def test_a_yield_per_trigger_is_labelled_and_reported(tmp_path, caplog):
    events = [[(6.0 + i, 0.1, 0.0, 22), *[(3.0 + i, 0.1, 3.0, 211)] * (i % 2)] for i in range(4)]
    path = write_tree(tmp_path / "photons.root", particle_list(events))
    request = path, "-c", "rhic", "-x", "hadron_pt", "--normalise", "per-trigger"
    text = " ".join(plot("spectrum", *request, "-o", tmp_path / "a.json").split())
    assert "all 2 2.0 +- 1.4 4.0 +- 2.0" in text
    assert "Yield per trigger 0.5 statistical error 50.0%" in text
    made = partonic.spectrum_figure(
        path, "rhic", "hadron_pt", normalise="per-trigger", where="photon_pt > 8"
    )
    assert made.figure.axes[0].get_ylabel().startswith(r"(1/$N_\mathrm{trig}$) d$N$/")
    assert "divided by all photons" in caplog.text


@pytest.mark.parametrize("against", ["true", "reconstructed"])
def test_a_relative_resolution_divides_each_pair(table, ntuple, toy_model, tmp_path, against):
    request = "-m", toy_model, "--target", "z", "--relative", "--against", against
    plot("resolution", ntuple, *request, "-o", tmp_path / "z.svg")
    predicted = ak.flatten(partonic.predict(ntuple, toy_model).z).to_numpy()
    value = table["z"] if against == "true" else predicted
    relative = (predicted - table["z"]) / value
    with uproot.open(tmp_path / "z.hist.root") as file:
        for measure, power in (("bias", 1), ("rms", 2)):
            drawn, edges = file[f"relative_{measure}_z_toy_model"].to_numpy()
            shown = np.flatnonzero(np.isfinite(drawn))
            assert len(shown) >= 3
            for index in shown:
                inside = (value >= edges[index]) & (value < edges[index + 1])
                mean = np.average(relative[inside] ** power, weights=table["weight"][inside])
                assert drawn[index] ** power == pytest.approx(mean)
