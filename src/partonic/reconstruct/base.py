"""What all reconstructors share: one-pass training, uncertainties and the training range."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.loading import Config, load_analysis
from partonic.analysis.mirror import Mirror
from partonic.errors import InputError
from partonic.numeric import Bools, Floats, Ints, starts_of_runs
from partonic.reconstruct import arrays, polynomials
from partonic.reconstruct.domain import Distance, Domain, Tallies
from partonic.reconstruct.factor import image
from partonic.reconstruct.levels import EdgeCount, Level
from partonic.reconstruct.neighbourhood import Neighbourhood
from partonic.reconstruct.reference import Applied, Reference, hard_columns
from partonic.reconstruct.residuals import Residuals
from partonic.reconstruct.sampling import Batch, Reservoir, event_keys
from partonic.reconstruct.state import Polynomial, State, Uncertainty, clip_columns

log = logging.getLogger(__name__)

# Events on which predictions of refitted models are compared.
REPLICA_EVENTS = 10_000
# Pairs from which the reference for inputs is fitted.
REFERENCE_PAIRS = 50_000

Summary = dict[str, Any]
"""All that a fit needs to know of some pairs, in bounded memory. Its members add.

Where only some pairs have a truth, the caller adds a `Reservoir` of them all as "selected".
"""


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

    def with_image(self, columns: Sequence[int], signs: Sequence[int] | int = 1) -> Self:
        return self + self.of(np.array([self.lower, self.upper])[:, columns] * np.array(signs))

    def spans(self) -> list[tuple[float, float]]:
        return list(zip(self.lower.tolist(), self.upper.tolist(), strict=True))


@dataclass(frozen=True)
class Fit:
    parameters: Any
    covered: Extent
    replicas: Sequence[Any] | None = ()
    """Parameters refitted on other data. Each strays by the statistical error over `inflation`.

    There are none if nothing is learned, and it is None if the events are too few to refit.
    """
    inflation: float = 1.0
    validated: bool = False
    """Whether it is flexible enough to flatter its training pairs, and kept some apart."""
    mirror: Mirror | None = None
    """The symmetry that its predictions have, and that its uncertainties then get."""


class Reconstructor(MultiOutputMixin, RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Estimates an analysis' targets from its observables.

    X has a column per observable and y one per target, in the analysis' order. An awkward array
    or a data frame is matched by name. Without an analysis, it is a regressor for any arrays.
    """

    PARAMETERS: ClassVar[Any]
    """The type of `parameters_`, by which a model file is validated."""
    analysis: Config | None
    analysis_: Analysis
    parameters_: Any
    state_: State
    domain_: Domain | None
    """None for a model from a file of format 1."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train on pairs in memory.

        Parameters
        ----------
        X, y
            The observables and the true targets, with a row per pair and the columns in the
            analysis' order. With an analysis, an awkward array or a data frame is matched by name.
        sample_weight
            The pairs' weights, which may be negative. With an analysis, the default is the column
            `weight` of `X` or `y`. Otherwise each pair counts 1.
        groups
            The pairs' event numbers. With an analysis, the default is the column `event`. Otherwise
            each pair is its own event.

        Returns
        -------
        Self
            The estimator, now fitted.

        Raises
        ------
        InputError
            If a setting is wrong, a column is missing, or the weights' sum is not positive.
        ValueError
            If the arrays differ in length, or hold a value that is not finite.
        """
        sample_weight = self._or_column(sample_weight, "weight", X, y)
        groups = self._or_column(groups, "event", X, y)
        if self.analysis is not None:
            analysis = load_analysis(self.analysis)
            X, y = (
                arrays.by_name(X, [*analysis.observables]),
                arrays.by_name(y, [*analysis.targets]),
            )
        inputs, outputs = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True
        )
        weight = _weights(sample_weight, len(inputs))
        event = np.arange(len(inputs)) if groups is None else np.asarray(groups)
        check_consistent_length(inputs, weight, event)
        if not weight.any():
            raise InputError("every sample weight is zero; at least one must be non-zero")
        rows = np.argsort(event, kind="stable")
        rows = rows[weight[rows] != 0]
        inputs, truth = inputs[rows], outputs[rows].reshape(len(rows), -1).astype(np.float64)

        self.prepare(analysis if self.analysis is not None else self._describe(inputs, truth))
        arrays.check_width(inputs, [*self.analysis_.observables])
        arrays.check_width(truth, [*self.analysis_.targets])
        self._flat = outputs.ndim == 1
        keys = event_keys(inputs, truth, event[rows])
        return self.fit_summary(
            self.summarise(Batch(keys, inputs, truth, weight[rows, np.newaxis]))
        )

    def prepare(self, analysis: Analysis) -> Self:
        """Take and check the analysis, which `summarise` needs."""
        if not analysis.targets:
            raise InputError("the analysis has no targets to reconstruct; add one under [targets]")
        self.analysis_, self.n_features_in_, self._flat = analysis, len(analysis.observables), False
        return self

    def summarise(self, batch: Batch) -> Summary:
        """Reduce a chunk of pairs. Add the chunks' summaries and pass them to `fit_summary`."""
        return {
            "pairs": len(batch),
            "weight": batch.weight.sum(),
            "observables": Extent.of(batch.X),
            "singular": np.count_nonzero(self._is_singular(batch.X) & (batch.weight < 0)),
            "sample": Reservoir((batch,)),
        }

    def fit_summary(self, summary: Summary) -> Self:
        if not summary["weight"] > 0:
            raise InputError(
                f"the weights of the {summary['pairs']:,} training pairs sum to "
                f"{summary['weight']:.6g}. Training needs a positive sum; give more events, "
                "with every part of the calculation"
            )
        sample = summary["sample"].batch()
        # The products are small. BLAS threads gain little on them, and crawl on a busy machine.
        with threadpool_limits(1, "blas"):
            return self._fit_sample(summary, sample)

    def _fit_sample(self, summary: Summary, sample: Batch) -> Self:
        fitted = self._fit(summary, sample)
        ranges = dict(zip(self.analysis_.observables, fitted.covered.spans(), strict=True))
        floors = self.analysis_.singular_limits if summary["singular"] else {}
        self.parameters_ = fitted.parameters
        self.state_ = State(ranges=ranges, floors=floors, uncertainties={})
        uncertainties = self._uncertainties(fitted, sample)
        self.state_ = self.state_.model_copy(update={"uncertainties": uncertainties})
        selected = summary["selected"].batch() if "selected" in summary else sample
        self.domain_ = self._domain(fitted, sample, selected) if len(sample) else Domain()
        return self

    def _domain(self, fitted: Fit, sample: Batch, selected: Batch) -> Domain:
        """`selected` includes the pairs without a truth, as every input will."""
        points = self._scaled(sample.X).T
        if mirror := fitted.mirror:
            points = np.hstack([points, image(points, mirror)]).reshape(-1, points.shape[1])
        level, reference = EdgeCount.of(selected.X, self.analysis_).level, None
        # At fixed order a row means nothing without its counter-events.
        if self.learns and level in (None, "showered") and not hard_columns(self.analysis_).all():
            part = selected[np.arange(min(len(selected), REFERENCE_PAIRS))]
            prediction = self._predict(part.X, self.parameters_)
            pairs = self._applied(part.X, prediction, part.event, part.weight)
            reference = Reference.of(self.analysis_, pairs, self._resolution(part.X))
        return Domain(level=level, neighbourhood=Neighbourhood.of(points), reference=reference)

    @property
    def learns(self) -> bool:
        """Whether its predictions depend on the training events."""
        return self.parameters_ is not None

    def predict(self, X: ArrayLike) -> Floats:
        """Reconstruct the targets.

        Parameters
        ----------
        X
            The observables, in the same form as in training.

        Returns
        -------
        numpy.ndarray
            A row per pair and a column per target. It has one dimension if `y` had one.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or `X` lacks a column or is not finite.
        """
        return self._shaped(self._predict(self._observables(X), self.parameters_))

    def resolution(self, X: ArrayLike) -> Floats:
        """Give the expected RMS of prediction − truth for each pair.

        Parameters
        ----------
        X
            The observables, in the same form as in training.

        Returns
        -------
        numpy.ndarray
            It has the shape of the predictions, and is NaN where the resolution is undefined.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or `X` lacks a column or is not finite.
        """
        return self._shaped(self._resolution(self._observables(X)))

    def _resolution(self, X: Floats) -> Floats:
        def on_side(fitted: list[Uncertainty], X: Floats) -> Floats:
            rms = np.array([item.rms for item in fitted], dtype=np.float64)
            return rms * np.exp(self._evaluate([item.shape for item in fitted], X) / 2)

        return self._by_side(on_side, X)

    @property
    def has_scale_spread(self) -> bool:
        return any(item.scale_shifts for item in self.state_.side(above=True))

    def scale_spread(self, X: ArrayLike) -> Floats:
        """The largest shift of each prediction if training had used a varied scale."""

        def on_side(fitted: list[Uncertainty], X: Floats) -> Floats:
            shifts = [
                np.abs(self._evaluate(item.scale_shifts, X)).max(axis=1)
                if item.scale_shifts
                else np.full(len(X), np.nan)
                for item in fitted
            ]
            return np.transpose(shifts)

        X = self._observables(X)
        return self._shaped(self._by_side(on_side, X) * np.abs(self._predict(X, self.parameters_)))

    def in_range(self, X: ArrayLike, prediction: Floats | None = None) -> Bools:
        """Whether training had pairs nearby, and no limit holds the prediction.

        Parameters
        ----------
        X
            The observables, as for `predict`.
        prediction
            The result of `predict`, for callers that have it already.

        Returns
        -------
        numpy.ndarray
            One boolean per pair.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or `X` lacks a column or is not finite.
        """
        X = self._observables(X)
        prediction = self._predict(X, self.parameters_) if prediction is None else prediction
        prediction = prediction.reshape(len(X), len(self.analysis_.targets))
        inside = self._within_ranges(X).all(axis=1) & self._is_free(X, prediction)
        if self.domain_ and self.domain_.neighbourhood:
            inside &= self.domain_.neighbourhood.holds(self._scaled(X).T)
        return np.asarray(inside)

    def distance(
        self, X: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Distance | None:
        """Compare pairs in memory with the training pairs, as `partonic.predict` does.

        Parameters
        ----------
        X
            The observables of a whole sample.
        sample_weight, groups
            Weights and event numbers, with the same defaults as in `fit`.

        Returns
        -------
        Distance or None
            Its `mismatch` is true if the model does not hold. It is None for closed formulas and
            for a model from a file of format 1.
        """
        sample_weight = self._or_column(sample_weight, "weight", X, None)
        groups, X = self._or_column(groups, "event", X, None), self._observables(X)
        weight = _weights(sample_weight, len(X))
        event = np.arange(len(X)) if groups is None else np.asarray(groups)
        check_consistent_length(X, weight, event)
        rows = np.argsort(event, kind="stable")
        X, event = X[rows], np.cumsum(starts_of_runs(event[rows]))
        return self.distance_of(
            self.tally(X, self._predict(X, self.parameters_), event, weight[rows])
        )

    def tally(self, X: Floats, prediction: Floats, event: Ints, weight: Floats) -> Tallies:
        """Reduce a chunk of an input. Add the chunks' tallies and pass them to `distance_of`."""
        deviations = None
        if self.domain_ and self.domain_.reference:
            known = self._within_ranges(X)[:, hard_columns(self.analysis_)].all(axis=1)
            known &= np.isfinite(weight)
            pairs = self._applied(X[known], prediction[known], event[known], weight[known])
            deviations = self.domain_.reference.deviations(self.analysis_, pairs)
        return Tallies(EdgeCount.of(X, self.analysis_), deviations)

    def distance_of(self, found: Tallies, stated: Level | None = None) -> Distance | None:
        """`stated` is the level that the input's records give."""
        if not self.domain_ or not self.learns:
            return None
        return self.domain_.distance(self.analysis_, found, stated)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give the coefficient of determination R², averaged over the targets.

        Parameters
        ----------
        X, y, sample_weight
            The observables, true targets and weights, in the same form as in training.

        Returns
        -------
        float
            It is NaN if a target is constant, or signed weights make a mean square negative.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or `X` lacks a column or is not finite.
        """
        sample_weight = self._or_column(sample_weight, "weight", X, y)
        prediction = self._predict(self._observables(X), self.parameters_)
        named = y if self.analysis is None else arrays.by_name(y, [*self.analysis_.targets])
        truth = check_array(named, ensure_2d=False).reshape(prediction.shape)
        weight = _weights(sample_weight, len(truth))
        error = np.average((prediction - truth) ** 2, axis=0, weights=weight)
        spread = np.average((truth - np.average(truth, axis=0, weights=weight)) ** 2, 0, weight)
        return float(np.mean(1 - error / spread)) if all(error >= 0) and all(spread > 0) else np.nan

    @property
    @abstractmethod
    def method(self) -> str:
        """Its name in reports, and for `--method`."""

    def details(self) -> dict[str, Any]:
        """What the fit chose, for the report."""
        return {}

    @abstractmethod
    def _fit(self, summary: Summary, sample: Batch) -> Fit: ...

    @abstractmethod
    def _predict(self, X: Floats, parameters: Any) -> Floats: ...

    def _or_column(self, given: ArrayLike | None, name: str, X: Any, y: Any) -> Any:
        """Without an analysis, every column is an observable or a target."""
        return arrays.carried(name, X, y) if given is None and self.analysis is not None else given

    def _describe(self, X: Floats, y: Floats) -> Analysis:
        return arrays.plain_analysis(X, y.shape[1])

    def _uncertainties(self, fitted: Fit, sample: Batch) -> dict[str, Uncertainty]:
        targets = self.analysis_.targets
        unseen = sample.validates & fitted.validated
        unseen |= not unseen.any()
        if sample.weight[unseen].sum() <= 0:
            log.warning("Resolutions need the pairs themselves, and are written as NaN")
            return dict.fromkeys(targets, Uncertainty())
        prediction = self._predict(sample.X, fitted.parameters)
        residuals = Residuals(sample, prediction, unseen, fitted.mirror)
        below = self._is_singular(sample.X) if self.state_.floors else None
        found = residuals.uncertainties(self._scaled, below, learns=self.learns)
        for target, item in zip(targets, found, strict=True):
            if item.rms is None and not item.sides:
                log.warning(
                    f"The resolution of {target} is undefined for {self.method}, and is written as "
                    "NaN: its signed mean squared error is negative or lost in the noise of "
                    "cancelling weights"
                )
        statistical = self._statistical_errors(fitted, sample[unseen])
        return {
            target: item.model_copy(update={"statistical": error})
            for target, item, error in zip(targets, found, statistical, strict=True)
        }

    def _statistical_errors(self, fitted: Fit, sample: Batch) -> list[float | None]:
        if fitted.replicas is None:
            return [None] * sample.y.shape[1]
        # One row stands for its event, with the net weight, which is far steadier than the rows'.
        first = np.flatnonzero(starts_of_runs(sample.keys))
        weight = np.abs(np.add.reduceat(sample.weight, first))[:REPLICA_EVENTS]
        X = sample.X[first[:REPLICA_EVENTS]]
        own = self._predict(X, fitted.parameters)
        strays = [(self._predict(X, other) - own) ** 2 for other in fitted.replicas] or [0 * own]
        mean = weight @ np.mean(strays, axis=0) / weight.sum()
        return [float(error) for error in fitted.inflation * np.sqrt(mean)]

    def _observables(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "state_")
        if self.analysis is None:
            return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))
        names = [*self.analysis_.observables]
        matrix = check_array(arrays.by_name(X, names), dtype=np.float64, ensure_min_samples=0)
        return arrays.check_width(matrix, names)

    def _shaped(self, columns: Floats) -> Floats:
        return columns[:, 0] if self._flat else columns

    @property
    def _floors(self) -> Floats:
        limits = self.analysis_.singular_limits
        return np.array([limits.get(name, -np.inf) for name in self.analysis_.observables])

    def _is_singular(self, X: Floats) -> Bools:
        return np.asarray((self._floors >= X).any(axis=1))

    def _scaled(self, X: Floats) -> Floats:
        """Held at the edge of the training range, beyond which a polynomial runs wild."""
        return polynomials.scaled(clip_columns(X, self.state_.resolved), self.analysis_)

    def _by_side(self, on_side: Callable[[list[Uncertainty], Floats], Floats], X: Floats) -> Floats:
        if not self.state_.has_sides:
            return on_side(self.state_.side(above=True), X)
        values, below = np.empty((len(X), len(self.state_.uncertainties))), self._is_singular(X)
        for above, rows in ((False, below), (True, ~below)):
            values[rows] = on_side(self.state_.side(above=above), X[rows])
        return values

    def _evaluate(self, fitted: Sequence[Polynomial], X: Floats) -> Floats:
        values = polynomials.evaluate(self._scaled(X), [item.coefficients for item in fitted])
        return clip_columns(values, [item.limits for item in fitted])

    def _applied(self, X: Floats, prediction: Floats, event: Ints, weight: Floats) -> Applied:
        return Applied(X, self._scaled(X).T, prediction, event, np.abs(weight))

    def _within_ranges(self, X: Floats) -> Bools:
        return np.asarray(clip_columns(X, [*self.state_.ranges.values()]) == X)

    def _is_free(self, X: Floats, prediction: Floats) -> Bools:
        """Whether no limit holds any of a pair's predictions."""
        return strictly_inside(prediction, physical_spans(self.analysis_))

    def _physical(self, prediction: Floats) -> Floats:
        return clip_columns(prediction, physical_spans(self.analysis_))


def physical_spans(analysis: Analysis) -> list[tuple[float, float]]:
    """What each target's predictions are clipped to."""
    # The lower limit is open. This close to it, a value stays inside even as a float32.
    limits = (target.limits for target in analysis.targets.values())
    return [(lower + 1e-30, upper) for lower, upper in limits]


def strictly_inside(values: Floats, spans: Sequence[tuple[float, float]]) -> Bools:
    lower, upper = np.transpose(spans)
    return np.asarray(((lower < values) & (values < upper)).all(axis=1))


def apply_formulas(formulas: dict[str, Expression], X: Floats, analysis: Analysis) -> Floats:
    """One column per formula."""
    columns = dict(zip(analysis.observables, X.T, strict=True))
    values = np.array([formula(columns, len(X)) for formula in formulas.values()]).T
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        where = ", ".join(f"{name} = {column[row]:.6g}" for name, column in columns.items())
        raise InputError(
            f"the formula for {list(formulas)[column]} is not finite at {where}. Change the "
            "formula, or cut such pairs"
        )
    return values


def _weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weight = check_array(sample_weight, dtype=np.float64, ensure_2d=False)
    if weight.ndim != 1:
        raise InputError("sample_weight must hold one number per row")
    return np.asarray(weight)
