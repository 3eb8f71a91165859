"""Pseudo-random keys for events, and the splits and samples that follow from them.

A key depends only on the event's own values. So folds, held-out events and samples are the same
for any chunk size, any split into files and any order of the files.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from partonic.numeric import Bools, Floats, Ints, Keys, starts_of_runs

FOLDS = 16
SAMPLE_PAIRS = 300_000
COPIED_ROWS = 8192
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
    weight: Floats

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Bools | Ints) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        picked: dict[str, Any] = {name: values[rows] for name, values in self.arrays.items()}
        return replace(self, **picked)

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        """The fields that have a row for each pair."""
        return {name: item for name, item in vars(self).items() if isinstance(item, np.ndarray)}

    @property
    def capacity(self) -> int:
        """How many such pairs a `Reservoir` keeps."""
        return SAMPLE_PAIRS

    def without_repeats(self) -> Self:
        """Adjacent copies of a pair become one, so that a copy and a weight of 2 act alike."""
        starts = starts_of_runs(self.keys) | starts_of_runs(self.X) | starts_of_runs(self.y)
        first = np.flatnonzero(starts)
        return replace(self[first], weight=np.add.reduceat(self.weight, first))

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
class Reservoir[Kind: Batch]:
    """The whole events with the lowest keys: a fair sample of bounded size that adds."""

    parts: tuple[Kind, ...]
    cutoff: np.uint64 = NO_CUTOFF

    def __add__(self, other: Self) -> Reservoir[Kind]:
        cutoff = min(self.cutoff, other.cutoff)
        new = tuple(part[part.keys < cutoff] for part in other.parts)
        joined = Reservoir(self.parts + new, cutoff)
        # Trimming copies everything, so it waits until there is much to trim.
        large = sum(map(len, joined.parts)) > 1.5 * new[0].capacity or len(joined.parts) > 500
        return joined._trimmed() if large else joined

    def batch(self) -> Kind:
        """In the order of the keys, whatever order the events came in."""
        [batch] = self._trimmed().parts
        return batch

    def _trimmed(self) -> Reservoir[Kind]:
        first, cutoff = self.parts[0], self.cutoff
        keys = np.concatenate([part.keys for part in self.parts])
        if len(keys) > first.capacity:
            cutoff = min(cutoff, np.partition(keys, first.capacity)[first.capacity])
        kept = np.flatnonzero(keys < cutoff)
        place = np.full(len(keys), -1)
        place[kept[np.argsort(keys[kept], kind="stable")]] = np.arange(len(kept))
        joined: dict[str, Any] = {
            name: np.empty((len(kept), *values.shape[1:]), values.dtype)
            for name, values in first.arrays.items()
        }
        # Rows go straight to their places, a few at a time, so that there is no third copy.
        for part in self.parts:
            own, place = np.split(place, [len(part)])
            for start in range(0, len(part), COPIED_ROWS):
                rows = start + np.flatnonzero(own[start : start + COPIED_ROWS] >= 0)
                for name, values in part.arrays.items():
                    joined[name][own[rows]] = values[rows]
        return Reservoir((replace(first, **joined),), cutoff)
