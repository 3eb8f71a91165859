"""What the numbers of a set's members say about them, whatever the set claims."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from partonic.analysis.variations import Rule
from partonic.numeric import Floats
from partonic.sets.densities import Density
from partonic.sets.qcd import PARTONS, SLOTS

log = logging.getLogger(__name__)

SCALES = (3.0, 10.0, 100.0)
# Shifts below this share of the value may be the rounding of the files.
ROUNDING = 1e-4
# The cosine between two shifts is −1 for a pair, however lopsided, and about 0 for unrelated ones.
OPPOSITE = -0.5
CHANCE = 1e-5
MANY_PAIRS = 6
LIGHT_QUARKS = {1: "d", 2: "u", 3: "s"}


def contradiction(rule: Rule, central: Density, members: Sequence[Density]) -> str:
    """In words, why the members cannot be of that kind. Empty if they can."""
    shifts = _shifts(central, members)
    cosines = _cosines(shifts)
    if len(members) >= 2 * MANY_PAIRS:  # member 0 may be off their centre, as in DSS14
        centred = _cosines(shifts - shifts.mean(axis=0))
        cosines = min(cosines, centred, key=lambda item: np.median(_of_pairs(item)))
    count = f"its {len(members)} error members"
    if rule == "hessian":
        moving = _of_pairs(cosines)[_of_pairs(cosines) != 0]
        if len(moving) and np.median(moving) > OPPOSITE:
            return f"{count} do not lie in pairs on opposite sides of member 0"
        return ""
    if len(members) > 1 and (_are_mirrored(shifts) or _are_pairs(cosines)):
        return f"{count} lie in pairs on opposite sides of member 0, as those of a hessian set do"
    # The sum of N unrelated shifts is as long as all of them in quadrature.
    is_mean = np.linalg.norm(shifts.sum(axis=0)) < 0.01 * np.linalg.norm(shifts)
    if is_mean:
        return "" if rule == "replicas" else f"member 0 is the mean of {count}, as for replicas"
    other = "error" if rule == "replicas" else "replica"
    if all(member.header.get("PdfType") == other for member in members):
        return f"{count} say PdfType: {other}"
    return ""


def _shifts(central: Density, members: Sequence[Density]) -> Floats:
    """A row per member, in which each x, Q and parton counts alike."""
    x = np.geomspace(max(1e-4, np.exp(central.log_x[0])), 0.8, 40)
    middle = central.table(x, SCALES).ravel()
    shifts = np.array([member.table(x, SCALES).ravel() - middle for member in members])
    spread = np.sqrt(np.mean(shifts**2, axis=0))
    moves = spread > ROUNDING * abs(middle)
    return np.asarray(shifts[:, moves] / spread[moves])


def _cosines(shifts: Floats) -> Floats:
    """Between all members' shifts, and 0 for a member that does not move."""
    lengths = np.linalg.norm(shifts, axis=1, keepdims=True)
    directions = shifts / np.where(lengths > 0, lengths, 1)
    return np.asarray(directions @ directions.T)


def _of_pairs(cosines: Floats) -> Floats:
    return np.diagonal(cosines, 1)[::2]


def _are_mirrored(shifts: Floats) -> bool:
    plus, minus = shifts[:-1:2], shifts[1::2]
    return bool(np.linalg.norm(plus + minus) < 1e-3 * np.linalg.norm(plus - minus))


def _are_pairs(cosines: Floats) -> bool:
    """Whether most neighbours are more nearly opposite than any two members are by chance."""
    own = np.sort(_of_pairs(cosines))
    first, second = np.triu_indices(len(cosines), 1)
    others = np.sort(cosines[first, second][first // 2 != second // 2])
    # With one free parameter all cosines are ±1, and rounding must not rank them.
    shares = (np.searchsorted(others, own + 1e-6) + 1) / (len(others) + 1)
    chances = bdtrc(np.arange(len(own)), len(own), shares)
    return bool(np.median(own) < OPPOSITE and chances[len(own) // 2 :].min() < CHANCE)


def aligned(central: Density, members: Sequence[Density]) -> list[Density]:
    """The members, with quark and antiquark put back where they are swapped against member 0."""
    x = np.linspace(0.1, 0.8, 15)
    tables = np.array([item.table(x, SCALES).reshape(-1, SLOTS) for item in (central, *members)])
    result = list(members)
    for parton, letter in LIGHT_QUARKS.items():
        slots = [PARTONS.index(parton), PARTONS.index(-parton)]
        quark, antiquark = tables[..., slots[0]], tables[..., slots[1]]
        own, *others = quark - antiquark
        if np.linalg.norm(own) <= 0.1 * np.linalg.norm(quark[0] + antiquark[0]):
            continue
        # A difference that the fit leaves open, such as s − s̄, takes any value and not just ±1.
        ratios = np.array(others) @ own / (own @ own)
        if abs(ratios).min() < 0.3 or np.median(abs(abs(ratios) - 1)) > 0.15 or ratios.min() > 0:
            continue
        for index in np.flatnonzero(ratios < 0):
            values = result[index].values.copy()
            values[..., slots] = values[..., slots[::-1]]
            result[index] = replace(result[index], values=values)
        log.warning(
            "%s: error members have %s and anti-%s swapped against member 0. They are swapped back",
            central.name,
            letter,
            letter,
        )
    return result
