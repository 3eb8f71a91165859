"""Reads what a weight varies from the words that a generator gives it."""

import re
from typing import NamedTuple

from partonic.read.formats.declared import StoredWeight
from partonic.read.formats.event_record import NOMINAL_NAMES

_IS = r"\s*[=:_]?\s*"
_NUMBER = r"((?:\d{1,9}\.?\d*|\.\d+)(?:[ed][-+]?\d{1,2})?)"  # Fortran writes a d
_WORD_START = r"(?<![a-z])"
_PATTERNS = {
    # Sherpa repeats the factors for its shower, which tells nothing more.
    "repeated": rf"psmu[rf]{_IS}{_NUMBER}",
    "mu_r": rf"(?:mur|renscfact){_IS}{_NUMBER}",
    "mu_f": rf"(?:muf|facscfact){_IS}{_NUMBER}",
    "isr": rf"isr(?:[:_.]?murfac)?{_IS}{_NUMBER}",
    "fsr": rf"fsr(?:[:_.]?murfac)?{_IS}{_NUMBER}",
    "pdf": rf"(?:lha)?pdf(?: ?set)?{_IS}(-?\d{{1,9}})(?![\da-z])",
    "member": rf"member(?:id)?{_IS}(\d{{1,4}})",
}


class WeightLabel(NamedTuple):
    weight: StoredWeight
    scales: tuple[float, float] = (1, 1)
    """The factors on μR and μF."""
    shower: tuple[float, float] = (1, 1)
    """The factors on the scales of initial-state and final-state radiation."""
    pdf: int | None = None
    """The LHAPDF id of its member."""
    setting: tuple[str, ...] = ()
    """The words that remain, such as a choice of dynamic scale. A group's members share them."""
    is_understood: bool = True
    """Whether it states any of these numbers, or is named as the central weight."""

    @property
    def is_unvaried(self) -> bool:
        """Apart from its PDF and its setting."""
        return self.is_understood and self.scales == self.shower == (1, 1)


def read_label(weight: StoredWeight, text: str, set_id: int | None = None) -> WeightLabel:
    """`set_id` is that of the PDF set, for a text that names only the member.

    >>> label = read_label(StoredWeight("7"), "dyn=  3 muR=0.20000E+01 muF=0.5d0 PDF=260000")
    >>> label.scales, label.pdf, label.setting
    ((2.0, 0.5), 260000, ('dyn=3',))
    """
    text = re.sub(r" ?= ?", "=", " ".join(re.sub("['\"]", "", text).lower().split()))
    stated: dict[str, float] = {}
    for key, pattern in _PATTERNS.items():
        if match := re.search(_WORD_START + pattern, text):
            stated[key] = float(match[1].replace("d", "e"))
            text = re.sub(_WORD_START + pattern, " ", text)
    words = re.findall(r"[^\s_;,]+", text)
    # A bare number may be any weight's, so "0" is not taken for the central one here.
    setting = [word for word in words if word.isdigit() or word not in ("weight", *NOMINAL_NAMES)]
    pdf = stated.get("pdf", set_id if "member" in stated else None)
    return WeightLabel(
        weight,
        (stated.get("mu_r", 1), stated.get("mu_f", 1)),
        (stated.get("isr", 1), stated.get("fsr", 1)),
        int(pdf + stated.get("member", 0)) if pdf and pdf > 0 else None,
        tuple(setting),
        bool(stated.keys() - {"member"} or pdf) or len(setting) < len(words),
    )
