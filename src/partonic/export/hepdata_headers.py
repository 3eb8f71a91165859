"""What the numbers of a HEPData table are, in symbols and in words."""

import re
from collections import Counter
from typing import NamedTuple

from partonic.analysis.axes import Axis
from partonic.analysis.variations import Group
from partonic.histograms.spectrum import PER_TRIGGER, RATIO, SHARE, Spectrum


class Header(NamedTuple):
    name: str
    unit: str = ""


class Wording(NamedTuple):
    """Of one unit of a `Spectrum`."""

    meaning: str
    whole: str
    differentiated: str
    factor: str = ""
    unit: str = ""


_CROSS_SECTION = Wording("cross section", r"$\sigma$", r"$\sigma$")
_BARNS = re.compile("[mµμunpfa]?b")
_WITHOUT_DIMENSION = {
    "pairs": Wording("number of pairs", "$N$", "$N$"),
    PER_TRIGGER: Wording(
        "number of pairs per trigger", r"$N/N_\mathrm{trig}$", "$N$", r"(1/$N_\mathrm{trig}$) "
    ),
    SHARE: Wording("share of the total", "Share", "(share)"),
    RATIO: Wording("ratio", "Ratio", ""),
}
_RULES = {
    "envelope": "the lowest and the highest value of {} variations. Its covariance takes half "
    "the distance between the two, as fully correlated between bins",
    "shifts": "the lowest and the highest value of {} variations. Its covariance sums the outer "
    "products of their shifts, times the number of varied scales over the number of variations",
    "replicas": "the standard deviation of {} replicas",
    "hessian": "the symmetrised error from {} Hessian members",
    "symmetric-hessian": "the error from {} symmetric Hessian members",
    "up-down": "half the difference between an upward and a downward variation",
}


def _wording(unit: str) -> Wording:
    if _BARNS.fullmatch(unit):
        return _CROSS_SECTION._replace(unit=unit)
    return _WITHOUT_DIMENSION.get(unit) or Wording("content", "Content", "(content)", unit=unit)


def axis_header(axis: Axis) -> Header:
    return Header(f"${axis.latex}$" if axis.latex else axis.label or axis.name, axis.unit)


def value_header(spectrum: Spectrum, *, divided: bool) -> Header:
    wording, axes = _wording(spectrum.unit), spectrum.axes
    if not divided:
        per_bin = bool(axes) and spectrum.unit != RATIO
        return Header(wording.whole + " per bin" * per_bin, wording.unit)
    steps = " ".join(map(_differential, axes))
    above = f"d{'$^2$' * (len(axes) - 1)}{wording.differentiated}"
    name = f"{wording.factor}{above.replace('$$', '')}/{steps}"  # $$ would open a display
    powers = Counter(axis.unit for axis in axes if axis.unit)
    if not spectrum.unit or not powers:  # 1/GeV would claim that the unknown unit is 1
        return Header(name, wording.unit)
    below = (squared(unit) if power == 2 else _enclosed(unit) for unit, power in powers.items())
    return Header(name, "/".join([_enclosed(wording.unit or "1"), *below]))


def squared(unit: str) -> str:
    return unit and f"{_enclosed(unit)}^2"


def normalisation_text(spectrum: Spectrum, *, divided: bool) -> str:
    meaning = _wording(spectrum.unit).meaning
    size = "area" if spectrum.axes[1:] else "width"
    if not spectrum.axes:
        return f"The value is the {meaning}, without bins."
    how = "divided" if divided else "not divided"
    return f"The spectrum gives each bin's {meaning}, {how} by the bin's {size}."


def rule_text(group: Group) -> str:
    if (group.combine, group.size) == ("up-down", 1):
        return "the shift from one variation"
    return _RULES[group.combine].format(group.size)


def _differential(axis: Axis) -> str:
    """An expression, or a label of several words, would run into the d before it."""
    name = axis_header(axis).name
    is_bare = " or " not in axis.label if axis.latex else name.isidentifier()
    return f"d{name}" if is_bare else f"d({name})"


def _enclosed(unit: str) -> str:
    return unit if unit.isalnum() else f"({unit})"
