"""Corrects the variances in the result of a pass, so that no part of it can be overlooked."""

from typing import Any, Protocol, cast

from partonic.histograms.bin_sums import BinSums
from partonic.histograms.sums import Sums


class Change(Protocol):
    def __call__[AnySums: (Sums, BinSums)](self, sums: AnySums, /) -> AnySums: ...


class Uncorrected(dict[Any, Any]):
    """Results that are to stay as they were filled, also where the input counts its trials."""


def for_trials[Nested](result: Nested, trials: float | None, *, undo: bool = False) -> Nested:
    """Apply `Sums.for_trials` throughout. Without trials, this still refuses an unknown part."""
    return map_sums(lambda sums: sums.for_trials(trials, undo=undo), result)


def map_sums[Nested](change: Change, result: Nested) -> Nested:
    """A result consists of sums, tuples, dicts, and objects with a method of this name."""
    changed: Any
    match result:
        case Uncorrected():
            changed = result
        case Sums() | BinSums():
            changed = change(cast(Sums, result))
        case tuple():
            changed = tuple(map_sums(change, part) for part in result)
        case dict():
            changed = {key: map_sums(change, part) for key, part in result.items()}
        case _ if hasattr(result, "map_sums"):
            changed = result.map_sums(change)
        case _:
            raise TypeError(
                f"a result of type {type(result).__name__} may hide variances. Give it a method "
                "map_sums, or put it within Uncorrected"
            )
    return cast(Nested, changed)
