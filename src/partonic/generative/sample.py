"""Weighted rows in memory, whose events stay whole in every split."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import scipy

from partonic.histograms.sums import Sums
from partonic.numeric import Bools, Floats, Ints, starts_of_runs


@dataclass(frozen=True, eq=False)
class Sample:
    values: Floats
    given: Floats
    """What the values are conditional on. Only unfolding has columns here."""
    weight: Floats
    event: Ints
    """Never falls, so the rows of an event are adjacent."""

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, rows: Bools | Ints | slice) -> Sample:
        return Sample(self.values[rows], self.given[rows], self.weight[rows], self.event[rows])

    def __add__(self, other: Self) -> Sample:
        """Both samples' events, as independent ones."""
        return Sample(
            np.concatenate([self.values, other.values]),
            np.concatenate([self.given, other.given]),
            np.concatenate([self.weight, other.weight]),
            np.concatenate([self.event, other.event + self.events]),
        )

    @property
    def events(self) -> int:
        """One more than the last event's number."""
        return int(self.event[-1]) + 1 if len(self) else 0

    @property
    def signed(self) -> bool:
        return bool((self.weight < 0).any())

    @property
    def total(self) -> tuple[float, float]:
        """The sum of the weights, and its error by events."""
        sums = Sums.fill(self.event, self.weight)
        return float(sums.weight), float(np.sqrt(sums.variance))

    @property
    def effective_events(self) -> float:
        total, error = self.total
        return (total / error) ** 2 if error else 0.0

    @property
    def effective_rows(self) -> float:
        """As if the rows were independent, which is how networks and trees train on them."""
        return float(self.weight.sum() ** 2 / (self.weight @ self.weight)) if len(self) else 0.0

    def weighted(self, weight: Floats) -> Self:
        return replace(self, weight=weight)

    def split(self, fraction: float, random: np.random.Generator) -> tuple[Sample, Sample]:
        """The other events, and a random `fraction` of them."""
        chosen = (random.random(self.events) < fraction)[self.event]
        return self[~chosen], self[chosen]

    def merged(self) -> Sample:
        """An event's adjacent equal rows become one, and those without a weight go."""
        starts = starts_of_runs(self.event) | starts_of_runs(np.hstack([self.values, self.given]))
        first = np.flatnonzero(starts)
        merged = self[first].weighted(np.add.reduceat(self.weight, first))
        return merged[merged.weight != 0]

    def at_most(self, rows: int, random: np.random.Generator) -> Sample:
        """Random events, with about this many rows if there are more.

        Heavy events are kept more often and weigh less for it, so that little precision is lost.
        """
        if len(self) <= rows:
            return self
        size = np.abs(np.bincount(self.event, self.weight))[self.event]
        chance = np.minimum(rows * (1 / len(self) + size / size.sum()) / 2, 1)
        return self.weighted(self.weight / chance)[random.random(self.events)[self.event] < chance]

    def repeated(self, draws: int, values: Floats) -> Sample:
        """With each row's draws as the values. They share its weight."""
        given, weight = self.given.repeat(draws, axis=0), self.weight.repeat(draws) / draws
        return Sample(values, given, weight, self.event.repeat(draws))

    def resampled(self, random: np.random.Generator) -> Sample:
        """A bootstrap replica, in which each event counts a Poisson number of times."""
        counts = random.poisson(size=self.events)[self.event]
        return self.weighted(self.weight * counts)[counts > 0]


class Draws(NamedTuple):
    values: Floats
    member: Ints
    """Which model of an ensemble drew each row."""


def quantiles(values: Floats, weight: Floats, levels: Floats) -> Floats:
    """Where the running sum of the weights reaches each level. Signed ones are first evened out."""
    distinct, which = np.unique(values, return_inverse=True)
    running = np.cumsum(np.bincount(which, weight)) / weight.sum()
    reached = scipy.optimize.isotonic_regression(running).x
    return distinct[np.minimum(np.searchsorted(reached, levels), len(distinct) - 1)]
