"""Do bins in the reconstructed z and x constrain the sets more than bins in plain variables?

    python validation/constraint_binning.py SETS TABLES -o FIGURES

SETS holds the folders DSS14_NLO_Pip and JAM20-SIDIS_PDF_proton_nlo. Models and tables that are in
TABLES already are used again. The edges of every variable lie at the same quantiles, so all
binnings have the same events and the same counting errors. Each table is made twice, with two
seeds, which shows how much of a difference is Monte Carlo noise.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import partonic
from partonic.constraint.basis import SetBasis
from partonic.constraint.calculation import TableCalculation
from partonic.constraint.fitting import SetFit
from partonic.constraint.joint import JointData
from partonic.constraint.predictions import JointTheory
from partonic.constraint.pseudo_data import PlannedRun
from partonic.plots.style import COLOURS, LINES, panels
from partonic.sets.ensemble import Ensemble
from partonic.sets.qcd import PARTONS
from partonic.theory.choice import Sets, choose_sets

DSS, JAM = "DSS14_NLO_Pip", "JAM20-SIDIS_PDF_proton_nlo"
LUMINOSITY, NORMALISATION_ERROR, SCALE = 100.0, 0.05, 5.0
QUANTILES = (0.001, 0.03, 0.1, 0.25, 0.45, 0.65, 0.8, 0.9, 0.95, 0.98, 0.998)
POINTS, SEEDS = 1e6, (1, 2)
LEADING_ORDER_X = "photon_pt * (exp(hadron_eta) + exp(photon_eta)) / sqrt_s"
VARIABLES = {
    "fragmentation": {
        "pTh/pTγ": ("ratio", "hadron_pt / photon_pt", None),
        "xE": ("x_e", "-cos_dphi * hadron_pt / photon_pt", None),
        "reco. z (NLO)": ("reco_z", "reco_z", "nlo"),
        "reco. z (Pythia)": ("pythia_z", "reco_z", "pythia"),
    },
    "pdf": {
        "leading-order x": ("lo_x", LEADING_ORDER_X, None),
        "reco. x (NLO)": ("reco_x", "reco_x1", "nlo"),
        "reco. x (Pythia)": ("pythia_x", "reco_x1", "pythia"),
    },
}
"""By label: the name of the file, the expression, and what the model is trained on."""
TARGETS = {
    "fragmentation": {"quark FF": (2, -2), "gluon FF": (21,)},
    "pdf": {"gluon PDF": (21,)},
}
RANGES = {"fragmentation": np.linspace(0.2, 0.7, 26)} | {
    "rhic": np.geomspace(0.015, 0.1, 26),
    "lhc": np.geomspace(2e-4, 2e-2, 26),
}
SCENARIOS = {
    "published sets, 5%": (False, 0.05, "shifts"),
    "published sets, 1%": (False, 0.01, "shifts"),
    "published sets, 1%, no scale errors": (False, 0.01, "none"),
    "loose prior, 5%": (True, 0.05, "shifts"),
    "loose prior, 1%": (True, 0.01, "shifts"),
    "loose prior, 1%, no scale errors": (True, 0.01, "none"),
}
"""Whether the prior is loose, each bin's systematic error, and the scale errors."""
DRAWN = "published sets, 1%"


def model_for(collider: str, training: str | None, folder: Path, runner: partonic.Runner):
    path = folder / f"{collider}-{training}.json"
    if training and not path.exists():
        sample = partonic.Generated("nlo", 2e6, 11) if training == "nlo" else partonic.demo_sample()
        partonic.fit(sample, collider, output=path, runner=runner)
    return path if training else None


def tables_for(collider: str, variable: tuple, folder: Path, runner: partonic.Runner) -> list:
    name, expression, training = variable
    paths = [folder / f"{collider}-{name}-{seed}.table" for seed in SEEDS]
    if not all(path.exists() for path in paths):
        options = {"model": model_for(collider, training, folder, runner), "runner": runner}
        fine = partonic.Variable(expression, np.geomspace(2e-5, 10, 900))
        sample = partonic.Generated("nlo", 3e5, 12)
        spectrum = partonic.fill_histogram(sample, collider, fine, **options)
        below = np.maximum.accumulate(spectrum.contents.cumsum()[:-1]) / spectrum.contents.sum()
        binned = partonic.Variable(expression, np.interp(QUANTILES, below, spectrum.edges))
        options |= {"points": POINTS, "balance": True, "force": True}
        for seed, path in zip(SEEDS, paths, strict=True):
            partonic.tabulate("nlo", collider, binned, output=path, seed=seed, **options)
    return [partonic.load_table(path) for path in paths]


def far_from_back_to_back(collider: str, variable: tuple, edges, folder: Path) -> np.ndarray:
    """The share of each bin that has cos Δφ > −0.9, and so needs a third parton."""
    _, expression, training = variable
    runner, angle = partonic.Runner(1), partonic.Variable("cos_dphi", [-1, -0.9, 0])
    sample, binned = partonic.Generated("nlo", 3e5, 5), partonic.Variable(expression, edges)
    model = model_for(collider, training, folder, runner)
    both = partonic.fill_histogram(sample, collider, binned, angle, model=model, runner=runner)
    return both.values[:, 1] / both.values.sum(axis=1)


def published_sets(table: partonic.TheoryTable, folder: Path) -> Sets:
    pions = {"fragmentation_hadrons": [211], "fragmentation_errors": "hessian"}
    return choose_sets(table.analysis, "nlo", pdf=folder / JAM, fragmentation=folder / DSS, **pions)


def loosened(ensemble: Ensemble, role: str) -> Ensemble:
    """Errors of 20% that forget each other over 0.15 in z, or over a factor of 2 in x.

    A published set has few free parameters, which could hide what a better resolution brings.
    """
    central = ensemble.central
    is_gluon = np.array(PARTONS) == 21
    place, length, moved = np.exp(central.log_x), 0.15, (is_gluon, ~is_gluon)
    centres = np.arange(0, 1.1, length / 2)
    if role == "pdf":
        place, length, moved = central.log_x, np.log(2), (is_gluon,)
        centres = np.arange(np.log(2e-5), 0.5, length / 2)
    bumps = np.exp(-(((place - centres[:, np.newaxis]) / length) ** 2))
    bumps *= 0.2 / np.linalg.norm(bumps, axis=0).max()
    members = tuple(
        replace(central, values=central.values * (1 + np.pad(bump, 1)[:, None, None] * partons))
        for partons in moved
        for bump in bumps
    )
    return Ensemble("loose", central, members, "symmetric-hessian")


def gains(table: partonic.TheoryTable, sets: Sets, role: str, x: np.ndarray) -> dict:
    """By scenario and target, the new error over the old one at each x."""
    found, theories = {}, {}
    for is_loose in (False, True):
        prior = loosened(getattr(sets, role), role) if is_loose else getattr(sets, role)
        own = TableCalculation(
            table, replace(sets, **{role: prior}), None, partonic.UpdateSettings()
        )
        theories[is_loose] = JointTheory([own], role, SetBasis(prior))
    for scenario, (is_loose, systematic, scale_errors) in SCENARIOS.items():
        theory = theories[is_loose]
        run = PlannedRun(LUMINOSITY, 1.0, systematic, NORMALISATION_ERROR)
        data = JointData([run.data("planned", *theory.calculations, *theory.at_centre)])
        assert len(data.values) == len(QUANTILES) - 1
        settings = partonic.UpdateSettings(method="profiling", scale_errors=scale_errors)
        result = partonic.Constraint(SetFit(theory, data, settings, has_table_errors=False), ())
        for target, partons in TARGETS[role].items():
            band = result.band(partons, x, SCALE)
            found[scenario, target] = band["after_error"] / band["before_error"]
    return found


def study(collider: str, role: str, arguments: argparse.Namespace, axes: dict) -> None:
    x, rows, sets = RANGES.get(role, RANGES[collider]), {}, None
    for index, (label, variable) in enumerate(VARIABLES[role].items()):
        if variable[2] == "pythia" and collider != "rhic":  # the built-in sample is RHIC's
            continue
        halves = tables_for(
            collider, variable, arguments.tables, partonic.Runner(arguments.workers)
        )
        pooled = sum(halves)
        sets = sets or published_sets(pooled, arguments.sets)
        whole, *apart = (gains(table, sets, role, x) for table in (pooled, *halves))
        direct = pooled.direct_spectrum
        noise = (direct.errors("statistical") / direct.values).max()
        print(f"{collider}, {label}: edges {direct.edges}, Monte Carlo errors up to {noise:.1%}")
        if role == "pdf":
            shares = far_from_back_to_back(collider, variable, direct.edges, arguments.tables)
            print(f"  Shares far from back to back: {shares.round(2)}")
        for key, ratios in whole.items():
            off = max(abs(half[key].mean() - ratios.mean()) for half in apart)
            rows.setdefault(key, []).append(f"{label} {ratios.mean():.3f} ({off:.3f})")
        for target in TARGETS[role]:
            look = {"color": COLOURS[index], "linestyle": LINES[index], "linewidth": 2}
            axes[target].plot(x, whole[DRAWN, target], label=label, **look)
    print("The new error over the old one, on average (and the farthest that one seed lies off):")
    for (scenario, target), cells in sorted(rows.items(), key=lambda row: row[0][1]):
        print(f"  {collider:5}{target:10}{scenario:37}{'  '.join(cells)}", flush=True)
    for target in TARGETS[role]:
        axes[target].set(xscale="log" if role == "pdf" else "linear", xlim=x[[0, -1]])
        axes[target].set(xlabel="x" if role == "pdf" else "z", ylim=(0, 1.05))
        axes[target].set(title=f"{collider.upper()}, {target}", ylabel="New error / old error")
        axes[target].legend(loc="lower left", frameon=False, fontsize=11)
        if role == "pdf":
            ticks = [tick for tick in (0.001, 0.01, 0.02, 0.05, 0.1) if x[0] < tick < 1.01 * x[-1]]
            axes[target].set_xticks(ticks, map(str, ticks))
            axes[target].xaxis.set_minor_formatter("")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sets", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="the folder for the figure")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    np.set_printoptions(precision=4, suppress=True, linewidth=200)
    with partonic.style(), threadpool_limits(1, "blas"):
        figure, grid = panels(2, 3, f"DSS14 and JAM20, {LUMINOSITY:g}/pb, 1% in each of 10 bins")
        targets = [target for by_role in TARGETS.values() for target in by_role]
        for collider, row in zip(("rhic", "lhc"), grid, strict=True):
            for role in VARIABLES:
                study(collider, role, arguments, dict(zip(targets, row, strict=True)))
        if arguments.output:
            figure.savefig(arguments.output / "constraint_binning.png")


if __name__ == "__main__":
    main()
