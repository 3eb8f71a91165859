"""Refuses a mapping that the file's first entries show to be incomplete."""

from collections.abc import Mapping
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.analysis.description import Analysis
from partonic.errors import InputError
from partonic.io.derived import recipe_for
from partonic.io.layout import Layout
from partonic.io.source import MOMENTUM_SUFFIXES
from partonic.io.table import PROBED_ENTRIES, ColumnTable, first_values

# Momenta in MeV are typically above this, and angles, scores and ratios are not.
LIKE_MEV = 100.0
# Weights are added in this many runs of consecutive entries, if the file has half as many.
RUNS, RUN_ENTRIES = 40, 100
# The runs' squared sums over Σw². Independent weights give about 1 or more.
CANCELLING = 0.1


def check_units(table: ColumnTable, layout: Layout, analysis: Analysis) -> None:
    """In a file in MeV, only a name tells that a branch is a momentum."""
    axes, in_expressions = analysis.axes, {*analysis.measured_variables, *layout.truth_variables}
    for name, branch in layout.branches.items() if layout.in_mev else ():
        recipe = recipe_for(table, branch)
        constants = recipe.constants if recipe else set()
        if name.endswith(MOMENTUM_SUFFIXES) and constants & {1e3, 1e-3}:
            raise InputError(
                f'{table.origin.name}: units = "MeV" converts {name}, so {branch!r} would convert '
                "it twice. Remove the factor"
            )
        is_settled = name.endswith(MOMENTUM_SUFFIXES) or constants & {1, 1e3, 1e-3, 1e6, 1e-6}
        if is_settled or name not in in_expressions or name in ("weight", "event"):
            continue
        values = _first(table, branch, PROBED_ENTRIES)
        sizes = np.abs(values[np.isfinite(values) & (values != 0)]) if _is_float(values) else []
        expected = max(LIKE_MEV, axes[name].edges[-1]) if name in axes else LIKE_MEV
        if len(sizes) and np.median(sizes) > expected:
            raise InputError(
                f"{table.origin.name}: is in MeV, and {branch!r} is typically "
                f"{np.median(sizes):.3g}, but expressions are in GeV. Under [input], set "
                f'branches.{name} = "{branch} / 1000" for a momentum, "{branch} / 1e6" for its '
                f'square, or "{branch} * 1" to take it as stored'
            )


def check_counter_events(table: ColumnTable, branches: Mapping[str, str]) -> None:
    """Taken as independent, they would give errors that are many times too large."""
    few = table.origin.entries < RUNS * RUN_ENTRIES / 2
    if few or "event" in branches or "weight" not in branches:
        return
    weights = _first(table, branches["weight"], RUNS * RUN_ENTRIES)
    if not _is_float(weights) or not np.isfinite(weights).all() or not (weights < 0).any():
        return
    weights = weights.astype(np.float64)
    # A run's edge may cut through the largest event, but not for each of three shifts.
    starts = (np.arange(shift, len(weights), RUN_ENTRIES) for shift in (0, 33, 67))
    sums = (np.add.reduceat(weights, np.union1d(0, own)) for own in starts)
    if min(own @ own for own in sums) < CANCELLING * (weights @ weights):
        raise InputError(
            f"{table.origin.name}: the weights of neighbouring entries cancel, as those of "
            "counter-events do, but it has no branch 'event'. Under [input], set branches.event "
            "to the number that they share, or to false if every entry is its own event"
        )


def _first(table: ColumnTable, column: str, entries: int) -> NDArray[Any]:
    return np.asarray(ak.to_numpy(ak.drop_none(first_values(table, column, entries))))


def _is_float(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f"
