"""What one file's weights mean, from what it says of itself and what `[input]` says of it."""

import math
from typing import Any

import awkward as ak
import numpy as np

from partonic.analysis.mapping import GENERATOR_WEIGHT
from partonic.analysis.schema import Input
from partonic.errors import InputError, NameMismatch, nearest
from partonic.events.layout import Normalisation
from partonic.events.samples.pools import ADDED, GIVEN
from partonic.events.samples.refusals import ALONE
from partonic.numeric import starts_of_runs
from partonic.read.checks.values import placeholder_weights
from partonic.read.formats.format import Opened, UnknownScale
from partonic.read.mapping.derived import DerivedTable, recipe_for
from partonic.read.mapping.weight_names import is_generator_weight
from partonic.read.table import ColumnTable, read_in_chunks, sum_of


def pooling_fields(
    opened: Opened, weight: str | None, event: str | None, settings: Input
) -> dict[str, Any]:
    """The fields of an `Origin` that decide how it combines with others."""
    tree_weight = opened.table.origin.tree_weight if settings.tree_weight else 1.0
    if not (math.isfinite(tree_weight) and tree_weight):
        raise InputError(
            f"{opened.table.origin.name}: its tree has the weight {tree_weight}. To ignore that, "
            "set tree_weight = false under [input]"
        )
    if settings.sum_of_weights and not settings.cross_section:
        raise InputError(f"{opened.table.origin.name}: sum_of_weights needs a cross_section")
    stated: Normalisation | None
    if given := settings.cross_section:
        stated = _with_cross_section(opened, weight, event, settings, given, tree_weight)
    else:
        stated = _rule(opened, weight, event, settings)
    is_settled = settings.combine != "auto" or settings.normalisation == "sum" or not weight
    return {
        "normalisation": stated,
        "tree_weight": tree_weight,
        "likeness": None if is_settled else opened.format.likeness(),
    }


def _with_cross_section(
    opened: Opened,
    weight: str | None,
    event: str | None,
    settings: Input,
    given: float,
    tree_weight: float,
) -> Normalisation:
    rule = f"scaled from a sum of {{size}} to the given {given:g} pb"
    scaled = Normalisation(kind=GIVEN, rule=rule, size=0, scale=given, unit="pb")
    before_skim = opened.format.total_weight if weight else None
    if settings.sum_of_weights or before_skim:
        if settings.normalisation != "auto" or settings.combine == "add":
            raise InputError(
                f"{opened.table.origin.name}: cross_section scales skimmed files as one sample. "
                "Remove normalisation and combine from [input]"
            )
        if weight and before_skim and not settings.sum_of_weights:
            return scaled.model_copy(update={"size": before_skim(weight) * tree_weight})
        return scaled.model_copy(update={"size": settings.sum_of_weights, "size_is_shared": True})
    try:
        stated = _rule(opened, weight, event, settings)
    except UnknownScale:
        stated, scaled = None, scaled.model_copy(update={"kind": ALONE})
    stored: float = opened.table.origin.entries
    if weight and settings.branches.get(GENERATOR_WEIGHT) is not False:
        table, column = _generator_weight(opened, weight, settings)
        skips = settings.invalid == "skip" and settings.checks.placeholders
        stored = _sum_of_real(table, column, event) if skips else sum_of(table, column)
    elif counted := opened.format.total_events():
        stored = counted
    if stated is None:
        return scaled.model_copy(update={"size": stored * tree_weight})
    return stated.model_copy(update={"given": given, "stored": stored})


def _generator_weight(opened: Opened, weight: str, settings: Input) -> tuple[ColumnTable, str]:
    """A table and column with the part of the weight that a cross section normalises."""
    table, format = opened
    if chosen := settings.branches.get(GENERATOR_WEIGHT):
        if chosen not in table.columns:
            raise NameMismatch(
                f"{table.origin.name}: has no branch {chosen!r}, which [input] branches gives for "
                f"{GENERATOR_WEIGHT}. {nearest(chosen, table.columns)}"
            )
        return table, chosen
    if not (recipe := recipe_for(table, weight)):
        return table, weight
    operands = list(recipe.operands.values())
    format_weight = format.branches.get("weight", "weight")
    choices = (
        [item for item in operands if item.column == format_weight],
        [item for item in operands if is_generator_weight(item.column)],
        operands,
    )
    found = next(choice for choice in choices if choice)
    column, member = found[0]
    text = column if member is None else f"{column}[{member}]"
    if found[1:]:
        raise InputError(
            f"{table.origin.name}: cross_section normalises the generator's weight, and it is "
            f"unclear which part of {weight!r} that is. Under [input], say so as in "
            f'branches.{GENERATOR_WEIGHT} = "{text}"'
        )
    if member is None:
        return table, column
    return DerivedTable(table, {GENERATOR_WEIGHT: f"`{column}`[{member}]"}), GENERATOR_WEIGHT


def _sum_of_real(table: ColumnTable, weight: str, event: str | None) -> float:
    """Without the weights that will be skipped as placeholders."""
    total = 0.0
    for arrays in read_in_chunks(table, [weight, *filter(None, [event])]):
        stored, *numbers = (ak.to_numpy(ak.ravel(array)) for array in arrays)
        weights = np.where(np.isfinite(stored), stored, 0).astype(np.float64)
        events = np.cumsum(starts_of_runs(numbers[0])) if numbers else np.arange(len(weights))
        absent = placeholder_weights(weights, events.astype(np.int64))
        total += math.fsum(weights if absent is None else weights[~absent])
    return total


def _rule(
    opened: Opened, weight: str | None, event: str | None, settings: Input
) -> Normalisation | None:
    """What the analysis file says of a file's weights, or else what the file says itself."""
    stated = None
    if settings.normalisation == "mean":
        rule = "divided by {size} events, as normalisation asks"
        stated = Normalisation(kind="mean", rule=rule, size=_events_of(opened.table, event))
    elif settings.normalisation == "auto" and weight:
        stated = opened.format.normalisation(weight)
    if stated is None and settings.combine == "pool":
        events = _events_of(opened.table, event)
        rule = "each file's summing to the cross section, averaged by their {size} events"
        return Normalisation(kind="sum", rule=rule, size=events, scale=events)
    if stated and settings.combine == "add":
        return stated.model_copy(update={"kind": ADDED})
    return stated


def _events_of(table: ColumnTable, event: str | None) -> int:
    if event is None:
        return table.origin.entries
    events, last = 0, None
    for (array,) in read_in_chunks(table, [event]):
        if len(numbers := ak.to_numpy(ak.ravel(array))):
            events += int(np.sum(starts_of_runs(numbers))) - int(numbers[0] == last)
            last = numbers[-1]
    return events
