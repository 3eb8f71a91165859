"""Follows the tutorials as they are printed."""

import os
import re
import sys
import tarfile
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot
import yaml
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


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (tmp_path / "examples").symlink_to(ROOT / "examples")

    def follow(page, folder, saved):
        """Gives the last command's result. `saved` is the file that the reader is to type."""
        blocks = re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        for language, text in blocks:
            if language == "sh":
                result = run("bash", "-ec", text, folder=folder if folder.exists() else tmp_path)
                assert result.returncode == 0, result.stderr
                assert not re.search("Warning|Error", result.stderr)
            elif language == "text":
                assert [line for line in wording(text) if line not in wording(result.stdout)] == []
            elif language == "diff":
                edit(folder / "analysis.toml", text)
            else:
                (folder / saved).write_text(text)
        return result

    return follow


def test_the_measurement_ends_in_the_true_spectrum_for_hepdata(follow, tmp_path):
    folder = tmp_path / "measurement"
    follow(ROOT / "docs/tutorial-measurement.md", folder, "detector.toml")

    with tarfile.open(folder / "submission.tar.gz") as archive:
        names = (name for name in archive.getnames() if name.endswith("pion.yaml"))
        table = yaml.safe_load(archive.extractfile(next(names)))
    bins = table["independent_variables"][0]["values"]
    edges = [bins[0]["low"], *(item["high"] for item in bins)]
    found = np.diff(edges) * [item["value"] for item in table["dependent_variables"][0]["values"]]
    # The practice data were drawn from this sample.
    variable, model = partonic.Variable("reco_z", edges), folder / "model.json"
    truth = partonic.fill_histogram(partonic.demo_sample(), None, variable, model=model).values
    errors = partonic.load_spectrum(folder / "out/spectrum.json").covariance
    covariance = errors["statistical"] + errors["simulation"]
    assert (found - truth) @ np.linalg.solve(covariance, found - truth) < 15  # 1% for 5 bins
    assert found.sum() == pytest.approx(truth.sum(), rel=0.04)


@needs("root")
def test_the_tutorial_ends_in_the_right_plot(follow, tmp_path):
    practice = tmp_path / "practice"
    result = follow(ROOT / "docs/tutorial.md", practice, "plot.C")

    # The same events under their native names, in GeV.
    with uproot.open(partonic.demo_sample()) as file:
        data = file["events"].arrays()[::4]
    pairs = partonic.predict(data, practice / "out/model.json", "rhic")
    z = ak.flatten(pairs.z[pairs.inRange & (data.Particle_pdgId[pairs.hadronIdx] == 211)])
    count, mean = re.search(r"(\d+) pairs with a mean z of (\S+)", result.stdout).groups()
    assert int(count) == len(z) > 1000
    assert float(mean) == pytest.approx(ak.mean(z[z < 1.5]), abs=1e-4)
    assert (practice / "z.pdf").exists()
