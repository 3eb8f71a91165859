"""Keeps one hadronisation of each event, so that the entries of a file are independent."""

import awkward as ak
import numpy as np

from partonic.analysis.description import Analysis
from partonic.numeric import Floats, Ints, starts_of_runs
from partonic.read.formats.format import Opened
from partonic.read.mapping.derived import with_expressions
from partonic.read.mapping.matching import find_layout
from partonic.read.memory import ArrayTable
from partonic.read.need import Need
from partonic.read.source import TableSource
from partonic.selection.pairs import select_pairs

SPARE_PAIRS = 0.25
"""Added to each one's pairs, since another isolation or other cuts may select it later."""


def one_per_event(table: ak.Array, analysis: Analysis, rng: np.random.Generator) -> ak.Array:
    """Drawn by its selected pairs, so that it carries nearly their sum over all hadronisations."""
    event = table["event"].to_numpy()
    if starts_of_runs(event).all():
        return table
    chosen, factor = draw_in_proportion(event, _pairs(table, analysis) + SPARE_PAIRS, rng)
    kept = ak.to_packed(table[chosen])
    return ak.with_field(kept, kept["weight"] * factor, "weight")


def draw_in_proportion(event: Ints, size: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """One row of each event, and the inverse of its chance. The events' numbers never fall."""
    starts = np.flatnonzero(starts_of_runs(event))
    # Of several waiting times, each is the shortest with a chance in proportion to its rate.
    chosen = np.lexsort((rng.exponential(1 / size), event))[starts]
    return chosen, np.add.reduceat(size, starts) / size[chosen]


def _pairs(table: ak.Array, analysis: Analysis) -> Floats:
    columns = with_expressions(Opened(ArrayTable(table, "generate:pythia")), analysis).table
    source = TableSource(columns, find_layout(columns, analysis, Need.NOTHING), analysis)
    pairs, _ = select_pairs(source.read(0, len(table)), analysis)
    return np.bincount(pairs.entry, minlength=len(table)).astype(np.float64)
