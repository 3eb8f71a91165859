import inspect
import json
import subprocess
import sys

import numpy as np
import pytest
from builders import rows, toy_pairs, write_tree
from typer.testing import CliRunner

import partonic
from partonic.cli import figures, generative, main, measure, study
from partonic.cli.main import app


def in_process(*arguments):
    result = CliRunner().invoke(app, [str(item) for item in arguments], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def as_program(*arguments):
    command = [sys.executable, "-m", "partonic", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_json_is_alone_on_standard_output(tmp_path):
    table = rows(4, event=[1, 1, 2, 2], weight=[100, -99, 50, -47])
    path = write_tree(tmp_path / "in.root", table)
    result = as_program("grid", path, "-c", "rhic", "-o", tmp_path / "grid.root", "--json")
    summary = json.loads(result.stdout)
    assert (summary["entries"], summary["pairs"], summary["sum_weights"]) == (4, 4, 4)
    assert summary["sum_weights_error"] == pytest.approx(np.sqrt(10))
    assert summary["mean"] == pytest.approx({"x1": 0.03, "x2": 0.04, "z": 0.5})
    assert "100%" in result.stderr


def test_bad_input_exits_with_2_and_no_traceback(tmp_path):
    path = write_tree(tmp_path / "in.root", rows(1, photon_pt=8500.0))
    result = as_program("grid", path, "-c", "rhic", "-o", tmp_path / "grid.root", "--json")
    assert (result.returncode, result.stdout) == (2, "")
    assert f"Error: {path}: " in result.stderr
    assert "Traceback" not in result.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_undefined_numbers_are_null(tmp_path):
    path = write_tree(tmp_path / "in.root", rows(0))
    text = in_process("grid", path, "-c", "rhic", "-o", tmp_path / "grid.root", "--json")
    assert json.loads(text, parse_constant=pytest.fail)["mean"]["z"] is None
    assert "Mean z: undefined" in in_process("grid", path, "-c", "rhic", "-o", tmp_path / "2.root")


def test_the_stages_one_by_one(toy_file, tmp_path):
    model, test = tmp_path / "mine", write_tree(tmp_path / "test.root", toy_pairs(300, 31))
    assert "on 5,000 pairs" in in_process("fit", toy_file, "-c", "rhic", "-o", model)
    assert "300 pairs in 300 entries" in in_process(
        "predict", test, "-m", model, "-o", tmp_path / "f"
    )
    scores = json.loads(in_process("evaluate", test, "-m", model, "--json"))["scores"]
    assert scores["mine"]["z"]["rms"] < scores["leading-order"]["z"]["rms"]
    table = in_process("evaluate", test, "-m", model, "-o", tmp_path / "report", "--workers", 1)
    assert "300 pairs that no fit saw" in table
    assert json.loads((tmp_path / "report/evaluation.json").read_text())["scores"] == scores


@pytest.mark.parametrize(("events", "explained"), [(19, True), (20, False)])
def test_a_missing_closure_is_explained(toy_model, tmp_path, events, explained):
    path = write_tree(tmp_path / "one_cell.root", rows(events))
    text = in_process("evaluate", path, "-m", toy_model)
    assert ("no cell of the grid has 20 effective events" in text) == explained


@pytest.mark.usefixtures("blank_pictures")
def test_run_prints_the_cut_flow_and_the_scores(toy_file, tmp_path):
    text = in_process("run", toy_file, "-c", "rhic", "-o", tmp_path, "--workers", 1)
    for part in ("cut away_side", "added as stored", "held-out pairs", "predictions/toy.root"):
        assert part in text


def test_help_loads_no_heavy_library():
    code = "import sys, partonic.cli.main; print(*{'numpy', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


@pytest.mark.parametrize(
    ("command", "function"),
    [
        (main.demo, "demo"),
        (main.run, "run"),
        (main.fit, "fit"),
        (main.export, "export_spectrum"),
        (main.generate, "generate_events"),
        (figures.spectrum, "spectrum_figure"),
        (figures.correlation_map, "map_figure"),
        (measure.measure, "measure_spectrum"),
        (measure.measure, "UnfoldSettings"),
        (study.study, "run_study"),
        (generative.events, "LearnSettings"),
        (generative.difference, "LearnSettings"),
        (generative.unfolding, "LearnSettings"),
        (generative.sample, "write_sample"),
    ],
)
def test_a_command_has_the_defaults_of_its_function(command, function):
    """Commands restate them, since importing the function would slow --help."""
    partonic.LearnSettings()  # older versions of pydantic give it a signature at its first use
    theirs = inspect.signature(getattr(partonic, function)).parameters
    shared = {
        name: (own.default, theirs[name].default)
        for name, own in inspect.signature(command).parameters.items()
        if name in theirs and not {own.default, theirs[name].default} & {None, own.empty}
    }
    assert shared
    assert {name: both for name, both in shared.items() if both[0] != both[1]} == {}
