"""The spectra that a file or a dict holds, each with what is known of its collision."""

import logging
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

from pydantic import ValidationError

from partonic.analysis.beams import Beams
from partonic.errors import InputError, explain
from partonic.histograms.spectrum import Spectrum
from partonic.write.spectra import SpectrumLike, as_spectrum, document_of

log = logging.getLogger(__name__)

UNNAMED = "the spectrum"
MAX_KEYWORD_LENGTH = 128
"""HEPData's limit."""


@dataclass(frozen=True)
class LabelledSpectrum:
    spectrum: Spectrum
    origin: str
    """What messages call it."""
    label: str = ""
    reaction: str = ""
    sqrt_s: float | None = None

    def with_collision(self, reaction: str, sqrt_s: float | None) -> Self:
        """What the user gives goes before what the file states."""
        if len(reaction) > MAX_KEYWORD_LENGTH:
            raise InputError(
                f"the reaction has {len(reaction)} characters, and HEPData takes "
                f"{MAX_KEYWORD_LENGTH}. Move the details into the description"
            )
        if sqrt_s is None:
            sqrt_s = self.sqrt_s
        elif not (isinstance(sqrt_s, Real) and 0 < sqrt_s < math.inf):
            raise InputError(f"sqrt_s must be a positive number, in GeV, not {sqrt_s!r}")
        elif self.sqrt_s not in (None, sqrt_s):
            log.warning(
                f"{self.origin}: states sqrt_s = {self.sqrt_s:g} GeV, but is exported with "
                f"{sqrt_s:g} GeV, as you asked"
            )
        return replace(self, reaction=reaction or self.reaction, sqrt_s=sqrt_s)


def spectra_in(given: SpectrumLike, document: Mapping[str, Any]) -> list[LabelledSpectrum]:
    """One spectrum, or each curve of what `plot spectrum --json` printed."""
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else UNNAMED
    if not document:
        return [LabelledSpectrum(as_spectrum(given), name)]
    curves = document.get("curves")
    if not isinstance(curves, Mapping) or not curves or document.keys() & {"values", "format"}:
        return [_loaded(document, name, "", None)]
    return [
        _loaded(curve, f"{name}, curve {label!r}" if label else name, label, document.get("beams"))
        for label, curve in curves.items()
    ]


def _loaded(curve: Any, origin: str, label: str, beams: Any) -> LabelledSpectrum:
    if not isinstance(curve, Mapping | Spectrum):
        raise InputError(f"{origin}: is no spectrum. It needs edges, values and covariance")
    try:
        loaded = LabelledSpectrum(as_spectrum(curve), origin, str(label))
    except InputError as error:
        raise InputError(f"{origin}: {str(error).removeprefix(f'{UNNAMED}: ')}") from None
    if (beams := document_of(curve).get("beams") or beams) is None:
        return loaded
    try:
        stated = Beams.model_validate(beams)
    except ValidationError as error:
        raise InputError(
            f'{origin}: its beams are not valid ({explain(error)}). Write them like {{"sqrt_s": '
            '500, "particles": ["p", "p"]}'
        ) from None
    # There, D would be a meson.
    names = ("DEUT" if particle == "d" else particle.upper() for particle in stated.particles)
    return replace(loaded, reaction=f"{' '.join(names)} --> X", sqrt_s=stated.sqrt_s)
