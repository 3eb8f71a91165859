"""The selected pairs as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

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

    Parameters
    ----------
    inputs
        Files, awkward arrays, NanoEvents or pandas data frames.
    config
        The analysis: a preset's name, a file or a dict.
    runner
        Where the work is done.

    Returns
    -------
    awkward.Array
        Its fields are the observables; each object's pT, η, φ and index in its collection, as in
        `photon_phi` and `photon_index`; the true targets that the input has, which are NaN where a
        pair fails the training cuts; `weight` and the scale weights; and `entry` and `event`,
        which count from 0 through all inputs.
    """
    analysis = load_analysis(config)
    sources = open_sources(inputs, analysis, Need.WEIGHTS, processes=runner.processes)
    tables = []
    for *_, pairs in selected(sources, analysis, runner, further=analysis.object_variables):
        columns: dict[str, Any] = pairs.observables | pairs.truth
        columns |= {"weight": pairs.weight, "entry": pairs.entry, "event": pairs.event}
        indices = {f"{name}_index": index for name, index in pairs.indices.items()}
        others = {**pairs.variables, **indices, **pairs.varied_weights}
        columns |= {name: values for name, values in others.items() if name not in columns}
        tables.append(ak.zip({name: np.array(values) for name, values in columns.items()}))
    return ak.concatenate(tables)


def selected(
    sources: Sequence[Source],
    analysis: Analysis,
    runner: Runner,
    label: str = "Selecting",
    further: Sequence[str] = (),
) -> Iterator[Selected]:
    def process(events: Events) -> tuple[Pairs, CutFlow, int, int]:
        pairs, cutflow = select_pairs(events, analysis, further)
        return pairs, cutflow, len(events), int(events.event.max(initial=-1)) + 1

    total, entry, event = None, 0, 0
    with runner.map(process, sources, label) as results:
        for position, (pairs, cutflow, entries, events) in results:
            counted = replace(pairs, entry=entry + pairs.entry, event=event + pairs.event)
            yield Selected(position, range(entry, entry + entries), counted)
            total = cutflow if total is None else total + cutflow
            entry, event = entry + entries, event + events
    assert total is not None  # every source has a chunk
    review(total, Provenance.now(source.origin for source in sources))
