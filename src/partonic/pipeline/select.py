"""The selected pairs as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.events.layout import Events, Source
from partonic.events.provenance import Provenance
from partonic.parallel.runner import Runner
from partonic.pipeline.passes import DEFAULT_RUNNER, review
from partonic.read.inputs import Inputs, open_sources
from partonic.read.need import Need
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs, select_pairs


class Selected(NamedTuple):
    """One chunk. Its entries and events count from 0 through all inputs."""

    position: int
    """The source's place among the inputs."""
    entries: range
    pairs: Pairs


def select(inputs: Inputs, config: Config, *, runner: Runner = DEFAULT_RUNNER) -> ak.Array:
    """Select pairs, and return them all in memory.

    Parameters
    ----------
    inputs
        The events: a path, an array, a data frame, a `Generated`, or a list of these.
    config
        The analysis, in any form that `load_analysis` takes.
    runner
        The `Runner` that does the work.

    Returns
    -------
    awkward.Array
        One record per pair. It has the observables, the weights, and each object's pT, η, φ and
        index, as in `photon_phi` and `photon_index`. The true targets are there if the input has
        them, and are NaN where a pair fails the training cuts. `entry` and `event` count from 0
        through all inputs.

    Raises
    ------
    InputError
        If an input cannot be read, does not suit the analysis or fails a check.
    """
    analysis = load_analysis(config)
    need = Need.WEIGHTS.with_varied_weights.with_variables(analysis.object_variables)
    sources = open_sources(inputs, analysis, need, runner=runner)
    tables = []
    for *_, pairs in selected(sources, analysis, runner):
        columns: dict[str, Any] = pairs.observables | pairs.truth
        columns |= {"weight": pairs.weight, "entry": pairs.entry, "event": pairs.event}
        indices = {f"{name}_index": index for name, index in pairs.indices.items()}
        others = {**pairs.variables, **indices, **pairs.varied_weights}
        columns |= {name: values for name, values in others.items() if name not in columns}
        tables.append(ak.zip({name: np.array(values) for name, values in columns.items()}))
    return ak.concatenate(tables)


def selected(
    sources: Sequence[Source], analysis: Analysis, runner: Runner, label: str = "Selecting"
) -> Iterator[Selected]:
    def process(events: Events) -> tuple[Pairs, CutFlow, int, int]:
        pairs, cutflow = select_pairs(events, analysis)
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
