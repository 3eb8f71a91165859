"""Whether values have the size that the analysis' cuts and bins expect of them."""

from collections.abc import Iterator

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.expressions import Call, Expression, Node
from partonic.events.evidence import Findings, Place, Suspicion
from partonic.numeric import Bools, Floats
from partonic.selection.variables import Variables

FAR = 10.0
LIKE_MEV = 100.0
"""Momenta in MeV are typically above this, and angles, scores and ratios are not."""
_INEQUALITIES = ("Lt", "LtE", "Gt", "GtE")


def reach_of(axis: Axis) -> float:
    return float(np.abs(axis.edges[[0, -1]]).max())


def conversion(name: str, branch: str) -> str:
    value = branch if branch.isidentifier() else f"({branch})"
    return (
        f'Under [input], set branches.{name} = "{value} / 1000" for a momentum, or "{value} / 1e6" '
        "for its square"
    )


def units_in_cut(cut: Expression, variables: Variables, place: Place, rows: int) -> Findings:
    """A branch in MeV puts one side of an inequality far from the other."""
    findings: Findings = {}
    for left, right in _inequalities(cut.root):
        ratio = Expression(Call("Div", (left, right)))
        keep_worst(findings, _units(ratio, 1.0, 1.0, variables, place, rows))
    return findings


def units_in_bins(
    expression: Expression, axis: Axis, variables: Variables, place: Place, rows: int
) -> Findings:
    sizes = np.abs(axis.edges)
    return _units(expression, sizes[sizes > 0].min(), reach_of(axis), variables, place, rows)


def units_without_bins(name: str, variables: Variables, place: Place, rows: int) -> Findings:
    """Nothing says what size to expect, so every value above `LIKE_MEV` counts."""
    return _units(Expression(name), 0.0, 0.0, variables, place, rows)


def truth_in_bins(name: str, values: Floats, axis: Axis) -> Findings:
    message = (
        f"the true {name} is mostly over {FAR:g} times the end of its bins, so it seems to be in "
        "other units. Convert it under [input.branches], widen the target's range, or set "
        "checks.units = false under [input]"
    )
    return {
        Suspicion(message): (
            int(np.count_nonzero(np.abs(values) > FAR * reach_of(axis))),
            len(values),
        )
    }


def keep_worst(findings: Findings, more: Findings) -> None:
    """Of several comparisons with one branch, the worst counts."""
    for suspicion, counts in more.items():
        findings[suspicion] = max(counts, findings.get(suspicion, counts))


def _units(
    expression: Expression,
    lowest: float,
    highest: float,
    variables: Variables,
    place: Place,
    rows: int,
) -> Findings:
    """Rows where the value is far outside its range, and a conversion would move it back."""
    findings = {}
    for name, branch in (item for item in place.unconverted if item[0] in expression.variables):
        columns = {key: variables[key] for key in expression.variables}
        stored = np.abs(expression(columns, rows))
        converted = np.abs(expression(columns | {name: columns[name] / 1000}, rows))
        too_large: Bools = (stored > FAR * highest) & (converted < stored / 2)
        too_small: Bools = (stored < lowest / FAR) & (converted > stored * 2)
        telling = (columns[name] != 0) & np.isfinite(stored) & (stored > 0)
        message = (
            f"is in MeV, and {branch!r} is far larger than the cuts or bins expect, which are in "
            f"GeV. {conversion(name, branch)}. If it is right as stored, set checks.units = false"
        )
        is_far = telling & (too_large | too_small) & (np.abs(columns[name]) > LIKE_MEV)
        findings[Suspicion(message)] = int(is_far.sum()), int(telling.sum())
    return findings


def _inequalities(node: Node) -> Iterator[tuple[Node, ...]]:
    if isinstance(node, Call):
        if node.operation in _INEQUALITIES:
            yield node.arguments
        for argument in node.arguments:
            yield from _inequalities(argument)
