"""The selection of one chunk: objects, cuts, and the observables and truth of each pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import UNDECIDED, Expression
from partonic.events import Events, beyond_the_beams
from partonic.evidence import Evidence, Findings
from partonic.numeric import Bools, Floats, Ints
from partonic.placeholders import COMMON, NINES, PLACEHOLDER, placeholders
from partonic.selection.cutflow import CutFlow
from partonic.selection.objects import Rows, find_objects
from partonic.selection.sizes import (
    conversion,
    keep_worst,
    reach_of,
    truth_in_bins,
    units_in_bins,
    units_in_cut,
)
from partonic.selection.variables import Variables

ROUNDING = 1e-5
OUTSIDE_BINS = 3


@dataclass(frozen=True)
class Pairs:
    """One row per selected pair, ordered by entry. Entries and events count within the chunk."""

    entry: Ints
    event: Ints
    weight: Floats
    indices: dict[str, Ints]
    observables: dict[str, Floats]
    truth: dict[str, Floats]
    varied_weights: dict[str, Floats]

    def __len__(self) -> int:
        return len(self.entry)

    def __getitem__(self, keep: Bools | slice) -> "Pairs":
        def pick(columns: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
            return {name: values[keep] for name, values in columns.items()}

        return Pairs(
            self.entry[keep],
            self.event[keep],
            self.weight[keep],
            pick(self.indices),
            pick(self.observables),
            pick(self.truth),
            pick(self.varied_weights),
        )

    def X(self, analysis: Analysis) -> Floats:
        """The observables of this or a narrower analysis, as scikit-learn takes them."""
        return np.array([self.observables[name] for name in analysis.observables]).T

    @property
    def y(self) -> Floats:
        return np.array(list(self.truth.values())).T


def apply_cuts(
    events: Events, analysis: Analysis, findings: Findings | None = None
) -> tuple[Rows, dict[str, Ints]]:
    """The rows that pass, and the entries that are left after each step.

    Signs of a branch in the wrong unit go into `findings`.
    """
    start = Rows(events, np.flatnonzero(~events.screen.invalid), {}, {})
    rows, object_steps = find_objects(start, analysis.objects)
    steps = {"all entries": start.entry} | object_steps
    for name, cut in analysis.cut_expressions.items():
        variables = Variables(rows, analysis)
        verdict = variables.evaluate(cut)
        if findings is not None and events.place.unconverted:
            keep_worst(findings, units_in_cut(cut, variables, events.place, len(rows)))
        if (undecided := verdict == UNDECIDED).any():
            shown = np.full(len(rows), np.nan)
            what = f"a value in the cut {name}"
            events.screen.require(~undecided, shown, what, "not comparable", rows.entry.__getitem__)
        rows = rows[verdict == 1]
        steps[f"cut {name}"] = rows.entry
    return rows, steps


def select_pairs(events: Events, analysis: Analysis) -> tuple[Pairs, CutFlow]:
    findings: Findings = {}
    rows, steps = apply_cuts(events, analysis, findings)
    variables = Variables(rows, analysis)
    evaluate = variables.evaluate
    pairs = Pairs(
        rows.entry,
        events.event[rows.entry],
        events.weight[rows.entry],
        {name: rows.index(name) for name in analysis.objects},
        {name: evaluate(item) for name, item in analysis.observable_expressions.items()},
        {
            name: _within_rounding(evaluate(item), analysis.targets[name].limits[1])
            for name, item in events.truth.items()
        },
        {name: values[rows.entry] for name, values in events.varied_weights.items()},
    )
    _check(pairs, events, analysis)
    if events.place.checks_placeholders:
        _check_placeholders(pairs, events, analysis, variables)
    if events.place.checks_units:
        for name, item in {**analysis.observable_expressions, **events.truth}.items():
            axis = analysis.axes[name]
            keep_worst(findings, units_in_bins(item, axis, variables, events.place, len(rows)))
        for name, values in pairs.truth.items():
            findings |= truth_in_bins(name, values, analysis.axes[name])

    # An event goes as a whole: without one of its rows, the others' weights would not cancel.
    skipped = np.zeros(len(events), dtype=bool)
    if events.screen.invalid.any():
        skipped = np.isin(events.event, events.event[events.screen.invalid])
        pairs = pairs[~skipped[pairs.entry]]
    return pairs, CutFlow.of(
        events, steps, rows.entry, skipped, Evidence.counting(events.place, findings)
    )


def _within_rounding(truth: Floats, upper: float) -> Floats:
    """A value that rounding has put above its limit, such as x = 1.000002, lies on it."""
    if not len(truth) or not truth.max() > upper:
        return truth
    return np.where((truth > upper) & (truth <= upper + ROUNDING * abs(upper)), upper, truth)


def _named(what: str, expression: Expression, events: Events) -> str:
    branches = [events.branches[name] for name in expression.variables if name in events.branches]
    return f"{what} (from branch {', '.join(map(repr, branches))})" if branches else what


def _check_placeholders(
    pairs: Pairs, events: Events, analysis: Analysis, variables: Variables
) -> None:
    """Any such number far outside a target's bins, and only 999 and its like anywhere else."""
    suspects = []
    for name, expression in events.truth.items():
        reach = OUTSIDE_BINS * reach_of(analysis.axes[name])
        suspects.append(
            (_named(f"true {name}", expression, events), pairs.truth[name], reach, COMMON)
        )
    used = {**analysis.observable_expressions, **events.truth}.values()
    for name in events.branches.keys() & {name for item in used for name in item.variables}:
        if not name.endswith(("_eta", "_phi", "_pdgId")):
            reach = reach_of(analysis.axes[name]) if name in analysis.axes else 0
            what = f"branch {events.branches[name]!r}"
            suspects.append((what, variables[name], max(reach, NINES[0] - 1), NINES))
    for what, values, beyond, known in suspects:
        if (found := placeholders(values, beyond, known)) is not None:
            events.screen.require(~found, values, what, PLACEHOLDER, pairs.entry.__getitem__)


def _check(pairs: Pairs, events: Events, analysis: Analysis) -> None:
    require, entry_of = events.screen.require, pairs.entry.__getitem__
    for name, values in pairs.observables.items():
        what = _named(f"observable {name}", analysis.observable_expressions[name], events)
        require(np.isfinite(values), values, what, "not finite", entry_of)
    for name, values in pairs.truth.items():
        lower, upper = analysis.targets[name].limits
        good = np.isfinite(values) & (values > lower) & (values <= upper)
        what = _named(f"true {name}", events.truth[name], events)
        for variable in events.truth[name].variables:
            if variable.endswith("_pt") and variable in events.branches.keys() & events.columns:
                pt, branch = events.columns[variable][pairs.entry], events.branches[variable]
                beam = analysis.beams.sqrt_s / 2
                require(~(pt > beam), pt, f"branch {branch!r}", beyond_the_beams(beam), entry_of)
        problem = f"not a finite number in ({lower:g}, {upper:g}]"
        for variable, branch in events.place.unconverted:
            if variable in events.truth[name].variables:
                problem += f". Is {branch!r} in MeV? {conversion(variable, branch)}"
        require(good, values, what, problem, entry_of)
