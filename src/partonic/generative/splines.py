"""The maps by which a flow's network moves a value: rational-quadratic splines (arXiv:1906.04032),
and a shift with a stretch. Outputs of 0 give the identity.

A spline takes its outputs in this order: the bins' widths, their heights, and the knots' slopes.
The way to the normal is needed only in training, and is in `flow_fitting`.
"""

from typing import Any

import numpy as np

from partonic.generative.loops import running_softmax, softplus
from partonic.numeric import AnyFloats, compiled_in_any_order

# Stored flows depend on these. Beyond ± RANGE a spline changes nothing.
RANGE = 4.5
LEAST_WIDTH = 1e-3
LEAST_SLOPE = 1e-3


def spline_outputs(bins: int) -> int:
    return 3 * bins + 1


def span(count: Any, bins: int, share: Any) -> Any:
    """The width or the height of `count` bins, whose softmax adds up to `share`."""
    return count * LEAST_WIDTH + (2 * RANGE - bins * LEAST_WIDTH) * share


def slope_from(outputs: Any, least: float, softplus: Any) -> Any:
    """A slope or a stretch, which is 1 for an output of 0."""
    return least + softplus(outputs + float(np.log(np.expm1(1 - least))))


def undo_stretch(outputs: AnyFloats, values: AnyFloats) -> AnyFloats:
    """`outputs` has a shift and a stretch for each row of `values`."""
    return np.asarray((values - outputs[:, 0]) / slope_from(outputs[:, 1], 0, softplus))


def undo_spline(outputs: AnyFloats, values: AnyFloats) -> AnyFloats:
    """`outputs` has the shape (rows, outputs, columns) for `values`, and is used up."""
    bins = outputs.shape[1] // 3
    for of_row in outputs:
        running_softmax(of_row[:bins])
        running_softmax(of_row[bins : 2 * bins])
    ends = _ends_of_bins(outputs, values)
    ends[2] = slope_from(ends[2], LEAST_SLOPE, softplus)
    return _solve(ends.reshape(6, -1), values.reshape(-1)).reshape(values.shape)


_span = compiled_in_any_order(span)


@compiled_in_any_order
def _knot(number: int, bins: int, share: float) -> float:
    return _span(number, bins, share) - RANGE  # type: ignore[no-any-return]


@compiled_in_any_order
def _ends_of_bins(outputs: AnyFloats, values: AnyFloats) -> AnyFloats:
    """x, y and the slope's output at both ends of the bin that has each value as its y."""
    (rows, columns), bins = values.shape, outputs.shape[1] // 3
    ends, found = np.empty((3, 2, rows, columns), np.float32), np.empty(columns, np.int32)
    for row in range(rows):
        own = outputs[row]
        found[:] = 0
        for k in range(1, bins):
            for at in range(columns):
                found[at] += _knot(k, bins, own[bins + k - 1, at]) < values[row, at]
        for at in range(columns):
            k = found[at]
            for axis in range(2):
                # Without a branch, which the processor could not predict.
                before = own[np.uint64(axis * bins + max(k - 1, 0)), at] * (k > 0)
                ends[axis, 0, row, at] = _knot(k, bins, before)
                ends[axis, 1, row, at] = _knot(k + 1, bins, own[np.uint64(axis * bins + k), at])
                ends[2, axis, row, at] = own[np.uint64(2 * bins + k + axis), at]
    return ends


@compiled_in_any_order
def _solve(ends: AnyFloats, values: AnyFloats) -> AnyFloats:
    """The root of the paper's quadratic equation that lies in the bin."""
    results = np.empty_like(values)
    for at in range(len(values)):
        value, first, last = np.float64(values[at]), ends[4, at], ends[5, at]
        width, height = ends[1, at] - ends[0, at], ends[3, at] - ends[2, at]
        slope, rise = height / width, value - ends[2, at]
        bend = rise * (first + last - 2 * slope)
        a, b, c = height * (slope - first) + bend, height * first - bend, -slope * rise
        share = -2 * c / (b + np.sqrt(max(b * b - 4 * a * c, 0.0)))
        results[at] = value if abs(value) >= RANGE else ends[0, at] + share * width
    return results
