"""The photon and the partons of each row, as the particles from which jets are clustered."""

import math

import numpy as np

from partonic.analysis.mapping import POLAR
from partonic.events.layout import Particles
from partonic.generate.fixed_order.kinematics import Momentum
from partonic.numeric import Columns

# A row is a sum over flavours, so every parton is called a gluon.
PDG_IDS = {"photon": 22, "harder": 21, "softer": 21}


def parton_columns(harder: Momentum, softer: Momentum | None, rapidity: float) -> Columns:
    """From momenta in the centre-of-mass frame, which has this `rapidity`."""
    nothing = np.zeros_like(harder[0])
    partons = {"harder": harder, "softer": softer or (nothing, nothing, nothing)}
    return {
        f"{name}_{field}": values
        for name, (pt, eta, phi) in partons.items()
        for field, values in zip(POLAR, (pt, eta + rapidity, phi % math.tau), strict=True)
    }


def particles_of(rows: Columns) -> Particles | None:
    """An entry for each row, if the rows have partons."""
    if "harder_pt" not in rows:
        return None
    pt, eta, phi = (np.stack([rows[f"{name}_{key}"] for name in PDG_IDS], axis=1) for key in POLAR)
    exists = pt > 0
    offsets = np.concatenate([[0], np.cumsum(exists.sum(axis=1))])
    ids = np.broadcast_to(list(PDG_IDS.values()), pt.shape)
    return Particles(offsets, pt[exists], eta[exists], phi[exists], ids[exists])
