import os
from pathlib import Path

import pytest
from builders import toy_pairs, write_tree
from hypothesis import settings

import partonic

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# The main chain on small inputs, without ROOT, generators or figures.
QUICK = (
    "analysis",
    "grid/test_filling.py",
    "grid/test_storage.py",
    "histograms",
    "pipeline/test_predict.py",
    "read/checks/test_related_faults.py",
    "read/test_source.py",
    "reconstruct/test_model.py",
    "selection",
    "test_imports.py",
    "write/test_outputs.py",
)


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(QUICK):
        item.add_marker(pytest.mark.quick)


@pytest.fixture(scope="session")
def reference():
    """The folder of large and public samples."""
    folder = os.environ.get("PARTONIC_REFERENCE_DATA")
    if not folder:
        pytest.skip("PARTONIC_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("toy") / "toy.root", toy_pairs(5000, seed=1))


@pytest.fixture(scope="session")
def toy_model(toy_file):
    path = toy_file.with_name("toy_model.json")
    partonic.fit(toy_file, "rhic", path)
    return path


@pytest.fixture(scope="session")
def demo_results(tmp_path_factory):
    return partonic.demo(tmp_path_factory.mktemp("demo"))
