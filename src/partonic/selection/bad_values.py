"""Refuses a selected pair whose observables or truth are no real values."""

from collections.abc import Mapping

import numpy as np

from partonic.analysis.expressions import Expression
from partonic.events.layout import Events, beyond_the_beams
from partonic.events.placeholders import COMMON, NINES, PLACEHOLDER, placeholders
from partonic.numeric import AnyFloats, Bools, Floats
from partonic.selection.objects import Rows
from partonic.selection.sizes import conversion, reach_of
from partonic.selection.variables import Variables

OUTSIDE_BINS = 3
"""A truth may be a placeholder only if it is this many times the end of its bins."""
FAR_OUTSIDE_BINS = 300
"""This far out, any value is taken for one."""


def check_measured(observables: Mapping[str, Floats], variables: Variables) -> None:
    """The observables, and the further variables that were asked for."""
    rows, expressions = variables.rows, variables.analysis.observable_expressions
    further = {name: Expression(name) for name in rows.events.further}
    for kind, group in (("observable", expressions), ("variable", further)):
        for name, expression in group.items():
            values = variables[name] if group is further else observables[name]
            what = _named(f"{kind} {name}", expression, rows.events)
            _require(rows, np.isfinite(values), values, what, "not finite")
    _check_branches(further | expressions, variables)


def check_truth(truth: Mapping[str, Floats], variables: Variables) -> None:
    rows, analysis = variables.rows, variables.analysis
    events, beam = rows.events, analysis.beams.sqrt_s / 2
    for name, values in truth.items():
        expression = events.truth[name]
        for variable in expression.variables:
            if variable.endswith("_pt") and variable in events.branches.keys() & events.columns:
                pt, branch = variables[variable], events.branches[variable]
                _require(rows, ~(pt > beam), pt, f"branch {branch!r}", beyond_the_beams(beam))
        lower, upper = analysis.targets[name].limits
        beyond = OUTSIDE_BINS * reach_of(analysis.axes[name])
        if not len(values) or max(lower, -beyond) < values.min() <= values.max() <= min(
            upper, beyond
        ):
            continue
        problem = f"not a finite number in ({lower:g}, {upper:g}]"
        for variable, branch in events.place.unconverted:
            if variable in expression.variables:
                problem += f". Is {branch!r} in MeV? {conversion(variable, branch)}"
        problem += ". If such pairs have no truth, say so under [training_cuts]"
        what = _named(f"true {name}", expression, events)
        good = np.isfinite(values) & (values > lower) & (values <= upper)
        _require(rows, good, values, what, problem)
        _refuse_placeholders(rows, what, values, beyond, COMMON)
        is_far = np.abs(values) > FAR_OUTSIDE_BINS * reach_of(analysis.axes[name])
        # If most are, the units are at fault, and that check has the better message.
        if events.place.checks_placeholders and 2 * is_far.sum() < len(values):
            _require(rows, ~is_far, values, what, PLACEHOLDER)
    _check_branches(events.truth, variables)


def _check_branches(expressions: Mapping[str, Expression], variables: Variables) -> None:
    """A branch may have any size, so only 999 and its like count as placeholders."""
    rows, axes = variables.rows, variables.analysis.axes
    used = {name for item in expressions.values() for name in item.variables}
    for name in rows.events.branches.keys() & used:
        if not name.endswith(("_eta", "_phi", "_pdgId")):
            beyond = max(reach_of(axes[name]) if name in axes else 0, NINES[0] - 1)
            what = f"branch {rows.events.branches[name]!r}"
            _refuse_placeholders(rows, what, variables[name], beyond, NINES)


def _refuse_placeholders(
    rows: Rows, what: str, values: Floats, beyond: float, known: AnyFloats
) -> None:
    found = placeholders(values, beyond, known) if rows.events.place.checks_placeholders else None
    if found is not None:
        _require(rows, ~found, values, what, PLACEHOLDER)


def _require(rows: Rows, good: Bools, values: Floats, what: str, problem: str) -> None:
    rows.events.screen.require(good, values, what, problem, rows.entry.__getitem__)


def _named(what: str, expression: Expression, events: Events) -> str:
    branches = [events.branches[name] for name in expression.variables if name in events.branches]
    return f"{what} (from branch {', '.join(map(repr, branches))})" if branches else what
