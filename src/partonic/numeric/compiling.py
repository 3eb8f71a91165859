"""Compiles loops with numba, and loads them from its cache without starting its compiler.

Before numba loads a loop, it imports all that it needs to compile one, with SciPy and the
extensions of every installed package. That is a third of a command's start. Compiling imports them
again by itself, under numba's lock, so threads do not race for them either.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

log = logging.getLogger(__name__)


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # after a full disk, the next start compiles the loop again
            super().save_overload(sig, data)


def compile_loop(function: Callable[..., Any], **options: Any) -> Any:
    loop = numba.njit(nogil=True, error_model="numpy", **options)(function)
    loop._compilation_chain_init_hook = lambda: None
    try:
        # Beside the source or, if that is read-only, in the user's cache folder.
        loop._cache = _Cache(function)
    except RuntimeError:
        _warn_of_no_cache()
    return loop


@cache
def _warn_of_no_cache() -> None:
    log.warning(
        "compiled loops cannot be kept, since neither the install nor the user's cache folder is "
        "writable. For a quicker start, set NUMBA_CACHE_DIR to a folder that is"
    )
