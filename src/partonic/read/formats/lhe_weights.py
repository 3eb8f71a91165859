"""Whether the sum or the mean of an LHE file's weights is its cross section.

Generators do not keep to what IDWTUP promises, so the weights are checked against `<init>`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from partonic.errors import InputError
from partonic.events.layout import Expectation, Likeness, Normalisation
from partonic.events.samples.likeness import agree
from partonic.events.samples.refusals import unknown_scale
from partonic.numeric import Floats
from partonic.read.checks.variations import GROSS_FACTOR
from partonic.read.formats.event_record import nominal_among
from partonic.read.formats.format import StatedBeams, UnknownScale
from partonic.read.formats.lhe_totals import Totals
from partonic.read.table import PROBED_ENTRIES, ColumnTable, first_values

XWGTUP = "XWGTUP"
"""The column `weight` again, for those who choose it on purpose."""
UNWEIGHTED = 3
MEAN_IN_PB = (1, 4)
MEAN_BY_PROCESS = 1
SUM_TOLERANCE = 1e-3
"""A sum is made to be the cross section, whereas a mean only estimates it."""


class Init(NamedTuple):
    beams: StatedBeams | None
    strategy: int
    """|IDWTUP|."""
    cross_section: tuple[float, float]
    """With its error. Not positive where the generator did not know it."""
    processes: dict[int, tuple[float, float]]
    """The same for each process, by its number."""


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

    def likeness(self) -> Likeness:
        init, totals = self.init, self.totals
        channels = {way: dict(kinds) for way, kinds in totals.channels.items()}
        if _has_own_means(init, totals):
            stated = init.cross_section if init.cross_section[0] > 0 else None
            # Files add up rightly however their processes are shared out among them.
            if totals.processes.keys() != init.processes.keys():
                return Likeness(value=stated)
            means, errors = np.array(
                [sums.mean(sums.events) for sums in totals.processes.values()]
            ).T
            estimate = float(means.sum()), math.hypot(*errors)
            return Likeness(value=stated or estimate, channels=channels)
        if init.cross_section[0] > 0:
            return Likeness(value=init.cross_section, channels=channels)
        size = totals.trials or totals.events
        value = totals.all.mean(size) if totals.events > 1 else None
        return Likeness(value=value, events=int(size), channels=channels)

    def check(self, branches: Mapping[str, str]) -> None:
        path, weight = self.table.origin.name, branches.get("weight")
        if weight == "weight" and (nominal := nominal_among(self.names)):
            ratios = _weight_ratios(self.table, nominal, XWGTUP)
            if len(ratios) and _is_gross(ratios / np.median(ratios)):
                raise InputError(
                    f"{path}: its nominal weight {nominal!r} is from {ratios.min():.2g} to "
                    f"{ratios.max():.2g} times XWGTUP, so only one of them can be right. Under "
                    f'[input], set branches.weight = "{nominal}" if the events were reweighted, as '
                    f'after POWHEG\'s enhanced radiation, or else "{XWGTUP}"'
                )
        varied = [name for name in branches if name.startswith("weight_")]
        for name in varied if weight in ("weight", XWGTUP) else ():
            if branches[name] in self.names and (doubt := self._doubt(branches[name])):
                raise InputError(
                    f"{path}: {doubt}, and cannot serve as {name} beside it. Under [input], set "
                    "branches.weight to the central one of the named weights"
                )

    def _doubt(self, name: str) -> str | None:
        if _is_gross(ratios := _weight_ratios(self.table, name, XWGTUP)):
            return f"its weight {name!r} is typically {np.median(ratios):.3g} times XWGTUP"
        stated, totals = self.init.cross_section[0], self.totals
        in_pb = any(_is_close(totals.all.weight, stated * count) for count in (1, totals.events))
        is_scaled = _is_unweighted(self.init, totals) and not totals.trials
        if is_scaled and not in_pb and not any(map(self._same, self.names)):
            return f"its weight {name!r} may be in pb, which XWGTUP is not"
        return None

    def _same(self, name: str) -> bool:
        return all(_is_close(ratio, 1) for ratio in _weight_ratios(self.table, name, XWGTUP))


def _weight_ratios(table: ColumnTable, weight: str, reference: str) -> Floats:
    """|weight / reference| in those of the first entries that have both."""
    above, below = (
        ak.to_numpy(first_values(table, name, PROBED_ENTRIES)) for name in (weight, reference)
    )
    if above.shape != below.shape or not {above.dtype.kind, below.dtype.kind} <= set("fiu"):
        return np.empty(0)  # refused when the entries are read
    with np.errstate(all="ignore"):
        ratios: Floats = np.abs(np.divide(above, below, dtype=np.float64))
    return ratios[np.isfinite(ratios) & (ratios > 0)]


def _is_gross(ratios: Floats) -> bool:
    return bool(len(ratios) and np.median(np.maximum(ratios, 1 / ratios)) > GROSS_FACTOR)


def _is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=SUM_TOLERANCE)


def _is_unweighted(init: Init, totals: Totals) -> bool:
    return init.strategy == UNWEIGHTED and totals.all.equal_weights and totals.all.magnitudes > 0


def _has_own_means(init: Init, totals: Totals) -> bool:
    """With IDWTUP = ±1, the standard gives each process the mean of its own weights."""
    if init.strategy != MEAN_BY_PROCESS or len(init.processes) < 2 or totals.trials:
        return False
    if not init.cross_section[0] > 0:
        return True
    # Some generators write ±1 for a plain mean, and then `<init>` lies nearer to that.
    stated = [
        (sums, init.processes.get(name, (0, 0))[0]) for name, sums in totals.processes.items()
    ]
    by_process = sum(abs(sums.weight / sums.events - value) for sums, value in stated)
    by_all = sum(abs(sums.weight / totals.events - value) for sums, value in stated)
    return by_process <= by_all


def _normalisation(path: str, init: Init, totals: Totals) -> Normalisation | None:
    events, (stated, _), sums = totals.events, init.cross_section, totals.all
    if not events:
        return None

    def result(rule: str, scale: float = 1, size: float = events, **more: Any) -> Normalisation:
        rule = f"in pb over {{size}} {'trials' if more.get('trials') else 'events'}, since {rule}"
        kind = "LHE " + " ".join(sorted(more.keys() - {"expectation"}))
        return Normalisation(
            kind=kind.strip(), rule=rule, size=size, scale=scale, unit="pb", **more
        )

    def expecting(size: float) -> Expectation | None:
        expectation = Expectation(
            cross_section=init.cross_section,
            stated_by="<init>",
            weight=sums.weight,
            squares=sums.squares,
            size=size,
        )
        return expectation if stated > 0 else None

    if totals.trials and (not stated > 0 or agree(sums.mean(totals.trials), init.cross_section)):
        return result("each event states its trials", size=totals.trials, trials=True)
    if _has_own_means(init, totals):
        processes = {
            name: (process_sums.events, process_sums.weight)
            for name, process_sums in totals.processes.items()
        }
        rule = "IDWTUP gives each process the mean of its own weights"
        return result(rule, processes=processes, expectation=expecting(events))
    if not stated > 0:
        if init.strategy in MEAN_IN_PB:
            return result("IDWTUP makes their mean the cross section (<init> has none)")
        raise UnknownScale(
            unknown_scale(path, sums.weight, events, "<init> states no cross section")
        )
    if _is_unweighted(init, totals):
        size = sums.magnitudes / events
        rule = "they are all alike, and scaled to the cross section in <init>"
        return result(rule, stated / size, round(sums.weight / size))
    if events > 1 and _is_close(sums.weight, stated):
        return result("their sum is the cross section in <init>", events)
    # A small piece of a run may be far off, so the mean is tested once the files are pooled.
    return result("their mean is the cross section in <init>", expectation=expecting(events))
