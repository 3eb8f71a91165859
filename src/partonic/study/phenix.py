"""The spectrum in xE = −cos Δφ · pTh / pTγ at 200 GeV, beside PHENIX (arXiv:1006.1347)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.loading import load_analysis
from partonic.analysis.variations import SCALE, STATISTICAL, TOTAL_ERROR
from partonic.histograms.spectrum import PER_TRIGGER, Spectrum
from partonic.histograms.variables import Variable
from partonic.numeric import Floats
from partonic.parallel.runner import Runner
from partonic.study.orders import LO, NLO
from partonic.study.runs import run_folder
from partonic.theory.agreement import DataAgreement
from partonic.theory.compare import compare
from partonic.theory.compare_result import Comparison
from partonic.theory.data_options import Data
from partonic.theory.tabulating import tabulate

ORDERS = {LO: "lo", NLO: "nlo"}
MEASURED_SLOPE = 8.2, 0.3
# The edges in xE, and (1/N) dN/dxE with its statistical and its systematic error, for charged
# hadrons opposite photons of 5 to 7 GeV.
MEASURED = np.array(
    [
        (0.20, 0.25, 1.256, 0.069, 0.089),
        (0.30, 0.35, 0.463, 0.039, 0.033),
        (0.40, 0.45, 0.198, 0.025, 0.015),
        (0.50, 0.60, 0.0813, 0.0111, 0.0068),
        (0.60, 0.70, 0.0490, 0.0085, 0.0041),
        (0.70, 0.80, 0.0200, 0.0060, 0.0025),
    ]
).T
ALL, SOFT = 15.0, 7.0
"""The photons' highest pT, for the published slope and for the measured points."""
# The range of the measured points. It needs no hadron below 1 GeV.
X_E = Variable("-cos_dphi * hadron_pt / photon_pt", 12, (0.2, 0.8), label="xE")
_SCALES = {"scale_half": "R0.5_F0.5", "scale_double": "R2_F2"}


def phenix_analysis(like: Analysis, highest_pt: float) -> Analysis:
    """With another analysis' sets and couplings."""
    kept = {"pdf", "fragmentation", "fragmentation_hadrons", "alpha_inverse", "alpha_s", "checks"}
    # One scale for pairs and photons, or it would not cancel in the yield per photon.
    generator = like.generator.model_dump(include=kept) | {"scale": "photon_pt"}
    if generator["fragmentation"].upper() == "KKP":  # a study's LO is the Born term of its NLO
        generator["fragmentation"] = "KKP-NLO"
    return load_analysis(
        {
            "extends": "rhic",
            "beams": {"sqrt_s": 200.0},
            "constants": {"min_delta_phi": np.pi / 2},
            "objects": {"photon": {"pt": [5.0, highest_pt]}, "hadron": {"pt": [1.0, 10.0]}},
            "generator": generator,
        }
    )


def measured_yields() -> Data:
    lower, upper, *heights = MEASURED
    edges = np.union1d(lower, upper)
    is_measured = np.isin(edges[:-1], lower)
    numbers = np.zeros((3, len(is_measured)))
    numbers[:, is_measured] = heights * (upper - lower)
    values, statistical, systematic = numbers
    parts = {STATISTICAL: np.diag(statistical**2), "systematic": np.outer(systematic, systematic)}
    covariance = parts | {TOTAL_ERROR: sum(parts.values())}
    spectrum = {"edges": edges, "values": values, "covariance": covariance, "unit": PER_TRIGGER}
    return Data(spectrum, leave_out=(np.flatnonzero(~is_measured) + 1).tolist())


@dataclass(frozen=True)
class SlopeFit:
    """Of exp(−b x) to the heights of bins, as a straight line in their logarithms."""

    bins: Floats
    relative_errors: Floats
    """They only set the bins' weights."""

    def __call__(self, values: Floats, covariance: Floats) -> dict[str, float]:
        """NaN if a bin is not positive."""
        centres, weights = self.bins.mean(axis=1), self.relative_errors**-2.0
        centred = centres - np.average(centres, weights=weights)
        coefficients = -weights * centred / (weights @ centred**2)
        values = np.where(values > 0, values, np.nan)
        gradient = coefficients / values
        return {
            "value": float(coefficients @ np.log(values / np.diff(self.bins).ravel())),
            "error": float(np.sqrt(gradient @ covariance @ gradient)),
        }

    def of_theory(self, spectrum: Spectrum) -> dict[str, float]:
        noise, members = spectrum.covariance[STATISTICAL], spectrum.members(SCALE)
        varied = {key: self(members[label], noise)["value"] for key, label in _SCALES.items()}
        return self(spectrum.values, noise) | varied


@dataclass(frozen=True)
class Phenix:
    """By order."""

    spectra: Mapping[str, Spectrum]
    """For photons of 5 to 15 GeV."""
    yields: Mapping[str, Comparison]
    """For photons of 5 to 7 GeV."""
    folder: Path

    @classmethod
    def calculate(
        cls, parent: Path, like: Analysis, points: int, seed: int, runner: Runner
    ) -> Self:
        """A table that an earlier study has finished is used again."""
        folder = run_folder(parent, "phenix", points, phenix_analysis(like, ALL), seed)

        def table(order: str, highest_pt: float) -> Path:
            path = folder / f"{order}-{highest_pt:g}.table"
            if not path.exists():
                tabulate(
                    order,
                    phenix_analysis(like, highest_pt),
                    X_E,
                    output=path,
                    points=points,
                    seed=seed,
                    per_trigger=highest_pt == SOFT,
                    balance=True,
                    runner=runner,
                )
            return path

        # As everywhere in a study, the sets' central members are all that is used.
        central = partial(compare, pdf_errors="none", fragmentation_errors="none")
        spectra = {name: central(table(order, ALL)).prediction for name, order in ORDERS.items()}
        data = measured_yields()
        yields = {name: central(table(order, SOFT), data) for name, order in ORDERS.items()}
        return cls(spectra, yields, folder)

    def summary(self) -> dict[str, Any]:
        published = dict(zip(("value", "error"), MEASURED_SLOPE, strict=True))
        summary: dict[str, Any] = {"PHENIX": {"slope": published}}
        like_data = SlopeFit(MEASURED[:2].T, MEASURED[3] / MEASURED[2])
        for order, spectrum in self.spectra.items():
            edges, found = spectrum.edges, self.yields[order].agreement
            assert isinstance(found, DataAgreement)  # it was given data
            evenly = SlopeFit(np.column_stack([edges[:-1], edges[1:]]), np.ones(len(edges) - 1))
            summary["PHENIX"]["slope_at_points"] = like_data(
                found.data.values, found.data_covariance
            )
            summary[order] = {
                "slope": evenly.of_theory(spectrum),
                "slope_at_points": like_data.of_theory(found.theory),
                "yield_over_measured": (1 / found.ratio).tolist(),
                **found.with_all_errors._asdict(),
            }
        return summary
