"""Awkward arrays, coffea's NanoEvents and pandas data frames, read like a file."""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import awkward as ak

from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.read.table import Reader

CHUNK_ENTRIES = 100_000


def is_frame(item: object) -> bool:
    pandas = sys.modules.get("pandas")  # whoever has a frame has imported it
    return pandas is not None and isinstance(item, pandas.DataFrame)


def table_of(item: Any) -> ArrayTable | FrameTable:
    return ArrayTable(item) if isinstance(item, ak.Array) else FrameTable(item)


class _InMemory:
    origin: Origin
    event_starts = ()

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        return [*range(0, self.origin.entries, CHUNK_ENTRIES), self.origin.entries]


class ArrayTable(_InMemory):
    """Only the columns that are read are touched, so lazy arrays load no others."""

    def __init__(self, array: ak.Array, name: str = "the array") -> None:
        if array.ndim != 1 or not array.fields:
            raise InputError(
                f"{name}: holds {str(array.type.content)[:80]}, but must hold one record per "
                'entry. Give the events, or wrap a collection: awkward.Array({"Particle": ...})'
            )
        self.origin = Origin(name=name, entries=len(array))
        self._array = ak.Array(array.layout)  # without behaviours, which may not pickle
        # A collection of records reads as NanoAOD stores it: Particle_pt, and nParticle.
        self.columns = {"_".join(path): path for path in _paths(array.layout.form)}
        lists = (path[0] for path in self.columns.values() if path[1:] and array[path[0]].ndim == 2)
        self._counters = {f"n{name}": name for name in lists if f"n{name}" not in self.columns}
        self.columns |= {counter: (name,) for counter, name in self._counters.items()}

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        def read(name: str, start: int, stop: int) -> ak.Array:
            values = self._array[self.columns[name]][start:stop]
            return ak.num(values) if name in self._counters else values

        yield read


def _paths(form: Any) -> Iterator[tuple[str, ...]]:
    while form.is_list or form.is_option or form.is_indexed:
        form = form.content
    if not form.is_record:
        yield ()
        return
    for field, content in zip(form.fields, form.contents, strict=True):
        yield from ((field, *rest) for rest in _paths(content))


class FrameTable(_InMemory):
    def __init__(self, frame: Any) -> None:
        self.origin = Origin(name="the data frame", entries=len(frame))
        if frame.index.nlevels > 1 or not frame.columns.is_unique:
            raise InputError(
                "the data frame: must have one row per entry and one column per name. Call "
                "reset_index(), name the column that numbers events `event`, and drop duplicates"
            )
        self.columns = {str(name): name for name in frame.columns}
        self._frame = frame

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        def read(name: str, start: int, stop: int) -> ak.Array:
            column = self._frame[self.columns[name]]
            # With the first row, since an empty column of objects does not show its type.
            values = column.iloc[start : max(stop, start + 1)].to_numpy()
            try:
                array = ak.from_iter(values) if values.dtype == object else ak.from_numpy(values)
            except TypeError, ValueError:
                raise InputError(
                    f"the data frame: column {name!r} holds neither numbers nor lists of numbers. "
                    "Convert it with astype(float)"
                ) from None
            return array[: stop - start]

        yield read
