"""Counts the data and their backgrounds at detector level."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from partonic.analysis.variations import Group, stretches
from partonic.errors import InputError
from partonic.events.provenance import Provenance
from partonic.histograms.nested_sums import Uncorrected
from partonic.measure.backgrounds import Purity
from partonic.measure.cell_sums import CellRows, CellSums
from partonic.measure.two_selections import Selections, Side, sum_over_sides
from partonic.numeric import Floats, Ints
from partonic.parallel.runner import Runner
from partonic.pipeline.spectrum_filling import Binner
from partonic.read.checks.repeats import input_marks
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs


class Counted(NamedTuple):
    sums: CellSums
    groups: Sequence[Group]
    cutflow: CutFlow
    provenance: Provenance

    @property
    def inputs(self) -> frozenset[str]:
        return input_marks(self.provenance.inputs, self.cutflow.evidence)

    @property
    def varied(self) -> dict[Group, Floats]:
        return {group: self.sums.members[:, members] for group, members in stretches(self.groups)}


@dataclass(frozen=True)
class DataCounter:
    """Its cells are by region, by the purity's bin, and by the bins of a `CellLayout`."""

    bins: int
    binners: Sequence[Binner]
    """By region."""
    class_binners: Sequence[Binner] = ()
    """By region, for the variable of the purities."""
    classes: int = 1

    def __call__(self, chunk: Selections) -> Uncorrected:
        central = [
            row for region, pairs in enumerate(chunk.pairs) for row in self._rows(region, pairs)
        ]
        shifted = [self._rows(0, version) for version in chunk.pairs[0].shifted]
        size = len(self.binners) * self.classes * self.bins
        return Uncorrected(sums=CellSums.fill(central, shifted, size))

    def _rows(self, region: int, pairs: Pairs) -> list[CellRows]:
        binned = [(shown, bins) for shown, [bins] in [self.binners[region](pairs)]]
        if (triggers := pairs.triggers) is not None:
            binned.append((triggers, np.full(len(triggers), self.bins - 1)))
        rows = []
        for item, bins in binned:
            cells = (region * self.classes + self._classes(region, item)) * self.bins + bins
            rows.append(
                CellRows(item.event, item.weight, item.varied, np.where(bins < 0, -1, cells))
            )
        return rows

    def _classes(self, region: int, pairs: Pairs) -> Ints | int:
        if not self.class_binners:
            return 0
        binner = self.class_binners[region]
        _, [bins] = binner(pairs)
        if len(bins) and not (bins.min() > 0 and bins.max() <= self.classes):
            [[axis]] = binner.axes
            raise InputError(
                f"the purities' bins, from {axis.edges[0]:g} to {axis.edges[-1]:g} in {axis.name}, "
                "do not hold all selected data. Widen them"
            )
        return bins - 1

    def count(self, sides: Sequence[Side], runner: Runner, label: str) -> Counted:
        found, flows, provenance = sum_over_sides(self, sides, runner, label)
        return Counted(found["sums"], sides[0].sources[0].origin.variations, flows[0], provenance)


class Subtraction(NamedTuple):
    """The data in the bins of a `CellLayout`, and the background that they hold."""

    data: Floats
    background: Floats
    by_cells: Floats
    """The derivatives of data − background, by the cells of the `DataCounter`."""
    by_purity: Floats
    """How data − background changes if every purity rises by its error."""


def subtract(
    counter: DataCounter, total: Floats, purity: Purity | None, own_bins: Ints
) -> Subtraction:
    """`own_bins` has for each bin the nearest that is no flow bin, counted among those."""
    bins, classes = counter.bins, counter.classes
    selected, *control = total.reshape(-1, classes, bins)
    by_cells = np.zeros((bins, 1 + len(control), classes, bins))
    by_cells[:, 0] = np.eye(bins)[:, np.newaxis]
    data, nothing = selected.sum(axis=0), np.zeros(bins)
    if purity is None:
        return Subtraction(data, nothing, by_cells.reshape(bins, -1), nothing)
    values, errors = (item[:, np.newaxis] for item in purity.arrays)
    if len(values) > classes:  # one for each measured bin
        values, errors = values[own_bins].T, errors[own_bins].T
    estimate = selected
    by_cells[:, 0] *= np.broadcast_to(values, selected.shape) if not control else 1
    for shape in control:
        # The false triggers, or false pairs, have the control region's pairs for each.
        counted = (np.arange(bins) == bins - 1) == purity.counts_triggers
        here, there = (
            region[:, counted].sum(axis=1, keepdims=True) for region in (selected, shape)
        )
        if (lacking := (here > 0) & (there <= 0) & (values < 1)).any():
            raise InputError(
                f"the control region is empty for the purity number {lacking.argmax() + 1}. Widen "
                "the region, or that purity's bin"
            )
        there = np.where(there > 0, there, np.inf)
        estimate, ratio = shape * here / there, (1 - values) * here / there
        per_count = ((1 - values) * shape / there).T[..., np.newaxis] * counted
        by_cells[:, 0] -= per_count
        by_cells[:, 1] = per_count * (here / there) - np.eye(bins)[:, np.newaxis] * ratio
    background = ((1 - values) * estimate).sum(axis=0)
    return Subtraction(
        data, background, by_cells.reshape(bins, -1), (errors * estimate).sum(axis=0)
    )
