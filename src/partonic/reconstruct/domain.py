"""Where a model holds: a summary of its training pairs, and an input's distance from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.tables import Table
from partonic.events import Origin
from partonic.reconstruct.levels import EdgeCount, Level, stated_level
from partonic.reconstruct.neighbourhood import Neighbourhood
from partonic.reconstruct.reference import Deviations, Reference, hard_columns

# The bias that is refused, in units of the resolution.
MAX_BIAS = 0.3
# The same where too few observables are left to tell a bias from another spectrum of the truth.
MAX_AMBIGUOUS_BIAS = 0.5
FREE_COMBINATIONS = 1.5
# Another spectrum of the truth leaves less than this unexplained, or than this share of its shift.
SPECTRUM_ALONE = 0.25
# A limit must be exceeded by this many standard errors.
BIAS_ERRORS = 3.0
# The same for a distance, whose error is the length of the noise in all its directions.
DISTANCE_ERRORS = 1.5
NAMED_OBSERVABLES = 4

Truth = Literal["hard-process", "nlo-pdf-arguments", "unknown"]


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
    """Those that the numbers below come from. It is 0 if there was nothing to compare."""
    shift: dict[str, float] = field(default_factory=dict)
    """By target, the mean shift of the predictions in units of their resolution."""
    shift_error: dict[str, float] = field(default_factory=dict)
    unexplained: float = math.nan
    """The distance that no other spectrum accounts for, in standard deviations of one pair."""
    unexplained_error: float = math.nan
    differing: dict[str, float] = field(default_factory=dict)
    """The observables that are farthest from their expected values, in the same unit."""
    biased: tuple[str, ...] = ()
    """The targets whose shift is a bias beyond the limit."""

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
        truth: Truth = "unknown"
        if level == "nlo":
            truth = "nlo-pdf-arguments"
        elif level == "lo" or (level and all(origin.run for origin in origins)):
            truth = "hard-process"
        shows = self.level in (None, level)
        return self.model_copy(update={"truth": truth, "level": level, "level_shows": shows})

    def distance(self, analysis: Analysis, found: Tallies, stated: Level | None) -> Distance:
        """`stated` is the level that the input's records give."""
        shown = found.edge.level if self.level_shows else None
        # Pairs that all lie on the edge may be one part of an NLO calculation, or a scan by hand.
        level = stated or (None if shown == "lo" else shown)
        expected, sums = self.reference, found.deviations
        if not expected or not sums or not sums.shifts.pairs:
            return Distance(self.level, level)

        shift = expected.shifts.mean(sums.shifts)
        errors = np.sqrt(sums.shifts.variance(expected.shifts.spread**2, expected.shifts.fit))
        left = expected.unexplained(sums)
        noise = math.sqrt(sums.others.variance(expected.whitened_variances, expected.others).sum())
        length = math.sqrt(left @ left)
        least_shift = np.abs(shift) - BIAS_ERRORS * errors
        if expected.whitened_variances.sum() < FREE_COMBINATIONS:
            biased = least_shift > MAX_AMBIGUOUS_BIAS
        else:
            allowed = SPECTRUM_ALONE * max(1, least_shift.max())
            biased = (least_shift > MAX_BIAS) & (length - DISTANCE_ERRORS * noise > allowed)
        names = np.array(list(analysis.observables))[~hard_columns(analysis)].tolist()
        offsets = sums.offsets / sums.shifts.pairs
        farthest = np.argsort(-np.abs(offsets))[:NAMED_OBSERVABLES]
        targets = list(analysis.targets)
        return Distance(
            self.level,
            level,
            sums.shifts.pairs,
            dict(zip(targets, shift.tolist(), strict=True)),
            dict(zip(targets, errors.tolist(), strict=True)),
            math.sqrt(max(length**2 - noise**2, 0)),
            noise,
            {names[column]: float(offsets[column]) for column in farthest},
            tuple(name for name, own in zip(targets, biased, strict=True) if own),
        )
