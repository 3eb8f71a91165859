"""Runs work in copies of this process, where Python's lock would keep it to one thread.

A copy starts at once, and inherits the function. A process with other threads must not be copied.
"""

import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from partonic.errors import InputError
from partonic.parallel.executor import Executor, Tracker
from partonic.parallel.threads import thread_pool
from partonic.parallel.work import Task


def fork_safe[Declared: Callable[..., Any]](function: Declared) -> Declared:
    """Declare that a function, or a class's instances, may run in a fork. No other ever does.

    It must use no library with threads of its own, as JAX is and a user's regressor may be.
    """
    function.is_fork_safe = True  # type: ignore[attr-defined]
    return function


def is_fork_safe(function: Callable[..., Any]) -> bool:
    return getattr(function, "is_fork_safe", False)


@dataclass(frozen=True)
class Forks(Executor):
    workers: int

    @contextmanager
    def map[Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task], tracker: Tracker
    ) -> Iterator[Iterator[Result]]:
        def tracked(results: Iterator[Result]) -> Iterator[Result]:
            for task, result in zip(listed, results, strict=True):
                done(task)
                yield result

        listed = list(tasks)
        # Loads the compiled loops once, for all to inherit. The main thread only waits, since it
        # answers no signal from within such a loop.
        with thread_pool(1) as pool:
            pool.submit(function, listed[0][:1]).result()
        with (
            threadpool_limits(1, "blas"),
            forked_map(function, listed, self.workers) as results,
            tracker as done,
        ):
            yield tracked(results)


@contextmanager
def forked_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Iterator[Result]]:
    """The results in order. The copies exist on entry, so threads may start from then on."""
    workers = min(workers, len(items))
    # Not a pool: its workers share one pipe, on which it waits for ever if one dies mid-message.
    context, pipes = get_context("fork"), []
    with ExitStack() as stack:
        for first in range(workers):
            receiver, sender = context.Pipe(duplex=False)
            pipes.append(stack.enter_context(receiver))
            copy = context.Process(target=_work, args=(function, items[first::workers], sender))
            with sender:
                copy.start()
            stack.callback(copy.join)
            stack.callback(copy.kill)
        yield (_receive(pipes[index % workers]) for index in range(len(items)))


def _receive(pipe: Connection) -> Any:
    try:
        message = pipe.recv_bytes()
    except EOFError, OSError:
        raise InputError(
            "a worker was killed, most likely for lack of memory. Give it more, or fewer workers"
        ) from None
    result, error = pickle.loads(message)
    if error is not None:
        raise error
    return result


def _work(function: Callable[[Any], Any], items: Sequence[Any], pipe: Connection) -> None:
    # The parent answers these, and then ends its copies.
    for stop in (signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # The next result is made while the last one waits for its turn. With no memory for a thread or
    # a message, the copy just ends, and the parent says so.
    with suppress(MemoryError, RuntimeError), ThreadPoolExecutor(1) as courier:
        threading.Thread(target=_end_with_parent, daemon=True).start()
        sent: Future[Any] = courier.submit(int)
        for item in items:
            message = _outcome(function, item)
            sent.result()
            sent = courier.submit(pipe.send_bytes, message)


def _outcome(function: Callable[[Any], Any], item: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps((function(item), None)))
    except Exception as error:
        error.add_note(traceback.format_exc())  # a pickle drops the traceback
        return bytes(cloudpickle.dumps((None, error)))


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
