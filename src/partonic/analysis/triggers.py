"""The part of a selection that concerns only the first object, by which a yield is divided."""

from collections.abc import Mapping
from typing import NamedTuple

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression, conjuncts
from partonic.analysis.schema import PhysicsObject
from partonic.errors import InputError


class Selection(NamedTuple):
    objects: Mapping[str, PhysicsObject]
    cuts: Mapping[str, Expression]
    variables: tuple[tuple[str, Expression], ...] = ()
    """What its rows are to carry."""


def trigger_selection(analysis: Analysis) -> Selection:
    """The first object, with every condition in the cuts that needs no other object."""
    if not analysis.objects:
        raise InputError("a yield per trigger needs an analysis with objects")
    trigger = next(iter(analysis.objects))
    cuts = {
        f"{name} {index}": part
        for name, cut in analysis.cut_expressions.items()
        for index, part in enumerate(map(Expression, conjuncts(cut.root)))
        if objects_in(part, analysis) <= {trigger}
    }
    return Selection({trigger: analysis.objects[trigger]}, cuts)


def objects_in(expression: Expression, analysis: Analysis) -> set[str]:
    """The objects that its value depends on, also through sums."""
    found: set[str] = set()
    for variable in expression.variables:
        if variable in analysis.sums:
            found |= objects_in(analysis.sum_expressions[variable], analysis)
            found |= {analysis.sums[variable].around or ""} - {""}
        elif owners := [name for name in analysis.objects if variable.startswith(f"{name}_")]:
            found.add(max(owners, key=len))
    return found
