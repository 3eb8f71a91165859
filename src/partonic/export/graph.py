"""Arithmetic on one pair's numbers, recorded instead of done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partonic.numeric import Floats

type Operand = Value | float | Floats

_serials = count()


@dataclass(frozen=True, eq=False)
class Value:
    """`width` doubles for each pair. A width of 1 broadcasts, and a truth value is 1 or 0.

    The operation is `input`, `constant`, `take`, `join`, `matmul`, or one that acts on each
    element. `data` holds a constant's numbers, the indices to take, or the matrix.
    """

    operation: str
    width: int
    arguments: tuple[Value, ...] = ()
    data: NDArray[Any] = field(default_factory=lambda: np.empty(0))
    serial: int = field(default_factory=_serials.__next__)

    def __add__(self, other: Operand) -> Value:
        return apply("add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return apply("subtract", self, other)

    def __mul__(self, other: Operand) -> Value:
        return apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return apply("divide", self, other)

    def __matmul__(self, matrix: Floats) -> Value:
        rows, columns = matrix.shape
        assert rows == self.width
        return Value("matmul", columns, (self,), np.asarray(matrix, dtype=np.float64))

    def take(self, indices: Sequence[int]) -> Value:
        # As in numpy, a negative index counts from the end and one beyond it is an error.
        return Value("take", len(indices), (self,), np.arange(self.width)[list(indices)])

    def columns(self) -> list[Value]:
        return [self.take([index]) for index in range(self.width)]

    def sum(self) -> Value:
        return self @ np.ones((self.width, 1))

    def all(self) -> Value:
        return apply("equal", self.sum(), self.width)

    def is_finite(self) -> Value:
        return apply("less", apply("abs", self), np.inf)

    def clip(self, spans: Sequence[tuple[float, float]]) -> Value:
        lower, upper = np.transpose(spans)
        return apply("min", apply("max", self, lower), upper)


def as_value(operand: Operand) -> Value:
    if isinstance(operand, Value):
        return operand
    numbers = np.array(operand, dtype=np.float64, ndmin=1)
    return Value("constant", len(numbers), data=numbers)


def apply(operation: str, *operands: Operand) -> Value:
    """An operation on each element."""
    arguments = tuple(map(as_value, operands))
    [width] = np.broadcast_shapes(*(argument.width for argument in arguments))
    return Value(operation, width, arguments)


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    return apply("where", condition, if_true, if_false)


def join(parts: Sequence[Operand]) -> Value:
    """Single numbers side by side."""
    arguments = tuple(map(as_value, parts))
    assert all(argument.width == 1 for argument in arguments)
    return Value("join", len(arguments), arguments)


class Step(NamedTuple):
    """A value whose arguments are the positions of earlier steps."""

    operation: str
    width: int
    arguments: tuple[int, ...]
    data: NDArray[Any]


def schedule(outputs: Mapping[str, Value]) -> tuple[list[Step], dict[str, int]]:
    """The steps that the outputs need, with none repeated, and each output's position."""
    needed, waiting = set(), list(outputs.values())
    while waiting:
        if (value := waiting.pop()) not in needed:
            needed.add(value)
            waiting += value.arguments
    steps: list[Step] = []
    by_content: dict[tuple[Any, ...], int] = {}
    positions: dict[Value, int] = {}
    for value in sorted(needed, key=lambda value: value.serial):
        arguments = tuple(positions[argument] for argument in value.arguments)
        content = value.operation, value.width, arguments, value.data.tobytes()
        positions[value] = by_content.setdefault(content, len(steps))
        if positions[value] == len(steps):
            steps.append(Step(value.operation, value.width, arguments, value.data))
    return steps, {name: positions[value] for name, value in outputs.items()}
