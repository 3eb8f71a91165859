"""Infrared-safe jets from an entry's particles."""

import math

import numpy as np

from partonic.analysis.schema import NEUTRINOS, PhysicsObject
from partonic.events.layout import Particles, Screen, entries_of
from partonic.numeric import Floats, Ints, compiled

MAX_CLUSTERED = 20_000
POWERS = {"anti-kt": -2.0, "cambridge-aachen": 0.0, "kt": 2.0}


def jets_name(definition: PhysicsObject) -> str:
    """The same for objects that are picked from the same jets."""
    return f"jets {definition.jets} of {definition.pdg_ids}"


def cluster(particles: Particles, definition: PhysicsObject, screen: Screen) -> Particles:
    """Each entry's jets, hardest first. Particles count as massless, and four-momenta add.

    The closest two by d = min(pT₁ᵖ, pT₂ᵖ) (Δy² + Δφ²) / R² merge, unless some pTᵖ is smaller
    still, which makes that one a jet.
    """
    jets, ids = definition.jets, particles.pdg_id
    assert jets is not None
    wanted = np.isin(ids, definition.pdg_ids) if definition.pdg_ids else ~np.isin(ids, NEUTRINOS)
    position = np.flatnonzero(wanted & (particles.pt > 0))
    entry = entries_of(particles.offsets, position)
    position, entry = position[~screen.invalid[entry]], entry[~screen.invalid[entry]]
    offsets = np.searchsorted(entry, np.arange(len(particles.offsets)))
    screen.limit(np.diff(offsets), MAX_CLUSTERED, "particles to cluster", "List fewer pdg_ids")

    pt, eta, phi = (
        values[position].astype(np.float64)
        for values in (particles.pt, particles.eta, particles.phi)
    )
    # E + pz and E − pz add as well as E and pz do, and keep their precision at large rapidity.
    growth = np.exp(np.clip(eta, -100, 100))
    momenta = np.stack([pt * np.cos(phi), pt * np.sin(phi), pt * growth, pt / growth], axis=1)
    is_jet = _merge(momenta, offsets, jets.radius, POWERS[jets.kind])

    pt = np.hypot(momenta[:, 0], momenta[:, 1])
    kept = np.flatnonzero(is_jet & (pt > 0))
    kept = kept[np.lexsort((-pt[kept], entry[kept]))]
    px, py, plus, minus = momenta[kept].T
    return Particles(
        np.searchsorted(entry[kept], np.arange(len(offsets))),
        pt[kept],
        np.arcsinh((plus - minus) / (2 * pt[kept])),
        np.arctan2(py, px),
        np.zeros(len(kept), dtype=np.int64),
        name=jets_name(definition),
        identified=False,
    )


@compiled
def _merge(momenta: Floats, offsets: Ints, radius: float, power: float) -> Ints:
    """Add each jet's momenta into one of its rows, and mark that row.

    The smallest d is always between geometric neighbours, so only those are kept up to date.
    """
    size = len(momenta)
    is_jet, active = np.zeros(size, np.int64), np.ones(size, np.bool_)
    rapidity, phi, hardness = np.empty(size), np.empty(size), np.empty(size)
    neighbour, distance = np.empty(size, np.int64), np.empty(size)

    def place(row: int) -> None:
        px, py, plus, minus = momenta[row]
        rapidity[row], phi[row] = math.log(plus / minus) / 2, math.atan2(py, px)
        hardness[row] = max(math.hypot(px, py), 1e-100) ** power

    def separation(first: int, second: int) -> float:
        d_phi = abs(phi[first] - phi[second])
        d_phi = min(d_phi, 2 * math.pi - d_phi)
        return float((rapidity[first] - rapidity[second]) ** 2 + d_phi**2)

    def look_around(row: int, begin: int, end: int) -> None:
        # Its own neighbour at R², which gives the distance to the beam.
        neighbour[row], distance[row] = row, radius**2
        for other in range(begin, end):
            if active[other] and other != row and separation(row, other) < distance[row]:
                neighbour[row], distance[row] = other, separation(row, other)

    for entry in range(len(offsets) - 1):
        begin, end = offsets[entry], offsets[entry + 1]
        for row in range(begin, end):
            place(row)
        for row in range(begin, end):
            look_around(row, begin, end)
        for _ in range(begin, end):
            best, least = begin, np.inf
            for row in range(begin, end):
                d = distance[row] * min(hardness[row], hardness[neighbour[row]])
                if active[row] and d < least:
                    best, least = row, d
            into, active[best] = neighbour[best], False
            if into == best:
                is_jet[best] = 1
            else:
                momenta[into] += momenta[best]
                place(into)
            for row in range(begin, end):
                if not active[row]:
                    continue
                if row == into or neighbour[row] == into or neighbour[row] == best:
                    look_around(row, begin, end)
                elif active[into] and separation(row, into) < distance[row]:
                    neighbour[row], distance[row] = into, separation(row, into)
    return is_jet
