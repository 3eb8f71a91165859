"""Maps a function over the chunks of some sources, in parallel and in order."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from partonic.errors import InputError
from partonic.events.layout import Events, Source
from partonic.parallel.cluster import Cluster
from partonic.parallel.executor import Executor
from partonic.parallel.forks import Forks, forked_map, is_fork_safe
from partonic.parallel.progress import progress_bar
from partonic.parallel.threads import Threads
from partonic.parallel.work import Chunk, Task, as_tasks

MOST_TASK_ENTRIES = 300_000
# Enough to keep many workers busy. It must not depend on them, or so would the rounding.
LEAST_TASKS = 32
# With chunks smaller than this, threads spend their time waiting for Python's lock.
FEW_ENTRIES = 15_000
FILES_AT_ONCE = 8


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Runner:
    """How a pass over the events is run. Its settings change a result only by rounding.

    Parameters
    ----------
    workers
        How many cores to use. The default is all that the process may use.
    chunk_size
        How many entries to read at a time. By default, chunks follow the file's baskets.
    progress
        Whether to draw a progress bar on standard error.
    scheduler
        A Dask `Client`, or a scheduler's address, to work on instead of local threads.
    fork
        Whether to allow forked workers, which speed up many small files, and the fit and the
        figures of `run`. That is safe only on Linux, and with no other thread running.

    Raises
    ------
    InputError
        If `workers` or `chunk_size` is below 1, or both `workers` and `scheduler` are given.
    """

    workers: int | None = None
    chunk_size: int | None = None
    progress: bool = False
    scheduler: Any = None
    fork: bool = False

    def __post_init__(self) -> None:
        for name, value in (("workers", self.workers), ("chunk_size", self.chunk_size)):
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, not {value}")
        if self.workers and self.scheduler is not None:
            raise InputError("a cluster has its own workers; give workers or scheduler, not both")

    @property
    def cores(self) -> int:
        return self.workers or available_cores()

    def map[Result](
        self, function: Callable[[Events], Result], sources: Sequence[Source], label: str
    ) -> AbstractContextManager[Iterator[tuple[int, Result]]]:
        """Give each chunk's result, in order, with the position of its source."""
        return self.map_unread(lambda chunk: function(chunk.read()), sources, label)

    def map_unread[Result](
        self, function: Callable[[Chunk], Result], sources: Sequence[Source], label: str
    ) -> AbstractContextManager[Iterator[tuple[int, Result]]]:
        """As `map`, for a function that gets the chunk's entries by itself."""
        return self._executor(function, sources).map(
            lambda task: (task[0].position, function(task[0])),
            ([chunk] for chunk in self._chunks(sources)),
            self._tracker(sources, label),
        )

    def sum[Result](
        self, function: Callable[[Iterator[Events]], Result], sources: Sequence[Source], label: str
    ) -> Result:
        """Add results that each stand for a few chunks, which spreads a result's fixed cost."""
        entries = sum(source.origin.entries for source in sources)
        most = 0 if self.chunk_size else min(MOST_TASK_ENTRIES, entries // LEAST_TASKS)
        return self._executor(function, sources).sum(
            lambda task: function(chunk.read() for chunk in task),
            as_tasks(self._chunks(sources), most),
            self._tracker(sources, label),
        )

    def sum_unread[Result](
        self, function: Callable[[Chunk], Result], sources: Sequence[Source], label: str
    ) -> Result:
        """As `sum`, for a function that gets one chunk's entries by itself."""
        return self._executor(function, sources).sum(
            lambda task: function(task[0]),
            ([chunk] for chunk in self._chunks(sources)),
            self._tracker(sources, label),
        )

    def open_files[Item, Result](
        self, opener: Callable[[Item], Result], files: Sequence[Item], paths: Iterable[str]
    ) -> list[Result]:
        """uproot parses a tree's metadata in Python, so forks help here and threads would not."""
        groups = [files[at : at + FILES_AT_ONCE] for at in range(0, len(files), FILES_AT_ONCE)]
        if len(groups) < 2 or not (is_fork_safe(opener) and self._may_fork(paths)):
            return [*map(opener, files)]
        with forked_map(lambda group: [*map(opener, group)], groups, self.cores) as opened:
            return [item for group in opened for item in group]

    def _executor(self, function: Callable[..., Any], sources: Sequence[Source]) -> Executor:
        if self.scheduler is not None:
            return Cluster(self.scheduler)
        forks = is_fork_safe(function) and _are_small_files(sources) and self.spare_cores(sources)
        return Forks(self.cores) if forks else Threads(self.cores)

    def spare_cores(self, sources: Sequence[Source]) -> int:
        """How many forks may help with a step between the passes over these sources."""
        paths = (source.origin.name for source in sources)
        return self.cores - 1 if self.scheduler is None and self._may_fork(paths) else 0

    def _may_fork(self, paths: Iterable[str]) -> bool:
        # A connection to a server would not survive a fork.
        are_local = not any("://" in path for path in paths)
        return self.fork and self.cores > 1 and are_local

    def _chunks(self, sources: Sequence[Source]) -> Iterator[Chunk]:
        for position, source in enumerate(sources):
            yield from (Chunk(position, source, *ends) for ends in source.chunks(self.chunk_size))

    @contextmanager
    def _tracker(self, sources: Sequence[Source], label: str) -> Iterator[Callable[[Task], None]]:
        with progress_bar(shown=self.progress) as bar:
            line = bar.add_task(label, total=sum(source.origin.entries for source in sources))
            yield lambda task: bar.advance(line, sum(chunk.entries for chunk in task))


def _are_small_files(sources: Sequence[Source]) -> bool:
    """Many trees with few entries each."""
    origins = [source.origin for source in sources]
    if len(origins) < LEAST_TASKS or not all(item.tree for item in origins):
        return False
    return sum(item.entries for item in origins) < FEW_ENTRIES * len(origins)
