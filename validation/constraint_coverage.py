"""Pseudo-experiments that test whether the bands of `constrain` cover the truth.

    python validation/constraint_coverage.py SETS TABLES

The folders are those of constraint_binning.py, and the tables are its two for the LHC. Each
experiment draws its own true sets, and calculates its data from them without any linear
approximation. The scales, the table's errors and the normalisation then multiply those data.
"""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from constraint_binning import RANGES, SCALE, VARIABLES, published_sets, tables_for
from threadpoolctl import threadpool_limits

import partonic
from partonic.constraint.basis import SetBasis
from partonic.constraint.calculation import TableCalculation
from partonic.constraint.fitting import SetFit
from partonic.constraint.joint import JointData
from partonic.constraint.predictions import JointTheory
from partonic.sets.densities import Density
from partonic.sets.ensemble import Ensemble
from partonic.sets.qcd import PARTONS
from partonic.theory.choice import Sets
from partonic.theory.data import match_data
from partonic.theory.prediction import predict_spectrum

CASES = {
    "dss14": ("fragmentation", "reco. z (NLO)", False),
    "jam": ("pdf", "reco. x (NLO)", False),
    "jam-replicas": ("pdf", "reco. x (NLO)", True),
}
"""The set that is updated, the variable, and whether the truth is a replica that is left out."""
ERRORS = {"realistic": (0.03, 0.05, "shifts"), "precise": (0.005, 0.005, "none")}
"""The error of each bin, that of the normalisation, and the scale errors."""
SLOTS = [PARTONS.index(parton) for parton in (21, 2, -2, 1, -1, 3)]


def gaussian(ensemble: Ensemble, random: np.random.Generator) -> Density:
    values = np.array([member.values for member in ensemble.members])
    if ensemble.combine == "replicas":
        centre = values.mean(axis=0)
        shifts = (values - centre) / np.sqrt(len(values) - 1)
    else:
        centre, shifts = ensemble.central.values, (values[::2] - values[1::2]) / 2
    drawn = np.tensordot(random.normal(size=len(shifts)), shifts, 1)
    return replace(ensemble.central, values=centre + drawn)


def about_mean(ensemble: Ensemble, replicas: tuple[Density, ...]) -> Ensemble:
    mean = replace(ensemble.central, values=np.mean([item.values for item in replicas], axis=0))
    return replace(ensemble, central=mean, members=replicas)


def experiments(
    table, sets: Sets, role: str, truth_is_replica: bool, count: int
) -> Iterator[tuple]:
    """The theory that is fitted, the true density, and the true spectrum."""
    random = np.random.default_rng(1)
    replicas = (sets.pdf.central, *sets.pdf.members)

    @cache
    def theory_without(index: int | None) -> JointTheory:
        others = tuple(item for at, item in enumerate(replicas) if at != index)
        own = replace(sets, pdf=about_mean(sets.pdf, others))
        calculation = TableCalculation(table, own, None, partonic.UpdateSettings())
        return JointTheory([calculation], role, SetBasis(getattr(own, role)))

    for number in range(count):
        index = number * len(replicas) // count if truth_is_replica else None
        theory = theory_without(index)
        known = theory.calculations[0].sets
        true = {
            "pdf": replicas[index] if truth_is_replica else gaussian(known.pdf, random),
            "fragmentation": gaussian(known.fragmentation, random),
        }
        true_sets = replace(sets, **{key: Ensemble("true", item) for key, item in true.items()})
        yield theory, true[role], predict_spectrum(table, true_sets)


def measured(truth: partonic.Spectrum, errors: tuple, random: np.random.Generator) -> partonic.Data:
    each, common, scale_errors = errors
    values = truth.values
    if scale_errors == "shifts":
        shifts = np.array(list(truth.members("scale").values())) - values
        values = values + random.normal(size=6) @ shifts / np.sqrt(3)
    of_table = truth.covariance["statistical"] + truth.covariance["interpolation"]
    noise = random.multivariate_normal(0 * values, of_table / np.outer(truth.values, truth.values))
    values = values * (1 + noise) * (1 + common * random.normal())
    spectrum = {
        "edges": truth.edges,
        "values": values * (1 + each * random.normal(size=len(values))),
        "covariance": {"total": np.diag((each * values) ** 2)},
    }
    return partonic.Data(spectrum, normalisation_error=common)


def scores(fit: SetFit, true: Density, x: np.ndarray) -> list[float]:
    """The bands are those of the new set's members, as they would be written."""
    basis, update = fit.theory.basis, fit.update
    old, new = (SetBasis(item).at(x, SCALE) for item in (basis.ensemble, basis.updated(update)))
    truth, errors = true.table(x, [SCALE])[:, 0, SLOTS], new.errors[:, SLOTS]
    covered = np.abs(new.centre[:, SLOTS] - truth) < errors
    unmoved = np.abs(old.centre[:, SLOTS] - truth) < errors
    gain = (errors / old.errors[:, SLOTS])[:, 0].mean()
    chi2 = fit.chi2_with_set(fit.before) / fit.ndf
    replicas = update.effective_replicas or np.nan
    return [covered.mean(), covered[:, 0].mean(), unmoved[:, 0].mean(), gain, chi2, replicas]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sets", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--experiments", type=int, default=200)
    parser.add_argument("--only", choices=CASES, action="append")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for role, label, truth_is_replica in map(CASES.get, arguments.only or CASES):
        table = sum(tables_for("lhc", VARIABLES[role][label], arguments.tables, partonic.Runner()))
        x, random, rows = RANGES.get(role, RANGES["lhc"]), np.random.default_rng(2), {}
        sets = published_sets(table, arguments.sets)
        drawn = experiments(table, sets, role, truth_is_replica, arguments.experiments)
        for theory, true, spectrum in drawn:
            for name, errors in ERRORS.items():
                data = JointData([match_data(measured(spectrum, errors, random), table)])
                for method in ("profiling", "reweighting")[: 1 + truth_is_replica]:
                    settings = partonic.UpdateSettings(method=method, scale_errors=errors[2])
                    found = scores(SetFit(theory, data, settings), true, x)
                    rows.setdefault((name, method), []).append(found)
        for (name, method), found in rows.items():
            mean, error = np.mean(found, axis=0), np.std(found, axis=0) / np.sqrt(len(found) - 1)
            print(
                f"{role}, {'left-out replica' if truth_is_replica else 'Gaussian truth'}, {name}, "
                f"{method}: all {mean[0]:.1%} +- {error[0]:.1%}, gluon {mean[1]:.1%} +- "
                f"{error[1]:.1%} (about the old centre {mean[2]:.1%}), its error x {mean[3]:.2f}"
                f", chi2/bin {mean[4]:.2f}, effective replicas {mean[5]:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()
