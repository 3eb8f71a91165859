"""Parses what a mapping computes from a file's columns: `w1 * w2`, `Jet_pt[0]` or `parton.Pt()`."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from partonic.analysis.expressions import Call, Expression, Node, leaves, parse
from partonic.errors import nearest
from partonic.read.mapping.members import members_of, owners

_INDEX = r"(?:\[(?P<{}>-?\d{{1,6}})])?"
_INDEX_OR_SLICE = r"(?:\[ *(?P<{}>-?\d{{1,6}}|(?:-?\d{{1,6}})? *: *(?:-?\d{{1,6}})?) *])?"
# A component of an object, as ROOT's vectors name it.
_COMPONENT = r"\.(?P<field>(?i:pt|eta|phi|p[xyz]))(?:\(\))?"
# A negative pT is a placeholder, and must not pass for a direction.
_PT = "where({pt} < 0, 0 / 0, {pt})"
_CONVERSIONS = {
    "pt": "hypot({px}, {py})",
    "eta": "asinh({pz} / hypot({px}, {py}))",
    "phi": "atan2({py}, {px})",
    "px": f"{_PT} * cos({{phi}})",
    "py": f"{_PT} * sin({{phi}})",
    "pz": f"{_PT} * sinh({{eta}})",
}
_PLACEHOLDER = "branch__{}"


class Operand(NamedTuple):
    column: str
    member: int | slice | range | None
    """Only a variation takes several. Once the list's length is known, they are a range."""


@dataclass(frozen=True)
class Recipe:
    expression: Expression
    operands: dict[str, Operand]
    """By the expression's names for them."""
    is_condition: bool

    @property
    def factor_keys(self) -> set[str]:
        """The operands that it is proportional to."""
        uses = Counter(leaves(self.expression.root))
        return {name for name in _factors(self.expression.root) if uses[name] == 1}

    @property
    def factors(self) -> list[str]:
        """The whole columns among those."""
        found = (operand for key, operand in self.operands.items() if key in self.factor_keys)
        return [operand.column for operand in found if operand.member is None]

    @property
    def constants(self) -> set[float]:
        return {leaf for leaf in leaves(self.expression.root) if isinstance(leaf, float)}


def recipe_of(text: str, columns: Collection[str], *, slices: bool = False) -> Recipe:
    """Raises `ValueError` with the cause. Columns are found by name, whatever is in their names."""
    operands: dict[Operand, str] = {}

    # ROOT and uproot also take a sub-branch without its parents, as in Delphes' Event.Weight.
    endings = Counter(column.rpartition("/")[2] for column in columns)
    known = {end: name for name in columns if endings[end := name.rpartition("/")[2]] == 1}
    known |= {name: name for name in columns}

    def placeholder(column: str, member: str | None) -> str:
        operand = Operand(column, None if member is None else _member(member))
        return operands.setdefault(operand, _PLACEHOLDER.format(len(operands)))

    def substitute(match: re.Match[str]) -> str:
        if (name := match["column"]) and name[0].isdigit():
            raise ValueError(f"{name} may be a branch or a number. Write `{name}` or {name}.0")
        if name := name or match["quoted"]:
            return placeholder(known[name], match["member"])
        members, field = members_of(match["owner"], columns), match["field"].lower()
        template = f"{{{field}}}" if field in members else f"({_CONVERSIONS[field]})"
        return re.sub(r"{(\w+)}", lambda m: placeholder(members[m[1]], match["which"]), template)

    names = _any_of(known, text)
    index = (_INDEX_OR_SLICE if slices else _INDEX).format("member")
    branch = f"(?:(?P<column>{names})|`(?P<quoted>{names})`){index}"
    objects = owners(columns) if re.search(_COMPONENT, text) else ()  # slow in a wide tree
    component = f"(?P<owner>{_any_of(objects, text)}){_INDEX.format('which')}{_COMPONENT}"
    plain = re.sub(rf"(?<![\w.`])(?:{branch}|{component})(?![\w.(\[`])", substitute, text)
    for name in re.findall(r"(?<![\w.`])([A-Za-z_][\w.]*)\[", plain):
        if name not in known:
            raise ValueError(f"there is no branch {name!r}. {nearest(name, columns)}")
    try:
        expression, is_condition = _parsed(plain)
    except ValueError as error:
        stored = {name: operand.column for operand, name in operands.items()}
        pattern = _PLACEHOLDER.format(r"\d+")
        raise ValueError(re.sub(pattern, lambda m: stored.get(m[0], m[0]), str(error))) from None
    for name in set(expression.variables) - set(operands.values()):
        raise ValueError(f"there is no branch {name!r}. {nearest(name, columns)}")
    if not operands:  # more likely the name of a weight that this file lacks
        raise ValueError("it uses no branch")
    return Recipe(expression, {name: operand for operand, name in operands.items()}, is_condition)


def _member(text: str) -> int | slice:
    ends = [int(end) if end.strip() else None for end in text.split(":")]
    return slice(*ends) if ends[1:] else int(text)


def _parsed(text: str) -> tuple[Expression, bool]:
    try:
        return parse(text, {"pi": math.pi}), False
    except ValueError:
        return parse(text, {"pi": math.pi}, condition=True), True


def _any_of(names: Collection[str], text: str) -> str:
    present = sorted((name for name in names if name and name in text), key=len, reverse=True)
    return "|".join(map(re.escape, present)) or "(?!)"


def _factors(node: Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, Call) and node.operation in ("Mult", "Div", "USub"):
        for argument in node.arguments[: 1 if node.operation == "Div" else 2]:
            yield from _factors(argument)
