import json
import os
import signal
import subprocess
import sys

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import rows, signed_toy_pairs, write_tree
from distributed import Client, LocalCluster

import partonic
from partonic import Generated, InputError, Runner
from partonic.read.inputs import open_sources
from partonic.read.need import Need


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    folder = tmp_path_factory.mktemp("dask")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **options) as pool,
        Client(pool, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    return [write_tree(folder / f"{i}.root", signed_toy_pairs(1000, i)) for i in range(2)]


@pytest.mark.usefixtures("blank_pictures")
def test_the_whole_run_equals_the_local_one(client, files, tmp_path):
    ours = partonic.run(files, "rhic", tmp_path, runner=Runner(chunk_size=333, scheduler=client))
    grid, model = partonic.fill_grid(files, "rhic"), partonic.fit(files, "rhic", holdout=0.2)
    np.testing.assert_allclose(ours.grid.sums.cells.moments, grid.sums.cells.moments, 1e-9, 1e-12)
    scores = [
        item.score("correction", "z").mse
        for item in (ours.evaluation, partonic.evaluate(files, model))
    ]
    assert scores[0] == pytest.approx(scores[1], rel=1e-9)
    for source, friend in zip(files, ours.friends.paths, strict=True):
        with uproot.open(friend) as file:
            written = file["partonic"]["Pair_z"].array()
        assert ak.almost_equal(written, partonic.predict(source, model).z, rtol=1e-9)


@pytest.mark.parametrize(("generator", "points"), [("lo", 50_000), ("pythia", 300)])
def test_generation_gives_the_same_events(client, tmp_path, generator, points):
    samples = [
        partonic.generate_events(generator, "lhc", tmp_path / name, points=points, runner=runner)
        for name, runner in (("a.root", Runner(1)), ("b.root", Runner(scheduler=client)))
    ]
    assert samples[0] == samples[1]
    assert samples[0].pairs > 0


def test_generators_and_arrays_are_sources(client):
    for source in (Generated("lo", 50_000), ak.Array(signed_toy_pairs(500, 1))):
        local, remote = (
            partonic.select(source, "rhic", runner=Runner(chunk_size=99, scheduler=scheduler))
            for scheduler in (None, client)
        )
        assert ak.array_equal(local, remote)


def test_a_task_spans_files(client, files, monkeypatch):
    monkeypatch.setattr("partonic.parallel.runner.LEAST_TASKS", 1)
    sources = open_sources(files, partonic.load_analysis("rhic"), Need.WEIGHTS)
    tasks = Runner(scheduler=client).sum(
        lambda chunks: [[events.weight[0] for events in chunks]], sources, ""
    )
    assert tasks == [[signed_toy_pairs(1000, i)["weight"][0] for i in range(2)]]


def test_a_killed_worker_loses_and_repeats_nothing(client, tmp_path):
    path = write_tree(tmp_path / "a.root", rows(150, weight=np.arange(150.0)))
    sources = open_sources(path, partonic.load_analysis("rhic"), Need.WEIGHTS)

    def count(chunks):
        [events] = chunks
        entry = int(events.weight[0])
        if entry == 100 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.bincount([entry], minlength=150)

    counts = Runner(chunk_size=1, scheduler=client).sum(count, sources, "")
    assert (tmp_path / "killed").exists()
    assert counts.tolist() == [1] * 150


def test_bad_input_on_a_worker_is_reported(client, tmp_path):
    path = write_tree(tmp_path / "a.root", rows(9, weight=[1.0] * 8 + [np.nan]))
    runner = Runner(chunk_size=2, scheduler=client)
    with pytest.raises(InputError, match="a.root: branch 'weight' is nan in entry 8"):
        partonic.fill_grid(path, "rhic", tmp_path / "grid.root", runner=runner)
    assert list(tmp_path.iterdir()) == [path]


def test_the_command_line_takes_an_address_and_relative_paths(client, files, tmp_path):
    command = [sys.executable, "-m", "partonic", "grid", files[0].name, "-c", "rhic", "--json"]
    command += ["-o", tmp_path / "grid.root", "--scheduler", client.scheduler.address]
    done = subprocess.run(command, cwd=files[0].parent, capture_output=True, check=True)
    assert json.loads(done.stdout)["pairs"] == 2000


def test_an_address_that_is_none(files):
    with pytest.raises(InputError, match="no Dask scheduler answers"):
        partonic.fill_grid(files, "rhic", runner=Runner(scheduler="nonsense://"))
