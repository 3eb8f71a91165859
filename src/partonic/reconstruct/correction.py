"""The default reconstructor."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.loading import Config
from partonic.analysis.mirror import Mirror, find_mirror
from partonic.errors import InputError
from partonic.numeric import Bools, Floats
from partonic.reconstruct import polynomials
from partonic.reconstruct.arrays import apply_formulas
from partonic.reconstruct.base import Reconstructor
from partonic.reconstruct.factor import Factor, SingularRegion, image, with_stand_in
from partonic.reconstruct.least_squares import Solution
from partonic.reconstruct.levels import on_edge
from partonic.reconstruct.moments import Moments
from partonic.reconstruct.network import Network, train_network
from partonic.reconstruct.ranges import is_singular, singular_floors, stand_in_of, strictly_inside
from partonic.reconstruct.regions import Solved, Split, solve
from partonic.reconstruct.sampling import FOLDS, Batch
from partonic.reconstruct.state import Polynomial, clip_columns
from partonic.reconstruct.summary import Extent, Fit, Summary

# A network is tried where the observables are too many for a polynomial of this degree.
ENOUGH_DEGREE = 4
NETWORK_PAIRS = 2000
NETWORK_SIZES = (64, 64)
# Values are raised to the singular limit, and must stay inside it after any platform's scaling.
ROUNDING = 1e-12


class Correction(Reconstructor):
    """The default estimator: each leading-order formula times a smooth factor P.

    P is a function of the observables that minimises `Σw |formula| (P − truth/formula)²`. So the
    prediction is the weighted mean of the truth at those observables, for signed weights too. P is
    a polynomial or, with many observables, a small network if that does better on held-out events.
    A target without a formula is fitted directly.

    If weights are negative below an observable's `singular_below`, that region gets its own
    polynomial, in which `singular_stand_in` replaces the observable.

    Parameters
    ----------
    analysis
        The analysis, in any form that `load_analysis` takes. Without one, it fits any arrays.
    max_degree
        The highest degree of the polynomial to try.
    """

    PARAMETERS = Factor

    def __init__(self, analysis: Config | None = None, max_degree: int = 6) -> None:
        self.analysis = analysis
        self.max_degree = max_degree

    @property
    def method(self) -> str:
        return "correction"

    def prepare(self, analysis: Analysis) -> Self:
        if self.max_degree < 0:
            raise InputError(f"max_degree must be 0 or more, not {self.max_degree}")
        return super().prepare(analysis)

    def details(self) -> dict[str, Any]:
        def degrees(fitted: tuple[Polynomial, ...]) -> dict[str, int]:
            found = (polynomials.degree_of(variables, len(item.coefficients)) for item in fitted)
            return dict(zip(self.analysis_.targets, found, strict=True))

        factor, variables = self.parameters_, self.n_features_in_
        chosen: dict[str, Any] = {"degrees": degrees(factor.polynomials)}
        if factor.blind:
            chosen["degrees_in_singular_region"] = degrees(factor.blind.polynomials)
        if factor.network:
            chosen = {"network": [len(biases) for _, biases in factor.network.layers[:-1]]}
        return chosen | {"mirror_symmetry": factor.mirror is not None}

    def summarise(self, batch: Batch) -> Summary:
        summary, (ratio, weights) = super().summarise(batch), self._responses(batch)
        u, below = polynomials.scaled(batch.X, self.analysis_), is_singular(batch.X, self.analysis_)
        fold = batch.fold

        def moments(variables: Floats, rows: Bools) -> Moments:
            degree = polynomials.affordable_degree(len(variables), self.max_degree)
            columns = ratio.compress(rows, 0), weights.compress(rows, 0)
            return Moments.of(variables.compress(rows, 1), *columns, fold.compress(rows), degree)

        above = moments(u, ~below)
        # After one negative weight below the limit, the undivided sums are never used.
        whole = above if summary["singular"] else above + moments(u, below)
        summary |= {"ratios": Extent.of(ratio), "moments": whole}
        if self.analysis_.singular_limits:
            others = with_stand_in(u, self._singular_column, stand_in_of(batch.X, self.analysis_))
            summary["split"] = Split(moments(others, below), above, moments(others, ~below))
        return summary

    @property
    def _singular_column(self) -> int:
        [name] = self.analysis_.singular_limits
        return list(self.analysis_.observables).index(name)

    def _fit(self, summary: Summary, sample: Batch) -> Fit:
        mirror, split = find_mirror(self.analysis_), summary["singular"] and summary["split"]
        if split:
            self._refuse_to_resolve(sample)
            names = [*self.analysis_.singular_limits, *self.analysis_.stand_in.variables]
            columns = map(list(self.analysis_.observables).index, names)
            mirror = mirror if mirror and all(map(mirror.keeps, columns)) else None
        moments = split.below + split.above_with_stand_in if split else summary["moments"]
        if moments.of_weights[..., 0].sum(axis=1).min() <= 0:
            raise InputError(
                "weighted with the leading-order formulas, the training pairs have a negative "
                "sum. Give more events, with every part of the calculation"
            )
        solved = split.solve(mirror) if split else solve(moments, mirror)
        covered, ratios = summary["observables"], summary["ratios"]
        if mirror := solved.mirror:
            covered = covered.with_image(mirror.observables, mirror.signs)
            ratios = ratios.with_image(mirror.targets)
        replicas = [self._factor(solved, ratios, fold) for fold in range(FOLDS)]
        jackknife = math.sqrt(FOLDS - 1)
        fitted = Fit(self._factor(solved, ratios), covered, replicas, jackknife, mirror=mirror)
        short = summary["moments"].degree < min(self.max_degree, ENOUGH_DEGREE)
        if short and len(sample) >= NETWORK_PAIRS and not solved.stand_in_everywhere:
            return self._try_network(fitted, sample)
        return fitted

    def _refuse_to_resolve(self, sample: Batch) -> None:
        """At fixed order, the counter-events lie exactly on the singular observable's edge."""
        [singular] = self.analysis_.singular_limits
        counter_events = on_edge(sample.X[sample.weight < 0], self.analysis_)
        if counter_events.sum() <= len(counter_events) / 10:
            return
        expressions = self.analysis_.observable_expressions
        shared = set(expressions[singular].variables)
        for name, expression in expressions.items():
            if name != singular and shared <= set(expression.variables):
                raise InputError(
                    f"at fixed order, the observable {name} would resolve the singular region of "
                    f"{singular} and bias the fit. Remove it: the fit already has {singular}"
                )

    def _factor(self, solved: Solved, ratios: Extent, left_out: int | None = None) -> Factor:
        def stored(found: list[Solution]) -> tuple[Polynomial, ...]:
            values = [s.coefficients if left_out is None else s.replicas[left_out] for s in found]
            both = zip(values, ratios.spans(), strict=True)
            return tuple(Polynomial(coefficients=tuple(row), limits=span) for row, span in both)

        region = None
        if solved.singular:
            column = self._singular_column
            limit = polynomials.scaled(singular_floors(self.analysis_)[np.newaxis], self.analysis_)[
                column, 0
            ]
            limit = polynomials.REACH if solved.stand_in_everywhere else limit + ROUNDING
            region = SingularRegion(column=column, limit=limit, polynomials=stored(solved.singular))
        return Factor(polynomials=stored(solved.solutions), blind=region, mirror=solved.mirror)

    def _try_network(self, fitted: Fit, sample: Batch) -> Fit:
        def scaled(batch: Batch) -> Floats:
            X = (
                np.maximum(batch.X, singular_floors(self.analysis_))
                if fitted.parameters.blind
                else batch.X
            )
            return polynomials.scaled(X, self.analysis_)

        def trained(batch: Batch) -> Factor:
            u = scaled(batch).T
            network = _signed_network(u, *self._responses(batch), batch, fitted.parameters.mirror)
            return fitted.parameters.model_copy(update={"network": network})  # type: ignore[no-any-return]

        held = sample[sample.validates]
        u, (ratio, weights) = scaled(held), self._responses(held)
        candidate, stand_in = trained(sample), stand_in_of(held.X, self.analysis_)
        old, new = ((item(u, stand_in) - ratio) ** 2 for item in (fitted.parameters, candidate))
        # A signed mean square can be negative, so the unsigned one sets each target's scale.
        scale = np.sum(np.abs(weights) * (old + new), axis=0) + np.finfo(float).tiny
        if np.sum(weights * (new - old) / scale) >= 0:
            return fitted
        # A fit on half of the events strays from the full one by the latter's statistical error.
        half = trained(sample[sample.fold < FOLDS // 2])
        return replace(fitted, parameters=candidate, replicas=[half], inflation=1.0, validated=True)

    def _baseline(self, X: Floats) -> Floats:
        return apply_formulas(baseline_formulas(self.analysis_), X, self.analysis_)

    def _responses(self, batch: Batch) -> tuple[Floats, Floats]:
        """Truth over formula, and the weights to fit it with."""
        baseline = self._baseline(batch.X)
        for column in np.flatnonzero((baseline == 0).any(axis=0)):
            raise InputError(
                f"the {LEADING_ORDER} formula for {list(self.analysis_.targets)[column]} is 0 for "
                "some pairs, so no factor can correct it. Remove the formula, or cut such pairs"
            )
        return batch.y / baseline, batch.weight[:, np.newaxis] * np.abs(baseline)

    def _predict(self, X: Floats, parameters: Factor) -> Floats:
        stand_in = np.empty(0)
        if parameters.blind:
            stand_in = stand_in_of(clip_columns(X, self.state_.resolved), self.analysis_)
        return self._physical(self._baseline(X) * parameters(self._scaled(X), stand_in))

    def _is_free(self, X: Floats, prediction: Floats) -> Bools:
        with np.errstate(divide="ignore", invalid="ignore"):
            factor = prediction / self._baseline(X)
        return super()._is_free(X, prediction) & strictly_inside(factor, self.parameters_.free)


def baseline_formulas(analysis: Analysis) -> dict[str, Expression]:
    """What the factor multiplies: each target's leading-order formula, or else 1."""
    known = analysis.formulas.get(LEADING_ORDER, {})
    return {target: known.get(target, Expression(1.0)) for target in analysis.targets}


def _signed_network(
    u: Floats, ratio: Floats, weights: Floats, batch: Batch, mirror: Mirror | None
) -> Network:
    """Learn features with |w|, whose loss has a minimum. Signed weights then set the last layer."""
    if mirror:
        u = np.vstack([u, image(u, mirror)])
        ratio, weights = (
            np.vstack([table, table[:, mirror.targets]]) for table in (ratio, weights)
        )
        batch = batch[np.tile(np.arange(len(batch)), 2)]
    network = train_network(u, ratio, np.abs(batch.weight), batch.validates, NETWORK_SIZES, 3e-3)
    trains = ~batch.validates
    u, ratio, weights, fold = u[trains], ratio[trains], weights[trains], batch.fold[trains]
    if weights.min() > 0 or weights.sum(axis=0).min() <= 0:
        return network
    hidden = network.hidden(u).T
    shifts = Moments.of(hidden, ratio - network(u), weights, fold, 1).solve()
    change = np.array(
        [np.pad(s.coefficients, (0, len(hidden) + 1 - len(s.coefficients))) for s in shifts]
    ).T
    *layers, (matrix, biases) = network.layers
    return Network(layers=(*layers, (matrix + change[1:], biases + change[0])))
