"""The part of a computed weight that a cross section normalises. Other factors apply after it."""

from partonic.analysis.mapping import GENERATOR_WEIGHT
from partonic.analysis.schema import Input
from partonic.errors import InputError, NameMismatch, nearest
from partonic.read.format import Opened
from partonic.read.mapping.derived import Derived, recipe_for
from partonic.read.mapping.weight_names import is_generator_weight
from partonic.read.table import ColumnTable


def generator_weight(opened: Opened, weight: str, settings: Input) -> tuple[ColumnTable, str]:
    """A table, and its column that holds the generator's weight."""
    table, format = opened
    if chosen := settings.branches.get(GENERATOR_WEIGHT):
        if chosen not in table.columns:
            raise NameMismatch(
                f"{table.origin.name}: has no branch {chosen!r}, which [input] branches gives for "
                f"{GENERATOR_WEIGHT}. {nearest(chosen, table.columns)}"
            )
        return table, chosen
    if not (recipe := recipe_for(table, weight)):
        return table, weight
    operands = list(recipe.operands.values())
    own = format.branches.get("weight", "weight")
    choices = (
        [item for item in operands if item.column == own],
        [item for item in operands if is_generator_weight(item.column)],
        operands,
    )
    found = next(choice for choice in choices if choice)
    column, member = found[0]
    text = column if member is None else f"{column}[{member}]"
    if found[1:]:
        raise InputError(
            f"{table.origin.name}: cross_section normalises the generator's weight, and it is "
            f"unclear which part of {weight!r} that is. Under [input], say so as in "
            f'branches.{GENERATOR_WEIGHT} = "{text}"'
        )
    if member is None:
        return table, column
    return Derived(table, {GENERATOR_WEIGHT: f"`{column}`[{member}]"}), GENERATOR_WEIGHT
