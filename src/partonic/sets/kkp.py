"""The fragmentation functions of Kniehl, Kramer and Pötter (hep-ph/0010289)."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval

from partonic.errors import InputError
from partonic.numeric import Floats
from partonic.sets.densities import Density
from partonic.sets.kkp_parameters import PARAMETERS
from partonic.sets.qcd import PARTONS, SLOTS

CHARGED_PIONS = (-211, 211)
# Beyond these the fit had no data and its formula runs wild, so the grid ends here.
LOWEST_Z = 0.05
HIGHEST_SCALE = 100.0

LAMBDA = {"LO": 0.088, "NLO": 0.213}
START = dict.fromkeys("guds", math.sqrt(2)) | {"c": 2.9788, "b": 9.46037}
FLAVOUR_OF = {21: "g", 1: "d", 2: "u", 3: "s", 4: "c", 5: "b"}
# The flavour that was not fitted is this multiple of u.
TIED_TO_UP = {"pion": 1.0, "kaon": 1.0, "proton": 0.5}


class Species(NamedTuple):
    fit: str
    share: float = 1.0
    is_isospin_partner: bool = False


SPECIES = {
    CHARGED_PIONS: Species("pion"),
    (111,): Species("pion", 0.5),
    (-321, 321): Species("kaon"),
    (310,): Species("kaon", 0.5, is_isospin_partner=True),
    (130,): Species("kaon", 0.5, is_isospin_partner=True),
    (-2212, 2212): Species("proton"),
    (-2112, 2112): Species("proton", is_isospin_partner=True),
}


def closed_form(order: str, flavour: str, z: Floats, scale: Floats, fit: str = "pion") -> Floats:
    """D = N z^α (1 − z)^β (1 + γ/z), with s = ln[ln(Q²/Λ²) / ln(Q0²/Λ²)]."""
    fitted = PARAMETERS[fit][order]
    if flavour not in fitted:
        return TIED_TO_UP[fit] * closed_form(order, "u", z, scale, fit)
    s = np.log(np.log(scale / LAMBDA[order]) / math.log(START[flavour] / LAMBDA[order]))
    norm, alpha, beta, gamma = (polyval(s, terms) for terms in fitted[flavour])
    return np.asarray(norm * z**alpha * (1 - z) ** beta * (1 + s * gamma / z))


def summed_form(
    order: str, flavour: str, z: Floats, scale: Floats, hadrons: Iterable[int]
) -> Floats:
    """D for the sum over the hadrons."""
    missing, total = set(hadrons), np.zeros(np.broadcast_shapes(z.shape, scale.shape))
    for ids, species in SPECIES.items():
        if missing.issuperset(ids):
            missing -= set(ids)
            swapped = {"u": "d", "d": "u"} if species.is_isospin_partner else {}
            own = closed_form(order, swapped.get(flavour, flavour), z, scale, species.fit)
            total += species.share * own
    if missing:
        raise InputError(
            f"KKP describes the sums {', '.join(str(list(ids)) for ids in SPECIES)}, from which "
            f"{sorted(missing)} does not follow. Change objects.hadron.pdg_ids, or give a "
            "fragmentation set for them"
        )
    return total


def kkp(order: str, hadrons: tuple[int, ...] = CHARGED_PIONS) -> Density:
    """The closed form on a grid, so that it is evaluated like any other set."""
    # Even in ln[z / (1 − z)], which follows the powers of both z and 1 − z.
    odds = np.geomspace(LOWEST_Z / (1 - LOWEST_Z), 1e4, 300)
    z = np.append(odds / (1 + odds), 1.0)[:, np.newaxis]
    thresholds = [*sorted(set(START.values())), HIGHEST_SCALE]
    scales = [np.geomspace(lower, upper, 30) for lower, upper in pairwise(thresholds)]
    blocks = np.zeros((len(scales), len(z), len(scales[0]), SLOTS))
    for block, q in zip(blocks, scales, strict=True):
        for slot, parton in enumerate(PARTONS):
            flavour = FLAVOUR_OF.get(abs(parton))
            if flavour and q[0] >= START[flavour]:
                block[..., slot] = z * summed_form(order, flavour, z, q, hadrons)
    q, values = np.concatenate(scales), np.hstack(list(blocks))
    density = Density.on_grid(f"KKP-{order}", z[:, 0], q, values)
    # Evolution makes no density negative, but the formula for baryons runs wild at small z.
    at_z, at_q = np.nonzero((values < 0).any(axis=-1) & (q > START["b"]))
    gap = (float(z[at_z.max() + 1, 0]), float(q[at_q.min() - 1])) if len(at_z) else None
    return replace(density, gap=gap)
