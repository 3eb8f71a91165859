"""Fragmentation functions with known properties, as LHAPDF6 folders."""

import math

import numpy as np
from scipy.integrate import quad

QUARKS = (-5, -4, -3, -2, -1, 1, 2, 3, 4, 5)


def write_set(folder, quark, gluon):
    """A set that does not depend on the scale, from functions that give z D(z)."""
    odds = np.geomspace(1e-5, 1e3, 150)
    z = [*(odds / (1 + odds)).tolist(), 1.0]
    values = [(quark(value), gluon(value)) if value < 1 else (0.0, 0.0) for value in z]
    rows = [" ".join(map(str, [*[q] * len(QUARKS), g])) for q, g in values for _ in range(4)]
    head = ["Format: lhagrid1", "---", " ".join(map(str, z)), "0.1 1 100 10000"]
    lines = [*head, " ".join(map(str, (*QUARKS, 21))), *rows, "---", ""]
    folder.mkdir()
    (folder / f"{folder.name}_0000.dat").write_text("\n".join(lines))
    return {"fragmentation": str(folder), "fragmentation_hadrons": [211, -211]}


# Both obey the momentum sum rule, ∫ z D dz = 1.
def quark(z):
    return 12 * z * (1 - z) ** 2


def gluon(z):
    return 20 * z * (1 - z) ** 3


def _evolution(z, own, other, singular, regular, mixing, delta):
    """∫ dζ P(ζ) F(z/ζ) for P = singular / (1 − ζ)₊ + regular + delta δ(1 − ζ), plus the mixing."""

    def integrand(zeta):
        plus = singular * (own(z / zeta) - own(z)) / (1 - zeta)
        return plus + regular(zeta) * own(z / zeta) + mixing(zeta) * other(z / zeta)

    return quad(integrand, z, 1, limit=200)[0] + (delta + singular * math.log(1 - z)) * own(z)


def evolved_quark(z):
    """d(z D)/d ln μ² in units of αs/2π, from the DGLAP equation."""
    return _evolution(
        z,
        quark,
        gluon,
        8 / 3,
        lambda x: -4 / 3 * (1 + x),
        lambda x: 4 / 3 * (1 + (1 - x) ** 2) / x,
        2,
    )


def evolved_gluon(z):
    return _evolution(
        z,
        gluon,
        quark,
        6,
        lambda x: 6 * (1 / x - 2 + x - x * x),
        lambda x: 5 * (1 - 2 * x * (1 - x)),
        23 / 6,
    )
