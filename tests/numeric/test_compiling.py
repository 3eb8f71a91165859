import os
import subprocess
import sys

import pytest

LOOP = """
import numpy as np
from partonic.numeric import compiled

@compiled
def doubled(values):
    result = np.empty(len(values))
    for i in range(len(values)):
        result[i] = 2 * values[i]
    return result

print(doubled(np.ones(1))[0], len(doubled.stats.cache_hits))
"""


@pytest.fixture
def start(tmp_path):
    """Runs a module beside which no cache can be made. Permissions would not stop root."""
    (tmp_path / "loop.py").write_text(LOOP)
    (tmp_path / "__pycache__").touch()

    def run(home):
        environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
        environment.pop("NUMBA_CACHE_DIR", None)
        command = [sys.executable, tmp_path / "loop.py"]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    return run


def test_a_read_only_install_keeps_its_loops_in_the_users_cache(start, tmp_path):
    first, second = (start(tmp_path / "home") for _ in range(2))
    assert first.stdout.split() == ["2.0", "0"]
    assert second.stdout.split() == ["2.0", "1"]
    assert first.stderr == second.stderr == ""


def test_a_stored_loop_starts_without_the_compiler(start, tmp_path):
    (tmp_path / "loop.py").write_text(LOOP + "import sys; print('numba.np.linalg' in sys.modules)")
    first, second = (start(tmp_path / "home").stdout.split() for _ in range(2))
    assert (first, second) == (["2.0", "0", "True"], ["2.0", "1", "False"])


def test_without_any_writable_folder_loops_still_run(start, tmp_path):
    done = start(tmp_path / "__pycache__")
    assert done.stdout.split() == ["2.0", "0"]
    assert "set NUMBA_CACHE_DIR" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the size of files")
def test_a_full_disk_only_loses_the_cache(start, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    (tmp_path / "loop.py").write_text(limit + LOOP)
    assert start(tmp_path / "home").stdout.split() == ["2.0", "0"]
