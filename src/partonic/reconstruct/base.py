"""The interface that all reconstructors share: scikit-learn's, and training in one pass."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.analysis.variations import SCALE
from partonic.errors import InputError
from partonic.numeric import Bools, Floats, Ints, starts_of_runs
from partonic.reconstruct import arrays, stated_errors
from partonic.reconstruct.domain import Distance, Domain, Tallies
from partonic.reconstruct.levels import EdgeCount, Level
from partonic.reconstruct.ranges import (
    is_singular,
    physical_spans,
    scaled_within_training,
    strictly_inside,
    within_training,
)
from partonic.reconstruct.reference import Applied, hard_columns
from partonic.reconstruct.sampling import Batch, Reservoir, event_keys
from partonic.reconstruct.state import State, clip_columns
from partonic.reconstruct.summary import Extent, Fit, Summary
from partonic.reconstruct.trained import Trained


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
        weight = arrays.check_weights(sample_weight, len(inputs))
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
        return self.fit_summary(self.summarise(Batch(keys, inputs, truth, weight[rows])))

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
            "singular": np.count_nonzero(is_singular(batch.X, self.analysis_) & (batch.weight < 0)),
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
        trained = Trained(self.analysis_, self.state_, fitted, self._predict)
        # Taken out, so that the summary's parts are freed once they are joined.
        varied = summary["varied"].batch() if "varied" in summary else None
        self.state_ = trained.with_uncertainties(sample, varied, self.method)
        selected = summary["selected"].batch() if "selected" in summary else sample
        self.domain_ = replace(trained, state=self.state_).domain(sample, selected)
        return self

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
        X = self._observables(X)
        return self._shaped(stated_errors.resolution(X, self.analysis_, self.state_))

    def variation_errors(self, X: ArrayLike, prediction: Floats | None = None) -> dict[str, Floats]:
        """Give the size of the predictions' shift under each variation of the training events.

        Parameters
        ----------
        X
            The observables, as for `predict`.
        prediction
            The result of `predict`, for callers that have it already.

        Returns
        -------
        dict
            For each variation's name, an array with the shape of the predictions. It is NaN where
            the shift is undefined. Only `partonic.fit` and `partonic.run` read variations.

        Raises
        ------
        ValueError
            If the estimator is not fitted, or `X` lacks a column or is not finite.
        """
        X = self._observables(X)
        prediction = self._predict(X, self.parameters_) if prediction is None else prediction
        prediction = prediction.reshape(len(X), len(self.analysis_.targets))
        found = stated_errors.variation_errors(X, prediction, self.analysis_, self.state_)
        return {name: self._shaped(errors) for name, errors in found.items()}

    def scale_spread(self, X: ArrayLike) -> Floats:
        """The largest shift of each prediction if training had used a varied scale."""
        prediction = self.predict(X)
        return self.variation_errors(X, prediction).get(SCALE, np.full_like(prediction, np.nan))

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
        inside = within_training(X, self.state_).all(axis=1) & self._is_free(X, prediction)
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
        weight = arrays.check_weights(sample_weight, len(X))
        event = np.arange(len(X)) if groups is None else np.asarray(groups)
        check_consistent_length(X, weight, event)
        rows = np.argsort(event, kind="stable")
        X, event = X[rows], np.cumsum(starts_of_runs(event[rows]), dtype=np.int64)
        return self.distance_of(
            self.tally(X, self._predict(X, self.parameters_), event, weight[rows])
        )

    def tally(self, X: Floats, prediction: Floats, event: Ints, weight: Floats) -> Tallies:
        """Reduce a chunk of an input. Add the chunks' tallies and pass them to `distance_of`."""
        deviations = None
        if self.domain_ and self.domain_.reference:
            known = within_training(X, self.state_)[:, hard_columns(self.analysis_)].all(axis=1)
            known &= np.isfinite(weight)
            rows = X[known]
            pairs = Applied(
                rows, self._scaled(rows).T, prediction[known], event[known], np.abs(weight[known])
            )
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
        weight = arrays.check_weights(sample_weight, len(truth))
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

    def _observables(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "state_")
        if self.analysis is None:
            return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))
        names = [*self.analysis_.observables]
        matrix = check_array(arrays.by_name(X, names), dtype=np.float64, ensure_min_samples=0)
        return arrays.check_width(matrix, names)

    def _shaped(self, columns: Floats) -> Floats:
        return columns[:, 0] if self._flat else columns

    def _scaled(self, X: Floats) -> Floats:
        return scaled_within_training(X, self.analysis_, self.state_)

    def _is_free(self, X: Floats, prediction: Floats) -> Bools:
        """Whether no limit holds any of a pair's predictions."""
        return strictly_inside(prediction, physical_spans(self.analysis_))

    def _physical(self, prediction: Floats) -> Floats:
        return clip_columns(prediction, physical_spans(self.analysis_))
