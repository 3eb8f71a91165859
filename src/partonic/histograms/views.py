"""Fills many histograms of one or two axes from the same rows."""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from partonic.analysis.axes import Axis
from partonic.histograms.event_sums import EventSums
from partonic.histograms.sums import Sums, bins_with_flow, fill_with_flow
from partonic.numeric import Floats, Ints, starts_of_runs


def fill_views(
    views: Iterable[tuple[str, ...]],
    axes: Mapping[str, Axis],
    index: Mapping[str, Ints],
    event: Ints,
    weight: Floats,
) -> dict[tuple[str, ...], Sums]:
    """From each row's `bin_index` on every axis.

    On most axes all rows of an event share their bin. So views that differ only in such axes
    share their events' sums.
    """
    continues = ~starts_of_runs(event)
    may_divide = index if continues.any() else {}
    dividing = [name for name in may_divide if (starts_of_runs(index[name]) & continues).any()]

    @cache
    def event_sums(name: str | None = None) -> EventSums:
        bins, size = (index[name], len(axes[name]) + 2) if name else (np.zeros_like(event), 1)
        return EventSums.of(event, np.array([weight], np.float64), bins, size)

    def view(names: tuple[str, ...]) -> Sums:
        view_axes, indices = [axes[name] for name in names], [index[name] for name in names]
        if len(divided_by := [name for name in names if name in dividing]) > 1:
            return fill_with_flow(view_axes, indices, event, weight)
        return Sums.of_events(event_sums(*divided_by), *bins_with_flow(view_axes, indices))

    return {names: view(names) for names in views}
