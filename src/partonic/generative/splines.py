"""The maps by which a flow's network moves a value: rational-quadratic splines (arXiv:1906.04032),
and a shift with a stretch. Outputs of 0 give the identity.

A spline takes its outputs in this order: the bins' widths, their heights, and the knots' slopes.
The way to the normal is needed only in training, and is in `flow_fitting`.
"""

from math import expm1, log
from typing import Any

from partonic.generative.lanes import Lanes, absolute, if_less, in_each_lane, load, sqrt, store
from partonic.generative.loops import PackedLayers, exp, outputs_of, softplus
from partonic.numeric import AnyFloats, compiled

# Stored flows depend on these. Beyond ± RANGE a spline changes nothing.
RANGE = 4.5
LEAST_WIDTH = 1e-3
LEAST_SLOPE = 1e-3
# Added before the softplus, they make an output of 0 a slope or a stretch of 1.
SLOPE_OFFSET, STRETCH_OFFSET = log(expm1(1 - LEAST_SLOPE)), log(expm1(1))


def spline_outputs(bins: int) -> int:
    return 3 * bins + 1


def span(count: Any, bins: int, share: Any) -> Any:
    """The width or the height of `count` bins, whose softmax adds up to `share`."""
    return count * LEAST_WIDTH + (2 * RANGE - bins * LEAST_WIDTH) * share


_span = compiled(span)


@compiled
def undo_stretches(outputs: AnyFloats, tiles: AnyFloats) -> None:
    """In place. The `outputs` have a shift and a stretch for each row of the tiles."""
    for at in range(len(tiles)):
        own, tile = outputs[at], tiles[at]
        for row in range(len(tile)):
            stretch = softplus(load(own, 2 * row + 1) + STRETCH_OFFSET)
            store(tile, row, (load(tile, row) - load(own, 2 * row)) / stretch)


@compiled
def undo_splines(
    layers: PackedLayers, inputs: AnyFloats, tiles: AnyFloats, kept: int, room: AnyFloats
) -> None:
    """In place, for all but the first `kept` rows. The perceptron makes splines of the `inputs`."""
    each = layers.sizes[-1] // (tiles.shape[1] - kept)
    for at in range(len(tiles)):
        outputs, tile = outputs_of(layers, inputs[at], room), tiles[at]
        for row in range(kept, len(tile)):
            store(tile, row, _undone(load(tile, row), outputs, (row - kept) * each, each // 3))


@compiled
def _softmax(outputs: AnyFloats, start: int, bins: int) -> Lanes:
    """In place, apart from the factor that it returns."""
    largest, total = load(outputs, start), in_each_lane(0)
    for row in range(start + 1, start + bins):
        largest = if_less(largest, load(outputs, row), load(outputs, row), largest)
    for row in range(start, start + bins):
        term = exp(load(outputs, row) - largest)
        store(outputs, row, term)
        total = total + term
    return 1 / total


@compiled
def _undone(value: Lanes, outputs: AnyFloats, start: int, bins: int) -> Lanes:
    """The x at which a spline has this value. Its outputs begin at `start`, and are used up."""
    widths, heights, slopes = start, start + bins, start + 2 * bins
    per_width, per_height = _softmax(outputs, widths, bins), _softmax(outputs, heights, bins)
    x = y = left = bottom = in_each_lane(-RANGE)
    width = height = first = last = in_each_lane(0)
    for k in range(bins):
        across = _span(1, bins, load(outputs, widths + k) * per_width)
        up = _span(1, bins, load(outputs, heights + k) * per_height)
        # Each lane ends with the last bin that begins below its value.
        left, bottom = if_less(y, value, x, left), if_less(y, value, y, bottom)
        width, height = if_less(y, value, across, width), if_less(y, value, up, height)
        first = if_less(y, value, load(outputs, slopes + k), first)
        last = if_less(y, value, load(outputs, slopes + k + 1), last)
        x, y = x + across, y + up
    first = LEAST_SLOPE + softplus(first + SLOPE_OFFSET)
    last = LEAST_SLOPE + softplus(last + SLOPE_OFFSET)
    # The paper's quadratic equation, for the odds share / (1 − share). So nothing cancels in it.
    below, twice_mean = value - bottom, 2 * height / width
    above = if_less(height, below, 0, height - below)
    linear = first * above - last * below
    root = absolute(linear) + sqrt(linear * linear + twice_mean * twice_mean * below * above)
    part = if_less(0, linear, twice_mean * below, root)
    rest = if_less(0, linear, root, twice_mean * above)
    return if_less(absolute(value), RANGE, left + width * part / (part + rest), value)
