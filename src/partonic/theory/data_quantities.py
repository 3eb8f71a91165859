"""What the values of a published table are, and how they become the bins' integrals."""

import logging
import math
import re
from typing import NamedTuple

import numpy as np

from partonic.errors import InputError, nearest
from partonic.histograms.spectrum import PER_TRIGGER, SHARE
from partonic.numeric import Floats
from partonic.theory.data_options import Data
from partonic.theory.data_points import DataPoints

log = logging.getLogger(__name__)

PICOBARNS = {"b": 1e12, "mb": 1e9, "ub": 1e6, "nb": 1e3, "pb": 1.0, "fb": 1e-3, "ab": 1e-6}
NEIGHBOURS = 5
"""The points through which a parabola gives the spectrum's form within one bin."""


class PublishedQuantity(NamedTuple):
    meaning: str
    unit: str = "pb"
    per_width: bool = True
    per_rapidity: bool = False
    per_ring: bool = False
    """Whether it is divided by 2π pT."""


QUANTITIES = {
    "integral": PublishedQuantity("the cross section in each bin", per_width=False),
    "differential": PublishedQuantity("dσ/dx"),
    "per-rapidity": PublishedQuantity("d²σ/dpT dy", per_rapidity=True),
    "invariant": PublishedQuantity("E d³σ/dp³", per_rapidity=True, per_ring=True),
    "yield": PublishedQuantity("(1/N) dN/dx per trigger", PER_TRIGGER),
    "yield-integral": PublishedQuantity("pairs per trigger in each bin", PER_TRIGGER, False),
    "shape": PublishedQuantity("(1/σ) dσ/dx", SHARE),
    "share": PublishedQuantity("each bin's share of a total", SHARE, False),
}
_WHOLE_HEADINGS = {
    r"ed3sig(ma)?[a-z]*/d(p3|3p)": "invariant",
    r"sigmaperbin": "integral",
    r"n/ntrigperbin": "yield-integral",
    r"shareperbin": "share",
}
_ABOVE_DIFFERENTIALS = {
    r"d2?sig(ma)?": "differential",
    r"1/ntrigd2?n": "yield",
    r"d2?share|1/sig(ma)?d2?sig(ma)?": "shape",
}
_PER = r"(?:/?(?:gev|rad|c)-?\d?)*"
_UNIT = re.compile(f"(b|[munpfa]b){_PER}")
_ANY_UNIT = re.compile(f"(?:b|[munpfa]b|1)?{_PER}")
_BRACKETED = re.compile(r"(.*\S)\s+[(\[](.*)[)\]]\s*")


def _plain(text: str) -> str:
    """Without the many ways to typeset it."""
    text = re.sub(r"\\(mathrm|rm|text|textrm|left|right|cdot)(?![a-z])", "", text.lower())
    text = text.translate({**str.maketrans("²³µμ", "23uu"), ord("σ"): "sigma"})
    return re.sub(r"[\s$\\{}()\[\]^_*,]", "", text)


def _split(heading: str, unit: str = "") -> tuple[str, str]:
    split = None if unit else _BRACKETED.fullmatch(heading)
    return (split[1], split[2]) if split else (heading, unit)


def _name_and_unit(heading: str, unit: str = "") -> tuple[str, str]:
    name, unit = _split(heading, unit)
    return _plain(name), _plain(unit)


def _stated_quantity(points: DataPoints) -> str | None:
    """Only what cannot be read in two ways counts."""
    name, _ = _name_and_unit(points.heading, points.unit)
    for pattern, quantity in _WHOLE_HEADINGS.items():
        if re.fullmatch(pattern, name):
            return quantity
    below = "".join(f"d{_name_and_unit(variable)[0]}" for variable in points.variables)
    for pattern, quantity in _ABOVE_DIFFERENTIALS.items():
        found = re.fullmatch(rf"(?:{pattern})/(?P<below>d.+)", name)
        # The heading may leave out the end of the last variable's name, such as the γ of pTγ.
        if found and below.startswith(found["below"]) and ("2" in name or not points.variables[1:]):
            return quantity
    return None


def _barn(text: str) -> str:
    return re.sub("^(mu|micro)b", "ub", _plain(text))


def picobarns(unit: str) -> float:
    if _barn(unit) not in PICOBARNS:
        raise InputError(
            f"{unit!r} is no unit of a cross section. Give only that part, without GeV. "
            + nearest(unit, PICOBARNS)
        )
    return PICOBARNS[_barn(unit)]


def quantity_of(points: DataPoints, data: Data) -> str:
    stated, given = _stated_quantity(points), data.quantity
    if given is not None and given not in QUANTITIES:
        raise InputError(f"there is no quantity {given!r}. {nearest(given, QUANTITIES)}")
    if given and stated not in (None, given):
        log.warning(
            f"{data.name}: its heading means '{stated}', but is read as '{given}', as asked"
        )
    if found := given or stated:
        return found
    choices = ", ".join(f"{name} for {item.meaning}" for name, item in QUANTITIES.items())
    heading = f"its heading {points.heading!r} does" if points.heading else "it does"
    raise InputError(f"{heading} not say for sure what the values are. Add --quantity: {choices}")


def unit_of(points: DataPoints, data: Data) -> str:
    """Of a cross section."""
    found = _UNIT.fullmatch(_barn(_name_and_unit(points.heading, points.unit)[1]))
    if data.unit and found and picobarns(data.unit) != PICOBARNS[found[1]]:
        log.warning(f"{data.name}: states {found[1]}, but is read in {data.unit}, as asked")
    if unit := data.unit or (found and found[1]):
        return unit
    if data.shape:
        return "pb"
    raise InputError(
        "it does not state a unit that is known for sure. Add --unit, such as pb or nb. Momenta "
        "must be in GeV, and --factor converts anything else"
    )


def check_dimension(points: DataPoints, name: str, momenta: int | None) -> None:
    """The stated unit must fit the quantity `name`, in bins of so many `momenta`."""
    quantity, unit = QUANTITIES[name], _split(points.heading, points.unit)[1]
    if not unit or not _ANY_UNIT.fullmatch(_barn(unit)) or (quantity.per_width and momenta is None):
        return
    # The power in (GeV/c)² is that of GeV, and the one in GeV/c² is not.
    without_c = re.sub(r"c[\s$^{*]*-?\d", "", unit.lower())
    powers = re.findall(r"gev(?:/?c)?-?(\d?)", _plain(without_c))
    stated = sum(int(power or 1) for power in powers)
    expected = (momenta or 0) * quantity.per_width + quantity.per_ring
    # Under a heading that leaves no doubt, a bare pb only leaves out the variable's unit.
    if stated != expected and (stated or _stated_quantity(points) != name):
        raise InputError(
            f"its unit {unit!r} has {stated} powers of 1/GeV, but {quantity.meaning} has "
            f"{expected} here. Give the right --quantity, or add --no-check"
        )


def heights_to_integrals(
    quantity: PublishedQuantity, bins: Floats, places: Floats, rapidity_width: float
) -> Floats:
    """For each point, the factor by which the authors divided its integral."""
    factors = np.prod(bins[..., 1] - bins[..., 0], axis=1) ** quantity.per_width
    factors = factors * rapidity_width**quantity.per_rapidity
    return np.asarray(factors * (2 * math.pi * places) ** quantity.per_ring)


def average_over_centre(bins: Floats, places: Floats, densities: Floats) -> Floats:
    """For each bin, the mean of a density over its value at `places`.

    The form within a bin comes from the neighbouring points, as a parabola in ln y. It is one in
    ln x where that exists, which makes a power law exact.
    """
    usable = np.flatnonzero(densities > 0)
    if len(usable) < 3 or bins.shape[1] != 1:
        raise InputError("--at-centres needs at least three positive values, in one variable")
    stretch = np.log if (bins > 0).all() else np.asarray
    nodes, weights = np.polynomial.legendre.leggauss(8)
    ratios = np.ones(len(bins))
    for at, ((lower, upper),) in enumerate(bins):
        distances = stretch(places) - stretch(places[at])
        near = usable[np.argsort(np.abs(distances[usable]))[:NEIGHBOURS]]
        curve = np.polynomial.Polynomial.fit(distances[near], np.log(densities[near]), 2)
        inside = stretch(lower + (upper - lower) * (nodes + 1) / 2) - stretch(places[at])
        ratios[at] = weights @ np.exp(curve(inside) - curve(0.0)) / 2
    return ratios
