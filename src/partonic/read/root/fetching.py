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
from llvmlite.binding import add_symbol
from numba import types
from zstandard import backend_cffi

from partonic.numeric import Bytes, Ints, compiled

_BLOCK_HEADER = 9
_WRONG_SIZE = "a compressed block is damaged, or does not have its stated size"
_ZSTD = int.from_bytes(b"ZS")
_pread = types.ExternalFunction(
    "pread", types.intp(types.intc, types.uintp, types.uintp, types.int64)
)
_per_thread = threading.local()
ffi, libzstd = backend_cffi.ffi, backend_cffi.lib  # type: ignore[attr-defined]


def _address(pointer: Any) -> int:
    return int(ffi.cast("intptr_t", pointer))


# Under a name of our own, since ROOT may have loaded another version of the library.
add_symbol("partonic_zstd", _address(ffi.addressof(libzstd, "ZSTD_decompressDCtx")))
_decompress = types.ExternalFunction("partonic_zstd", types.intp(*[types.intp] * 5))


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
    source, target = stored.data, contents.data
    for codec, begin, end, start, stop in _expand_zstd(_zstd(), stored, contents, blocks).tolist():
        if _CODECS[codec](source[begin:end], target[start:stop]) != stop - start:
            raise ValueError(_WRONG_SIZE)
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


def _zstd() -> int:
    """The address of this thread's decompressor, which costs as much to make as a block does."""
    if not hasattr(_per_thread, "zstd"):
        _per_thread.zstd = ffi.gc(libzstd.ZSTD_createDCtx(), libzstd.ZSTD_freeDCtx)
    if not _per_thread.zstd:
        raise MemoryError
    return _address(_per_thread.zstd)


@compiled
def _expand_zstd(decompressor: int, stored: Bytes, contents: Bytes, blocks: Ints) -> Ints:
    """Gives the blocks of other codecs. From Python, each block would hand over its lock."""
    source, target = np.intp(stored.ctypes.data), np.intp(contents.ctypes.data)
    others, count = np.empty_like(blocks), 0
    for block in range(len(blocks)):
        begin, end, start, stop = blocks[block, 1:]
        if blocks[block, 0] != _ZSTD:
            for column in range(blocks.shape[1]):
                others[count, column] = blocks[block, column]
            count += 1
            continue
        # An error is a negative size.
        size = _decompress(decompressor, target + start, stop - start, source + begin, end - begin)
        if size != stop - start:
            raise ValueError(_WRONG_SIZE)
    return others[:count]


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
    int.from_bytes(b"L4"): _lz4,
    int.from_bytes(b"ZL"): _copying(deflate.zlib_decompress),
    int.from_bytes(b"XZ"): _copying(lambda block, _: lzma.decompress(block)),
}
