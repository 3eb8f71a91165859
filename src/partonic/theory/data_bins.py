"""Which bins of a table make up each bin of the data."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from partonic.analysis.axes import Axis
from partonic.errors import InputError
from partonic.histograms.variables import PI_TOLERANCE
from partonic.numeric import Bools, Floats
from partonic.theory.data_options import Data

EDGE_TOLERANCE = 2e-3
"""As a share of the bins beside an edge, since published edges are rounded."""


def bins_of(axes: Sequence[Axis]) -> Floats:
    """By bin and axis, the lower and the upper edge. The last axis runs fastest."""
    return np.array(list(itertools.product(*(itertools.pairwise(axis.edges) for axis in axes))))


def bin_text(edges: Floats) -> str:
    return " × ".join(f"{lower:.4g} to {upper:.4g}" for lower, upper in edges)


def around(places: Floats, axis: Axis) -> Floats:
    """The table's bin about each place, for data that have no bins of their own."""
    index = (np.searchsorted(axis.edges, places, side="right") - 1).clip(0, len(axis) - 1)
    bins = np.column_stack([axis.edges[index], axis.edges[index + 1]])
    is_inside = (bins[:, 0] <= places) & (places <= bins[:, 1])
    return np.where(is_inside[:, np.newaxis], bins, places[:, np.newaxis])


def with_exact_pi(edges: Floats, *, only_above: bool = False) -> Floats:
    """An edge of 3.14 means π, where all of the 2 → 2 process lies. So for each multiple of π.

    A table has been filled, so there an edge `only_above` π is as good as π.
    """
    exact = edges.copy()
    for turn in (-2, -1, 1, 2):
        distances = np.nan_to_num(np.abs(edges - turn * math.pi), nan=np.inf)
        is_meant = (distances == distances.min(initial=np.inf)) & (distances < PI_TOLERANCE)
        exact[is_meant & ((edges > turn * math.pi) | (not only_above))] = turn * math.pi
    return exact


def kept_points(data: Data, bins: Floats, values: Floats) -> Bools:
    kept = np.isfinite(values)
    for number in data.leave_out:
        if number not in range(1, len(values) + 1):
            raise InputError(f"has the bins 1 to {len(values)}, so {number} cannot be left out")
        kept[int(number) - 1] = False
    if data.range is not None:
        lower, upper = bins[:, 0].T
        slack = EDGE_TOLERANCE * (upper - lower)
        kept &= (lower >= data.range[0] - slack) & (upper <= data.range[1] + slack)
    if not kept.any():
        raise InputError("has no value in any of the bins that are to be compared")
    return kept


def check_apart(bins: Floats) -> None:
    """A row that sums others, as some tables end with, would count twice."""
    lower, upper = bins[..., 0], bins[..., 1]
    shared = np.minimum(upper, upper[:, np.newaxis]) - np.maximum(lower, lower[:, np.newaxis])
    overlaps = np.triu((shared > 2 * EDGE_TOLERANCE * (upper - lower)).all(axis=-1), 1)
    for first, second in np.argwhere(overlaps)[:1]:
        raise InputError(
            f"its bins {bin_text(bins[first])} and {bin_text(bins[second])} overlap. Drop one "
            "with --leave-out"
        )


def bin_shares(bins: Floats, axes: Sequence[Axis], unfolded: Sequence[bool]) -> Floats:
    """By bin of the data and inner bin of the table, the share of the second in the first."""
    shares = np.ones((len(bins), 1))
    for position, (axis, is_unfolded) in enumerate(zip(axes, unfolded, strict=True)):
        along = _around_circle if is_unfolded else _between
        rows = np.array([along(axis, *edges) for edges in bins[:, position]])
        shares = (shares[:, :, np.newaxis] * rows[:, np.newaxis]).reshape(len(bins), -1)
    return shares


def _between(axis: Axis, lower: float, upper: float) -> Floats:
    first, last = _edge(axis, lower), _edge(axis, upper)
    if last <= first:
        raise InputError(f"its bin from {lower:g} to {upper:g} has no width")
    return np.isin(np.arange(len(axis)), range(first, last)).astype(float)


def _around_circle(axis: Axis, lower: float, upper: float) -> Floats:
    """The table has the distance in φ, and half of its pairs lie on each side."""
    turns = range(math.floor(lower / math.pi), math.ceil(upper / math.pi))
    shares = np.zeros(len(axis))
    for turn in turns:
        ends = np.clip([lower - turn * math.pi, upper - turn * math.pi], 0, math.pi)
        if ends[1] - ends[0] > EDGE_TOLERANCE * (upper - lower):
            shares += _between(axis, *(math.pi - ends[::-1] if turn % 2 else ends)) / 2
    return shares


def _edge(axis: Axis, value: float) -> int:
    edges = axis.edges
    index = int(np.abs(edges - value).argmin())
    if abs(edges[index] - value) <= EDGE_TOLERANCE * np.diff(edges)[max(index - 1, 0) :][:2].min():
        return index
    if edges[0] < value < edges[-1]:
        raise InputError(
            f"its edge {value:g} is none of the table's edges of {axis.name}, of which the nearest "
            f"is {edges[index]:g}. Tabulate with the data's edges"
        )
    raise InputError(
        f"its edge {value:g} lies outside the table, which has {axis.name} from {edges[0]:g} to "
        f"{edges[-1]:g}. Tabulate with the data's edges, or compare fewer bins with --range"
    )
