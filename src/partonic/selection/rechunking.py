"""Joins and divides consecutive chunks of pairs, so that each has a handy size.

A result has all its bins however few pairs it holds, and making one takes memory for each pair.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from partonic.numeric import Columns, Ints
from partonic.selection.pairs import Pairs


def rechunked(chunks: Iterable[tuple[Pairs, int]], size: int) -> Iterator[Pairs]:
    """From each chunk's pairs and its number of entries. No event is divided."""
    waiting: list[tuple[Pairs, int]] = []
    for chunk in chunks:
        waiting.append(chunk)
        if sum(len(pairs) + len(pairs.triggers or ()) for pairs, _ in waiting) >= size:
            yield from _divided(_joined(waiting), size)
            waiting = []
    if waiting:
        yield _joined(waiting)


def _joined(chunks: list[tuple[Pairs, int]]) -> Pairs:
    """As if the chunks had been one, except that event numbers may skip some."""
    parts, entries = zip(*chunks, strict=True)
    if len(chunks) == 1:
        return chunks[0][0]
    placed = list(zip(parts, np.cumsum([0, *entries[:-1]]), strict=True))

    def join(columns: list[Columns]) -> Columns:
        return {name: np.concatenate([part[name] for part in columns]) for name in columns[0]}

    def join_beside(others: Iterable[Pairs]) -> Pairs:
        return _joined(list(zip(others, entries, strict=True)))

    triggers = [part.triggers for part in parts if part.triggers is not None]
    return Pairs(
        np.concatenate([part.entry + start for part, start in placed]),
        np.concatenate([part.event + start for part, start in placed]),
        np.concatenate([part.weight for part in parts]),
        join([part.indices for part in parts]),
        join([part.observables for part in parts]),
        join([part.truth for part in parts]),
        np.concatenate([part.varied for part in parts]),
        parts[0].variations,
        join([part.variables for part in parts]),
        tuple(map(join_beside, zip(*(part.shifted for part in parts), strict=True))),
        join_beside(triggers) if triggers else None,
        tuple(map(join_beside, zip(*(part.moved for part in parts), strict=True))),
    )


def _divided(pairs: Pairs, size: int) -> Iterator[Pairs]:
    count = max(len(pairs) // size, 1)
    firsts = pairs.event[np.arange(1, count) * len(pairs) // count].tolist()
    for ends in pairwise([0, *dict.fromkeys(firsts), np.iinfo(np.int64).max]):
        yield pairs.of_events(partial(_between, ends=ends))


def _between(event: Ints, ends: tuple[int, int]) -> slice:
    return slice(*event.searchsorted(ends))
