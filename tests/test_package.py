import doctest
import importlib
import pkgutil
import re
import runpy
import tomllib
from pathlib import Path

import pytest

import partonic

ROOT = Path(__file__).parents[1]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(partonic.__path__, "partonic.")
    if not module.name.endswith("__main__")
]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_public_names_resolve_and_are_documented():
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    for name in partonic.__all__:
        assert getattr(partonic, name).__name__ == name
        assert f"`{name}" in manual


def test_docstring_examples():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=str)
def test_analysis_files_in_the_docs_load(page, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    for text in blocks(page, "toml"):
        if text.startswith("[[samples]]"):  # a data set, whose keys are those of [input]
            for sample in tomllib.loads(text)["samples"]:
                own = {key: sample[key] for key in sample.keys() - {"files", "name"}}
                assert partonic.load_analysis({"extends": "rhic", "input": own}).input.cross_section
            continue
        start = "" if "extends" in text else 'extends = "rhic"\n'
        (tmp_path / "example.toml").write_text(start + text, encoding="utf-8")
        assert partonic.load_analysis(tmp_path / "example.toml").observables


def test_the_reference_of_keys_is_up_to_date():
    writer = runpy.run_path(str(ROOT / "docs/analysis_keys.py"))
    written = writer["PAGE"].read_text(encoding="utf-8")
    assert written == writer["page"](), "run python docs/analysis_keys.py"


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(ROOT / "docs/python.md", "python")), {})
    assert {"friend.root", "model.json", "response.png"} <= {p.name for p in tmp_path.iterdir()}
