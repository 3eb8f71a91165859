"""Runs a pass over data on a Dask cluster.

The scheduler keeps the recipe of every task, so it redoes what a lost worker held, and each
chunk enters the result exactly once.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Self

from threadpoolctl import threadpool_limits

from partonic.errors import InputError, require_extra
from partonic.events.layout import Source
from partonic.numeric.allocator import keep_freed_memory
from partonic.parallel.work import Chunk, Result, Task, add

# Results that one task adds.
FAN_IN = 8
# Enough waiting tasks that an adaptive cluster sees a reason to grow.
LEAST_IN_FLIGHT = 64


@dataclass(frozen=True)
class Cluster:
    client: Any
    done: Callable[[list[Chunk]], None]

    @classmethod
    @contextmanager
    def connect(cls, scheduler: Any, done: Callable[[list[Chunk]], None]) -> Iterator[Self]:
        """A caller's client stays open."""
        require_extra("dask", "a cluster")
        from distributed import Client, KilledWorker

        with ExitStack() as stack:
            try:
                client = scheduler
                if not isinstance(scheduler, Client):
                    client = stack.enter_context(Client(scheduler, set_as_default=False))
            except (OSError, ValueError, TypeError) as error:
                raise InputError(
                    f"{scheduler}: no Dask scheduler answers ({error}). Give its address, as in "
                    "tcp://HOST:8786"
                ) from None
            try:
                yield cls(client, done)
            except KilledWorker as error:
                raise InputError(
                    f"{scheduler}: workers keep dying on the same task. Give them more memory, "
                    "or lower the chunk size"
                ) from error

    def map(self, task: Task[Result], bundles: Iterable[list[Chunk]]) -> Iterator[Result]:
        # Results come to this process one by one, so many in flight would only fill the workers.
        return (future.result() for future in self._finished(task, bundles, least=8))

    def sum(self, task: Task[Result], bundles: Iterable[list[Chunk]]) -> Result:
        """Added on the workers as a tree, so this process receives one result."""
        levels: list[list[Any]] = [[]]
        for future in self._finished(task, bundles, LEAST_IN_FLIGHT):
            levels[0].append(future)
            for depth, level in enumerate(levels):
                if len(level) == FAN_IN:
                    if level is levels[-1]:
                        levels.append([])
                    levels[depth + 1].append(self.client.submit(_add_all, *level, pure=False))
                    level.clear()
        rest = [future for level in reversed(levels) for future in level]
        return self.client.submit(_add_all, *rest, pure=False).result()  # type: ignore[no-any-return]

    def _finished(
        self, task: Task[Result], bundles: Iterable[list[Chunk]], least: int
    ) -> Iterator[Any]:
        """Each bundle's future, in order. A bundle's error is raised here."""
        in_flight: deque[tuple[list[Chunk], Any]] = deque()

        def drain(down_to: int) -> Iterator[Any]:
            while len(in_flight) > down_to:
                bundle, future = in_flight.popleft()
                if future.exception() is not None:
                    future.result()
                self.done(bundle)
                yield future

        shared_task, room = self._share(task), least
        shared: dict[int, Any] = {}
        for bundle in bundles:
            sources = {chunk.position: chunk.source for chunk in bundle}
            shared = {key: shared.get(key) or self._share(item) for key, item in sources.items()}
            ranges = [(chunk.position, chunk.start, chunk.stop) for chunk in bundle]
            future = self.client.submit(_run, shared_task, shared, ranges, pure=False)
            in_flight.append((bundle, future))
            if len(in_flight) > room:
                room = max(least, 3 * sum(self.client.nthreads().values()))
                yield from drain(room)
        yield from drain(0)

    def _share(self, value: Any) -> Any:
        """Sent once. Unlike scattered data, a task's result outlives the workers that hold it."""
        return self.client.submit(partial(_same, value), pure=False)


def _same(value: Any) -> Any:
    return value


def _run(
    task: Task[Result], sources: dict[int, Source], ranges: list[tuple[int, int, int]]
) -> Result:
    keep_freed_memory(own_process=False)
    with threadpool_limits(1, "blas"):
        return task([Chunk(position, sources[position], *ends) for position, *ends in ranges])


def _add_all(*results: Result) -> Result:
    return reduce(add, results)
