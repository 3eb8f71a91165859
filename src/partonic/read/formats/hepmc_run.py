"""What a HepMC file says of its run: its weights' names, and its cross section as it goes."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from partonic.errors import InputError
from partonic.events.layout import Likeness, Normalisation, Piece
from partonic.events.samples.likeness import FAR_APART
from partonic.numeric import Floats, Ints, starts_of_runs
from partonic.read.formats.event_record import incoming_channels, nominal_among
from partonic.read.formats.format import UnknownScale
from partonic.read.table import ColumnTable, sum_of

_UNIT_SCALE = r"(mu[rf]|scale)[a-z_]*?[=_:]?(1(\.0*)?|0\.10*e\+01)(?![\d.])"
_VARIATION = re.compile(
    r"mu[rf]|scale|pdf|[if]sr|aux|irreg|extra|var|\bup\b|down|=|alpha|rwgt", re.IGNORECASE
)
# Runs lose the odd event, but a filter leaves gaps among a good part of the numbers.
GAPS, FEW_GAPS = 0.1, 20
# A run's estimate has settled after so many events, and with a relative error below this.
SETTLED_EVENTS, SETTLED_ERROR = 10, 0.2


def nominal_weight(names: Sequence[str]) -> str | None:
    """The weight that is named as the central one, or else the first if it is no variation."""
    if found := nominal_among(names):
        return found
    # Pythia's interface to MadGraph adds the merging scale to every name.
    merged = [name for name in names if nominal_among([name.partition("_MERGING=")[0]])]
    if merged:
        return None if merged[1:] else merged[0]
    if not names:
        return None
    is_central = len(re.findall(_UNIT_SCALE, names[0], re.IGNORECASE)) > 1
    return names[0] if not names[1:] or is_central or not _VARIATION.search(names[0]) else None


@dataclass
class HepmcRun:
    """Filled chunk by chunk."""

    path: str
    weight: float = 0.0
    events: int = 0
    numbers: tuple[int, int] | None = None
    """The first and the last."""
    extremes: tuple[float, float] = (math.inf, -math.inf)
    """The lowest and the highest number, since threads write events out of order."""
    jump: tuple[float, float] | None = None
    """Two statements in a row that cannot come from one run."""
    statements: list[tuple[float, float]] = field(default_factory=list)
    """The first cross section with its error, and the latest one."""
    channels: Counter[int] = field(default_factory=Counter)

    def add(self, numbers: Ints, weights: Floats, stated: Floats, incoming: Floats) -> None:
        if not len(numbers):
            return
        # Weights that are not finite are refused, or skipped, when their entries are read.
        self.weight += math.fsum(weights[np.isfinite(weights)])
        first, last = self.numbers or (numbers[0], numbers[0] - 1)
        self.events += int(starts_of_runs(np.append(last, numbers)).sum()) - 1
        lowest, highest = self.extremes
        self.extremes = min(lowest, int(numbers.min())), max(highest, int(numbers.max()))
        self.numbers = int(first), int(numbers[-1])
        if len(stated := stated[stated[:, 0] > 0]):
            unsettled = max(SETTLED_EVENTS - (self.events - len(numbers)), 0)
            steps = np.concatenate([np.reshape(self.statements[1:], (-1, 2)), stated])[unsettled:]
            self.jump = self.jump or _jump(*np.nan_to_num(steps).T)
            ends = [(float(value), float(np.nan_to_num(error))) for value, error in stated[[0, -1]]]
            self.statements = [(self.statements or ends)[0], ends[1]]
        self.channels.update(incoming_channels(incoming[np.isfinite(incoming).all(axis=1)]))

    def likeness(self) -> Likeness | None:
        if not self.statements:
            return None
        channels = {"incoming partons": dict(self.channels)} if self.channels else {}
        return Likeness(value=self.statements[1], channels=channels)

    def normalisation(
        self, table: ColumnTable, has_nominal: bool, weight: str
    ) -> Normalisation | None:
        if not self.statements or not self.numbers:
            return None
        (first, last), stated = self.numbers, self.statements[1][0]
        if self.jump:
            raise InputError(
                f"{self.path}: its cross section jumps from {self.jump[0]:.6g} to "
                f"{self.jump[1]:.6g} pb, so it holds several samples. Write each to a file of its "
                'own. If its weights are in pb as stored, set normalisation = "sum" under [input]'
            )
        lowest, highest = self.extremes
        if highest - lowest + 1 - self.events > max(GAPS * self.events, FEW_GAPS):
            raise UnknownScale(
                f"{self.path}: has {self.events:,} of the events {lowest} to {highest}, so a "
                f"filter may have removed others, and its cross section of {stated:.6g} pb may not "
                "be that of these events. Under [input], set cross_section to theirs"
            )
        return Normalisation(
            kind="HepMC",
            rule="scaled from a sum of {size} to the last cross section that HepMC states",
            size=self.weight if has_nominal else sum_of(table, weight),
            scale=stated,
            unit="pb",
            piece=Piece(
                first_event=first,
                last_event=last,
                opening=self.statements[0][0],
                running=self.statements[0] != self.statements[1],
            ),
        )


def _jump(values: Floats, errors: Floats) -> tuple[float, float] | None:
    """One large weight can raise a settled estimate, but then its error grows too."""
    settled, step = errors < SETTLED_ERROR * values, values[1:] / values[:-1]
    rises = (step >= FAR_APART) & settled[1:] & (errors[1:] > 0)
    found = np.flatnonzero(settled[:-1] & ((step <= 1 / FAR_APART) | rises))
    return (values[found[0]], values[found[0] + 1]) if len(found) else None


def refuse_unclear_nominal(path: str, names: Sequence[str], weight: str | None) -> None:
    if weight == "weight" and names and not nominal_weight(names):
        raise InputError(
            f"{path}: it is unclear which of its weights is the central one: "
            f"{', '.join(map(repr, names[:8]))}{', ...' * (len(names) > 8)}. Under [input], set "
            'branches.weight = "..." to it'
        )
