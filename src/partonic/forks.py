"""Maps a function in copies of this process, for work that Python's lock keeps to one thread.

A copy starts at once, and inherits the function. A process with other threads must not be copied.
"""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context, parent_process
from typing import Any

import cloudpickle

from partonic.work import Item, Result, in_order

_inherited: dict[str, Any] = {}


@contextmanager
def forked_map(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Iterator[Result]]:
    """The results in order. The copies exist on entry, so threads may start from then on."""
    workers = min(workers, len(items))
    if workers < 2:
        yield map(function, items)
        return
    pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (function, items))
    try:
        pool.submit(int).result()
        yield map(pickle.loads, in_order(pool, _call, range(len(items)), workers))
    finally:
        pool.shutdown(cancel_futures=True)


def _start(function: Callable[[Any], Any], items: Sequence[Any]) -> None:
    _inherited.update(function=function, items=items)
    # The parent answers these, and then ends its copies.
    for stop in (signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _call(index: int) -> bytes:
    return bytes(cloudpickle.dumps(_inherited["function"](_inherited["items"][index])))
