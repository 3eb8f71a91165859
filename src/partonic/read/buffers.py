"""Quick looks at the buffers behind a column."""

import sys
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.numeric import AnyFloats, Ints, compiled, offsets_of, read_only

LARGEST = sys.float_info.max


def are_finite(values: NDArray[Any]) -> bool:
    return lies_within(values.reshape(-1), -LARGEST, LARGEST)


def lies_within(values: NDArray[Any], lower: float, upper: float) -> bool:
    """False for a NaN too."""
    precision = np.float32 if values.dtype == np.float32 else np.float64
    return _all_within(read_only(values, precision), float(lower), upper)


@compiled
def _all_within(values: AnyFloats, lower: float, upper: float) -> bool:
    inside = 0
    for index in range(len(values)):
        inside += (values[index] >= lower) & (values[index] <= upper)
    return inside == len(values)


def plain_numbers(layout: Any, depth: int) -> NDArray[Any] | None:
    """The buffer of the usual layouts, without the overhead of awkward's functions."""
    span = slice(None)
    if depth == 2 and isinstance(layout, ak.contents.ListOffsetArray):
        layout, span = layout.content, slice(layout.offsets[0], layout.offsets[-1])
    elif depth == 2:
        return None
    plain = layout.is_numpy and isinstance(layout.data, np.ndarray) and not layout.parameters
    return layout.data[span] if plain and layout.data.ndim == 1 else None


def list_offsets(lists: ak.Array) -> Ints:
    if isinstance(lists.layout, ak.contents.ListOffsetArray):
        offsets = np.asarray(lists.layout.offsets.data, dtype=np.int64)
        return offsets - offsets[0] if offsets[0] else offsets
    return offsets_of(ak.to_numpy(ak.num(lists)))
