"""Sums over an LHE file's events, where a group is one event."""

import math
import operator
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from partonic.histograms.trials import error_of_total
from partonic.numeric import Bools, Floats
from partonic.read.formats.event_record import counts_of, incoming_channels
from partonic.read.text.tables import Parsed

INCOMING, FINAL = -1, 1
TRIALS = "trials"
_LIGHT = (1, 2, 3, 4, 21)


class WeightSums(NamedTuple):
    events: int = 0
    weight: float = 0.0
    squares: float = 0.0
    magnitudes: float = 0.0

    @classmethod
    def of(cls, sums: Floats) -> Self:
        return cls(len(sums), float(sums.sum()), float(sums @ sums), float(np.abs(sums).sum()))

    def plus(self, other: WeightSums) -> WeightSums:
        return WeightSums(*map(operator.add, self, other, strict=True))

    @property
    def equal_weights(self) -> bool:
        return math.isclose(self.magnitudes**2, self.events * self.squares, rel_tol=1e-9)

    def mean(self, trials: float) -> tuple[float, float]:
        """With its error."""
        return self.weight / trials, error_of_total(self.weight, self.squares, trials) / trials


@dataclass(frozen=True)
class Totals:
    all: WeightSums = field(default_factory=WeightSums)
    processes: dict[int, WeightSums] = field(default_factory=dict)
    stated_trials: float = 0.0
    silent_events: int = 0
    """Those that state no trials."""
    channels: dict[str, Counter[int]] = field(default_factory=dict)

    @classmethod
    def of(cls, column: Parsed, starts: Bools) -> Self:
        weights, process, trials = (
            column(field).to_numpy() for field in ("weight", "process", TRIALS)
        )
        # Weights that are not finite are refused, or skipped, when their entries are read.
        finite = np.where(np.isfinite(weights), weights, 0)
        sums = np.bincount(np.cumsum(starts) - 1, finite).astype(np.float64)
        process, trials = np.nan_to_num(process[starts]).astype(np.int64), trials[starts]
        return cls(
            WeightSums.of(sums),
            {name: WeightSums.of(sums[process == name]) for name in np.unique(process).tolist()},
            float(np.nansum(trials)),
            int(np.isnan(trials).sum()),
            {"process numbers": Counter(counts_of(process)), **_channels(column, starts)},
        )

    def __add__(self, other: Self) -> Self:
        processes = {
            name: self.processes.get(name, WeightSums()).plus(sums)
            for name, sums in other.processes.items()
        }
        return type(self)(
            self.all.plus(other.all),
            self.processes | processes,
            self.stated_trials + other.stated_trials,
            self.silent_events + other.silent_events,
            {
                way: self.channels.get(way, Counter()) + counts
                for way, counts in other.channels.items()
            },
        )

    @property
    def events(self) -> int:
        return self.all.events

    @property
    def trials(self) -> float:
        """0 unless the events state theirs. One that does not took a single one."""
        return self.stated_trials and self.stated_trials + self.silent_events


def _channels(column: Parsed, starts: Bools) -> dict[str, Counter[int]]:
    lists, status = column("Particle_pdgId").layout, column("Particle_status").layout.content.data
    ids = np.abs(lists.content.data)
    entry = np.repeat(np.arange(len(starts)), np.diff(lists.offsets.data))
    incoming = (status == INCOMING) & starts[entry]
    incoming &= np.bincount(entry[incoming], minlength=len(starts))[entry] == 2
    # A number for each collection of ids, in which all light partons are alike.
    codes = np.where(np.isin(ids, _LIGHT), 21, ids) ** 3 % 1_000_003 * (status == FINAL)
    outgoing = np.bincount(entry, codes, len(starts))[starts].astype(np.int64)
    return {
        "incoming partons": Counter(incoming_channels(ids[incoming].reshape(-1, 2))),
        "outgoing particles": Counter(counts_of(outgoing)),
    }
