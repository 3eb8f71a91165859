"""The unit of work in a pass over data, and how its results add."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from partonic.events.layout import Events, Source


class Chunk(NamedTuple):
    """A range of a source's entries, which is read at one go."""

    position: int
    """The source's place among the inputs."""
    source: Source
    start: int
    stop: int

    @property
    def entries(self) -> int:
        return self.stop - self.start

    def read(self) -> Events:
        return self.source.read(self.start, self.stop)


Task = list[Chunk]
"""The consecutive chunks that a worker turns into one result."""


def as_tasks(chunks: Iterable[Chunk], most_entries: int) -> Iterator[Task]:
    """Chunks of trees share a task, up to `most_entries` in all. Any other chunk is one alone.

    Entries of text or of a generator cost too much each for sharing to pay.
    """
    task: Task = []
    room = most_entries
    for chunk in chunks:
        size = max(chunk.entries, 1) if chunk.source.origin.tree else most_entries + 1
        if task and size > room:
            yield task
            task, room = [], most_entries
        task.append(chunk)
        room -= size
    if task:
        yield task


def add[Result](first: Result, second: Result) -> Result:
    """Add results, and the members of tuples and dicts of results."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return tuple(map(add, first, second, strict=True))  # type: ignore[return-value]
    if isinstance(first, dict) and isinstance(second, dict):
        return type(first)({key: add(first[key], second[key]) for key in first})
    return first + second  # type: ignore[operator, no-any-return]
