"""Training pairs with what each member of the variations changes in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.description import Analysis
from partonic.analysis.variations import Group
from partonic.numeric import AnyFloats, Floats, Ints, Keys
from partonic.reconstruct.sampling import Batch
from partonic.selection.pairs import Pairs

# A sample keeps fewer pairs if they would hold more changes than this, but not fewer than the next.
MAX_CHANGES = 20_000_000
LEAST_PAIRS = 50_000
# Changes of more weights than this are kept in single precision. Even where weights cancel, as at
# NLO, that moves a shift by only about 1e-5 of itself.
FEW_MEMBERS = 16


@dataclass(frozen=True)
class VariedBatch(Batch):
    groups: tuple[Group, ...]
    unit: Floats
    """Each pair's largest change of weight, since a weight may be too small for a float32."""
    reweighting: AnyFloats
    """By pair and member, the change of the weight in that unit."""
    steps: NDArray[np.float32]
    """By pair, member that shifts momenta, and observable: the observable's change."""

    @classmethod
    def of(cls, pairs: Pairs, keys: Keys, analysis: Analysis) -> Self:
        X, weight = pairs.X(analysis), pairs.weight
        changes = np.column_stack([pairs.varied, *(item.weight for item in pairs.moved)])
        changes -= weight[:, np.newaxis]
        unit = np.maximum(changes.max(axis=1), -changes.min(axis=1))
        changes /= np.where(unit > 0, unit, 1)[:, np.newaxis]
        steps = np.empty((len(X), len(pairs.moved), X.shape[1]), np.float32)
        for member, moved in enumerate(pairs.moved):
            steps[:, member] = moved.X(analysis) - X
        stored = changes.astype(np.float32) if changes.shape[1] > FEW_MEMBERS else changes
        return cls(keys, X, pairs.y, weight, pairs.variations, unit, stored, steps)

    @property
    def capacity(self) -> int:
        width = self.reweighting.shape[1] + self.steps.shape[1] * self.steps.shape[2]
        return min(super().capacity, max(MAX_CHANGES // width, LEAST_PAIRS))

    def weight_changes(self, rows: Ints) -> Floats:
        return np.asarray(self.reweighting[rows] * self.unit[rows, np.newaxis])
