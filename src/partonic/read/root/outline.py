"""Skims a TTree's metadata for where its baskets lie, and for a signature of its branches' types.

uproot takes 0.4 ms to build each branch, which for a small file is longer than reading its events.
So it interprets only the first tree that has a signature. The layout is the one that uproot's
models of TTree, TBranch and TLeaf read, and the tests compare the two.
"""

import hashlib
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from partonic.read.root.baskets import BasketList

_WORD, _HEAD = struct.Struct(">I"), struct.Struct(">IH")
_COUNTED, _CLASS_TAG, _NEW_CLASS, _IS_REFERENCED = 1 << 30, 1 << 31, 2**32 - 1, 1 << 4
_TAG_OFFSET = 2
# Of each run of numbers, only those that are used: fEntries, fWeight and fNClusterRange;
_TREE = struct.Struct(">q32xd16xI48x")
# fEntryOffsetLen and fWriteBasket; fMaxBaskets and fTotBytes.
_BRANCH, _BRANCH_SIZES = struct.Struct(">8xii8x"), struct.Struct(">4xI20xq8x")
_LEAF_TYPE_BYTES, _ELEMENT_TYPE_BYTES = 14, 18


class _Unknown(Exception):
    """A class or a version that only uproot reads."""


class _Skimmed(NamedTuple):
    has_offsets: bool
    written: int
    room: int
    uncompressed_bytes: int
    arrays: int
    """Where the baskets' sizes, first entries and positions begin, each after a marker byte."""


class Outline:
    def __init__(self, record: bytes, key_size: int) -> None:
        self._record, self._origin = record, key_size + _TAG_OFFSET
        self._branches: dict[str, _Skimmed] = {}
        self._types: list[bytes] = []
        version = self._version(0, 19, 20)
        at = self._after(_HEAD.size, 4)  # the name, and the attributes of lines, fills and markers
        self.entries, self.weight, ranges = _TREE.unpack_from(record, at)
        at = self._after(at + _TREE.size + 2 * (1 + 8 * ranges), version - 19)
        self._skim_branches(at, "")
        self.signature = hashlib.sha256(b"\0".join(self._types)).digest()

    def baskets(self, branch: str) -> BasketList:
        has_offsets, written, room, size, at = self._branches[branch]
        sizes, first_entries, positions = (
            np.frombuffer(self._record, dtype, room, at + offset)
            for dtype, offset in ((">i4", 1), (">i8", 2 + 4 * room), (">i8", 3 + 12 * room))
        )
        return BasketList(written, first_entries, positions, sizes, size, has_offsets)

    def _skim_branches(self, array: int, parent: str) -> None:
        for kind, start in self._objects(array):
            if kind == b"TBranchElement":
                self._version(start, 10)
                start += _HEAD.size
                names_end = self._strings(own := self._after(start), 3)
                self._types.append(self._record[own : names_end + _ELEMENT_TYPE_BYTES])
            elif kind != b"TBranch":
                raise _Unknown
            self._skim_branch(start, parent)

    def _skim_branch(self, start: int, parent: str) -> None:
        record, version = self._record, self._version(start, 12, 13)
        name, name_and_title = self._named(start + _HEAD.size)
        at = self._after(start + _HEAD.size, 2)
        offset_room, written = _BRANCH.unpack_from(record, at)
        at = self._after(at + _BRANCH.size, version - 12)
        room, size = _BRANCH_SIZES.unpack_from(record, at)
        leaves = self._after(children := at + _BRANCH_SIZES.size)
        path, arrays = parent + name.decode(errors="surrogateescape"), self._after(leaves, 2)
        # All that may follow the arrays is an empty name, as the baskets are in this file.
        if path in self._branches or arrays + 3 + 20 * room + 1 != self._after(start):
            raise _Unknown
        self._branches[path] = _Skimmed(offset_room > 0, written, room, size, arrays)
        self._types += [parent.encode(errors="surrogateescape"), name_and_title]
        for kind, leaf in self._objects(leaves):
            self._skim_leaf(kind, leaf + _HEAD.size)
        self._skim_branches(children, f"{path}/")

    def _skim_leaf(self, kind: bytes, base: int) -> None:
        self._version(base, 2)
        counter = (numbers := self._after(base + _HEAD.size)) + _LEAF_TYPE_BYTES
        is_list = any(self._record[counter : counter + _WORD.size])
        stated = self._record[numbers:counter] + bytes([is_list])
        self._types += [kind, self._named(base + _HEAD.size)[1], stated]

    def _objects(self, array: int) -> Iterator[tuple[bytes, int]]:
        """Each class and beginning in a TObjArray. A tag may point to an earlier one."""
        record, at = self._record, self._strings(self._after_base(array + _HEAD.size), 1)
        [count], at = _WORD.unpack_from(record, at), at + 2 * _WORD.size
        for _ in range(count):
            [word], start = _WORD.unpack_from(record, at), at
            if word & _COUNTED:
                at = self._after(at)
            else:
                start, at = word - self._origin, at + _WORD.size
            if start < 0:
                raise _Unknown
            [tag], start = _WORD.unpack_from(record, start + _WORD.size), start + 2 * _WORD.size
            name = start if tag == _NEW_CLASS else (tag ^ _CLASS_TAG) - self._origin + _WORD.size
            end = record.index(0, name)
            yield record[name:end], end + 1 if tag == _NEW_CLASS else start

    def _named(self, at: int) -> tuple[bytes, bytes]:
        """A TNamed's name, and its name and title as they are stored."""
        start = self._after_base(at + _HEAD.size)
        name = self._record[start : self._strings(start, 1)]
        return name[5 if name[0] == 255 else 1 :], self._record[start : self._after(at)]

    def _after_base(self, at: int) -> int:
        """A TObject has a version, a number and some bits, but no count of its bytes."""
        return at + (12 if self._record[at + 9] & _IS_REFERENCED else 10)

    def _after(self, at: int, objects: int = 1) -> int:
        for _ in range(objects):
            [word] = _WORD.unpack_from(self._record, at)
            if not word & _COUNTED:
                raise _Unknown
            at += _WORD.size + (word ^ _COUNTED)
        return at

    def _strings(self, at: int, count: int) -> int:
        """Where they end."""
        for _ in range(count):
            length = self._record[at]
            at += 1 + length if length < 255 else 5 + _WORD.unpack_from(self._record, at + 1)[0]
        return at

    def _version(self, at: int, *known: int) -> int:
        version: int = _HEAD.unpack_from(self._record, at)[1]
        if version not in known:
            raise _Unknown
        return version


def outline_of(directory: Any, name: str) -> Outline | None:
    """None for whatever is unusual or damaged, which uproot then reads or refuses."""
    key, kept = directory.key(name), directory.file.object_cache
    if (label := f"outline of {key.fSeekKey}") not in kept:
        kept[label] = None
        if key.fClassName == "TTree":
            record = key.get_uncompressed_chunk_cursor()[0].raw_data.tobytes()
            with suppress(_Unknown, struct.error, IndexError, ValueError):
                kept[label] = Outline(record, key.fKeylen)
    return kept[label]  # type: ignore[no-any-return]
