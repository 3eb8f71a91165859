"""What commands share: their runner, their inputs and the choice of tables or JSON."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import partonic
from partonic.cli.printing import Summary, print_json


def make_runner(
    workers: int | None, scheduler: str | None, chunk_size: int | None = None
) -> partonic.Runner:
    from partonic.numeric.allocator import keep_freed_memory  # --help must not wait for numpy

    keep_freed_memory(own_process=True)
    fork = sys.platform == "linux"
    return partonic.Runner(workers, chunk_size, progress=True, scheduler=scheduler, fork=fork)


def parse_inputs(texts: list[str]) -> list[Any]:
    """Paths stay as they are, and `generate:...` becomes a generator."""
    inputs: list[Any] = []
    for text in texts:
        if match := re.fullmatch(
            r"generate:([\w+]+),n=(\d+(?:\.\d+)?(?:e\d+)?)(?:,seed=(\d+))?", text
        ):
            inputs.append(partonic.Generated(match[1], float(match[2]), int(match[3] or 1)))
        elif text.startswith("generate:"):
            raise partonic.InputError(f"{text}: write it like generate:nlo,n=1e6,seed=1")
        else:
            inputs.append(text)
    return inputs


def show(summary: Summary, as_json: bool, tables: Callable[[Summary], None]) -> None:
    try:
        (print_json if as_json else tables)(summary)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`, which Typer ends quietly
        raise
    except OSError as error:
        with suppress(OSError):  # or Python tries again at its exit
            sys.stdout.close()
        raise partonic.InputError(
            f"the report cannot be written to standard output ({error.strerror}), though the "
            "output files are whole. Send it to another place"
        ) from None
