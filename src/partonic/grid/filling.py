"""The sums behind a grid, filled from one chunk's pairs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.variations import Group
from partonic.errors import InputError
from partonic.histograms.bin_sums import BinSums
from partonic.histograms.event_sums import member_totals
from partonic.histograms.nested_sums import Change, map_sums
from partonic.histograms.sums import Sums, bin_index
from partonic.histograms.views import fill_views
from partonic.numeric import Floats, Ints, compiled
from partonic.parallel.work import add
from partonic.selection.pairs import Pairs

MAX_DISTRIBUTION_BINS = 20_000_000
MAX_VIEW_BINS = 10_000_000
MAX_AXES = 20


@dataclass(frozen=True, eq=False)
class GridSums:
    overall: Sums
    """All selected pairs, with the targets as quantities."""
    outside: Sums
    """The pairs that fall in no cell."""
    cells: Sums
    """Quantities: the targets, then the observables."""
    pairs: Ints
    views: dict[tuple[str, ...], Sums]
    """Filled from events, since projecting the cells would give wrong variances."""
    distributions: dict[str, Sums]
    spectra: dict[str, BinSums]
    """The views of one quantity, with their covariances and variations. Not before format 3."""
    varied_cells: BinSums
    """The flat cells, with their variations."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**add(vars(self), vars(other)))

    def map_sums(self, change: Change) -> Self:
        sums = {name: member for name, member in vars(self).items() if name != "pairs"}
        return type(self)(pairs=self.pairs, **map_sums(change, sums))

    def scaled(self, factor: float) -> Self:
        return self.map_sums(lambda sums: sums.scaled(factor))


def view_names(analysis: Analysis, targets: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Every observable and target alone, and every two of the grid's axes and the targets."""
    single = [(name,) for name in (*analysis.observables, *targets)]
    return [*single, *combinations([*(axis.name for axis in analysis.grid_axes), *targets], 2)]


def grid_targets(analysis: Analysis, available: tuple[str, ...]) -> tuple[str, ...]:
    """A grid counts all pairs, so it has no means if only some of them have a truth."""
    return () if analysis.training_cuts else available


def check_size(
    analysis: Analysis,
    targets: tuple[str, ...],
    variations: Sequence[Group],
    *,
    distributions: bool,
) -> None:
    if not analysis.grid_axes:
        raise InputError("the analysis has no grid: give at least one observable its bins")
    if len(analysis.grid_axes) > MAX_AXES:
        raise InputError(f"the grid has over {MAX_AXES} axes. Give fewer observables their bins")
    views = view_names(analysis, targets)
    bins = sum(math.prod(len(analysis.axes[name]) + 2 for name in names) for names in views)
    if bins > MAX_VIEW_BINS:
        raise InputError(
            f"the grid's views would have {bins:,} bins, above the limit of {MAX_VIEW_BINS:,}. "
            "Use fewer bins"
        )
    cells = math.prod(len(axis) for axis in analysis.grid_axes)
    if (bins := cells * sum(group.size for group in variations)) > MAX_DISTRIBUTION_BINS:
        raise InputError(
            f"the cells' variations would have {bins:,} bins, above the limit of "
            f"{MAX_DISTRIBUTION_BINS:,}. Use fewer bins or members"
        )
    bins = cells * sum(len(analysis.axes[name]) + 2 for name in targets)
    if distributions and bins > MAX_DISTRIBUTION_BINS:
        raise InputError(
            f"the cells' distributions would have {bins:,} bins, above the limit of "
            f"{MAX_DISTRIBUTION_BINS:,}. Use fewer bins"
        )


def cell_index(axes: Sequence[Axis], index: Mapping[str, Ints], rows: int) -> Ints:
    """The flat cell of each row from its `bin_index` on every axis, or −1 outside the grid."""
    cell = np.zeros(rows, dtype=np.int64)
    for axis in axes:
        _append_axis(cell, index[axis.name], len(axis))
    return cell


def cells_of(axes: Sequence[Axis], observables: Mapping[str, Floats], rows: int) -> Ints:
    """The `cell_index` of rows whose bins are needed for nothing else."""
    index = {axis.name: bin_index(axis, observables[axis.name]) for axis in axes}
    return cell_index(axes, index, rows)


@compiled
def _append_axis(cell: Ints, index: Ints, bins: int) -> None:
    for row in range(len(cell)):
        inside = (cell[row] >= 0) & (index[row] > 0) & (index[row] <= bins)
        cell[row] = cell[row] * bins + index[row] - 1 if inside else -1


def _binned(pairs: Pairs, analysis: Analysis) -> tuple[dict[str, Floats], dict[str, Ints], Ints]:
    """The targets and observables, each pair's bin in them, and its cell."""
    truth = {name: pairs.truth[name] for name in grid_targets(analysis, tuple(pairs.truth))}
    columns = truth | pairs.observables
    index = {name: bin_index(analysis.axes[name], values) for name, values in columns.items()}
    return columns, index, cell_index(analysis.grid_axes, index, len(pairs))


def fill(pairs: Pairs, analysis: Analysis, *, distributions: bool) -> GridSums:
    event, weight, axes = pairs.event, pairs.weight, analysis.axes
    columns, index, cell = _binned(pairs, analysis)
    truth = {name: values for name, values in columns.items() if name not in pairs.observables}
    shape, inside = tuple(len(axis) for axis in analysis.grid_axes), cell >= 0
    shifted = [(item.weight, *_binned(item, analysis)[1:]) for item in pairs.shifted]

    def distribution(name: str) -> Sums:
        size = len(axes[name]) + 2
        bins = np.where(inside, cell * size + index[name], -1)
        return Sums.fill(event, weight, (), bins, (*shape, size))

    def members(name: str | None, size: int) -> Floats:
        """By bin of a quantity, or by cell."""
        totals = member_totals(pairs.varied, index[name] if name else cell, size)
        others = [
            member_totals(weights[:, np.newaxis], bins[name] if name else cells, size)
            for weights, bins, cells in shifted
        ]
        return np.hstack([totals, *others]) if others else totals

    cells = Sums.fill(event, weight, list(columns.values()), cell, shape)
    views, covariances = fill_views(view_names(analysis, tuple(truth)), axes, index, event, weight)
    return GridSums(
        overall=Sums.fill(event, weight, list(truth.values())),
        outside=Sums.fill(event[~inside], weight[~inside]),
        cells=cells,
        pairs=np.bincount(cell + 1, minlength=math.prod(shape) + 1)[1:].reshape(shape),
        views=views,
        distributions={name: distribution(name) for name in truth if distributions},
        spectra={
            name: BinSums.of_totals(views[name,].weight, matrix, members(name, len(matrix)))
            for name, matrix in covariances.items()
        },
        varied_cells=flat_cells(cells, members(None, math.prod(shape))),
    )


def flat_cells(cells: Sums, members: Floats | None = None) -> BinSums:
    return BinSums.of_totals(cells.weight.ravel(), cells.variance.ravel(), members)
