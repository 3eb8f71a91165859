import bisect
import json
import math

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import rhic, rows, signed_toy_pairs, write_tree
from plain_loops import sums_by_event
from typer.testing import CliRunner

import partonic
from partonic import InputError, Variable
from partonic.cli.main import app

EDGES = [0.2, 0.3, 0.5, 1.0]
X_E = "-cos_dphi * hadron_pt / photon_pt"


@pytest.fixture(scope="module")
def table():
    table = signed_toy_pairs(400, 5)
    return table | {
        "weight_scale_half": table["weight"] * (1 + table["photon_eta"]),
        "weight_scale_double": table["weight"] * 0.9,
        "vertices": np.arange(800) % 7,
    }


@pytest.fixture(scope="module")
def ntuple(table, tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("plotting") / "signed.root", table)


def looped(table, values, edges, weight="weight"):
    """Sums and variances, with flow bins."""
    bins = [bisect.bisect(edges, value) for value in values]
    sums = sums_by_event(bins, table["event"], table[weight])
    return np.array([sums.get(index, (0, 0)) for index in range(len(edges) + 1)]).T


def test_an_expression_agrees_with_a_plain_loop(table, ntuple):
    text = f"{X_E} * z + photon_phi / 50 + vertices / 20"
    values = [
        -math.cos(row.hadron_phi - row.photon_phi) * row.hadron_pt / row.photon_pt * row.z
        + row.photon_phi / 50
        + row.vertices / 20
        for row in ak.Array(table)
    ]
    runner = partonic.Runner(chunk_size=101)
    filled = partonic.fill_histogram(ntuple, "rhic", Variable(text, EDGES), runner=runner)
    for weight in ("weight", "weight_scale_half"):
        histogram = filled.to_hist(weight)
        found = histogram.values(flow=True), histogram.variances(flow=True)
        np.testing.assert_allclose(found, looped(table, values, EDGES, weight))


def test_a_map_agrees_with_a_plain_loop(table, ntuple):
    y = Variable("x1", 2, (0.01, 0.09))  # logarithmic, as in the analysis
    figure = partonic.map_figure(ntuple, "rhic", Variable("z", EDGES), y).figure
    cells = [
        (bisect.bisect(EDGES, z), bisect.bisect([0.01, 0.03, 0.09], x1))
        for z, x1 in zip(table["z"], table["x1"], strict=True)
    ]
    sums = sums_by_event(cells, table["event"], table["weight"])
    expected = np.array([[sums[i, j] for j in (1, 2)] for i in (1, 2, 3)])
    [saved] = partonic.figure_numbers(figure).values()
    np.testing.assert_allclose(np.stack([saved.values(), saved.variances()], -1), expected)
    np.testing.assert_allclose(figure.axes[0].collections[0].get_array(), expected[..., 0].T)


@pytest.mark.parametrize("normalise", ["width", "bin", "shape", "share"])
def test_each_scale_is_normalised_by_itself(table, ntuple, normalise):
    made = partonic.spectrum_figure(ntuple, "rhic", Variable("z", EDGES), normalise=normalise)
    numbers = partonic.figure_numbers(made.figure)
    for key, weight in (("z", "weight"), ("z_scale_half", "weight_scale_half")):
        divisor = np.diff(EDGES) if normalise in ("width", "shape") else 1
        divisor = divisor * (table[weight].sum() if normalise in ("shape", "share") else 1)
        sums, variances = looped(table, table["z"], EDGES, weight)[:, 1:-1]
        np.testing.assert_allclose(numbers[key].values(), sums / divisor)
        if key == "z" and normalise in ("width", "bin"):  # a shape's errors have their own test
            np.testing.assert_allclose(numbers[key].variances(), variances / divisor**2)


def test_what_is_drawn_is_what_is_saved(ntuple, toy_file, tmp_path):
    made = partonic.spectrum_figure(
        [toy_file, ntuple], "rhic", "hadron_pt", tmp_path / "a.png", labels=["one", "two"]
    )
    with uproot.open(tmp_path / "a.hist.root") as file:
        saved = {name: item.to_hist() for name, item in file.items(cycle=False)}
    assert list(saved) == made.summary()["histograms"]
    for ax, kind in zip(made.figure.axes, ("", "_ratio"), strict=True):
        _, line, band = (patch.get_data() for patch in ax.patches)
        scales = [
            saved[f"hadron_pt_two{kind}{end}"] for end in ("", "_scale_half", "_scale_double")
        ]
        values = [item.values() for item in scales]
        np.testing.assert_array_equal(line.values, values[0])
        np.testing.assert_allclose(line.edges, scales[0].axes[0].edges)
        np.testing.assert_array_equal(band.values, np.max(values, axis=0))
        np.testing.assert_array_equal(band.baseline, np.min(values, axis=0))
        bars = [np.ptp(bar[:, 1]) / 2 for bar in ax.collections[1].get_segments()[:6]]
        np.testing.assert_allclose(bars, np.sqrt(scales[0].variances()[:6]))
    assert made.figure.axes[1].get_xlabel().endswith("[GeV]")


def test_only_known_cross_sections_are_called_pb(ntuple):
    def y_label(inputs, config="rhic"):
        return partonic.spectrum_figure(inputs, config, "photon_pt").figure.axes[0].get_ylabel()

    assert y_label(ntuple) == r"d$W$/d$p_\mathrm{T}^{\gamma}$ [1/GeV]"
    assert y_label(ak.Array(rows(3))).startswith("d$N$/")
    assert y_label(ntuple, rhic(input={"cross_section": 5.0})).endswith("[pb/GeV]")


def test_a_grid_gives_what_its_events_give(ntuple, tmp_path):
    path = tmp_path / "grid.root"
    partonic.fill_grid(ntuple, "rhic", path)
    for names in (["x1"], ["z", "photon_pt"]):
        stored = partonic.fill_histogram(path, None, *names).to_hist()
        filled = partonic.fill_histogram(ntuple, "rhic", *names).to_hist()
        np.testing.assert_allclose(stored.values(flow=True), filled.values(flow=True))
        np.testing.assert_allclose(stored.variances(flow=True), filled.variances(flow=True))
    for variable in (Variable("z", 30), Variable("2 * z", EDGES)):
        with pytest.raises(InputError, match="give the events"):
            partonic.fill_histogram(path, None, variable)


def test_curves_may_differ_in_cuts_or_in_variable(table, ntuple, toy_model):
    configs = ["rhic", rhic(cuts={"quiet": "vertices < 3"})]
    curves = partonic.spectrum_figure(ntuple, configs, "z", labels=["all", "quiet"]).curves
    assert curves["quiet"]["pairs"] == np.count_nonzero(table["vertices"] < 3)
    variables = [Variable("z", EDGES), "reco_z"]
    made = partonic.spectrum_figure(ntuple, None, variables, model=toy_model, normalise="bin")
    expected, _ = looped(table, ak.flatten(partonic.predict(ntuple, toy_model).z), EDGES)
    np.testing.assert_allclose(made.figure.axes[0].patches[2].get_data().values, expected[1:-1])
    assert made.curves["reco_z"]["outside"] == pytest.approx(expected[0] + expected[-1])


def test_one_input_may_show_the_truth_and_another_the_prediction(table, ntuple, toy_model):
    data = ak.Array({name: own for name, own in table.items() if name not in ("x1", "x2", "z")})
    variables = [Variable("z", EDGES), "reco_z"]
    made = partonic.spectrum_figure(
        [ntuple, data], None, variables, labels=["MC", "data"], model=toy_model, normalise="bin"
    )
    numbers = partonic.figure_numbers(made.figure)
    predicted = ak.flatten(partonic.predict(data, toy_model).z)
    for key, values in (("z_MC", table["z"]), ("z_data", predicted)):
        np.testing.assert_allclose(numbers[key].values(), looped(table, values, EDGES)[0, 1:-1])
    with pytest.raises(InputError, match="together with -m MODEL"):
        partonic.spectrum_figure([ntuple, ntuple], None, "z", labels=["a", "b"], model=toy_model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "photon_p"}, "Did you mean 'photon_pt'"),
        ({"x": Variable("nothing", range=(0, 1))}, "no branch 'nothing'"),
        ({"x": Variable("__import__('os')", range=(0, 1))}, "no function"),
        ({"x": Variable("log(photon_eta)", range=(0, 1))}, "not a number"),
        ({"x": Variable("z", [0, 2, 1])}, "rise"),
        ({"x": Variable("z", 0)}, "bins"),
        ({"x": Variable("z", log=True)}, "positive range"),
        ({"x": "reco_z"}, "-m MODEL"),
        ({"config": None}, "-c rhic"),
        ({"x": ["x1", "x2"], "labels": ["a"]}, "a label for each"),
        ({"x": ["x1", "x1"]}, "alike"),
        ({"reference": "other"}, "no curve"),
        ({"normalise": "area"}, "no normalisation"),
        ({"y_range": (0, 1), "log": True}, "positive"),
        ({"style": "CSM"}, "no style"),
        ({"output": "a.root"}, "must end in"),
        ({"inputs": ak.Array(rows(2, z=None))}, "no true z"),
        ({"inputs": ak.Array(rows(2, weight=-1.0)), "normalise": "shape"}, "sum to -2"),
    ],
)
def test_bad_requests_write_nothing(ntuple, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    request = {"inputs": ntuple, "config": "rhic", "x": "z", "output": "a.png"} | options
    with pytest.raises(InputError, match=message):
        partonic.spectrum_figure(**request)
    assert not list(tmp_path.iterdir())


def test_the_numbers_never_replace_an_input(tmp_path):
    path = write_tree(tmp_path / "a.hist.root", rows(2))
    with pytest.raises(InputError, match="is an input"):
        partonic.spectrum_figure(f"{path}:events", "rhic", "z", tmp_path / "a.pdf", force=True)


def test_the_commands(table, ntuple, toy_model, tmp_path):
    def plot(kind, *arguments):
        words = ["plot", kind, ntuple, "-o", tmp_path / f"{kind}.png", *arguments]
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout

    text = plot("spectrum", "-c", "rhic", "-x", "z", "--bins", "0.2,0.3,0.5,1", "--title", "$")
    assert "added as stored" in text
    with uproot.open(tmp_path / "spectrum.hist.root") as file:
        sums, _ = looped(table, table["z"], EDGES)
        np.testing.assert_allclose(file["z"].values(), sums[1:-1] / np.diff(EDGES))
    options = "-c", "rhic", "-x", X_E, "--range", 0, 1, "-y", "z", "--y-bins", 5, "--json"
    assert json.loads(plot("map", *options))["curves"][""]["pairs"] == 800
    assert json.loads(plot("response", "-m", toy_model, "--target", "z", "--json"))[
        "histograms"
    ] == ["reco_z_vs_true_z_leading_order", "reco_z_vs_true_z_toy_model"]


def test_an_axis_of_several_variables_has_no_unit_that_only_one_has(ntuple, caplog):
    def x_label(*variables):
        return partonic.spectrum_figure(ntuple, "rhic", variables).figure.axes[-1].get_xlabel()

    assert x_label("hadron_pt", "photon_pt").endswith("[GeV]")
    assert not caplog.messages
    assert "GeV" not in x_label("photon_pt", "x1")
    assert caplog.messages == ["x1: no pair lies in the bins. Give another range"]


def test_data_need_no_truth_and_can_be_points(table, tmp_path):
    names = {"x1": "pdf_x1", "weight": "w"}
    simulation = ak.Array({names.get(name, name): values for name, values in table.items()})
    measured = ("_pt", "eta", "phi", "event")
    data = simulation[[name for name in simulation.fields if name.endswith(measured)]]
    (tmp_path / "mc.toml").write_text(
        'extends = "rhic"\ninput.branches = { x1 = "pdf_x1", weight = "w" }'
    )
    model = partonic.fit(simulation, tmp_path / "mc.toml")
    with pytest.raises(InputError, match="set branches.weight = false"):
        partonic.fill_histogram(data, None, "reco_z", model=model)
    unweighted = {"extends": str(tmp_path / "mc.toml"), "input": {"branches": {"weight": False}}}
    made = partonic.spectrum_figure(
        [simulation, data],
        [tmp_path / "mc.toml", unweighted],
        "reco_z",
        model=model,
        labels=["MC", "Data"],
        data="Data",
        normalise="bin",
    )
    predicted = ak.flatten(partonic.predict(data, model).z)
    counts = np.histogram(predicted, model.analysis.axes["z"].edges)[0]
    [points] = [line for line in made.figure.axes[0].lines if line.get_marker() == "o"]
    np.testing.assert_array_equal(points.get_ydata(), np.where(counts, counts, np.nan))


def test_every_spectrum_skips_the_events_that_the_grid_skips():
    events, config = ak.Array(rows(3, x1=[0.1, -1, 0.1])), rhic(input={"invalid": "skip"})
    for variable in ("photon_pt", "z", Variable("weight", [0, 5])):
        assert partonic.fill_histogram(events, config, variable).to_hist().sum().value == 2


def test_each_curve_can_have_its_own_model(toy_file, toy_model, tmp_path):
    formulas = tmp_path / "formulas.json"
    partonic.fit(toy_file, "rhic", formulas, method="leading-order")
    request = ["plot", "spectrum", toy_file, toy_file, "-m", toy_model, "-m", formulas]
    request += ["-x", "reco_z", "--bins", "0.2,0.3,0.5,1", "--normalise", "bin"]
    request += ["-o", tmp_path / "z.svg"]
    assert CliRunner().invoke(app, list(map(str, request)), catch_exceptions=False).exit_code == 0
    pairs = partonic.select(toy_file, "rhic")
    expected = {
        "toy_model": partonic.load_model(toy_model).estimator.predict(pairs)[:, 2],
        "formulas": (pairs.hadron_pt / pairs.photon_pt).to_numpy(),
    }
    with uproot.open(tmp_path / "z.hist.root") as file:
        for name, z in expected.items():
            counts, _ = np.histogram(z, EDGES, weights=pairs.weight.to_numpy())
            np.testing.assert_allclose(file[f"reco_z_toy_{name}"].values(), counts)
    with pytest.raises(InputError, match="one for each"):
        partonic.spectrum_figure([toy_file] * 3, None, "reco_z", model=[toy_model, formulas])


def test_cross_sections_and_counts_share_no_scale(ntuple):
    configs = [rhic(input={"cross_section": 5.0}), rhic(input={"branches": {"weight": False}})]
    with pytest.raises(InputError, match="is in pb and 'sample 2' counts pairs"):
        partonic.spectrum_figure(ntuple, configs, "z")
    for cure in ({"normalise": "shape"}, {"mixed_units": True}):
        assert len(partonic.spectrum_figure(ntuple, configs, "z", **cure).curves) == 2
