"""Finds the objects of a ROOT file that was never closed, and so has no list of them.

As ROOT does, it walks the records, which follow each other and each begin with their size.
"""

import logging
import shlex
from functools import lru_cache
from typing import Any, NamedTuple

import uproot

from partonic.errors import InputError
from partonic.read.text.streams import open_stream

log = logging.getLogger(__name__)

_KEY_BYTES = 64  # enough to reach a short class name
_CLASSES_KEY = "StreamerInfo"


class _Records(NamedTuple):
    others: list[tuple[int, int]]
    """Where each record but the baskets begins and ends."""
    basket_bytes: int


def recover(path: str, file: Any) -> Any:
    """The top directory, with the objects that were saved in it."""
    records = _walk(path, file.hex_uuid, file.fBEGIN, file.source.num_bytes)
    # uproot has no public way to be told what closing the file would have recorded.
    file._fEND = file.source.num_bytes
    directory = file.root_directory
    for start, stop in records.others:
        cursor = uproot.source.cursor.Cursor(start)
        key = uproot.reading.ReadOnlyKey(
            file.chunk(start, stop), cursor, {}, file, directory, read_strings=True
        )
        if (key.fClassName, key.fName) == ("TList", _CLASSES_KEY):
            file._fSeekInfo = start
        elif key.fSeekPdir == file.fBEGIN and key.fClassName not in ("TFile", "RBlob"):
            directory._keys_lookup.setdefault(key.fName, []).append(len(directory._keys))
            directory._keys.append(key)
    _check_complete(path, directory, records.basket_bytes)
    _warn(path, file.hex_uuid)
    return directory


@lru_cache(maxsize=16)  # a file may be opened again for every chunk
def _walk(path: str, uuid: str, start: int, size: int) -> _Records:
    others, basket_bytes = [], 0
    with open_stream(path) as stream:
        while start < size:
            stream.seek(start)
            key = stream.read(_KEY_BYTES)
            length = int.from_bytes(key[:4], signed=True)  # negative for a gap
            if length == 0 or start + length > size:
                break
            name = 34 if int.from_bytes(key[4:6]) > 1000 else 26  # after long or short positions
            if length > 0 and key.startswith(b"\x07TBasket", name):
                basket_bytes += length
            elif length > 0:
                others.append((start, start + length))
            start += abs(length)
    return _Records(others, basket_bytes)


def _check_complete(path: str, directory: Any, basket_bytes: int) -> None:
    """A job that died has lost events, which weights that add up to a cross section would miss."""
    classes = directory.classnames(recursive=False, cycle=False)
    trees = [directory[name] for name, kind in classes.items() if kind.startswith(("TTree", "TNt"))]
    if not trees and "ROOT::RNTuple" not in classes.values():
        raise InputError(
            f"{path}: was never closed, and no tree was saved in its top folder. If its job is "
            "still running, wait for it; otherwise make the file again"
        )
    if basket_bytes > sum(tree.member("fZipBytes") for tree in trees):
        saved = ", ".join(f"{tree.num_entries:,} entries of {tree.name!r}" for tree in trees)
        raise InputError(
            f"{path}: was never closed, and has lost what its job wrote after saving {saved}. "
            "Make the file again or, if no weight assumes the whole job's events, keep those "
            f"entries with ROOT: hadd mended.root {shlex.quote(path)}"
        )


@lru_cache(maxsize=1024)  # once for each file
def _warn(path: str, uuid: str) -> None:
    log.warning(f"{path}: was never closed, so it is read as last saved. Check that its job ended")
