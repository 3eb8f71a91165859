"""Compiled loops in single precision, with which networks are evaluated without JAX."""

from math import factorial

import numpy as np

from partonic.numeric import AnyFloats, compiled_in_any_order

ZERO, HALF, ONE, LOG2_E = map(np.float32, (0, 0.5, 1, 1 / np.log(2)))
LARGEST_POWER = np.float32(120)
# Taylor's series of 2ˣ for |x| ≤ ½, and of 2 artanh(z) / z in z² for z ≤ ⅓, from the highest power
# down. What they leave out is as small as the rounding.
POWER_SERIES = tuple(np.float32(np.log(2) ** k / factorial(k)) for k in range(6, -1, -1))
ARTANH_SERIES = tuple(np.float32(2 / k) for k in range(13, 0, -2))


@compiled_in_any_order
def _exp(value: np.float32) -> np.float32:
    """Unlike a call of the C library, this lets a loop take several values at once."""
    power = value * LOG2_E
    power = LARGEST_POWER if power > LARGEST_POWER else power
    power = -LARGEST_POWER if power < -LARGEST_POWER else power
    whole, result = np.floor(power + HALF), POWER_SERIES[0]
    for coefficient in POWER_SERIES[1:]:
        result = result * (power - whole) + coefficient
    # These are the bits of 2 to the power of `whole`.
    return result * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@compiled_in_any_order
def silu(values: AnyFloats) -> AnyFloats:
    """x / (1 + exp(−x)), in place."""
    flat = values.reshape(-1)
    for at in range(len(flat)):
        flat[at] = flat[at] / (ONE + _exp(-flat[at]))
    return values


@compiled_in_any_order
def softplus(values: AnyFloats) -> AnyFloats:
    """log(1 + exp(x)), in place."""
    flat = values.reshape(-1)
    for at in range(len(flat)):
        # log(1 + e) = 2 artanh(z), with z = e / (2 + e).
        small, series = _exp(-abs(flat[at])), ZERO
        z = small / (ONE + ONE + small)
        for coefficient in ARTANH_SERIES:
            series = series * z * z + coefficient
        flat[at] = (flat[at] if flat[at] > ZERO else ZERO) + z * series
    return values


@compiled_in_any_order
def running_softmax(values: AnyFloats) -> None:
    """The running sum of the softmax down each column, in place."""
    rows, columns = values.shape
    largest, total = values[0].copy(), np.zeros(columns, np.float32)
    for row in range(1, rows):
        for at in range(columns):
            largest[at] = np.fmax(largest[at], values[row, at])
    for row in range(rows):
        for at in range(columns):
            values[row, at] = _exp(values[row, at] - largest[at])
        for at in range(columns):
            total[at] = values[row, at] = total[at] + values[row, at]
    factor = ONE / total
    for row in range(rows):
        for at in range(columns):
            values[row, at] *= factor[at]
