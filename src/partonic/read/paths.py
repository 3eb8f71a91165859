"""What users type as an input: a path, a glob, a URL, each with an optional `:tree`."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from uproot._util import file_object_path_split

from partonic.errors import InputError, how_to_install, nearest


class Location(NamedTuple):
    path: str
    tree: str | None


def is_url(path: str) -> bool:
    return "://" in path


def anchored(path: str) -> str:
    """A path that means the same to a worker in another folder."""
    return path if is_url(path) else str(Path(path).absolute())


@contextmanager
def reaching(path: str) -> Iterator[None]:
    """Word the failures to get at a file at all."""
    try:
        yield
    except FileNotFoundError as error:
        # fsspec reports every failed request so, and keeps the reason as the cause.
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        raise InputError(f"{path}: no such file{cause}. Check the path") from None
    except ImportError as error:
        raise InputError(
            f"{path}: reading it needs another package ({error}). For http and https, run "
            + how_to_install("remote")
        ) from None


def locate(inputs: Iterable[str | os.PathLike[str]]) -> list[Location]:
    return [location for text in inputs for location in _locate(os.fspath(text))]


def _locate(text: str) -> list[Location]:
    text = text.removeprefix("file://")
    if is_url(text):
        url, tree = file_object_path_split(text)
        return [Location(url, tree or None)]
    head, _, tree = text.rpartition(":")
    # The whole text comes first, since a file's name may hold a colon.
    if paths := matching_files(text):
        return [Location(path, None) for path in paths]
    if head and (paths := matching_files(head)):
        return [Location(path, tree or None) for path in paths]
    path = Path(text).expanduser()
    if path.is_dir():
        raise InputError(f"{text}: is a folder. To read its files, give '{path / '*.root'}'")
    if text.startswith("generate:"):
        raise InputError(
            f"{text}: a file is needed here. Write one with 'partonic generate', or give a "
            "partonic.Generated to a function that takes one"
        )
    neighbours = [other.name for other in path.parent.glob("*.root*")]
    hint = nearest(path.name, neighbours) if neighbours else "Check the path."
    raise InputError(f"{text}: no such file. {hint}")


def matching_files(pattern: str) -> list[str]:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 - Path would rewrite the rest
    if os.path.isfile(pattern):  # noqa: PTH113 - Path raises on a name that is too long
        return [pattern]
    matches = glob.glob(pattern, recursive=True)  # noqa: PTH207 - Path takes no absolute pattern
    return sorted(match for match in matches if not Path(match).is_dir())
