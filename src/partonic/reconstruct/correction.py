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
from partonic.reconstruct.base import (
    Extent,
    Fit,
    Reconstructor,
    Summary,
    apply_formulas,
)
from partonic.reconstruct.factor import Blind, Factor, image
from partonic.reconstruct.least_squares import NormalEquations, Solution
from partonic.reconstruct.network import Network, train_network
from partonic.reconstruct.regions import Solved, Split, solve
from partonic.reconstruct.sampling import FOLDS, Batch
from partonic.reconstruct.state import Polynomial

# A network is tried where the observables are too many for a polynomial of this degree.
ENOUGH_DEGREE = 4
NETWORK_PAIRS = 2000
NETWORK_SIZES = (64, 64)
# Values are raised to the singular limit, and must stay inside it after any platform's scaling.
ROUNDING = 1e-12


class Correction(Reconstructor):
    """The leading-order formula times a smooth factor P of the observables.

    P minimises Σw (P − truth/formula)², so the prediction is the weighted mean of the truth
    given the observables, for signed weights too. It is a polynomial of up to `max_degree` or, with
    many observables, a small network: whichever does best on held-out events. A target without
    a formula is fitted directly.

    If weights are negative below an observable's `singular_below`, that region gets its own
    polynomial, which ignores the observable.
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
        def degrees(variables: int, fitted: tuple[Polynomial, ...]) -> dict[str, int]:
            found = (polynomials.degree_of(variables, len(item.coefficients)) for item in fitted)
            return dict(zip(self.analysis_.targets, found, strict=True))

        factor, variables = self.parameters_, self.n_features_in_
        chosen: dict[str, Any] = {"degrees": degrees(variables, factor.polynomials)}
        if factor.blind:
            chosen["degrees_in_singular_region"] = degrees(variables - 1, factor.blind.polynomials)
        if factor.network:
            chosen = {"network": [len(biases) for _, biases in factor.network.layers[:-1]]}
        return chosen | {"mirror_symmetry": factor.mirror is not None}

    def summarise(self, batch: Batch) -> Summary:
        summary, ratio = super().summarise(batch), self._ratio(batch)
        u, below = polynomials.scaled(batch.X, self.analysis_), self._is_singular(batch.X)

        def equations(variables: Floats, rows: Bools) -> NormalEquations:
            degree = polynomials.affordable_degree(len(variables), self.max_degree)
            weight, fold = batch.weight[rows], batch.fold[rows]
            return NormalEquations.of(variables[:, rows], ratio[rows], weight, fold, degree)

        above = equations(u, ~below)
        # After one negative weight below the limit, the undivided equations are never used.
        whole = above if summary["singular"] else above + equations(u, below)
        summary |= {"ratios": Extent.of(ratio), "equations": whole}
        if self.analysis_.singular_limits:
            others = np.delete(u, self._singular_column, 0)
            summary["split"] = Split(equations(others, below), above, equations(others, ~below))
        return summary

    @property
    def _singular_column(self) -> int:
        [name] = self.analysis_.singular_limits
        return list(self.analysis_.observables).index(name)

    def _fit(self, summary: Summary, sample: Batch) -> Fit:
        mirror = find_mirror(self.analysis_)
        if summary["singular"]:
            solved = summary["split"].solve(self._singular_column, mirror)
        else:
            solved = solve(summary["equations"], mirror)
        covered, ratios = summary["observables"], summary["ratios"]
        if mirror := solved.mirror:
            covered = covered.with_image(mirror.observables, mirror.signs)
            ratios = ratios.with_image(mirror.targets)
        replicas = [self._factor(solved, ratios, fold) for fold in range(FOLDS)]
        jackknife = math.sqrt(FOLDS - 1)
        fitted = Fit(self._factor(solved, ratios), covered, replicas, inflation=jackknife)
        short = summary["equations"].degrees.max() < min(self.max_degree, ENOUGH_DEGREE)
        if short and len(sample) >= NETWORK_PAIRS and not solved.blind_everywhere:
            return self._try_network(fitted, sample)
        return fitted

    def _factor(self, solved: Solved, ratios: Extent, left_out: int | None = None) -> Factor:
        def stored(found: list[Solution]) -> tuple[Polynomial, ...]:
            values = [s.coefficients if left_out is None else s.replicas[left_out] for s in found]
            both = zip(values, ratios.spans(), strict=True)
            return tuple(Polynomial(coefficients=tuple(own), limits=span) for own, span in both)

        blind = None
        if solved.blind:
            column = self._singular_column
            limit = polynomials.scaled(self._floors[np.newaxis], self.analysis_)[column, 0]
            limit = polynomials.REACH if solved.blind_everywhere else limit + ROUNDING
            blind = Blind(column=column, limit=limit, polynomials=stored(solved.blind))
        return Factor(polynomials=stored(solved.solutions), blind=blind, mirror=solved.mirror)

    def _try_network(self, fitted: Fit, sample: Batch) -> Fit:
        def scaled(batch: Batch) -> Floats:
            X = np.maximum(batch.X, self._floors) if fitted.parameters.blind else batch.X
            return polynomials.scaled(X, self.analysis_)

        def trained(batch: Batch) -> Factor:
            u = scaled(batch).T
            network = _signed_network(u, self._ratio(batch), batch, fitted.parameters.mirror)
            return fitted.parameters.model_copy(update={"network": network})  # type: ignore[no-any-return]

        held = sample[sample.validates]
        u, ratio = scaled(held), self._ratio(held)
        candidate = trained(sample)
        old, new = (held.weight @ (item(u) - ratio) ** 2 for item in (fitted.parameters, candidate))
        if min(old.min(), new.min()) <= 0 or np.mean(new / old) >= 1:
            return fitted
        # A fit on half of the events strays from the full one by the latter's statistical error.
        half = trained(sample[sample.fold < FOLDS // 2])
        return replace(fitted, parameters=candidate, replicas=[half], inflation=1.0, validated=True)

    def _baseline(self, X: Floats) -> Floats:
        known = self.analysis_.formulas.get(LEADING_ORDER, {})
        formulas = {target: known.get(target, Expression(1.0)) for target in self.analysis_.targets}
        return apply_formulas(formulas, X, self.analysis_)

    def _ratio(self, batch: Batch) -> Floats:
        baseline = self._baseline(batch.X)
        for column in np.flatnonzero((baseline == 0).any(axis=0)):
            raise InputError(
                f"the {LEADING_ORDER} formula for {list(self.analysis_.targets)[column]} is 0 for "
                "some pairs, so no factor can correct it. Remove the formula, or cut such pairs"
            )
        return batch.y / baseline

    def _predict(self, X: Floats, parameters: Factor) -> Floats:
        return self._physical(self._baseline(X) * parameters(self._scaled(X)))


def _signed_network(u: Floats, ratio: Floats, batch: Batch, mirror: Mirror | None) -> Network:
    """Learn features with |w|, whose loss has a minimum. Signed weights then set the last layer."""
    if mirror:
        u, ratio = np.vstack([u, image(u, mirror)]), np.vstack([ratio, ratio[:, mirror.targets]])
        batch = batch[np.tile(np.arange(len(batch)), 2)]
    network = train_network(u, ratio, np.abs(batch.weight), batch.validates, NETWORK_SIZES, 3e-3)
    trains = ~batch.validates
    u, ratio, batch = u[trains], ratio[trains], batch[trains]
    if batch.weight.min() > 0 or batch.weight.sum() <= 0:
        return network
    hidden = network.hidden(u).T
    shifts = NormalEquations.of(hidden, ratio - network(u), batch.weight, batch.fold, 1).solve()
    change = np.array(
        [np.pad(s.coefficients, (0, len(hidden) + 1 - len(s.coefficients))) for s in shifts]
    ).T
    *layers, (weights, biases) = network.layers
    return Network(layers=(*layers, (weights + change[1:], biases + change[0])))
