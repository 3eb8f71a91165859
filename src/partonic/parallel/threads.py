"""Runs a pass over data in threads of this process."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from partonic.parallel.executor import Executor, Tracker
from partonic.parallel.work import Task


@dataclass(frozen=True)
class Threads(Executor):
    workers: int

    @contextmanager
    def map[Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task], tracker: Tracker
    ) -> Iterator[Iterator[Result]]:
        def run(task: Task) -> Result:
            result = function(task)
            done(task)
            return result

        with tracker as done, thread_pool(self.workers) as pool:
            yield self._in_order(pool.submit(run, task) for task in tasks)

    def _in_order[Result](self, futures: Iterator[Future[Result]]) -> Iterator[Result]:
        """Only a few tasks are in flight at once, so memory does not grow with the input."""
        in_flight: deque[Future[Result]] = deque()
        for future in futures:
            in_flight.append(future)
            if len(in_flight) > self.workers + (self.workers + 1) // 2:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()


@contextmanager
def thread_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """After an error, waiting tasks are dropped. An interruption does not wait for running ones."""
    # The pool's threads fill the cores, so BLAS must not start any of its own.
    with threadpool_limits(1, "blas"):
        pool, interrupted = ThreadPoolExecutor(workers), False
        try:
            yield pool
        except BaseException as error:
            interrupted = not isinstance(error, Exception)
            raise
        finally:
            pool.shutdown(wait=not interrupted, cancel_futures=True)
