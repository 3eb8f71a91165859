"""Keeps glibc from returning each chunk's buffers to the system, which would clear them again."""

import ctypes
from functools import cache

# From malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -3, -4, -8


@cache
def keep_freed_memory(*, own_process: bool) -> None:
    """A Dask worker starts with a setting that trims at 64 kB, and halves our speed.

    Since it may serve others too, it only gets the limits that glibc reaches by itself.
    """
    settings = {M_MMAP_THRESHOLD: 32 * 2**20, M_TRIM_THRESHOLD: 64 * 2**20}
    if own_process:
        settings = {M_ARENA_MAX: 1, M_MMAP_MAX: 0, M_TRIM_THRESHOLD: 1_000_000_000}
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in settings.items():
            mallopt(option, value)
