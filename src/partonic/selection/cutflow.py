"""How many entries, and how much weight, pass each step of the selection."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, InstanceOf

from partonic.events.evidence import NO_EVIDENCE, Evidence
from partonic.events.layout import Events, Origin
from partonic.histograms.event_sums import total_and_variance
from partonic.histograms.nested_sums import Change, map_sums
from partonic.histograms.sums import Sums
from partonic.numeric import Bools, Ints, starts_of_runs
from partonic.selection.objects import IN_ACCEPTANCE


class Tally(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """A number of rows, their weight, and its variance by events."""

    count: int
    sum_weights: float
    variance: float

    @classmethod
    def of(cls, events: Events, entry: Ints, *, once: bool = False) -> Self:
        """Count the entries' weights, `once` or for each time an entry is listed."""
        if once and not (is_new := starts_of_runs(entry)).all():
            entry = entry.compress(is_new)
        total, variance = total_and_variance(events.event, events.weight, entry)
        return cls(count=len(entry), sum_weights=total, variance=variance)

    @classmethod
    def of_sums(cls, count: int, sums: Sums) -> Self:
        return cls(count=count, sum_weights=float(sums.weight), variance=float(sums.variance))

    @property
    def error(self) -> float:
        return math.sqrt(self.variance)

    def map_sums(self, change: Change) -> Self:
        sums = Sums.of_weights(np.array(self.sum_weights), np.array(self.variance))
        return self.of_sums(self.count, change(sums))

    def summary(self, counted: str) -> dict[str, Any]:
        return {
            counted: self.count,
            "sum_weights": self.sum_weights,
            "sum_weights_error": self.error,
        }

    def __add__(self, other: Self) -> Self:
        return type(self)(
            count=self.count + other.count,
            sum_weights=self.sum_weights + other.sum_weights,
            variance=self.variance + other.variance,
        )


class CutFlow(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    entries: int
    skipped: int
    """Entries left out because their event was invalid. No step counts them."""
    skipped_pairs: int
    steps: dict[str, Tally]
    """The entries that pass each step and all before it."""
    pairs: Tally
    inputs: dict[int, tuple[float, float]] = {}
    """By its position, the weight of each input's entries and of its pairs."""
    evidence: InstanceOf[Evidence] = Field(NO_EVIDENCE, exclude=True, repr=False)

    @classmethod
    def of(
        cls, events: Events, steps: Mapping[str, Ints], pairs: Ints, skipped: Bools, found: Evidence
    ) -> Self:
        """From the entry of each row that is left after each step."""
        selected = len(pairs)
        if skipped.any():
            steps = {name: entry[~skipped[entry]] for name, entry in steps.items()}
            pairs = pairs[~skipped[pairs]]
        # A step that loses nothing hands on the same array.
        distinct = {id(entry): entry for entry in steps.values()}
        tallies = {key: Tally.of(events, entry, once=True) for key, entry in distinct.items()}
        first, last = next(iter(tallies.values())), tallies.get(id(pairs))
        if last is None or last.count < len(pairs):  # as an entry counts once for each pair
            last = Tally.of(events, pairs)
        return cls(
            entries=len(events),
            skipped=int(skipped.sum()),
            skipped_pairs=selected - len(pairs),
            steps={name: tallies[id(entry)] for name, entry in steps.items()},
            pairs=last,
            inputs={events.place.position: (first.sum_weights, last.sum_weights)},
            evidence=events.evidence + found,
        )

    def __add__(self, other: Self) -> Self:
        inputs = dict(self.inputs)
        for position, (entries, pairs) in other.inputs.items():
            before = inputs.get(position, (0.0, 0.0))
            inputs[position] = before[0] + entries, before[1] + pairs
        # Not validated again, which would take time in proportion to the number of files.
        return self.model_construct(
            entries=self.entries + other.entries,
            skipped=self.skipped + other.skipped,
            skipped_pairs=self.skipped_pairs + other.skipped_pairs,
            steps={name: tally + other.steps[name] for name, tally in self.steps.items()},
            pairs=self.pairs + other.pairs,
            inputs=inputs,
            evidence=self.evidence + other.evidence,
        )

    def map_sums(self, change: Change) -> Self:
        tallies = {"steps": self.steps, "pairs": self.pairs}
        return self.model_copy(update=map_sums(change, tallies))

    def scaled(self, factor: float) -> Self:
        inputs = {key: (read * factor, kept * factor) for key, (read, kept) in self.inputs.items()}
        return self.map_sums(lambda sums: sums.scaled(factor)).model_copy(update={"inputs": inputs})

    def after_preselection(self, origins: Sequence[Origin]) -> Self:
        """With NaN for the weights that our generators' events cannot give.

        They store an event only if it has all objects and, at fixed order, passes the cuts.
        """
        generators = {origin.run.generator for origin in origins if origin.run}
        if not generators:
            return self
        names = list(self.steps)
        whole = len(names) - 1
        if generators == {"pythia"}:
            whole = max(index for index, name in enumerate(names) if name.endswith(IN_ACCEPTANCE))
        unknown = {"sum_weights": math.nan, "variance": math.nan}
        steps = {name: self.steps[name].model_copy(update=unknown) for name in names[:whole]}
        inputs = {
            key: (math.nan if origins[key].run else entries, pairs)
            for key, (entries, pairs) in self.inputs.items()
        }
        return self.model_copy(update={"steps": self.steps | steps, "inputs": inputs})

    def summary(self) -> dict[str, Any]:
        return {
            "entries": self.entries,
            "skipped": self.skipped,
            **self.pairs.summary("pairs"),
            "cutflow": [
                {"step": name, **tally.summary("entries")} for name, tally in self.steps.items()
            ],
        }

    def why_empty(self) -> str:
        """For a flow without pairs: the step that lost the last entry."""
        if not self.entries:
            return "there are no entries"
        step = next(name for name, tally in self.steps.items() if not tally.count)
        return f"none of {self.entries:,} entries passes {step!r}; check the cuts and the units"
