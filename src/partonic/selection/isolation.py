"""Isolation of a particle from the rest of its event."""

import math

import numpy as np

from partonic.analysis.schema import FixedCone, Frixione
from partonic.events.layout import Particles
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
        centres.eta.take(position).astype(np.float64),
        centres.phi.take(position).astype(np.float64),
        isolation.radius,
        ignored,
    )
    pt = centres.pt.take(position.take(owner)).astype(np.float64)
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
    room = 1
    for at_entry in entry:
        room += offsets[at_entry + 1] - offsets[at_entry]
    owner, near, distance = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    # Two rounds without branches, which the processor could not predict.
    count, reach = np.uint64(0), (radius * (1 + 1e-9)) ** 2
    for candidate in range(len(entry)):
        centre, cone_eta, cone_phi = (
            position[candidate],
            centre_eta[candidate],
            centre_phi[candidate],
        )
        for other in range(offsets[entry[candidate]], offsets[entry[candidate] + 1]):
            at = np.uint64(other)
            d_eta, d_phi = np.float64(eta[at]) - cone_eta, np.float64(phi[at]) - cone_phi
            d_phi -= 2 * math.pi * np.rint(d_phi * (0.5 / math.pi))
            square = d_eta * d_eta + d_phi * d_phi
            owner[count], near[count], distance[count] = candidate, other, square
            count += np.uint64((square <= reach) & (other != centre))
    enclosed, found = np.empty(count), 0
    for index in range(count):
        candidate, other, r = owner[index], near[index], math.sqrt(distance[index])
        left_out = (r > radius) | ((position[candidate] < 0) & (r < SAME_DIRECTION))
        for kind in range(len(ignored)):  # with `in`, loading this loop would import SciPy
            left_out |= pdg_id[other] == ignored[kind]
        owner[found], distance[found], enclosed[found] = candidate, r, pt[other]
        found += not left_out
    _add_outwards(owner[:found], distance, enclosed)
    return owner[:found], distance[:found], enclosed[:found]


@compiled
def _add_outwards(owner: Ints, distance: Floats, pt: Floats) -> None:
    """Sorts each cone by distance, and adds to each pT those before it."""
    first = 0
    for last in range(1, len(owner) + 1):
        if last < len(owner) and owner[last] == owner[first]:
            continue
        # A Shell sort, which is an insertion sort for the few particles that most cones hold.
        gap = last - first
        while gap > 1:
            gap = gap // 3 | 1 if gap > 12 else 1
            for index in range(first + gap, last):
                slot, r, moved_pt = index, distance[index], pt[index]
                while slot - gap >= first and distance[slot - gap] > r:
                    distance[slot], pt[slot] = distance[slot - gap], pt[slot - gap]
                    slot -= gap
                distance[slot], pt[slot] = r, moved_pt
        for slot in range(first + 1, last):
            pt[slot] += pt[slot - 1]
        first = last
