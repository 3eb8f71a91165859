"""An analysis' expressions as graphs."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import UNDECIDED, Call, Expression, Node
from partonic.export.graph import Value, apply, as_value, join, where

_OPERATORS = {
    "Add": "add",
    "Sub": "subtract",
    "Mult": "multiply",
    "Div": "divide",
    "Pow": "pow",
    "And": "min",
    "Or": "max",
}


def _decided(verdict: Value, first: Value, second: Value) -> Value:
    neither_is_nan = apply("equal", first, first) * apply("equal", second, second)
    return where(neither_is_nan, verdict, UNDECIDED)


def _less(first: Value, second: Value) -> Value:
    return _decided(apply("less", first, second), first, second)


def _equal(first: Value, second: Value) -> Value:
    return _decided(apply("equal", first, second), first, second)


def _not(verdict: Value) -> Value:
    return as_value(1) - verdict


def _where(verdict: Value, if_true: Value, if_false: Value) -> Value:
    otherwise = where(apply("equal", verdict, 0), if_false, math.nan)
    return where(apply("equal", verdict, 1), if_true, otherwise)


def _delta_phi(first: Value, second: Value) -> Value:
    difference = apply("fmod", apply("abs", first - second), math.tau)
    return apply("min", difference, as_value(math.tau) - difference)


_COMPOSED: dict[str, Callable[..., Value]] = {
    "UAdd": lambda value: value,
    "USub": lambda value: value * -1,
    "Lt": _less,
    "Gt": lambda first, second: _less(second, first),
    "LtE": lambda first, second: _not(_less(second, first)),
    "GtE": lambda first, second: _not(_less(first, second)),
    "Eq": _equal,
    "NotEq": lambda first, second: _not(_equal(first, second)),
    "Not": _not,
    "where": _where,
    "delta_phi": _delta_phi,
}


def trace_expressions(
    expressions: Iterable[Expression], names: Iterable[str], inputs: Value
) -> Value:
    """One element per expression, where `names` are those of the elements of `inputs`."""
    variables = dict(zip(names, inputs.columns(), strict=True))
    return join([_trace(expression.root, variables) for expression in expressions])


def trace_observables(analysis: Analysis) -> Value | None:
    """The observables from each object's pT, η and φ, if those are enough."""
    names, expressions = analysis.object_variables, analysis.observable_expressions.values()
    if not names or any(set(item.variables) - set(names) for item in expressions):
        return None
    return trace_expressions(expressions, names, Value("input", len(names)))


def _trace(node: Node, variables: Mapping[str, Value]) -> Value:
    if isinstance(node, Call):
        plain = partial(apply, _OPERATORS.get(node.operation, node.operation))
        arguments = [_trace(argument, variables) for argument in node.arguments]
        return _COMPOSED.get(node.operation, plain)(*arguments)
    return variables[node] if isinstance(node, str) else as_value(node)
