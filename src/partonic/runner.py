"""Maps a function over the chunks of some sources, in parallel and in order."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

from partonic.errors import InputError
from partonic.events import Events, Source

Result = TypeVar("Result")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Runner:
    """How a pass over data is run. None of it changes a result beyond rounding."""

    workers: int | None = None
    """Threads to use. By default, one for each core that the process may use."""
    chunk_size: int | None = None
    """Entries per chunk. By default, chunks follow the file's baskets."""
    progress: bool = False
    """Draw a progress bar on standard error."""

    def __post_init__(self) -> None:
        for name, value in (("workers", self.workers), ("chunk_size", self.chunk_size)):
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, not {value}")

    def map(
        self, function: Callable[[Events], Result], sources: Sequence[Source], label: str
    ) -> AbstractContextManager[Iterator[tuple[int, Result]]]:
        """Give each chunk's result, in order, with the position of its source."""
        return self.map_ranges(lambda source, *ends: function(source.read(*ends)), sources, label)

    @contextmanager
    def map_ranges(
        self, function: Callable[[Source, int, int], Result], sources: Sequence[Source], label: str
    ) -> Iterator[Iterator[tuple[int, Result]]]:
        """Only a few chunks are in flight at once, so memory does not grow with the input."""
        workers = self.workers or available_cores()
        bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(stderr=True),
            redirect_stdout=False,
            disable=not self.progress,
        )
        task = bar.add_task(label, total=sum(source.origin.entries for source in sources))

        def process(position: int, start: int, stop: int) -> tuple[int, Result]:
            result = function(sources[position], start, stop)
            bar.advance(task, stop - start)
            return position, result

        def results(pool: ThreadPoolExecutor) -> Iterator[tuple[int, Result]]:
            in_flight: deque[Future[tuple[int, Result]]] = deque()
            for position, source in enumerate(sources):
                for start, stop in source.chunks(self.chunk_size):
                    in_flight.append(pool.submit(process, position, start, stop))
                    if len(in_flight) > 2 * workers:
                        yield in_flight.popleft().result()
            while in_flight:
                yield in_flight.popleft().result()

        # Chunks are the unit of parallel work, so BLAS must not start threads of its own.
        with bar, threadpool_limits(1, "blas"), ThreadPoolExecutor(workers) as pool:
            yield results(pool)

    def sum(
        self, function: Callable[[Events], Result], sources: Sequence[Source], label: str
    ) -> Result:
        """Add the chunks' results."""
        with self.map(function, sources, label) as results:
            _, total = next(results)
            for _, result in results:
                total = add(total, result)
        return total


def add(first: Result, second: Result) -> Result:
    """Add results, and the members of tuples and dicts of results."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return tuple(map(add, first, second))  # type: ignore[return-value]
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: add(first[key], second[key]) for key in first}  # type: ignore[return-value]
    return first + second  # type: ignore[operator, no-any-return]
