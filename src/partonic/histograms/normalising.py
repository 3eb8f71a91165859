"""What the height of a drawn bin means."""

from typing import NamedTuple

import numpy as np

from partonic.analysis.variations import STATISTICAL
from partonic.errors import InputError, nearest
from partonic.histograms.spectrum import PER_TRIGGER, RATIO, Spectrum
from partonic.numeric import Floats


class Divisors(NamedTuple):
    per_width: bool
    of_total: bool = False
    per_trigger: bool = False


NORMALISATIONS = {
    "width": Divisors(True),
    "bin": Divisors(False),
    "shape": Divisors(True, of_total=True),
    "share": Divisors(False, of_total=True),
    "per-trigger": Divisors(True, per_trigger=True),
}


def check_normalisation(name: str) -> Divisors:
    if name not in NORMALISATIONS:
        raise InputError(f"there is no normalisation {name!r}. {nearest(name, NORMALISATIONS)}")
    return NORMALISATIONS[name]


def normalised(spectrum: Spectrum, normalisation: str) -> Spectrum:
    """Its values stay the bins' integrals."""
    scaling = check_normalisation(normalisation)
    if scaling.per_trigger and spectrum.unit != PER_TRIGGER:
        raise InputError("the triggers were not counted. Fill the spectrum with per_trigger=True")
    return spectrum.normalised() if scaling.of_total else spectrum


def divisors(spectrum: Spectrum, normalisation: str) -> Floats:
    """What turns the bins' integrals into heights. A ratio of spectra is a height already."""
    is_density = check_normalisation(normalisation).per_width and spectrum.unit != RATIO
    return spectrum.widths if is_density else np.ones_like(spectrum.widths)


def heights(spectrum: Spectrum, normalisation: str) -> tuple[Floats, Floats]:
    """The values to draw, and their statistical errors."""
    shown, per = normalised(spectrum, normalisation), divisors(spectrum, normalisation)
    return shown.values / per, shown.errors(STATISTICAL) / per
