"""A simulation's pairs at both levels in memory: the matched ones, the fakes and the misses."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from partonic.generative.sample import Sample
from partonic.numeric import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class BothLevels:
    values: Floats
    """NaN for a fake."""
    given: Floats
    """NaN for a miss."""
    weight: Floats
    """At detector level, where it may have further factors. It is 0 for a miss."""
    true_weight: Floats
    """0 for a fake. No row has both weights 0."""
    event: Ints

    def __len__(self) -> int:
        return len(self.event)

    def __getitem__(self, rows: Bools | Ints) -> BothLevels:
        columns = self.values, self.given, self.weight, self.true_weight
        values, given, weight, true_weight = (column[rows] for column in columns)
        return BothLevels(values, given, weight, true_weight, self.event[rows])

    @property
    def is_true(self) -> Bools:
        return ~np.isnan(self.values[:, 0])

    @property
    def is_detected(self) -> Bools:
        return np.asarray(self.weight != 0)

    @property
    def matched(self) -> Sample:
        return Sample(self.values, self.given, self.weight, self.event)[
            self.is_true & self.is_detected
        ].merged()

    @property
    def detected(self) -> Sample:
        """With the fakes, and without values, as data are."""
        return Sample(self.values[:, :0], self.given, self.weight, self.event)[self.is_detected]

    @property
    def true(self) -> Sample:
        """With the misses."""
        return Sample(self.values, self.given[:, :0], self.true_weight, self.event)[self.is_true]

    def scaled(self, factors: Floats) -> Self:
        return replace(self, weight=self.weight * factors, true_weight=self.true_weight * factors)

    def split(self, fraction: float, random: np.random.Generator) -> tuple[BothLevels, BothLevels]:
        others, chosen = self._numbered.split(fraction, random)
        return self._like(others), self._like(chosen)

    def at_most(self, rows: int, random: np.random.Generator) -> BothLevels:
        return self._like(self._numbered.at_most(rows, random))

    def resampled(self, random: np.random.Generator) -> BothLevels:
        return self._like(self._numbered.resampled(random))

    @property
    def _numbered(self) -> Sample:
        """Stands in for these rows where events are chosen, so that both levels choose alike."""
        numbers = np.arange(len(self), dtype=np.float64)[:, np.newaxis]
        size = np.maximum(np.abs(self.weight), np.abs(self.true_weight))
        return Sample(numbers, numbers[:, :0], size, self.event)

    def _like(self, numbered: Sample) -> BothLevels:
        chosen = self[numbered.values[:, 0].astype(np.int64)]
        return chosen.scaled(numbered.weight / chosen._numbered.weight)
