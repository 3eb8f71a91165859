"""The unit of work in a pass over data, and how its results add."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from partonic.events import Source

Result = TypeVar("Result")
Work = Callable[[Source, int, int], Result]
"""Turns a range of a source's entries into a result. It may run twice, so it changes nothing."""


class Chunk(NamedTuple):
    position: int
    """The source's place among the inputs."""
    source: Source
    start: int
    stop: int


def add(first: Result, second: Result) -> Result:
    """Add results, and the members of tuples and dicts of results."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return tuple(map(add, first, second))  # type: ignore[return-value]
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: add(first[key], second[key]) for key in first}  # type: ignore[return-value]
    return first + second  # type: ignore[operator, no-any-return]
