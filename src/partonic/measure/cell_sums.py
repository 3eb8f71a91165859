"""Sums by events in very many cells, of which each event reaches only a few."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from partonic.histograms.event_sums import member_totals
from partonic.histograms.propagation import Matrix
from partonic.numeric import Floats, Ints


class CellRows(NamedTuple):
    event: Ints
    weight: Floats
    varied: Floats
    """By row and member."""
    cell: Ints
    """−1 leaves a row out."""


@dataclass(frozen=True, eq=False)
class CellSums:
    total: Floats
    products: Matrix
    """The sparse covariance of the totals."""
    members: Floats
    """By cell and member of the variations."""

    @classmethod
    def fill(
        cls,
        parts: Sequence[CellRows],
        shifted: Sequence[Sequence[CellRows]],
        size: int,
        group_of_event: Ints | None = None,
    ) -> Self:
        """`shifted` has the parts again, for each member that selects its own rows.

        With a group of 0 or 1 for each event, the totals and the products have the cells twice.
        """
        event = np.concatenate([part.event for part in parts])
        weight = np.concatenate([part.weight for part in parts])
        cell = np.concatenate([part.cell for part in parts])
        if not (kept := cell >= 0).all():
            event, weight, cell = event[kept], weight[kept], cell[kept]
        width = size if group_of_event is None else 2 * size
        cell = cell if group_of_event is None else cell + size * group_of_event[event]
        members = [
            sum(member_totals(part.varied, part.cell, size) for part in parts),
            *(_totals(version, size) for version in shifted),
        ]
        total = np.bincount(cell, weight, width).astype(np.float64)
        shape = event.max(initial=0) + 1, width
        by_event = sparse.csr_array((weight, (event, cell)), shape=shape)
        return cls(total, (by_event.T @ by_event).tocsr(), np.hstack(members))

    def __add__(self, other: Self) -> Self:
        sums = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(mine + theirs for mine, theirs in sums))


def _totals(parts: Sequence[CellRows], size: int) -> Floats:
    return np.asarray(sum(member_totals(p.weight[:, np.newaxis], p.cell, size) for p in parts))
