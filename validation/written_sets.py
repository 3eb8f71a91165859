"""Writes sets, and compares what LHAPDF makes of them with our own values and bands.

    python validation/written_sets.py PYTHON SET[=ERRORS]...

PYTHON is an interpreter that can import lhapdf.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from partonic.histograms.rules import band
from partonic.sets.ensemble import load_ensemble
from partonic.sets.qcd import PARTONS
from partonic.sets.writing import write_set

ASK = """
import json, sys, lhapdf
lhapdf.setVerbosity(0)
place, name, points, partons = json.load(sys.stdin)
lhapdf.pathsPrepend(place)
found = lhapdf.getPDFSet(name)
members = found.mkPDFs()
values = [[[m.xfxQ(p, x, q) for m in members] for p in partons] for x, q in points]
errors = [[found.uncertainty(v).errsymm_pdf for v in row] for row in values if members[1:]]
print(json.dumps([values, errors, found.description]))
"""
DESCRIPTION = "A test of π⁺, after arXiv:1410.6027"


def differences(python, ensemble, folder, points=40):
    """The largest relative differences, and the time to write."""
    started = time.process_time()
    write_set(folder, ensemble, DESCRIPTION)
    result = {"seconds to write": time.process_time() - started}
    rng, central = np.random.default_rng(0), ensemble.central
    x = np.exp(rng.uniform(central.log_x[0], np.log(0.8), points))
    log_q2 = rng.uniform(*central.log_q2[[0, -1]], (points, 1))
    pairs = np.column_stack([x, np.exp(log_q2 / 2)]).tolist()
    question = json.dumps([str(folder.parent), folder.name, pairs, PARTONS])
    answer = subprocess.run(
        [python, "-c", ASK], input=question, text=True, stdout=subprocess.PIPE, check=True
    )
    values, errors, description = json.loads(answer.stdout)
    assert description == DESCRIPTION
    members = (central, *ensemble.members)
    ours = np.stack([item(x, item.at_scales(log_q2))[:, 0] for item in members], axis=-1)
    result["values"] = _largest(ours, values)
    if group := ensemble.group("set"):
        result["bands"] = _largest(band(group, ours[..., 0], ours[..., 1:])[0], errors)
    return result


def _largest(ours, theirs):
    """Relative to the largest parton at each point."""
    return float((abs(ours - theirs) / abs(ours).max(axis=1, keepdims=True)).max())


if __name__ == "__main__":
    for given in sys.argv[2:]:
        name, _, errors = given.partition("=")
        with tempfile.TemporaryDirectory() as place:
            ensemble = load_ensemble(name, errors or None)
            print(given, differences(sys.argv[1], ensemble, Path(place, "written")))
