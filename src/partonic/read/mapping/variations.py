"""Works out what a table must supply for the analysis' variations."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import awkward as ak
from pydantic import ValidationError

from partonic.analysis.expressions import Expression
from partonic.analysis.mapping import CARTESIAN, PARTICLE, POLAR, SCALE_WEIGHTS
from partonic.analysis.variations import (
    MAX_MEMBERS,
    SCALE,
    SCALE_LABELS,
    Group,
    Variation,
    scale_group,
)
from partonic.errors import InputError, NameMismatch, explain, nearest
from partonic.read.mapping.names import BranchNames
from partonic.read.mapping.recipes import Operand, Recipe, recipe_of
from partonic.read.table import PROBED_ENTRIES

NATIVE = "native "
"""Before an operand's name, it means the value that was read, and not a column of the file."""


class WeightRecipe(NamedTuple):
    variation: str
    text: str
    recipe: Recipe
    size: int


class ShiftRecipe(NamedTuple):
    variation: str
    recipes: dict[str, tuple[str, Recipe]]
    """By the native name that it replaces, the text and what that computes."""


@dataclass(frozen=True)
class VariationPlan:
    groups: tuple[Group, ...] = ()
    weights: tuple[WeightRecipe, ...] = ()
    shifts: tuple[ShiftRecipe, ...] = ()
    list_lengths: tuple[tuple[str, int], ...] = ()
    """What each list among the weights' columns must hold in every entry."""

    @property
    def columns(self) -> list[str]:
        recipes = [item.recipe for item in self.weights]
        recipes += [recipe for shift in self.shifts for _, recipe in shift.recipes.values()]
        used = (operand.column for recipe in recipes for operand in recipe.operands.values())
        return [column for column in dict.fromkeys(used) if not column.startswith(NATIVE)]

    @property
    def stored_weights(self) -> dict[str, str]:
        """The first member of each group, if it is a column as the file has it."""
        first = {item.variation: item.recipe for item in reversed(self.weights)}
        return {
            group.members[0]: recipe.operands[recipe.expression.root].column
            for group in self.groups
            if (recipe := first.get(group.name)) and isinstance(recipe.expression.root, str)
        }


def plan_variations(names: BranchNames, branches: Mapping[str, str]) -> VariationPlan:
    """`branches` are the native names that are read anyway."""
    if names.need.variations == "none":
        return VariationPlan()
    planner = _Planner(names, branches)
    for name, variation in names.analysis.variations.items():
        try:
            planner.add(name, variation)
        except ValidationError as error:
            raise InputError(f"{names.where}: the variation {name!r} {explain(error)}") from None
    planner.add_scale_weights()
    plan = planner.plan()
    if (members := sum(group.size for group in plan.groups)) > MAX_MEMBERS:
        raise InputError(
            f"{names.where}: its variations have {members:,} members, above the limit of "
            f"{MAX_MEMBERS:,}. Take fewer from their lists, as in NAME[1:101]"
        )
    return plan


class _Planner:
    def __init__(self, names: BranchNames, branches: Mapping[str, str]) -> None:
        self._names, self._branches = names, branches
        self._groups: list[Group] = []
        self._weights: list[WeightRecipe] = []
        self._shifts: list[ShiftRecipe] = []
        self._lengths: dict[str, int | None] = {}

    def plan(self) -> VariationPlan:
        groups = sorted(self._groups, key=lambda group: group.selects_again)
        lengths = tuple(item for item in self._lengths.items() if item[1] is not None)
        return VariationPlan(tuple(groups), tuple(self._weights), tuple(self._shifts), lengths)  # type: ignore[arg-type]

    def add(self, name: str, variation: Variation) -> None:
        directions = variation.directions
        rule = {"name": name, "combine": variation.combine or "up-down"}
        if any(shift.keys() != {"weight"} for shift in directions.values()):
            if self._names.need.variations == "all":
                self._shifts += [self._shift(name, shift) for shift in directions.values()]
                facts = {"size": len(directions), "labels": tuple(directions)}
                self._groups.append(Group.model_validate(rule | facts | {"selects_again": True}))
            return
        texts = variation.weights or [shift["weight"] for shift in directions.values()]
        for text in texts:
            self._check_factors(name, text)
        weights = [self._weight(name, text, self._recipe(name, text, ["weight"])) for text in texts]
        size = sum(item.size for item in weights)
        is_up_down = rule["combine"] == "up-down" and size <= 2
        used = dict.fromkeys(op.column for item in weights for op in item.recipe.operands.values())
        found = {
            "size": size,
            "labels": tuple(directions) or (("up", "down")[:size] if is_up_down else ()),
            "confidence": variation.confidence,
            "list_lengths": tuple(filter(None, map(self._lengths.get, used))),
        }
        self._groups.append(Group.model_validate(rule | found))
        self._weights += weights

    def add_scale_weights(self) -> None:
        """They come first, unless the analysis has put them in a group of its own."""
        names = self._names
        offered = {
            label: name
            for label, name in zip(SCALE_LABELS, SCALE_WEIGHTS, strict=True)
            if "weight" in self._branches and names.offers(name)
        }
        is_regrouped = not {*map(names.branch, offered.values())}.isdisjoint(self.plan().columns)
        if not offered or SCALE in names.analysis.variations or is_regrouped:
            return
        weights = []
        for name in offered.values():
            if names.recipe("weight") and name not in names.mapping:
                raise InputError(
                    f"{names.where}: the weight is an expression, but {name} would be read as it "
                    f"is. Under [input], give branches.{name} the same factors, or set it to false"
                )
            column = names.require(name)
            recipe = Recipe(Expression("stored"), {"stored": Operand(column, None)}, False)
            weights.append(self._weight(SCALE, column, recipe))
            if weights[-1].size > 1:
                raise InputError(
                    f"{names.where}: branch {column!r} holds lists, but {name} must be one number "
                    "per entry. Check branches under [input]"
                )
        self._groups.insert(0, scale_group(offered))
        self._weights[:0] = weights

    def _recipe(self, variation: str, text: str, native: Collection[str]) -> Recipe:
        """A native name means what was read for it. In backticks, it means the file's branch."""
        names = self._names
        opening = f"{names.where}: the variation {variation!r} gives {text!r}, but"

        def as_native(match: re.Match[str]) -> str:
            name = match[0]
            mapped = names.recipe(name) if name in self._branches else None
            if mapped and any(operand.column == name for operand in mapped.operands.values()):
                raise InputError(
                    f"{opening} {name} may be the file's branch, or {names.branch(name)!r} as "
                    f"[input] maps it. Write the file's as `{name}`, with any further factors"
                )
            return f"`{NATIVE}{name}`"

        columns = [*names.columns, *(NATIVE + name for name in native)]
        bare = rf"(?<![\w.`])({'|'.join(map(re.escape, native))})(?![\w.(\[`])"
        # A weight's own name may be a number, or hold signs that would read as operators.
        is_branch = text in names.columns and text not in native
        if is_branch:
            return Recipe(Expression("stored"), {"stored": Operand(text, None)}, False)
        written = re.sub(bare, as_native, text)
        try:
            return recipe_of(written, columns, slices=list(native) == ["weight"])
        except ValueError as error:
            fault = str(error).replace(NATIVE, "")
            if fault == "it uses no branch":
                fault = f"there is no branch {text!r}. {nearest(text, names.columns)}"
            raise NameMismatch(
                f"{opening} {fault.rstrip('.')}. For a file without it, set {variation} = false "
                "under [variations]"
            ) from None

    def _check_factors(self, variation: str, text: str) -> None:
        """A bare branch most likely lacks what `[input]` multiplies the central weight by."""
        names = self._names
        central = names.recipe("weight") if "weight" in self._branches else None
        is_computed = central and not isinstance(central.expression.root, str)
        if is_computed and text != "weight" and text in names.columns:
            raise InputError(
                f"{names.where}: the variation {variation!r} gives {text!r}, but the central "
                f"weight is {names.branch('weight')!r}. Give it the same factors, as in "
                f'"`{text}` * factor", or write "`{text}`" if it holds them already'
            )

    def _weight(self, variation: str, text: str, recipe: Recipe) -> WeightRecipe:
        opening = f"{self._names.where}: the variation {variation!r} gives {text!r}, but"
        operands = dict(self._with_members(recipe, opening))
        spans = [item.member for item in operands.values() if isinstance(item.member, range)]
        if len(sizes := set(map(len, spans))) > 1:
            raise InputError(f"{opening} its lists differ in length: {sorted(sizes)}")
        return WeightRecipe(variation, text, replace(recipe, operands=operands), max([1, *sizes]))

    def _with_members(self, recipe: Recipe, opening: str) -> Iterator[tuple[str, Operand]]:
        """A list's operand has the position that it takes, or the range of them."""
        for key, (column, member) in recipe.operands.items():
            length = None if column.startswith(NATIVE) else self._length(column, opening)
            if length is None:
                if member is not None:
                    raise InputError(f"{opening} {column!r} is no list")
                yield key, Operand(column, None)
                continue
            span = slice(None) if member is None else member
            assert not isinstance(span, range)
            ends = [span, span + (span >= 0)] if isinstance(span, int) else [span.start, span.stop]
            if any(abs(end or 0) > length for end in ends) or range(length)[span] == range(0):
                raise InputError(f"{opening} {column!r} has {length:,} members")
            yield key, Operand(column, range(length)[span])

    def _length(self, column: str, opening: str) -> int | None:
        """What most of the first entries hold, or None if the column is no list."""
        if column not in self._lengths:
            table = self._names.table
            with table.reader() as read:
                is_list = read(column, 0, 0).ndim > 1
                entries = min(table.origin.entries, PROBED_ENTRIES) * is_list
                counts = ak.drop_none(ak.num(read(column, 0, entries))).tolist() if entries else []
            if is_list and not counts:
                raise ListsUnknown(f"{opening} no entry shows the length of {column!r}")
            self._lengths[column] = max(counts, key=counts.count) if is_list else None
        return self._lengths[column]

    def _shift(self, variation: str, shift: Mapping[str, str]) -> ShiftRecipe:
        analysis = self._names.analysis
        has_list = any(name.startswith(f"{PARTICLE}_") for name in self._branches)
        clustered = [
            name
            for name, item in analysis.objects.items()
            if item.jets and not {f"{name}_pt", f"{name}_px"} & self._branches.keys()
        ]
        owners = [*(name for name in analysis.objects if name not in clustered)]
        owners += [PARTICLE] * has_list
        fixed = (*(f"_{field}" for field in (*CARTESIAN, "pdgId", "status")), "event")
        native = [f"{owner}_{field}" for owner in owners for field in POLAR]
        native += ["weight", *(name for name in self._branches if not name.endswith(fixed))]
        for name in (name for name in shift if name not in native):
            cure = nearest(name, dict.fromkeys(native))
            if name.rpartition("_")[0] in clustered:
                cure = f"Its jets are clustered here, so shift {PARTICLE}_pt instead."
            raise InputError(
                f"{self._names.where}: the variation {variation!r} shifts {name!r}, which is not "
                f"the pt, eta or phi of an object or a variable that is read. {cure}"
            )
        native += [name for name in self._branches if name.endswith("_pdgId")]
        recipes = {
            name: (text, self._recipe(variation, text, native)) for name, text in shift.items()
        }
        return ShiftRecipe(variation, recipes)


class ListsUnknown(InputError):
    """A table without entries cannot tell how many members its variations have."""
