"""A quick version of validation/uncertainties.py, and the manual's examples."""

import json
import re
from pathlib import Path

import pytest
import uncertainties

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("answer", json.loads(uncertainties.STORED.read_text()))
def test_the_rules_equal_those_of_lhapdf(answer):
    assert max(uncertainties.differences(answer)) < 1e-7


def test_the_covariance_agrees_with_the_scatter_of_nlo_runs():
    for figures in uncertainties.scatter(runs=40, points=5000).values():
        assert figures["χ² per bin, mean covariance"] == pytest.approx(1, abs=0.3)
        assert figures["the same without correlations"] < 0.6
        assert figures["ratio for the sum"] == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize("page", ["variations.md", "spectra.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), names := {})
    assert "statistical" in names["spectrum"].covariance
