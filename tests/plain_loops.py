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


def bin_of(value, edges):
    """Counting the underflow as bin 0."""
    return sum(value >= edge for edge in edges)


def totals_by_bin(bins, weights, size):
    totals = [0.0] * size
    for index, weight in zip(bins, weights, strict=True):
        if index >= 0:
            totals[index] += float(weight)
    return totals


def covariance_by_rule(rule, central, members):
    """From the central spectrum, and a spectrum for each member."""
    bins = range(len(central))
    if rule == "replicas":
        mean = [sum(member[i] for member in members) / len(members) for i in bins]
        shifts = [[(m[i] - mean[i]) / math.sqrt(len(members) - 1) for i in bins] for m in members]
    elif rule == "symmetric-hessian":
        shifts = [[member[i] - central[i] for i in bins] for member in members]
    elif rule == "envelope":
        values = [[central[i], *(member[i] for member in members)] for i in bins]
        shifts = [[(max(values[i]) - min(values[i])) / 2 for i in bins]]
    else:
        pairs = zip(members[::2], members[1::2], strict=True)
        shifts = [[(up[i] - down[i]) / 2 for i in bins] for up, down in pairs]
    return [[sum(shift[i] * shift[j] for shift in shifts) for j in bins] for i in bins]


def covariance_of_ratios(above, below):
    """To first order. `above` has each event's sums by bin, and `below` its one sum."""
    total = sum(below)
    ratios = [sum(column) / total for column in zip(*above, strict=True)]
    pulls = [
        [(value - ratio * count) / total for value, ratio in zip(sums, ratios, strict=True)]
        for sums, count in zip(above, below, strict=True)
    ]
    bins = range(len(ratios))
    return [[sum(pull[i] * pull[j] for pull in pulls) for j in bins] for i in bins]
