import numpy as np
import pytest
from matplotlib.figure import Figure

import partonic
from partonic import InputError

VALUES = np.array([10.0, -20.0, 0.0, 40.0])
STATISTICAL = np.diag([9.0, 16.0, 0.0, 36.0])
LUMINOSITY = np.outer([4.0, -3.0, 0.0, 8.0], [4.0, -3.0, 0.0, 8.0])
EDGES = [0, 1, 3, 4, 8]


def spectrum(edges=EDGES, values=VALUES, **matrices):
    matrices = matrices or {"statistical": STATISTICAL, "luminosity": LUMINOSITY}
    covariance = {"total": sum(matrices.values())} | matrices
    return partonic.load_spectrum({"edges": edges, "values": values, "covariance": covariance})


def legend(ax):
    return [text.get_text() for text in ax.get_legend().texts]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize("edges", [EDGES, [[0, 1, 2], [5, 6, 7]]])
def test_errors_are_percent_of_each_bin_and_two_axes_are_unrolled(ax, edges):
    partonic.draw_errors(spectrum(edges), ax)
    drawn = dict(zip(legend(ax), (patch.get_data().values for patch in ax.patches), strict=True))
    expected = {"total": [50, 25, 25], "statistical": [30, 20, 15], "luminosity": [40, 15, 20]}
    assert list(drawn) == list(expected)
    saved = partonic.figure_numbers(ax.figure).values()
    for (source, percent), histogram in zip(expected.items(), saved, strict=True):
        np.testing.assert_allclose(drawn[source], np.insert(np.double(percent), 2, np.nan))
        np.testing.assert_array_equal(histogram.values().ravel(), drawn[source])


@pytest.mark.parametrize(("source", "correlation"), [("total", -12 / 25), ("luminosity", -1)])
def test_correlations(ax, source, correlation):
    [mesh] = partonic.draw_correlations(spectrum(), ax, source).collections
    drawn = mesh.get_array().filled(np.nan)
    np.testing.assert_allclose(drawn[:2, :2], [[1, correlation], [correlation, 1]])
    assert np.isnan(drawn[2]).all()
    saved = partonic.figure_numbers(ax.figure)[f"x_correlation_{source}"]
    np.testing.assert_array_equal(saved.values(), drawn)
    with pytest.raises(InputError, match="Did you mean 'luminosity'"):
        partonic.draw_correlations(spectrum(), ax, "luminosty")


def test_points_have_total_bars_with_ticks_at_the_statistical_error(ax):
    partonic.draw_spectra({"Data": spectrum()}, ax, data="Data", normalise="bin")
    _, lower, upper, *_ = (line.get_ydata() for line in ax.lines)
    np.testing.assert_allclose([lower, upper], [[7, -24, np.nan, 34], [13, -16, np.nan, 46]])
    bars = [bar[:, 1] for bar in ax.collections[0].get_segments()]
    np.testing.assert_allclose(bars, [[5, 15], [-25, -15], [0, 0], [30, 50]])
    assert not ax.patches


def test_points_that_have_only_a_total_error_are_drawn(ax):
    partonic.draw_spectra({"Data": spectrum(total=STATISTICAL)}, ax, data="Data", normalise="bin")
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), [10, -20, np.nan, 40])
    assert legend(ax) == ["Data"]


def test_the_legend_tells_whose_band_has_which_sources(ax):
    other = spectrum(statistical=STATISTICAL, pdf=LUMINOSITY, shower=LUMINOSITY)
    partonic.draw_spectra({"a": spectrum(), "b": other}, ax)
    assert legend(ax) == ["a", "luminosity", "b", "pdf, shower"]
    partonic.draw_spectra({"a": other, "b": other}, ax)
    assert legend(ax) == ["a", "b", "pdf, shower"]


def test_data_are_divided_by_theory_even_if_they_come_first(ax):
    spectra = {"Data": spectrum(), "NLO": spectrum(values=[5, 10, 2, 80])}
    partonic.draw_ratios(spectra, ax, data="Data")
    ratio = partonic.figure_numbers(ax.figure)["x_Data_ratio"]
    np.testing.assert_allclose(ratio.values(), [2, -2, 0, 0.5])
    np.testing.assert_allclose(np.sqrt(ratio.variances()), [3 / 5, 4 / 10, 0, 6 / 80])
    assert ax.get_ylabel() == "Data / NLO"
