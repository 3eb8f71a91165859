"""The selection of one chunk: objects, cuts, and the observables and truth of each pair."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import UNDECIDED
from partonic.events.evidence import Evidence, Findings
from partonic.events.layout import Events
from partonic.numeric import Bools, Floats, Ints
from partonic.selection.bad_values import check_measured, check_truth
from partonic.selection.cutflow import CutFlow
from partonic.selection.objects import Rows, find_objects, without_swaps
from partonic.selection.sizes import (
    keep_worst,
    truth_in_bins,
    units_in_bins,
    units_in_cut,
    units_without_bins,
)
from partonic.selection.variables import Variables

ROUNDING = 1e-5


@dataclass(frozen=True)
class Pairs:
    """One row per selected pair, ordered by entry. Entries and events count within the chunk."""

    entry: Ints
    event: Ints
    weight: Floats
    indices: dict[str, Ints]
    observables: dict[str, Floats]
    truth: dict[str, Floats]
    """NaN for a pair that fails the training cuts."""
    varied_weights: dict[str, Floats]
    variables: dict[str, Floats] = field(default_factory=dict)
    """Further ones that were asked for."""

    def __len__(self) -> int:
        return len(self.entry)

    def __getitem__(self, keep: Bools | slice) -> Pairs:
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
            pick(self.variables),
        )

    def with_truth(self) -> Pairs:
        """Those that pass the training cuts."""
        lacking = np.isnan(next(iter(self.truth.values()), np.empty(0)))
        return self[~lacking] if lacking.any() else self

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
    return without_swaps(rows, analysis.objects), steps


def select_pairs(events: Events, analysis: Analysis) -> tuple[Pairs, CutFlow]:
    """The pairs also carry the truth and the further variables that the events were read for."""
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
        {name: variables[name] for name in events.further},
    )
    check_measured(pairs.observables, variables)
    matched, of_matched = pairs.truth, variables
    if pairs.truth and (cuts := analysis.training_cut_expressions.values()):
        # A comparison with a NaN fails, since that is how many files mark a missing match.
        passes = np.logical_and.reduce([evaluate(cut) == 1 for cut in cuts])
        matched, of_matched = pairs[passes].truth, Variables(rows[passes], analysis)
        truth = {name: np.where(passes, values, np.nan) for name, values in pairs.truth.items()}
        pairs = replace(pairs, truth=truth)
    check_truth(matched, of_matched)
    if events.place.checks_units:
        for name, item in {**analysis.observable_expressions, **events.truth}.items():
            axis = analysis.axes[name]
            keep_worst(findings, units_in_bins(item, axis, variables, events.place, len(rows)))
        for name in events.further:
            keep_worst(findings, units_without_bins(name, variables, events.place, len(rows)))
        for name, values in matched.items():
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
