"""A command that cannot finish says why in one line, and leaves no output."""

import errno
import os
import signal
import subprocess
import sys
import time

import awkward as ak
import numpy as np
import pytest
from builders import rows, write_tree

from partonic.cli.ending import clean_ending
from partonic.write.outputs import staged

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /dev/full")

JETS = """
beams.sqrt_s = 50000
objects.jet = { jets = { kind = "anti-kt", radius = 0.4 }, pt = [1, inf] }
observables.jet_pt = { range = [0, 100], bins = 10 }
"""


def grid_after(prelude, *arguments, **options):
    code = f"{prelude}\nfrom partonic.cli.main import main\nmain()"
    command = [sys.executable, "-c", code, "grid", *map(str, arguments), "--workers", "2"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)),
        ImportError("library.so: failed to map segment from shared object"),
        RuntimeError("can't start new thread"),
    ],
)
def test_each_sign_of_too_little_memory(tmp_path, capsys, monkeypatch, error):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    outputs = [tmp_path / "new/grid.root"]
    with pytest.raises(SystemExit, match="2"), clean_ending(), staged(outputs, force=False):
        raise error
    assert capsys.readouterr().err.startswith("Error: the memory ran out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("files", "where"), [(1, "current_thread() is not main_thread()"), (32, "parent_process()")]
)
def test_memory_runs_out_in_a_thread_or_a_fork(tmp_path, files, where):
    prelude = f"""
from multiprocessing import parent_process
from threading import current_thread, main_thread
import numpy
from partonic.pipeline import passes
select = passes.select_pairs
passes.select_pairs = lambda *given: numpy.empty(2**55) if {where} else select(*given)
"""
    inputs = [write_tree(tmp_path / f"{i:02}.root", rows(1, z=0.5 + i / 99)) for i in range(files)]
    with grid_after(prelude, *inputs, "-c", "rhic", "-o", tmp_path / "grid.root") as command:
        message = command.communicate()[1]
    assert command.returncode == 2
    assert "Error: the memory ran out" in message
    assert "Traceback" not in message
    assert sorted(tmp_path.iterdir()) == inputs


def test_a_report_that_meets_a_full_disk(toy_file, tmp_path):
    arguments = toy_file, "-c", "rhic", "-o", tmp_path / "grid.root", "--json"
    full = os.open("/dev/full", os.O_WRONLY)
    with grid_after("", *arguments, stdout=full) as command:
        message = command.communicate()[1]
    os.close(full)
    assert command.returncode == 2
    assert message.splitlines()[-1].startswith("Error: the report cannot be written")


def test_a_request_to_stop_is_heard_while_jets_are_clustered(tmp_path):
    """Clustering these entries takes minutes."""
    random, shape = np.random.default_rng(0), (40, 19_000)
    columns = {name: random.uniform(0.01, 1, shape) for name in ("pt", "eta", "phi")}
    particles = ak.from_regular(ak.zip(columns | {"pdgId": np.full(shape, 211)}))
    path = write_tree(tmp_path / "crowded.root", {"Particle": particles})
    (config := tmp_path / "jets.toml").write_text(JETS)
    prelude = """
from partonic.selection import jets
merge = jets._merge
def announced(momenta, offsets, *others):
    merge(momenta[:0], offsets[:1], *others)  # compiles it
    print(flush=True)
    return merge(momenta, offsets, *others)
jets._merge = announced
"""
    arguments = path, "-c", config, "-o", tmp_path / "grid.root"
    with grid_after(prelude, *arguments, stdout=subprocess.PIPE) as command:
        try:
            command.stdout.readline()
            time.sleep(0.2)
            command.terminate()
            message = command.communicate(timeout=8)[1]
        finally:
            command.kill()
    assert command.returncode == 128 + signal.SIGTERM
    assert message.splitlines()[-1] == "Stopped by SIGTERM"
    assert sorted(tmp_path.iterdir()) == [path, config]
