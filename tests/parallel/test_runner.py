import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from builders import particle_list, random_events, signed_toy_pairs, write_tree
from hypothesis import given, settings
from hypothesis import strategies as st

import partonic
from partonic.histograms.nested_sums import Uncorrected
from partonic.pipeline.passes import sum_over_pairs
from partonic.read.inputs import open_sources
from partonic.read.need import Need
from partonic.reconstruct import sampling


def split(columns, cuts, folder, basket=None):
    edges = [0, *sorted(cuts), len(columns["weight"])]
    return [
        write_tree(
            Path(folder, f"{i}.root"), {k: v[a:b] for k, v in columns.items()}, basket=basket
        )
        for i, (a, b) in enumerate(pairwise(edges))
    ]


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(3, 90), st.integers(1, 3), st.data())
def test_chunks_workers_and_files_do_not_change_the_grid(seed, chunk_size, workers, data):
    rng, n = np.random.default_rng(seed), 80
    event = np.cumsum(rng.random(n) < 0.4)
    truth = {name: rng.uniform(0.01, 1, n) for name in ("x1", "x2", "z")}
    columns = particle_list(random_events(n, seed), weight=rng.normal(size=n), event=event, **truth)
    cuts = data.draw(st.lists(st.sampled_from(np.searchsorted(event, event).tolist()), max_size=3))
    with tempfile.TemporaryDirectory() as folder:
        whole = partonic.fill_grid(write_tree(Path(folder, "whole.root"), columns), "rhic")
        runner = partonic.Runner(workers, chunk_size)
        parts = partonic.fill_grid(split(columns, cuts, folder, basket=17), "rhic", runner=runner)
    np.testing.assert_allclose(parts.sums.cells.moments, whole.sums.cells.moments, atol=1e-9)
    for names, view in whole.sums.views.items():
        np.testing.assert_allclose(parts.sums.views[names].moments, view.moments, atol=1e-9)
    for name, step in whole.cutflow.steps.items():
        assert dict(parts.cutflow.steps[name]) == pytest.approx(dict(step))


@pytest.mark.parametrize("chunk_size", [None, 333, 1001])
def test_chunks_and_files_do_not_change_the_model(tmp_path, monkeypatch, chunk_size):
    monkeypatch.setattr(sampling, "SAMPLE_PAIRS", 1500)
    columns = signed_toy_pairs(2000, seed=2)
    path = write_tree(tmp_path / "whole.root", columns)
    whole = partonic.fit(path, "rhic", holdout=0.2)
    files = split(columns, [700, 700, 2900], tmp_path)[::-1]
    parts = partonic.fit(files, "rhic", holdout=0.2, runner=partonic.Runner(2, chunk_size))
    assert parts.training == whole.training
    pairs = partonic.select(path, "rhic")
    for method in ("predict", "resolution"):
        expected = getattr(whole.estimator, method)(pairs)
        np.testing.assert_allclose(getattr(parts.estimator, method)(pairs), expected, rtol=1e-7)


def test_few_chunks_are_in_flight(toy_file):
    sources = open_sources(toy_file, partonic.load_analysis("rhic"), Need.NOTHING)
    started = []
    with partonic.Runner(workers=2, chunk_size=100).map(started.append, sources, "") as results:
        ahead = [len(started) - done for done, _ in enumerate(results)]
    assert len(ahead) == 50
    assert max(ahead) <= 5


@pytest.mark.parametrize("size", [1, 7, 150])
def test_new_chunks_keep_events_whole_and_apart(tmp_path, monkeypatch, size):
    monkeypatch.setattr("partonic.parallel.runner.LEAST_TASKS", 1)
    columns = signed_toy_pairs(100, seed=1)
    analysis = partonic.load_analysis("rhic")
    sources = open_sources(split(columns, [2, 4, 4, 90], tmp_path), analysis, Need.WEIGHTS)
    chunks, *_ = sum_over_pairs(
        lambda pairs: Uncorrected(all=[pairs]),
        sources,
        analysis,
        partonic.Runner(),
        "",
        size,
    )
    found = [
        pairs.weight[pairs.event == event].sum()
        for pairs in chunks["all"]
        for event in np.unique(pairs.event)
    ]
    np.testing.assert_allclose(found, columns["weight"].reshape(-1, 2).sum(axis=1))
    assert len(chunks["all"]) > 1 or size == 150
