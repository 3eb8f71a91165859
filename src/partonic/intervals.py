"""Finds the intervals that values fall in, several times faster than a binary search."""

import numpy as np

from partonic.numeric import Floats, Ints, compiled

SLICES = 2048


def intervals(edges: Floats, values: Floats) -> Ints:
    """The i with edges[i] ≤ value < edges[i + 1], or else the first or last interval."""
    return _intervals(edges, np.require(values, np.float64, ["C", "W"]))


@compiled
def _intervals(edges: Floats, values: Floats) -> Ints:
    last, per_unit = len(edges) - 2, SLICES / (edges[-1] - edges[0])
    # Per even slice of the range, an interval that is not beyond any of its values.
    guesses, index = np.empty(SLICES + 1, np.int64), 0
    for piece in range(SLICES + 1):
        while index < last and int((edges[index + 1] - edges[0]) * per_unit) < piece:
            index += 1
        guesses[piece] = index
    found = np.empty(len(values), np.int64)
    for row, value in enumerate(values):
        position = (value - edges[0]) * per_unit
        index = guesses[int(min(position, SLICES)) if position > 0 else 0]
        while index < last and edges[index + 1] <= value:
            index += 1
        found[row] = index
    return found
