"""An unfolding with efficiency and fakes, applied to held-out events and set beside their truth."""

from typing import Any, NamedTuple, Self

import numpy as np

from partonic.generative.levels import BothLevels
from partonic.generative.model import Committee
from partonic.generative.sample import Sample


def corrected(
    ensemble: Committee, measured: Sample, draws: int, random: np.random.Generator
) -> Sample:
    """The draws, with the weights that `sample` gives them."""
    values, factors = [], []
    for rows, drawn in ensemble.unfold(measured.given, draws, random):
        purity, efficiency = ensemble.shares(measured.given[rows].repeat(draws, axis=0), drawn)
        values.append(drawn.values)
        factors.append(purity / efficiency)
    repeated = measured.repeated(draws, np.concatenate(values))
    return repeated.weighted(repeated.weight * np.concatenate(factors))


class TotalClosure(NamedTuple):
    """Each is a share of held-out weight, and its error by events."""

    purity: tuple[float, float]
    efficiency: tuple[float, float]
    total: tuple[float, float]
    """The corrected weight over the true one."""
    unseen: tuple[float, float]
    """The truth that lies where the efficiency is below `least_efficiency`."""
    least_efficiency: float

    @classmethod
    def check(cls, ensemble: Committee, rows: BothLevels, result: Sample) -> Self:
        true, detected, matched = rows.true, rows.detected, rows.matched
        is_unseen = np.mean(
            [
                item.of_true(ensemble.space, true.values) < item.least_efficiency
                for item in ensemble.corrections
            ],
            axis=0,
        )
        return cls(
            _ratio(matched, detected),
            _ratio(matched, true),
            _ratio(result, true),
            _ratio(true.weighted(true.weight * is_unseen), true),
            float(np.mean([item.least_efficiency for item in ensemble.corrections])),
        )

    def summary(self) -> dict[str, Any]:
        found = {"least_efficiency": self.least_efficiency}
        for name in ("purity", "efficiency", "total", "unseen"):
            found[name], found[f"{name}_error"] = getattr(self, name)
        return found


def _ratio(part: Sample, whole: Sample) -> tuple[float, float]:
    """Both are of the same events, so most of their noise cancels."""
    ratio = float(part.weight.sum() / whole.weight.sum())
    event = np.append(part.event, whole.event)
    residuals = np.bincount(event, np.append(part.weight, -ratio * whole.weight))
    return ratio, float(np.linalg.norm(residuals) / whole.weight.sum())
