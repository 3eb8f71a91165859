"""Finds the objects of selected rows again in events whose momenta are shifted."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from partonic.analysis.expressions import delta_phi
from partonic.analysis.schema import PhysicsObject
from partonic.events.layout import Events, Particles
from partonic.numeric import Ints, starts_of_runs
from partonic.selection.jets import cluster
from partonic.selection.objects import MAX_TERMS, Rows, join


def same_rows_in(shifted: Events, rows: Rows, objects: Mapping[str, PhysicsObject]) -> Rows:
    """No cut is applied. Jets are clustered again, and each becomes the nearest new one."""
    positions, collections = dict(rows.positions), {}
    for name in rows.collections:
        collection = shifted.collections.get(name, shifted.particles)
        assert collection is not None  # it has the layout of the unshifted events
        if objects[name].jets and name not in shifted.collections:
            collection = cluster(collection, objects[name], shifted.screen)
            positions[name], collection = _nearest(rows, name, collection)
        collections[name] = collection
    return Rows(shifted, rows.entry, positions, collections)


def _nearest(rows: Rows, name: str, jets: Particles) -> tuple[Ints, Particles]:
    """A row whose entry has no jet left points to a further one, whose momentum is undefined."""
    alone = Rows(rows.events, rows.entry, {}, {})
    row, position = join(alone, np.ones(len(jets.pt), bool), jets, MAX_TERMS, "jets to match")
    eta, phi = (rows.variable(f"{name}_{field}")[row] for field in ("eta", "phi"))
    distance = np.hypot(jets.eta[position] - eta, delta_phi(jets.phi[position], phi))
    closest = np.lexsort((distance, row))[starts_of_runs(row)]
    found = np.full(len(rows), len(jets.pt))
    found[row[closest]] = position[closest]
    pt, eta, phi = (np.append(values, np.nan) for values in (jets.pt, jets.eta, jets.phi))
    return found, replace(jets, pt=pt, eta=eta, phi=phi, pdg_id=np.append(jets.pdg_id, 0))
