import json
import math
import shutil

import numpy as np
import pytest
import uproot
from builders import no_pictures, rhic
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.legend import Legend
from typer.testing import CliRunner

import partonic
from partonic import Generated, InputError
from partonic.cli.main import app
from partonic.plots.style import COLOURS
from partonic.study import phenix
from partonic.study import runs as study_runs
from partonic.study.figures import drawings

pytestmark = pytest.mark.usefixtures("shared_adaptation")

POINTS = 40_000
METHODS = ["linear-leading-order", "linear-lo-inspired"]
SETUP = """
extends = "rhic"
beams.particles = ["p", "pbar"]
observables = { photon_eta.bins = 1, hadron_eta.bins = 1 }
"""


@pytest.fixture(scope="module", autouse=True)
def blank_pictures():
    """Saving every picture takes four times as long as the study. `rendered` draws a few."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("partonic.plots.rendering.render", no_pictures)
        yield


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "mine.toml"
    path.write_text(SETUP)
    return path


@pytest.fixture(scope="module")
def study(setup):
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(phenix.ORDERS, "NLO QCD")  # the same steps, and ten times as long
        return partonic.run_study(
            setup.parent / "out", setup, size=POINTS, methods=METHODS, phenix=True
        )


@pytest.fixture(scope="module")
def summary(study):
    return json.loads(study.paths[0].read_text())


def test_every_figure_has_its_numbers(study):
    numbers = [path for path in study.paths if path.suffix == ".root"]
    assert len(numbers) == 20
    for path in numbers:
        with uproot.open(path) as file:
            assert any(np.nan_to_num(item.values()).any() for item in file.values()), path


def rendered(study, name):
    """A figure of the study, and its pixels as red, green and blue from the bottom row up."""
    setups = {key: own.analysis for key, own in study.results.setups.items()}
    with partonic.style():
        figure = drawings(setups, METHODS, at_lo=True, with_phenix=True)[name](study.results)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    return figure, np.asarray(canvas.buffer_rgba())[::-1, :, :3] / 255


def area(artist):
    left, bottom, right, top = artist.get_window_extent().extents.astype(int)
    return slice(bottom, top), slice(left, right)


@pytest.mark.parametrize(
    "name",
    [
        "spectra/z",
        "spectra/x1_x2_mine",
        "correlations/x1_x2",
        "reconstruction/cells_formulas",
        "reconstruction/scale_uncertainty",
        "phenix",
    ],
)
def test_each_kind_of_figure_fits_its_page_and_has_no_empty_panel(study, name):
    figure, pixels = rendered(study, name)
    for corner in figure.get_tightbbox().corners():
        assert figure.bbox_inches.padded(0.02).contains(*corner)
    coloured = np.ptp(pixels, axis=-1) > 0.2  # frames, ticks and text are black or grey
    for legend in figure.findobj(Legend):
        coloured[area(legend)] = False
    for ax in figure.axes:
        assert coloured[area(ax)].sum() > 50


def test_a_picture_shows_the_numbers_that_are_saved_beside_it(study):
    figure, pixels = rendered(study, "spectra/photon_pt")
    with uproot.open(study.paths[0].parent / "spectra/photon_pt.hist.root") as file:
        values, edges = file["mine_photon_pt_LO_QCD"].to_numpy()
    # LO QCD is a dotted line in the third colour.
    is_line = np.abs(pixels - to_rgb(COLOURS[2])).max(axis=-1) < 0.2

    def has_step(low, high, height):
        ends = figure.axes[0].transData.transform([(low, height), (high, height)])
        (left, row), (right, _) = ends.round().astype(int)
        # An error bar that crosses this height is two pixels wide.
        return is_line[row - 1 : row + 1, left + 2 : right - 1].any(axis=0).sum() > 2

    assert all(map(has_step, edges[:-1], edges[1:], values, strict=True))
    assert not any(map(has_step, edges[:-1], edges[1:], 1.15 * values, strict=True))


def test_a_spectrum_is_that_of_the_same_run_alone(study, setup):
    alone = partonic.fill_histogram(Generated("nlo+qed", POINTS), setup, "z").to_hist()
    with uproot.open(study.paths[0].parent / "spectra/z.hist.root") as file:
        saved = file["mine_z_NLO_QCD_LO_QED"]
        np.testing.assert_allclose(saved.values() * 0.025, alone.values(), atol=1e-9)
        np.testing.assert_allclose(saved.variances() * 0.025**2, alone.variances(), atol=1e-9)


def test_the_born_term_is_a_leading_order_run_with_the_same_sets(summary):
    config = rhic(beams={"particles": ["p", "pbar"]}, generator={"fragmentation": "KKP-NLO"})
    alone = partonic.fill_grid(Generated("lo", 20_000, seed=9), config).cutflow.pairs
    born = summary["setups"]["mine"]["LO QCD"]
    error = math.hypot(alone.error, born["cross_section_error"])
    assert born["cross_section"] == pytest.approx(alone.sum_weights, abs=3 * error)
    assert error < 0.02 * alone.sum_weights


def test_a_shared_summary_trains_the_model_that_fit_trains(study, setup, summary):
    alone = partonic.fit(Generated("nlo+qed", POINTS), setup, method=METHODS[1], holdout=0.2)
    model = study.results.reconstruction.models[METHODS[1]]
    for target, coefficients in alone.estimator.parameters_.items():
        np.testing.assert_allclose(model.estimator.parameters_[target], coefficients)
    assert summary["reconstruction"]["leading_order"][METHODS[0]]["z"]["rms"] < 1e-10


def test_the_yield_per_photon_is_of_phenix_size(summary):
    assert 6 < summary["phenix"]["LO QCD"]["slope"]["value"] < 9
    assert 0.5 < summary["phenix"]["LO QCD"]["yield_over_measured"][0] < 1
    assert summary["phenix"]["LO QCD"]["ndf"] == 6


def test_every_model_and_the_grid_keep_the_scale_variations(study, summary):
    for method in METHODS:
        assert summary["reconstruction"]["scores"][method]["z"]["scale_spread"] > 0
    [path] = (study.paths[0].parent / summary["runs"]["mine"]).glob("grid*")
    halved = partonic.load_grid(path).spectrum("x2").total().members("scale")["half"]
    assert halved == pytest.approx(summary["setups"]["mine"]["NLO QCD + LO QED"]["scale_half"])


def test_an_interrupted_study_goes_on_where_it_stopped(
    study, setup, summary, tmp_path, monkeypatch, caplog
):
    def interrupt(*_):
        raise KeyboardInterrupt

    folder, finished = tmp_path / "out", study.paths[0].parent / summary["runs"]["mine"]
    request = ["study", "-o", folder, "-c", setup, "--size", POINTS]
    request = [*map(str, request), "--method", METHODS[0], "--method", METHODS[1]]
    with monkeypatch.context() as patch:
        patch.setattr(study_runs.StudyRun, "scores", interrupt)
        assert CliRunner().invoke(app, request).exit_code != 0
    assert [path.name for path in folder.iterdir()] == ["runs"]

    for scores in finished.glob("scores*"):  # spares making them again
        shutil.copy(scores, folder / summary["runs"]["mine"])
    monkeypatch.setattr(study_runs, "sum_over_pairs", lambda *_: pytest.fail("generated again"))
    (folder / "phenix.pdf").touch()
    text = CliRunner().invoke(app, request, catch_exceptions=False).stdout
    assert "NLO QCD + LO QED" in text
    assert "phenix.pdf: is left from an earlier study" in caplog.text
    resumed = json.loads((folder / "study.json").read_text())
    assert (resumed["setups"], resumed["reconstruction"]) == (
        summary["setups"],
        summary["reconstruction"],
    )


@pytest.mark.parametrize(
    ("points", "seed", "is_kept"), [(POINTS, 1, True), (POINTS, 2, False), (2 * POINTS, 1, False)]
)
def test_another_seed_or_size_is_another_run(study, points, seed, is_kept):
    folder, analysis = study.paths[0].parent / "runs", study.results.reconstruction.analysis
    run = study_runs.StudyRun(folder, "mine", analysis, points, seed, METHODS)
    assert run.folder.exists() == is_kept
    assert run.folder.name.startswith(f"mine-{points}-")


def test_other_code_makes_another_run(study, monkeypatch):
    def kept():
        folder, analysis = study.paths[0].parent / "runs", study.results.reconstruction.analysis
        return study_runs.StudyRun(folder, "mine", analysis, POINTS, 1, METHODS).folder.exists()

    assert kept()
    monkeypatch.setattr(study_runs, "CODE", "edited")
    assert not kept()


def test_a_set_with_negative_values_still_trains_at_leading_order(reference, tmp_path):
    dss = {"fragmentation": str(reference / "public/DSS14_NLO_Pip"), "fragmentation_hadrons": [211]}
    analysis = partonic.load_analysis(rhic(generator=dss))
    run = study_runs.StudyRun(tmp_path, "dss", analysis, POINTS, 1)
    scores = run.scores_at_leading_order(METHODS[:1], partonic.Runner()).as_evaluation(analysis)
    assert scores.score(METHODS[0], "x1").mse == pytest.approx(0, abs=1e-20)


def test_a_set_with_a_wrong_error_type_is_still_compared(reference, tmp_path, monkeypatch):
    monkeypatch.delitem(phenix.ORDERS, "NLO QCD")
    dss = {"fragmentation": str(reference / "public/DSS14_NLO_Pip"), "fragmentation_hadrons": [211]}
    analysis = partonic.load_analysis(rhic(generator=dss))
    found = phenix.Phenix.calculate(tmp_path, analysis, 20_000, 1, partonic.Runner())
    assert found.summary()["LO QCD"]["slope"]["value"] == pytest.approx(7.4, abs=0.2)


def test_a_finished_study_needs_force(study, setup):
    with pytest.raises(InputError, match="already exists"):
        partonic.run_study(study.paths[0].parent, setup, size=POINTS, methods=METHODS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": "quik"}, "Did you mean 'quick'"),
        ({"size": 100}, "at least"),
        ({"methods": ["kernal"]}, "no method"),
        ({"fragmentation_hadrons": [211]}, "with --fragmentation"),
        ({"fragmentation": "absent", "fragmentation_hadrons": [211]}, "no such LHAPDF6 set"),
        ({"configs": ["rhic", "rhic"]}, "two set-ups"),
        ({"style": "none"}, "no style"),
    ],
)
def test_bad_requests_fail_before_any_run(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        partonic.run_study(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
