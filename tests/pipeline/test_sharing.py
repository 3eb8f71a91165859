"""The steps that commands share among forks. Each test has a process without other threads."""

import sys
from pathlib import Path

import numpy as np
import pytest
from native import run

import partonic

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def test_jobs_run_once_and_their_warnings_and_errors_come_back(tmp_path):
    code = """
import logging, os, partonic
from functools import partial
from partonic.pipeline.sharing import alongside, share_out
logging.basicConfig(format="%(process)d %(message)s")
log = logging.getLogger("partonic.anything")
def fail(text):
    raise partonic.InputError(text)
print(alongside(lambda: log.warning("fit") or os.getpid(), int, 1) != os.getpid())
share_out([partial(log.warning, f"job{number}") for number in range(5)], 2)
for job in (partial(fail, "first"), int):
    try:
        alongside(job, partial(fail, "second"), 1)
    except partonic.InputError as error:
        print(error)
"""
    result = run(sys.executable, "-c", code, folder=tmp_path)
    assert result.stdout.split() == ["True", "first", "second"], result.stderr
    assert sorted(result.stderr.split()[1::2]) == ["fit", *(f"job{n}" for n in range(5))]


def test_forks_write_what_one_process_does(demo_results, tmp_path):
    result = run(sys.executable, "-m", "partonic", "demo", "--workers", "2", folder=tmp_path)
    assert result.returncode == 0, result.stderr
    alone, forked = demo_results.paths[0].parent, Path(tmp_path, "partonic-demo")
    for path in demo_results.paths:
        other = forked / path.relative_to(alone)
        assert other.stat().st_size > 0
        assert path.suffix != ".png" or other.read_bytes() == path.read_bytes()
    model = partonic.load_model(forked / "model.json")
    assert model.estimator.state_ == demo_results.model.estimator.state_
    cells = partonic.load_grid(forked / "grid.root").sums.cells
    np.testing.assert_array_equal(cells.moments, demo_results.grid.sums.cells.moments)
