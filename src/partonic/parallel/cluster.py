"""Runs a pass over data on a Dask cluster.

The scheduler keeps the recipe of every task, so it redoes what a lost worker held, and each
chunk enters the result exactly once.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from threadpoolctl import threadpool_limits

from partonic.errors import InputError, require_extra
from partonic.events.layout import Source
from partonic.numeric.allocator import keep_freed_memory
from partonic.parallel.executor import Executor, Tracker
from partonic.parallel.work import Chunk, Task, add

# Results that one task adds.
FAN_IN = 8
# Enough waiting tasks that an adaptive cluster sees a reason to grow.
LEAST_IN_FLIGHT = 64


@dataclass(frozen=True)
class Cluster(Executor):
    scheduler: Any
    """A `Client`, which stays open, or a scheduler's address."""

    @contextmanager
    def map[Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task], tracker: Tracker
    ) -> Iterator[Iterator[Result]]:
        with tracker as done, self._connect() as client:
            # Results come here one by one, so many in flight would only fill the workers.
            futures = _finished(client, function, tasks, done, least_in_flight=8)
            yield (future.result() for future in futures)

    def sum[Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task], tracker: Tracker
    ) -> Result:
        """Added on the workers as a tree, so this process receives one result."""
        with tracker as done, self._connect() as client:
            levels: list[list[Any]] = [[]]
            for future in _finished(client, function, tasks, done, LEAST_IN_FLIGHT):
                levels[0].append(future)
                for depth, level in enumerate(levels):
                    if len(level) == FAN_IN:
                        if level is levels[-1]:
                            levels.append([])
                        levels[depth + 1].append(client.submit(_add_all, *level, pure=False))
                        level.clear()
            rest = [future for level in reversed(levels) for future in level]
            return client.submit(_add_all, *rest, pure=False).result()  # type: ignore[no-any-return]

    @contextmanager
    def _connect(self) -> Iterator[Any]:
        require_extra("dask", "a cluster")
        from distributed import Client, KilledWorker

        with ExitStack() as stack:
            try:
                client = self.scheduler
                if not isinstance(client, Client):
                    client = stack.enter_context(Client(client, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise InputError(
                    f"{self.scheduler}: no Dask scheduler answers ({error}). Give its address, as "
                    "in tcp://HOST:8786"
                ) from None
            try:
                yield client
            except KilledWorker as error:
                raise InputError(
                    f"{self.scheduler}: workers keep dying on the same task. Give them more "
                    "memory, or lower the chunk size"
                ) from error


def _finished(
    client: Any,
    function: Callable[[Task], Any],
    tasks: Iterable[Task],
    done: Callable[[Task], None],
    least_in_flight: int,
) -> Iterator[Any]:
    """Each task's future, in order. A task's error is raised here."""
    in_flight: deque[tuple[Task, Any]] = deque()

    def share(value: Any) -> Any:
        """Sent once. Unlike scattered data, a task's result outlives the workers that hold it."""
        return client.submit(partial(_same, value), pure=False)

    def drain(down_to: int) -> Iterator[Any]:
        while len(in_flight) > down_to:
            task, future = in_flight.popleft()
            if future.exception() is not None:
                future.result()
            done(task)
            yield future

    shared_function, room = share(function), least_in_flight
    shared: dict[int, Any] = {}
    for task in tasks:
        sources = {chunk.position: chunk.source for chunk in task}
        shared = {key: shared.get(key) or share(item) for key, item in sources.items()}
        ranges = [(chunk.position, chunk.start, chunk.stop) for chunk in task]
        in_flight.append((task, client.submit(_run, shared_function, shared, ranges, pure=False)))
        if len(in_flight) > room:
            room = max(least_in_flight, 3 * sum(client.nthreads().values()))
            yield from drain(room)
    yield from drain(0)


def _same(value: Any) -> Any:
    return value


def _run[Result](
    function: Callable[[Task], Result],
    sources: dict[int, Source],
    ranges: list[tuple[int, int, int]],
) -> Result:
    keep_freed_memory(own_process=False)
    with threadpool_limits(1, "blas"):
        return function([Chunk(position, sources[position], *ends) for position, *ends in ranges])


def _add_all[Result](*results: Result) -> Result:
    return reduce(add, results)
