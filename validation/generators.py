"""Checks the generators against independent results: python validation/generators.py [CHECK...]

The tests run the same checks with fewer points.
"""

import json
import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import toy_sets

import partonic
from partonic import Generated

MADGRAPH = json.loads(Path(__file__).with_name("madgraph.json").read_text())
PROGRAMS = json.loads(Path(__file__).with_name("nlo_programs.json").read_text())
WEIGHTS = {1: "weight", 0.5: "weight_scale_half", 2: "weight_scale_double"}


@dataclass(frozen=True)
class Comparison:
    name: str
    value: float
    error: float
    reference: float
    reference_error: float

    @property
    def deviation(self):
        return self.value / self.reference - 1

    @property
    def pull(self):
        return (self.value - self.reference) / math.hypot(self.error, self.reference_error)


def fill(generator, points, analysis, seed=1):
    return partonic.fill_grid(Generated(generator, points, seed), analysis)


def total(grid):
    return grid.cutflow.pairs.sum_weights, grid.cutflow.pairs.error


def bins(histogram):
    return list(zip(histogram.values(), np.sqrt(histogram.variances()), strict=True))


def photon_analysis(beams, pt, eta, isolation, scale):
    return {
        "extends": "isolated-photon",
        "beams": beams,
        "objects": {"photon": {"pt": pt, "eta": [-eta, eta], "isolation": isolation}},
        "generator": {"scale": scale},
    }


def mcfm(points, rows=PROGRAMS["mcfm"]):
    """The isolated photon's total at three colliders, against MCFM."""
    for known in rows:
        beams = known["beams"]
        analysis = photon_analysis(
            beams, known["pt"], known["eta"], known["isolation"], known["scale"]
        )
        for order in (order for order in ("lo", "nlo") if order in known):
            name = f"{order}, {' '.join(beams['particles'])} {beams['sqrt_s']} GeV, total"
            yield Comparison(name, *total(fill(order, points, analysis)), *known[order])


def mcfm_hybrid(points):
    """The same with a fixed cone around the default inner cone."""
    return mcfm(points, PROGRAMS["mcfm_hybrid"])


def diphox(points):
    """The photon + pion total against DIPHOX, whose NLO result has two slicing cuts in GeV."""
    known = PROGRAMS["diphox"]
    yield Comparison("lo, total", *total(fill("lo", points, known["analysis"])), *known["lo"])
    ours = total(fill("nlo", points, known["analysis"]))
    for cut, theirs in known["nlo"].items():
        yield Comparison(f"nlo, slicing {cut}, total", *ours, *theirs)


def isolated_photon(points, order="nlo", factors=(1, 0.5, 2)):
    """The total and the pT spectrum against MadGraph, from each of the weights."""
    known = MADGRAPH[order]
    for factor in factors:
        key = f"muR*{factor},muF*{factor}"
        analysis = {
            "extends": "isolated-photon",
            "input": {"branches": {"weight": WEIGHTS[factor]}},
            "observables": {"photon_pt": {"bins": 5}},
            "generator": {"scale": 10},
        }
        grid, name = fill(order, points, analysis), f"{order}, scales × {factor}"
        # MadGraph gives errors for the central scale only. The others have the same points.
        rise = known["total"][key] / known["total"]["muR*1,muF*1"]
        yield Comparison(
            f"{name}, total", *total(grid), known["total"][key], known["total_error"] * rise
        )
        for i, ours in enumerate(bins(grid.view("photon_pt"))):
            theirs = known["photon_pt"][key][i], known["photon_pt_error"][i] * rise
            yield Comparison(f"{name}, pT {5 + 2 * i}–{7 + 2 * i}", *ours, *theirs)


def leading_order(points):
    return isolated_photon(points, "lo")


def separate_scales(points, pairs=((2, 0.5), (0.5, 2))):
    for renormalisation, factorisation in pairs:
        factors = {"renormalisation": renormalisation, "factorisation": factorisation}
        generator = {"scale": 10, "scale_factors": factors}
        grid = fill("nlo", points, {"extends": "isolated-photon", "generator": generator})
        known = MADGRAPH["nlo"]["total"]
        reference = known[f"muR*{renormalisation},muF*{factorisation}"]
        error = reference * MADGRAPH["nlo"]["total_error"] / known["muR*1,muF*1"]
        yield Comparison(
            f"μR × {renormalisation}, μF × {factorisation}", *total(grid), reference, error
        )


def other_settings(points):
    """Other energies, cuts and isolation, against MadGraph."""
    for known in MADGRAPH["other_settings"]:
        beams, pt = {"sqrt_s": known["sqrt_s"]}, [known["pt"], known["sqrt_s"] / 2]
        analysis = photon_analysis(beams, pt, known["eta"], known["isolation"], known["scale"])
        for order in ("lo", "nlo"):
            found = total(fill(order, points, analysis))
            yield Comparison(f"{order}, {known['sqrt_s']} GeV", *found, *known[order])


def momentum_flow(points, orders=("lo", "nlo")):
    """By the sum rule, the hadrons' pT flow is that of MadGraph's partons."""
    with tempfile.TemporaryDirectory() as folder:
        toy = toy_sets.write_set(Path(folder, "toy"), toy_sets.quark, toy_sets.gluon)
        analysis = {
            "extends": "rhic",
            "objects": {"hadron": {"pt": [0.02, math.inf], "eta": [-4, 4]}},
            "observables": dict.fromkeys(
                ("photon_pt", "hadron_pt", "photon_eta", "cos_dphi"), False
            )
            | {
                "hadron_eta": False,
                "rapidity": {"expression": "abs(hadron_eta)", "edges": [0, 1, 2, 3, 4]},
                "flow": {"expression": "hadron_pt / photon_pt", "range": [0, 1]},
            },
            "targets": dict.fromkeys(("x1", "x2", "z"), False),
            "generator": {"scale": 10} | toy,
        }
        for order in orders:
            grid = fill(order, points, analysis)
            sums = grid.sums.cells.moments[:, 1 + grid.quantities.index("flow")]
            for i, (value, variance, _) in enumerate(sums):
                theirs = MADGRAPH[order]["flow"][i], MADGRAPH[order]["flow_error"][i]
                yield Comparison(f"{order}, |η| {i}–{i + 1}", value, math.sqrt(variance), *theirs)


def scheme(points, presets=("rhic", "lhc")):
    """Spectra with much narrower counter-events, against the default ones."""
    edges = {"rhic": [0.01, 0.025, 0.035, 0.05, 0.1, 1], "lhc": [1e-5, 5e-4, 1e-3, 3e-3, 1e-2, 1]}
    for preset in presets:
        targets = {"x1": {"edges": edges[preset]}, "z": {"edges": [0, 0.2, 0.3, 0.45, 0.7, 1]}}
        default, narrow = (
            fill("nlo", points, {"extends": preset, "targets": targets, "generator": cuts}, seed)
            for seed, cuts in enumerate(({}, {"soft_cut": 0.15, "collinear_cut": 0.2}))
        )
        for name, binning in targets.items():
            both = zip(bins(narrow.view(name)), bins(default.view(name)), strict=True)
            for i, (ours, theirs) in enumerate(both):
                lower, upper = binning["edges"][i : i + 2]
                yield Comparison(f"{preset}, {name} {lower:g}–{upper:g}", *ours, *theirs)


def fragmentation_scale(points):
    """The NLO terms' change with μfrag, against minus the Born term's by the DGLAP equation."""
    with tempfile.TemporaryDirectory() as folder:
        fixed = toy_sets.write_set(Path(folder, "fixed"), toy_sets.quark, toy_sets.gluon)
        slope = toy_sets.write_set(
            Path(folder, "slope"), toy_sets.evolved_quark, toy_sets.evolved_gluon
        )

        def spectrum(order, settings):
            analysis = {
                "extends": "rhic",
                "observables": {"hadron_pt": {"edges": [3, 5, 8, 15]}},
                "generator": {"scale": 10} | settings,
            }
            return np.array(bins(fill(order, points, analysis).view("hadron_pt")))

        low, high = (
            spectrum("nlo", fixed | {"scale_factors": {"fragmentation": f}}) for f in (0.25, 4)
        )
        step = MADGRAPH["alpha_s"]["10"] / (2 * math.pi) * math.log(16**2)
        born = step * spectrum("lo", slope | {"checks": {"positive_total": False}})
    for name, a, b, c in zip(("3–5", "5–8", "8–15"), low, high, born, strict=True):
        yield Comparison(f"hadron pT {name}", b[0] - a[0], math.hypot(a[1], b[1]), -c[0], c[1])


def pythia(points):
    """Against Pythia 8.312 normalised without bias or veto, on 288,000 stored events."""
    # That sample has no multi-parton interactions.
    stored = {
        "settings": ["PartonLevel:MPI = off"],
        "particle_pt_min": 0.2,
        "particle_eta_max": 1.2,
    }
    # It also cuts the hard process in rapidity, and so lacks the 0.5% with the largest boost.
    central = {"central": "abs(log(x1 / x2)) < 1.6"}
    analysis = {"extends": "rhic", "cuts": central, "generator": {"pythia": stored}}
    grid = fill("pythia", points, analysis)
    yield Comparison("pairs", *total(grid), 2559.7, 8.8)
    summary = grid.summary()
    for name, known in (("x1", (0.032017, 0.000048)), ("z", (0.43636, 0.00061))):
        yield Comparison(f"mean {name}", summary["mean"][name], summary["mean_error"][name], *known)


FULL_SIZE = {
    mcfm: 5e6,
    mcfm_hybrid: 5e6,
    diphox: 5e6,
    leading_order: 4e6,
    isolated_photon: 5e6,
    separate_scales: 3e6,
    other_settings: 3e6,
    momentum_flow: 1e7,
    scheme: 8e6,
    fragmentation_scale: 5e6,
    pythia: 4e5,
}


def report(sizes):
    for check, points in sizes.items():
        if sys.argv[1:] and check.__name__ not in sys.argv[1:]:
            continue
        print(f"\n{check.__name__}, {points:.0e} points a run")
        for item in check(points):
            print(
                f"{item.name:32} {item.value:11.6g} ± {item.error:<9.2g} {item.reference:11.6g} ± "
                f"{item.reference_error:<9.2g} {item.deviation:+7.2%} {item.pull:+5.1f}σ",
                flush=True,
            )


if __name__ == "__main__":
    report(FULL_SIZE)
