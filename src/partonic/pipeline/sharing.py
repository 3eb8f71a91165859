"""Spreads the steps between the passes over the cores. They hold Python's lock, so it takes forks.

A job here must be safe in a fork, as `fork_safe` describes.
"""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from logging.handlers import BufferingHandler

from partonic.parallel.forks import forked_map

type Job = Callable[[], object]


def alongside[Result](job: Callable[[], Result], other: Job, spare: int) -> Result:
    """As if `job` ran first, and then `other`, which runs in this process."""
    if not spare:
        result = job()
        other()
        return result
    with forked_map(_with_its_warnings, [job], 1) as outcomes:
        try:
            other()
        except Exception:
            _passed_on(next(outcomes))  # its error would have come first
            raise
        return _passed_on(next(outcomes))


def share_out(jobs: Sequence[Job], spare: int) -> None:
    """Run a few jobs that write files. Each goes to the next free core, so put long ones first."""
    # A pipe hands each of its bytes to one reader only.
    tickets, dispenser = os.pipe()
    os.write(dispenser, bytes(range(len(jobs))))
    os.close(dispenser)

    def work() -> None:
        while ticket := os.read(tickets, 1):
            jobs[ticket[0]]()

    try:
        if not (helpers := min(spare, len(jobs) - 1)):
            return work()
        with forked_map(_with_its_warnings, [work] * helpers, helpers) as outcomes:
            work()
            for outcome in outcomes:
                _passed_on(outcome)
    finally:
        os.close(tickets)


def _with_its_warnings[Result](job: Callable[[], Result]) -> tuple[Result, list[logging.LogRecord]]:
    """In a fork, since what a handler keeps there would be lost."""
    log, kept = logging.getLogger("partonic"), BufferingHandler(sys.maxsize)
    log.handlers, log.propagate = [kept], False
    return job(), kept.buffer


def _passed_on[Result](outcome: tuple[Result, list[logging.LogRecord]]) -> Result:
    result, records = outcome
    for record in records:
        logging.getLogger(record.name).handle(record)
    return result
