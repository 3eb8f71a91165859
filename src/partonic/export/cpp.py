"""Prints a graph as C++ statements, and text as C++ literals."""

import math
import textwrap
from collections.abc import Iterator, Mapping

import numpy as np

from partonic.export.graph import Step, Value, schedule
from partonic.numeric import Floats

# Compilers read a string far faster than a list of numbers, so larger tables are packed in hex.
MAX_LISTED_NUMBERS = 2000
PACKED_PER_LINE = 256
# ROOT's interpreter unrolls no loop, so products are written out this many columns at a time.
UNROLLED = 4

# Any other operation is the function of that name in <cmath>.
_FORMS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "less": "{} < {} ? 1.0 : 0.0",
    "equal": "{} == {} ? 1.0 : 0.0",
    "where": "{} != 0 ? {} : {}",
    # Unlike the standard library's, these pass on a NaN from either side.
    "min": "{1} < {0} || {1} != {1} ? {1} : {0}",
    "max": "{1} > {0} || {1} != {1} ? {1} : {0}",
}


def string_literal(text: str) -> str:
    r"""Plain ASCII on one line, which is also safe at the end of a // comment.

    >>> print(string_literal('η "*/'))
    "\316\267 \042*/"
    """
    characters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="backslashreplace")
    )
    return f'"{"".join(characters)}"'


def statements(outputs: Mapping[str, Value]) -> list[str]:
    """Code that reads the array `input`, and assigns to the outputs' names.

    In a name, {} stands for the index of the element.
    """
    steps, positions = schedule(outputs)
    printer = _CppPrinter(steps)
    lines = [line for position in range(len(steps)) for line in printer.define(position)]
    for name, position in positions.items():
        for index in range(steps[position].width):
            lines.append(f"{name.format(index)} = {printer.element(position, index)};")
    return lines


class _CppPrinter:
    def __init__(self, steps: list[Step]) -> None:
        self._steps = steps

    def element(self, position: int, index: int | str) -> str:
        """An expression for one element. The index is a number, or code."""
        step = self._steps[position]
        index = 0 if step.width == 1 else index
        if step.operation == "input":
            return f"input[{index}]"
        if step.operation == "take":
            taken = int(step.data[index]) if isinstance(index, int) else f"v{position}[{index}]"
            return self.element(step.arguments[0], taken)
        if step.operation == "constant" and step.width == 1:
            return _number(step.data[0])
        return f"v{position}[{index}]"

    def define(self, position: int) -> Iterator[str]:
        step, name = self._steps[position], f"v{position}"
        match step.operation:
            case "input":
                return
            case "constant" | "take" if step.width == 1:
                return  # written out where it is used
            case "constant":
                yield from _table(name, step.data)
            case "take":
                yield from _listed(f"[[maybe_unused]] static const int {name}", step.data.tolist())
            case "join":
                parts = [self.element(argument, 0) for argument in step.arguments]
                yield from _listed(f"const double {name}", parts)
            case "matmul":
                yield from self._product(step, name)
            case operation:
                parts = [self.element(argument, "i") for argument in step.arguments]
                function = f"std::{operation}({', '.join(['{}'] * len(parts))})"
                formula = _FORMS.get(operation, function).format(*parts)
                if step.width == 1:
                    yield f"const double {name}[] = {{{formula}}};"
                else:
                    yield f"double {name}[{step.width}];"
                    yield f"for (int i = 0; i < {step.width}; ++i) {name}[i] = {formula};"

    def _product(self, step: Step, name: str) -> Iterator[str]:
        rows, width = step.data.shape
        looped = width - width % UNROLLED
        yield from _table(f"{name}_matrix", step.data.ravel())
        yield f"double {name}[{width}] = {{}};"
        yield f"for (int k = 0; k < {rows}; ++k) {{"
        yield f"  const double factor = {self.element(step.arguments[0], 'k')};"
        yield f"  const double *row = {name}_matrix + {width} * k;"
        if looped:
            yield "  if (factor == 0) continue;"  # as half of a network's units are
            yield f"  for (int i = 0; i < {looped}; i += {UNROLLED}) {{"
            yield from (f"    {name}[i + {n}] += factor * row[i + {n}];" for n in range(UNROLLED))
            yield "  }"
        yield from (f"  {name}[{n}] += factor * row[{n}];" for n in range(looped, width))
        yield "}"


def _number(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return repr(float(value)).replace("inf", "infinity")


def _listed(declaration: str, items: list[str] | list[int]) -> list[str]:
    text = f"{declaration}[] = {{{', '.join(map(str, items))}}};"
    return textwrap.wrap(text, 96, subsequent_indent="    ", break_on_hyphens=False)


def _table(name: str, numbers: Floats) -> Iterator[str]:
    if len(numbers) <= MAX_LISTED_NUMBERS:
        yield from _listed(f"static const double {name}", list(map(_number, numbers)))
        return
    yield f"static const char *const {name}_packed[] = {{"
    for start in range(0, len(numbers), PACKED_PER_LINE):
        bits = np.asarray(numbers[start : start + PACKED_PER_LINE], ">f8").tobytes()
        yield f'    "{bits.hex()}",'
    yield "    nullptr};"
    yield f"static const std::vector<double> {name}_unpacked = unpack({name}_packed);"
    yield f"const double *const {name} = {name}_unpacked.data();"
