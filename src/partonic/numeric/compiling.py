"""Compiles loops with numba, and keeps them on disk wherever that is possible."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

log = logging.getLogger(__name__)

# About what all compiled loops take together.
CACHE_BYTES = 2**21


class _LoopCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import its whole compiler and SciPy, which takes a quarter of a short
        command's time. A loop that is already compiled needs only the runtime."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


def compile_loop(function: Callable[..., Any], **options: Any) -> Any:
    loop = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Our loops take no other package's types. numba would import those packages before its first
    # call, outside its own lock, where threads can deadlock. To compile, it imports them within.
    loop._compilation_chain_init_hook = lambda: None
    # numba caches beside the source or, if that is read-only, in the user's cache folder. It
    # raises if neither is writable.
    with suppress(RuntimeError):
        stored = _LoopCache(function)
        if _has_room(Path(stored.cache_path)):
            loop._cache = stored
            return loop
    _warn_of_no_cache()
    return loop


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
