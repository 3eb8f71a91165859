import io
from pathlib import Path

import hist
import matplotlib
import numpy as np
import pytest
import uproot
from matplotlib.figure import Figure

import partonic
from partonic import InputError
from partonic.plots.style import STYLES


def spectrum(values, variances=None, edges=(0, 1, 3, 7)):
    histogram = hist.Hist(hist.axis.Variable(edges, name="q", label="$q"), storage="weight")
    variances = np.abs(values) if variances is None else variances
    histogram[...] = np.stack([values, variances], axis=-1)
    return histogram


@pytest.fixture
def ax():
    return Figure().subplots()


def test_a_ratio_divides_values_and_errors_by_the_reference(ax):
    spectra = {"a": spectrum([4, 6, 1], [4, 9, 1]), "b": spectrum([2, 3, -1], [1, 1, 1])}
    assert partonic.draw_ratios(spectra, ax, reference="b") is ax
    numbers = partonic.figure_numbers(ax.figure)
    np.testing.assert_allclose(numbers["q_a_ratio"].values(), [2, 2, np.nan])
    np.testing.assert_allclose(numbers["q_a_ratio"].variances(), [1, 1, np.nan])
    np.testing.assert_allclose(numbers["q_b_ratio"].variances(), [1 / 4, 1 / 9, np.nan])
    np.testing.assert_allclose(ax.patches[0].get_data().values, [2, 2, np.nan])


def test_a_logarithmic_scale_does_not_hide_negative_bins(ax):
    partonic.draw_spectra(spectrum([1000, 20, -40], [1, 1, 400]), ax)
    assert ax.get_yscale() == "log"
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[5, 10]])
    assert ax.get_ylim()[0] < 10
    assert [text.get_text() for text in ax.get_legend().texts] == ["Negative bin"]


def test_a_clearly_negative_bin_keeps_the_scale_linear(ax):
    partonic.draw_spectra(spectrum([1000, 20, -40], [1, 1, 1]), ax)
    assert ax.get_yscale() == "linear"
    assert ax.get_ylim()[0] < -10


def test_a_negligible_negative_bin_does_not(ax):
    partonic.draw_spectra(spectrum([1000, 20, -0.1], [1, 1, 1e-8]), ax)
    assert ax.get_yscale() == "log"


@pytest.mark.parametrize("log", [True, False])
def test_a_map_shows_the_sign_and_the_size_of_every_cell(ax, log):
    axes = hist.axis.Regular(3, 0, 3, flow=False), hist.axis.Regular(2, 0, 1)
    histogram = hist.Hist(*axes, storage="weight")
    values = np.array([[100, -100], [1e-9, -1e-9], [0, -10]])
    histogram[...] = np.stack([values, np.ones((3, 2))], axis=-1)
    [mesh] = partonic.draw_map(histogram, ax, log=log).collections
    np.testing.assert_array_equal(mesh.get_array().filled(0), values.T)
    red, green, blue, opacity = mesh.to_rgba(mesh.get_array()).T
    np.testing.assert_array_equal(np.sign(blue - red) * opacity, np.sign(values))
    assert green[0, 1] < green[2, 1] < green[1, 1]


def test_numbers_leave_with_what_drew_them(ax):
    partonic.draw_spectra({"old": spectrum([1, 2, 3])}, ax)
    ax.clear()
    partonic.draw_spectra({"new": spectrum([1, 2, 4])}, ax)
    assert list(partonic.figure_numbers(ax.figure)) == ["q_new"]


def test_labels_stay_text_and_make_distinct_keys(ax, tmp_path):
    labels = [r"_a/$\nonsense$;1", "π+", "π-"]
    partonic.draw_spectra({text: spectrum([i, 2, 4]) for i, text in enumerate(labels)}, ax)
    assert ax.get_legend().texts[0].get_text() == r"_a/\$\nonsense\$;1"
    assert ax.get_xlabel() == r"\$q"
    _, numbers = partonic.save_figure(ax.figure, tmp_path / "a.svg")
    with uproot.open(numbers) as file:
        assert file.keys(cycle=False) == ["q_a_nonsense_1", "q", "q_2"]
        assert [item.title for item in file.values()] == [f"q {text}" for text in labels]
        assert [list(item.values()) for item in file.values()] == [[i, 1, 1] for i in range(3)]
    with pytest.raises(InputError, match="already exists"):
        partonic.save_figure(ax.figure, tmp_path / "a.png")
    assert not (tmp_path / "a.png").exists()


@pytest.mark.parametrize(
    ("spectra", "message"),
    [
        ({"a": spectrum([1, 2, 3]), "b": spectrum([1, 2, 3], edges=(0, 1, 2, 7))}, "other bins"),
        (hist.Hist.new.Reg(2, 0, 1).Double().fill([0.2], weight=[3]), "storage Weight"),
        (hist.Hist.new.Reg(2, 0, 1).Reg(2, 0, 1).Weight(), "draw_map"),
    ],
)
def test_unfit_histograms_are_refused(ax, spectra, message):
    with pytest.raises(InputError, match=message):
        partonic.draw_spectra(spectra, ax)


def test_styles_nest_and_leave_no_trace():
    before = dict(matplotlib.rcParams)
    with partonic.style("lhcb2"), partonic.style():
        assert matplotlib.rcParams["font.family"] == ["serif"]
    with partonic.style():
        assert matplotlib.rcParams["font.family"] == ["sans-serif"]
    assert dict(matplotlib.rcParams) == before
    with pytest.raises(InputError, match="LaTeX"), partonic.style("CMSTex"):
        pass


@pytest.mark.parametrize("name", ["ALICE", "ATLAS", "CMS", "DUNE", "LHCb2"])
def test_experiments_styles_draw_without_complaint(name, caplog):
    assert name in STYLES
    with partonic.style(name):
        ax = partonic.draw_spectra(spectrum([1, 2, 3]), Figure((2, 2)).subplots())
        ax.figure.savefig(io.BytesIO(), dpi=20)
    assert not caplog.records


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/figures.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], {})
    with uproot.open("xe.hist.root") as file:
        ratio = file["cos_dphi_hadron_pt_photon_pt_All_photons_ratio"].values()
    np.testing.assert_array_equal(ratio, np.ones(12))
