"""The selected pairs as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import awkward as ak
import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.events import Events, Source
from partonic.io.inputs import Inputs, open_sources
from partonic.io.layout import Need
from partonic.pipeline.passes import DEFAULT_RUNNER, review
from partonic.provenance import Provenance
from partonic.runner import Runner
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs, select_pairs


class Selected(NamedTuple):
    """One chunk. Its entries and events count from 0 through all inputs."""

    position: int
    """The source's place among the inputs."""
    entries: range
    pairs: Pairs


def select(inputs: Inputs, config: Config, *, runner: Runner = DEFAULT_RUNNER) -> ak.Array:
    """One record per selected pair, all in memory.

    Inputs are files, awkward arrays, NanoEvents or pandas data frames.

    Its fields are the observables, the true targets that the input has, `weight`, and `entry`
    and `event`, which count from 0 through all inputs.
    """
    analysis = load_analysis(config)
    sources = open_sources(inputs, analysis, Need.WEIGHTS, processes=runner.processes)
    tables = []
    for *_, pairs in selected(sources, analysis, runner):
        columns = pairs.observables | pairs.truth
        others = {"weight": pairs.weight, "entry": pairs.entry, "event": pairs.event}
        tables.append(ak.zip({name: np.array(item) for name, item in (columns | others).items()}))
    return ak.concatenate(tables)


def selected(
    sources: Sequence[Source], analysis: Analysis, runner: Runner, label: str = "Selecting"
) -> Iterator[Selected]:
    def process(events: Events) -> tuple[Pairs, CutFlow, int, int]:
        return *select_pairs(events, analysis), len(events), int(events.event.max(initial=-1)) + 1

    total, entry, event = None, 0, 0
    with runner.map(process, sources, label) as results:
        for position, (pairs, cutflow, entries, events) in results:
            counted = replace(pairs, entry=entry + pairs.entry, event=event + pairs.event)
            yield Selected(position, range(entry, entry + entries), counted)
            total = cutflow if total is None else total + cutflow
            entry, event = entry + entries, event + events
    assert total is not None  # every source has a chunk
    review(total, Provenance.now(source.origin for source in sources))
