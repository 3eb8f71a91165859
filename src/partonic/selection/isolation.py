"""Isolation of a particle from the rest of its event."""

import math

import numpy as np

from partonic.analysis.tables import FixedCone, Frixione
from partonic.events import Particles
from partonic.numeric import AnyFloats, Bools, Floats, Ints, compiled

# An object of another collection may have a copy among the particles, which is itself.
SAME_DIRECTION = 1e-5


def is_isolated(
    particles: Particles,
    entry: Ints,
    position: Ints,
    isolation: Frixione | FixedCone,
    centres: Particles | None = None,
) -> Bools:
    """Test the members of `centres` at `position` against the particles of their `entry`.

    By default the centres are the particles themselves.

    Frixione (hep-ph/9801442): for every r ≤ R, the pT within r is at most
    ε pT [(1 − cos r) / (1 − cos R)]ⁿ. The sum only steps up at a particle while the limit
    rises smoothly, so testing at each particle's own distance is exact.

    Fixed cone: the pT within R is below constant + fraction · pT.
    """
    ignored = np.array(isolation.ignored_pdg_ids, dtype=np.int64)
    centres = centres or particles
    owner, distance, enclosed = _cones(
        particles.offsets,
        particles.pt,
        particles.eta,
        particles.phi,
        particles.pdg_id,
        entry,
        position if centres.name == particles.name else np.full_like(position, -1),
        centres.eta[position].astype(np.float64),
        centres.phi[position].astype(np.float64),
        isolation.radius,
        ignored,
    )
    pt = centres.pt[position[owner]].astype(np.float64)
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
    centre_eta: Floats,
    centre_phi: Floats,
    radius: float,
    ignored: Ints,
) -> tuple[Ints, Floats, Floats]:
    """For every particle in a cone: whose cone, its distance, and the pT up to that distance."""
    room = most = 0
    for own in entry:
        room, most = (
            room + offsets[own + 1] - offsets[own],
            max(most, offsets[own + 1] - offsets[own]),
        )
    owner, distance, enclosed = np.empty(room, np.int64), np.empty(room), np.empty(room)
    near, squares = np.empty(most + 1, np.int64), np.empty(most + 1)
    found, reach = 0, (radius * (1 + 1e-9)) ** 2
    for candidate in range(len(entry)):
        centre, first, count = position[candidate], found, 0
        # A first round without branches, which the processor could not predict.
        for other in range(offsets[entry[candidate]], offsets[entry[candidate] + 1]):
            at = np.uint64(other)
            d_eta = np.float64(eta[at]) - centre_eta[candidate]
            d_phi = np.float64(phi[at]) - centre_phi[candidate]
            d_phi -= 2 * math.pi * np.rint(d_phi * (0.5 / math.pi))
            square = d_eta * d_eta + d_phi * d_phi
            near[np.uint64(count)], squares[np.uint64(count)] = other, square
            count += (square <= reach) & (other != centre)
        for index in range(count):
            other, r = near[index], math.sqrt(squares[index])
            left_out = r > radius or (centre < 0 and r < SAME_DIRECTION)
            for kind in ignored:  # with `in`, loading this loop would import SciPy
                left_out |= pdg_id[other] == kind
            if left_out:
                continue
            distance[found], enclosed[found], owner[found] = r, pt[other], candidate
            found += 1
        # A Shell sort, which is an insertion sort for the few particles that most cones hold.
        gap = found - first
        while gap > 1:
            gap = gap // 3 | 1 if gap > 12 else 1
            for index in range(first + gap, found):
                slot, r, own_pt = index, distance[index], enclosed[index]
                while slot - gap >= first and distance[slot - gap] > r:
                    distance[slot], enclosed[slot] = distance[slot - gap], enclosed[slot - gap]
                    slot -= gap
                distance[slot], enclosed[slot] = r, own_pt
        for slot in range(first + 1, found):
            enclosed[slot] += enclosed[slot - 1]
    return owner[:found], distance[:found], enclosed[:found]
