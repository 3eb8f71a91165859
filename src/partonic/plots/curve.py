"""One spectrum as a line or as points, with its errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from partonic.analysis.axes import Axis
from partonic.analysis.variations import STATISTICAL
from partonic.errors import InputError
from partonic.histograms.spectrum import Spectrum
from partonic.numeric import Bools, Floats
from partonic.plots.numbers import record, record_matrix

BAND: dict[str, Any] = {"alpha": 0.2, "linewidth": 0}


def correlated_ratio(above: Spectrum, below: Spectrum) -> Spectrum | None:
    """None unless the two were filled together, so that their whole correlation is known."""
    try:
        return above / below if above.shares_errors_with(below) else None
    except InputError:  # they share only a part, such as their triggers
        return None


@dataclass(frozen=True, eq=False)
class Curve:
    name: str
    spectrum: Spectrum
    """As it is normalised."""
    divisors: Floats
    """What turns its values into heights."""
    look: dict[str, Any]
    """With a `marker`, it is drawn as points."""
    shows_systematics: bool = True

    @property
    def axis(self) -> Axis:
        return self.spectrum.axes[0]

    @property
    def is_points(self) -> bool:
        return "marker" in self.look

    @property
    def has_systematics(self) -> bool:
        return self.shows_systematics and len(self.spectrum.sources) > 1

    @property
    def has_band(self) -> bool:
        return self.has_systematics and not self.is_points

    @cached_property
    def values(self) -> Floats:
        return self.spectrum.values / self.divisors

    @cached_property
    def errors(self) -> Floats:
        return self.spectrum.errors(STATISTICAL) / self.divisors

    @property
    def is_filled(self) -> Bools:
        return (self.errors > 0) | (np.abs(self.values) > 0)

    @cached_property
    def reach(self) -> tuple[Floats, Floats]:
        """The lowest and the highest end of all that is drawn."""
        lower, upper = self.values - self.errors, self.values + self.errors
        if not self.has_systematics:
            return lower, upper
        sources = self.spectrum.sources if self.is_points else ()
        low, high = (end / self.divisors for end in self.spectrum.band(*sources))
        return np.fmin(lower, low), np.fmax(upper, high)

    def over(self, reference: Self, ratio: Spectrum | None = None) -> Self:
        """Without their `ratio`, it keeps its own errors, and the reference's are left out."""
        is_positive = reference.values > 0
        if ratio:
            return replace(self, spectrum=ratio, divisors=np.where(is_positive, 1.0, np.nan))
        # The two have the same divisors, unless one of them is a ratio already.
        divisors = reference.spectrum.values * (self.divisors / reference.divisors)
        return replace(self, divisors=np.where(is_positive, divisors, np.nan))

    def draw(self, ax: Axes, kind: str = "") -> Any:
        """Gives its handle for a legend."""
        edges, centres, colour = self.axis.edges, self.axis.centres, self.look["color"]
        title = " ".join(filter(None, (self.axis.name, self.name, kind)))
        statistical = self.values - self.errors, self.values + self.errors
        line: Artist
        if self.is_points:
            filled = np.where(self.is_filled, self.values, np.nan)
            [line] = ax.plot(centres, filled, zorder=3, **self.look)
            ax.vlines(centres, *self.reach, color=colour, linewidth=1, zorder=3)
            ax.hlines(filled, edges[:-1], edges[1:], color=colour, linewidth=1, zorder=3)
            for end in statistical if self.has_systematics else ():
                ticks = np.where(self.errors > 0, end, np.nan)
                ax.plot(centres, ticks, "_", color=colour, markersize=7, zorder=3)
        else:
            line = ax.stairs(self.values, edges, baseline=None, lw=1.5, zorder=2, **self.look)
            ax.vlines(centres, *statistical, color=colour, linewidth=1)
        if self.has_band:
            lower, upper = (end / self.divisors for end in self.spectrum.band())
            ax.stairs(upper, edges, baseline=lower, fill=True, color=colour, **BAND)
        record(line, title, [self.axis], self.values, self.errors)
        for name, values in self._band_numbers().items() if self.has_systematics else ():
            record(line, f"{title} {name}", [self.axis], values / self.divisors)
        if self.spectrum.has_correlations:
            products = np.outer(self.divisors, self.divisors)
            for source, matrix in self.spectrum.covariance.items():
                record_matrix(line, f"{title} covariance {source}", self.axis, matrix / products)
        return line

    def _band_numbers(self) -> dict[str, Floats]:
        """The ends of the band and of each source's part in it, and the members that have names."""
        spectrum = self.spectrum
        parts: dict[str, tuple[str, ...]] = {
            "band": (),
            **{source: (source,) for source in spectrum.sources[1:]},
        }
        parts |= {"total": spectrum.sources} if self.is_points else {}
        numbers: dict[str, Floats] = {}
        for name, sources in parts.items():
            numbers |= zip((f"{name} low", f"{name} high"), spectrum.band(*sources), strict=True)
        for group in (group for group in spectrum.varied if group.labels):
            members = spectrum.members(group.name).items()
            numbers |= {f"{group.name} {label}": values for label, values in members}
        return numbers
