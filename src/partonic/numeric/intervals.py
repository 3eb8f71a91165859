"""Finds the intervals that values fall in, several times faster than a binary search."""

import numpy as np

from partonic.numeric import Floats, Ints, compiled, read_only

SLICES = 2048


def intervals(edges: Floats, values: Floats) -> Ints:
    """The i with edges[i] ≤ value < edges[i + 1], or else the first or last interval."""
    return edges_passed(edges[1:-1], values)


def edges_passed(edges: Floats, values: Floats) -> Ints:
    """How many of the rising edges are at most each value. A NaN has passed none."""
    return _passed(np.append(edges, np.nan), read_only(values, np.float64))


@compiled
def _passed(edges: Floats, values: Floats) -> Ints:
    """The last edge is NaN, which nothing passes."""
    span = edges[max(len(edges) - 2, 0)] - edges[0]
    start, per_unit = edges[0], SLICES / span if span > 0 else 0.0
    # Per even slice of the range, a count that is not beyond that of any of its values.
    guesses, index = np.empty(SLICES + 1, np.uint64), np.uint64(0)
    for piece in range(SLICES + 1):
        while (edges[index] - start) * per_unit < piece and per_unit > 0:
            index += np.uint64(1)
        guesses[piece] = index
    found = np.empty(len(values), np.int64)
    for row in range(len(values)):
        position = (values[row] - start) * per_unit
        index = guesses[np.uint64(min(position if position > 0 else 0.0, SLICES))]
        while edges[index] <= values[row]:
            index += np.uint64(1)
        found[row] = index
    return found
