"""Outputs appear whole or not at all, and never replace an input."""

import errno
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uproot

from partonic.errors import InputError

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Written:
    """A result that consists of files. A subclass adds its counts."""

    paths: list[Path]

    def summary(self) -> dict[str, Any]:
        counts = {name: value for name, value in vars(self).items() if name != "paths"}
        return counts | {"outputs": [str(path) for path in self.paths]}


@contextmanager
def staged(
    outputs: Sequence[Path], *, force: bool, inputs: Iterable[PathLike] = ()
) -> Iterator[dict[Path, Path]]:
    """Give a temporary path for each output, and move them all into place on success."""
    created: list[Path] = []
    temporary: dict[Path, Path] = {}
    try:
        protected = {_identity(Path(path)) for path in inputs if Path(path).is_file()}
        for path in outputs:
            _check(path, protected, force=force)
        for path in outputs:
            for folder in reversed(path.absolute().parents):
                if not folder.exists():
                    folder.mkdir()
                    created.append(folder)
            temporary[path] = path.with_name(f".partonic-{uuid.uuid4().hex}.part")
            temporary[path].touch()  # an unwritable folder should fail before the work, not after
        yield temporary
        for path, draft in temporary.items():
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            _check(path, protected, force=force)  # another job may have written it meanwhile
        for path, draft in temporary.items():
            draft.replace(path)
        created.clear()
    except OSError as error:
        if error.errno == errno.ENOMEM or not outputs:  # another place would not help
            raise
        others = ", nor can the other outputs" if outputs[1:] else ""
        raise InputError(
            f"{outputs[0]}: cannot be written{others} ({error.strerror or error}). Choose another "
            "place"
        ) from error
    finally:
        for draft in temporary.values():
            with suppress(OSError):
                draft.unlink()
        for folder in reversed(created):
            with suppress(OSError):
                folder.rmdir()


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _check(path: Path, protected: set[tuple[int, int]], *, force: bool) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path}: is a folder or a device. Give a file's name")
    if _identity(path) in protected:
        raise InputError(f"{path}: is an input, and is never replaced. Choose another output")
    if not force:
        raise InputError(f"{path}: already exists. Choose another output, or add --force")


@contextmanager
def create_root(path: Path) -> Iterator[Any]:
    # An open file, because uproot would read a colon in the path as part of a URL.
    with path.open("w+b") as file, uproot.recreate(file, compression=uproot.ZSTD(1)) as directory:
        yield directory
