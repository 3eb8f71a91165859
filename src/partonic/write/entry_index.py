"""Lets a friend attach to a tree that RDataFrame wrote in several threads.

ROOT marks such a tree with kEntriesReshuffled, and `AddFriend` then takes only a friend that has
an index. Ours leads from each entry's number to the same number. Its second key is the number of
entries, so that friends joined with hadd, whose numbers repeat, match no entry and not wrong ones.
"""

import logging
import struct

import numpy as np
import uproot

from partonic.events.layout import Origin
from partonic.read.root.files import open_root

log = logging.getLogger(__name__)

MAX_ENTRIES = 10_000_000  # an index takes 24 bytes per entry, and is held in memory
_RESHUFFLED = 1 << 19
_BITS = slice(18, 22)  # after the headers of TTree, TNamed and TObject, and the unique ID
_NEW_CLASS = b"\xff\xff\xff\xff"


def index_for(origin: Origin) -> bytes | None:
    """The TTreeIndex that a friend of this input needs, if any, as a tree stores it."""
    if not origin.tree or not _is_reshuffled(origin):
        return None
    if origin.entries > MAX_ENTRIES:
        log.warning(
            f"{origin.name}: was written by several threads and is too long for an index. Before "
            "AddFriend, call ResetBit(TTree::kEntriesReshuffled) on its tree"
        )
        return None
    numbers = np.arange(origin.entries, dtype=">i8").tobytes()
    count = struct.pack(">q", origin.entries)
    named = _counted(struct.pack(">HHIIBB", 1, 1, 0, 0, 0, 0))  # a TNamed without name or title
    base = _counted(b"\0\1" + named)  # TVirtualIndex
    keys, values = b"\x06Entry$\x08Entries$", numbers + count * origin.entries
    index = _counted(b"".join((b"\0\2", base, keys, count, values, numbers)))
    return _counted(_NEW_CLASS + b"TTreeIndex\0" + index)


def _counted(contents: bytes) -> bytes:
    return struct.pack(">I", len(contents) | int(uproot.const.kByteCountMask)) + contents


def _is_reshuffled(origin: Origin) -> bool:
    with open_root(origin.name) as directory:
        key = directory.key(origin.tree)
        if key.fClassName != "TTree":
            return False
        # From its bytes, since a wide tree takes long to parse.
        chunk, _ = key.get_uncompressed_chunk_cursor()
        return bool(int.from_bytes(bytes(chunk.raw_data[_BITS])) & _RESHUFFLED)
