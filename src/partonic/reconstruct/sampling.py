"""Pseudo-random keys for events, and the splits and samples that follow from them.

A key depends only on the event's own values. So folds, held-out events and samples are the same
for any chunk size, any split into files and any order of the files.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from partonic.numeric import Bools, Floats, Ints, Keys, starts_of_runs

FOLDS = 16
SAMPLE_PAIRS = 100_000
NO_CUTOFF = np.uint64(2**64 - 1)


def event_keys(X: Floats, y: Floats, event: Ints) -> Keys:
    """For each row, a hash of the first row of its event. An event's rows are adjacent."""
    starts = starts_of_runs(event)
    keys = np.zeros(np.count_nonzero(starts), dtype=np.uint64)
    for column in (*X.T, *y.T):
        # Rounded, so that the last bits of a platform's cosine do not matter.
        keys = _mix(keys + column[starts].astype(np.float32).view(np.uint32))
    return keys.take(np.cumsum(starts) - 1)


def _mix(keys: Keys) -> Keys:
    """The SplitMix64 step (Steele, Lea and Flood, OOPSLA 2014)."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


# Each use takes its own bits of the key: the lowest 24, the next 4, and the highest.
def is_held_out(keys: Keys, fraction: float) -> Bools:
    return np.asarray(keys % np.uint64(2**24) < fraction * 2**24)


def fold_of(keys: Keys) -> Ints:
    return ((keys >> np.uint64(24)) % np.uint64(FOLDS)).astype(np.int64)


@dataclass(frozen=True)
class Sample:
    """The whole events with the lowest keys: a fair sample of bounded size that adds."""

    keys: Keys
    X: Floats
    y: Floats
    weight: Floats
    cutoff: np.uint64 = NO_CUTOFF

    def __add__(self, other: Self) -> Self:
        cutoff = min(self.cutoff, other.cutoff)
        keys = np.concatenate([self.keys, other.keys])
        if len(keys) > SAMPLE_PAIRS:
            cutoff = min(cutoff, np.partition(keys, SAMPLE_PAIRS)[SAMPLE_PAIRS])
        mine, theirs = self.keys < cutoff, other.keys < cutoff
        return type(self)(
            keys[keys < cutoff],
            np.concatenate([self.X[mine], other.X[theirs]]),
            np.concatenate([self.y[mine], other.y[theirs]]),
            np.concatenate([self.weight[mine], other.weight[theirs]]),
            cutoff,
        )

    def trimmed(self) -> Self:
        """Within the size limit even if it was never added to."""
        return self + type(self)(self.keys[:0], self.X[:0], self.y[:0], self.weight[:0])
