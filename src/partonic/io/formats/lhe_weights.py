"""Whether the sum or the mean of an LHE file's weights is its cross section.

Generators do not keep to what IDWTUP promises, so the weights are checked against `<init>`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from partonic.analysis.mapping import VARIED_WEIGHTS
from partonic.errors import InputError
from partonic.events import Normalisation
from partonic.io.format import StatedBeams, UnknownScale
from partonic.io.formats.record import nominal_among
from partonic.io.pooling import agree
from partonic.io.table import ColumnTable
from partonic.io.weights import is_gross, weight_ratios
from partonic.numeric import Bools, Floats

XWGTUP = "XWGTUP"
"""The column `weight` again, for those who choose it on purpose."""
UNWEIGHTED = 3
MEAN_IN_PB = (1, 4)
SUM_TOLERANCE = 1e-3
"""A sum is made to be the cross section, whereas a mean only estimates it."""


class Init(NamedTuple):
    beams: StatedBeams | None
    strategy: int
    """|IDWTUP|."""
    cross_section: tuple[float, float]
    """With its error. Not positive where the generator did not know it."""


@dataclass(frozen=True)
class Totals:
    """Sums over events, where a group is one event."""

    events: int = 0
    weight: float = 0.0
    squares: float = 0.0
    magnitudes: float = 0.0

    @classmethod
    def of(cls, weights: Floats, starts: Bools) -> Self:
        # Weights that are not finite are refused, or skipped, when their entries are read.
        sums = np.bincount(np.cumsum(starts) - 1, np.where(np.isfinite(weights), weights, 0))
        return cls(len(sums), float(sums.sum()), float(sums @ sums), float(np.abs(sums).sum()))

    def __add__(self, other: Self) -> Self:
        return type(self)(**{key: value + vars(other)[key] for key, value in vars(self).items()})

    @property
    def equal_weights(self) -> bool:
        return math.isclose(self.magnitudes**2, self.events * self.squares, rel_tol=1e-9)

    def estimate(self, factor: float) -> tuple[float, float]:
        spread = max(self.squares - self.weight**2 / self.events, 0)
        return self.weight * factor, math.sqrt(spread) * factor


@dataclass(frozen=True)
class LheWeights:
    """`<init>` speaks of XWGTUP alone, so named weights must show that they share its units."""

    table: ColumnTable
    names: tuple[str, ...]
    init: Init
    totals: Totals

    def normalisation(self, weight: str) -> Normalisation | None:
        path = self.table.origin.name
        if weight in self.names and (doubt := self._doubt(weight)):
            raise UnknownScale(
                f'{path}: {doubt}. Under [input], set normalisation = "sum" or "mean" to say '
                f"which of {weight!r} is the cross section, or give it as cross_section"
            )
        return _normalisation(path, self.init, self.totals)

    def check(self, branches: Mapping[str, str]) -> None:
        path, weight = self.table.origin.name, branches.get("weight")
        if weight == "weight" and (nominal := nominal_among(self.names)):
            ratios = weight_ratios(self.table, nominal, XWGTUP)
            if len(ratios) and is_gross(ratios / np.median(ratios)):
                raise InputError(
                    f"{path}: its nominal weight {nominal!r} is from {ratios.min():.2g} to "
                    f"{ratios.max():.2g} times XWGTUP, so only one of them can be right. Under "
                    f'[input], set branches.weight = "{nominal}" if the events were reweighted, as '
                    f'after POWHEG\'s enhanced radiation, or else "{XWGTUP}"'
                )
        for name in VARIED_WEIGHTS if weight in ("weight", XWGTUP) else ():
            if branches.get(name) in self.names and (doubt := self._doubt(branches[name])):
                raise InputError(
                    f"{path}: {doubt}, and cannot serve as {name} beside it. Under [input], set "
                    "branches.weight to the central one of the named weights"
                )

    def _doubt(self, name: str) -> str | None:
        if is_gross(ratios := weight_ratios(self.table, name, XWGTUP)):
            return f"its weight {name!r} is typically {np.median(ratios):.3g} times XWGTUP"
        stated, totals = self.init.cross_section[0], self.totals
        in_pb = any(_is_close(totals.weight, stated * count) for count in (1, totals.events))
        if _is_unweighted(self.init, totals) and not in_pb and not any(map(self._same, self.names)):
            return f"its weight {name!r} may be in pb, which XWGTUP is not"
        return None

    def _same(self, name: str) -> bool:
        return all(_is_close(ratio, 1) for ratio in weight_ratios(self.table, name, XWGTUP))


def _is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=SUM_TOLERANCE)


def _is_unweighted(init: Init, totals: Totals) -> bool:
    return init.strategy == UNWEIGHTED and totals.equal_weights and totals.weight > 0


def _normalisation(path: str, init: Init, totals: Totals) -> Normalisation | None:
    events, (stated, _) = totals.events, init.cross_section
    if not events:
        return None

    def result(rule: str, scale: float, total: tuple[float, float]) -> Normalisation:
        rule = f"in pb over {{size}} events, since {rule}"
        return Normalisation(kind="LHE", rule=rule, size=events, scale=scale, total=total)

    mean, total = totals.estimate(1 / events), totals.estimate(1)
    if not stated > 0:
        if init.strategy in MEAN_IN_PB:
            return result("IDWTUP makes their mean the cross section (<init> has none)", 1, mean)
        cause = "<init> states no cross section"
    elif _is_unweighted(init, totals):
        rule = "they are all alike, and scaled to the cross section in <init>"
        return result(rule, stated * events / totals.weight, init.cross_section)
    else:
        # Wild weights may fit a mean within its error, so the nearer of the two is tested.
        by_sum = events > 1 and abs(total[0] * mean[0]) < stated**2
        if by_sum and _is_close(total[0], stated):
            return result("their sum is the cross section in <init>", events, init.cross_section)
        if not by_sum and agree(mean, init.cross_section):
            return result("their mean is the cross section in <init>", 1, init.cross_section)
        cause = f"<init> states {stated:.6g} pb"
        if by_sum:
            cause += ", so it may be only part of a run whose weights add up to that"
    raise UnknownScale(
        f"{path}: its weights have the sum {total[0]:.6g} and the mean {mean[0]:.6g}, but {cause}. "
        'Under [input], set normalisation = "sum" or "mean" to say which is the cross section, '
        "or give it as cross_section"
    )
