"""Compiles loops with numba, and keeps them on disk wherever that is possible."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numba

log = logging.getLogger(__name__)

# About what all compiled loops take together.
CACHE_BYTES = 2**21


def compile_loop(function: Callable[..., Any], **options: Any) -> Any:
    jit = partial(numba.njit, nogil=True, error_model="numpy", **options)
    # numba caches beside the source or, if that is read-only, in the user's cache folder. It
    # raises if neither is writable.
    with suppress(RuntimeError):
        loop = jit(cache=True)(function)
        if _has_room(Path(loop.stats.cache_path)):
            return loop
    _warn_of_no_cache()
    return jit()(function)


_room_by_disk: dict[int, bool] = {}


def _has_room(folder: Path) -> bool:
    """Tried beforehand, since a loop that numba cannot save would end the pass that needs it."""
    disk = folder.stat().st_dev
    if disk not in _room_by_disk:
        _room_by_disk[disk] = False
        with suppress(OSError):
            with TemporaryFile(dir=folder) as file:
                file.write(bytes(CACHE_BYTES))
            _room_by_disk[disk] = True
    return _room_by_disk[disk]


@cache
def _warn_of_no_cache() -> None:
    log.warning(
        "compiled loops cannot be kept, since the install and the user's cache folder are "
        "read-only or full. For a quicker start, set NUMBA_CACHE_DIR to a writable folder"
    )
