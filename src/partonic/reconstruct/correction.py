"""The default reconstructor."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.loading import Config
from partonic.analysis.mirror import Mirror, find_mirror
from partonic.analysis.tables import Table
from partonic.errors import InputError
from partonic.numeric import Floats
from partonic.reconstruct import polynomials
from partonic.reconstruct.base import (
    Extent,
    Fit,
    Reconstructor,
    Summary,
    apply_formulas,
    clip_columns,
)
from partonic.reconstruct.least_squares import NormalEquations, Solution, clearly_worse, simplest
from partonic.reconstruct.network import Network, train_network
from partonic.reconstruct.sampling import FOLDS, Batch
from partonic.reconstruct.state import Polynomial

# A network is tried where the observables are too many for a polynomial of this degree.
ENOUGH_DEGREE = 4
NETWORK_PAIRS = 2000
NETWORK_SIZES = (64, 64)
# The data overrule the analysis' mirror symmetry at this many standard errors.
ASYMMETRY = 3.0


class Factor(Table):
    """Truth over formula: the network or else the polynomials, within the latter's limits."""

    polynomials: tuple[Polynomial, ...]
    network: Network | None = None
    mirror: Mirror | None = None


class Correction(Reconstructor):
    """The leading-order formula times a smooth factor P of the observables.

    P minimises Σw (P − truth/formula)², so the prediction is the weighted mean of the truth
    given the observables, for signed weights too. It is a polynomial of up to `max_degree` or, with
    many observables, a small network: whichever does best on held-out events. A target without
    a formula is fitted directly.
    """

    PARAMETERS = Factor

    def __init__(self, analysis: Config | None = None, max_degree: int = 5) -> None:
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
        factor, variables = self.parameters_, self.n_features_in_
        degrees = [
            polynomials.degree_of(variables, len(p.coefficients)) for p in factor.polynomials
        ]
        chosen: dict[str, Any] = {
            "degrees": dict(zip(self.analysis_.targets, degrees, strict=True))
        }
        if factor.network:
            chosen = {"network": [len(biases) for _, biases in factor.network.layers[:-1]]}
        return chosen | {"mirror_symmetry": factor.mirror is not None}

    def summarise(self, batch: Batch) -> Summary:
        ratio = self._ratio(batch)
        degree = polynomials.affordable_degree(self.n_features_in_, self.max_degree)
        u = polynomials.scaled(batch.X, self.analysis_)
        return super().summarise(batch) | {
            "ratios": Extent.of(ratio),
            "equations": NormalEquations.of(u, ratio, batch.weight, batch.fold, degree),
        }

    def _fit(self, summary: Summary, sample: Batch) -> Fit:
        solutions, mirror = _solve(summary["equations"], find_mirror(self.analysis_))
        covered, ratios = summary["observables"], summary["ratios"]
        if mirror:
            covered = covered.with_image(mirror.observables, mirror.signs)
            ratios = ratios.with_image(mirror.targets)

        def factor(coefficients: list[Floats]) -> Factor:
            both = zip(coefficients, ratios.spans(), strict=True)
            fitted = tuple(Polynomial(coefficients=tuple(own), limits=span) for own, span in both)
            return Factor(polynomials=fitted, mirror=mirror)

        polynomial = factor([item.coefficients for item in solutions])
        replicas = [factor([item.replicas[fold] for item in solutions]) for fold in range(FOLDS)]
        fitted = Fit(polynomial, covered, replicas, inflation=math.sqrt(FOLDS - 1))  # jackknife
        short = summary["equations"].degrees.max() < min(self.max_degree, ENOUGH_DEGREE)
        return (
            self._try_network(fitted, sample) if short and len(sample) >= NETWORK_PAIRS else fitted
        )

    def _try_network(self, fitted: Fit, sample: Batch) -> Fit:
        def trained(batch: Batch) -> Factor:
            u = polynomials.scaled(batch.X, self.analysis_).T
            network = _signed_network(u, self._ratio(batch), batch, fitted.parameters.mirror)
            return fitted.parameters.model_copy(update={"network": network})  # type: ignore[no-any-return]

        held = sample[sample.validates]
        u, ratio = polynomials.scaled(held.X, self.analysis_), self._ratio(held)
        candidate = trained(sample)
        old, new = (
            held.weight @ (_factor(u, item) - ratio) ** 2 for item in (fitted.parameters, candidate)
        )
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
        return self._physical(self._baseline(X) * _factor(self._scaled(X), parameters))


def _factor(u: Floats, factor: Factor) -> Floats:
    if factor.network is None:
        values = polynomials.evaluate(u, [item.coefficients for item in factor.polynomials])
    else:
        values = factor.network(u.T)
        if mirror := factor.mirror:
            values = (values + factor.network(_image(u.T, mirror))[:, mirror.targets]) / 2
    return clip_columns(values, [item.limits for item in factor.polynomials])


def _image(u: Floats, mirror: Mirror) -> Floats:
    return np.asarray(u[:, mirror.observables] * mirror.signs)


def _solve(
    equations: NormalEquations, mirror: Mirror | None
) -> tuple[list[Solution], Mirror | None]:
    """The polynomials, and the mirror if they use it."""
    free = equations.solve()
    if mirror is None:
        return free, None
    found = equations.with_images(mirror).solutions(judged_by=equations)
    symmetric = [
        own[simplest([a.losses + b.losses for a, b in zip(own, found[image], strict=True)])]
        for own, image in zip(found, mirror.targets, strict=True)
    ]
    pairs = zip(symmetric, free, strict=True)
    if any(clearly_worse(tied.losses, untied.losses, ASYMMETRY) for tied, untied in pairs):
        return free, None
    return symmetric, mirror


def _signed_network(u: Floats, ratio: Floats, batch: Batch, mirror: Mirror | None) -> Network:
    """Learn features with |w|, whose loss has a minimum. Signed weights then set the last layer."""
    if mirror:
        u, ratio = np.vstack([u, _image(u, mirror)]), np.vstack([ratio, ratio[:, mirror.targets]])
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
