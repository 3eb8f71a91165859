"""Maps a function over the chunks of some sources, in parallel and in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

from partonic.cluster import Cluster
from partonic.errors import InputError
from partonic.events import Events, Source
from partonic.work import Chunk, Result, Task, Work, add, bundles

BUNDLE_ENTRIES = 300_000
# Enough to keep many workers busy. It must not depend on them, or so would the rounding.
LEAST_BUNDLES = 32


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
    scheduler: Any = None
    """A Dask `Client` or a scheduler's address, to use instead of threads."""

    def __post_init__(self) -> None:
        for name, value in (("workers", self.workers), ("chunk_size", self.chunk_size)):
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, not {value}")
        if self.workers and self.scheduler is not None:
            raise InputError("a cluster has its own workers; give workers or scheduler, not both")

    def map(
        self, function: Callable[[Events], Result], sources: Sequence[Source], label: str
    ) -> AbstractContextManager[Iterator[tuple[int, Result]]]:
        """Give each chunk's result, in order, with the position of its source."""
        return self.map_ranges(
            lambda source, start, stop: function(source.read(start, stop)), sources, label
        )

    @contextmanager
    def map_ranges(
        self, work: Work[Result], sources: Sequence[Source], label: str
    ) -> Iterator[Iterator[tuple[int, Result]]]:
        def task(bundle: list[Chunk]) -> tuple[int, Result]:
            [chunk] = bundle
            return chunk.position, work(chunk.source, chunk.start, chunk.stop)

        with self._start(sources, label) as (executor, chunks):
            yield executor.map(task, ([chunk] for chunk in chunks))

    def sum(
        self, function: Callable[[Events], Result], sources: Sequence[Source], label: str
    ) -> Result:
        """Add the chunks' results."""
        return self.sum_bundles(lambda chunks: reduce(add, map(function, chunks)), sources, label)

    def sum_bundles(
        self, function: Callable[[Iterator[Events]], Result], sources: Sequence[Source], label: str
    ) -> Result:
        """Add results that each stand for a few chunks, which spreads a result's fixed cost."""

        def task(bundle: list[Chunk]) -> Result:
            return function(chunk.source.read(chunk.start, chunk.stop) for chunk in bundle)

        entries = sum(source.origin.entries for source in sources)
        most = 0 if self.chunk_size else min(BUNDLE_ENTRIES, entries // LEAST_BUNDLES)
        with self._start(sources, label) as (executor, chunks):
            return executor.sum(task, bundles(chunks, most))

    @contextmanager
    def _start(
        self, sources: Sequence[Source], label: str
    ) -> Iterator[tuple["Threads | Cluster", Iterator[Chunk]]]:
        bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(stderr=True),
            redirect_stdout=False,
            disable=not self.progress,
        )
        task = bar.add_task(label, total=sum(source.origin.entries for source in sources))

        def done(bundle: list[Chunk]) -> None:
            bar.advance(task, sum(chunk.entries for chunk in bundle))

        chunks = (
            Chunk(position, source, *ends)
            for position, source in enumerate(sources)
            for ends in source.chunks(self.chunk_size)
        )
        if self.scheduler is not None:
            with Cluster.connect(self.scheduler, done) as cluster, bar:
                yield cluster, chunks
            return
        workers = self.workers or available_cores()
        # Chunks are the unit of parallel work, so BLAS must not start threads of its own.
        with bar, threadpool_limits(1, "blas"), ThreadPoolExecutor(workers) as pool:
            yield Threads(pool, workers, done), chunks


@dataclass(frozen=True)
class Threads:
    pool: ThreadPoolExecutor
    workers: int
    done: Callable[[list[Chunk]], None]

    def map(self, task: Task[Result], bundles: Iterable[list[Chunk]]) -> Iterator[Result]:
        """Only a few bundles are in flight at once, so memory does not grow with the input."""

        def process(bundle: list[Chunk]) -> Result:
            result = task(bundle)
            self.done(bundle)
            return result

        in_flight: deque[Future[Result]] = deque()
        for bundle in bundles:
            in_flight.append(self.pool.submit(process, bundle))
            if len(in_flight) > 2 * self.workers:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()

    def sum(self, task: Task[Result], bundles: Iterable[list[Chunk]]) -> Result:
        return reduce(add, self.map(task, bundles))
