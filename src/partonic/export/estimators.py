"""Each estimator's arithmetic as a graph, in the order in which `reconstruct` does it."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.variations import Group
from partonic.errors import InputError
from partonic.export.expressions import trace_expressions
from partonic.export.graph import Value, apply, as_value, join, where
from partonic.numeric import Floats
from partonic.reconstruct import bases, polynomials
from partonic.reconstruct.base import Reconstructor
from partonic.reconstruct.correction import Correction, baseline_formulas
from partonic.reconstruct.factor import Factor
from partonic.reconstruct.formulas import Formulas
from partonic.reconstruct.kernel import Kernel
from partonic.reconstruct.linear import Linear
from partonic.reconstruct.mlp import MLP
from partonic.reconstruct.network import Network
from partonic.reconstruct.ranges import physical_spans
from partonic.reconstruct.state import Polynomial, Uncertainty

log = logging.getLogger(__name__)

# How closely an exported model follows Python.
AGREEMENT = 1e-10


def variation_output(variation: str) -> str:
    return f"{variation}Err"


def trace_estimator(estimator: Reconstructor) -> dict[str, Value]:
    """`value`, `err` and each variation's `NAMEErr` by target, and `inRange`.

    Where Python refuses a pair, since an observable or a formula is not finite, the numbers are
    NaN and `inRange` is false.
    """
    if type(estimator) not in _PREDICTIONS:
        raise InputError(
            f"a {estimator.method} cannot be exported, since its arithmetic is not partonic's "
            "own. Fit one of the methods that --method names, or use predict"
        )
    X = Value("input", len(estimator.analysis_.observables))
    value = _PREDICTIONS[type(estimator)](estimator, X)
    u, state = _scaled(estimator, X), estimator.state_

    def by_side(on_side: Callable[[Value, list[Uncertainty]], Value], variables: Value) -> Value:
        above = on_side(variables, state.side(above=True))
        if not state.has_sides:
            return above
        [(name, floor)] = state.floors.items()
        is_above = apply("less", floor, X.take([list(state.ranges).index(name)]))
        return where(is_above, above, on_side(variables, state.side(above=False)))

    numbers = {"value": value, "err": by_side(_resolutions, u)}
    is_absolute = np.array([name in state.absolute_shifts for name in state.uncertainties], float)
    unit = apply("abs", value) * (1 - is_absolute) + is_absolute
    for group in state.variations:
        variables = _with_stand_in(estimator, X, u) if group.selects_again else u
        errors = by_side(partial(_variation_errors, group), variables)
        numbers[variation_output(group.name)] = errors * unit
    valid = X.is_finite().all() * value.is_finite().all()
    outputs = {name: where(valid, item, math.nan) for name, item in numbers.items()}
    return outputs | {"inRange": valid * _in_range(estimator, X, u, value)}


def _in_range(estimator: Reconstructor, X: Value, u: Value, prediction: Value) -> Value:
    analysis = estimator.analysis_
    inside = apply("equal", X.clip(list(estimator.state_.ranges.values())), X).all()
    inside *= _strictly_inside(prediction, physical_spans(analysis))
    if isinstance(estimator, Correction):
        inside *= _strictly_inside(prediction / _baseline(analysis, X), estimator.parameters_.free)
    if estimator.domain_ and (near := estimator.domain_.neighbourhood):
        squares = _squared_distances(u @ near.whitening, near.centres)
        inside *= apply("less", 0, apply("less", squares, near.radii**2).sum())
    return inside


def _strictly_inside(values: Value, spans: Sequence[tuple[float, float]]) -> Value:
    lower, upper = np.transpose(spans)
    return (apply("less", lower, values) * apply("less", values, upper)).all()


def _squared_distances(point: Value, centres: Floats) -> Value:
    lengths: Floats = np.sum(centres**2, axis=1)
    return point @ (-2 * centres.T) + (point * point).sum() + lengths


def _baseline(analysis: Analysis, X: Value) -> Value:
    return trace_expressions(baseline_formulas(analysis).values(), analysis.observables, X)


def _formulas(estimator: Formulas, X: Value) -> Value:
    analysis = estimator.analysis_
    return trace_expressions(analysis.formulas[estimator.name].values(), analysis.observables, X)


def _correction(estimator: Correction, X: Value) -> Value:
    analysis = estimator.analysis_
    baseline = _baseline(analysis, X)
    factor = _factor(estimator.parameters_, _scaled(estimator, X), _stand_in(estimator, X))
    return _physical(baseline * factor, analysis)


def _stand_in(estimator: Reconstructor, X: Value) -> Value:
    analysis, held = estimator.analysis_, X.clip(estimator.state_.resolved)
    return trace_expressions([analysis.stand_in], analysis.observables, held).clip([(-1, 1)])


def _with_stand_in(estimator: Reconstructor, X: Value, u: Value) -> Value:
    columns = u.columns()
    for name, floor in estimator.state_.floors.items():
        at = list(estimator.state_.ranges).index(name)
        is_above = apply("less", floor, X.take([at]))
        columns[at] = where(is_above, columns[at], _stand_in(estimator, X))
    return join(columns)


def _factor(factor: Factor, u: Value, stand_in: Value) -> Value:
    if factor.network:
        values = _network(factor.network, u)
        if mirror := factor.mirror:
            image = u.take(mirror.observables) * np.array(mirror.signs)
            values = (values + _network(factor.network, image).take(mirror.targets)) / 2
    else:
        values = _polynomials(u, factor.polynomials)
        if region := factor.blind:
            others = join(
                [stand_in if i == region.column else column for i, column in enumerate(u.columns())]
            )
            above = apply("less", region.limit, u.take([region.column]))
            values = where(above, values, _polynomials(others, region.polynomials))
    return values.clip([item.limits for item in factor.polynomials])


def _linear(estimator: Linear, X: Value, target: str) -> Value:
    design = _design(estimator.method.removeprefix("linear-"), target, X, estimator.analysis_)
    return design @ np.reshape(estimator.parameters_[target], (-1, 1))


def _kernel(estimator: Kernel, X: Value, target: str) -> Value:
    fitted = estimator.parameters_[target]
    rounding = np.finfo(float).eps * np.abs(fitted.weights).sum()
    if rounding > AGREEMENT:
        log.warning(
            f"The kernel weights of {target} cancel so far that rounding moves it by up to "
            f"{rounding:.0e}, in Python too. The exported model agrees with predict only that well"
        )
    design = _design(estimator.basis, target, X, estimator.analysis_)
    squares = _squared_distances((design - fitted.mean) / fitted.spread, fitted.centres)
    kernels = apply("exp", apply("max", squares, 0) * (-1 / (2 * fitted.width**2)))
    return kernels @ np.reshape(fitted.weights, (-1, 1)) + float(fitted.offset)


def _mlp(estimator: MLP, X: Value, target: str) -> Value:
    return _network(estimator.parameters_[target], X)


def _by_target(trace: Callable[[Any, Value, str], Value]) -> Callable[[Any, Value], Value]:
    def predictions(estimator: Reconstructor, X: Value) -> Value:
        analysis = estimator.analysis_
        return _physical(join([trace(estimator, X, name) for name in analysis.targets]), analysis)

    return predictions


# By exact class, since a subclass may predict differently.
_PREDICTIONS: dict[type[Reconstructor], Callable[[Any, Value], Value]] = {
    Formulas: _formulas,
    Correction: _correction,
    Linear: _by_target(_linear),
    Kernel: _by_target(_kernel),
    MLP: _by_target(_mlp),
}


def _physical(prediction: Value, analysis: Analysis) -> Value:
    inside = prediction.clip(physical_spans(analysis))
    # Clipping would pass off an infinite formula as the limit.
    return where(prediction.is_finite(), inside, math.nan)


def _scaled(estimator: Reconstructor, X: Value) -> Value:
    analysis, scaled = estimator.analysis_, []
    held = X.clip(estimator.state_.resolved)
    for name, value in zip(analysis.observables, held.columns(), strict=True):
        ends = analysis.axes[name].edges[[0, -1]]
        if ends[0] > 0:
            value, ends = apply("log", apply("max", value, np.finfo(float).tiny)), np.log(ends)
        scaled.append((value * 2 - ends.sum()) / (ends[1] - ends[0]))
    return join(scaled).clip([(-polynomials.REACH, polynomials.REACH)])


def _polynomials(u: Value, fitted: Sequence[Polynomial]) -> Value:
    """Degree by degree, so that all polynomials in `u` share their monomials."""
    degree = polynomials.degree_of(u.width, max(len(item.coefficients) for item in fitted))
    terms = polynomials.terms(u.width, degree)
    matrix = np.array(
        [np.pad(item.coefficients, (0, len(terms) - len(item.coefficients))) for item in fitted]
    ).T
    total, monomials, lower = as_value(matrix[0]), u, terms[:1]
    for order in range(1, degree + 1):
        of_order = [term for term in terms if len(term) == order]
        if order > 1:
            parents = monomials.take([lower.index(term[:-1]) for term in of_order])
            monomials = parents * u.take([term[-1] for term in of_order])
        total, lower = total + monomials @ matrix[[len(term) == order for term in terms]], of_order
    return total


def _limited(u: Value, fitted: Sequence[Polynomial]) -> Value:
    return _polynomials(u, fitted).clip([item.limits for item in fitted])


def _resolutions(u: Value, fitted: list[Uncertainty]) -> Value:
    rms = np.array([item.rms for item in fitted], dtype=np.float64)
    return apply("exp", _limited(u, [item.shape for item in fitted]) / 2) * rms


def _variation_errors(group: Group, u: Value, fitted: list[Uncertainty]) -> Value:
    return join([_combined(group, u, item.shifts.get(group.name, ())) for item in fitted])


def _combined(group: Group, u: Value, shifts: Sequence[Polynomial]) -> Value:
    if not shifts:
        return as_value(math.nan)
    values = _limited(u, shifts)
    if group.combine != "envelope":
        return apply("sqrt", (values * values).sum())
    return reduce(partial(apply, "max"), apply("abs", values).columns())


def _network(network: Network, X: Value) -> Value:
    *hidden, (last_weights, last_biases) = network.layers
    for weights, biases in hidden:
        X = apply("max", X @ weights + biases, 0)
    return X @ last_weights + last_biases


def _design(basis: str, target: str, X: Value, analysis: Analysis) -> Value:
    """One element per term of the basis."""
    values = dict(zip(analysis.observables, X.columns(), strict=True))
    if basis != "observables":
        photon_pt, hadron_pt, *etas, cosine = (values[name] for name in bases.OBSERVABLES)
        first = [pt / analysis.beams.sqrt_s for pt in (photon_pt, hadron_pt)]
        first += [apply("exp", eta) for eta in etas]
        functions = [*first, cosine, *(as_value(1) / function for function in first)]
        values = {f"K{number}": function for number, function in enumerate(functions, 1)}
    factors, names = join([*values.values(), 1]), list(values)
    terms = bases.terms_of(basis, target, analysis)
    # A short term is filled up with the 1 at the end of the factors.
    places = (
        [names.index(term[place]) if place < len(term) else -1 for term in terms]
        for place in range(max(map(len, terms)))
    )
    return reduce(Value.__mul__, map(factors.take, places))
