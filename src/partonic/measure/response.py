"""What a simulation tells of the detector: its matched, fake and true weight in each bin."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.variations import Group
from partonic.histograms.propagation import Matrix
from partonic.histograms.sums import shape_with_flow
from partonic.numeric import Floats, Ints

FLOW_REACH = 3
"""A value beyond the edges counts as lying at most this many of the last bin's widths away."""


def edges_with_flow(axis: Axis) -> Floats:
    edges = axis.edges
    first, last = edges[[0, -1]] + FLOW_REACH * (edges[[0, -1]] - edges[[1, -2]])
    return np.concatenate([[first], edges, [last]])


@dataclass(frozen=True)
class CellLayout:
    """The flat cells of a response: each detector bin with each true bin, the fakes, the truth.

    Its bins are a spectrum's with the flow bins, and one more for the triggers.
    """

    axes: tuple[Axis, ...]

    @cached_property
    def bins(self) -> int:
        return math.prod(shape_with_flow(self.axes)) + 1

    @property
    def trigger(self) -> int:
        return self.bins - 1

    @property
    def size(self) -> int:
        return self.bins * (self.bins + 2)

    @cached_property
    def inside(self) -> Ints:
        """The bins that are no flow bins."""
        shape = shape_with_flow(self.axes)
        return np.arange(self.trigger).reshape(shape)[(slice(1, -1),) * len(shape)].ravel()

    def matched_cell(self, detector: Ints, true: Ints) -> Ints:
        return detector * self.bins + true

    def fake_cell(self, detector: Ints) -> Ints:
        return self.bins**2 + detector

    def true_cell(self, true: Ints) -> Ints:
        return self.bins * (self.bins + 1) + true

    def matched(self, cells: Floats) -> Floats:
        """By detector bin and true bin."""
        return cells[: self.bins**2].reshape(self.bins, self.bins)

    def fakes(self, cells: Floats) -> Floats:
        return cells[self.bins**2 : -self.bins]

    def truth(self, cells: Floats) -> Floats:
        return cells[-self.bins :]

    def detected(self, cells: Floats) -> Floats:
        return np.asarray(self.matched(cells).sum(axis=1) + self.fakes(cells))

    @cached_property
    def detector_bin_of_cells(self) -> Ints:
        """It is −1 for the cells of the truth."""
        bins = np.arange(self.bins)
        return np.concatenate([bins.repeat(self.bins), bins, np.full(self.bins, -1)])

    def name_of(self, flat_bin: int) -> str:
        indices = np.unravel_index(flat_bin, shape_with_flow(self.axes))
        return ", ".join(
            f"{axis.edges[index - 1]:g} < {axis.name} < {axis.edges[index]:g}"
            for axis, index in zip(self.axes, indices, strict=True)
        )


@dataclass(frozen=True, eq=False)
class Response:
    """A simulation's response in the bins of a measurement, as `measure_spectrum` finds it."""

    layout: CellLayout
    cells: Floats
    covariance: Matrix
    """Of the cells, by events. It is sparse."""
    varied: Mapping[Group, Floats] = field(default_factory=dict)
    """By cell and member."""
    inputs: frozenset[str] = frozenset()
    """The marks of the simulation's files."""

    @property
    def per_trigger(self) -> bool:
        return bool(self.layout.truth(self.cells)[-1])

    @cached_property
    def filled(self) -> Ints:
        """The cells that any event has reached."""
        return np.flatnonzero(self.covariance.diagonal())

    def covariance_of(self, derivatives: Floats) -> Floats:
        """Of some functions, from their derivatives by the `filled` cells."""
        among = self.covariance[self.filled][:, self.filled]
        return np.asarray(derivatives @ (among @ derivatives.T))

    @property
    def matrix(self) -> Floats:
        """The chance that a pair of each true bin (column) is found in each detector bin (row)."""
        layout, inside = self.layout, self.layout.inside
        chances = _share(layout.matched(self.cells), layout.truth(self.cells))
        return chances[np.ix_(inside, inside)]

    @property
    def efficiency(self) -> Floats:
        """By true bin, the share that is found, in whatever bin."""
        found = self.layout.matched(self.cells).sum(axis=0)
        return _share(found, self.layout.truth(self.cells))[self.layout.inside]

    @property
    def fake_share(self) -> Floats:
        """By detector bin, the share that has no match at particle level."""
        layout = self.layout
        return _share(layout.fakes(self.cells), layout.detected(self.cells))[layout.inside]

    @property
    def purity(self) -> Floats:
        """By detector bin, the share of its matched pairs that truly belong there."""
        matched = self.layout.matched(self.cells)
        return _share(matched.diagonal(), matched.sum(axis=1))[self.layout.inside]

    @property
    def stability(self) -> Floats:
        """By true bin, the share of its matched pairs that are found in the same bin."""
        matched = self.layout.matched(self.cells)
        return _share(matched.diagonal(), matched.sum(axis=0))[self.layout.inside]


def _share(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))
