"""The selection of one chunk: objects, cuts, and the observables and truth of each pair."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import UNDECIDED
from partonic.analysis.triggers import Selection
from partonic.analysis.variations import Group, stretches
from partonic.events.evidence import Evidence, Findings, Softest
from partonic.events.layout import Events
from partonic.numeric import Bools, Floats, Ints
from partonic.selection.bad_values import check_measured, check_truth
from partonic.selection.cutflow import CutFlow
from partonic.selection.objects import Rows, find_objects, without_swaps
from partonic.selection.partners import softest_partners
from partonic.selection.shifted_rows import same_rows_in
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
    varied: Floats
    """By pair, the weight of each member of the `variations` that are weights."""
    variations: tuple[Group, ...] = ()
    variables: dict[str, Floats] = field(default_factory=dict)
    """Further ones that were asked for."""
    shifted: tuple[Pairs, ...] = ()
    """The pairs of the same events, for each member of the `variations` that shift momenta."""
    triggers: Pairs | None = None
    """If they were asked for, a row for each trigger of the same events."""
    moved: tuple[Pairs, ...] = ()
    """If there is a truth to train on: for each member that shifts momenta, these very pairs with
    their shifted observables and weight, whether or not they would still be selected."""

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
            self.varied[keep],
            self.variations,
            pick(self.variables),
            self.shifted,
            self.triggers,
            tuple(item[keep] for item in self.moved),
        )

    def of_events(self, choose: Callable[[Ints], Bools | slice]) -> Pairs:
        """With the shifted pairs and the triggers too, `choose` picks rows by their events."""
        return replace(
            self[choose(self.event)],
            shifted=tuple(item.of_events(choose) for item in self.shifted),
            triggers=None if self.triggers is None else self.triggers.of_events(choose),
        )

    @property
    def varied_weights(self) -> dict[str, Floats]:
        """By the member's name."""
        names = (name for group in self.variations for name in group.members)
        return dict(zip(names, self.varied.T, strict=False))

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
    events: Events,
    analysis: Analysis,
    findings: Findings | None = None,
    part: Selection | None = None,
) -> tuple[Rows, dict[str, Ints]]:
    """The rows that pass, and the entries that are left after each step.

    Signs of a branch in the wrong unit go into `findings`. A `part` replaces the whole selection.
    """
    objects, cuts, _ = part or Selection(analysis.objects, analysis.cut_expressions)
    start = Rows(events, np.flatnonzero(~events.screen.invalid), {}, {})
    rows, object_steps = find_objects(start, objects)
    steps = {"all entries": start.entry} | object_steps
    for name, cut in cuts.items():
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
    return without_swaps(rows, objects), steps


def select_pairs(
    events: Events, analysis: Analysis, triggers: Selection | None = None
) -> tuple[Pairs, CutFlow]:
    """The pairs also carry the truth and the further variables that the events were read for."""
    findings: Findings = {}
    partners: dict[str, Softest] = {}
    pairs, steps = _pairs_of(events, analysis, findings, triggers, partners)
    selected = pairs.entry
    versions = events.shifted if events.shifts_select_again else ()
    shifted = (_pairs_of(version, analysis, {}, triggers)[0] for version in versions)
    pairs = replace(pairs, shifted=tuple(shifted))

    # An event goes as a whole: without one of its rows, the others' weights would not cancel.
    skipped = np.zeros(len(events), dtype=bool)
    if events.screen.invalid.any():
        invalid = events.event[events.screen.invalid]
        skipped = np.isin(events.event, invalid)
        pairs = pairs.of_events(lambda event: ~np.isin(event, invalid))
    found = Evidence.counting(events.place, findings)
    found = replace(found, partners={(events.place, k): item for k, item in partners.items()})
    return pairs, CutFlow.of(events, steps, selected, skipped, found)


def _weighted(events: Events, entry: Ints) -> Pairs:
    """Rows that have nothing yet but their weights."""
    varied, groups = events.varied.at(entry), events.varied.groups
    for group, members in stretches(groups if events.varied.may_be_undefined else ()):
        largest = np.abs(varied[:, members]).max(axis=1, initial=0)
        what = f"a weight of the variation {group.name!r}"
        events.screen.require(np.isfinite(largest), largest, what, "not finite", entry.__getitem__)
    event, weight = events.event.take(entry), events.weight.take(entry)
    return Pairs(entry, event, weight, {}, {}, {}, varied, groups)


def _pairs_of(
    events: Events,
    analysis: Analysis,
    findings: Findings,
    triggers: Selection | None,
    partners: dict[str, Softest] | None = None,
) -> tuple[Pairs, dict[str, Ints]]:
    rows, steps = apply_cuts(events, analysis, findings)
    variables = Variables(rows, analysis)
    evaluate = variables.evaluate
    pairs = replace(
        _weighted(events, rows.entry),
        indices={name: rows.index(name) for name in analysis.objects},
        observables={n: evaluate(item) for n, item in analysis.observable_expressions.items()},
        truth={
            name: _within_rounding(evaluate(item), analysis.targets[name].limits[1])
            for name, item in events.truth.items()
        },
        variables={name: variables[name] for name in events.further},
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
    if events.shifts_follow_pairs:
        pairs = replace(pairs, moved=tuple(_moved(rows, item, analysis) for item in events.shifted))
    if triggers:
        alone, _ = apply_cuts(events, analysis, part=triggers)
        pairs = replace(pairs, triggers=_triggers_of(alone, analysis, triggers))
        if partners is not None and analysis.input.checks.all_triggers:
            partners.update(softest_partners(alone, rows, analysis))
    return pairs, steps


def _triggers_of(rows: Rows, analysis: Analysis, selection: Selection) -> Pairs:
    triggers, variables = _weighted(rows.events, rows.entry), Variables(rows, analysis)
    for group, members in stretches(triggers.variations):
        if group.name in analysis.variations and not analysis.variations[group.name].triggers:
            triggers.varied[:, members] = triggers.weight[:, np.newaxis]
    carried = {name: variables.evaluate(item) for name, item in selection.variables}
    return replace(triggers, variables=carried)


def _moved(rows: Rows, shifted: Events, analysis: Analysis) -> Pairs:
    evaluate = Variables(same_rows_in(shifted, rows, analysis.objects), analysis).evaluate
    observables = {name: evaluate(item) for name, item in analysis.observable_expressions.items()}
    event, weight = shifted.event[rows.entry], shifted.weight[rows.entry]
    return Pairs(rows.entry, event, weight, {}, observables, {}, np.empty((len(rows), 0)))


def _within_rounding(truth: Floats, upper: float) -> Floats:
    """A value that rounding has put above its limit, such as x = 1.000002, lies on it."""
    if not len(truth) or not truth.max() > upper:
        return truth
    return np.where((truth > upper) & (truth <= upper + ROUNDING * abs(upper)), upper, truth)
