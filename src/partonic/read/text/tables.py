"""A text file of events as a table, in chunks that can be read in any order.

A first pass cuts the text into chunks of whole entries and notes where each lies. Compressed text
can only be read forwards, so each process keeps one stream per file, and its latest few chunks.
"""

import hashlib
import os
import re
import threading
import weakref
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import NamedTuple
from uuid import uuid4

import awkward as ak

from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.read.paths import anchored
from partonic.read.table import Reader
from partonic.read.text.streams import is_compressed, reading, stream_of

CHUNK_BYTES = 2_000_000
MAX_EVENT_BYTES = 250_000_000
KEPT_CHUNKS = 8 + (os.cpu_count() or 1)

Parsed = Callable[[str], ak.Array]
"""One chunk's columns by name."""
Parser = Callable[[bytes, int], Parsed]
"""Takes a chunk and the number of its first entry. It must pickle."""


class TextChunk(NamedTuple):
    offset: int
    size: int
    checksum: int
    first_entry: int


class Scan:
    """The first pass over a file: its header, then its chunks. Use it in a `with` block."""

    def __init__(self, path: str, *, needs_closing: bool = True) -> None:
        self.path, self._needs_closing = path, needs_closing
        self.chunks: list[TextChunk] = []
        self.entries = 0
        self._buffer, self._offset = b"", 0
        self._resources = ExitStack()

    def __enter__(self) -> Scan:
        with reading(self.path), ExitStack() as resources:
            self._stream = stream_of(self.path, resources)
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def header(self, end: re.Pattern[bytes], closing: bytes) -> bytes:
        """The text up to the end of the first match."""
        while not (match := end.search(self._buffer)):
            if not self._extend():
                raise self._cut_short(closing)
        return self._take(match.end())

    def texts(self, cut: Callable[[bytes], int], closing: bytes, event: bytes) -> Iterator[bytes]:
        """The chunks up to the `closing` text. Tell each one's entries to `count`.

        `cut` gives the length of the whole entries in a text, and `event` begins an entry.
        """
        while (end := self._buffer.find(closing)) < 0:
            if length := cut(self._buffer):
                yield self._chunk(length)
            if not self._extend():
                # The parser refuses an event that lacks whole lines.
                if self._needs_closing or self._buffer.rstrip(b" \t")[-1:] not in b"\n":
                    raise self._cut_short(closing)
                yield self._chunk(len(self._buffer))
                return
        yield self._chunk(end)
        rest = self._buffer
        # To the very end, which also verifies the compression's checksum.
        while event not in rest and (more := self._read(CHUNK_BYTES)):
            rest = rest[-len(event) :] + more
        if event in rest:
            raise InputError(
                f"{self.path}: has further events after {closing.decode()}, as if files had been "
                "joined. Give the original files"
            )

    def count(self, entries: int) -> None:
        if not entries and len(self.chunks) > 1:
            self.chunks.pop()
        self.entries += entries

    def table(
        self, columns: Collection[str], parser: Parser, event_starts: Collection[int]
    ) -> TextTable:
        # Saved results know their inputs by this digest, so its text must never change.
        line = "Block(offset={}, size={}, checksum={}, first_entry={})"
        listed = ", ".join(line.format(*chunk) for chunk in self.chunks)
        uuid = hashlib.sha256(f"[{listed}]".encode()).hexdigest()[:32]
        origin = Origin(name=self.path, uuid=uuid, entries=self.entries)
        starts = frozenset({0, *event_starts, self.entries})
        return TextTable(
            origin, anchored(self.path), tuple(columns), tuple(self.chunks), parser, starts
        )

    def _chunk(self, length: int) -> bytes:
        offset, text = self._offset, self._take(length)
        self.chunks.append(TextChunk(offset, length, zlib.crc32(text), self.entries))
        return text

    def _take(self, length: int) -> bytes:
        text, self._buffer = self._buffer[:length], self._buffer[length:]
        self._offset += length
        return text

    def _read(self, size: int) -> bytes:
        with reading(self.path):
            return self._stream.read(size)

    def _extend(self) -> bool:
        if len(self._buffer) > MAX_EVENT_BYTES:
            raise InputError(
                f"{self.path}: the text at entry {self.entries} runs for over "
                f"{MAX_EVENT_BYTES:,} bytes without ending an event. Check that it is undamaged"
            )
        more = self._read(max(CHUNK_BYTES, len(self._buffer)))
        self._buffer += more
        return bool(more)

    def _cut_short(self, closing: bytes) -> InputError:
        cure = ". If it holds all events, set checks.closing_line = false under [input]"
        fault = f"it lacks the closing line {closing.decode()}"
        return InputError(
            f"{self.path}: the file is cut short after {self.entries:,} entries, since "
            f"{fault if self._needs_closing else 'it ends within an event'}. Copy it or make it "
            f"again{cure * self._needs_closing}"
        )


@dataclass(frozen=True, eq=False)
class TextTable:
    """It holds no open file, so any worker can read from it."""

    origin: Origin
    path: str
    columns: tuple[str, ...]
    chunks: tuple[TextChunk, ...]
    parser: Parser
    event_starts: frozenset[int]
    scan: str = field(default_factory=lambda: uuid4().hex)
    """Tells this opening of the file from others, also after pickling."""

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        return sorted({*(chunk.first_entry for chunk in self.chunks), self.origin.entries})

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        parsed = cache(lambda index: _parsed(self, index))

        def read(name: str, start: int, stop: int) -> ak.Array:
            first = bisect_right(self.chunks, start, key=lambda chunk: chunk.first_entry) - 1
            last = bisect_left(self.chunks, stop, key=lambda chunk: chunk.first_entry)
            parts = [parsed(index)(name) for index in range(first, max(last, first + 1))]
            skipped = self.chunks[first].first_entry
            joined = ak.concatenate(parts) if parts[1:] else parts[0]
            return joined[start - skipped : stop - skipped]

        yield read


@lru_cache(maxsize=4)  # a chunk may be asked for in parts
def _parsed(table: TextTable, index: int) -> Parsed:
    origin, chunk = table.origin, table.chunks[index]
    with _CURSORS:
        cursor = _cursor(table.path, table.scan, os.getpid())
    text = cursor.read(table.chunks, index)
    if zlib.crc32(text) != chunk.checksum:
        raise InputError(f"{origin.name}: has changed while it was read. Run again")
    return table.parser(text, chunk.first_entry)


class _Cursor:
    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._kept: dict[int, bytes] = {}
        self._next = 0
        resources = ExitStack()
        weakref.finalize(self, resources.close)
        with reading(path):
            self._stream = stream_of(path, resources)

    def read(self, chunks: Sequence[TextChunk], index: int) -> bytes:
        with self._lock, reading(self._path):
            if index not in self._kept:
                # Threads ask slightly out of order, so the chunks on the way are kept for them.
                nearby = max(index - KEPT_CHUNKS + 1, 0) if is_compressed(self._stream) else index
                first = max(self._next, nearby) if index >= self._next else nearby
                for passed in range(first, index + 1):
                    self._stream.seek(chunks[passed].offset)
                    self._kept[passed] = self._stream.read(chunks[passed].size)
                self._kept = {key: self._kept[key] for key in self._kept if nearby <= key <= index}
                self._next = index + 1
            return self._kept[index]


_CURSORS = threading.Lock()


@lru_cache(maxsize=3)
def _cursor(path: str, scan: str, process: int) -> _Cursor:
    """A file that is opened anew, and a forked process, each need a stream of its own."""
    return _Cursor(path)
