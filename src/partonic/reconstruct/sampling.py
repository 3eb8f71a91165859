"""Pseudo-random keys for events, and the splits and samples that follow from them.

A key depends only on the event's own values. So folds, held-out events and samples are the same
for any chunk size, any split into files and any order of the files.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from partonic.numeric import Bools, Floats, Ints, Keys, starts_of_runs

FOLDS = 16
SAMPLE_PAIRS = 300_000
NO_CUTOFF = np.uint64(2**64 - 1)


def event_keys(X: Floats, y: Floats, event: Ints) -> Keys:
    """For each row, a hash of the first row of its event. An event's rows are adjacent.

    Only the first observable enters, so that models with further ones split events alike.
    """
    starts = starts_of_runs(event)
    keys = np.zeros(np.count_nonzero(starts), dtype=np.uint64)
    for column in (X[:, 0], *y.T):
        # Rounded, so that the last bits of a platform's cosine do not matter.
        keys = mixed(keys + column[starts].astype(np.float32).view(np.uint32))
    return keys.take(np.cumsum(starts) - 1)


def mixed(keys: Keys) -> Keys:
    """The SplitMix64 step (Steele, Lea and Flood, OOPSLA 2014)."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


# Each use takes its own bits of the key: the lowest 24, the next 4, the next 4, and the highest.
def is_held_out(keys: Keys, fraction: float) -> Bools:
    return np.asarray(keys % np.uint64(2**24) < fraction * 2**24)


@dataclass(frozen=True)
class Batch:
    """Pairs to train on. The rows of an event are adjacent, and share a key."""

    keys: Keys
    X: Floats
    y: Floats
    weights: Floats
    """The weight, and then one column per scale variation."""

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Bools | Ints) -> Batch:
        if rows.dtype == bool and rows.all():
            return self
        return Batch(self.keys[rows], self.X[rows], self.y[rows], self.weights[rows])

    def without_repeats(self) -> Batch:
        """Adjacent copies of a pair become one, so that a copy and a weight of 2 act alike."""
        starts = starts_of_runs(self.keys) | starts_of_runs(self.X) | starts_of_runs(self.y)
        first = np.flatnonzero(starts)
        return replace(self[first], weights=np.add.reduceat(self.weights, first))

    @cached_property
    def weight(self) -> Floats:
        return np.ascontiguousarray(self.weights[:, 0])

    @property
    def event(self) -> Ints:
        return np.cumsum(starts_of_runs(self.keys), dtype=np.int64) - 1

    @property
    def fold(self) -> Ints:
        return ((self.keys >> np.uint64(24)) % np.uint64(FOLDS)).astype(np.int64)

    @property
    def validates(self) -> Bools:
        """The 3 events in 16 that a flexible learner is judged on, and so must not see."""
        return np.asarray((self.keys >> np.uint64(28)) % np.uint64(16) < 3)


@dataclass(frozen=True)
class Reservoir:
    """The whole events with the lowest keys: a fair sample of bounded size that adds."""

    parts: tuple[Batch, ...]
    cutoff: np.uint64 = NO_CUTOFF

    def __add__(self, other: Self) -> Reservoir:
        cutoff = min(self.cutoff, other.cutoff)
        new = tuple(part[part.keys < cutoff] for part in other.parts)
        joined = Reservoir(self.parts + new, cutoff)
        # Trimming copies everything, so it waits until there is much to trim.
        large = sum(map(len, joined.parts)) > 1.5 * SAMPLE_PAIRS or len(joined.parts) > 500
        return joined._trimmed() if large else joined

    def batch(self) -> Batch:
        """In the order of the keys, whatever order the events came in."""
        [batch] = self._trimmed().parts
        return batch[np.argsort(batch.keys, kind="stable")]

    def _trimmed(self) -> Reservoir:
        keys, cutoff = np.concatenate([part.keys for part in self.parts]), self.cutoff
        if len(keys) > SAMPLE_PAIRS:
            cutoff = min(cutoff, np.partition(keys, SAMPLE_PAIRS)[SAMPLE_PAIRS])
        masks = [part.keys < cutoff for part in self.parts]
        # Column by column, so that only one is held twice.
        columns = zip(*((part.X, part.y, part.weights) for part in self.parts), strict=True)
        kept = (
            np.concatenate([values[mask] for values, mask in zip(column, masks, strict=True)])
            for column in columns
        )
        return Reservoir((Batch(keys[keys < cutoff], *kept),), cutoff)
