"""Maps a function over the chunks of some sources, in parallel and in order."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

from threadpoolctl import threadpool_limits

from partonic.errors import InputError
from partonic.events.layout import Events, Source
from partonic.parallel.cluster import Cluster
from partonic.parallel.forks import forked_map
from partonic.parallel.progress import progress_bar
from partonic.parallel.work import Chunk, Result, Task, Work, add, bundles, in_order, thread_pool

BUNDLE_ENTRIES = 300_000
# Enough to keep many workers busy. It must not depend on them, or so would the rounding.
LEAST_BUNDLES = 32
# With chunks smaller than this, threads spend their time waiting for Python's lock.
FEW_ENTRIES = 15_000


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
    fork: bool = False
    """Allow forked workers for many small files. Only safe on Linux, and with no other thread."""

    def __post_init__(self) -> None:
        for name, value in (("workers", self.workers), ("chunk_size", self.chunk_size)):
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, not {value}")
        if self.workers and self.scheduler is not None:
            raise InputError("a cluster has its own workers; give workers or scheduler, not both")

    @property
    def cores(self) -> int:
        return self.workers or available_cores()

    @property
    def processes(self) -> int:
        """How many processes may share work that is bound by Python's lock."""
        return self.cores if self.fork else 1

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
        self,
        function: Callable[[Iterator[Events]], Result],
        sources: Sequence[Source],
        label: str,
        *,
        forkable: bool = False,
    ) -> Result:
        """Add results that each stand for a few chunks, which spreads a result's fixed cost.

        A function is not `forkable` if it uses a library with threads of its own, as JAX is.
        """

        def task(bundle: list[Chunk]) -> Result:
            return function(chunk.source.read(chunk.start, chunk.stop) for chunk in bundle)

        entries = sum(source.origin.entries for source in sources)
        most = 0 if self.chunk_size else min(BUNDLE_ENTRIES, entries // LEAST_BUNDLES)
        if forkable and self.processes > 1 and self.scheduler is None and _are_small_files(sources):
            work = [*bundles(self._chunks(sources), most)]
            if len(work) > 2:  # or `forked_map` would work in the main thread
                return self._sum_in_forks(task, work, sources, label)
        with self._start(sources, label) as (executor, chunks):
            return executor.sum(task, bundles(chunks, most))

    def _sum_in_forks(
        self, task: Task[Result], work: list[list[Chunk]], sources: Sequence[Source], label: str
    ) -> Result:
        first, *others = work
        with threadpool_limits(1, "blas"):
            # Loads the compiled loops once, for all to inherit. The main thread only waits, since
            # it answers no signal from within such a loop.
            with thread_pool(1) as pool:
                total = pool.submit(task, first).result()
            with (
                forked_map(task, others, self.processes) as results,
                self._bar(sources, label) as done,
            ):
                done(first)
                for bundle, result in zip(others, results, strict=True):
                    total = add(total, result)
                    done(bundle)
        return total

    def _chunks(self, sources: Sequence[Source]) -> Iterator[Chunk]:
        for position, source in enumerate(sources):
            yield from (Chunk(position, source, *ends) for ends in source.chunks(self.chunk_size))

    @contextmanager
    def _bar(
        self, sources: Sequence[Source], label: str
    ) -> Iterator[Callable[[list[Chunk]], None]]:
        with progress_bar(shown=self.progress) as bar:
            task = bar.add_task(label, total=sum(source.origin.entries for source in sources))
            yield lambda bundle: bar.advance(task, sum(chunk.entries for chunk in bundle))

    @contextmanager
    def _start(
        self, sources: Sequence[Source], label: str
    ) -> Iterator[tuple["Threads | Cluster", Iterator[Chunk]]]:
        chunks, workers = self._chunks(sources), self.cores
        with self._bar(sources, label) as done:
            if self.scheduler is not None:
                with Cluster.connect(self.scheduler, done) as cluster:
                    yield cluster, chunks
                return
            # Chunks are the unit of parallel work, so BLAS must not start threads of its own.
            with threadpool_limits(1, "blas"), thread_pool(workers) as pool:
                yield Threads(pool, workers, done), chunks


def _are_small_files(sources: Sequence[Source]) -> bool:
    """Many local trees with few entries each. A connection to a server would not survive a fork."""
    origins = [source.origin for source in sources]
    if len(origins) < LEAST_BUNDLES or any(not item.tree or "://" in item.name for item in origins):
        return False
    return sum(item.entries for item in origins) < FEW_ENTRIES * len(origins)


@dataclass(frozen=True)
class Threads:
    pool: ThreadPoolExecutor
    workers: int
    done: Callable[[list[Chunk]], None]

    def map(self, task: Task[Result], bundles: Iterable[list[Chunk]]) -> Iterator[Result]:
        def process(bundle: list[Chunk]) -> Result:
            result = task(bundle)
            self.done(bundle)
            return result

        return in_order(self.pool, process, bundles, self.workers)

    def sum(self, task: Task[Result], bundles: Iterable[list[Chunk]]) -> Result:
        return reduce(add, self.map(task, bundles))
