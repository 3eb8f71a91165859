"""Checks of an unfolding's draws for single events: their coverage, and the prior's share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from partonic.generative.measures import Column
from partonic.histograms.sums import Sums
from partonic.numeric import Floats

LEVELS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.68, 0.8, 0.9, 0.95])
STATED_LEVELS = (0.68, 0.95)
PRIOR_BINS = 10
ITERATIONS = 3
# What is measured exactly comes back with a relative error below this.
ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class Posterior:
    coverage: Floats
    """For each of the `LEVELS`, the weight whose truth lies in that central interval."""
    errors: Floats
    prior_left: Floats
    """The share of a change in the truth's spectrum that is missed, after 0, 1, ... iterations."""

    @classmethod
    def check(cls, truth: Column, draws: Floats, random: np.random.Generator) -> Self:
        """`draws` has a row for each true value."""
        true = truth.values[:, np.newaxis]
        # For a right posterior this is uniform, however few the draws are and however many tie.
        ties = np.isclose(draws, true, rtol=ROUNDING, atol=ROUNDING * np.median(np.abs(true)))
        places = random.random(len(draws)) * (1 + np.sum(ties, axis=1))
        rank = (np.sum((draws < true) & ~ties, axis=1) + places) / (draws.shape[1] + 1)
        covered = [1.0 * (np.abs(rank - 0.5) < level / 2) for level in LEVELS]
        sums = Sums.fill(truth.event, truth.weight, covered)
        coverage, errors = np.transpose([sums.mean(level) for level in range(len(LEVELS))])
        # The measured errors are too small if the few heaviest events happen to agree.
        by_chance = np.sqrt(LEVELS * (1 - LEVELS) * sums.variance) / sums.weight
        return cls(coverage, np.maximum(errors, by_chance), _prior_left(truth, draws))

    def at(self, level: float) -> tuple[float, float]:
        position = LEVELS.tolist().index(level)
        return float(self.coverage[position]), float(self.errors[position])

    def summary(self) -> dict[str, Any]:
        stated = {f"{level:.0%}": self.at(level) for level in STATED_LEVELS}
        return {
            "coverage": {level: value for level, (value, _) in stated.items()},
            "coverage_error": {level: error for level, (_, error) in stated.items()},
            "prior_left": self.prior_left.tolist(),
        }


def _prior_left(truth: Column, draws: Floats) -> Floats:
    """Tilt the true spectrum by ±45%, unfold those events, and see how much of the tilt returns.

    An iteration reweights the draws by the last result over the prior (D'Agostini, 1995).
    """
    edges = truth.quantiles(*np.linspace(0, 1, PRIOR_BINS + 1)[1:-1])
    place = (np.arange(PRIOR_BINS) + 0.5) / PRIOR_BINS - 0.5
    true_place, drawn = place[truth.bins(edges)], np.searchsorted(edges, draws, side="right")
    posterior = np.stack([np.mean(drawn == item, axis=1) for item in range(PRIOR_BINS)], axis=1)
    tilted = truth.weight * (1 + true_place)
    tilted /= tilted.sum()
    shift, prior = (tilted - truth.weight) @ true_place, truth.weight @ posterior
    if shift < 1e-6:  # a constant has no spectrum to tilt
        return np.zeros(ITERATIONS + 1)
    left, factors = [], np.ones(PRIOR_BINS)
    for _ in range(ITERATIONS + 1):
        unfolded = factors * (tilted / (posterior @ factors) @ posterior)
        left.append(1 - (unfolded - prior) @ place / shift)
        factors = np.maximum(unfolded, 1e-9) / np.maximum(prior, 1e-9)
    return np.array(left)
