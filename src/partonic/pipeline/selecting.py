"""The selected pairs as a table."""

from functools import reduce

import awkward as ak
import numpy as np

from partonic.analysis.loading import Config, load_analysis
from partonic.events import Events
from partonic.io.inputs import Inputs, open_sources
from partonic.io.layout import Need
from partonic.pipeline.passes import DEFAULT_RUNNER, review
from partonic.provenance import Provenance
from partonic.runner import Runner
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs, select_pairs
from partonic.work import add


def select(inputs: Inputs, config: Config, *, runner: Runner = DEFAULT_RUNNER) -> ak.Array:
    """One record per selected pair, all in memory.

    Its fields are the observables, the true targets that the input has, `weight`, and `entry`
    and `event`, which count from 0 through all inputs.
    """
    analysis = load_analysis(config)
    sources = open_sources(inputs, analysis, Need.WEIGHTS)

    def process(events: Events) -> tuple[Pairs, CutFlow, int]:
        return *select_pairs(events, analysis), int(events.event.max(initial=-1)) + 1

    tables, cutflows, entries, events = [], [], 0, 0
    with runner.map(process, sources, "Selecting") as results:
        for _, (pairs, cutflow, chunk_events) in results:
            counters = {"entry": entries + pairs.entry, "event": events + pairs.event}
            columns = pairs.observables | pairs.truth | {"weight": pairs.weight} | counters
            tables.append(ak.zip({name: np.array(values) for name, values in columns.items()}))
            cutflows.append(cutflow)
            entries, events = entries + cutflow.entries, events + chunk_events
    review(reduce(add, cutflows), Provenance.now(source.origin for source in sources))
    return ak.concatenate(tables)
