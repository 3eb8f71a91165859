"""A finished spectrum as one of a figure's curves."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from partonic.analysis.axes import Axis
from partonic.errors import InputError
from partonic.histograms.binning import same_bins
from partonic.histograms.spectrum import PER_TRIGGER, Spectrum
from partonic.histograms.variables import Variable, ending_at_pi
from partonic.write.spectra import as_spectrum

SPECTRUM_SUFFIX = ".json"
_UNNAMED = ("x", "y")
"""The axes of a file that does not describe them."""


def names_spectrum(item: Any) -> bool:
    is_path = isinstance(item, str | os.PathLike)
    return is_path and os.fspath(item).lower().endswith(SPECTRUM_SUFFIX)


@dataclass(frozen=True, eq=False)
class SavedCurve:
    name: str
    spectrum: Spectrum

    @classmethod
    def of(cls, item: Any, dimensions: int) -> Self | None:
        if not (isinstance(item, Spectrum) or names_spectrum(item)):
            return None
        name = "the spectrum" if isinstance(item, Spectrum) else os.fspath(item)
        spectrum = as_spectrum(item)
        if len(spectrum.axes) != dimensions:
            kind = "plot map" if spectrum.axes[1:] else "plot spectrum"
            raise InputError(
                f"{name}: has {len(spectrum.axes)} axes, and this figure needs {dimensions}. Draw "
                f"it with '{kind}'"
            )
        return cls(name, spectrum)

    def expression(self, position: int) -> str:
        """What an axis shows, or nothing if that is not known."""
        name = self.spectrum.axes[position].name
        return "" if name in _UNNAMED else {"pair_weight": "weight"}.get(name, name)

    def with_its_bins(self, variable: Variable, position: int) -> Variable:
        """Unless the variable has its own. A range alone keeps the bins within it."""
        axis = self.spectrum.axes[position]
        edges = axis.edges.tolist()
        if variable.bins is None and variable.range:
            edges = [variable.range[0], *(e for e in edges if _within(e, *variable.range))]
            variable = replace(variable, bins=[*edges, variable.range[1]], range=None)
        elif isinstance(variable.bins, int) and not variable.range:
            variable = replace(variable, bins=self._rebinned(position, variable.bins))
        elif variable.bins is None:
            variable = replace(variable, bins=edges)
        log = axis.log if self.expression(position) or edges[0] <= 0 else None
        return replace(variable, log=log) if variable.log is None else variable

    def _rebinned(self, position: int, bins: int) -> list[float]:
        axis = self.spectrum.axes[position]
        if bins < 1 or len(axis) % bins:
            raise InputError(f"{self.name}: its {len(axis)} bins do not merge into {bins}")
        return [*map(float, axis.edges[:: len(axis) // bins])]

    def on(self, axes: Sequence[Axis], *, per_trigger: bool) -> Spectrum:
        """With its bins merged into these, if they differ."""
        spectrum = self.spectrum
        if per_trigger and spectrum.unit != PER_TRIGGER:
            raise InputError(
                f'{self.name}: does not have the unit "{PER_TRIGGER}". Save it with --normalise '
                "per-trigger, or state that unit in it if its values are such yields"
            )
        both = zip(spectrum.axes, axes, strict=True)
        stated = (ending_at_pi(own) if axis.edges[-1] == math.pi else own for own, axis in both)
        spectrum = replace(spectrum, axes=tuple(stated))
        for position, axis in enumerate(axes):
            if not same_bins(axis, spectrum.axes[position]):
                try:
                    spectrum = spectrum.rebin(axis.edges.tolist(), position)
                except InputError as error:
                    raise InputError(
                        f"{self.name}: cannot take the figure's bins: {error}"
                    ) from None
        return spectrum


def _within(edge: float, lower: float, upper: float) -> bool:
    margin = 1e-9 * (upper - lower)
    return lower + margin < edge < upper - margin
