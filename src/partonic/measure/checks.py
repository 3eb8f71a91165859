"""The tests of a correction that a review asks for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from partonic.analysis.variations import STATISTICAL
from partonic.measure import regularisation, reweighting
from partonic.measure.correction import Unfolded
from partonic.measure.estimates import PRIOR, SIMULATION, one_sided
from partonic.measure.simulation import Simulated
from partonic.measure.support import effective_events
from partonic.measure.unfolder import Unfolder
from partonic.numeric import Floats, Ints
from partonic.selection.cutflow import CutFlow

STRESS = 0.3
UNLIKELY = 1e-3
FEW_EVENTS = 10
SUSPICIOUS_ENTRIES = 100
LEAST_OWN_SHARE = 0.5


@dataclass(frozen=True)
class Agreement:
    """Of two spectra, by bin of the result. A bin that is not compared has NaN."""

    found: Floats
    expected: Floats
    errors: Floats
    chi2: float
    ndf: float

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.ndf, self.chi2))

    def summary(self) -> dict[str, Any]:
        ratio = np.divide(
            self.found, self.expected, where=self.expected > 0, out=self.errors * np.nan
        )
        return {"ratio": ratio.tolist(), "chi2": self.chi2, "ndf": self.ndf}


@dataclass(frozen=True)
class Review:
    closure: Agreement | None
    """One half of the simulation, corrected with the other. None if a half is too sparse."""
    stress: Floats
    """For a falling and a rising tilt of the truth, and by bin: the result's relative bias."""
    refolded: Agreement
    cautions: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        closure = self.closure and self.closure.summary() | {"p_value": self.closure.p_value}
        return {
            "closure": closure,
            "stress": {"tilt": STRESS, "bias": self.stress.tolist()},
            "refolded": self.refolded.summary(),
            "cautions": list(self.cautions),
        }


def reviewed(unfolded: Unfolded, simulated: Simulated, data: Floats) -> Review:
    unfolder = unfolded.unfolder
    closure = _closure(unfolder, simulated)
    cautions = (*_cautions(unfolded, closure, data), *_signs_of_skim(simulated.flows[0]))
    return Review(closure, _stress(unfolder, simulated.moments), _refolded(unfolder), cautions)


def _signs_of_skim(detected: CutFlow) -> list[str]:
    counts = [step.count for step in detected.steps.values()]
    caution = (
        "Every simulated entry has a reconstructed pair. If the file was skimmed for those, its "
        "misses are lost and the result is too low"
    )
    return [caution] * (counts[-1] == counts[0] >= SUSPICIOUS_ENTRIES)


def _agreement(
    inside: Ints, used: Ints, found: Floats, expected: Floats, covariance: Floats
) -> Agreement:
    compared = np.intersect1d(inside, used[covariance.diagonal()[used] > 0])
    errors = np.full(len(found), np.nan)
    errors[compared] = np.sqrt(covariance.diagonal()[compared])
    pulls = ((found - expected) / errors)[compared]
    correlation = (covariance / np.outer(errors, errors))[np.ix_(compared, compared)]
    chi2 = pulls @ np.linalg.pinv(correlation, 1e-10, hermitian=True) @ pulls
    shown = (np.where(np.isin(inside, used), item[inside], np.nan) for item in (found, expected))
    return Agreement(next(shown), next(shown), errors[inside], float(chi2), len(pulls))


def _closure(unfolder: Unfolder, simulated: Simulated) -> Agreement | None:
    layout, (first, second) = unfolder.layout, simulated.halves
    if not (unfolder.can_use(first.cells) and unfolder.can_use(second.cells)):
        return None
    signal = unfolder.signal._replace(values=layout.detected(second.cells))
    with_half = replace(unfolder, response=first, signal=signal)
    by_signal, by_first = with_half.derivatives()
    # The second half gives both the input and the truth, which fluctuate together.
    detector_bin, true_cells = (
        layout.detector_bin_of_cells,
        layout.true_cell(np.arange(layout.bins)),
    )
    by_second = by_signal[:, detector_bin[second.filled]] * (detector_bin[second.filled] >= 0)
    by_second -= true_cells[:, np.newaxis] == second.filled
    covariance = first.covariance_of(by_first) + second.covariance_of(by_second)
    found, truth = with_half(), layout.truth(second.cells)
    # Where the detector changes nothing, only rounding is left.
    covariance += np.diag((1e-9 * truth) ** 2)
    return _agreement(layout.inside, unfolder.used.true, found, truth, covariance)


def _stress(unfolder: Unfolder, moments: Floats) -> Floats:
    layout, edges = unfolder.layout, unfolder.layout.axes[0].edges
    positions = reweighting.mean_positions(unfolder, moments)[unfolder.used.true, 0]
    # By bin number, so that the tilt spreads over uneven bins too.
    tilt = np.interp(positions, edges, np.linspace(-STRESS, STRESS, len(edges)))
    biases = []
    for sign in (-1, 1):
        cells = reweighting.reweighted(unfolder, moments, 1 + sign * tilt)
        truth = layout.truth(cells)
        biases.append(reweighting.bias(unfolder, cells) / np.where(truth > 0, truth, np.nan))
    return np.array(biases)[:, layout.inside]


def _refolded(unfolder: Unfolder) -> Agreement:
    (matched, data, share), used = unfolder.equations(), unfolder.used
    folded = np.zeros(unfolder.layout.bins)
    folded[used.detector] = (
        matched @ unfolder.method.factors(matched, data, unfolder.strength) / share
    )
    values, covariance, _ = unfolder.signal
    return _agreement(unfolder.layout.inside, used.detector, folded, values, covariance)


def _cautions(unfolded: Unfolded, closure: Agreement | None, data: Floats) -> list[str]:
    unfolder, result = unfolded.unfolder, unfolded.result
    layout, used, cautions = unfolder.layout, unfolder.used, []

    def of_bins(bins: Ints, text: str) -> None:
        if len(bins := np.intersect1d(bins, layout.inside)):
            others = f" and {len(bins) - 1} more" * (len(bins) > 1)
            cautions.append(f"In the bin {layout.name_of(bins[0])}{others}, {text}")

    if closure is None:
        cautions.append("The simulation is too small for a closure test on its halves")
    elif closure.p_value < UNLIKELY:
        cautions.append(
            f"The closure test fails, with a χ² of {closure.chi2:.1f} for {closure.ndf} bins. A "
            "few large weights may dominate the simulation"
        )
    of_bins(np.setdiff1d(layout.inside, used.true), "the simulation is empty, so the result is 0")
    events = effective_events(data, unfolder.signal.covariance.diagonal())
    of_bins(
        np.intersect1d(used.true, np.flatnonzero(events < FEW_EVENTS)),
        f"the data have under {FEW_EVENTS} effective events, so the errors are only rough",
    )
    matched, corrected, _ = unfolder.equations()
    solution = unfolder.method.solve(matched, corrected, unfolder.strength)
    of_bins(
        used.true[regularisation.own_shares(solution, matched) < LEAST_OWN_SHARE],
        "the result follows the regularisation more than the data, so its error may be too small",
    )
    prior = result.varied[one_sided(PRIOR)][:, 0] - result.values
    scatter = sum(result.covariances[name][0].diagonal() for name in (STATISTICAL, SIMULATION))
    of_bins(
        np.flatnonzero(prior**2 > scatter + (1e-9 * result.values) ** 2),
        "the bias from the simulation's spectrum exceeds the statistical errors. Narrower bins, or "
        "a simulation that is closer to the data, would lessen it",
    )
    return cautions
