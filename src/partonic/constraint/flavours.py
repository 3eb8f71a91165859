"""Which densities a report shows, and where."""

from typing import NamedTuple

import numpy as np

from partonic.numeric import Floats
from partonic.sets.densities import Density


class Flavour(NamedTuple):
    partons: tuple[int, ...]
    latex: str


SINGLE = {
    "g": Flavour((21,), "g"),
    "u": Flavour((2,), "u"),
    "ubar": Flavour((-2,), r"\bar{u}"),
    "d": Flavour((1,), "d"),
    "dbar": Flavour((-1,), r"\bar{d}"),
    "s": Flavour((3,), "s"),
    "sbar": Flavour((-3,), r"\bar{s}"),
    "c": Flavour((4,), "c"),
    "b": Flavour((5,), "b"),
}
SUMMED = {"g": SINGLE["g"]} | {
    f"{letter}+{letter}bar": Flavour((code, -code), rf"{letter} + \bar{{{letter}}}")
    for letter, code in (("u", 2), ("d", 1), ("s", 3))
}
FLAVOURS = SINGLE | SUMMED
DRAWN_POINTS = 60
REPORTED = {
    "z": (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    "x": (1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3),
}


def fraction_name(role: str) -> str:
    return "z" if role.startswith("fragmentation") else "x"


def reported_fractions(role: str, density: Density) -> Floats:
    fractions = np.array(REPORTED[fraction_name(role)])
    return np.asarray(fractions[np.log(fractions) > density.log_x[0] - 1e-9])


def drawn_edges(role: str, density: Density) -> Floats:
    least = float(np.exp(density.log_x[0]))
    if fraction_name(role) == "z":
        return np.linspace(max(least, 0.05), 0.9, DRAWN_POINTS + 1)
    return np.geomspace(max(least, 1e-4), 0.7, DRAWN_POINTS + 1)
