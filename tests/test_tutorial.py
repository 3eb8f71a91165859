"""Follows the tutorial as it is printed."""

import os
import re
import sys
from pathlib import Path

import awkward as ak
import pytest
import uproot
from native import needs, run

import partonic

ROOT = Path(__file__).parents[1]


def wording(text):
    """Without numbers, whose last digits depend on the processor."""
    return [re.sub(r"[-\d.,]+", " ", line).split() for line in text.splitlines()]


def edit(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@needs("root")
def test_the_tutorial_ends_in_the_right_plot(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    practice = tmp_path / "practice"
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            result = run("bash", "-ec", text, folder=practice if practice.exists() else tmp_path)
            assert result.returncode == 0, result.stderr
            assert not re.search("Warning|Error", result.stderr)
        elif language == "text":
            assert [line for line in wording(text) if line not in wording(result.stdout)] == []
        elif language == "diff":
            edit(practice / "analysis.toml", text)
        else:
            (practice / "plot.C").write_text(text)

    # The same events under their native names, in GeV.
    with uproot.open(partonic.demo_sample()) as file:
        data = file["events"].arrays()[::4]
    pairs = partonic.predict(data, practice / "out/model.json", "rhic")
    z = ak.flatten(pairs.z[pairs.inRange & (data.Particle_pdgId[pairs.hadronIdx] == 211)])
    count, mean = re.search(r"(\d+) pairs with a mean z of (\S+)", result.stdout).groups()
    assert int(count) == len(z) > 1000
    assert float(mean) == pytest.approx(ak.mean(z[z < 1.5]), abs=1e-4)
    assert (practice / "z.pdf").exists()
