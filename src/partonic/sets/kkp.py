"""The fragmentation functions into π⁺ + π⁻ of Kniehl, Kramer and Pötter (hep-ph/0010289)."""

import math
from itertools import pairwise

import numpy as np
from numpy.polynomial.polynomial import polyval

from partonic.numeric import Floats
from partonic.sets.densities import Density
from partonic.sets.qcd import PARTONS, SLOTS

HADRONS = (-211, 211)
# Beyond these the fit had no data and its formula runs wild, so the grid ends here.
LOWEST_Z = 0.05
HIGHEST_SCALE = 100.0

LAMBDA = {"LO": 0.088, "NLO": 0.213}
START = {"g": math.sqrt(2), "u": math.sqrt(2), "s": math.sqrt(2), "c": 2.9788, "b": 9.46037}
FLAVOUR_OF = {21: "g", 1: "u", 2: "u", 3: "s", 4: "c", 5: "b"}
# N, α and β as cubics in s, from s⁰ up, and the coefficients of s and s² in γ.
PARAMETERS = {
    "LO": {
        "g": (
            (6.0451, -6.61523, -1.64978, 2.68223),
            (-0.71378, 0.14705, -1.08423, -0.43182),
            (2.92133, 1.48429, 1.32887, -1.78696),
            (0.23086, -0.29182),
        ),
        "u": (
            (0.5461, -0.22946, -0.22594, 0.21119),
            (-1.46616, -0.45404, -0.12684, 0.27646),
            (1.01864, 0.95367, -1.09835, 0.74657),
            (-0.01877, 0.02949),
        ),
        "s": (
            (22.2815, -20.8125, -11.5725, 15.5372),
            (0.12732, 0.23075, -2.71424, 1.72456),
            (6.13697, 2.18849, -5.04475, 3.29117),
            (0.09044, -0.07589),
        ),
        "c": (
            (8.755, -9.32277, 1.806, 2.02179),
            (-0.38611, -0.4119, -0.48496, 0.42525),
            (5.61846, 0.74035, -0.64929, 0.66788),
            (0.06652, -0.05531),
        ),
        "b": (
            (0.31147, -0.19319, -0.10487, 0.18824),
            (-1.92993, -0.44692, -0.08271, 0.30441),
            (3.47086, 0.79775, -0.28091, 0.39504),
            (-0.04887, 0.03212),
        ),
    },
    "NLO": {
        "g": (
            (3.73331, -3.16946, -0.47683, 0.7027),
            (-0.74159, -0.51377, -0.19705, -0.17917),
            (2.33092, 2.03394, -0.50764, -0.08565),
            (0.09466, -0.10222),
        ),
        "u": (
            (0.44809, -0.13828, -0.06951, 0.01354),
            (-1.47598, -0.30498, -0.01863, -0.12529),
            (0.91338, 0.64145, 0.0727, -0.16989),
            (0.07396, -0.07757),
        ),
        "s": (
            (16.5987, -18.3856, 2.44225, 2.13225),
            (0.13345, 0.22712, -0.83625, 0.38526),
            (5.89903, -0.16911, 0.59886, -0.2563),
            (-0.18619, 0.87362),
        ),
        "c": (
            (6.17173, -4.8245, -1.30844, 1.95527),
            (-0.53618, -0.27879, -0.51337, 0.109),
            (5.60108, 0.83571, -1.15141, 0.77027),
            (0.09268, -0.11267),
        ),
        "b": (
            (0.25944, -0.11449, 0.03733, -0.18028),
            (-1.98713, -0.35858, 0.22277, -0.66413),
            (3.52857, 0.72303, 0.4626, -0.99235),
            (-0.02701, -0.02089),
        ),
    },
}


def closed_form(order: str, flavour: str, z: Floats, scale: Floats) -> Floats:
    """D = N z^α (1 − z)^β (1 + γ/z), with s = ln[ln(Q²/Λ²) / ln(Q0²/Λ²)]."""
    s = np.log(np.log(scale / LAMBDA[order]) / math.log(START[flavour] / LAMBDA[order]))
    norm, alpha, beta, gamma = (polyval(s, terms) for terms in PARAMETERS[order][flavour])
    return np.asarray(norm * z**alpha * (1 - z) ** beta * (1 + s * gamma / z))


def kkp(order: str) -> Density:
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
                block[..., slot] = z * closed_form(order, flavour, z, q)
    return Density.on_grid(f"KKP-{order}", z[:, 0], np.concatenate(scales), np.hstack(list(blocks)))
