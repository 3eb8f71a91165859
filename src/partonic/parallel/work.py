"""The unit of work in a pass over data, and how its results add."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from partonic.events.layout import Source

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[Source, int, int], Result]
"""Turns a range of a source's entries into a result. It may run twice, so it changes nothing."""


class Chunk(NamedTuple):
    position: int
    """The source's place among the inputs."""
    source: Source
    start: int
    stop: int

    @property
    def entries(self) -> int:
        return self.stop - self.start


Task = Callable[[list[Chunk]], Result]
"""What a worker does at one go, with consecutive chunks. It may run twice too."""


def bundles(chunks: Iterable[Chunk], most: int) -> Iterator[list[Chunk]]:
    """Consecutive chunks of trees, up to `most` entries in all. Any other chunk stays alone.

    Entries of text or of a generator cost too much each for bundling to pay.
    """
    bundle: list[Chunk] = []
    room = most
    for chunk in chunks:
        size = max(chunk.entries, 1) if chunk.source.origin.tree else most + 1
        if bundle and size > room:
            yield bundle
            bundle, room = [], most
        bundle.append(chunk)
        room -= size
    if bundle:
        yield bundle


@contextmanager
def thread_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """After an error, waiting tasks are dropped. An interruption does not wait for running ones."""
    pool, interrupted = ThreadPoolExecutor(workers), False
    try:
        yield pool
    except BaseException as error:
        interrupted = not isinstance(error, Exception)
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)


def in_order(
    pool: Executor, function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Only a few items are in flight at once, so memory does not grow with the input."""
    in_flight: deque[Future[Result]] = deque()
    for item in items:
        in_flight.append(pool.submit(function, item))
        if len(in_flight) > workers + (workers + 1) // 2:
            yield in_flight.popleft().result()
    while in_flight:
        yield in_flight.popleft().result()


def add(first: Result, second: Result) -> Result:
    """Add results, and the members of tuples and dicts of results."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return tuple(map(add, first, second))  # type: ignore[return-value]
    if isinstance(first, dict) and isinstance(second, dict):
        return type(first)({key: add(first[key], second[key]) for key in first})
    return first + second  # type: ignore[operator, no-any-return]
