"""What a generator's full record tells, in whichever format it is kept."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.events.layout import Origin
from partonic.numeric import Floats, Ints, offsets_of
from partonic.read.formats.format import StatedBeams
from partonic.read.table import PROBED_ENTRIES, ColumnTable, Reader, as_array
from partonic.read.text.tables import Parsed

BEAM_STATUS = 4
HARD_STATUS = 23
PARTON_PT = "parton_pt"
PARTICLE_COLUMNS = tuple(f"Particle_{name}" for name in ("pdgId", "status", "px", "py", "pz"))
TEXT_RECORD = {name: name for name in PARTICLE_COLUMNS}
"""The branches of a text format's particle list."""
NOMINAL_NAMES = ("", "default", "nominal", "central", "baseline", "0")
"""With or without the word "weight" after them."""


def nominal_among(weights: Sequence[str]) -> str | None:
    words = {name: name.strip().lower().removesuffix("weight").strip(" _") for name in weights}
    return next((name for name, word in words.items() if name and word in NOMINAL_NAMES), None)


def incoming_channels(ids: NDArray[Any]) -> dict[int, int]:
    """How many events begin with each two partons, in either order. A gluon may be 0."""
    lower, upper = np.sort(np.where(ids == 0, 21, np.abs(ids)).astype(np.int64), axis=1).T
    return counts_of(1000 * lower + upper)


def counts_of(kinds: Ints) -> dict[int, int]:
    return dict(
        zip(*(array.tolist() for array in np.unique(kinds, return_counts=True)), strict=True)
    )


def text_columns(
    counts: Ints, particles: Sequence[NDArray[Any]], numbers: Mapping[str, NDArray[Any]]
) -> dict[str, ak.Array]:
    """A chunk's columns, from the flat `PARTICLE_COLUMNS` and the numbers of each entry."""
    offsets, lists = offsets_of(counts), zip(PARTICLE_COLUMNS, particles, strict=True)
    columns = {name: as_array(values, offsets) for name, values in lists}
    return columns | {name: as_array(values) for name, values in numbers.items()}


def with_named_weights(
    columns: Mapping[str, ak.Array], parse: Callable[[], Mapping[str, Floats]]
) -> Parsed:
    """Events may have hundreds of weights, all parsed when the first is asked for."""
    weights = cache(parse)
    return lambda name: columns[name] if name in columns else as_array(weights()[name])


def hard_parton_pt(counts: Ints, status: Ints, ids: Ints, pt: NDArray[Any]) -> Floats:
    """The pT of the one outgoing hard particle (Pythia's status 23) that is not a photon.

    It is NaN unless there is exactly one, and that is a quark or a gluon.
    """
    recoil = np.flatnonzero((status == HARD_STATUS) & (ids != 22))
    entry = np.searchsorted(np.cumsum(counts), recoil, side="right")
    alone = np.bincount(entry, minlength=len(counts))[entry] == 1
    found = alone & ((np.abs(ids[recoil]) <= 6) | (ids[recoil] == 21))
    values = np.full(len(counts), np.nan)
    values[entry[found]] = pt[recoil[found]]
    return values


def stated_beams(status: ak.Array, ids: ak.Array, pz: ak.Array) -> StatedBeams | None:
    """From one entry's particles. The energy of an ion says nothing of √s per nucleon."""
    beams = sorted(zip(*(item[status == BEAM_STATUS].tolist() for item in (pz, ids)), strict=True))
    if len(beams) != 2 or not beams[0][0] < 0 < beams[1][0]:
        return None
    (backward, second), (forward, first) = beams
    if max(abs(first), abs(second)) > 10_000:
        return None
    return StatedBeams((first, second), (forward, -backward))


def with_truth(
    table: ColumnTable, branches: Mapping[str, str]
) -> tuple[ColumnTable, dict[str, str]]:
    """Add `parton_pt`, and drop x1 and x2 from `branches`, as the first entries warrant."""
    branches = {name: branch for name, branch in branches.items() if branch in table.columns}
    record = [branches.get(f"Particle_{field}", "") for field in ("status", "pdgId", "pt")]
    entries = min(table.origin.entries, PROBED_ENTRIES)
    if all(record) and PARTON_PT not in table.columns:
        extended = WithHardParton(table, tuple(record))
        with extended.reader() as read:
            if not entries or np.isfinite(ak.to_numpy(read(PARTON_PT, 0, entries))).any():
                table = extended
    with table.reader() as read:
        for name in branches.keys() & {"x1", "x2"}:
            # Without PDF information they hold 0 or −1.
            if entries and not ak.any(read(branches[name], 0, entries) > 0):
                del branches[name]
    return table, branches


@dataclass(frozen=True)
class WithHardParton:
    """A table with the further column `parton_pt`."""

    table: ColumnTable
    record: tuple[str, ...]
    """The columns of the particles' status, id and pT."""
    event_starts = ()

    @property
    def origin(self) -> Origin:
        return self.table.origin

    @cached_property
    def columns(self) -> Collection[str]:
        return dict.fromkeys([*self.table.columns, PARTON_PT])

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        needed = [*columns, *self.record] if PARTON_PT in columns else columns
        return self.table.boundaries([name for name in needed if name != PARTON_PT])

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        kept: dict[tuple[str, int, int], ak.Array] = {}
        with self.table.reader() as stored:

            def read(name: str, start: int, stop: int) -> ak.Array:
                if name == PARTON_PT:
                    record = [read(column, start, stop) for column in self.record]
                    flat = (ak.to_numpy(ak.flatten(column)) for column in record)
                    return ak.Array(hard_parton_pt(ak.to_numpy(ak.num(record[0])), *flat))
                if (name, start, stop) not in kept:
                    kept[name, start, stop] = stored(name, start, stop)
                return kept[name, start, stop]

            yield read
