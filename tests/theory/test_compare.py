"""The command `compare`, on one small table at leading order."""

import json

import numpy as np
import pytest
import toy_sets
import uproot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.stats import chi2
from typer.testing import CliRunner

import partonic
from partonic import Data, Generated, InputError, Variable
from partonic.cli.main import app
from partonic.cli.theory_options import parse_correlation

pytestmark = pytest.mark.usefixtures("shared_adaptation", "blank_pictures")

POINTS = 20_000
X = Variable("hadron_pt", [2, 2.5, 3, 4, 6, 9])


@pytest.fixture(scope="module")
def table(tmp_path_factory, shared_adaptation):
    path = tmp_path_factory.mktemp("compare") / "lo.table"
    partonic.tabulate("lo", "rhic", X, output=path, points=POINTS)
    return path


@pytest.fixture(scope="module")
def predicted(table):
    return json.loads(run(table, "--json"))


def run(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False).stdout


def data_like(predicted, factors=1.0, relative=0.05, **further):
    values = np.array(predicted["values"]) * factors
    covariance = {"total": np.diag((relative * values) ** 2).tolist()}
    numbers = {"edges": predicted["edges"], "values": values.tolist(), "covariance": covariance}
    return numbers | further


def test_the_prediction_is_a_spectrum_of_the_same_points(predicted):
    direct = partonic.fill_histogram(Generated("lo", POINTS), "rhic", X)
    spectrum = partonic.load_spectrum(predicted)
    np.testing.assert_allclose(spectrum.values, direct.values, rtol=2e-3)
    members = [spectrum.values, *spectrum.members("scale").values()]
    assert len(members) == 7
    np.testing.assert_allclose(predicted["bands"]["scale"]["high"], np.max(members, axis=0))
    assert "chi2" not in predicted


def test_the_chi2_follows_from_the_reports_own_numbers(table, predicted, tmp_path):
    data = data_like(predicted, [1.1, 1.0, 1.2, 0.9, 1.0])
    (tmp_path / "data.json").write_text(json.dumps(data), encoding="utf-8-sig")
    report = json.loads(run(table, tmp_path / "data.json", "-o", tmp_path, "--json"))
    residuals = np.subtract(data["values"], predicted["values"])
    covariance = np.add(data["covariance"]["total"], predicted["covariance"]["total"])
    expected = residuals @ np.linalg.solve(covariance, residuals)
    assert (report["chi2"], report["ndf"]) == (pytest.approx(expected), 5)
    assert report["p_value"] == pytest.approx(chi2.sf(expected, 5))
    assert report["chi2_data_errors"] == pytest.approx(
        sum((residuals / data["values"] / 0.05) ** 2)
    )
    rest = np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    alone = (residuals[0] - rest @ residuals[1:]) / np.sqrt(
        covariance[0, 0] - rest @ covariance[0, 1:]
    )
    assert report["conditional_pulls"][0] == pytest.approx(alone)

    assert json.loads((tmp_path / "comparison.json").read_text()) == report
    saved = partonic.load_spectrum(tmp_path / "prediction.json")
    np.testing.assert_allclose(saved.covariance["total"], predicted["covariance"]["total"])
    with uproot.open(tmp_path / "comparison.hist.root") as file:
        ratios = file["hadron_pt_Data_ratio"].values()
    np.testing.assert_allclose(ratios, [1.1, 1.0, 1.2, 0.9, 1.0])
    assert f"chi2 = {expected:.1f} for ndf = 5" in run(table, tmp_path / "data.json")
    with pytest.raises(InputError, match="is an input"):
        partonic.compare(table, tmp_path / "prediction.json", tmp_path, force=True)


def test_a_shape_forgives_a_wrong_normalisation(table, predicted):
    data = data_like(predicted, 1000.0)
    assert "The data sum to 1e+03 times" in " ".join(partonic.compare(table, data).cautions)
    shape = partonic.compare(table, Data(data, shape=True, leave_out=[5]))
    assert (shape.chi2, shape.ndf) == (pytest.approx(0, abs=1e-12), 3)
    np.testing.assert_allclose(shape.agreement.theory.covariance["total"].sum(0), 0, atol=1e-12)


def test_noise_in_the_table_is_pointed_out(table, predicted):
    precise, rough = (partonic.compare(table, data_like(predicted, 1, r)) for r in (1e-3, 0.5))
    assert "Monte Carlo" in precise.cautions[0]
    assert not rough.cautions


def test_other_cuts_in_a_spectrums_file_are_named(table, predicted, caplog):
    partonic.compare(table, predicted)
    assert "another selection" not in caplog.text
    selection = predicted["selection"] | {"objects.hadron.eta": "(-1.0, 1.0)"}
    partonic.compare(table, predicted | {"selection": selection})
    assert "objects.hadron.eta is (-1.0, 1.0) against (-0.35, 0.35)" in caplog.text


def test_the_figure_leaves_gaps_shows_all_data_and_fits_its_page(table, predicted):
    comparison = partonic.compare(table, Data(data_like(predicted, 0.1, 0.5), leave_out=[2]))
    with partonic.style():
        figure = partonic.plot_against_data({"$ 5": comparison})
        FigureCanvasAgg(figure).draw()
    for corner in figure.get_tightbbox().corners():
        assert figure.bbox_inches.padded(0.02).contains(*corner)
    assert figure.axes[1].get_ylim()[0] < 0.1
    heights = np.array(predicted["values"]) / np.diff(predicted["edges"]) * [1, np.nan, 1, 1, 1]
    np.testing.assert_allclose(partonic.figure_numbers(figure)["h5_hadron_pt_LO"].values(), heights)


def test_a_sets_members_and_the_coupling_reach_the_prediction(table, tmp_path):
    """At leading order the prediction is linear in the fragmentation functions."""
    folder = tmp_path / "toy"
    for member, factor in enumerate((1, 1.1, 0.9)):
        made = tmp_path / f"made{member}"
        toy_sets.write_set(made, lambda z, f=factor: f * toy_sets.quark(z), lambda z: 0.0)
        folder.mkdir(exist_ok=True)
        next(made.iterdir()).rename(folder / f"toy_000{member}.dat")
    (folder / "toy.info").write_text("NumMembers: 3\nErrorType: replicas\n")
    options = ["--fragmentation", folder, "--fragmentation-hadrons", "211,-211", "--json"]
    options += ["--fragmentation-errors", "hessian", "--scale-errors", "none"]
    found, stronger = (json.loads(run(table, *options, "--alpha-s", a)) for a in (0.118, 0.12))
    expected = 0.01 * np.outer(found["values"], found["values"])
    np.testing.assert_allclose(found["covariance"]["fragmentation"], expected, rtol=1e-5)
    assert "scale" not in found["covariance"]
    assert 0.12 / 0.118 < stronger["values"][0] / found["values"][0] < 1.05


def test_options_for_data_need_data(table):
    result = CliRunner().invoke(app, ["compare", str(table), "--shape"])
    assert result.exit_code == 2
    assert "need DATA" in result.output


def test_a_glob_without_quotes_is_explained(table):
    with pytest.raises(InputError, match="is a table, and not data.*glob in quotes"):
        partonic.compare(table, table)
    result = CliRunner().invoke(app, ["compare", str(table), "b.table", "c.table"])
    assert result.exit_code == 2
    assert "quotes" in result.output


def test_labels_of_errors_may_have_commas():
    assert parse_correlation("sys,energy=0.5, model*=0") == {"sys,energy": 0.5, "model*": 0}
