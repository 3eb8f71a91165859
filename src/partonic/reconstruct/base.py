"""What all reconstructors share: one-pass training, resolutions and the training range."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import awkward as ak
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.loading import Config, load_analysis
from partonic.errors import InputError
from partonic.numeric import Bools, Floats, Keys
from partonic.reconstruct import polynomials
from partonic.reconstruct.resolution import fit_resolution
from partonic.reconstruct.sampling import Sample, event_keys, fold_of
from partonic.reconstruct.state import Polynomial, State

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Extent:
    """The least and greatest value of each column."""

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf))

    def __add__(self, other: Self) -> Self:
        return type(self)(np.minimum(self.lower, other.lower), np.maximum(self.upper, other.upper))

    def spans(self) -> list[tuple[float, float]]:
        return list(zip(self.lower.tolist(), self.upper.tolist(), strict=True))


Summary = dict[str, Any]
"""All that a fit needs to know of some pairs, in bounded memory. Its members add."""


class Reconstructor(RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Estimates an analysis' targets from its observables.

    X has a column per observable and y one per target, in the analysis' order. An awkward array
    or a data frame is matched by name.
    """

    analysis: Config
    analysis_: Analysis
    state_: State

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train on pairs in memory. Weights may be signed, and `groups` are event numbers."""
        self.prepare()
        X, y = self._observables(X), _matrix(y, list(self.analysis_.targets))
        weight = _weights(sample_weight, len(X))
        event = np.arange(len(X)) if groups is None else np.asarray(groups)
        check_consistent_length(X, y, weight, event)
        order = np.argsort(event, kind="stable")
        X, y, weight = X[order], y[order], weight[order]
        return self.fit_summary(self.summarise(X, y, weight, event_keys(X, y, event[order])))

    def prepare(self) -> Self:
        """Load and check the analysis, which `summarise` needs."""
        self.analysis_ = load_analysis(self.analysis)
        if not self.analysis_.targets:
            raise InputError("the analysis has no targets to reconstruct; add one under [targets]")
        self.n_features_in_ = len(self.analysis_.observables)
        return self

    def summarise(self, X: Floats, y: Floats, weight: Floats, keys: Keys) -> Summary:
        """Reduce a chunk of pairs. Add the chunks' summaries and pass them to `fit_summary`."""
        return {
            "pairs": len(X),
            "weight": weight.sum(),
            "observables": Extent.of(X[weight != 0]),
            "sample": Sample(keys, X, y, weight),
        }

    def fit_summary(self, summary: Summary) -> Self:
        if not summary["weight"] > 0:
            raise InputError(
                f"the weights of the {summary['pairs']:,} training pairs sum to "
                f"{summary['weight']:.6g}. Training needs a positive sum; give more events, "
                "with every part of the calculation"
            )
        ranges = dict(zip(self.analysis_.observables, summary["observables"].spans(), strict=True))
        self.state_ = State(ranges=ranges, corrections=self._corrections(summary))
        sample = summary["sample"].trimmed()
        u, fold = self._scaled(sample.X), fold_of(sample.keys)
        residuals = (self._predict(sample.X) - sample.y).T
        resolutions = {
            target: fit_resolution(u, residual, sample.weight, fold)
            for target, residual in zip(self.analysis_.targets, residuals, strict=True)
        }
        for target in (name for name, fitted in resolutions.items() if fitted.rms is None):
            log.warning(
                f"The resolution of {target} is undefined, and is written as NaN: its signed mean "
                "squared error is negative or lost in the noise of cancelling weights"
            )
        self.state_ = self.state_.model_copy(update={"resolutions": resolutions})
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The targets, one column each."""
        check_is_fitted(self, "state_")
        return self._predict(self._observables(X))

    def resolution(self, X: ArrayLike) -> Floats:
        """The expected RMS of prediction − truth for each pair. NaN where it is undefined."""
        check_is_fitted(self, "state_")
        fitted = list(self.state_.resolutions.values())
        shape = self._evaluate([item.shape for item in fitted], self._observables(X))
        rms = np.array([item.rms for item in fitted], dtype=np.float64)
        return np.asarray(rms * np.exp(shape / 2))

    def in_range(self, X: ArrayLike) -> Bools:
        """Whether every observable lies within what training covered."""
        check_is_fitted(self, "state_")
        X = self._observables(X)
        return np.asarray((self._clipped(X) == X).all(axis=1))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², averaged over the targets. NaN if signed weights make a variance negative."""
        y = _matrix(y, list(self.analysis_.targets))
        weight = _weights(sample_weight, len(y))
        error = np.average((self.predict(X) - y) ** 2, axis=0, weights=weight)
        spread = np.average((y - np.average(y, axis=0, weights=weight)) ** 2, 0, weight)
        return float(np.mean(1 - error / spread)) if all(error >= 0) and all(spread > 0) else np.nan

    @abstractmethod
    def _predict(self, X: Floats) -> Floats: ...

    def _corrections(self, summary: Summary) -> dict[str, Polynomial]:
        return {}

    def _observables(self, X: ArrayLike) -> Floats:
        return _matrix(X, list(self.analysis_.observables))

    def _clipped(self, X: Floats) -> Floats:
        return clip_columns(X, list(self.state_.ranges.values()))

    def _scaled(self, X: Floats) -> Floats:
        """Held at the edge of the training range, beyond which a polynomial runs wild."""
        return polynomials.scaled(self._clipped(X), self.analysis_)

    def _evaluate(self, fitted: list[Polynomial], X: Floats) -> Floats:
        values = polynomials.evaluate(self._scaled(X), [item.coefficients for item in fitted])
        return clip_columns(values, [item.limits for item in fitted])


def clip_columns(values: Floats, spans: Sequence[tuple[float, float]]) -> Floats:
    lower, upper = np.transpose(spans)
    return np.asarray(np.clip(values, lower, upper))


def apply_formulas(formulas: dict[str, Expression], X: Floats, analysis: Analysis) -> Floats:
    """One column per formula."""
    columns = dict(zip(analysis.observables, X.T, strict=True))
    values = np.array([formula(columns, len(X)) for formula in formulas.values()]).T
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        where = ", ".join(f"{name} = {column[row]:.6g}" for name, column in columns.items())
        raise InputError(
            f"the formula for {list(formulas)[column]} is not finite at {where}. Change the "
            "formula, or cut such pairs"
        )
    return values


def _matrix(values: Any, names: list[str]) -> Floats:
    fields = values.fields if isinstance(values, ak.Array) else getattr(values, "columns", ())
    if len(fields):
        if missing := [name for name in names if name not in fields]:
            raise InputError(f"the table lacks the columns {', '.join(missing)}")
        values = np.array([np.asarray(values[name]) for name in names]).T
    matrix = check_array(values, dtype=np.float64, ensure_2d=len(names) > 1, ensure_min_samples=0)
    matrix = matrix[:, np.newaxis] if matrix.ndim == 1 else matrix
    if matrix.shape[1] != len(names):
        raise InputError(f"expected the columns {', '.join(names)}, but got {matrix.shape[1]}")
    return np.asarray(matrix)


def _weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    return np.asarray(check_array(sample_weight, dtype=np.float64, ensure_2d=False))
