"""Regroups the pairs of consecutive chunks into portions of a handy size.

A result has all its bins however few pairs it holds, and making one takes memory for each pair.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from partonic.numeric import Columns
from partonic.selection.pairs import Pairs


def in_portions(chunks: Iterable[tuple[Pairs, int]], size: int) -> Iterator[Pairs]:
    """From each chunk's pairs and its number of entries. Portions hold whole events."""
    waiting: list[tuple[Pairs, int]] = []
    for chunk in chunks:
        waiting.append(chunk)
        if sum(len(pairs) for pairs, _ in waiting) >= size:
            yield from _divided(_joined(waiting), size)
            waiting = []
    if waiting:
        yield _joined(waiting)


def _joined(chunks: list[tuple[Pairs, int]]) -> Pairs:
    """As if the chunks had been one, except that event numbers may skip some."""
    parts, entries = zip(*chunks, strict=True)
    if len(chunks) == 1:
        return chunks[0][0]
    shifted = list(zip(parts, np.cumsum([0, *entries[:-1]]), strict=True))

    def join(columns: list[Columns]) -> Columns:
        return {name: np.concatenate([own[name] for own in columns]) for name in columns[0]}

    return Pairs(
        np.concatenate([part.entry + shift for part, shift in shifted]),
        np.concatenate([part.event + shift for part, shift in shifted]),
        np.concatenate([part.weight for part in parts]),
        join([part.indices for part in parts]),
        join([part.observables for part in parts]),
        join([part.truth for part in parts]),
        join([part.varied_weights for part in parts]),
        join([part.variables for part in parts]),
    )


def _divided(pairs: Pairs, size: int) -> Iterator[Pairs]:
    count = len(pairs) // size
    events = pairs.event[np.arange(count) * len(pairs) // count]
    starts = dict.fromkeys(pairs.event.searchsorted(events).tolist())
    return (pairs[start:stop] for start, stop in pairwise([*starts, len(pairs)]))
