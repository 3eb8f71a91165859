"""How hard the triggers' possible partners are, which shows whether a file was skimmed for them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from partonic.analysis.description import Analysis
from partonic.events.evidence import Softest
from partonic.numeric import starts_of_runs
from partonic.selection.objects import Rows, find_objects

ETA_MARGINS = (0.0, 0.25, 1.0, math.inf)
"""A skim's window in η is not known, and its edge in pT shows only in a window that covers it."""
BALANCED = 1e-3
OWN_JET = 0.4
"""A candidate this close to the trigger may be its jet, whose pT has the edge of its cut."""


def softest_partners(
    triggers: Rows, pairs: Rows, analysis: Analysis
) -> Iterator[tuple[str, Softest]]:
    """For each further object, the events in which its hardest candidate is softest."""
    trigger, *partners = analysis.objects
    entries, event = len(triggers.events), triggers.events.event
    # One trigger stands for its entry. It has the pairs' jets, so that none are clustered again.
    start = replace(triggers[starts_of_runs(triggers.entry)], collections=pairs.collections)
    origins = {name: collection.name for name, collection in pairs.collections.items()}
    for name in partners:
        partner = analysis.objects[name]
        away = {key: value for key, value in partner.away_from.items() if key == trigger}
        if origins.get(name) != origins.get(trigger):
            away = {trigger: max(away.get(trigger, 0.0), OWN_JET)}
        loose = {"pt": (0.0, math.inf), "eta": (-math.inf, math.inf), "abs_eta": ()}
        others = {"isolation": None, "away_from": away, "take": "all"}
        rows, _ = find_objects(start, {name: partner.model_copy(update=loose | others)})
        pt, eta = rows.variable(f"{name}_pt"), rows.variable(f"{name}_eta")
        beyond = np.maximum(partner.eta[0] - eta, eta - partner.eta[1])
        hardest = np.zeros((len(ETA_MARGINS), entries))
        for window, margin in zip(hardest, ETA_MARGINS, strict=True):
            np.maximum.at(window, rows.entry, np.where(beyond <= margin, pt, 0))
        # In a 2 → 2 event the partner balances the trigger, and so has the edge of its cut.
        own = triggers.variable(f"{trigger}_pt")
        entry = triggers.entry[~np.isclose(hardest[-1, triggers.entry], own, BALANCED)]
        firsts = np.flatnonzero(starts_of_runs(event[entry]))
        yield name, Softest.of(len(firsts), np.maximum.reduceat(hardest[:, entry], firsts, axis=1))
