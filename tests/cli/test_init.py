import json
import subprocess
import sys

from event_files import Showered, hepmc_text, save


def partonic(*arguments, folder):
    command = [sys.executable, "-m", "partonic", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


def test_init_writes_what_grid_reads(tmp_path):
    sample = Showered(40, seed=1)
    path = save(tmp_path / "a.hepmc.gz", hepmc_text(sample, 3))
    assert partonic("init", path, folder=tmp_path)["unresolved"] == []
    grid = partonic("grid", path, "-c", "analysis.toml", "-o", "grid.root", folder=tmp_path)
    assert grid["pairs"] == len(sample.pairs())
