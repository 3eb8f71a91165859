"""Compares a spectrum's covariances with LHAPDF's, and with the scatter of many NLO runs.

    python validation/uncertainties.py scatter
    python validation/uncertainties.py lhapdf PYTHON REPLICA_SET HESSIAN_SET [--store]

PYTHON is an interpreter that can import lhapdf, and the sets are folders. `--store` also saves
LHAPDF's answers for some random numbers, with which the tests compare.
"""

import argparse
import copy
import json
import re
import subprocess
import tempfile
from pathlib import Path

import awkward as ak
import numpy as np

import partonic

STORED = Path(__file__).with_name("lhapdf_rules.json")
RULES = {"replicas": "replicas", "hessian": "hessian", "symmhessian": "symmetric-hessian"}
POINTS = [(parton, x, 10.0) for parton in (21, 2, -1) for x in (0.06, 0.1, 0.2, 0.4, 0.6)]
FIXED = "the same for a fixed number of points"
ASK_LHAPDF = """
import json, sys, lhapdf
lhapdf.setVerbosity(0)
folder, name, points, values = json.load(sys.stdin)
lhapdf.pathsPrepend(folder)
found = lhapdf.getPDFSet(name)
if not values:
    members = found.mkPDFs()
    values = [[member.xfxQ(*point) for member in members] for point in points]
# In LHAPDF 6.5, errsymm is the mean of errplus and errminus. The symmetric formula is errsymm_pdf.
errors = [found.uncertainty(row).errsymm_pdf for row in values]
correlations = [[found.correlation(one, other) for other in values] for one in values]
print(json.dumps({"values": values, "errors": errors, "correlations": correlations}))
"""


def ask_lhapdf(python, original, error_type, confidence, values=None):
    """For a copy of the set whose info file states this type and level."""
    with tempfile.TemporaryDirectory() as folder:
        (copied := Path(folder, original.name)).mkdir()
        for member in original.glob("*.dat"):
            kind = "replica" if error_type == "replicas" else "error"
            kind = "central" if member.stem.endswith("_0000") else kind
            text = re.sub(r"PdfType:.*", f"PdfType: {kind}", member.read_text())
            (copied / member.name).write_text(text)
        info = (original / f"{original.name}.info").read_text()
        lines = [line.strip() for line in info.splitlines() if not line.strip().startswith("Error")]
        lines += [f"ErrorType: {error_type}", *[f"ErrorConfLevel: {confidence}"] * bool(confidence)]
        (copied / f"{original.name}.info").write_text("\n".join(lines) + "\n")
        question = json.dumps([folder, original.name, POINTS, values])
        answer = subprocess.check_output([python, "-c", ASK_LHAPDF], input=question, text=True)
    return json.loads(answer.splitlines()[-1]) | {"type": error_type, "confidence": confidence}


def differences(answer):
    """The largest ones of the errors, relative to them, and of the correlations.

    Each row of values is one event in a bin of its own, with the members as a list branch.
    """
    values = np.array(answer["values"])
    variation = {"weights": "members[1:]", "combine": RULES[answer["type"]]}
    analysis = {
        "beams": {"particles": ["p", "p"], "sqrt_s": 500},
        "observables": {"row": {"bins": len(values), "range": [0, len(values)]}},
        "variations": {"set": variation | {"confidence": answer["confidence"]}},
        "input": {"checks": {"varied_weights": False}},
    }
    events = {"row": np.arange(len(values)) + 0.5, "weight": values[:, 0], "members": values}
    spectrum = partonic.fill_histogram(ak.Array(events), analysis, "row")
    errors = spectrum.errors("set")
    correlations = spectrum.covariance["set"] / np.outer(errors, errors)
    return abs(errors / answer["errors"] - 1).max(), abs(
        correlations - answer["correlations"]
    ).max()


def against_lhapdf(python, replicas, hessian, store):
    cases = [(replicas, "replicas", None)]
    cases += [(hessian, kind, level) for kind in ("hessian", "symmhessian") for level in (None, 90)]
    rng, stored = np.random.default_rng(1), []
    for folder, kind, level in cases:
        answer = ask_lhapdf(python, folder, kind, level)
        errors, correlations = differences(answer)
        print(
            f"{folder.name}, {kind}, {level}: errors {errors:.1e}, correlations {correlations:.1e}"
        )
        if store:
            values = rng.integers(80, 120, (3, len(answer["values"][0]))).tolist()
            stored.append(ask_lhapdf(python, folder, kind, level, values))
    if store:
        STORED.write_text("[\n" + ",\n".join(map(json.dumps, stored)) + "\n]\n")


class Reseeded:
    """Runs that differ in their seed alone. They share the sampler, whose adaptation is slow."""

    def __init__(self, generator, points):
        self._request, self._source, self.seed = partonic.Generated(generator, points), None, 0

    def open(self, analysis, need):
        self._source = self._source or self._request.open(analysis, need)
        source = copy.copy(self._source)
        source.run = source.run.model_copy(update={"seed": self.seed})
        source.origin = source.origin.model_copy(update={"run": source.run})
        return source


def scatter(runs, points):
    """By spectrum, how the covariance that the runs state compares with that of their values."""
    analysis, generator = partonic.load_analysis("rhic"), Reseeded("nlo", points)
    variables = {
        "x1": partonic.Variable("x1", np.geomspace(0.012, 0.12, 9)),
        "z": partonic.Variable("z", np.linspace(0.2, 1, 9)),
    }
    results = {}
    for generator.seed in range(runs):
        spectra = partonic.fill_spectra(generator, analysis, variables, runner=partonic.Runner(1))
        spectra["shape of z"] = spectra["z"].normalised()
        for name, spectrum in spectra.items():
            both = spectrum.values, spectrum.covariance["statistical"]
            results.setdefault(name, []).append(both)
    figures = {
        name: _compared(points, *map(np.array, zip(*found, strict=True)))
        for name, found in results.items()
    }
    del figures["shape of z"][FIXED]  # a shape does not depend on the number of points
    return figures


def _compared(points, values, covariances):
    stated, seen = covariances.mean(axis=0), np.cov(values.T)
    about_mean, (runs, bins) = values - values.mean(axis=0), values.shape

    def correlations(matrix):
        errors = np.sqrt(matrix.diagonal())
        return (matrix / np.outer(errors, errors))[np.triu_indices(bins, 1)]

    def chi2(matrices):
        solved = np.linalg.solve(matrices, about_mean[..., np.newaxis])[..., 0]
        return np.sum(about_mean * solved) / (runs - 1) / bins

    fixed = stated.sum() - values.sum(axis=1).mean() ** 2 / points
    ratios = np.sqrt(seen.diagonal() / stated.diagonal())
    apart = correlations(seen) - correlations(stated)
    return {
        "lowest ratio of errors": ratios.min(),
        "highest ratio of errors": ratios.max(),
        "ratio for the sum": np.sqrt(seen.sum() / stated.sum()),
        FIXED: np.sqrt(seen.sum() / fixed),
        "the same without correlations": np.sqrt(seen.sum() / stated.trace()),
        "χ² per bin, mean covariance": chi2(stated),
        "χ² per bin, own covariance": chi2(covariances),
        "strongest correlation": max(correlations(stated), key=abs),
        "RMS difference of correlations": np.sqrt(np.mean(apart**2)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    command = commands.add_parser("scatter")
    command.add_argument("--runs", type=int, default=200)
    command.add_argument("--points", type=int, default=100_000)
    command = commands.add_parser("lhapdf")
    for argument in ("python", "replicas", "hessian"):
        command.add_argument(argument, type=Path)
    command.add_argument("--store", action="store_true")
    given = parser.parse_args()
    if given.command == "lhapdf":
        against_lhapdf(given.python, given.replicas, given.hessian, given.store)
    else:
        for name, figures in scatter(given.runs, given.points).items():
            print(name, *(f"  {key}: {value:.3f}" for key, value in figures.items()), sep="\n")
