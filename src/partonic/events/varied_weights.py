"""The varied weights of a chunk. They may be hundreds, so only those of wanted rows are formed."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.expressions import Call, Expression, Node
from partonic.analysis.variations import Group
from partonic.numeric import AnyFloats, Floats, Ints, compiled


class Members(NamedTuple):
    """Neighbouring members of a list branch."""

    stored: AnyFloats
    """By entry and member: the whole list, in the file's precision."""
    first: int


class WeightTerm(NamedTuple):
    """One expression, which gives `size` members."""

    expression: Expression
    size: int
    numbers: dict[str, NDArray[Any]]
    """Its operands that have one number for each entry."""
    lists: dict[str, Members]
    is_proportional: bool
    """Whether it is its only list times something, as nearly all are."""


@dataclass(frozen=True)
class VariedWeights:
    groups: tuple[Group, ...] = ()
    """All of the input's, also those that shift momenta and have no terms here."""
    terms: tuple[WeightTerm, ...] = ()
    factor: Floats | None = None
    """By entry, what normalises the weights."""

    def scaled(self, factor: Floats) -> Self:
        return replace(self, factor=factor if self.factor is None else factor * self.factor)

    @property
    def may_be_undefined(self) -> bool:
        """Whether finite operands may give a weight that is not, as in a division by zero."""
        return not all(_is_product(term.expression.root) for term in self.terms)

    def at(self, entry: Ints) -> Floats:
        """By row and member."""
        weights, start = np.empty((len(entry), sum(term.size for term in self.terms))), 0
        ones = np.ones(len(entry) if self.terms else 0)
        factor = ones if self.factor is None or not self.terms else self.factor.take(entry)
        for term in self.terms:
            operands: dict[str, Any] = {
                name: values.take(entry).astype(np.float64, copy=False)
                for name, values in term.numbers.items()
            }
            if term.is_proportional:
                [(name, members)] = term.lists.items()
                multiple = factor * term.expression(operands | {name: 1.0}, len(entry))
                _gather(*members, term.size, entry, multiple, weights, start)
            else:
                operands = {name: values[:, np.newaxis] for name, values in operands.items()}
                for name, members in term.lists.items():
                    operands[name] = np.empty((len(entry), term.size))
                    _gather(*members, term.size, entry, ones, operands[name], 0)
                values = term.expression(operands, (len(entry), term.size))
                np.multiply(values, factor[:, np.newaxis], out=weights[:, start:][:, : term.size])
            start += term.size
        return weights


NO_VARIED_WEIGHTS = VariedWeights()


def _is_product(node: Node) -> bool:
    if not isinstance(node, Call):
        return True
    return node.operation == "Mult" and all(map(_is_product, node.arguments))


@compiled
def _gather(
    stored: AnyFloats, first: int, size: int, entry: Ints, multiple: Floats, out: Floats, start: int
) -> None:
    for row in range(len(entry)):
        members, into, factor = stored[entry[row], first:], out[row, start:], multiple[row]
        for member in range(size):
            into[member] = factor * members[member]
