"""The spectrum in xE = −cos Δφ · pTh / pTγ at 200 GeV, beside PHENIX (arXiv:1006.1347)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.loading import load_analysis
from partonic.histograms.event_sums import covariance
from partonic.histograms.normalising import heights
from partonic.histograms.spectrum import CENTRAL, PER_TRIGGER, Spectrum
from partonic.histograms.sums import Sums, bin_index
from partonic.numeric import Floats
from partonic.selection.pairs import Pairs
from partonic.study.orders import LO, NLO, fill_weights, rows_by_order, with_scales
from partonic.study.record import Arrays, Record

ORDERS = (LO, NLO)
MEASURED_SLOPE = 8.2, 0.3
# xE, and (1/N) dN/dxE with its error, for charged hadrons opposite photons of 5 to 7 GeV.
MEASURED = np.array(
    [
        (0.225, 1.256, 0.144),
        (0.325, 0.463, 0.061),
        (0.425, 0.198, 0.033),
        (0.55, 0.0813, 0.0147),
        (0.65, 0.0490, 0.0102),
        (0.75, 0.0200, 0.0070),
    ]
).T
ALL, SOFT = "5-15 GeV", "5-7 GeV"
HIGHEST_PT = {ALL: 15.0, SOFT: 7.0}
# The range of the measured points. It needs no hadron below 1 GeV.
X_E = Axis("xE", np.linspace(0.2, 0.8, 13), False, "xE", r"x_\mathrm{E}", "")


def phenix_analyses(like: Analysis) -> tuple[Analysis, Analysis]:
    """Of the pairs and of the photons alone, with another analysis' sets and couplings."""
    kept = {"pdf", "fragmentation", "fragmentation_hadrons", "alpha_inverse", "alpha_s", "checks"}
    # One scale for both, or it would not cancel in the yield per photon.
    generator = like.generator.model_dump(include=kept) | {"scale": "photon_pt"}
    shared = {"beams": {"sqrt_s": 200.0}, "generator": generator}
    pairs = {"objects": {"hadron": {"pt": [1.0, 10.0]}}, "constants": {"min_delta_phi": np.pi / 2}}
    return (
        load_analysis({"extends": "rhic", **shared, **pairs}),
        load_analysis({"extends": "isolated-photon", **shared}),
    )


def fill_yields(pairs: Pairs) -> Arrays:
    measured = pairs.observables
    arrays: Arrays = {}
    index = bin_index(X_E, -measured["cos_dphi"] * measured["hadron_pt"] / measured["photon_pt"])
    by_order, size = rows_by_order(pairs), len(X_E) + 2
    for order in ORDERS:
        rows = by_order[order]
        bins = index[rows.positions]
        for photons, highest in HIGHEST_PT.items():
            passes = measured["photon_pt"][rows.positions] <= highest
            weights = {name: weight * passes for name, weight in rows.weights.items()}
            for name, sums in fill_weights([X_E], [bins], rows.event, weights).items():
                arrays[order, photons, name] = sums.moments
            # An emission and its counter-events may lie in different bins, which correlates them.
            with_flow = covariance(rows.event, weights[CENTRAL], bins, size)
            arrays["covariance", order, photons] = with_flow[1:-1, 1:-1]
    return arrays


def fill_photons(pairs: Pairs) -> Arrays:
    soft = pairs.observables["photon_pt"] <= HIGHEST_PT[SOFT]
    return {
        (order, name): Sums.fill(rows.event, weight * soft[rows.positions]).moments
        for order, rows in rows_by_order(pairs).items()
        for name, weight in rows.weights.items()
    }


def slope_coefficients(x: Floats, errors: Floats) -> Floats:
    """c, for which c · ln y is the b of a fit of exp(−b x) with these errors on ln y."""
    weights = errors**-2.0
    centred = x - np.average(x, weights=weights)
    return np.asarray(-weights * centred / (weights @ centred**2))


@dataclass(frozen=True)
class Phenix:
    analysis: Analysis
    pairs: Record
    photons: Record

    def spectrum(self, order: str, photons: str = ALL) -> Spectrum:
        return with_scales([X_E], self.pairs.sums(order, photons))

    def per_photon(self, order: str) -> Spectrum:
        """For photons of 5 to 7 GeV. Its errors leave out that of their number."""
        counts, sums = self.photons.sums(order), self.pairs.sums(order, SOFT)
        yields = {name: item.scaled(1 / float(counts[name].weight)) for name, item in sums.items()}
        return with_scales([X_E], yields, PER_TRIGGER)

    def slope(self, order: str, photons: str, coefficients: Floats) -> dict[str, float]:
        """NaN if a bin is not positive."""
        slopes = {}
        for name, sums in self.pairs.sums(order, photons).items():
            weight = np.where(sums.weight > 0, sums.weight, np.nan)[1:-1]
            slopes["value" if name == CENTRAL else name.removeprefix("weight_")] = float(
                coefficients @ np.log(weight)
            )
            if name == CENTRAL:
                gradient = coefficients / weight
                variance = gradient @ self.pairs.arrays["covariance", order, photons] @ gradient
                slopes["error"] = float(np.sqrt(variance))
        return slopes

    def summary(self) -> dict[str, Any]:
        x, yields, errors = MEASURED
        of_data = slope_coefficients(x, errors / yields)
        # Each measured point as a sum over our bins, for interpolating logarithms.
        at_points = np.array([np.interp(x, X_E.centres, unit) for unit in np.eye(len(X_E))])
        even = slope_coefficients(X_E.centres, np.ones(len(X_E)))
        summary: dict[str, Any] = {
            "PHENIX": {
                "slope": dict(zip(("value", "error"), MEASURED_SLOPE, strict=True)),
                "slope_at_points": {
                    "value": float(of_data @ np.log(yields)),
                    "error": float(np.linalg.norm(of_data * errors / yields)),
                },
            }
        }
        for order in ORDERS:
            ours, _ = heights(self.per_photon(order), "width")
            ours = np.exp(np.log(np.where(ours > 0, ours, np.nan)) @ at_points)
            summary[order] = {
                "slope": self.slope(order, ALL, even),
                "slope_at_points": self.slope(order, SOFT, at_points @ of_data),
                "yield_over_measured": (ours / yields).tolist(),
            }
        return summary
