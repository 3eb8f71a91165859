"""Reads a simulation at both levels in one pass, and matches its pairs as `measure` does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from partonic.errors import InputError
from partonic.events.layout import Source
from partonic.generative.levels import BothLevels
from partonic.generative.reading import Reading
from partonic.generative.rows import check_size
from partonic.histograms.nested_sums import Uncorrected
from partonic.histograms.variables import Variable
from partonic.measure.matching import match, shared_objects, variables_of
from partonic.measure.reading import Reader, open_levels
from partonic.measure.two_selections import Selections, sum_over_sides
from partonic.parallel.runner import Runner
from partonic.read.checks.variations import GROSS_FACTOR
from partonic.read.inputs import Inputs


class Level(NamedTuple):
    """A model's columns at one level."""

    reading: Reading
    names: Sequence[str]

    def reader(self, runner: Runner, further: Sequence[str] = ()) -> Reader:
        analysis = self.reading.analysis
        binned = [(Variable(k), analysis.axes[k]) for k in self.names if k in analysis.axes]
        further = (*self.reading.variables(self.names), *further)
        return Reader(analysis, binned, None, runner, further=further)


@dataclass(frozen=True)
class _Chunks:
    """With their place in the inputs, since a pass may add them in any order."""

    name: str
    rows: list[tuple[tuple[int, int], BothLevels]]
    numbers: int

    def __add__(self, other: Self) -> _Chunks:
        check_size(self.numbers + other.numbers, self.name)
        return _Chunks(self.name, self.rows + other.rows, self.numbers + other.numbers)

    def joined(self) -> BothLevels:
        parts, start = [], 0
        for _, part in sorted(self.rows, key=lambda item: item[0]):
            distinct, event = np.unique(part.event, return_inverse=True)
            parts.append((part.values, part.given, part.weight, part.true_weight, start + event))
            start += len(distinct)
        return BothLevels(*map(np.concatenate, zip(*parts, strict=True)))


class MatchedInputs:
    """Making one opens and checks both levels, before any is read."""

    def __init__(
        self, inputs: Inputs, detector: Level, truth: Level, radius: float, runner: Runner
    ) -> None:
        self._detector, self._truth, self._radius, self._runner = detector, truth, radius, runner
        self._objects = shared_objects(detector.reading.analysis, truth.reading.analysis)
        readers = (level.reader(runner, variables_of(self._objects)) for level in (detector, truth))
        try:
            self._sides = open_levels(inputs, *readers, varied=False)
        except InputError as fault:
            # For a missing target, the cure of `measure` names options that `learn` lacks.
            cause, lacks_target, _ = str(fault).partition(". To measure a model's")
            if not lacks_target:
                raise
            raise InputError(
                f"{cause}. Name its branch in the truth's analysis, or choose other --columns"
            ) from None
        self.sources: Sequence[Source] = self._sides[0].sources
        self._name = self.sources[0].origin.name

    def read(self) -> BothLevels:
        found, *_ = sum_over_sides(self._of_chunk, self._sides, self._runner, "Reading")
        rows: BothLevels = found["chunks"].joined()
        is_matched = rows.is_true & rows.is_detected
        if not is_matched.any():
            raise InputError(
                f"{self._name}: none of its {rows.is_detected.sum():,} measured pairs matches one "
                f"of its {rows.is_true.sum():,} true ones. Check the cuts and the branches of both "
                "levels, and --match-radius"
            )
        sizes = [np.abs(weight[is_matched]).sum() for weight in (rows.weight, rows.true_weight)]
        if max(sizes) > GROSS_FACTOR * min(sizes):
            raise InputError(
                f"{self._name}: its matched pairs weigh {sizes[0]:.3g} at detector level, but "
                f"{sizes[1]:.3g} at particle level. In the truth's analysis, set branches.weight "
                "under [input] to the same weight, without the detector's factors"
            )
        return rows

    def _of_chunk(self, chunk: Selections) -> Uncorrected:
        events, (detected, true) = chunk.events[0], chunk.pairs
        if true.truth.keys() & self._truth.names:
            true = true.with_truth()
        partners = match(detected, true, self._objects, self._radius)
        missed = np.setdiff1d(np.arange(len(true)), partners)
        # The position −1 takes the blank row that is appended to each side.
        in_truth = np.append(partners, missed)
        in_detector = np.append(np.arange(len(detected)), np.full(len(missed), -1))
        values, given = (
            np.pad(
                level.reading.table(pairs, level.names), [(0, 1), (0, 0)], constant_values=np.nan
            )
            for level, pairs in ((self._truth, true), (self._detector, detected))
        )
        rows = BothLevels(
            values[in_truth],
            given[in_detector],
            np.append(detected.weight, 0)[in_detector],
            np.append(true.weight, 0)[in_truth],
            np.append(detected.event, true.event[missed]),
        )
        rows = rows[(rows.weight != 0) | (rows.true_weight != 0)]
        rows = rows[np.argsort(rows.event, kind="stable")]
        place = events.place.position, events.first_entry
        numbers = rows.values.size + rows.given.size + 3 * len(rows)
        return Uncorrected(chunks=_Chunks(self._name, [(place, rows)], numbers))
