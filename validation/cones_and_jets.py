"""Checks fixed cones and photon + jet: python validation/cones_and_jets.py [CHECK...]"""

import math
import os
import tempfile
from pathlib import Path

import awkward as ak
import numpy as np
import two_partons
import uproot
from generators import MADGRAPH, PROGRAMS, Comparison, bins, fill, photon_analysis, report, total

import partonic

PHOTON_JET = str(Path(__file__).parents[1] / "data/photon_jet.toml")
ANY_JET = {
    "jets": {"kind": "anti-kt", "radius": 0.4},
    "away_from": {"photon": 0.5},
    "take": "leading",
}
INNER = {"kind": "frixione", "radius": 0.1, "epsilon": 0.1, "exponent": 2}
CONES = {
    "4.8 GeV + 0.0042 pT": {
        "kind": "fixed-cone",
        "radius": 0.4,
        "constant": 4.8,
        "fraction": 0.0042,
    },
    "2 GeV, R = 0.7": {"kind": "fixed-cone", "radius": 0.7, "constant": 2.0},
}
NARROW = {"soft_cut": 0.15, "collinear_cut": 0.2}


def like(known, isolation, **generator):
    """The set-up of one of MCFM's totals, with another isolation."""
    analysis = photon_analysis(known["beams"], known["pt"], known["eta"], isolation, known["scale"])
    return analysis | {"generator": analysis["generator"] | generator}


def open_cone(points):
    """A fixed cone that rejects nothing leaves the inner one, for which MCFM has a total."""
    known = PROGRAMS["mcfm"][1]
    fixed = {"kind": "fixed-cone", "radius": 0.8, "constant": 1e5}
    found = fill("nlo", points, like(known, fixed, inner_cone=known["isolation"]))
    yield Comparison("inner cone alone", *total(found), *known["nlo"])


def other_cones(points, cones=CONES):
    """MCFM's total for one fixed cone, carried over to others.

    Two cones differ by real emissions near the photon alone. Those are taken from a run with no
    fixed cone, and cut here.
    """
    known = PROGRAMS["mcfm_hybrid"][0]
    analysis = like(known, INNER)
    analysis["objects"]["jet"] = ANY_JET  # so that the file has the partons
    differences = {name: [] for name in cones}
    with tempfile.TemporaryDirectory() as folder:
        partonic.generate_events(
            "nlo", analysis, path := Path(folder, "partons.root"), points=points
        )
        for rows in uproot.iterate(
            {path: "events"}, ["Particle_pt", "Particle_eta", "Particle_phi", "weight"]
        ):
            rows = rows[ak.num(rows.Particle_pt) == 3]
            pt, eta, phi = (rows[f"Particle_{key}"].to_numpy() for key in ("pt", "eta", "phi"))
            angle = np.arccos(np.cos(phi[:, 1:] - phi[:, :1]))
            distance = np.hypot(eta[:, 1:] - eta[:, :1], angle)
            for name, cone in cones.items():
                gained = _passes(pt, distance, cone) - _passes(pt, distance, known["isolation"])
                differences[name].append(gained * rows.weight.to_numpy())
    for name, cone in cones.items():
        weights, (value, error) = np.concatenate(differences[name]), known["nlo"]
        expected = value + weights.sum(), math.hypot(error, np.linalg.norm(weights))
        for seed, (label, cuts) in enumerate({"": {}, ", narrow": NARROW}.items(), 2):
            found = fill("nlo", points, like(known, cone, **cuts), seed)
            yield Comparison(name + label, *total(found), *expected)


def _passes(pt, distance, cone):
    inside = np.sum(pt[:, 1:] * (distance <= cone["radius"]), axis=1)
    return 1.0 * (inside < cone.get("constant", 0) + cone.get("fraction", 0) * pt[:, 0])


def vanishing_jet_cut(points):
    """MCFM's inclusive total, from jets above a small pT at any rapidity."""
    known = PROGRAMS["mcfm"][0]
    analysis = like(known, known["isolation"])
    analysis["objects"]["jet"] = ANY_JET | {"pt": [0.01, math.inf], "eta": [-10, 10]}
    yield Comparison("jets above 0.01 GeV", *total(fill("nlo", points, analysis)), *known["nlo"])


def jet_flow(points):
    """Narrow jets carry the pT flow of MadGraph's partons."""
    jet = {"jets": {"radius": 0.05}, "pt": [0.02, math.inf], "eta": [-4, 4], "take": "all"}
    analysis = {
        "extends": PHOTON_JET,
        "objects": {"jet": jet},
        "cuts": {"away_side": "delta_phi(photon_phi, jet_phi) > 2"},
        "observables": dict.fromkeys(("photon_pt", "photon_eta", "jet_pt", "jet_eta"), False)
        | {
            "rapidity": {"expression": "abs(jet_eta)", "edges": [0, 1, 2, 3, 4]},
            "flow": {"expression": "jet_pt / photon_pt", "range": [0, 1]},
        },
        "targets": dict.fromkeys(("x1", "x2"), False),
        "generator": {"scale": 10},
        # The number of such soft jets is not safe, but only the sum of their pT is used.
        "input": {"checks": {"infrared_safety": False}},
    }
    grid, known = fill("nlo", points, analysis), MADGRAPH["nlo"]
    sums = grid.sums.cells.moments[:, 1 + grid.quantities.index("flow")]
    for i, (value, variance, _) in enumerate(sums):
        theirs = known["flow"][i], known["flow_error"][i]
        yield Comparison(f"|η| {i}–{i + 1}", value, math.sqrt(variance), *theirs)


def jet_scheme(points):
    """The jet's spectra with much narrower counter-events, against the default ones."""
    edges = {"jet_pt": [4, 5.5, 7, 9, 12, 20], "jet_eta": [-2, -1, 0, 1, 2]}
    analysis = {"extends": PHOTON_JET, "observables": {k: {"edges": v} for k, v in edges.items()}}
    default, narrow = (
        fill("nlo", points, analysis | {"generator": cuts}, seed)
        for seed, cuts in enumerate(({}, NARROW))
    )
    for name, ends in edges.items():
        both = zip(bins(narrow.view(name)), bins(default.view(name)), strict=True)
        for i, (ours, theirs) in enumerate(both):
            yield Comparison(f"{name} {ends[i]} to {ends[i + 1]}", *ours, *theirs)


def wide_angles(points):
    """Jets that are not opposite the photon, against a separate integral of the tree amplitudes."""
    edges = [0, 1.5, 2, 2.3]
    angle = {"expression": "delta_phi(photon_phi, jet_phi)", "edges": edges}
    analysis = {"extends": PHOTON_JET, "observables": {"angle": angle}, "generator": {"scale": 10}}
    analysis["cuts"] = {"wide": f"angle < {edges[-1]}"}  # so that the sampling adapts to them
    angles, weights = two_partons.weights(int(points / 3), edges[-1])
    values, variances = (np.histogram(angles, edges, weights=w)[0] for w in (weights, weights**2))
    for i, ours in enumerate(bins(fill("nlo", points, analysis).view("angle"))):
        name = f"Δφ {edges[i]}–{edges[i + 1]}"
        yield Comparison(name, *ours, values[i], math.sqrt(variances[i]))


def jet_events(points):
    """One analysis on MadGraph's event groups and on our events."""
    path = Path(os.environ["PARTONIC_REFERENCE_DATA"], "oracle/aj_nlo_500GeV_eventgroups.lhe.gz")
    angle = {"expression": "delta_phi(photon_phi, jet_phi)", "edges": [0, 2.3, 2.7, math.pi]}
    analysis = {"extends": PHOTON_JET, "observables": {"angle": angle}, "generator": {"scale": 10}}
    ours, theirs = fill("nlo", points, analysis), partonic.fill_grid(path, analysis)
    yield Comparison("total", *total(ours), *total(theirs))
    both = zip(bins(ours.view("angle")), bins(theirs.view("angle")), strict=True)
    for name, (found, known) in zip(("below 2.3", "2.3–2.7", "above 2.7"), both, strict=True):
        yield Comparison(f"Δφ {name}", *found, *known)


if __name__ == "__main__":
    checks = open_cone, other_cones, vanishing_jet_cut, jet_flow, jet_scheme, wide_angles
    sizes = dict.fromkeys(checks, 3e6)
    report(sizes | ({jet_events: 5e5} if "PARTONIC_REFERENCE_DATA" in os.environ else {}))
