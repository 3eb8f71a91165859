"""Guesses which columns hold the weight, the event's number and the truth."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.numeric import starts_of_runs
from partonic.read.formats.format import Format
from partonic.read.guessing.glimpse import Glimpse, are_whole, flat
from partonic.read.guessing.objects import Candidate
from partonic.read.mapping.members import is_hidden

MOST_ROWS_PER_EVENT = 100
"""On average. Longer runs of one number mark a process or a job."""

_OF_THE_EVENT = r"(?i:.*(event|truth|gen|mc|pdf).*[./])?"
_TRUTH = r"(?i:((pdf|gen|generator|true|truth|mc|m|f)[_.]?)?%s(_?(true|truth|gen))?)"
_GENERATOR = r"((mc|gen|generator|event|evt)[_.]?)"
CROSS_SECTION = re.compile(r"(.*[./_])?(mc|gen)?(xs|xsec(tion)?|cross_?section|sigma)", re.I)


@dataclass(frozen=True)
class Choice:
    """The columns or expressions that may hold a native name, from the likeliest."""

    candidates: tuple[str, ...]
    is_sure: bool = False
    lookalikes: bool = False
    """Whether columns with a fitting name were passed over for what they hold."""


def _mostly_within(values: NDArray[Any], lower: float, upper: float) -> bool:
    return not len(values) or bool(np.mean((values > lower) & (values <= upper)) > 0.5)


def _may_weigh(values: NDArray[Any]) -> bool:
    """A weight that was never filled is 0 or −1 throughout."""
    return not len(values) or not np.isin(values, (0, -1)).all()


def _runs(values: NDArray[Any]) -> int:
    return int(starts_of_runs(values).sum())


def _may_number_events(values: NDArray[Any]) -> bool:
    return are_whole(values) and len(values) <= MOST_ROWS_PER_EVENT * _runs(values)


def _groups_rows(values: NDArray[Any]) -> bool:
    """Each number repeats in one run, unlike a particle's or a process's id, which comes back."""
    runs = _runs(values)
    is_new = 2 * len(np.unique(values)) > runs
    return _may_number_events(values) and 1 < runs < len(values) and is_new


@dataclass(frozen=True)
class _Kind:
    """Each pattern must match a whole name."""

    fits: Callable[[NDArray[Any]], bool]
    loose: str
    sure: str = "(?!)"
    has_variations: bool = False
    """Whether the number may head a list."""


def _fraction(name: str) -> _Kind:
    pattern = _OF_THE_EVENT + _TRUTH % name
    return _Kind(lambda values: _mostly_within(values, 0, 1.001), pattern, pattern)


# Other weights are often corrections, W is often a mass, a z is often a position, and a pT-hat may
# be a bin's edge.
_EVENT = _OF_THE_EVENT + r"(?i:[imf]?(event|evt)_?(number|num|no|nr|id)?)"
_KINDS = {
    "x1": [_fraction("x1")],
    "x2": [_fraction("x2")],
    "z": [_Kind(lambda values: _mostly_within(values, 0, 1.5), _TRUTH % "z")],
    "parton_pt": [
        _Kind(
            lambda values: _mostly_within(values, 0, np.inf),
            _OF_THE_EVENT + _TRUTH % "(.*(parton|quark)_?pt|pt_?hat)",
            _TRUTH % "parton_?pt",
        )
    ],
    "weight": [
        _Kind(
            _may_weigh,
            rf"{_OF_THE_EVENT}(?i:{_GENERATOR}*(weight|wgh?t)s?|(w|wt|weight)_?(nom|nominal))|wt?",
            rf"{_OF_THE_EVENT}(?i:{_GENERATOR}*(weight|wgh?t))|wt?",
            has_variations=True,
        ),
        _Kind(
            _may_weigh,
            r"(?i:.*(weight|wgh?t|xsec|cross_?section).*|.*_wt|[mf]wt|wt?_(central|default|tot.*)"
            r"|(.*[./])?(((ev(en)?t?|gen|mc)_?)?(wt?\d?|xs)|d?sigma|dsig|dxs))",
        ),
    ],
    "event": [
        _Kind(_may_number_events, _EVENT, _EVENT),
        _Kind(_groups_rows, r"(?i:(.*[./_])?[imfn]?(id|idx|index|ev|group|point|trial)(_?id)?)"),
    ],
}


def guess_numbers(
    glimpse: Glimpse, format: Format, objects: Iterable[Candidate]
) -> dict[str, Choice]:
    """A choice for each number that neither the format nor a native name settles."""
    lists = (item for item in objects if item.is_list)
    listed = {column: item.transverse[0] for item in lists for column in item.members.values()}
    columns = glimpse.columns
    wanted = [
        name
        for name in (("weight",) if format.name else _KINDS)
        if name not in columns and format.branches.get(name) not in columns
    ]
    # Either gives z, and no guess may displace the one that the file has by its native name.
    if not {"z", "parton_pt"} <= {*wanted}:
        wanted = [name for name in wanted if name not in ("z", "parton_pt")]
    return {name: _choose(glimpse, _KINDS[name], listed) for name in wanted}


def _choose(glimpse: Glimpse, kinds: list[_Kind], listed: Mapping[str, str]) -> Choice:
    """`listed` gives a collection's momentum for each column that bears the collection's name."""
    found: dict[str, bool] = {}
    lookalikes = False
    for kind in kinds:
        for column in filter(re.compile(kind.loose).fullmatch, glimpse.columns):
            lookalikes = True
            is_counter = column.startswith("n") and column[1:] in glimpse.columns
            is_member = column in listed and glimpse.same_shape(column, listed[column])
            if is_counter or is_member or is_hidden(column):
                continue
            text, values = _one_per_entry(glimpse, column, kind) or ("", None)
            if values is not None and kind.fits(values):
                found.setdefault(text, text == column and bool(re.fullmatch(kind.sure, column)))
    return Choice(tuple(found), len(found) == 1 and all(found.values()), lookalikes)


def _one_per_entry(glimpse: Glimpse, column: str, kind: _Kind) -> tuple[str, NDArray[Any]] | None:
    """The mapping that gives the column's one number, and its values."""
    array = glimpse.numbers(column)
    if array is None or flat(array).dtype == bool:
        return None
    lengths = set(flat(ak.num(array)).tolist()) if array.ndim > 1 else {1}
    if lengths == {1}:
        return column, flat(array)
    # A field of a class whose length changes belongs to the members of a collection.
    is_steady = len(lengths) == 1 or not re.search(r"[./]", column)
    if kind.has_variations and is_steady and min(lengths, default=0):
        return f"{column}[0]", flat(array[:, 0])
    return None
