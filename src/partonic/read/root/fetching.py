"""Fetches and decompresses many of a ROOT file's records at once: baskets, or an RNTuple's pages.

A record is stored as it is, or as blocks that each have a header, as in ROOT's core/zip. The loops
over records are compiled, since a small one takes less time to decompress than to handle in Python.
"""

import lzma
import threading
from collections.abc import Callable
from typing import Any

import cramjam
import deflate
import numpy as np
import xxhash
import zstandard
from numba import types

from partonic.numeric import Bytes, Ints, compiled

_BLOCK_HEADER = 9
_SMALL_BLOCK = 65_536
_ZSTD = int.from_bytes(b"ZS")
_pread = types.ExternalFunction(
    "pread", types.intp(types.intc, types.uintp, types.uintp, types.int64)
)
_per_thread = threading.local()


def overlapping(starts: Ints, start: int, stop: int) -> tuple[int, int]:
    """The first record that holds some of a range, and the one after the last."""
    first = int(starts.searchsorted(start, "right")) - 1
    return first, int(starts.searchsorted(stop)) if stop > start else first


@compiled
def fetch(descriptor: int, positions: Ints, starts: Ints) -> Bytes:
    """The file's bytes from each position, laid end to end at `starts`."""
    for record in range(len(positions)):
        if starts[record + 1] < starts[record]:
            raise ValueError("a record's size is negative")
    stored = np.empty(starts[-1], np.uint8)
    for record in range(len(positions)):
        at, end = starts[record], starts[record + 1]
        while at < end:
            position = positions[record] + at - starts[record]
            count = _pread(descriptor, stored.ctypes.data + np.uintp(at), end - at, position)
            if count == 0:
                raise EOFError
            if count < 0:
                raise OSError("the system failed to read it")
            at += count
    return stored


def expand(stored: Bytes, begins: Ints, ends: Ints, starts: Ints) -> Bytes:
    """The contents of the records between `begins` and `ends`, laid end to end at `starts`."""
    contents, blocks = _blocks(stored, begins, ends, starts)
    source, target, sizes = stored.data, contents.data, blocks[:, 4] - blocks[:, 3]
    if len(blocks) > 1 and (blocks[:, 0] == _ZSTD).all() and sizes.max() <= _SMALL_BLOCK:
        # In one call, or threads would hand over Python's lock for each, which takes far longer.
        frames = [source[begin:end] for begin, end in blocks[:, 1:3].tolist()]
        found = _decompressor().multi_decompress_to_buffer(frames, sizes.data)
        for index, (start, stop) in enumerate(blocks[:, 3:].tolist()):
            target[start:stop] = found[index]
        return contents
    for codec, begin, end, start, stop in blocks.tolist():
        if _CODECS[codec](source[begin:end], target[start:stop]) != stop - start:
            raise ValueError("a compressed block does not have its stated size")
    return contents


@compiled
def _blocks(stored: Bytes, begins: Ints, ends: Ints, starts: Ints) -> tuple[Bytes, Ints]:
    """The contents with the plain records in place, and each block's codec, source and target."""
    blocks, count = np.empty((len(begins), 5), np.int64), 0
    for record in range(len(begins)):
        at, end, start, stop = begins[record], ends[record], starts[record], starts[record + 1]
        if end - at == stop - start and at <= end:
            continue
        while at + _BLOCK_HEADER <= end:
            head = stored[at : at + _BLOCK_HEADER].astype(np.int64)
            packed = head[3] | head[4] << 8 | head[5] << 16
            size = head[6] | head[7] << 8 | head[8] << 16
            if count == len(blocks):
                blocks = np.concatenate((blocks, blocks))
            at += _BLOCK_HEADER
            blocks[count] = head[0] << 8 | head[1], at, at + packed, start, start + size
            at, start, count = at + packed, start + size, count + 1
        if at != end or start != stop:
            raise ValueError("a record's compressed blocks do not add up to it")
    contents = np.empty(starts[-1], np.uint8)
    for record in range(len(begins)):
        source = stored[begins[record] : ends[record]]
        target = contents[starts[record] : starts[record + 1]]
        if len(source) == len(target):
            for byte in range(len(source)):
                target[byte] = source[byte]
    return contents, blocks[:count]


def _decompressor() -> Any:
    """One for each thread, since making it costs as much as a small block does."""
    if not hasattr(_per_thread, "zstd"):
        _per_thread.zstd = zstandard.ZstdDecompressor()
    return _per_thread.zstd


def _zstd(block: memoryview, target: memoryview) -> int:
    reader = _decompressor().stream_reader(block)
    return int(reader.readinto(target) + len(reader.read(1)))


def _lz4(block: memoryview, target: memoryview) -> int:
    if xxhash.xxh64(block[8:]).digest() != block[:8]:
        raise ValueError("a compressed block's checksum fails")
    return cramjam.lz4.decompress_block_into(block[8:], target, output_len=len(target))


def _copying(
    decompress: Callable[[memoryview, int], Any],
) -> Callable[[memoryview, memoryview], int]:
    def into(block: memoryview, target: memoryview) -> int:
        found = decompress(block, len(target))
        target[: len(found)] = found
        return len(found)

    return into


_CODECS = {
    _ZSTD: _zstd,
    int.from_bytes(b"L4"): _lz4,
    int.from_bytes(b"ZL"): _copying(deflate.zlib_decompress),
    int.from_bytes(b"XZ"): _copying(lambda block, _: lzma.decompress(block)),
}
