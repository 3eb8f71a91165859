"""Arithmetic and conditions over columns. Text is parsed into a tree and never executed."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from partonic.errors import nearest

MAX_CHARACTERS = 2000
MAX_NODES = 500
# A condition is 1, 0, or this if it compares a NaN. Then `and` is the minimum and `or` the maximum,
# so `a > 0 and log(a) < 1` is always decided.
UNDECIDED = 0.5


def delta_phi(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """The azimuthal distance, in [0, π], for angles in any range."""
    difference = first - second
    return np.asarray(np.abs(difference - 2 * np.pi * np.rint(difference / (2 * np.pi))))


class Operation(NamedTuple):
    """`takes` has a letter per argument and `gives` one: n for a number, c for a condition."""

    apply: Callable[..., Any]
    takes: str
    gives: str = "n"


def _comparison(compare: np.ufunc) -> Operation:
    return Operation(
        lambda a, b: np.where(np.isnan(a) | np.isnan(b), UNDECIDED, compare(a, b)), "nn", "c"
    )


def _where(verdict: Any, if_true: Any, if_false: Any) -> Any:
    return np.where(verdict == 1, if_true, np.where(verdict == 0, if_false, np.nan))


_ONE_ARGUMENT = ("abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh")
_INVERSES = ("asin", "acos", "atan", "asinh")
FUNCTIONS = {name: Operation(getattr(np, name), "n") for name in _ONE_ARGUMENT + _INVERSES} | {
    "atan2": Operation(np.atan2, "nn"),
    "hypot": Operation(np.hypot, "nn"),
    "min": Operation(np.minimum, "nn"),
    "max": Operation(np.maximum, "nn"),
    "pow": Operation(np.power, "nn"),
    "delta_phi": Operation(delta_phi, "nn"),
    "where": Operation(_where, "cnn"),
}
# What each two objects add to the function's square, and the most objects that it takes. The mass
# is 2 pT pT (cosh Δη − cos Δφ), in a form that keeps its precision at small angles.
OF_OBJECTS = {
    "delta_r": ("({a}_eta - {b}_eta)**2 + delta_phi({a}_phi, {b}_phi)**2", 2),
    "mass": (
        "4 * {a}_pt * {b}_pt "
        "* (sinh(({a}_eta - {b}_eta) / 2)**2 + sin(({a}_phi - {b}_phi) / 2)**2)",
        6,
    ),
}
_OPERATORS = {
    "Add": Operation(np.add, "nn"),
    "Sub": Operation(np.subtract, "nn"),
    "Mult": Operation(np.multiply, "nn"),
    "Div": Operation(np.divide, "nn"),
    "Pow": Operation(np.power, "nn"),
    "UAdd": Operation(np.positive, "n"),
    "USub": Operation(np.negative, "n"),
    "Lt": _comparison(np.less),
    "LtE": _comparison(np.less_equal),
    "Gt": _comparison(np.greater),
    "GtE": _comparison(np.greater_equal),
    "Eq": _comparison(np.equal),
    "NotEq": _comparison(np.not_equal),
    "And": Operation(np.minimum, "cc", "c"),
    "Or": Operation(np.maximum, "cc", "c"),
    "Not": Operation(lambda verdict: 1 - verdict, "c", "c"),
}
_OPERATIONS = FUNCTIONS | _OPERATORS

# Replaced before parsing, so `a > 1 & b > 2` has the precedence of `and`, as its author meant.
_SPELLINGS = {"&": " and ", "|": " or ", "!": " not ", "~": " not ", "^": "**"}
_SYMBOLS = re.compile(r"&&?|\|\|?|!(?!=)|~|\^")


@dataclass(frozen=True)
class Call:
    operation: str
    arguments: tuple[Node, ...]


Node = float | str | Call
"""A number, a variable's name, or an operation on other nodes."""


@dataclass(frozen=True)
class Expression:
    """Equal expressions compute the same thing, however they were spelt."""

    root: Node

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(leaf for leaf in leaves(self.root) if isinstance(leaf, str)))

    def __call__(self, columns: Mapping[str, Any], length: int | tuple[int, int]) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            return np.broadcast_to(_evaluate(self.root, columns), length)


def parse(text: str, known: Mapping[str, Node], *, condition: bool = False) -> Expression:
    """Parse `text`, putting the `known` names' definitions in their place.

    >>> parse("2 * a^2", {"a": 3.0})({}, 1)
    array([18.])
    """
    too_long = f"the expression is too long: at most {MAX_CHARACTERS} characters, {MAX_NODES} parts"
    if len(text) > MAX_CHARACTERS:
        raise ValueError(too_long)
    if "#" in text:
        raise ValueError(f"{text!r} holds a comment; put it outside the quotes")
    python = " ".join(_SYMBOLS.sub(lambda symbol: _SPELLINGS[symbol[0][0]], text).split())
    try:
        tree = ast.parse(python, mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"cannot read {text!r}: {error.msg}") from None
    if sum(1 for _ in ast.walk(tree)) > MAX_NODES:
        raise ValueError(too_long)
    try:
        return Expression(_as_kind(_convert(tree, known), "c" if condition else "n"))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"in {text!r}, {error}") from None


def _convert(tree: ast.expr, known: Mapping[str, Node]) -> Node:
    def operate(operator: ast.AST, *operands: ast.expr) -> Node:
        if type(operator).__name__ not in _OPERATORS:
            raise ValueError(f"the operator in {ast.unparse(tree)!r} is not supported")
        return _call(type(operator).__name__, [_convert(operand, known) for operand in operands])

    def join(name: str, conditions: list[Node]) -> Node:
        first, *rest = conditions
        return _call(name, [first, join(name, rest)]) if rest else first

    match tree:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return float(value)
        case ast.Name(id=name):
            return known.get(name, name)
        case ast.UnaryOp(op=operator, operand=operand):
            return operate(operator, operand)
        case ast.BinOp(left=left, op=binary, right=right):
            return operate(binary, left, right)
        case ast.BoolOp(op=logical, values=values):
            return join(type(logical).__name__, [_convert(value, known) for value in values])
        case ast.Compare(left=left, ops=comparisons, comparators=others):
            links = zip(comparisons, [left, *others], others, strict=False)
            return join("And", [operate(*link) for link in links])
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name in OF_OBJECTS:
                return _convert(_written_out(name, arguments), known)
            if name not in FUNCTIONS:
                hint = nearest(name, FUNCTIONS | OF_OBJECTS)
                raise ValueError(f"there is no function {name!r}. {hint}")
            return _call(name, [_convert(argument, known) for argument in arguments])
    raise ValueError(f"{ast.unparse(tree)!r} is not a number, a name, an operator or a function")


def _written_out(function: str, arguments: list[ast.expr]) -> ast.expr:
    """A function of objects, in terms of their pT, η and φ."""
    names = [item.id for item in arguments if isinstance(item, ast.Name)]
    term, most = OF_OBJECTS[function]
    if not 2 <= len(set(names)) == len(arguments) <= most:
        count = "two" if most == 2 else f"two to {most}"
        raise ValueError(f"{function} takes {count} objects, as in {function}(photon, hadron)")
    terms = (term.format(a=first, b=second) for first, second in combinations(names, 2))
    return ast.parse(f"sqrt({' + '.join(terms)})", mode="eval").body


def _call(name: str, arguments: list[Node]) -> Call:
    kinds = _OPERATIONS[name].takes
    if len(arguments) != len(kinds):
        raise ValueError(f"{name} takes {len(kinds)} argument(s), not {len(arguments)}")
    return Call(name, tuple(map(_as_kind, arguments, kinds, strict=True)))


def _as_kind(node: Node, wanted: str) -> Node:
    kind = _OPERATIONS[node.operation].gives if isinstance(node, Call) else "n"
    if kind == wanted:
        return node
    if wanted == "n":
        raise ValueError("a condition stands where a number belongs; use where(condition, 1, 0)")
    if isinstance(node, str):  # a flag, such as a trigger branch
        return Call("NotEq", (node, 0.0))
    raise ValueError("a number stands where a condition belongs; compare it with something")


def leaves(node: Node) -> list[float | str]:
    """The numbers and variables, once for each use."""
    if isinstance(node, Call):
        return [leaf for argument in node.arguments for leaf in leaves(argument)]
    return [node]


def conjuncts(node: Node) -> list[Node]:
    """The conditions that `and` joins."""
    if isinstance(node, Call) and node.operation == "And":
        return [part for argument in node.arguments for part in conjuncts(argument)]
    return [node]


def source_text(node: Node) -> str:
    """Text that computes this node, with no named constant in it.

    >>> source_text(parse("not a > 2 * pi", {"pi": 3.0}, condition=True).root)
    'not a > 2.0 * 3.0'
    """
    return ast.unparse(_syntax(node))


def _syntax(node: Node) -> ast.expr:
    if not isinstance(node, Call):
        is_negative = isinstance(node, float) and node < 0
        if is_negative:  # or a power of it would lose its brackets
            return ast.UnaryOp(ast.USub(), ast.Constant(-float(node)))
        return ast.Name(node) if isinstance(node, str) else ast.Constant(node)
    first, *others = arguments = list(map(_syntax, node.arguments))
    if node.operation in FUNCTIONS:
        return ast.Call(ast.Name(node.operation), arguments)
    match operator := getattr(ast, node.operation)():
        case ast.unaryop():
            return ast.UnaryOp(operator, first)
        case ast.boolop():
            return ast.BoolOp(operator, arguments)
        case ast.cmpop():
            return ast.Compare(first, [operator], others)
    return ast.BinOp(first, operator, *others)


def _evaluate(node: Node, columns: Mapping[str, Any]) -> Any:
    if isinstance(node, Call):
        arguments = [_evaluate(argument, columns) for argument in node.arguments]
        return _OPERATIONS[node.operation].apply(*arguments)
    return columns[node] if isinstance(node, str) else node


def parse_key(
    key: str, text: str, known: Mapping[str, Node], *, condition: bool = False
) -> Expression:
    """As `parse`, for the text under a key of the analysis file, which any error names."""
    try:
        return parse(text, known, condition=condition)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def check_variables(key: str, expression: Expression, valid: list[str]) -> None:
    for name in expression.variables:
        if name not in valid:
            raise ValueError(f"{key}: {name!r} cannot be used here. {nearest(name, valid)}")
