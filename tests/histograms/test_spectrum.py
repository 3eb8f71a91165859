"""The spectrum's covariance through every operation, against loops and closed forms."""

import json
from itertools import pairwise

import awkward as ak
import hist
import numpy as np
import pytest
from builders import rhic, rows
from hypothesis import given
from hypothesis import strategies as st
from plain_loops import (
    covariance_by_event,
    covariance_by_rule,
    covariance_of_ratios,
    totals_by_bin,
)
from varied_events import (
    EDGES,
    assert_close,
    assert_same_spectra,
    bins_of,
    statistical,
    totals,
    varied_pairs,
)

import partonic
from partonic import InputError, Spectrum, Variable, load_spectrum, save_spectrum
from partonic.histograms.bin_sums import BinSums, Entries

VARIATIONS = {
    "pdf": {"weights": "weight * ratios[1:]", "combine": "replicas"},
    "scale": {"weights": ["w_up", "w_down"], "combine": "envelope"},
    "energy": {"up": {"hadron_pt": "1.1 * hadron_pt"}},
}
CONFIG = rhic(variations=VARIATIONS)
TABLE = varied_pairs(600, seed=1)
X, FINE = Variable("hadron_pt", EDGES), Variable("hadron_pt", 14, (2.5, 9.5))
Y = Variable("photon_pt", [6.0, 8.0, 11.0, 12.0, 14.0])


@pytest.fixture(scope="module")
def spectra():
    variables = {"x": X, "fine": FINE, "y": Y, "xy": (X, Y)}
    variables["forward"] = Variable("hadron_pt", EDGES, where="hadron_eta > 0")
    variables["backward"] = Variable("hadron_pt", EDGES, where="hadron_eta <= 0")
    variables["middle"] = Variable("hadron_pt", EDGES, where="photon_pt >= 8 and photon_pt < 12")
    return partonic.fill_spectra(ak.Array(TABLE), CONFIG, variables)


def test_two_axes_equal_a_plain_loop(spectra):
    both = zip(bins_of(TABLE), bins_of(TABLE, "photon_pt", Y.bins), strict=True)
    bins = [-1 if min(x, y) < 0 else 4 * x + y for x, y in both]
    spectrum, weight = spectra["xy"], TABLE["weight"]
    central = totals_by_bin(bins, weight, 12)
    assert_close(spectrum.values, np.reshape(central, (3, 4)))
    expected = np.array(covariance_by_event(bins, TABLE["event"], weight, 12))
    assert_close(spectrum.covariance["statistical"], expected)
    replicas = [totals_by_bin(bins, weight * ratio, 12) for ratio in TABLE["ratios"].T[1:]]
    assert_close(spectrum.covariance["pdf"], covariance_by_rule("replicas", central, replicas))
    assert_close(spectrum.to_hist().variances(), expected.diagonal().reshape(3, 4))


def test_a_histogram_has_the_flow_bins(spectra):
    bins, histogram = bins_of(TABLE, flow=True), spectra["x"].to_hist()
    expected = covariance_by_event(bins, TABLE["event"], TABLE["weight"], 5)
    assert_close(histogram.values(flow=True), totals_by_bin(bins, TABLE["weight"], 5))
    assert_close(histogram.variances(flow=True), np.diag(expected))
    assert_close(Spectrum.of(histogram).errors(), spectra["x"].errors("statistical"))
    assert_close(spectra["x"].total().errors("statistical") ** 2, np.sum(expected))
    assert_close(
        spectra["x"].total(flow=False).errors("statistical") ** 2, statistical(TABLE).sum()
    )


def test_rearranged_bins_equal_those_that_are_filled_so(spectra):
    x, xy, fine = spectra["x"], spectra["xy"], spectra["fine"]
    for found, expected in (
        (fine.rebin(EDGES), x),
        (fine.rebin(7), fine.rebin([2.5, 6, 9.5])),
        (fine[3:13].rebin([4, 6, 9]), x[4j:]),
        (xy.project("hadron_pt"), x),
        (xy.project(1), spectra["y"]),
        (xy[:, 1] + xy[:, 11.5j], spectra["middle"]),
        (xy[:, 8j:12j].project(0, flow=False), spectra["middle"]),
        (xy.rebin([8, 12], "photon_pt")[:, -1], spectra["middle"]),
        (sum([spectra["forward"], spectra["backward"]]), x),
        (x - spectra["backward"], spectra["forward"]),
        (np.float64(3) * x / 2 - x * 0.5, x),
    ):
        assert_same_spectra(found, expected)
        assert_close(found.contents, expected.contents)


def test_spectra_of_different_inputs_add_like_the_inputs(spectra):
    other = ak.Array(varied_pairs(300, seed=2))
    expected = partonic.fill_histogram([ak.Array(TABLE), other], CONFIG, X)
    assert_same_spectra(spectra["x"] + partonic.fill_histogram(other, CONFIG, X), expected)


def test_a_shape_equals_a_plain_loop(spectra):
    sums = np.zeros((TABLE["event"].max() + 1, 6))
    np.add.at(sums, (TABLE["event"], bins_of(TABLE, flow=True)), TABLE["weight"])
    for flow, below in ((True, sums[:, :5]), (False, sums[:, 1:4])):
        shape = spectra["x"].normalised(flow=flow)
        expected = covariance_of_ratios(sums[:, 1:4], below.sum(axis=1))
        assert_close(shape.covariance["statistical"], expected)
    up = totals(TABLE, TABLE["w_up"])
    assert_close(shape.members("scale")["1"], up / up.sum())


def test_counts_have_binomial_and_multinomial_errors():
    table = rows(
        100, hadron_pt=np.repeat([3.0, 5.0], [60, 40]), z=np.tile([0.2, 0.4, 0.6, 0.8], 25)
    )
    x = Variable("hadron_pt", [2, 4, 6])
    passing = Variable("hadron_pt", x.bins, where="z < 0.3")
    found = partonic.fill_spectra(ak.Array(table), "rhic", {"all": x, "passing": passing})
    efficiency = found["passing"] / found["all"]
    assert_close(efficiency.values, [0.25, 0.25])
    assert_close(efficiency.covariance["total"], np.diag(0.25 * 0.75 / np.array([60, 40])))
    shares = found["all"].normalised().covariance["total"]
    assert_close(shares, 0.6 * 0.4 / 100 * np.array([[1, -1], [-1, 1]]))


def test_a_ratio_agrees_with_a_bootstrap_of_events(spectra):
    sums = np.zeros((2, TABLE["event"].max() + 1, 4))
    np.add.at(
        sums, (1 * (TABLE["hadron_eta"] > 0), TABLE["event"], bins_of(TABLE)), TABLE["weight"]
    )
    backward, forward = np.random.default_rng(1).poisson(1, (4000, sums.shape[1])) @ sums[..., :3]
    asymmetry = (spectra["forward"] - spectra["backward"]) / spectra["x"]
    expected = np.cov(((forward - backward) / (forward + backward)).T)
    assert_close(asymmetry.covariance["statistical"], expected, 0.08)


@pytest.mark.parametrize("settings", [{}, {"checks": {"repeated_events": False}}])
def test_an_unknown_correlation_is_refused(settings):
    table, config = ak.Array(TABLE), rhic(input=settings)
    first, second = (partonic.fill_histogram(table, config, X) for _ in range(2))
    with pytest.raises(InputError, match="common origin.*fill_spectra"):
        first / second
    large = (Variable("hadron_pt", 60), Variable("photon_pt", 60))
    apart = partonic.fill_spectra(
        table, config, {"large": large, "small": Variable("hadron_pt", 60)}
    )
    with pytest.raises(InputError, match="common origin"):
        apart["large"][:, 0] / apart["small"]
    for operation in (lambda s: s.covariance, lambda s: s.rebin(2), lambda s: s.project(0)):
        with pytest.raises(InputError, match="correlations .* not known"):
            operation(apart["large"])


def test_what_has_no_meaning_is_refused(spectra):
    x, ratio = spectra["x"], spectra["forward"] / spectra["x"]
    fewer = {"pdf": VARIATIONS["pdf"] | {"weights": "weight * ratios[2:]"}}
    other = partonic.fill_histogram(ak.Array(varied_pairs(50, 2)), rhic(variations=fewer), X)
    for operation, cause in (
        (lambda: ratio.rebin(3), "before dividing"),
        (lambda: ratio.normalised(), "before dividing"),
        (lambda: x + spectra["y"], "different bins"),
        (lambda: x + other, "differ in the variation 'pdf'"),
        (lambda: x.normalised() + ratio, "cannot be added"),
        (lambda: x.rebin([2.5, 5]), "5 is no edge"),
        (lambda: x.rebin(2), "no groups of 2"),
        (lambda: x[::2], "no step"),
        (lambda: x.errors("pfd"), "pdf"),
        (lambda: x / 0, "cannot be multiplied"),
        (lambda: (x * -1).normalised(), "no shape"),
        (lambda: Spectrum.of(hist.Hist.new.StrCat(["a"]).Weight()), "regular or variable"),
    ):
        with pytest.raises(InputError, match=cause):
            operation()


def saved(spectrum, folder):
    save_spectrum(spectrum, folder / "spectrum.json", force=True)
    return load_spectrum(folder / "spectrum.json")


def test_a_saved_spectrum_can_still_be_summed_and_merged(spectra, tmp_path):
    for spectrum in (spectra["fine"], spectra["xy"], spectra["x"].normalised()):
        loaded = saved(spectrum, tmp_path)
        assert (loaded.unit, repr(loaded)) == (spectrum.unit, repr(spectrum))
        assert_same_spectra(loaded, spectrum)
        assert_same_spectra(loaded.normalised(), spectrum.normalised())
        assert_same_spectra(load_spectrum(json.loads(json.dumps(spectrum.summary()))), spectrum)
        with pytest.raises(InputError, match="common origin"):
            loaded + spectrum
    assert_same_spectra(saved(spectra["x"].total(), tmp_path), spectra["x"].total())


def test_a_saved_ratio_keeps_its_empty_bins(tmp_path):
    """The first bin is empty only after the shift, and the last one always."""
    table = rows(4, hadron_pt=[3.9, 3.9, 5.0, 5.0], z=[0.2, 0.8] * 2)
    variables = {"all": X, "some": Variable("hadron_pt", EDGES, where="z < 0.5")}
    config = rhic(variations={"energy": VARIATIONS["energy"]})
    found = partonic.fill_spectra(ak.Array(table), config, variables)
    ratio = saved(found["some"] / found["all"], tmp_path)
    np.testing.assert_allclose(ratio.values, [0.5, 0.5, np.nan])
    np.testing.assert_allclose(ratio.errors("statistical") ** 2, [0.125, 0.125, np.nan])
    np.testing.assert_allclose(ratio.errors() ** 2, [np.nan, 0.125, np.nan])


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_a_file_with_three_digits_keeps_its_total(tmp_path_factory, seed, bins):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(0, 3, bins)
    parts = {"statistical": np.diag(rng.uniform(0, 0.01, bins) * values**2)}
    parts["luminosity"] = 0.01 * np.outer(values, values)
    rounded = np.vectorize(lambda number: float(f"{number:.3g}"))
    matrices = {k: rounded(v).tolist() for k, v in (parts | {"total": sum(parts.values())}).items()}
    typed = {"edges": list(range(bins + 1)), "values": values.tolist(), "covariance": matrices}
    spectrum = load_spectrum(typed)
    for found in (spectrum, saved(spectrum, tmp_path_factory.getbasetemp())):
        np.testing.assert_allclose(found.errors() ** 2, np.diag(matrices["total"]), 1e-5)
        for name, matrix in matrices.items():
            np.testing.assert_allclose(found.covariance[name], matrix, 1e-5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"edges": [0, 2, 1]}, "must rise"),
        ({"values": [1, 2, 3]}, "has the shape"),
        ({"values": [1, None]}, "not finite"),
        ({"covariance": {"statistical": [[1, 0], [0, 1]]}}, "needs the matrix total"),
        ({"covariance": {"total": [1, 1]}}, "2 rows of 2"),
        ({"covariance": {"total": [[1, 0.5], [0, 1]]}}, "not symmetric"),
        ({"covariance": {"total": [[1, 2], [2, 1]]}}, "negative variance"),
        ({"covariance": {"total": [[1, 0], [0, 1]], "a": [[2, 0], [0, 2]]}}, "less than the sum"),
        ({"variations": {"a": {"combine": "up-down", "members": {"up": [1, None]}}}}, "not finite"),
        ({"format": "partonic-spectrum", "format_version": 99}, "format"),
    ],
)
def test_a_file_whose_numbers_do_not_fit_is_refused(change, cause):
    typed = {"edges": [0, 1, 2], "values": [3, 4], "covariance": {"total": [[1, 0], [0, 1]]}}
    assert load_spectrum(typed).sources == ("statistical", "other")
    with pytest.raises(InputError, match=cause):
        load_spectrum(typed | change)


ROWS = st.lists(st.tuples(st.booleans(), st.integers(-1, 3), st.integers(-5, 5)), max_size=25)


@given(ROWS, st.integers(0, 30))
def test_sums_by_event_and_by_trial_equal_a_plain_loop(drawn, empty_trials):
    starts, bins, weight = np.array(drawn, np.int64).reshape(-1, 3).T.copy()
    event, weight = np.cumsum(starts), weight.astype(float)
    parts = [(bins, 4), (np.where(weight > 0, 0, -1), 1)]
    entries = [Entries(event, weight, np.outer(weight, [1, 2]), *part) for part in parts]
    sums = BinSums.fill(entries, [], correlated=True)
    by_trial = np.zeros((27 + empty_trials, 5))
    for number, index, value in zip(event, bins, weight, strict=True):
        by_trial[number, index % 4] += value * (index >= 0)
        by_trial[number, 4] += max(value, 0)
    np.testing.assert_allclose(sums.products, by_trial.T @ by_trial)
    corrected, expected = sums.for_trials(len(by_trial)), len(by_trial) * np.cov(by_trial.T)
    np.testing.assert_allclose(corrected.products, expected, atol=1e-9)
    variances = np.outer(expected.diagonal(), [1, 4])
    np.testing.assert_allclose(corrected.member_variances, variances, atol=1e-9)


@given(st.sets(st.integers(0, 14), min_size=2))
def test_any_merged_bins_keep_the_total_and_its_errors(spectra, kept):
    fine, kept = spectra["fine"], sorted(kept)
    merged = fine.rebin(fine.edges[kept])
    assert_same_spectra(merged.total(), fine.total())
    merging = np.array([[a <= i < b for i in range(14)] for a, b in pairwise(kept)], float)
    for name in ("statistical", "pdf", "energy"):
        assert_close(merged.covariance[name], merging @ fine.covariance[name] @ merging.T)
