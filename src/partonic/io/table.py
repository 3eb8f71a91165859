"""What a file format must offer to be read as events: named columns over entries."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import awkward as ak

from partonic.events import Origin

Reader = Callable[[str, int, int], ak.Array]
"""Reads one column between two entries."""


class ColumnTable(Protocol):
    @property
    def origin(self) -> Origin: ...

    @property
    def columns(self) -> Collection[str]: ...

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        """Entries at which chunks of these columns best begin and end, from 0 to the last."""

    def reader(self) -> AbstractContextManager[Reader]: ...
