"""Many small files, which the commands share among forked processes."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from builders import rows, signed_toy_pairs, write_tree

import partonic

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
FILES, ROWS = 70, 6


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, columns = tmp_path_factory.mktemp("small"), signed_toy_pairs(FILES * ROWS // 2, seed=3)
    # Every file counts its events from 0, which must not join them.
    columns["event"] = np.zeros(FILES * ROWS, np.int64)
    for index in range(FILES):
        part = {name: own[index * ROWS : (index + 1) * ROWS] for name, own in columns.items()}
        write_tree(folder / f"{index:02}.root", part)
    return sorted(folder.iterdir()), columns["weight"].reshape(FILES, ROWS).sum(axis=1)


def grid_command(inputs, output):
    command = [sys.executable, "-m", "partonic", "grid", *inputs, "-c", "rhic", "-o", output]
    command += ["--json", "--workers", "2"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_files_of_one_task_keep_their_events_apart_in_threads_and_in_forks(files, tmp_path):
    paths, weights = files
    done = grid_command(paths, tmp_path / "grid.root")
    assert json.loads(done.stdout)["pairs"] == FILES * ROWS
    forked, threaded = partonic.load_grid(tmp_path / "grid.root"), partonic.fill_grid(paths, "rhic")
    assert forked.sums.overall.weight == pytest.approx(weights.sum(), rel=1e-12)
    assert forked.sums.overall.variance == pytest.approx(np.sum(weights**2), rel=1e-12)
    np.testing.assert_array_equal(forked.sums.cells.moments, threaded.sums.cells.moments)


def test_only_what_is_declared_safe_is_forked(files):
    script = """
import os, sys
import partonic
from partonic.histograms.nested_sums import Uncorrected
from partonic.parallel.forks import fork_safe
from partonic.pipeline.passes import sum_over_pairs
from partonic.read.inputs import open_sources
from partonic.read.need import Need

analysis = partonic.load_analysis("rhic")
sources = open_sources(sys.argv[1:], analysis, Need.WEIGHTS)
for declare, fork in ((fork_safe, True), (fork_safe, False), (lambda same: same, True)):
    where = declare(lambda pairs: Uncorrected(ids=[os.getpid()]))
    found, *_ = sum_over_pairs(where, sources, analysis, partonic.Runner(2, fork=fork), "")
    print(len(set(found["ids"]) - {os.getpid()}))
"""
    command = [sys.executable, "-c", script, *files[0][:32]]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["2", "0", "0"]


def test_bad_input_in_a_fork_is_reported(files, tmp_path):
    event = np.zeros(2, np.int64)
    bad = write_tree(tmp_path / "bad.root", rows(2, weight=[1.0, np.nan], event=event))
    done = grid_command([*files[0][:40], bad], tmp_path / "grid.root")
    assert done.returncode == 2
    assert "bad.root: branch 'weight' is nan in entry 1" in done.stderr
    assert list(tmp_path.iterdir()) == [bad]


def test_forks_end_with_a_killed_parent():
    script = """
import os, time
from partonic.parallel.forks import forked_map
with forked_map(lambda _: (os.write(1, b"x"), time.sleep(20)), range(2), 2) as results:
    list(results)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.read(2) == b"xx"
        os.kill(parent.pid, signal.SIGKILL)
        # The pipe closes only when every copy has ended.
        assert parent.communicate(timeout=10)[0] == b""


def test_a_fork_that_is_killed_while_it_sends_a_result_is_reported():
    script = """
import os, signal, threading
from partonic import InputError
from partonic.parallel.forks import forked_map

def work(item):
    if item == 0:
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGKILL)).start()
    return bytes(5_000_000)

try:
    with forked_map(work, range(4), 2) as results:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
        list(results)
except InputError as error:
    print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=30, check=True
    )
    assert "a worker was killed" in done.stdout
