"""Runs a pass over data on a Dask cluster.

The scheduler keeps the recipe of every task, so it redoes what a lost worker held, and each
chunk enters the result exactly once.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from importlib.util import find_spec
from itertools import groupby
from typing import Any, Self

from threadpoolctl import threadpool_limits

from partonic.errors import InputError
from partonic.events import Source
from partonic.work import Chunk, Result, Work, add

# Results that one task adds.
FAN_IN = 8
# Enough waiting tasks that an adaptive cluster sees a reason to grow.
LEAST_IN_FLIGHT = 64


@dataclass(frozen=True)
class Cluster:
    client: Any
    done: Callable[[Chunk], None]

    @classmethod
    @contextmanager
    def connect(cls, scheduler: Any, done: Callable[[Chunk], None]) -> Iterator[Self]:
        """A caller's client stays open."""
        if not find_spec("distributed"):
            raise InputError(
                'a cluster needs Dask. Install it with pip install ".[dask]" in your clone of '
                "partonic"
            )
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

    def map(self, work: Work[Result], chunks: Iterable[Chunk]) -> Iterator[tuple[int, Result]]:
        # Results come to this process one by one, so many in flight would only fill the workers.
        for chunk, future in self._finished(work, chunks, least=8):
            yield chunk.position, future.result()

    def sum(self, work: Work[Result], chunks: Iterable[Chunk]) -> Result:
        """Added on the workers as a tree, so this process receives one result."""
        levels: list[list[Any]] = [[]]
        for _, future in self._finished(work, chunks, LEAST_IN_FLIGHT):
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
        self, work: Work[Result], chunks: Iterable[Chunk], least: int
    ) -> Iterator[tuple[Chunk, Any]]:
        """Each chunk with its future, in order. A chunk's error is raised here."""
        in_flight: deque[tuple[Chunk, Any]] = deque()

        def drain(down_to: int) -> Iterator[tuple[Chunk, Any]]:
            while len(in_flight) > down_to:
                chunk, future = in_flight.popleft()
                if future.exception() is not None:
                    future.result()
                self.done(chunk)
                yield chunk, future

        shared_work, room = self._share(work), least
        for _, of_one_source in groupby(chunks, lambda chunk: chunk.position):
            source = None
            for chunk in of_one_source:
                source = source or self._share(chunk.source)
                ends = chunk.start, chunk.stop
                in_flight.append(
                    (chunk, self.client.submit(_run, shared_work, source, *ends, pure=False))
                )
                if len(in_flight) > room:
                    room = max(least, 3 * sum(self.client.nthreads().values()))
                    yield from drain(room)
        yield from drain(0)

    def _share(self, value: Any) -> Any:
        """Sent once. Unlike scattered data, a task's result outlives the workers that hold it."""
        return self.client.submit(partial(_same, value), pure=False)


def _same(value: Any) -> Any:
    return value


def _run(work: Work[Result], source: Source, start: int, stop: int) -> Result:
    with threadpool_limits(1, "blas"):
        return work(source, start, stop)


def _add_all(*results: Result) -> Result:
    return reduce(add, results)
