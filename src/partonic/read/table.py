"""What a file format must offer to be read as events: named columns over entries."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any, Protocol

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.events.layout import Origin
from partonic.numeric import Ints

PROBED_ENTRIES = 100
"""How many entries are looked at to tell what a table holds."""

Reader = Callable[[str, int, int], ak.Array]
"""Reads one column between two entries."""


class ColumnTable(Protocol):
    @property
    def origin(self) -> Origin: ...

    @property
    def columns(self) -> Collection[str]: ...

    @property
    def event_starts(self) -> Collection[int]:
        """Entries known to begin an event of the column `event`, which spares looking around."""

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        """Entries at which chunks of these columns best begin and end, from 0 to the last."""

    def reader(self) -> AbstractContextManager[Reader]: ...


def as_array(numbers: NDArray[Any], offsets: Ints | None = None) -> ak.Array:
    """A column around these buffers, without the overhead of awkward's functions."""
    content = ak.contents.NumpyArray(np.ascontiguousarray(numbers))
    if offsets is None:
        return ak.Array(content)
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets), content))


def lists_among(table: ColumnTable, columns: Collection[str]) -> set[str]:
    """The columns that hold a list of numbers per entry."""
    if not columns:
        return set()
    with table.reader() as read:
        return {name for name in columns if read(name, 0, 0).ndim > 1}


def holds_numbers(table: ColumnTable, column: str) -> bool:
    """Whether it holds one plain number per entry."""
    with table.reader() as read:
        return isinstance(read(column, 0, 0).type.content, ak.types.NumpyType)


def first_values(table: ColumnTable, column: str, entries: int) -> ak.Array:
    """Those of the first entries, with any lists flattened."""
    with table.reader() as read:
        return ak.ravel(read(column, 0, min(table.origin.entries, entries)))


def same_lengths(table: ColumnTable, first: str, second: str) -> bool:
    """Whether both columns hold lists, of equal lengths in the first entries."""
    entries = min(table.origin.entries, PROBED_ENTRIES)
    with table.reader() as read:
        one, other = (read(name, 0, entries) for name in (first, second))
    return min(one.ndim, other.ndim) > 1 and bool(ak.all(ak.num(one) == ak.num(other)))


def holds_among_others(table: ColumnTable, column: str, wanted: Collection[int]) -> bool:
    """Whether it holds whole numbers, some of which are wanted and some not."""
    has_wanted = has_others = False
    for (array,) in sweep(table, [column]):
        values = np.asarray(ak.to_numpy(ak.drop_none(ak.ravel(array))))
        if values.dtype.kind not in "biuf" or (values != np.rint(values.astype(float))).any():
            return False
        is_wanted = np.isin(values, list(wanted))
        has_wanted |= bool(is_wanted.any())
        has_others |= not is_wanted.all()
        if has_wanted and has_others:
            return True
    return False


def sweep(table: ColumnTable, columns: Sequence[str]) -> Iterator[list[ak.Array]]:
    """The columns of the whole table, chunk by chunk."""
    for start, stop in pairwise(table.boundaries(columns)):
        with table.reader() as read:
            arrays = [read(name, start, stop) for name in columns]
        yield arrays


def sum_of(table: ColumnTable, column: str) -> float:
    chunks = (ak.to_numpy(ak.ravel(values)) for (values,) in sweep(table, [column]))
    # Values that are not finite are refused, or skipped, when their entries are read.
    return math.fsum(values[np.isfinite(values)].sum(dtype=np.float64) for values in chunks)
