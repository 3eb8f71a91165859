"""Runs commands whose write is stopped half way, and prints what each left behind, as JSON.

Each runs in a fork, so that the libraries are loaded once. The limit on the size of files finds
the middle of the write: there the command meets a full disk, or waits to be killed.
"""

import json
import os
import resource
import signal
import sys
import time
from pathlib import Path

from partonic.cli.main import main


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def run(command):
    sys.argv[1:] = command
    try:
        main()
    except SystemExit as stop:
        return stop.code


def interrupted(command, size, how):
    reading, writing = os.pipe()

    def wait_to_be_killed(*_):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        os.write(writing, b"\n")
        time.sleep(60)

    child = os.fork()
    if not child:
        try:
            if how == "full":
                os.dup2(writing, sys.stderr.fileno())
            else:
                signal.signal(signal.SIGXFSZ, wait_to_be_killed)
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
            os._exit(run(command))
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        message = pipe.read() if how == "full" else pipe.readline()
        if how != "full":
            os.kill(child, signal.Signals[how])
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), message


if __name__ == "__main__":
    outcomes = {}
    for name, command in json.loads(sys.argv[1]).items():
        output, command = Path(command[-1]), [*command, "--force"]
        assert run(command) == 0
        size = output.stat().st_size
        for how, share in (("full", 0.02), ("full", 0.5), ("SIGTERM", 0.5), ("SIGKILL", 0.5)):
            before = contents()
            status, message = interrupted(command, int(share * size), how)
            after = contents()
            outcomes.setdefault(f"{name} {how}", []).append(
                {
                    "status": status,
                    "message": message,
                    "intact": before.items() <= after.items(),
                    "left": sorted(after.keys() - before.keys()),
                }
            )
    print("\n" + json.dumps(outcomes))
