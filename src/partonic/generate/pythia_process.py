"""Runs a chunk of Pythia's events in a process of its own, since Pythia holds Python's lock.

The thread that asks for a chunk waits for it, so there are never more processes than workers.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress

from partonic.errors import InputError
from partonic.generate.pythia_job import PythiaJob
from partonic.generate.pythia_worker import ChunkArrays, run_chunk


def chunk_from_process(job: PythiaJob, seed: int, events: int) -> ChunkArrays:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # It imports what we import, and its NumPy needs no threads.
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        process_group=0,  # Ctrl-C is ours to answer
    ) as process:
        assert process.stdin
        assert process.stdout
        pickle.dump((job, seed, events), process.stdin)
        process.stdin.flush()
        answer = process.stdout.read()
        status = process.wait()
    if status:
        raise InputError(
            f"Pythia's process ended with status {status}. Check generator.pythia.settings, or if "
            "memory ran out, use fewer workers"
        )
    outcome: ChunkArrays | InputError = pickle.loads(answer)
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def _serve() -> None:
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Pythia prints to standard output
    request = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        outcome: ChunkArrays | InputError = run_chunk(*request)
    except InputError as error:
        outcome = error
    with answer:
        pickle.dump(outcome, answer)


def _end_with_parent() -> None:
    """However the parent ends, the system closes its end of our standard input."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):  # the parent is gone
        _serve()
