"""A measurement's numbers as its file has them, whatever the format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from partonic.errors import InputError
from partonic.numeric import Floats


@dataclass(frozen=True, eq=False)
class DataPoints:
    bins: Floats
    """By point and variable, the lower and the upper edge. NaN if only a place is given."""
    values: Floats
    """NaN where there is none."""
    errors: Mapping[str, Floats] = field(default_factory=dict)
    """By label, the signed shift of each point, where the file gives no covariance."""
    covariances: Mapping[str, Floats] = field(default_factory=dict)
    places: Floats | None = None
    """By point, where in its bin of the first variable the value holds. NaN if not given."""
    heading: str = ""
    unit: str = ""
    variables: tuple[str, ...] = ()
    """Their headings."""
    description: str = ""
    energies: tuple[float, ...] = ()
    """The collision energies that the file names, in GeV."""
    collisions: tuple[tuple[str, str], ...] = ()
    """The beams that the file names, of which one pair is the values'."""


def number(value: Any) -> float:
    """YAML leaves 1e-3 as text. A dash or nothing means that there is no value."""
    if value is None or (isinstance(value, str) and not value.strip(" -–—")):
        return np.nan
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"expected a number, not a {type(value).__name__}")
    return float(value)


def one_shift(down: Floats | float, up: Floats | float) -> Floats:
    """The mean size of two shifts, with the sign in which the upward variation moves the value."""
    below, above = np.nan_to_num(down), np.nan_to_num(up)
    direction = np.where(below * above > 0, above, above - below)
    return np.asarray(np.copysign((np.abs(below) + np.abs(above)) / 2, direction))


def chosen(names: Sequence[str], wanted: int | str | None, what: str, cure: str) -> int:
    """The index of the one that has this name, this number from 1, or this text in its name."""
    text = "" if wanted is None else str(wanted).strip().lower()
    plain = [name.strip().lower() for name in names]
    found = [at for at, name in enumerate(plain) if text in name]
    if text and text in plain:
        found = [at for at, name in enumerate(plain) if text == name]
    elif text.isdecimal():
        found = [at for at in range(len(names)) if at + 1 == int(text)]
    if len(found) == 1:
        return found[0]
    listed = "; ".join(f"{at}: {name.strip():.160}" for at, name in enumerate(names[:30], 1))
    problem = f"{len(found) or 'none'} of them match {wanted!r}" if text else "needs one"
    if not names:
        raise InputError(f"has no {what} of binned values")
    raise InputError(
        f"has {len(names)} {what}{'s' * (len(names) > 1)}, and {problem}. {cure}. {listed}"
    )
