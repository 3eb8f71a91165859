"""An evaluation, as users read it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.errors import InputError, nearest
from partonic.evaluation.filling import (
    PULL_AXIS,
    RELATIVE,
    RESIDUAL,
    SQUARED_PULL,
    SQUARED_RELATIVE,
    SQUARED_RESIDUAL,
    Scores,
    profile_axis,
)
from partonic.events.provenance import Provenance
from partonic.histograms.sums import Histogram, Sums
from partonic.numeric import Bools, Floats
from partonic.selection.cutflow import CutFlow

# A cell needs this many effective events for its error to be trusted, and taken out.
CLOSURE_EVENTS = 20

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
    pull_width_error: Floats
    effective_events: Floats
    """(Σw)² / variance, and 0 where Σw is not positive."""

    @classmethod
    def of(cls, sums: Sums, *, relative: bool = False) -> Score:
        bias, bias_error = sums.mean(RELATIVE if relative else RESIDUAL)
        mse, mse_error = sums.mean(SQUARED_RELATIVE if relative else SQUARED_RESIDUAL)
        with np.errstate(all="ignore"):
            rms, pull_width = _root(mse, mse_error), _root(*sums.mean(SQUARED_PULL))
        return cls(bias, bias_error, mse, *rms, *pull_width, sums.effective_events)


def is_well_filled(cells: Sums) -> Bools:
    return (cells.weight > 0) & (cells.weight**2 >= CLOSURE_EVENTS * cells.variance)


def _root(square: Floats, error: Floats) -> tuple[Floats, Floats]:
    return np.sqrt(square), np.where(square == 0, 0.0, error / (2 * np.sqrt(square)))


@dataclass(frozen=True)
class Closure:
    """How far the cells' mean predictions lie from their mean truths, beyond the sample's noise.

    `squared` is Σ σ (bias² − error²) / Σ σ over the well-filled cells, and may come out negative.
    """

    squared: float
    squared_error: float
    weight_share: float
    """The part of the weight that lies in those cells."""

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.maximum(self.squared, 0.0)))

    @property
    def rms_error(self) -> float:
        return float(np.sqrt(self.rms**2 + self.squared_error)) - self.rms


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The scores that `evaluate` returns. All are weighted, and their errors are by events."""

    analysis: Analysis
    sample: SampleKind
    """Whether the scored events are `"independent"`, `"held-out"` or from the `"training"`."""
    pairs: int
    """The number of pairs that were scored."""
    cutflow: CutFlow
    provenance: Provenance
    scores: Scores
    spectra: dict[str, Sums]
    statistical_errors: dict[tuple[str, str], float | None]
    """By method and target, how far the model would move with another training sample."""

    @property
    def methods(self) -> list[str]:
        """The names of what was scored, such as `"leading-order"` and `"correction"`."""
        return list(dict.fromkeys(method for method, _ in self.scores))

    def score(self, method: str, target: str) -> Score:
        """Measure prediction − truth over all scored pairs.

        Parameters
        ----------
        method, target
            One of the `methods`, and a target's name.

        Returns
        -------
        Score
            It has the `bias`, the `rms` and the `pull_width`, each with an error such as
            `rms_error`, and the `mse` and `effective_events`. Signed weights can make a mean square
            negative, and its root is then NaN.

        Raises
        ------
        InputError
            If the method or the target was not scored.
        """
        return Score.of(self._sums(method, target)["overall"])

    def profile(
        self, method: str, target: str, against: str, *, relative: bool = False
    ) -> tuple[Axis, Score]:
        """Measure prediction − truth in the bins of one variable.

        Parameters
        ----------
        method, target
            One of the `methods`, and a target's name.
        against
            `"true"` or `"reconstructed"` for the target's value, or one of the grid's axes.
        relative
            Whether to divide each pair's difference by the size of its true value or, against
            `"reconstructed"`, of its prediction. A bin in which that can be zero gives NaN.

        Returns
        -------
        tuple
            An axis with the bins' `edges`, and a result like that of `score` with an array in each
            field.

        Raises
        ------
        InputError
            If the method, the target or the variable is unknown.
        """
        coarse = profile_axis(self.analysis.axes[target])
        axes = {"true": coarse, "reconstructed": coarse} | {
            a.name: a for a in self.analysis.grid_axes
        }
        _require("profile against", against, axes)
        key = against if axes[against] is coarse else f"observable {against}"
        inside = Sums(self._sums(method, target)[key].moments[1:-1])
        return axes[against], Score.of(inside, relative=relative)

    def pulls(self, method: str, target: str) -> Histogram:
        """Give the distribution of (prediction − truth) / resolution.

        Parameters
        ----------
        method, target
            One of the `methods`, and a target's name.

        Returns
        -------
        hist.Hist
            The sums of the weights, with flow bins.

        Raises
        ------
        InputError
            If the method or the target was not scored.
        """
        return self._sums(method, target)["pulls"].to_hist([PULL_AXIS.to_hist(flow=True)])

    def cell_biases(self, method: str, target: str) -> tuple[Floats, Floats, Floats]:
        """The weight, the mean of prediction − truth and its error, for the well-filled cells."""
        cells = self._sums(method, target)["cells"]
        filled = is_well_filled(cells)
        bias, error = cells.mean(RESIDUAL)
        # A cell's own scatter understates its error by this much.
        effective = cells.effective_events[filled]
        return cells.weight[filled], bias[filled], error[filled] / np.sqrt(1 - 1 / effective)

    def closure(self, method: str, target: str) -> Closure:
        """Measure how far each cell's mean prediction is from its mean truth.

        It uses the cells that have at least 20 effective events.

        Parameters
        ----------
        method, target
            One of the `methods`, and a target's name.

        Returns
        -------
        Closure
            Its `rms`, with `rms_error`, is taken over the cells by weight, and has the sample's
            noise subtracted. It is NaN if no cell is used. `weight_share` is the part of the weight
            in the cells that are.

        Raises
        ------
        InputError
            If the method or the target was not scored.
        """
        weight, bias, error = self.cell_biases(method, target)
        if not len(weight):
            return Closure(np.nan, np.nan, 0.0)
        excess = bias**2 - error**2
        variance = 2 * error**4 + 4 * np.maximum(excess, 0) * error**2
        share, total = weight / weight.sum(), self._sums(method, target)["overall"].weight
        return Closure(
            float(share @ excess), np.sqrt(share**2 @ variance), float(weight.sum() / total)
        )

    def response(self, method: str, target: str) -> Histogram:
        """Give the scored pairs in bins of the true and the reconstructed value.

        Parameters
        ----------
        method, target
            One of the `methods`, and a target's name.

        Returns
        -------
        hist.Hist
            The sums of the weights on the axes `true` and `reconstructed`, with flow bins.

        Raises
        ------
        InputError
            If the method or the target was not scored.
        """
        sums, axis = self._sums(method, target), self.analysis.axes[target]
        axes = [
            replace(axis, name=name, label=f"{name} {axis.label}").to_hist(flow=True)
            for name in ("true", "reconstructed")
        ]
        return sums["response"].to_hist(axes)

    def spectrum(self, observable: str) -> Histogram:
        """Give the spectrum of all selected pairs, whether they were scored or not.

        Parameters
        ----------
        observable
            The observable's name.

        Returns
        -------
        hist.Hist
            The sums of the weights, with flow bins.

        Raises
        ------
        InputError
            If the analysis has no such observable.
        """
        _require("observable", observable, self.spectra)
        return self.spectra[observable].to_hist([self.analysis.axes[observable].to_hist(flow=True)])

    def summary(self) -> dict[str, Any]:
        """Give the overall scores of every method and target.

        Returns
        -------
        dict
            What `partonic evaluate --json` prints, apart from `outputs`.
        """
        scores: dict[str, dict[str, dict[str, float]]] = {method: {} for method in self.methods}
        for method, target in self.scores:
            closure = self.closure(method, target)
            statistical = self.statistical_errors.get((method, target))
            measures = vars(self.score(method, target)) | {
                "closure": closure.rms,
                "closure_error": closure.rms_error,
                "closure_weight_share": closure.weight_share,
                "statistical_error": np.nan if statistical is None else statistical,
            }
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
