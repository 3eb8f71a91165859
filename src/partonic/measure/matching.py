"""Matches the pairs at detector level to those at particle level, one to one within each entry."""

from collections.abc import Sequence

import numpy as np

from partonic.analysis.description import Analysis
from partonic.errors import InputError
from partonic.numeric import Floats, Ints, compiled
from partonic.selection.pairs import Pairs

DEFAULT_RADIUS = 0.2
PT_WEIGHT = 1e-3
"""Of the squared relative difference in pT, so that pT decides only between like directions."""


def shared_objects(detector: Analysis, truth: Analysis) -> list[str]:
    objects = [name for name in detector.objects if name in truth.objects]
    if detector.objects and not objects:
        raise InputError(
            "the two levels have no object of the same name, so nothing can be matched. Name the "
            "objects of the truth as those of the detector level"
        )
    return objects


def variables_of(objects: Sequence[str]) -> list[str]:
    """What `match` needs among the pairs' `variables`."""
    return [f"{name}_{field}" for name in objects for field in ("eta", "phi", "pt")]


def match(detected: Pairs, true: Pairs, objects: Sequence[str], radius: float) -> Ints:
    """For each detected pair, the position of its true one, or −1 if it is a fake.

    Every object must lie within `radius` of its partner in η and φ. The closest pairs go first.
    """

    def momenta(pairs: Pairs) -> Floats:
        columns = np.empty((len(pairs), 3 * len(objects)))
        for position, name in enumerate(variables_of(objects)):
            columns[:, position] = pairs.variables[name]
        return columns

    return _match(detected.entry, momenta(detected), true.entry, momenta(true), float(radius))


@compiled
def _distance(first: Floats, second: Floats, radius: float) -> float:
    total = 0.0
    for at in range(0, len(first), 3):
        phi = first[at + 1] - second[at + 1]
        squared = (first[at] - second[at]) ** 2 + (phi - 2 * np.pi * np.rint(phi / 2 / np.pi)) ** 2
        if not squared <= radius**2:
            return np.inf
        gap = 2 * (first[at + 2] - second[at + 2]) / (first[at + 2] + second[at + 2] + 1e-300)
        total += squared + PT_WEIGHT * gap**2
    return total


@compiled
def _match(entry: Ints, momenta: Floats, true_entry: Ints, true: Floats, radius: float) -> Ints:
    partner, is_taken = np.full(len(entry), -1), np.zeros(len(true_entry), np.bool_)
    # Each pair's nearest free partner, which is looked for again only once that is taken.
    nearest, distances = np.full(len(entry), -1), np.zeros(len(entry))
    start = first = 0
    while start < len(entry):
        stop = start
        while stop < len(entry) and entry[stop] == entry[start]:
            stop += 1
        while first < len(true_entry) and true_entry[first] < entry[start]:
            first += 1
        last = first
        while last < len(true_entry) and true_entry[last] == entry[start]:
            last += 1
        for _ in range(min(stop - start, last - first)):
            best = -1
            for row in range(start, stop):
                if partner[row] >= 0 or distances[row] == np.inf:
                    continue
                if nearest[row] < 0 or is_taken[nearest[row]]:
                    distances[row] = np.inf
                    for other in range(first, last):
                        if not is_taken[other]:
                            distance = _distance(momenta[row], true[other], radius)
                            if distance < distances[row]:
                                nearest[row], distances[row] = other, distance
                if distances[row] < (distances[best] if best >= 0 else np.inf):
                    best = row
            if best < 0:
                break
            partner[best], is_taken[nearest[best]] = nearest[best], True
        start = stop
    return partner
