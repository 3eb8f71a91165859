import gc
import os
from pathlib import Path

import pytest
from builders import no_pictures, toy_pairs, write_tree
from hypothesis import settings

import partonic

# Imports and compilations make millions of lasting objects, which each full collection visits.
gc.set_threshold(200_000)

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
# With --dist=loadgroup, one process runs each group. Any other file is a group of its own.
GROUPS = {
    "jax": ("generative/",),  # a process compiles each network once
    "demo": (
        "pipeline/test_run.py",
        "pipeline/test_sharing.py",
        "plots/test_figures.py",
        "write/test_in_root.py",
    ),
    "nlo": ("pipeline/test_validity.py", "reconstruct/test_default.py", "study/test_study.py"),
}
# These start first, so that no process is left alone with one at the end.
SLOW = (
    "jax",
    "nlo",
    "generate/test_cross_sections.py",
    "generate/test_pythia.py",
    "demo",
    "test_tutorial.py",
    "test_interruptions.py",
    "write/test_copy.py",
)


def group_of(item):
    file = item.nodeid.removeprefix("tests/").partition("::")[0]
    return next((name for name, files in GROUPS.items() if file.startswith(files)), file)


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(QUICK):
        item.add_marker(pytest.mark.quick)
    item.add_marker(pytest.mark.xdist_group(group_of(item)))


def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        place = {name: k for k, name in enumerate(SLOW)}
        items.sort(key=lambda item: place.get(group_of(item), len(SLOW)))


@pytest.fixture
def blank_pictures(monkeypatch):
    """Figures are made and their numbers saved, but not rendered, which takes most of the time."""
    monkeypatch.setattr("partonic.plots.rendering.render", no_pictures)


@pytest.fixture(scope="session")
def engines():
    return {}


@pytest.fixture(scope="module")
def shared_adaptation(engines):
    """A fixed-order generator adapts for seconds, and alike for every seed and size.

    Tests of that likeness, and of the generator's own checks, must do without this.
    """
    from partonic.generate.fixed_order import generator

    adapt = generator.FixedOrder

    def adapt_once(order, analysis):
        key = order, analysis.model_dump_json()
        if key not in engines:
            engines[key] = adapt(order, analysis)
        return engines[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generator, "FixedOrder", adapt_once)
        yield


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
