"""How a command ends when it cannot finish: with one line, and with no unfinished output."""

import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import partonic

# Ctrl-C, batch systems and closed terminals.
STOPS = ("SIGINT", "SIGTERM", "SIGHUP")
GRACE_SECONDS = 2.0
# The words of the system, of Python's threads, of the loader and of XLA. None is a MemoryError.
SIGNS_OF_NO_MEMORY = (
    os.strerror(errno.ENOMEM),
    "can't start new thread",
    "failed to map segment",
    "RESOURCE_EXHAUSTED",
)
MEMORY_CURE = (
    "Each worker holds its own chunk and sums, so give fewer --workers, a smaller --chunk-size or "
    "fewer bins, or give the job more memory"
)


class Stopped(SystemExit):
    """Raised in the main thread by a signal, so that unwinding removes unfinished outputs."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.name = signal.Signals(number).name


@contextmanager
def clean_ending() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a user's names must print in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    for stop in (member for member in signal.Signals if member.name in STOPS):
        if signal.getsignal(stop) != signal.SIG_IGN:  # nohup must keep working
            signal.signal(stop, _stop)
    try:
        yield
    except Stopped as stopped:
        # Python waits for its threads, and nothing can interrupt one in a compiled loop.
        deadline = threading.Timer(GRACE_SECONDS, os._exit, [stopped.code])
        deadline.daemon = True
        deadline.start()
        _tell(f"Stopped by {stopped.name}")
        raise
    except MemoryError:
        _fail(f"the memory ran out. {MEMORY_CURE}")
    except Exception as error:
        for sign in (text for text in SIGNS_OF_NO_MEMORY if text in str(error)):
            _fail(f"the memory ran out, it seems ({sign}). {MEMORY_CURE}")
        if not isinstance(error, partonic.InputError):
            raise
        _fail(str(error))


def _stop(number: int, _: object) -> NoReturn:
    raise Stopped(number)


def _fail(message: str) -> NoReturn:
    _tell(f"Error: {message}")
    sys.exit(2)


def _tell(line: str) -> None:
    with suppress(OSError):  # the terminal may be gone, or the log's disk full
        print(line, file=sys.stderr, flush=True)
