"""A group of varied weights as a file declares it, which `init` turns into a variation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import awkward as ak
import numpy as np

from partonic.analysis.variations import Rule
from partonic.numeric import Floats
from partonic.read.guessing.glimpse import Glimpse, flat

ROUNDING = 1e-4
"""Weights are often stored with five digits, or with 14 bits."""
ROUNDED_WELL = 0.9
"""The least share of the entries that keep that precision. At NLO, terms cancel in some weights."""
PLAUSIBLE_MEAN = 1.25
"""The members of a group scatter about the central weight, so their mean is within this factor."""


class StoredWeight(NamedTuple):
    column: str
    position: int | None = None
    """In a list."""


@dataclass(frozen=True)
class DeclaredGroup:
    name: str
    meaning: str
    """In words."""
    members: tuple[StoredWeight, ...]
    combine: Rule | None
    """None if the file does not tell."""
    confidence: float | None = None
    centre: StoredWeight | None = None
    """What the members vary about, if that is not the central weight. They are divided by it."""
    are_ratios: bool = False
    """Whether the members are stored as multiples of the central weight."""
    doubt: str = ""
    """What the user must check before the group can be used, as a sentence."""

    def doubting(self, doubt: str) -> Self:
        """The first doubt stands."""
        return replace(self, doubt=self.doubt or doubt)


@dataclass(frozen=True)
class WeightValues:
    """Compares stored weights with the central one, in entries from all over the file."""

    glimpse: Glimpse
    central: str | None
    """Its column, or None if the others are stored as multiples of it."""

    def ratios(self, weights: Sequence[StoredWeight]) -> Floats:
        """To the central weight, by weight and entry. Entries that lack one are left out."""
        names = [weight.column for weight in weights]
        arrays = self.glimpse.read([*names, *filter(None, [self.central])])
        rows = [_values(array, item.position) for item, array in zip(weights, arrays, strict=False)]
        with np.errstate(all="ignore"):
            ratios: Floats = np.array(rows) / (flat(arrays[-1]) if self.central else 1)
        return ratios[:, np.isfinite(ratios).all(axis=0)]

    def is_central(self, weight: StoredWeight) -> bool:
        return _are_one(self.ratios([weight])[0])

    def follows_central(self, weight: StoredWeight) -> bool:
        """Whether it is the central weight, though perhaps in another unit."""
        (ratios,) = self.ratios([weight])
        return _are_one(ratios / (np.median(ratios) or 1) if len(ratios) else ratios)

    def centred(self, group: DeclaredGroup, centre: StoredWeight | None) -> DeclaredGroup:
        """The group about `centre`. Without one, it must share the central weight's unit."""
        group = replace(group, are_ratios=self.central is None)
        if centre:
            return group if self.is_central(centre) else replace(group, centre=centre)
        means = self.ratios(group.members).mean(axis=0)
        typical = float(np.median(means)) if len(means) else 1.0
        if 1 / PLAUSIBLE_MEAN < typical < PLAUSIBLE_MEAN:
            return group
        return group.doubting(
            f"Its weights are typically {typical:.3g} times the central one. Check their unit"
        )


def _values(array: ak.Array, position: int | None) -> Floats:
    if position is not None:
        array = ak.fill_none(ak.pad_none(array, position + 1)[:, position], np.nan)
    return flat(array).astype(np.float64)


def _are_one(ratios: Floats) -> bool:
    return bool(np.sum(np.abs(ratios - 1) <= ROUNDING) >= ROUNDED_WELL * len(ratios))
