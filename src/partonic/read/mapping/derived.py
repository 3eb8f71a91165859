"""A table with further columns, which are computed from its own."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial

import awkward as ak
import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import UNDECIDED
from partonic.analysis.mapping import PARTICLE
from partonic.errors import InputError
from partonic.events.layout import Normalisation
from partonic.numeric import offsets_of
from partonic.read.buffers import list_offsets, plain_numbers
from partonic.read.formats.format import Format, Opened, UnknownScale
from partonic.read.mapping.members import converted, has_momentum, members_of
from partonic.read.mapping.recipes import Operand, Recipe, recipe_of
from partonic.read.table import ColumnTable, Reader, as_array, lists_among


def with_expressions(opened: Opened, analysis: Analysis) -> Opened:
    """With a column for each expression under `[input.branches]`, named by its text."""
    table, prefixes = opened.table, (PARTICLE, *analysis.objects)
    mapping = {name: text for name, text in analysis.input.branches.items() if name not in prefixes}
    for prefix in prefixes:
        mapping |= converted(prefix, analysis.input.branches, table.columns)
    texts = {}
    for name, text in mapping.items():
        if text and name.endswith("_pt") and has_momentum(members_of(text, table.columns)):
            texts[text] = f"{text.rstrip('.')}.pt"
        elif text and text not in table.columns:
            texts[text] = text
    if not texts:
        return opened
    derived = DerivedTable(table, texts)
    return Opened(derived, _for_computed_weights(opened.format, derived))


def _for_computed_weights(format: Format, table: DerivedTable) -> Format:
    """A product is normalised as the generator's weight in it is. Of others, nothing is known."""
    format_weight, total = format.branches.get("weight", "weight"), format.total_weight

    def stored(weight: str) -> str:
        factors = table.recipes[weight].factors if weight in table.recipes else []
        return next(
            (name for name in (format_weight, "weight", *format.weights) if name in factors), weight
        )

    def normalisation(weight: str) -> Normalisation | None:
        if stored(weight) not in table.recipes:
            return format.normalisation(stored(weight))
        if format_weight in table.columns and format.normalisation(format_weight):
            raise UnknownScale(
                f"{table.origin.name}: the weight {weight!r} is no plain multiple of "
                f"{format_weight!r}, so {format.name}'s normalisation does not hold for it. "
                'Under [input], set normalisation = "sum" or "mean"'
            )
        return None

    def check_weights(branches: Mapping[str, str]) -> None:
        format.check_weights({name: stored(branch) for name, branch in branches.items()})

    return replace(
        format,
        normalisation=normalisation,
        total_weight=total and (lambda weight: total(stored(weight))),
        check_weights=check_weights,
    )


def recipe_for(table: ColumnTable, column: str) -> Recipe | None:
    return table.recipes.get(column) if isinstance(table, DerivedTable) else None


def stored_behind(table: ColumnTable, column: str) -> set[str]:
    """The column itself, or the stored lists that it follows member by member."""
    if not (recipe := recipe_for(table, column)):
        return {column}
    whole = [name for name, member in recipe.operands.values() if member is None]
    return lists_among(table, whole) or {column}


class DerivedTable:
    """A text that cannot be computed is no error yet, since no stage reads every mapped name."""

    def __init__(self, table: ColumnTable, texts: Mapping[str, str]) -> None:
        self.stored, self.origin, self.event_starts = table, table.origin, table.event_starts
        self.recipes: dict[str, Recipe] = {}
        for name, text in texts.items():
            with suppress(ValueError):
                self.recipes[name] = recipe_of(text, table.columns)
        self.columns = dict.fromkeys([*(k for k in table.columns if k not in texts), *self.recipes])

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        return self.stored.boundaries(dict.fromkeys(self._operands_of(columns)))

    def _operands_of(self, columns: Collection[str]) -> Iterator[str]:
        for name in columns:
            recipe = self.recipes.get(name)
            yield from (
                (operand.column for operand in recipe.operands.values()) if recipe else [name]
            )

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        with self.stored.reader() as read_stored:

            @cache
            def stored(name: str, *, start: int, stop: int) -> ak.Array:
                return read_stored(name, start, stop)

            def read(name: str, start: int, stop: int) -> ak.Array:
                if name not in self.recipes:
                    return stored(name, start=start, stop=stop)
                operands = partial(stored, start=start, stop=stop)
                return computed(self.origin.name, name, self.recipes[name], operands, stop - start)

            yield read


def computed(
    file: str, text: str, recipe: Recipe, read: Callable[[str], ak.Array], entries: int
) -> ak.Array:
    """`read` gives a column of the chunk."""
    parts = {key: _member(file, read(item.column), item) for key, item in recipe.operands.items()}
    if isinstance(recipe.expression.root, str):  # integers stay exact
        return parts[recipe.expression.root]
    return _combined(file, text, recipe, parts, entries)


def _member(file: str, lists: ak.Array, operand: Operand) -> ak.Array:
    """NaN where an entry has too few, so that it is refused or skipped as invalid."""
    column, member = operand
    if member is None:
        return lists
    assert isinstance(member, int)  # only variations take several
    if lists.ndim != 2:
        raise InputError(f"{file}: {column!r} is no list. Remove [{member}]")
    lists = ak.from_regular(lists)
    enough = ak.fill_none(ak.num(lists) > (member if member >= 0 else -member - 1), False)
    if ak.all(enough):
        return ak.to_packed(lists[:, member])
    return ak.fill_none(ak.mask(lists, enough)[:, member], np.nan)


def _combined(
    file: str, name: str, recipe: Recipe, parts: dict[str, ak.Array], entries: int
) -> ak.Array:
    """Member by member for lists, where one number of the entry serves every member."""
    optional = (key for key, part in parts.items() if part.layout.is_option)
    for key in (key for key in optional if ak.any(ak.is_none(parts[key]))):
        raise InputError(
            f"{file}: {recipe.operands[key].column!r} has missing entries, and "
            f"{name!r} needs them all. Fill them in"
        )
    counts = [np.diff(list_offsets(part)) for part in parts.values() if part.ndim > 1]
    if any(not np.array_equal(lengths, counts[0]) for lengths in counts):
        raise InputError(
            f"{file}: the lists in {name!r} differ in length. Take them from one "
            "collection, or pick a member, as in NAME[0]"
        )
    numbers = {}
    for key, part in parts.items():
        if (flat := plain_numbers(part.layout, part.ndim)) is None:
            flat = ak.to_numpy(ak.flatten(part) if part.ndim == 2 else part)
        if flat.ndim != 1 or flat.dtype.kind not in "biuf" or np.ma.is_masked(flat):
            raise InputError(
                f"{file}: branch {recipe.operands[key].column!r} holds "
                f"{part.type.content}, but {name!r} needs numbers or lists of numbers"
            )
        flat = np.asarray(flat, np.float64)
        numbers[key] = flat.repeat(counts[0]) if counts and part.ndim == 1 else flat
    values = recipe.expression(numbers, int(counts[0].sum()) if counts else entries)
    if recipe.is_condition:
        values = np.where(values == UNDECIDED, np.nan, values)
    return as_array(values.astype(np.float64), offsets_of(counts[0]) if counts else None)
