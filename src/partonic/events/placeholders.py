"""Knows the numbers that people write where they have no value, such as −999."""

import numpy as np

from partonic.numeric import AnyFloats, Bools

PLACEHOLDER = "which looks like a placeholder (if it is real, set checks.placeholders = false)"
HUGE = 1e30
NEIGHBOURHOOD = 0.1
_NINES = [10.0**digits - 10.0**-decimals for digits in range(1, 8) for decimals in range(4)]
_REPEATED = [float(str(digit) * length) for digit in range(1, 9) for length in (3, 4, 5)]
NINES = np.array([value for value in _NINES if value >= 999], np.float32)
"""Those that no real value of any size is likely to hit."""
COMMON = np.array([*_NINES, *_REPEATED, *(10.0**power for power in range(1, 30))], np.float32)


def placeholders(values: AnyFloats, beyond: float, known: AnyFloats = COMMON) -> Bools | None:
    """Where a value beyond ±`beyond` is a `known` one with no real value near it, or None."""
    if not len(values) or (values.min() >= -beyond and values.max() <= beyond):
        return None
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    far = single[np.abs(single) > beyond]
    found = np.isfinite(values) & (np.abs(single) >= HUGE)
    others = far[~np.isin(np.abs(far), known)]
    for value in np.setdiff1d(far, others):
        if not (np.abs(others - value) < NEIGHBOURHOOD * abs(value)).any():
            found |= single == value
    return found if found.any() else None
