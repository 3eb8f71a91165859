"""Checks of a chunk's angles and weights."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from partonic.analysis.schema import Checks
from partonic.errors import InputError
from partonic.events.placeholders import COMMON, NINES, PLACEHOLDER, placeholders
from partonic.numeric import Bools, Columns, Floats, Ints

WIDEST_SPAN = 90.0
"""Angles in degrees spread further than this, and radians that were added up do not."""
LARGEST_ETA = 50.0
"""A particle beyond it would have 10²¹ times its pT as energy."""
FAR_BELOW = 20
ALONG_THE_BEAM = 1e-6
"""In GeV. Below it a direction means nothing, and may be a placeholder."""


def angles_in_use(
    columns: Columns, prefix: str, branches: Mapping[str, str], checks: Checks, require: Any
) -> tuple[float, float] | None:
    """Refuse or mark placeholders in a stored η and φ, and give the range of the other φ."""
    pt, eta, phi = (columns[f"{prefix}_{field}"] for field in ("pt", "eta", "phi"))
    if not len(pt) or f"{prefix}_phi" not in branches or f"{prefix}_eta" not in branches:
        return None
    lowest, highest = float(phi.min()), float(phi.max())
    if max(-lowest, highest) <= 2 * math.pi and max(-eta.min(), eta.max()) <= LARGEST_ETA:
        return lowest, highest
    exists = pt > ALONG_THE_BEAM
    phi = np.where(exists, phi, 0)
    if checks.placeholders:
        good = ~(exists & (np.abs(eta) > LARGEST_ETA))
        require(good, eta, f"branch {branches[f'{prefix}_eta']!r}", PLACEHOLDER)
    if (absent := placeholders(phi, 2 * math.pi)) is not None:
        if checks.placeholders:
            require(~absent, phi, f"branch {branches[f'{prefix}_phi']!r}", PLACEHOLDER)
        exists &= ~absent
    phi = phi[exists & np.isfinite(phi)]
    return (float(phi.min()), float(phi.max())) if len(phi) else None


def check_radians(
    name: str, ranges: Mapping[str, tuple[float, float]], branches: Mapping[str, str]
) -> None:
    """`ranges` has the lowest and highest φ of each object or collection."""
    ends = [end for limits in ranges.values() for end in limits]
    if ends and max(ends) - min(ends) > WIDEST_SPAN:
        far = [
            f"{key}_phi" for key, limits in ranges.items() if max(map(abs, limits)) > 2 * math.pi
        ]
        lines = " and ".join(f'branches.{key} = "({branches[key]}) * pi / 180"' for key in far)
        raise InputError(
            f"{name}: φ runs from {min(ends):.6g} to {max(ends):.6g}, so it is not in radians. If "
            f"it is in degrees, set {lines} under [input]. If it holds placeholders, remove those "
            "entries. If it is right, set checks.angles = false"
        )


def placeholder_weights(weight: Floats, event: Ints) -> Bools | None:
    """A weight such as 999 is real if others cancel it, or if none is much smaller."""
    found = placeholders(weight, float(NINES[0]) - 1, NINES)
    # A smaller one, such as −99, must lie far below all other weights.
    if len(weight) and (lowest := weight.min()) < 0 and -lowest in COMMON.astype(np.float64):
        is_lowest = weight == lowest
        if 0 < FAR_BELOW * np.abs(weight[~is_lowest]).max(initial=0) < -lowest:
            found = is_lowest if found is None else found | is_lowest
    if found is None:
        return None
    size = np.abs(weight)
    uncancelled = np.abs(np.bincount(event, weight))[event] > size / 2
    stands_out = (weight < 0) | (size > 100 * size[size > 0].min())
    return np.asarray(found & uncancelled & stands_out)
