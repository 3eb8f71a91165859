"""What a spectrum is made from: totals in bins, their covariance, and each variation's totals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from partonic.histograms.event_sums import SQUARES, TOTAL, EventSums, covariance, member_moments
from partonic.histograms.trials import about_mean
from partonic.numeric import Floats, Ints

MAX_CORRELATED_BINS = 2704
"""Up to this many bins, with the flow bins, have a covariance matrix. That is 50 × 50."""


class Entries(NamedTuple):
    """Rows to sum. The rows of an event are adjacent."""

    event: Ints
    weight: Floats
    varied: Floats
    """By row and member."""
    bins: Ints
    """Each row's flat bin, where −1 leaves it out."""
    size: int

    @property
    def totals(self) -> Floats:
        return np.bincount(self.bins + 1, self.weight, self.size + 1)[1:].astype(np.float64)


@dataclass(frozen=True, eq=False)
class BinSums:
    """For one histogram, or for several of the same events whose bins are laid end to end."""

    total: Floats
    products: Floats
    """The covariance of every two bins, or only each bin's variance."""
    members: Floats
    """By bin and member of the variations."""
    member_variances: Floats
    """For the members that are weights."""

    @classmethod
    def fill(
        cls, parts: Sequence[Entries], shifted: Sequence[Sequence[Entries]], *, correlated: bool
    ) -> Self:
        """`shifted` has the same parts again, for each member that selects its own rows."""
        total = np.concatenate([part.totals for part in parts])
        moments = np.concatenate([member_moments(p.event, p.varied, p.bins, p.size) for p in parts])
        others = (np.concatenate([part.totals for part in version]) for version in shifted)
        members = np.column_stack([moments[:, TOTAL], *others])
        products = _joint_covariance(parts) if correlated else np.hstack([*map(_variances, parts)])
        return cls(total, products, members, moments[:, SQUARES])

    @classmethod
    def of_totals(cls, total: Floats, products: Floats, members: Floats | None = None) -> Self:
        """Without the members' variances."""
        none = np.empty((len(total), 0))
        return cls(total, products, none if members is None else members, none)

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.add, vars(self).values(), vars(other).values(), strict=True))

    def scaled(self, factor: float) -> Self:
        """As if every weight had been multiplied by `factor`."""
        powers = zip(vars(self).values(), (1, 2, 1, 2), strict=True)
        return type(self)(*(values * factor**power for values, power in powers))

    def for_trials(self, trials: float | None, *, undo: bool = False) -> Self:
        """As `Sums.for_trials`."""
        if trials is None or trials <= 1:
            return self
        unbiased = trials / (trials - 1)

        def corrected(products: Floats, totals: Floats) -> Floats:
            if undo:
                return products / unbiased + totals / trials
            return np.asarray(about_mean(products, totals, trials) * unbiased)

        is_matrix, weights = self.products.ndim == 2, self.member_variances.shape[1]
        totals = np.outer(self.total, self.total) if is_matrix else self.total**2
        products = corrected(self.products, totals)
        diagonal = (np.arange(len(products)),) * products.ndim
        products[diagonal] = np.maximum(products[diagonal], 0)
        variances = corrected(self.member_variances, self.members[:, :weights] ** 2)
        return replace(self, products=products, member_variances=np.maximum(variances, 0))


def _variances(part: Entries) -> Floats:
    where = [part.bins], (part.size,)
    sums = EventSums.of(part.event, np.array([part.weight], np.float64), *where)
    return sums.moments(*where)[:, 0, SQUARES]


def _joint_covariance(parts: Sequence[Entries]) -> Floats:
    if len(parts) == 1:
        return covariance(parts[0].event, parts[0].weight, parts[0].bins, parts[0].size)
    *starts, size = np.cumsum([0, *(part.size for part in parts)])
    bins = [np.where(p.bins < 0, -1, p.bins + at) for p, at in zip(parts, starts, strict=True)]
    event = np.concatenate([part.event for part in parts])
    order = np.argsort(event, kind="stable")
    weight = np.concatenate([part.weight for part in parts])
    return covariance(event[order], weight[order], np.concatenate(bins)[order], int(size))
