"""The one error that users are meant to see, and helpers that word it."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Real
from typing import Any

from pydantic import ValidationError

TRY_INIT = ". For a start, run partonic init on it"
"""Ends a message, so that `init` can leave it out."""


class InputError(ValueError):
    """Bad input, such as a damaged file, a wrong setting or an output that exists already.

    It is a `ValueError`. Its message names the cause and, where there is one, the cure.
    """


class NameMismatch(InputError):
    """A file's trees or branches are not those that `[input]` leads to."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid names closest to a misspelt one."""
    by_lower_case = {candidate.lower(): candidate for candidate in valid}
    close = get_close_matches(name.lower(), by_lower_case, n=3, cutoff=0.6)
    if close:
        return f"Did you mean {' or '.join(repr(by_lower_case[match]) for match in close)}?"
    names = list(by_lower_case.values())
    if not names:
        return "There are none."
    return f"Valid names: {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"


def printable(text: str) -> str:
    """With escapes for the bytes of a file's name that are not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """Takes a float too, since counts are typed like 1e6."""
    is_number = isinstance(value, Real)
    if not is_number or not least <= value <= most or value % 1:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value}")
    return int(value)


def explain(error: ValidationError) -> str:
    """What a file got wrong, as `key.path: problem` for each fault."""
    faults = []
    for fault in error.errors():
        key = ".".join(str(part) for part in fault["loc"])
        problem = fault["msg"].removeprefix("Value error, ")
        if fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
            problem += f", not {fault['input']!r:.60}"
        faults.append(f"{key}: {problem}" if key else problem)
    return "; ".join(faults[:5])


EXTRAS = {
    "dask": ("distributed",),
    "generate": ("pythia8mc",),
    "generative": ("jax", "equinox", "optax"),
    "hepdata": ("hepdata_lib", "hepdata_validator"),
    "nlo": ("vegas",),
    "onnx": ("onnx",),
    "pineappl": ("pineappl",),
}
CAVEATS = {
    extra: f". Do so with Python 3.14, since {EXTRAS[extra][0]} has no build for 3.15 yet"
    for extra in ("nlo", "pineappl")
}


def how_to_install(extra: str) -> str:
    return f'pip install ".[{extra}]" in your clone of partonic'


def require_extra(extra: str, purpose: str) -> None:
    """Call it before importing a module that needs the extra."""
    if missing := [name for name in EXTRAS[extra] if not find_spec(name)]:
        raise InputError(
            f"{purpose} needs {', '.join(missing)}. Run {how_to_install(extra)}"
            + CAVEATS.get(extra, "")
        )
