"""The state of unfinished trainings, kept so that the same command goes on where it stopped."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from partonic.version import code_digest
from partonic.write.outputs import staged

log = logging.getLogger(__name__)

CODE = code_digest("equinox", "jax", "jaxlib", "numba", "numpy", "optax")


@dataclass
class Checkpoints:
    """Each is named by a digest of all that decides its training, so no other can take it up."""

    folder: Path | None = None
    _used: set[Path] = field(default_factory=set)

    def path(self, description: str, arrays: Sequence[Any]) -> Path | None:
        if self.folder is None:
            return None
        digest = hashlib.sha256((CODE + description).encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
        path = self.folder / f"{digest.hexdigest()[:20]}.npz"
        self._used.add(path)
        return path

    def clear(self) -> None:
        for path in self._used:
            path.unlink(missing_ok=True)
        if self.folder:
            with suppress(OSError):  # another training's checkpoints stay
                self.folder.rmdir()


def save(path: Path, arrays: Sequence[Any]) -> None:
    with staged([path], force=True) as drafts, drafts[path].open("wb") as file:
        np.savez(file, *arrays)


def load(path: Path | None) -> list[NDArray[Any]] | None:
    if path is None or not path.exists():
        return None
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            return list(stored.values())
    except OSError, ValueError, EOFError, BadZipFile:
        log.warning(f"{path}: the checkpoint is damaged, so its training starts again")
        return None
