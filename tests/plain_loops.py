"""The definitions, written as slow loops that share no code with the package."""

import math
from collections import defaultdict


def azimuthal_distance(first, second):
    return abs(math.remainder(first[2] - second[2], math.tau))


def neighbours(event, centre, radius):
    found = []
    for index, other in enumerate(event):
        r = math.hypot(other[1] - event[centre][1], azimuthal_distance(other, event[centre]))
        if index != centre and abs(other[3]) not in (12, 13, 14, 16) and r <= radius:
            found.append((r, other[0]))
    return found


def frixione(event, centre, radius=0.4, epsilon=1.0, exponent=4):
    cone = neighbours(event, centre, radius)
    return all(
        sum(pt for distance, pt in cone if distance <= r)
        <= epsilon * event[centre][0] * ((1 - math.cos(r)) / (1 - math.cos(radius))) ** exponent
        for r, _ in cone
    )


def fixed_cone(event, centre, radius, constant, fraction):
    return (
        sum(pt for _, pt in neighbours(event, centre, radius))
        < constant + fraction * event[centre][0]
    )


def rhic_pairs(events):
    """(entry, photon's index, hadron's index) of every pair."""
    pairs = []
    for entry, event in enumerate(events):
        photons = [
            index
            for index, (pt, eta, _, kind) in enumerate(event)
            if kind == 22 and 5 <= pt <= 15 and abs(eta) <= 0.35 and frixione(event, index)
        ]
        if not photons:
            continue
        photon = max(photons, key=lambda index: event[index][0])
        for index, hadron in enumerate(event):
            accepted = abs(hadron[3]) == 211 and hadron[0] >= 2 and abs(hadron[1]) <= 0.35
            if accepted and azimuthal_distance(hadron, event[photon]) > 2:
                pairs.append((entry, photon, index))
    return pairs


def sums_by_event(bins, events, weights):
    """{bin: (Σw, variance)}"""
    per_event = defaultdict(float)
    for key, event, weight in zip(bins, events, weights, strict=True):
        per_event[key, event] += weight
    sums = defaultdict(lambda: (0.0, 0.0))
    for (key, _), weight in per_event.items():
        sums[key] = (sums[key][0] + weight, sums[key][1] + weight**2)
    return dict(sums)


def covariance_by_event(bins, events, weights, size):
    """Of the totals in every two bins. A negative bin leaves its row out."""
    by_event = {}
    for index, event, weight in zip(bins, events, weights, strict=True):
        if index >= 0:
            by_event.setdefault(event, [0.0] * size)[index] += weight
    return [
        [sum(sums[i] * sums[j] for sums in by_event.values()) for j in range(size)]
        for i in range(size)
    ]
