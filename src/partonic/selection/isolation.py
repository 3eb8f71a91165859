"""Isolation of a particle from the rest of its event."""

import math

import numpy as np

from partonic.analysis.tables import FixedCone, Frixione
from partonic.events import Particles
from partonic.numeric import AnyFloats, Bools, Floats, Ints, compiled


def is_isolated(
    particles: Particles, entry: Ints, position: Ints, isolation: Frixione | FixedCone
) -> Bools:
    """Test the particles at `position` in the flat arrays, each within its `entry`.

    Frixione (hep-ph/9801442): for every r ≤ R, the pT within r is at most
    ε pT [(1 − cos r) / (1 − cos R)]ⁿ. The sum only steps up at a particle while the limit
    rises smoothly, so testing at each particle's own distance is exact.

    Fixed cone: the pT within R is below constant + fraction · pT.
    """
    ignored = np.array(isolation.ignored_pdg_ids, dtype=np.int64)
    owner, distance, enclosed = _cones(
        particles.offsets,
        particles.pt,
        particles.eta,
        particles.phi,
        particles.pdg_id,
        entry,
        position,
        isolation.radius,
        ignored,
    )
    pt = particles.pt[position[owner]].astype(np.float64)
    if isinstance(isolation, Frixione):
        # 1 − cos r = 2 sin²(r/2), which keeps its precision at small r.
        profile = (np.sin(distance / 2) / math.sin(isolation.radius / 2)) ** (
            2 * isolation.exponent
        )
        fails = enclosed > isolation.epsilon * pt * profile
    else:
        fails = enclosed >= isolation.constant + isolation.fraction * pt
    isolated = np.ones(len(position), dtype=bool)
    isolated[owner[fails]] = False
    return isolated


@compiled
def _cones(
    offsets: Ints,
    pt: AnyFloats,
    eta: AnyFloats,
    phi: AnyFloats,
    pdg_id: Ints,
    entry: Ints,
    position: Ints,
    radius: float,
    ignored: Ints,
) -> tuple[Ints, Floats, Floats]:
    """For every particle in a cone: whose cone, its distance, and the pT up to that distance."""
    room = 0
    for candidate in range(len(entry)):
        room += offsets[entry[candidate] + 1] - offsets[entry[candidate]]
    owner, distance, enclosed = np.empty(room, np.int64), np.empty(room), np.empty(room)
    found = 0
    for candidate in range(len(entry)):
        centre, first = position[candidate], found
        for other in range(offsets[entry[candidate]], offsets[entry[candidate] + 1]):
            d_eta = np.float64(eta[other]) - np.float64(eta[centre])
            if other == centre or not abs(d_eta) <= radius:
                continue
            d_phi = np.float64(phi[other]) - np.float64(phi[centre])
            d_phi -= 2 * math.pi * np.rint(d_phi / (2 * math.pi))
            r = math.sqrt(d_eta * d_eta + d_phi * d_phi)
            if not r <= radius or pdg_id[other] in ignored:
                continue
            slot = found  # insertion sort, since a cone holds few particles
            while slot > first and distance[slot - 1] > r:
                distance[slot], enclosed[slot] = distance[slot - 1], enclosed[slot - 1]
                slot -= 1
            distance[slot], enclosed[slot], owner[found] = r, pt[other], candidate
            found += 1
        for slot in range(first + 1, found):
            enclosed[slot] += enclosed[slot - 1]
    return owner[:found], distance[:found], enclosed[:found]
