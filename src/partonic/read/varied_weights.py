"""Reads and checks the columns behind a chunk's varied weights."""

from collections.abc import Callable
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.errors import InputError
from partonic.events.layout import Screen
from partonic.events.varied_weights import Members, VariedWeights, WeightTerm
from partonic.numeric import Floats, read_only
from partonic.read.buffers import are_finite, list_offsets, plain_numbers
from partonic.read.mapping.variations import NATIVE, VariationPlan, WeightRecipe


def read_varied_weights(
    plan: VariationPlan, read: Callable[[str], ak.Array], weight: Floats, screen: Screen
) -> VariedWeights:
    lengths = dict(plan.list_lengths)
    stored: dict[str, tuple[NDArray[Any], bool]] = {f"{NATIVE}weight": (weight, True)}

    def term(planned: WeightRecipe) -> WeightTerm:
        numbers, lists = {}, {}
        for key, (column, member) in planned.recipe.operands.items():
            what = f"branch {column!r} of the variation {planned.variation!r}"
            if column not in stored:
                values = _numbers(read(column), lengths.get(column), what, screen)
                stored[column] = values, are_finite(values)
            values, is_finite = stored[column]
            span = slice(member.start, member.stop) if isinstance(member, range) else member
            used = values if span is None else values[:, span]
            if not is_finite:  # though perhaps only in members that nothing uses
                largest = np.abs(used.reshape(len(values), -1)).max(axis=1)
                screen.require(np.isfinite(largest), largest, what, "not finite")
            if isinstance(member, range):
                lists[key] = Members(values, member.start)
            else:
                numbers[key] = used
        is_proportional = len(lists) == 1 and lists.keys() <= planned.recipe.factor_keys
        return WeightTerm(planned.recipe.expression, planned.size, numbers, lists, is_proportional)

    return VariedWeights(plan.groups, tuple(map(term, plan.weights)))


def _numbers(array: ak.Array, length: int | None, what: str, screen: Screen) -> NDArray[Any]:
    """By entry or, for lists, by entry and member."""
    if length is not None and array.ndim == 2:
        counts = np.diff(list_offsets(array := ak.fill_none(array, [], axis=0)))
        if (counts != length).any():
            problem = f"where the first entries have {length:,}"
            screen.require(counts == length, counts, f"the length of {what}", problem)
            array = ak.pad_none(array, length, clip=True)
    values = plain_numbers(array.layout, array.ndim)
    if values is None and array.ndim == (1 if length is None else 2):
        is_text = "string" in str(array.type) or "bytes" in str(array.type)
        if not (is_text or array.fields):
            values = ak.to_numpy(ak.ravel(ak.fill_none(array, np.nan)))
    if values is None:
        raise InputError(f"{screen.source}: {what} holds {array.type.content}, and not numbers")
    values = read_only(values, np.float32 if values.dtype == np.float32 else np.float64)
    return values if length is None else values.reshape(len(array), length)
