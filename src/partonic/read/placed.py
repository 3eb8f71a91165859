"""A source among the other inputs: its weights scaled to its sample, and its chunks examined."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from partonic.events.evidence import Place
from partonic.events.layout import Events, Origin, Source
from partonic.events.samples.pools import samples_of
from partonic.events.samples.refusals import check_samples
from partonic.read.checks.repeats import marked_share
from partonic.read.checks.watch import Watch
from partonic.read.source import PROCESS, TableSource


@dataclass(frozen=True)
class Placed:
    source: Source
    place: Place
    watch: Watch | None = None
    sample: str = ""
    factor: float = 1.0
    process_factors: dict[int, float] = field(default_factory=dict)

    @property
    def origin(self) -> Origin:
        return self.source.origin

    @property
    def targets(self) -> tuple[str, ...]:
        return self.source.targets

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        return self.source.chunks(chunk_size)

    def read(self, start: int, stop: int) -> Events:
        events = replace(self.source.read(start, stop), place=self.place)
        if self.watch:
            events = replace(events, evidence=self.watch.examine(events, self.sample, self.factor))
        if self.factor == 1 and not self.process_factors:
            return events
        factor = np.full(len(events), self.factor)
        for process, own in self.process_factors.items():
            factor[events.columns[PROCESS] == process] *= own
        varied = {name: values * factor for name, values in events.varied_weights.items()}
        return replace(events, weight=events.weight * factor, columns={**events.columns, **varied})


def place_all(sources: Sequence[Source], *, weighted: bool) -> list[Source]:
    """If `weighted`, the sources' sums add to a cross section."""
    origins = [source.origin for source in sources]
    placed = [_placed(source, position, len(sources)) for position, source in enumerate(sources)]
    if weighted:
        check_samples(origins)
    samples = samples_of(origins) if weighted else []
    some_in_pb = any(sample.pools[0].in_pb for sample in samples)
    for sample in samples:
        factors, name = sample.factors(), sample.name_of(sample.pools[0])
        for pool in sample.pools:
            by_process = pool.process_factors()
            for position in pool.files:
                watch = placed[position].watch
                placed[position] = replace(
                    placed[position],
                    watch=watch and replace(watch, must_be_in_pb=some_in_pb and not pool.in_pb),
                    sample=name,
                    factor=factors[position],
                    process_factors=by_process,
                )
    return list(placed)


def _placed(source: Source, position: int, inputs: int) -> Placed:
    origin = source.origin
    place = Place(position, origin.name, origin.entries)
    if not isinstance(source, TableSource) or not source.watch:
        return Placed(source, place)
    watch = source.watch
    place = place._replace(
        marked_share=marked_share(origin.entries, inputs),
        unconverted=watch.unconverted,
        checks_units=watch.checks.units,
        checks_placeholders=watch.checks.placeholders,
    )
    return Placed(source, place, watch)
