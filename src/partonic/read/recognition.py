"""Tells a file's format from its contents."""

from collections.abc import Callable
from typing import Any

from partonic.errors import InputError, NameMismatch, nearest
from partonic.read.formats import blackhat, delphes, hepmc, lhe, nanoaod
from partonic.read.formats.format import Opened
from partonic.read.paths import Location, is_url
from partonic.read.root.files import tree_names
from partonic.read.root.tables import RootTable
from partonic.read.table import ColumnTable
from partonic.read.text.streams import open_stream

TEXT_FORMATS = (lhe, hepmc)
"""Each has a `SIGNATURE`, which stands near the start of its files, and `open_file`."""
TABLE_FORMATS = (delphes, nanoaod, blackhat)
"""Each has `recognise`, which knows it by a table's columns."""
GRID_KEY = "partonic_grid"
HEAD_BYTES = 16_384


def text_reader(path: str) -> Callable[[str, tuple[float, float], bool], Opened] | None:
    """What opens the file, if it is in one of the text formats."""
    with open_stream(path) as stream:
        head = stream.read(HEAD_BYTES)
    if head.startswith(b"root"):
        return None
    return next((format.open_file for format in TEXT_FORMATS if format.SIGNATURE in head), None)


def open_text(
    location: Location, energies: tuple[float, float], *, needs_closing: bool = True
) -> Opened | None:
    """The `energies` stand in for beams that the file does not state."""
    reader = text_reader(location.path)
    if reader and location.tree:
        raise InputError(f"{location.path}: is text, and has no trees. Remove ':{location.tree}'")
    return reader(location.path, energies, needs_closing) if reader else None


def open_trees(path: str, directory: Any, wanted: str | None) -> list[Opened]:
    """The wanted tree of a ROOT file, or else all of them."""
    if GRID_KEY in directory:
        raise InputError(f"{path}: is a grid, but events are needed. Give the ntuple")
    names = tree_names(directory)
    if not names:
        raise InputError(f"{path}: holds no TTree or RNTuple. Give an ntuple")
    if wanted is not None:
        wanted = wanted.strip("/")
        if wanted.partition(";")[0] not in names:
            raise NameMismatch(f"{path}: has no tree {wanted!r}. {nearest(wanted, names)}")
        names = [wanted]
    return [recognise(RootTable(path, directory, name)) for name in names]


def refuse_several(fitting: list[Opened]) -> None:
    if fitting[1:]:
        path, names = fitting[0].table.origin.name, [item.table.origin.tree for item in fitting]
        choice = f'tree = "{names[0]}" under [input]' if is_url(path) else f"'{path}:{names[0]}'"
        raise InputError(
            f"{path}: several trees fit: {', '.join(names)}. Choose one, as in {choice}"
        )


def recognise(table: ColumnTable) -> Opened:
    """By the columns alone, so that a renamed tree and an array in memory are known too."""
    found = (format.recognise(table) for format in TABLE_FORMATS)
    return next(filter(None, found), Opened(table))
