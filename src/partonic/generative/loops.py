"""Compiled loops in single precision, with which networks are evaluated without JAX.

They take a tile of events at a time through all layers, so that it stays in the processor's cache.
A tile has a row for each input or unit, and a column for each of LANES events.
"""

from collections.abc import Sequence
from itertools import batched
from math import factorial, log
from typing import NamedTuple

import numpy as np

from partonic.generative.lanes import (
    LANES,
    Lanes,
    absolute,
    if_less,
    in_each_lane,
    load,
    nearest_whole,
    power_of_two,
    store,
)
from partonic.numeric import AnyFloats, Floats, Ints, compiled

LEAK = 0.01
LARGEST_POWER = 120
LOG2_E = 1 / log(2)
# Taylor's series of 2ˣ for |x| ≤ ½, and of 2 artanh(z) / z in z² for z ≤ ⅓, from the highest power
# down. What they leave out is as small as the rounding.
POWER_SERIES = tuple(log(2) ** k / factorial(k) for k in range(6, -1, -1))
ARTANH_SERIES = tuple(2 / k for k in range(13, 0, -2))
# The sums of so many units fill the registers. `_weigh` has a name for each.
UNITS_AT_ONCE = 5


def to_tiles(rows: Floats) -> AnyFloats:
    """The last tile is filled up with zeros."""
    count, (events, columns) = -(-len(rows) // LANES), rows.shape
    padded = np.zeros((count * LANES, columns), np.float32)
    padded[:events] = rows
    return padded.reshape(count, LANES, columns).transpose(0, 2, 1).copy()


def from_tiles(tiles: AnyFloats, events: int) -> Floats:
    """Rows, in which each column is contiguous."""
    columns = np.array(tiles.transpose(1, 0, 2), np.float64, order="C")
    return columns.reshape(len(columns), len(tiles) * LANES)[:, :events].T


class PackedLayers(NamedTuple):
    """A perceptron, in the order in which it is read."""

    weights: AnyFloats
    """For each group of units, their biases and then their weights of each input."""
    sizes: Ints
    is_leaky: bool


def pack(weights: Sequence[Floats], *, is_leaky: bool = False) -> PackedLayers:
    layers, sizes = [], [weights[0].shape[1]]
    for matrix, bias in batched(weights, 2, strict=True):
        (units, inputs), groups = matrix.shape, -(-len(matrix) // UNITS_AT_ONCE)
        padded = np.zeros((groups * UNITS_AT_ONCE, 1 + inputs), np.float32)
        padded[:units, 0], padded[:units, 1:] = bias, matrix
        layers.append(padded.reshape(groups, UNITS_AT_ONCE, 1 + inputs).transpose(0, 2, 1).ravel())
        sizes.append(units)
    return PackedLayers(np.concatenate(layers), np.array(sizes), is_leaky)


def room_for(layers: PackedLayers) -> AnyFloats:
    """Two tiles, between which the layers alternate. Their rows are the cache's lines."""
    size, line = 2 * (max(layers.sizes) + UNITS_AT_ONCE) * LANES, 4 * LANES
    memory = np.empty(size + LANES, np.float32)
    return memory[-memory.ctypes.data % line // 4 :][:size].reshape(2, -1, LANES)


@compiled
def exp(values: Lanes) -> Lanes:
    power = values * LOG2_E
    power = if_less(LARGEST_POWER, power, LARGEST_POWER, power)
    power = if_less(power, -LARGEST_POWER, -LARGEST_POWER, power)
    whole, result = nearest_whole(power), in_each_lane(POWER_SERIES[0])
    for coefficient in POWER_SERIES[1:]:
        result = result * (power - whole) + coefficient
    return result * power_of_two(whole)


@compiled
def softplus(values: Lanes) -> Lanes:
    """log(1 + exp(x)), by log(1 + e) = 2 artanh(z) with z = e / (2 + e)."""
    small, series = exp(0 - absolute(values)), in_each_lane(ARTANH_SERIES[0])
    z = small / (2 + small)
    for coefficient in ARTANH_SERIES[1:]:
        series = series * (z * z) + coefficient
    return if_less(values, 0, 0, values) + z * series


@compiled
def _group(weights: AnyFloats, at: int) -> tuple[Lanes, ...]:
    # An index without a sign needs no check of whether it counts from the end.
    return (
        in_each_lane(weights[np.uint64(at)]),
        in_each_lane(weights[np.uint64(at + 1)]),
        in_each_lane(weights[np.uint64(at + 2)]),
        in_each_lane(weights[np.uint64(at + 3)]),
        in_each_lane(weights[np.uint64(at + 4)]),
    )


@compiled
def _weigh(weights: AnyFloats, inputs: AnyFloats, count: int, sums: AnyFloats, units: int) -> int:
    """One layer before its activation. It returns how many of the weights it has used."""
    at = 0
    for unit in range(0, units, UNITS_AT_ONCE):
        a, b, c, d, e = _group(weights, at)
        for source in range(count):
            value = load(inputs, source)
            to_a, to_b, to_c, to_d, to_e = _group(weights, at + (1 + source) * UNITS_AT_ONCE)
            a, b, c = a + value * to_a, b + value * to_b, c + value * to_c
            d, e = d + value * to_d, e + value * to_e
        at += (1 + count) * UNITS_AT_ONCE
        store(sums, unit, a)
        store(sums, unit + 1, b)
        store(sums, unit + 2, c)
        store(sums, unit + 3, d)
        store(sums, unit + 4, e)
    return at


@compiled
def outputs_of(layers: PackedLayers, tile: AnyFloats, room: AnyFloats) -> AnyFloats:
    """A part of the `room`, whose first rows are the perceptron's outputs."""
    weights, sizes = layers.weights, layers.sizes
    for layer in range(1, len(sizes)):
        sums = room[layer % 2]
        weights = weights[_weigh(weights, tile, sizes[layer - 1], sums, sizes[layer]) :]
        for unit in range(sizes[layer] if layer < len(sizes) - 1 else 0):
            value = load(sums, unit)
            if layers.is_leaky:
                store(sums, unit, if_less(value, 0, LEAK * value, value))
            else:
                store(sums, unit, value / (1 + exp(0 - value)))
        tile = sums
    return tile


@compiled
def through_perceptron(layers: PackedLayers, tiles: AnyFloats, room: AnyFloats) -> AnyFloats:
    results = np.empty((len(tiles), layers.sizes[-1], LANES), np.float32)
    for at in range(len(tiles)):
        outputs, result = outputs_of(layers, tiles[at], room), results[at]
        for unit in range(len(result)):
            store(result, unit, load(outputs, unit))
    return results
