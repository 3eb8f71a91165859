"""Our NLO predictions beside three published measurements, as docs/measurements.md has them.

    python validation/measurements.py MEASUREMENTS TABLES --sets SETS -o FIGURES

MEASUREMENTS holds HEPData's YAML files of arXiv:2202.08158 in phenix_510_photon/ and of
arXiv:1006.1347 in phenix_200_photon_hadron/, and Rivet's ATLAS_2016_I1457605.yoda.gz. Tables that
are in TABLES already are used again. SETS holds the folders of the JAM20-SIDIS sets.
"""

import argparse
import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import yaml

import partonic
from partonic import Data

ANALYSES = Path(__file__).parents[1] / "data"
X_E = "-cos_dphi * hadron_pt / photon_pt"
TRIGGERS = ((5, 7), (7, 9), (9, 12), (12, 15))
WINDOWS = ((0, 0.6), (0.6, 1.37), (1.56, 1.81), (1.81, 2.37))
BACKGROUNDS = {"sysAdmixture": 0.0, "sysBackground*": 0.0}
PYTHIA_EVENTS = 10_000
JAM_PDF, JAM_HADRONS = "JAM20-SIDIS_PDF_proton_nlo", "JAM20-SIDIS_FF_hadron_nlo"


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    data: Data
    analysis: str
    variable: partonic.Variable
    points: float
    photon: dict[str, Any] = field(default_factory=dict)

    @property
    def config(self) -> dict[str, Any]:
        return {"extends": str(ANALYSES / self.analysis), "objects": {"photon": self.photon}}

    def table(self, folder: Path, runner: partonic.Runner) -> partonic.TheoryTable:
        path = folder / f"{self.name}.table"
        if path.exists():
            return partonic.load_table(path)
        options = {"per_trigger": self.data.quantity == "yield", "balance": True, "runner": runner}
        return partonic.tabulate(
            "nlo", self.config, self.variable, output=path, points=self.points, **options
        )


def edges_of(path: Path) -> list[float]:
    bins = yaml.safe_load(path.read_text())["independent_variables"][0]["values"]
    return [bins[0]["low"], *(item["high"] for item in bins)]


def phenix_510(folder: Path) -> Iterator[Case]:
    path = folder / "phenix_510_photon/xsec.yaml"
    data = Data(path, column=2, normalisation_error=0.1)
    variable = partonic.Variable("photon_pt", edges_of(path))
    yield Case("phenix_510", "PHENIX", data, "phenix_510.toml", variable, 5e6)


def phenix_200(folder: Path) -> Iterator[Case]:
    for low, high in TRIGGERS:
        path = folder / f"phenix_200_photon_hadron/Fig9_{low}-{high}.yaml"
        variable = partonic.Variable(X_E, edges_of(path), label="xE")
        data = Data(path, column=2, quantity="yield")
        names = f"phenix_200_{low}-{high}", f"{low}–{high} GeV"
        yield Case(*names, data, "phenix_200.toml", variable, 1.5e6, {"pt": [low, high]})


def atlas(folder: Path) -> Iterator[Case]:
    path = folder / "ATLAS_2016_I1457605.yoda.gz"
    listed = re.findall(r"Edges\(A1\): (.*)", gzip.decompress(path.read_bytes()).decode())
    for number, (window, edges) in enumerate(zip(WINDOWS, map(json.loads, listed), strict=True), 1):
        data = Data(f"{path}:d0{number}-x01-y01", quantity="differential", unit="pb")
        photon = {"abs_eta": list(window), "pt": [edges[0], edges[-1]]}
        variable = partonic.Variable("photon_pt", edges, log=True)
        names = f"atlas_{number}", "{:g} ≤ |η| < {:g}".format(*window)
        yield Case(*names, data, "atlas_8tev.toml", variable, 1e7, photon)


def report(name: str, comparison: partonic.Comparison) -> None:
    found = comparison.agreement
    whole, total = found.with_all_errors, found.data.values.sum() / found.theory.values.sum()
    print(
        f"  {name:34} chi2/ndf = {whole.chi2:6.1f}/{whole.ndf:<2}  p = {whole.p_value:7.2g}  with "
        f"the data's errors {found.with_data_errors.chi2:7.1f}  data/theory in total {total:.3f}"
    )


def variants(case: Case, sets: Path | None) -> dict[str, tuple[Data, dict[str, Any]]]:
    """Each changes one assumption."""
    data = case.data
    found = {
        "systematics correlated by 0.5": (replace(data, correlation=0.5), {}),
        "systematics independent": (replace(data, correlation=0.0), {}),
        "scales as an envelope": (data, {"scale_errors": "envelope"}),
        "shape": (replace(data, shape=True), {}),
    }
    if case.name == "phenix_510":
        found["values at the centres"] = replace(data, at_centres=True), {}
        found["above 8 GeV"] = replace(data, range=(8, 30)), {}
        found["above 10 GeV"] = replace(data, range=(10, 30)), {}
    if case.name.startswith("atlas"):
        found["backgrounds independent"] = replace(data, correlation=BACKGROUNDS), {}
        found["above 65 GeV"] = replace(data, range=(65, 1500)), {}
    elif sets:
        found["JAM's PDF"] = data, {"pdf": sets / JAM_PDF}
    if sets and data.quantity == "yield":
        hadrons = {"fragmentation": sets / JAM_HADRONS, "fragmentation_hadrons": [211, 321, 2212]}
        found["JAM's hadrons"] = data, hadrons
    return found


def beside_pythia(case: Case, comparison: partonic.Comparison, runner: partonic.Runner) -> None:
    """An estimate of the yield that shares neither our calculation nor its sets."""
    events = partonic.Generated("pythia", PYTHIA_EVENTS)
    showered = partonic.fill_histogram(
        events, case.config, case.variable, per_trigger=True, runner=runner
    ).total(flow=False)
    found = comparison.agreement
    theory, error = found.theory.total(), np.sqrt(found.data_covariance.sum())
    print(
        f"  hadrons per photon: data {found.data.values.sum():.4f} +- {error:.4f}, NLO "
        f"{theory.values:.4f} +- {theory.errors():.4f}, Pythia {showered.values:.4f} +- "
        f"{showered.errors('statistical'):.4f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measurements", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--sets", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, help="for the figures")
    parser.add_argument("--only", default="", help="the beginning of a measurement's name")
    parser.add_argument("--pythia", action="store_true", help="also give Pythia's yields")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    runner = partonic.Runner(arguments.workers)
    np.set_printoptions(precision=2, suppress=True, linewidth=200)
    for cases in (phenix_200, phenix_510, atlas):
        if not cases.__name__.startswith(arguments.only):
            continue
        shown = {}
        for case in cases(arguments.measurements):
            table = case.table(arguments.tables, runner)
            shown[case.title] = comparison = partonic.compare(table, case.data)
            found, theory = comparison.agreement, comparison.agreement.theory
            print(f"{case.name}, {table.points:,} points")
            print("  data/theory      ", found.ratio)
            print("  conditional pulls", found.conditional_pulls)
            for source in theory.sources:
                low, high = (100 * (end / theory.values - 1) for end in theory.band(source))
                print(
                    f"  {source} [%]", high, *([low] if source in ("scale", "inner_cone") else [])
                )
            if arguments.pythia and case.data.quantity == "yield":
                beside_pythia(case, comparison, runner)
            report("default", comparison)
            for name, (data, options) in variants(case, arguments.sets).items():
                report(name, partonic.compare(table, data, **options))
        for number, titles in enumerate(batched(shown, 2, strict=False), 1):
            with partonic.style():
                figure = partonic.plot_against_data({title: shown[title] for title in titles})
                path = arguments.output / f"{cases.__name__}_{number}.png"
                partonic.save_figure(figure, path, force=True)


if __name__ == "__main__":
    main()
