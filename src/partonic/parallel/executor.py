"""What threads, forked processes and a Dask cluster have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager

from partonic.parallel.work import Task, add

Tracker = AbstractContextManager[Callable[[Task], None]]
"""Gives the function to call with each finished task. Entering it may start a thread."""


class Executor(ABC):
    """Applies a function to tasks. It may do so twice for one, so the function changes nothing."""

    @abstractmethod
    def map[Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task], tracker: Tracker
    ) -> AbstractContextManager[Iterator[Result]]:
        """Give the results in order. Leaving the context ends the work."""

    def sum[Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task], tracker: Tracker
    ) -> Result:
        """Add the results, in an order that does not depend on the number of workers."""
        with self.map(function, tasks, tracker) as results:
            # Not `reduce`, which keeps its last two terms alive while the next one is made.
            total = next(results)
            for result in results:
                total = add(total, result)
                del result
            return total
