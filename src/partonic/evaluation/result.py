"""An evaluation, as users read it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.errors import InputError, nearest
from partonic.evaluation.filling import (
    RESIDUAL,
    SQUARED_PULL,
    SQUARED_RESIDUAL,
    Scores,
    profile_axis,
)
from partonic.numeric import Floats
from partonic.provenance import Provenance
from partonic.selection.cutflow import CutFlow
from partonic.sums import Histogram, Sums

Against = Literal["true", "reconstructed"]
SampleKind = Literal["independent", "held-out", "training"]


@dataclass(frozen=True)
class Score:
    """Weighted measures of prediction − truth, overall or per bin, with errors by events.

    Signed weights can make a mean square negative. Its root is then NaN.
    """

    bias: Floats
    bias_error: Floats
    mse: Floats
    rms: Floats
    rms_error: Floats
    pull_width: Floats
    effective_events: Floats
    """(Σw)² / variance, and 0 where Σw is not positive."""

    @classmethod
    def of(cls, sums: Sums) -> "Score":
        bias, bias_error = sums.mean(RESIDUAL)
        mse, mse_error = sums.mean(SQUARED_RESIDUAL)
        with np.errstate(all="ignore"):
            rms = np.sqrt(mse)
            rms_error = np.where(mse == 0, 0.0, mse_error / (2 * rms))
            pull_width = np.sqrt(sums.mean(SQUARED_PULL)[0])
            effective = np.where(sums.weight > 0, sums.weight**2 / sums.variance, 0.0)
        return cls(bias, bias_error, mse, rms, rms_error, pull_width, effective)


@dataclass(frozen=True, eq=False)
class Evaluation:
    analysis: Analysis
    sample: SampleKind
    """Whether the scored events are new to every model, held out by them, or were trained on."""
    pairs: int
    """How many pairs were scored."""
    cutflow: CutFlow
    provenance: Provenance
    scores: Scores
    spectra: dict[str, Sums]

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for method, _ in self.scores))

    def score(self, method: str, target: str) -> Score:
        return Score.of(self._sums(method, target)["overall"])

    def profile(self, method: str, target: str, against: Against) -> tuple[Axis, Score]:
        """The score in bins of the true or the reconstructed value."""
        inner = Sums(self._sums(method, target)[against].moments[1:-1])
        return profile_axis(self.analysis.axes[target]), Score.of(inner)

    def response(self, method: str, target: str) -> Histogram:
        """The scored pairs as a `hist.Hist` with the axes `true` and `reconstructed`."""
        sums, axis = self._sums(method, target), self.analysis.axes[target]
        axes = [
            replace(axis, name=name, label=f"{name} {axis.label}").to_hist(flow=True)
            for name in ("true", "reconstructed")
        ]
        return sums["response"].to_hist(axes)

    def spectrum(self, observable: str) -> Histogram:
        """All selected pairs, scored or not, as a `hist.Hist`."""
        _require("observable", observable, self.spectra)
        return self.spectra[observable].to_hist([self.analysis.axes[observable].to_hist(flow=True)])

    def summary(self) -> dict[str, Any]:
        scores: dict[str, dict[str, dict[str, float]]] = {method: {} for method in self.methods}
        for method, target in self.scores:
            measures = vars(self.score(method, target))
            scores[method][target] = {name: float(value) for name, value in measures.items()}
        return {
            "entries": self.cutflow.entries,
            "skipped": self.cutflow.skipped,
            "pairs": self.pairs,
            "sample": self.sample,
            "normalisation": self.provenance.normalisation,
            "scores": scores,
        }

    def _sums(self, method: str, target: str) -> dict[str, Sums]:
        _require("method", method, self.methods)
        _require("target", target, [name for owner, name in self.scores if owner == method])
        return self.scores[method, target]


def _require(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise InputError(f"the evaluation has no {kind} {name!r}. {nearest(name, known)}")
