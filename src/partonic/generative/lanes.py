"""A type for compiled loops that holds a single-precision number for each of several events.

Its arithmetic works on all of them at once, in the processor's vector registers. The compiler
finds that by itself only in simple loops, which pass every intermediate result through memory.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
"""So many events. The compiler divides them among as many registers as that takes."""

type Lanes = Any

_FLOATS, _INTS = (ir.VectorType(item, LANES) for item in (ir.FloatType(), ir.IntType(32)))


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("lanes")


_TYPE = LanesType()


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _in_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A plain number stands for itself in each lane."""
    if kind == _TYPE:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        in_lanes = partial(_in_lanes, context, builder)
        return build(builder, *map(in_lanes, arguments, signature.args, strict=True))

    return generate


def _define_operator(symbol: Any, instruction: Any) -> None:
    type_callable(symbol)(lambda _: lambda one, other: _TYPE if _TYPE in (one, other) else None)
    # A product and a sum may be fused, and nothing else is rearranged.
    generate = _lowering(partial(instruction, flags=["contract"]))
    for kinds in (_TYPE, _TYPE), (_TYPE, types.Number), (types.Number, _TYPE):
        lower_builtin(symbol, *kinds)(generate)


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _function(build: Callable[[Any, Any], Any]) -> Any:
    return intrinsic(lambda _, values: (_TYPE(values), _lowering(build)))


def _call(name: str, builder: Any, values: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, [values])


in_each_lane = _function(lambda _, number: number)
sqrt, absolute, nearest_whole = (_function(partial(_call, k)) for k in ("sqrt", "fabs", "rint"))


@_function
def power_of_two(builder: Any, whole: Any) -> Any:
    """For whole numbers from −126 to 127, which it writes into the exponent's bits."""
    # The mantissa of this sum ends with those bits.
    bits = builder.bitcast(builder.fadd(whole, _FLOATS([2.0**23 + 127] * LANES)), _INTS)
    return builder.bitcast(builder.shl(bits, _INTS([23] * LANES)), _FLOATS)


@intrinsic  # type: ignore[untyped-decorator]
def if_less(_: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if one < other else otherwise`."""

    def build(builder: Any, one: Any, other: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", one, other), *choices)

    return _TYPE(one, other, then, otherwise), _lowering(build)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, row = signature.args[:2]
    assert (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C")
    start = context.make_array(kind)(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], row, types.intp)
    return builder.gep(builder.bitcast(start, _FLOATS.as_pointer()), [row])


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, tile: Any, row: Any) -> Any:
    """A row of a tile, which is an array with LANES columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_FLOATS)

    return _TYPE(tile, row), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, tile: Any, row: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.none(tile, row, _TYPE), generate
