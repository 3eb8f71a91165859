"""Reads plain numeric branches straight from their baskets.

Reading through uproot would parse the tree's metadata again for every chunk,
which takes as long as decompressing it. The layout is that of ROOT's io/doc/TFile/datarecord.md.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import awkward as ak
import numpy as np
import uproot
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from partonic.numeric import Bytes, Ints, compiled, offsets_of
from partonic.read.root.fetching import expand, fetch, overlapping
from partonic.read.root.packed_floats import Packing
from partonic.read.table import as_array

# Where a key holds the size of the uncompressed contents, and its own.
_SIZE, _KEY_SIZE = 6, 14
# How far before its end it holds the entries, and where their data end.
_ENTRIES, _DATA_END = 9, 5
_MISMATCH = "a basket does not match its branch"
_BROKEN_NUMBERS = "a basket's lists do not hold whole numbers"

_memmove = types.ExternalFunction("memmove", types.intp(types.intp, types.intp, types.intp))


class BasketList(NamedTuple):
    """A branch's baskets as its metadata states them, in arrays that have room to spare."""

    written: int
    first_entries: NDArray[Any]
    positions: NDArray[Any]
    sizes: NDArray[Any]
    uncompressed_bytes: int
    has_offsets: bool

    @classmethod
    def of(cls, branch: Any) -> Self:
        names = ("fWriteBasket", "fBasketEntry", "fBasketSeek", "fBasketBytes", "fTotBytes")
        return cls._make([*map(branch.member, names), branch.member("fEntryOffsetLen") > 0])


class Encoding(NamedTuple):
    """How a branch stores its entries."""

    dtype: np.dtype[Any]
    list_header: int | None
    """The bytes before each entry's list, or None for one number per entry."""
    packing: Packing | None

    @classmethod
    def of(cls, branch: Any) -> Self | None:
        """None for objects, which uproot reads."""
        if packing := Packing.of(branch):
            return cls(np.dtype(np.uint8), packing.list_header, packing)
        item, header = branch.interpretation, None
        if type(item) is uproot.AsJagged:
            item, header = item.content, item.header_bytes
        if type(item) is not uproot.AsDtype or item.from_dtype.kind not in "biuf":
            return None
        return cls(item.from_dtype, header, None)


@dataclass(frozen=True)
class Baskets:
    """Where the baskets of one branch lie."""

    first_entries: Ints
    positions: Ints
    sizes: Ints
    uncompressed_bytes: int
    encoding: Encoding

    @classmethod
    def of(cls, branch: Any) -> Self | None:
        encoding = Encoding.of(branch)
        return encoding and cls.listed(BasketList.of(branch), encoding, branch.tree.num_entries)

    @classmethod
    def listed(cls, stated: BasketList, encoding: Encoding, entries: int) -> Self | None:
        """None unless they hold all of the tree's entries. Others may lie inside the metadata."""
        count, is_list = stated.written, encoding.list_header is not None
        if (is_list and not stated.has_offsets) or not 0 < count < len(stated.first_entries):
            return None
        firsts = stated.first_entries[: count + 1].astype(np.int64)
        positions = stated.positions[:count].astype(np.int64)
        is_whole = firsts[0] == 0 and firsts[-1] == entries and positions.all()
        if not is_whole or (firsts[1:] < firsts[:-1]).any():
            return None
        sizes = stated.sizes[:count].astype(np.int64)
        return cls(firsts, positions, sizes, stated.uncompressed_bytes, encoding)

    def read(self, descriptor: int, start: int, stop: int) -> ak.Array | None:
        """None if a basket of lists does not store where they begin."""
        first, last = overlapping(self.first_entries, start, stop)
        entries, places = self.first_entries[first : last + 1], offsets_of(self.sizes[first:last])
        stored = fetch(descriptor, self.positions[first:last], places)
        bodies, starts, data_sizes, keys = _read_keys(stored, places, entries)
        contents = expand(stored, bodies, places[1:], starts)
        dtype, header, packing = self.encoding
        width, offsets = dtype.itemsize, None
        if header is None:
            row = packing.width if packing else width
            spans = _spans_of_numbers(starts, data_sizes, entries, start, stop, row)
        elif _lack_offsets(contents, starts, data_sizes):
            return None
        else:
            spans, offsets = _spans_of_lists(
                contents, starts, data_sizes, keys, entries, start, stop, header, width
            )
        numbers = _numbers(contents, spans, dtype)
        if packing is None:
            return as_array(numbers, offsets)
        if offsets is not None:
            offsets, left_over = np.divmod(offsets, packing.width)
            if left_over.any():
                raise ValueError(_BROKEN_NUMBERS)
        return packing.unpack(numbers, offsets)


def _numbers(contents: Bytes, spans: Ints, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The numbers in the spans, made where the contents lie, since those are in the cache."""
    kept = contents[: _close_up(contents, spans)]
    if 2 * len(kept) < len(contents):  # a giant basket must not stay in memory
        kept = kept.copy()
    _swap_bytes(kept.view(f"u{dtype.itemsize}"))
    return kept.view(dtype.newbyteorder("="))


@compiled
def _integer(data: Bytes, at: int, width: int) -> int:
    """Big-endian and unsigned."""
    value = 0
    for byte in range(width):
        value = value << 8 | data[np.uint64(at + byte)]
    return value


@compiled
def _read_keys(stored: Bytes, places: Ints, entries: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Per basket: where its body lies, where its contents go, and the sizes of its data and key."""
    count = len(places) - 1
    data_sizes, keys = np.empty(count, np.int64), np.empty(count, np.int64)
    starts = np.zeros(count + 1, np.int64)
    for basket in range(count):
        at, length = places[basket], places[basket + 1] - places[basket]
        key = _integer(stored, at + _KEY_SIZE, 2) if length >= _KEY_SIZE + 2 else 0
        if not _KEY_SIZE + 2 + _ENTRIES <= key <= length:
            raise ValueError(_MISMATCH)
        size, data = (
            _integer(stored, at + _SIZE, 4),
            _integer(stored, at + key - _DATA_END, 4) - key,
        )
        stated = _integer(stored, at + key - _ENTRIES, 4)
        if stated != entries[basket + 1] - entries[basket] or not 0 <= data <= size:
            raise ValueError(_MISMATCH)
        starts[basket + 1], data_sizes[basket], keys[basket] = starts[basket] + size, data, key
    return places[:-1] + keys, starts, data_sizes, keys


@compiled
def _lack_offsets(contents: Bytes, starts: Ints, data_sizes: Ints) -> bool:
    """With ROOT's kGenerateOffsetMap, nothing follows the data, or sizes that begin with a zero."""
    for basket in range(len(data_sizes)):
        table = starts[basket] + data_sizes[basket] + 4
        if table + 4 > starts[basket + 1] or _integer(contents, table, 4) == 0:
            return True
    return False


@compiled
def _spans_of_numbers(
    starts: Ints, data_sizes: Ints, entries: Ints, start: int, stop: int, width: int
) -> Ints:
    """Where the wanted entries begin and end in each basket's contents."""
    spans = np.empty((len(data_sizes), 2), np.int64)
    for basket in range(len(spans)):
        begin, end = entries[basket], entries[basket + 1]
        if data_sizes[basket] != (end - begin) * width:
            raise ValueError("a basket's size does not match its entries")
        spans[basket, 0] = starts[basket] + (max(start, begin) - begin) * width
        spans[basket, 1] = starts[basket] + (min(stop, end) - begin) * width
    return spans


@compiled
def _spans_of_lists(
    contents: Bytes,
    starts: Ints,
    data_sizes: Ints,
    keys: Ints,
    entries: Ints,
    start: int,
    stop: int,
    header: int,
    width: int,
) -> tuple[Ints, Ints]:
    """Where the wanted numbers lie, by basket or else between headers, and the lists' offsets."""
    spans = np.empty((stop - start if header else len(keys), 2), np.int64)
    offsets, shift, faults = np.zeros(stop - start + 1, np.int64), int(np.log2(width)), 0
    for basket in range(len(keys)):
        begin, count = entries[basket], entries[basket + 1] - entries[basket]
        # After the data come a count, and then where each entry begins, counted from the key.
        size, key, table = data_sizes[basket], keys[basket], starts[basket] + data_sizes[basket] + 4
        if table + 4 * count > starts[basket + 1] or (
            count and _integer(contents, table, 4) != key
        ):
            raise ValueError("a basket's first entry is misplaced")
        lower, upper = max(start - begin, 0), min(stop - begin, count)
        first = at = _integer(contents, table + 4 * lower, 4) - key if count else 0
        total = offsets[begin + lower - start]
        for entry in range(lower + 1, upper + 1):
            end = _integer(contents, table + 4 * entry, 4) - key if entry < count else size
            length, row = end - at - header, np.uint64(begin + entry - start)
            faults |= (length < 0) | (length & (width - 1))
            if header:
                spans[row - np.uint64(1), 0] = starts[basket] + at + header
                spans[row - np.uint64(1), 1] = starts[basket] + end
            total, at = total + (length >> shift), end
            offsets[row] = total
        faults |= (first < 0) | (at > size)
        if not header:
            spans[basket, 0], spans[basket, 1] = starts[basket] + first, starts[basket] + at
    if faults:
        raise ValueError(_BROKEN_NUMBERS)
    return spans, offsets


@intrinsic  # type: ignore[untyped-decorator]
def _swapped(_: Any, number: Any) -> Any:
    """The number with its bytes reversed, which numba has no function for."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bswap(arguments[0]) if number.bitwidth > 8 else arguments[0]

    return number(number), build


@compiled
def _swap_bytes(numbers: NDArray[Any]) -> None:
    for index in range(len(numbers)):
        numbers[index] = _swapped(numbers[index])


@compiled
def _close_up(contents: Bytes, spans: Ints) -> int:
    """Moves the spans together at the front, and gives their size."""
    front, filled = np.intp(contents.ctypes.data), 0
    for span in range(len(spans)):
        size = spans[span, 1] - spans[span, 0]
        if spans[span, 0] != filled:
            _memmove(front + filled, front + spans[span, 0], size)
        filled += size
    return filled
