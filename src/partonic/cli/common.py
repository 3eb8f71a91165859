"""What commands share: their runner, their inputs and the choice of tables or JSON."""

import ctypes
import re
import sys
from collections.abc import Callable
from typing import Any

import partonic
from partonic.cli.printing import Summary, print_json

# From malloc.h.
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8


def make_runner(
    workers: int | None, scheduler: str | None, chunk_size: int | None = None
) -> "partonic.Runner":
    _keep_freed_memory()
    fork = sys.platform == "linux"
    return partonic.Runner(workers, chunk_size, progress=True, scheduler=scheduler, fork=fork)


def _keep_freed_memory() -> None:
    """Otherwise glibc returns each chunk's buffers to the system, which clears them again."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 1_000_000_000)


def parse_inputs(texts: list[str]) -> list[Any]:
    """Paths stay as they are, and `generate:...` becomes a generator."""
    inputs: list[Any] = []
    for text in texts:
        if match := re.fullmatch(
            r"generate:([\w+]+),n=(\d+(?:\.\d+)?(?:e\d+)?)(?:,seed=(\d+))?", text
        ):
            inputs.append(partonic.Generated(match[1], float(match[2]), int(match[3] or 1)))
        elif text.startswith("generate:"):
            raise partonic.InputError(f"{text}: write it like generate:nlo,n=1e6,seed=1")
        else:
            inputs.append(text)
    return inputs


def show(summary: Summary, as_json: bool, tables: Callable[[Summary], None]) -> None:
    (print_json if as_json else tables)(summary)
