"""Where a model holds: a summary of its training pairs, and an input's distance from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.table import Table
from partonic.events.layout import Origin
from partonic.reconstruct.levels import EdgeCount, Level, stated_level
from partonic.reconstruct.neighbourhood import Neighbourhood
from partonic.reconstruct.reference import Deviations, Reference, hard_columns

# validation/validity.py measures what these limits refuse and pass.
# The bias that is refused, in units of the resolution.
MAX_BIAS = 0.3
# The same where the predictions leave too few combinations of the observables free to tell a bias
# from another spectrum.
MAX_AMBIGUOUS_BIAS = 0.5
FREE_COMBINATIONS = 2.5
# Far from training, the mean shift understates the bias. A smaller one is refused there, and from
# some distance on any. Distances are in standard deviations of one pair.
FAR = 1.0
MAX_FAR_SHIFT = 0.2
MAX_DISTANCE = 1.5
# Another spectrum leaves less than this unexplained, or than this share of its shift.
SPECTRUM_ALONE = 0.25
# A limit must be exceeded by this many standard errors.
BIAS_ERRORS = 2.0
# The same for a distance, whose error is the length of the noise in all its directions.
DISTANCE_ERRORS = 1.5
# The mean of fewer has tails that its error does not describe.
LEAST_EVENTS = 10
NAMED_OBSERVABLES = 4

Truth = Literal["hard-process", "nlo-pdf-arguments", "unknown"]
_TRUTHS: dict[Level | None, Truth] = {
    "lo": "hard-process",
    "showered": "hard-process",
    "nlo": "nlo-pdf-arguments",
    None: "unknown",
}


@dataclass(frozen=True)
class Tallies:
    """What is summed over an input. It adds across chunks."""

    edge: EdgeCount
    deviations: Deviations | None

    def __add__(self, other: Self) -> Self:
        mine, theirs = self.deviations, other.deviations
        return type(self)(self.edge + other.edge, mine + theirs if mine and theirs else None)


@dataclass(frozen=True)
class Distance:
    """How far an input is from a model's training events."""

    trained_on: Level | None
    applied_to: Level | None
    """The kinds of events, where they are known."""
    pairs: int = 0
    """Those that the numbers below come from. It is 0 if there was too little to compare."""
    unexplained: float = math.nan
    """The distance that no other spectrum accounts for, in standard deviations of one pair."""
    unexplained_error: float = math.nan
    differs: bool = False
    """Whether that is clearly more than another spectrum leaves."""
    shift: dict[str, float] = field(default_factory=dict)
    """By target, the mean shift of the predictions in units of their resolution."""
    shift_error: dict[str, float] = field(default_factory=dict)
    biased: tuple[str, ...] = ()
    """The targets whose shift is a bias beyond the limit."""
    farthest: dict[str, float] = field(default_factory=dict)
    """The observables that are farthest from their expected values, in standard deviations."""

    @property
    def other_level(self) -> bool:
        return bool(self.trained_on and self.applied_to and self.trained_on != self.applied_to)

    @property
    def mismatch(self) -> bool:
        """Whether the model does not hold for this input."""
        return self.other_level or bool(self.biased)

    def summary(self) -> dict[str, Any]:
        return {"mismatch": self.mismatch} | vars(self) | {"biased": list(self.biased)}


class Domain(Table):
    truth: Truth = "unknown"
    level: Level | None = None
    level_shows: bool = True
    """False if the training pairs look unlike their level, so that an input's cannot tell it."""
    neighbourhood: Neighbourhood | None = None
    reference: Reference | None = None

    def knowing(self, origins: Sequence[Origin]) -> Self:
        """With what the training inputs record of their making."""
        level = stated_level(origins) or self.level
        known = {"truth": _TRUTHS[level], "level": level}
        return self.model_copy(update=known | {"level_shows": self.level in (None, level)})

    def distance(self, analysis: Analysis, found: Tallies, stated: Level | None) -> Distance:
        """`stated` is the level that the input's records give."""
        shown = found.edge.level if self.level_shows else None
        # Pairs that all lie on the edge may be one part of an NLO calculation, or a scan by hand.
        level = stated or (None if shown == "lo" else shown)
        expected, sums = self.reference, found.deviations
        if not expected or not sums or sums.shifts.effective_events < LEAST_EVENTS:
            return Distance(self.level, level)

        shift, error = sums.shifts.means(expected.shifts.spread**2, expected.shifts.fit)
        length, noise = expected.unexplained(sums.others)
        distance, size = math.sqrt(max(length**2 - noise**2, 0)), np.abs(shift)
        least_distance, least_shift = length - DISTANCE_ERRORS * noise, size - BIAS_ERRORS * error
        differs = least_distance > SPECTRUM_ALONE * max(1, least_shift.max())
        biased = differs & (least_shift > MAX_BIAS)
        if differs and least_distance > FAR:
            biased |= (size > MAX_FAR_SHIFT) | (size == size.max()) & (distance > MAX_DISTANCE)
        if expected.whitened_variances.sum() < FREE_COMBINATIONS:
            biased |= least_shift > MAX_AMBIGUOUS_BIAS
        targets = np.array(list(analysis.targets))
        others = np.array(list(analysis.observables))[~hard_columns(analysis)]
        offsets = sums.offsets / sums.shifts.sums.weight
        farthest = np.argsort(-np.abs(offsets))[:NAMED_OBSERVABLES]
        return Distance(
            self.level,
            level,
            pairs=sums.pairs,
            unexplained=distance,
            unexplained_error=noise,
            differs=bool(differs),
            shift=dict(zip(targets.tolist(), shift.tolist(), strict=True)),
            shift_error=dict(zip(targets.tolist(), error.tolist(), strict=True)),
            biased=tuple(targets[biased].tolist()),
            farthest=dict(zip(others[farthest].tolist(), offsets[farthest].tolist(), strict=True)),
        )
