"""Small files in the formats of other programs."""

import bz2
import gzip
import lzma
import math
import os
import shutil
import subprocess
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import particle_list, random_events

import partonic

DATA = Path(__file__).parents[1] / "data"
COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}

needs_root = pytest.mark.skipif(
    not shutil.which("root") and not os.environ.get("CI"), reason="ROOT is not installed"
)


def run_root(folder, body):
    (folder / "write.C").write_text(f'#include "Math/Vector4D.h"\nvoid write() {{\n{body}\n}}\n')
    subprocess.run(["root", "-l", "-b", "-q", "write.C"], cwd=folder, check=True, timeout=200)


def save(path, text):
    path.write_bytes(COMPRESSORS.get(path.suffix, bytes)(text.encode()))
    return path


def write_trees(path, **trees):
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            file.mktree(name, {key: ak.Array(values) for key, values in columns.items()})
    return path


def cartesian(pt, eta, phi):
    return pt * math.cos(phi), pt * math.sin(phi), pt * math.sinh(eta), pt * math.cosh(eta)


def total(inputs, config, **options):
    """The selected pairs' weight and its error."""
    pairs = partonic.fill_grid(inputs, config, **options).cutflow.pairs
    return pairs.sum_weights, pairs.error


def photons(**settings):
    return {"extends": "isolated-photon", "input": settings}


def assert_same_pairs(found, expected, rtol=1e-9):
    """Formats differ in the order of their particles and in the range of φ."""
    assert len(expected) > 0
    assert found.fields == expected.fields
    for field in expected.fields:
        if field.endswith("_phi"):
            apart = np.sin(ak.to_numpy(found[field] - expected[field]) / 2)
            np.testing.assert_allclose(apart, 0, atol=10 * rtol, err_msg=field)
        elif not field.endswith("_index"):
            np.testing.assert_allclose(found[field], expected[field], rtol=rtol, err_msg=field)


class Showered:
    """Random events with their truth, and the full record that a generator would keep."""

    def __init__(self, n, seed):
        rng = np.random.default_rng(seed)
        self.events = random_events(n, seed)
        self.numbers = {
            "x1": rng.uniform(0.01, 0.1, n),
            "x2": rng.uniform(0.01, 0.1, n),
            "parton_pt": rng.uniform(5, 20, n),
            "weight": rng.uniform(-0.5, 2, n),
        }

    def pairs(self):
        return partonic.select(ak.Array(particle_list(self.events, **self.numbers)), "rhic")

    def record(self, entry):
        """(id, status, px, py, pz, E) for the beams, the hard process and the final state."""
        hard = cartesian(self.numbers["parton_pt"][entry], 0.1, 3.0)
        return [
            (2212, 4, 0.0, 0.0, 250.0, 250.0),
            (2212, 4, 0.0, 0.0, -250.0, 250.0),
            (22, 23, *cartesian(8.0, 0.0, 0.0)),
            (21, 23, *hard),
            *((int(code), 1, *cartesian(*vector)) for *vector, code in self.events[entry]),
        ]


def hepmc_text(sample, version, unit="GEV", numbers=None):
    """With the further weight `twice`."""
    key, factor = {3: "Asciiv3", 2: "IO_GenEvent"}[version], {"GEV": 1, "MEV": 1000}[unit]
    lines = [f"HepMC::Version {version}.0", f"HepMC::{key}-START_EVENT_LISTING"]
    lines += [r"W nominal\|twice"] if version == 3 else []
    for entry in range(len(sample.events)):
        record, number = sample.record(entry), entry if numbers is None else numbers[entry]
        x1, x2, _, weight = (values[entry] for values in sample.numbers.values())
        pdf, weights = f"21 2 {x1} {x2} 5 1 1 0 0", f"{weight} {2 * weight}"
        if version == 3:
            lines += [f"E {number} 1 {len(record)}", f"U {unit} MM", f"W {weights}"]
            lines.append(f"A 0 GenPdfInfo {pdf}")
        else:
            lines += [f"E {number} 0 5 .1 .01 0 0 1 1 2 1 77 2 {weights}", 'N 2 "nominal" "twice"']
            lines += [f"U {unit} MM", f"F {pdf}", f"V -1 0 0 0 0 0 2 {len(record) - 2} 0"]
        for index, (code, status, *momentum) in enumerate(record, 1):
            vector = " ".join(f"{factor * value:.16e}" for value in momentum)
            old, new = f"{code} {vector} 0 {status} 0 0 0 0", f"0 {code} {vector} 0 {status}"
            lines.append(f"P {index} {new if version == 3 else old}")
    return "\n".join([*lines, f"HepMC::{key}-END_EVENT_LISTING", ""])


def born(pt=8.0, photon_eta=0.1, parton_eta=-0.2, first=22):
    """Two balanced particles, as (pt, eta, phi, id)."""
    return [(pt, photon_eta, 0.3, first), (pt, parton_eta, 0.3 - math.pi, 21)]


def lhe_event(weight, final=None, extra=""):
    rows = [(code, 1, *cartesian(*vector)) for *vector, code in final or born()]
    pz, energy = (sum(row[column] for row in rows) for column in (4, 5))
    plus, minus = (energy + pz) / 2, (energy - pz) / 2
    rows = [(21, -1, 0, 0, plus, plus), (2, -1, 0, 0, -minus, minus), *rows]
    lines = [f" {len(rows)} 1 {weight:+.10e} 10. 0.0078 0.12"]
    for code, status, *momentum in rows:
        vector = " ".join(f"{value:+.12e}" for value in momentum)
        lines.append(f"  {code} {status} 0 0 501 0 {vector} 0.0 0. 9.")
    return "<event>\n" + "\n".join(lines) + f"\n{extra}</event>\n"


def lhe_group(*events):
    return f"<eventgroup>\n{''.join(events)}</eventgroup>\n"


def lhe_text(events, cross_section, strategy=-4, beams="2212 2212 250 250", header=""):
    init = f"<init>\n{beams} 0 0 0 0 {strategy} 1\n{cross_section} 0.0 1.0 1\n</init>\n"
    start = f'<LesHouchesEvents version="3.0">\n<header>\n{header}</header>\n'
    return f"{start}{init}{''.join(events)}</LesHouchesEvents>\n"
