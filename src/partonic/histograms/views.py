"""Fills many histograms of one or two axes from the same rows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from partonic.analysis.axes import Axis
from partonic.histograms.event_sums import EventSums
from partonic.histograms.sums import Sums, shape_with_flow
from partonic.numeric import Floats, Ints, starts_of_runs

# Copying the rows that hold sums pays if they are less than this share of all.
WORTH_PACKING = 0.7
MOST_CORRELATED_BINS = 250
"""A view with more keeps only its variances, since every chunk has a matrix for each view."""


def fill_views(
    views: Iterable[tuple[str, ...]],
    axes: Mapping[str, Axis],
    index: Mapping[str, Ints],
    event: Ints,
    weight: Floats,
) -> tuple[dict[tuple[str, ...], Sums], dict[str, Floats]]:
    """The views, from each row's `bin_index` on every axis, and the covariances of those with one.

    On most axes all rows of an event share their bin. So views that differ only in such axes
    share their events' sums.
    """
    # An axis has at most MAX_BINS bins, and short numbers are quicker to read many times over.
    index = {name: bins.astype(np.uint16) for name, bins in index.items()}
    continues = ~starts_of_runs(event)
    may_divide = index if continues.any() else {}
    dividing = [name for name in may_divide if (starts_of_runs(index[name]) & continues).any()]

    def event_sums(names: Sequence[str]) -> EventSums:
        indices: list[Any] = [index[name] for name in names] or [np.zeros(len(event), np.uint16)]
        shape = shape_with_flow(axes[name] for name in names)
        return EventSums.of(event, np.array([weight], np.float64), indices, shape)

    @cache
    def shared(*by: str) -> tuple[EventSums, Mapping[str, Ints], Ints]:
        """Without the rows that are no longer needed, since many views will read them."""
        sums = event_sums(by)
        if len(rows := np.flatnonzero(sums.is_last)) > WORTH_PACKING * len(event):
            return sums, index, event
        needed = (name for name in index if name in by or name not in dividing)
        packed = EventSums(np.ones(len(rows), bool), sums.terms.take(rows, axis=1))
        return packed, {name: index[name].take(rows) for name in needed}, event.take(rows)

    def view(names: tuple[str, ...]) -> Sums:
        by = [name for name in names if name in dividing]
        sums, bins = (event_sums(by), index) if by[1:] else shared(*by)[:2]
        shape = shape_with_flow(axes[name] for name in names)
        return Sums(sums.moments([bins[name] for name in names], shape))

    def covariance(name: str) -> Floats:
        variances = filled[name,].variance
        if len(axes[name]) > MOST_CORRELATED_BINS:
            return variances
        if name not in dividing:
            return np.diag(variances)
        sums, bins, events = shared(name)
        return sums.covariance(events, bins[name], len(variances))

    filled = {names: view(names) for names in views}
    return filled, {name: covariance(name) for name, *others in filled if not others}
