"""Reads plain numeric branches straight from their baskets.

uproot finds the baskets. Reading through it would parse the tree's metadata again for every chunk,
which takes as long as decompressing it. The layout is that of ROOT's io/doc/TFile/datarecord.md.
"""

import lzma
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import awkward as ak
import cramjam
import deflate
import numpy as np
import uproot
import xxhash
import zstandard
from numpy.typing import NDArray

from partonic.numeric import Ints, compiled

Bytes = NDArray[np.uint8]

_KEY_START = struct.Struct(">6xi4xh")  # the sizes of the uncompressed contents and of the key
_KEY_END = struct.Struct(">iix")  # the entries, and where their data end
_BLOCK_HEADER = 9


@dataclass(frozen=True)
class Baskets:
    """Where the baskets of one branch lie."""

    first_entries: Ints
    positions: Ints
    sizes: Ints
    dtype: np.dtype[Any]
    list_header: int | None
    """The bytes before each entry's list, or None for one number per entry."""

    @classmethod
    def of(cls, branch: Any) -> Self | None:
        """None for objects, packed floats and baskets inside the metadata, which uproot reads."""
        item, header = branch.interpretation, None
        if type(item) is uproot.AsJagged:
            item, header = item.content, item.header_bytes
        if type(item) is not uproot.AsDtype or item.from_dtype.kind not in "biuf":
            return None
        count = branch.member("fWriteBasket")
        first_entries, positions, sizes = (
            np.array(branch.member(name), dtype=np.int64)
            for name in ("fBasketEntry", "fBasketSeek", "fBasketBytes")
        )
        no_offsets = header is not None and not branch.member("fEntryOffsetLen")
        if no_offsets or branch.embedded_baskets or not 0 < count < len(first_entries):
            return None
        found = first_entries[: count + 1], positions[:count], sizes[:count]
        whole = found[0][0] == 0 and found[0][-1] == branch.tree.num_entries
        return cls(*found, item.from_dtype, header) if whole else None

    def read(self, descriptor: int, start: int, stop: int) -> ak.Array | None:
        """None if a basket of lists does not store where they begin."""
        first = min(int(self.first_entries.searchsorted(start, "right")), len(self.sizes)) - 1
        last = int(self.first_entries.searchsorted(stop)) if stop > start else first
        ends = self.first_entries[first : last + 1].tolist()
        places = zip(
            self.sizes[first:last].tolist(), self.positions[first:last].tolist(), strict=True
        )
        pieces, lengths = [np.empty(0, np.uint8)], [np.zeros(1, np.int64)]
        width = self.dtype.itemsize
        for place, begin, end in zip(places, ends, ends[1:], strict=False):
            data, offsets = _unpack(os.pread(descriptor, *place), end - begin)
            lower, upper = max(start, begin) - begin, min(stop, end) - begin
            if self.list_header is None:
                if len(data) != (end - begin) * width:
                    raise ValueError("a basket's size does not match its entries")
                pieces.append(data[lower * width : upper * width])
            elif offsets is None:
                return None
            else:
                pieces.append(data[offsets[lower] : offsets[upper]])
                lengths.append(offsets[lower + 1 : upper + 1] - offsets[lower:upper])
        native = self.dtype.newbyteorder("=")
        if self.list_header is None:
            return ak.Array(ak.contents.NumpyArray(self._numbers(pieces, native)))
        bounds = np.concatenate(lengths)
        if not _accumulate(bounds, self.list_header, width):
            raise ValueError("a basket's lists do not hold whole numbers")
        if self.list_header:
            pieces = [_without_headers(np.concatenate(pieces), bounds * width, self.list_header)]
        content = ak.contents.NumpyArray(self._numbers(pieces, native))
        return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(bounds), content))

    def _numbers(self, pieces: list[Bytes], native: np.dtype[Any]) -> NDArray[Any]:
        return np.concatenate([piece.view(self.dtype) for piece in pieces], dtype=native)


def _unpack(record: bytes, entries: int) -> tuple[Bytes, Ints | None]:
    """A basket's data, and where each entry begins and the last ends."""
    size, key = _KEY_START.unpack_from(record)
    stored, end = _KEY_END.unpack_from(record, key - _KEY_END.size)
    body = memoryview(record)[key:]
    contents = np.frombuffer(body if len(body) == size else _decompress(body), np.uint8)
    if stored != entries or len(contents) != size or not key <= end <= key + size:
        raise ValueError("a basket does not match its branch")
    if end - key == size:
        return contents, None
    offsets = np.subtract(contents[end - key + 4 :].view(">i4")[: entries + 1], key, dtype=np.int64)
    offsets[entries] = end - key
    if offsets[0] != 0:
        raise ValueError("a basket's first entry is misplaced")
    return contents[: end - key], offsets


def _lz4(block: memoryview, size: int) -> Any:
    if xxhash.xxh64(block[8:]).digest() != block[:8]:
        raise ValueError("a basket's checksum fails")
    return cramjam.lz4.decompress_block(block[8:], output_len=size)


_CODECS: dict[bytes, Callable[[memoryview, int], Any]] = {
    b"ZS": zstandard.decompress,
    b"ZL": deflate.zlib_decompress,
    b"L4": _lz4,
    b"XZ": lambda block, _: lzma.decompress(block),
}


def _decompress(body: memoryview) -> Any:
    blocks = []
    while body:
        packed, size = (int.from_bytes(body[at : at + 3], "little") for at in (3, 6))
        blocks.append(_CODECS[bytes(body[:2])](body[_BLOCK_HEADER : _BLOCK_HEADER + packed], size))
        body = body[_BLOCK_HEADER + packed :]
    return blocks[0] if len(blocks) == 1 else b"".join(blocks)


@compiled
def _accumulate(lengths: Ints, header: int, width: int) -> bool:
    """Turns the lists' lengths in bytes, after a leading 0, into offsets in numbers."""
    shift, total, faults = int(np.log2(width)), 0, 0
    for entry in range(1, len(lengths)):
        length = lengths[entry] - header
        faults |= (length < 0) | (length & (width - 1))
        total += length >> shift
        lengths[entry] = total
    return faults == 0


@compiled
def _without_headers(data: Bytes, bounds: Ints, header: int) -> Bytes:
    kept = np.empty(bounds[-1], np.uint8)
    for entry in range(len(bounds) - 1):
        target = kept[bounds[entry] : bounds[entry + 1]]
        source = data[bounds[entry] + (entry + 1) * header :]
        for byte in range(len(target)):
            target[byte] = source[byte]
    return kept
