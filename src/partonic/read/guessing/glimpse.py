"""A few entries from all over a table, to judge its columns by."""

from collections.abc import Sequence
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.errors import InputError
from partonic.read.table import ColumnTable

PLACES, ENTRIES_PER_PLACE = 8, 100


def spread(count: int) -> list[int]:
    """Evenly spaced positions among `count`, with the first and the last.

    >>> spread(3), spread(71)
    ([0, 1, 2], [0, 10, 20, 30, 40, 50, 60, 70])
    """
    return [round(place) for place in np.linspace(0, count - 1, min(count, PLACES))]


class Glimpse:
    def __init__(self, table: ColumnTable) -> None:
        self.columns, self.is_empty = table.columns, not table.origin.entries
        self._table = table
        self._arrays: dict[str, ak.Array] = {}
        entries = table.origin.entries
        starts = range(0, entries, ENTRIES_PER_PLACE)
        starts_taken = [starts[place] for place in spread(len(starts))] or [0]
        self._ranges = [(start, min(start + ENTRIES_PER_PLACE, entries)) for start in starts_taken]

    def read(self, columns: Sequence[str]) -> list[ak.Array]:
        """Several at once, since a text file is parsed for all its columns together."""
        if new := [name for name in columns if name not in self._arrays]:
            with self._table.reader() as read:
                places = [[read(name, *ends) for name in new] for ends in self._ranges]
            for name, parts in zip(new, zip(*places, strict=True), strict=True):
                self._arrays[name] = ak.concatenate(parts) if parts[1:] else parts[0]
        return [self._arrays[name] for name in columns]

    def numbers(self, column: str) -> ak.Array | None:
        """The column, if it holds a number or a list of numbers per entry."""
        try:
            (array,) = self.read([column])
        except InputError:  # a class that uproot cannot decode is merely no candidate
            return None
        content = array.type.content
        for wrappers in (ak.types.OptionType, (ak.types.ListType, ak.types.RegularType)):
            content = content.content if isinstance(content, wrappers) else content
        is_plain = isinstance(content, ak.types.NumpyType) and not content.parameter("__array__")
        return array if is_plain else None

    def same_shape(self, column: str, other: str) -> bool:
        """Whether both hold one number per entry, or lists of equal lengths."""
        first, second = self.numbers(column), self.numbers(other)
        if first is None or second is None or first.ndim != second.ndim:
            return False
        return first.ndim == 1 or bool(ak.all(ak.num(first) == ak.num(second)))


def flat(array: ak.Array) -> NDArray[Any]:
    return np.asarray(ak.to_numpy(ak.flatten(array, axis=None)))


def are_whole(values: NDArray[Any]) -> bool:
    """By value, since a TNtuple keeps its integers as floats."""
    return values.dtype.kind in "biu" or bool((values == np.round(values)).all())
