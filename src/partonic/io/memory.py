"""An awkward array of records, read like a file."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import awkward as ak

from partonic.events import Origin
from partonic.io.table import Reader

CHUNK_ENTRIES = 100_000


class ArrayTable:
    def __init__(self, array: ak.Array, name: str = "the array") -> None:
        self.origin = Origin(name=name, entries=len(array))
        self._columns: dict[str, ak.Array] = {}
        for field in array.fields:
            # A collection of records reads as NanoAOD stores it: Particle.pt is Particle_pt.
            members = {f"{field}_{member}": array[field, member] for member in array[field].fields}
            self._columns |= members or {field: array[field]}

    @property
    def columns(self) -> Collection[str]:
        return self._columns.keys()

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        return [*range(0, self.origin.entries, CHUNK_ENTRIES), self.origin.entries]

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        yield lambda name, start, stop: self._columns[name][start:stop]
