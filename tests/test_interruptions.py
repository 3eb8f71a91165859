"""Killing a write, or filling the disk, leaves inputs and earlier outputs intact."""

import json
import shutil
import signal
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
from native import run

COMMANDS = {
    "friend": "predict data.root -m model.json -o friend.root",
    "copy": "predict data.root -m model.json --copy -o copy.root",
    "model": "fit data.root -c rhic -o fitted.json",
    "grid": "grid data.root -c rhic -o grid.root",
    "header": "export model.json -o model.h",
    "onnx": "export model.json -o model.onnx",
    "pdf": "plot spectrum data.root -c rhic -x z -o z.pdf",
}

pytestmark = [
    pytest.mark.skipif(
        sys.platform != "linux", reason="needs fork and limits on the size of files"
    ),
    pytest.mark.parametrize("name", COMMANDS),
]


@pytest.fixture(scope="module")
def outcomes(toy_file, toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("interrupted")
    shutil.copy(toy_file, folder / "data.root")
    shutil.copy(toy_model, folder / "model.json")
    commands = json.dumps({name: command.split() for name, command in COMMANDS.items()})
    result = run(
        sys.executable, Path(__file__).with_name("interrupting.py"), commands, folder=folder
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def test_a_full_disk(outcomes, name):
    for outcome in outcomes[f"{name} full"]:
        assert (outcome["status"], outcome["intact"], outcome["left"]) == (2, True, [])
        assert f"Error: {COMMANDS[name].split()[-1]}: cannot be written" in outcome["message"]
        assert "Traceback" not in outcome["message"]


def test_a_request_to_stop(outcomes, name):
    [outcome] = outcomes[f"{name} SIGTERM"]
    assert (outcome["intact"], outcome["left"]) == (True, [])
    # Closing the draft can meet the limit again, which is then the error.
    assert outcome["status"] in (128 + signal.SIGTERM, 2)


def test_a_kill_leaves_only_a_hidden_draft(outcomes, name):
    [outcome] = outcomes[f"{name} SIGKILL"]
    assert (outcome["status"], outcome["intact"]) == (-signal.SIGKILL, True)
    assert len(outcome["left"]) == (2 if name == "pdf" else 1)  # a figure comes with its numbers
    assert all(fnmatch(draft, ".partonic-*.part") for draft in outcome["left"])
