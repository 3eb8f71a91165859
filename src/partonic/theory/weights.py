"""The weights of one order at a table's nodes."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from partonic.numeric import Bools

type Singles = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class NodeWeights:
    """Terms with 2 → 2 kinematics reach few nodes of a bin, so only those are kept."""

    filled: Bools
    """By node in the scale and in z, whether it has any weight."""
    values: Singles
    """By filled node, node in x1 and in x2, and channel. In pb."""

    @classmethod
    def of_dense(cls, dense: Singles, filled: Bools) -> Self:
        if filled.mean() > 0.8:  # not worth a copy
            return cls(np.ones_like(filled), dense.reshape(-1, *dense.shape[2:]))
        return cls(filled, dense[filled])

    def at_scale(self, node: int) -> Singles:
        """The `values` for one node in the scale, with x1, x2 and the channel as one axis."""
        start = self.filled[:node].sum()
        by_node = self.values.reshape(len(self.values), math.prod(self.values.shape[1:]))
        return by_node[start : start + self.filled[node].sum()]

    def dense(self, chosen: Bools) -> Singles:
        """By node in the scale, `chosen` node in z, x1, x2 and channel."""
        filled = self.filled[:, chosen]
        dense = np.zeros((*filled.shape, *self.values.shape[1:]), np.float32)
        dense[filled] = self.values[np.broadcast_to(chosen, self.filled.shape)[self.filled]]
        return dense

    def combined(self, other: Self, mine: float, theirs: float) -> Self:
        """The sum of the two, each times its factor."""
        filled = self.filled | other.filled
        values = np.zeros((filled.sum(), *self.values.shape[1:]), np.float32)
        for item, factor in ((self, mine), (other, theirs)):
            # One at a time, which needs no further copy of a table.
            for place, plane in zip(np.flatnonzero(item.filled[filled]), item.values, strict=True):
                values[place] += plane * np.float32(factor)
        return type(self)(filled, values)

    def __add__(self, other: Self) -> Self:
        return self.combined(other, 1, 1)
