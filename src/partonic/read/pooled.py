"""A source among the other inputs: its weights scaled to its sample, and its chunks examined."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from partonic.analysis.description import Analysis
from partonic.events.evidence import Place
from partonic.events.layout import Events, Origin, Source
from partonic.events.samples.pools import samples_of
from partonic.events.samples.refusals import check_samples
from partonic.read.checks.chunk_checks import ChunkChecks
from partonic.read.checks.repeats import marked_share
from partonic.read.source import PROCESS_COLUMN, TableSource


@dataclass(frozen=True)
class PooledSource:
    source: Source
    place: Place
    chunk_checks: ChunkChecks | None = None
    sample: str = ""
    factor: float = 1.0
    process_factors: dict[int, float] = field(default_factory=dict)

    @property
    def origin(self) -> Origin:
        return self.source.origin

    @property
    def targets(self) -> tuple[str, ...]:
        return self.source.targets

    @property
    def generated(self) -> Analysis | None:
        return self.source.generated

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        return self.source.chunks(chunk_size)

    def read(self, start: int, stop: int) -> Events:
        events = replace(self.source.read(start, stop), place=self.place)
        if checks := self.chunk_checks:
            events = replace(events, evidence=checks.examine(events, self.sample, self.factor))
        if self.factor == 1 and not self.process_factors:
            return events
        factor = np.full(len(events), self.factor)
        for process, process_factor in self.process_factors.items():
            factor[events.columns[PROCESS_COLUMN] == process] *= process_factor
        return events.scaled(factor)


def pool_sources(sources: Sequence[Source], *, weighted: bool) -> list[Source]:
    """If `weighted`, the sources' sums add to a cross section."""
    origins = [source.origin for source in sources]
    pooled = [
        _at_position(source, position, len(sources)) for position, source in enumerate(sources)
    ]
    if weighted:
        check_samples(origins)
    samples = samples_of(origins) if weighted else []
    some_in_pb = any(sample.pools[0].in_pb for sample in samples)
    for sample in samples:
        factors, name = sample.factors(), sample.name_of(sample.pools[0])
        for pool in sample.pools:
            by_process = pool.process_factors()
            for position in pool.files:
                checks = pooled[position].chunk_checks
                pooled[position] = replace(
                    pooled[position],
                    chunk_checks=checks
                    and replace(checks, must_be_in_pb=some_in_pb and not pool.in_pb),
                    sample=name,
                    factor=factors[position],
                    process_factors=by_process,
                )
    return list(pooled)


def _at_position(source: Source, position: int, inputs: int) -> PooledSource:
    origin = source.origin
    place = Place(position, origin.name, origin.entries)
    if not isinstance(source, TableSource) or not source.chunk_checks:
        return PooledSource(source, place)
    chunk_checks = source.chunk_checks
    place = place._replace(
        marked_share=marked_share(origin.entries, inputs),
        unconverted=chunk_checks.unconverted,
        checks_units=chunk_checks.enabled.units,
        checks_placeholders=chunk_checks.enabled.placeholders,
    )
    return PooledSource(source, place, chunk_checks)
