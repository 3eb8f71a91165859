"""Which bins of a spectrum go where, when it is sliced, rebinned or summed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from partonic.analysis.axes import Axis
from partonic.errors import InputError, nearest
from partonic.histograms.sums import Histogram, Sums
from partonic.numeric import Floats, Ints

type Changes = Mapping[int, Ints | range]
"""By axis: the indices of the edges to keep, or the bins to sum over. The underflow is bin −1."""


def rearranged(axes: Sequence[Axis], changes: Changes) -> tuple[list[Axis], Ints]:
    """The new axes, and each old flat bin's new one, or −1. Both count the flow bins."""
    kept, destinations = [], np.zeros((), np.int64)
    for position, axis in enumerate(axes):
        change, bins = changes.get(position, np.arange(len(axis) + 1)), np.arange(-1, len(axis) + 1)
        if isinstance(change, np.ndarray):
            kept.append(replace(axis, edges=axis.edges[change]))
            size, moved = len(change) + 1, np.searchsorted(change, bins, side="right")
        else:
            size, moved = 1, np.where(np.isin(bins, change), 0, -1)
        before = destinations[..., np.newaxis]
        destinations = np.where((before < 0) | (moved < 0), -1, before * size + moved)
    return kept, destinations.ravel()


def position_of(axis: int | str, axes: Sequence[Axis]) -> int:
    names = [item.name for item in axes]
    if axis in names or axis in range(len(axes)):
        return names.index(axis) if isinstance(axis, str) else axis
    raise InputError(f"the spectrum has no axis {axis!r}. {nearest(str(axis), names)}")


def kept_edges(axis: Axis, bins: int | Sequence[float]) -> Ints:
    if isinstance(bins, int | np.integer):
        if bins < 1 or len(axis) % bins:
            raise InputError(f"the {len(axis)} bins of {axis.name} make no groups of {bins}")
        return np.arange(0, len(axis) + 1, bins)
    kept = np.array([_edge_index(axis, edge) for edge in bins], np.int64)
    if len(kept) < 2 or (np.diff(kept) <= 0).any():
        raise InputError(f"the new edges of {axis.name} must be at least two, and rise")
    return kept


def chosen_bins(index: Any, axes: Sequence[Axis]) -> Changes:
    """An imaginary number is a value on the axis, as in `hist`."""
    items = index if isinstance(index, tuple) else (index,)
    if len(items) > len(axes):
        raise IndexError(f"the spectrum has {len(axes)} axes, not {len(items)}")
    changes: dict[int, Ints | range] = {}
    for position, (item, axis) in enumerate(zip(items, axes, strict=False)):
        if isinstance(item, complex):
            if not axis.edges[0] <= item.imag < axis.edges[-1]:
                raise InputError(f"no bin of {axis.name} holds {item.imag:g}")
            item = int(np.searchsorted(axis.edges, item.imag, side="right")) - 1
        if not isinstance(item, slice):
            changes[position] = range(chosen := range(len(axis))[item], chosen + 1)
        else:
            ends = (item.start, item.stop)
            start, stop = (_edge_index(axis, e.imag) if isinstance(e, complex) else e for e in ends)
            if item.step is not None or not (bins := range(len(axis))[start:stop]):
                raise InputError("a slice must keep a bin, and have no step. To merge bins, rebin")
            changes[position] = np.arange(bins.start, bins.stop + 1)
    return changes


def _edge_index(axis: Axis, edge: float) -> int:
    index = int(np.abs(axis.edges - edge).argmin())
    if not abs(axis.edges[index] - edge) <= 1e-6 * np.diff(axis.edges).min():
        raise InputError(
            f"{edge:g} is no edge of {axis.name}. The nearest is {float(axis.edges[index])!r}"
        )
    return index


def same_bins(first: Axis, second: Axis) -> bool:
    return len(first) == len(second) and np.allclose(first.edges, second.edges, 1e-9, 1e-12)


def require_same(first: Sequence[Axis], second: Sequence[Axis]) -> None:
    if len(first) != len(second) or not all(map(same_bins, first, second, strict=True)):
        raise InputError("the spectra have different bins. Fill or rebin them alike")


def from_hist(histogram: Histogram) -> tuple[list[Axis], Sums]:
    variances = histogram.variances(flow=True)
    if variances is None or any(axis.traits.discrete for axis in histogram.axes):
        raise InputError(
            "a histogram to draw needs regular or variable axes and, if it was filled with "
            "weights, the storage Weight"
        )
    missing = [(1 - axis.traits.underflow, 1 - axis.traits.overflow) for axis in histogram.axes]
    both: list[Floats] = [np.array(item, float) for item in (histogram.values(True), variances)]
    axes = [_axis_of(*named) for named in zip(histogram.axes, "xyz", strict=False)]
    return axes, Sums.of_weights(np.pad(both[0], missing), np.pad(both[1], missing))


def _axis_of(axis: Any, fallback: str) -> Axis:
    edges = np.array(axis.edges)
    log = len(edges) > 2 and edges[0] > 0 and np.ptp(np.diff(np.log(edges))) < 1e-9
    return Axis(axis.name or fallback, edges, bool(log), axis.label or fallback, "", "")
