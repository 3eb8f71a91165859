"""Opens ROOT files, and finds their trees."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import uproot

from partonic.errors import InputError
from partonic.read.paths import anchored, is_url
from partonic.read.root.recovery import recover
from partonic.read.text.streams import reading

TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")

_SHARED: ContextVar[tuple[str, Any] | None] = ContextVar("open ROOT file", default=None)


@contextmanager
def open_root(path: str) -> Iterator[Any]:
    """Open a ROOT file. Whatever fails while it is read is reported as that file's fault."""
    if (shared := _SHARED.get()) and shared[0] == anchored(path):
        yield shared[1]
        return
    with blaming(path), _open(path) as file:
        if file.fEND > file.source.num_bytes:
            raise InputError(
                f"{path}: the file is cut short, at {file.source.num_bytes:,} of "
                f"{file.fEND:,} bytes. Copy it or make it again"
            )
        directory = file.root_directory
        yield directory if directory.fSeekKeys else recover(anchored(path), file)


def blaming(path: str) -> AbstractContextManager[None]:
    return reading(path, " as a ROOT file", "a complete, undamaged ROOT file")


@contextmanager
def share_root(path: str) -> Iterator[Any]:
    """Let every `open_root` within use one open file, since a wide tree takes long to open."""
    with open_root(path) as directory:
        token = _SHARED.set((anchored(path), directory))
        try:
            yield directory
        finally:
            _SHARED.reset(token)


def _open(path: str) -> Any:
    # Not uproot.open, which would take a colon in the path for the start of a tree's name.
    try:
        if is_url(path):
            return uproot.ReadOnlyFile(path, array_cache=None)
        return uproot.ReadOnlyFile(Path(path), array_cache=None, handler=uproot.MemmapSource)
    except ValueError as error:
        if not str(error).startswith("not a ROOT file"):
            raise
        raise InputError(
            f"{path}: is not a ROOT file, nor LHE or HepMC text. Give one of those"
        ) from None


def tree_names(directory: Any) -> list[str]:
    classes = directory.classnames(cycle=False)
    return [name for name, classname in classes.items() if classname in TREE_CLASSES]
