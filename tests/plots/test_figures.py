import io

import awkward as ak
import matplotlib
import numpy as np
import pytest
import uproot
from builders import rhic, rows, signed_toy_pairs, toy_pairs
from matplotlib.figure import Figure

import partonic

PLOTS = [
    partonic.plot_response,
    partonic.plot_resolution,
    partonic.plot_spectra,
    partonic.plot_pulls,
    partonic.plot_comparison,
]


@pytest.fixture(scope="module")
def evaluation(toy_model):
    table = signed_toy_pairs(3000, 21)
    return partonic.evaluate(ak.Array(table | {"weight": table["weight"] * 1e-9}), toy_model)


def half_lengths(bars):
    return np.array([np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments() if len(bar)])


def test_spectra_have_errors_by_events_even_for_tiny_weights(evaluation):
    axes, spectrum = partonic.plot_spectra(evaluation).axes[1], evaluation.spectrum("hadron_pt")
    np.testing.assert_allclose(axes.patches[0].get_data().values, spectrum.values() / 1.3)
    errors = np.sqrt(spectrum.variances()) / 1.3
    np.testing.assert_allclose(half_lengths(axes.collections[0]), errors)
    assert axes.get_xlabel().endswith("[GeV]")


def test_resolution_shows_the_scores(evaluation):
    figure = partonic.plot_resolution(evaluation, "reconstructed")
    _, score = evaluation.profile("toy_model", "z", "reconstructed")
    for axes, expected in ((figure.axes[2], score.rms), (figure.axes[5], score.bias)):
        drawn = np.asarray(axes.containers[-1].lines[0].get_ydata(), float)
        shown = np.isfinite(drawn)
        assert shown.sum() > 10
        np.testing.assert_allclose(drawn[shown], expected[shown])


def test_response_has_truth_along_x_and_marks_negative_bins(evaluation):
    [mesh] = partonic.plot_response(evaluation).axes[5].collections
    response = evaluation.response("toy_model", "z")
    share = response.values().T / response.sum(flow=True).value
    np.testing.assert_allclose(mesh.get_array().filled(0), share)
    red, _, blue, _ = np.moveaxis(mesh.to_rgba(mesh.get_array()), -1, 0)
    assert (share < 0).any()
    np.testing.assert_array_equal(red > blue, share < 0)
    np.testing.assert_array_equal(red < blue, share > 0)


def test_one_response_is_drawn_on_the_callers_axes(evaluation):
    ax = Figure().subplots()
    assert partonic.draw_response(evaluation, "toy_model", "z", ax) is ax
    response = evaluation.response("toy_model", "z")
    share = response.values().T / response.sum(flow=True).value
    np.testing.assert_allclose(ax.collections[0].get_array().filled(0), share)


def test_the_figures_keep_their_numbers(evaluation):
    def numbers(plot):
        return partonic.figure_numbers(plot(evaluation))

    rms = numbers(partonic.plot_comparison)["rms_z"]
    assert rms["toy_model"].value == evaluation.score("toy_model", "z").rms
    assert rms["toy_model"].variance == evaluation.score("toy_model", "z").rms_error ** 2
    _, score = evaluation.profile("toy_model", "z", "true")
    bias = numbers(partonic.plot_resolution)["bias_z_toy_model"].values()
    np.testing.assert_array_equal(bias, np.where(score.effective_events >= 5, score.bias, np.nan))
    pulls = evaluation.pulls("toy_model", "z")
    np.testing.assert_allclose(
        numbers(partonic.plot_pulls)["pull_z_toy_model"].values(),
        pulls.values() / pulls.sum(flow=True).value / 0.25,
    )


def test_a_report_has_its_numbers_beside_it(demo_results):
    path = demo_results.paths[0].parent / "plots/true_vs_reconstructed.hist.root"
    response = demo_results.evaluation.response("correction", "z")
    with uproot.open(path) as file:
        assert len(file.keys()) == 6
        saved = file["reco_z_vs_true_z_correction"].values()
    np.testing.assert_allclose(saved, response.values() / response.sum(flow=True).value)


def test_pulls_are_a_density(evaluation):
    drawn = partonic.plot_pulls(evaluation).axes[2].patches[0].get_data()
    pulls = evaluation.pulls("toy_model", "z")
    np.testing.assert_allclose(drawn.values, pulls.values() / pulls.sum(flow=True).value / 0.25)


def test_the_comparison_has_a_point_per_method(evaluation):
    axes = partonic.plot_comparison(evaluation).axes[8]
    drawn = [bars.lines[0].get_xdata()[0] for bars in axes.containers]
    assert drawn == [evaluation.score(method, "z").rms for method in evaluation.methods]


@pytest.mark.parametrize("plot", PLOTS)
def test_one_pair_can_be_drawn_and_settings_are_restored(toy_model, plot):
    before = dict(matplotlib.rcParams)
    figure = plot(partonic.evaluate(ak.Array(rows(1)), toy_model))
    figure.savefig(io.BytesIO(), dpi=20)
    assert figure.get_suptitle().endswith(("1 independent pairs", "1 selected pairs"))
    assert dict(matplotlib.rcParams) == before


def test_names_and_labels_stay_text(toy_file, tmp_path):
    analysis = rhic(targets={"z": {"latex": "", "label": r"$\nonsense$"}})
    partonic.fit(toy_file, analysis, tmp_path / "_a$^$b.json")
    figure = partonic.plot_resolution(
        partonic.evaluate(ak.Array(toy_pairs(300, 22)), tmp_path / "_a$^$b.json")
    )
    figure.savefig(io.BytesIO(), dpi=20)
    assert figure.legends[0].texts[1].get_text() == r"_a\$^\$b"
    assert figure.axes[5].get_xlabel() == r"True \$\nonsense\$"
