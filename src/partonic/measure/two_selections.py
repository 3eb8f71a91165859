"""One pass that selects the same entries with two analyses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.triggers import Selection
from partonic.errors import InputError
from partonic.events.layout import Events, Origin, Source
from partonic.events.provenance import Provenance
from partonic.histograms.nested_sums import Uncorrected
from partonic.numeric import Ints
from partonic.parallel.runner import Runner
from partonic.parallel.work import add
from partonic.pipeline.passes import review, sum_over_pools
from partonic.read.pooled import PooledSource
from partonic.read.source import TableSource
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs, select_pairs

SAMPLE_KEYS = (
    "tree",
    "normalisation",
    "cross_section",
    "sum_of_weights",
    "combine",
    "tree_weight",
)
"""The keys of `[input]` that describe a sample, whichever of its levels is read."""
SAMPLE_BRANCHES = ("event", "generator_weight")
MOST_LEFT_BY_SKIPPING = 1e-3
"""Of one side's pairs. They become fakes or misses, whether they are or not."""


class Side(NamedTuple):
    """One way to read and select the inputs."""

    sources: Sequence[Source]
    analysis: Analysis
    triggers: Selection | None = None


class Selections(NamedTuple):
    """Of one chunk."""

    events: tuple[Events, ...]
    pairs: tuple[Pairs, ...]


def with_input(analysis: Analysis, **changes: Any) -> Analysis:
    return analysis.model_copy(update={"input": analysis.input.model_copy(update=changes)})


def of_same_sample(analysis: Analysis, first: Analysis, *, is_measured: bool = False) -> Analysis:
    """With what `first` says of the sample, and its weight if this analysis names none.

    A weight with further factors is not taken over, since those may be the detector's own.
    If it `is_measured` too, it takes all branches that it does not map itself, and the same weight.
    """
    theirs = first.input.branches
    is_plain = str(theirs.get("weight", "*")).replace(".", "_").isidentifier()
    branches = {"weight": theirs["weight"]} if is_plain else {}
    branches |= analysis.input.branches | {
        key: theirs[key] for key in SAMPLE_BRANCHES if key in theirs
    }
    settings = {key: getattr(first.input, key) for key in SAMPLE_KEYS}
    if is_measured:
        branches = theirs | {key: branch for key, branch in branches.items() if key != "weight"}
        settings |= {key: getattr(first.input, key) for key in ("units", "invalid", "checks")}
    return with_input(analysis, branches=branches, **settings).model_copy(update={"variations": {}})


def branches_of(source: Source) -> dict[str, str]:
    """The file's names for what is read. It refuses a generator, whose events follow its cuts."""
    table = source.source if isinstance(source, PooledSource) else source
    if not isinstance(table, TableSource):
        if source.origin.entries:
            raise InputError(
                f"{source.origin.name}: cannot be selected in two ways. Give a file of its events"
            )
        return {}
    return table.layout.branches


@dataclass(frozen=True)
class _Together:
    """Its `read` gives the events of each side."""

    sides: tuple[Source, ...]

    @property
    def origin(self) -> Origin:
        return self.sides[0].origin

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        return self.sides[0].chunks(chunk_size)

    def read(self, start: int, stop: int) -> tuple[Events, ...]:
        first, *others = (source.read(start, stop) for source in self.sides)
        if any((item.first_entry, len(item)) != (first.first_entry, len(first)) for item in others):
            raise InputError(
                f"{self.origin.name}: the two analyses divide it into different events. Give both "
                "the same branches.event under [input]"
            )
        return first, *others


def _together(first: Source, *others: Source) -> Any:
    """All are normalised as the first is, whatever their own weights would sum to."""
    assert isinstance(first, PooledSource)
    alike = []
    for other in others:
        assert isinstance(other, PooledSource)
        branches_of(other)
        if (other.origin.tree, other.origin.entries) != (first.origin.tree, first.origin.entries):
            raise InputError(
                f"{first.origin.name}: one analysis reads the tree {first.origin.tree}, and the "
                f"other {other.origin.tree}. Both need the same entries of one tree"
            )
        if first.process_factors and not other.process_factors:
            raise InputError(f"{first.origin.name}: give both analyses the same weight")
        alike.append(replace(other, factor=first.factor, process_factors=first.process_factors))
    return _Together((first, *alike))


def sum_over_sides[Result](
    function: Callable[[Selections], Result], sides: Sequence[Side], runner: Runner, label: str
) -> tuple[Result, tuple[CutFlow, ...], Provenance]:
    """Add up what `function` makes of each chunk's pairs, and give each side's cut flow."""
    selections = [(side.analysis, side.triggers) for side in sides]

    def of_chunk(events: tuple[Events, ...]) -> tuple[Result, tuple[CutFlow, ...], Uncorrected]:
        both = zip(events, selections, strict=True)
        pairs, flows = zip(*(select_pairs(item, *how) for item, how in both), strict=True)
        chunk = Selections(events, pairs)
        return function(chunk), flows, Uncorrected(pairs=_left_by_skipping(chunk))

    def process(chunks: Iterator[Any]) -> tuple[Result, tuple[CutFlow, ...], Uncorrected]:
        return reduce(add, map(of_chunk, chunks))

    sources = list(map(_together, *(side.sources for side in sides), strict=True))
    total, flows, left = sum_over_pools(process, sources, runner, label)
    provenance = Provenance.now(source.origin for source in sources)
    for flow, count in zip(flows, left["pairs"], strict=True):
        if count > MOST_LEFT_BY_SKIPPING * flow.pairs.count:
            raise InputError(
                f"{provenance.name}: {count:,} pairs lie in events that only the other analysis "
                'skips as invalid, which would distort the correction. Remove invalid = "skip" '
                "from [input] to see the cause. If it is the mark of a missing object, give that "
                "a pT of 0 and a weight without placeholders, as in branches.hadron_pt = "
                '"where(is_found, track_pt, 0)"'
            )
    for flow in flows:
        review(flow, provenance)
    return total, flows, provenance


def _left_by_skipping(chunk: Selections) -> Ints:
    """By side, the pairs of events that another side has skipped."""
    invalid = np.concatenate([events.event[events.screen.invalid] for events in chunk.events])
    return np.array([np.isin(pairs.event, invalid).sum() for pairs in chunk.pairs])
