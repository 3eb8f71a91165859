"""Functions that ONNX lacks, or that ONNX Runtime has only in single precision."""

import math
from collections.abc import Callable

from partonic.export.graph import Value, apply, as_value, where


def _hypot(x: Value, y: Value) -> Value:
    return apply("sqrt", x * x + y * y)


def _cos(x: Value) -> Value:
    half = apply("sin", x / 2)
    return as_value(1) - half * half * 2


def _cosh(x: Value) -> Value:
    return (apply("exp", x) + apply("exp", x * -1)) / 2


def _atan(x: Value) -> Value:
    """A single-precision angle, plus the tangent of what it misses."""
    x = x.clip([(-1e30, 1e30)])
    angle = apply("single_atan", x)
    sine, cosine = apply("sin", angle), _cos(angle)
    return angle + (x * cosine - sine) / (cosine + x * sine)


def _is_negative(x: Value) -> Value:
    """Also for −0."""
    return apply("less", x + as_value(1) / x, 0)


def _atan2(y: Value, x: Value) -> Value:
    at_origin = apply("equal", x, 0) * apply("equal", y, 0)
    half_turn = where(_is_negative(y), -math.pi, math.pi)
    return _atan(where(at_origin, 0, y / x)) + _is_negative(x) * half_turn


def _other_leg(x: Value) -> Value:
    return apply("sqrt", (as_value(1) - x) * (x + 1))


def _asinh(x: Value) -> Value:
    size = apply("abs", x)
    # The logarithm would lose the digits of a small argument.
    series = size - size * size * size / 6
    angle = where(apply("less", size, 1e-3), series, apply("log", size + _hypot(x, as_value(1))))
    return where(_is_negative(x), angle * -1, angle)


COMPOSED: dict[str, Callable[..., Value]] = {
    "log10": lambda x: apply("log", x) / math.log(10),
    "tan": lambda x: apply("sin", x) / _cos(x),
    "cos": _cos,
    "sinh": lambda x: apply("tanh", x) * _cosh(x),
    "cosh": _cosh,
    "asin": lambda x: _atan2(x, _other_leg(x)),
    "acos": lambda x: _atan2(_other_leg(x), x),
    "atan": _atan,
    "asinh": _asinh,
    "atan2": _atan2,
    "hypot": _hypot,
}
