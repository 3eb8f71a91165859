"""Photon + two partons at tree level, with no code of the calculation but its reader of PDFs.

It is the whole NLO result for a jet that is not opposite the photon. The set-up is that of
data/photon_jet.toml, with all scales at 10 GeV. The amplitudes are those of Berends et al., with
every momentum outgoing.
"""

import math
from itertools import product

import numpy as np

from partonic.sets.lhapdf import load_set
from partonic.sets.qcd import PARTONS

SQRT_S, SCALE, ALPHA, ALPHA_S, PICOBARN_GEV2 = 500.0, 10.0, 1 / 137.036, 0.177874, 0.3893794e9
CHARGES = {q: math.copysign(1, q) * (-1 / 3 if q % 2 else 2 / 3) for q in range(-5, 6) if q}


def weights(points, widest, seed=0):
    """The jet's azimuth from the photon, up to `widest`, and weights in pb."""
    rng = np.random.default_rng(seed)
    photon = 5 * 3 ** rng.random(points), rng.uniform(-0.35, 0.35, points), np.zeros(points)
    jet = 4 * 15 ** rng.random(points), *rng.uniform([-2, -widest], [2, widest], (points, 2)).T
    recoil = -photon[0] - jet[0] * np.exp(1j * jet[2])
    other = np.abs(recoil), rng.uniform(-4.5, 4.5, points), np.angle(recoil)
    volume = photon[0] ** 2 * math.log(3) * 0.7 * math.tau
    volume *= jet[0] ** 2 * math.log(15) * 4 * 2 * widest * 9 / points

    momenta = np.array([_four_momentum(*item) for item in (photon, jet, other)])
    energy, _, _, pz = momenta.sum(axis=0)
    x = np.array([energy + pz, energy - pz]) / SQRT_S
    apart = _distance(other, photon)
    is_isolated = other[0] < photon[0] * ((1 - np.cos(apart)) / (1 - math.cos(0.4))) ** 4
    other_leads = (other[0] > jet[0]) & (np.abs(other[1]) < 2) & (apart > 0.5)
    kept = (x < 1).all(axis=0) & (_distance(jet, photon) > 0.5) & (_distance(jet, other) > 0.4)
    kept &= (is_isolated | (apart > 0.4)) & ~other_leads

    x, s = x[:, kept], x[:, kept].prod(axis=0) * SQRT_S**2
    squared = _with_densities(x, *momenta[..., kept]) * (4 * math.pi) ** 3 * ALPHA * ALPHA_S**2
    return np.abs(jet[2][kept]), PICOBARN_GEV2 * volume[kept] * squared / (8 * math.tau**5 * s**2)


def _with_densities(x, photon, jet, other):
    pdf, zero = load_set("NNPDF31_nlo_as_0118_luxqed"), np.zeros(x.shape[1])
    f, g = (dict(zip(PARTONS, pdf.table(item, [SCALE])[:, 0].T, strict=True)) for item in x)
    a = -SQRT_S / 2 * np.array([x[0], zero, zero, x[0]])
    b = -SQRT_S / 2 * np.array([x[1], zero, zero, -x[1]])
    total = 0
    for (u, v), (q, charge) in product([(jet, other), (other, jet)], CHARGES.items()):
        total += charge**2 * (
            f[q] * g[21] * _two_gluons(a, u, b, v, photon) / 96
            + f[21] * g[q] * _two_gluons(b, u, a, v, photon) / 96
            + f[21] * g[21] * _two_gluons(u, v, a, b, photon) / 256 / 2
            + f[q] * g[-q] * _two_gluons(a, b, u, v, photon) / 36 / 2
        )
    momenta, four_quarks = (a, b, jet, other), {}
    for first, second, third, fourth in product(CHARGES, repeat=4):
        flavours = -first, -second, third, fourth
        if sorted(flavours) == sorted(-q for q in flavours):
            # Each quark is followed by its antiquark.
            legs = tuple(sorted(range(4), key=lambda n: (abs(flavours[n]), flavours[n] < 0)))
            is_one_flavour = len(set(flavours)) == 2
            if is_one_flavour:
                legs = legs[0], legs[2], legs[1], legs[3]
            key = legs, tuple(CHARGES[flavours[n]] for n in legs), is_one_flavour
            if key not in four_quarks:
                four_quarks[key] = _four_quarks([momenta[n] for n in legs], photon, *key[1:])
            total += f[first] * g[second] * four_quarks[key] / 36
    return total


def _four_quarks(momenta, photon, charges, is_one_flavour):
    q1, a1, q2, a2 = momenta
    current = sum(e * p / _dot(p, photon) for e, p in zip(charges, momenta, strict=True))
    like = _dot(q1, q2) ** 2 + _dot(a1, a2) ** 2
    direct, crossed = _dot(q1, a1) * _dot(q2, a2), _dot(q1, a2) * _dot(q2, a1)
    lines = (like + _dot(q1, a2) ** 2 + _dot(q2, a1) ** 2) / direct
    if is_one_flavour:
        lines += (like + _dot(q1, a1) ** 2 + _dot(q2, a2) ** 2) / crossed
        lines += like * (direct + crossed - _dot(q1, q2) * _dot(a1, a2)) / (3 * direct * crossed)
    return -8 * lines * _dot(current, current)


def _two_gluons(quark, antiquark, one, two, photon):
    a, b = (np.array([_dot(q, k) for k in (one, two, photon)]) for q in (quark, antiquark))
    colours = 3 * (a[0] * b[1] + a[1] * b[0]) / _dot(one, two) - _dot(quark, antiquark) / 3
    return np.abs(16 * colours * np.sum(a * b * (a**2 + b**2), axis=0) / np.prod(a * b, axis=0))


def _four_momentum(pt, y, phi):
    return pt * np.array([np.cosh(y), np.cos(phi), np.sin(phi), np.sinh(y)])


def _dot(p, k):
    return p[0] * k[0] - np.sum(p[1:] * k[1:], axis=0)


def _distance(first, second):
    return np.hypot(first[1] - second[1], np.arccos(np.cos(first[2] - second[2])))
