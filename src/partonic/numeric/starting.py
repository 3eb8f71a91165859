"""Starts numba in one thread, before several call compiled loops."""

from threading import Lock

from partonic.numeric import compiled

_first_call = Lock()


def start_numba() -> None:
    """At its first call, numba imports other packages' extensions outside its own lock. A thread
    that loads a loop meanwhile can find numba half imported, or deadlock on an import."""
    with _first_call:
        _nothing()


@compiled
def _nothing() -> None:
    pass
