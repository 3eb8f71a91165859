"""Spectra on top of each other, and their ratios, with the bands of their variations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from partonic.analysis.axes import Axis
from partonic.analysis.variations import STATISTICAL, scale_group
from partonic.errors import InputError, nearest
from partonic.histograms.binning import same_bins
from partonic.histograms.normalising import divisors, normalised
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.sums import Histogram
from partonic.numeric import Bools, Floats
from partonic.plots.numbers import record
from partonic.plots.style import COLOURS, as_text, content_label, label, show_range

Spectra = Mapping[str, Spectrum | Histogram] | Spectrum | Histogram

LINES = ("-", "--", ":", "-.")
POINTS: dict[str, Any] = {"color": "black", "marker": "o", "markersize": 4, "linestyle": ""}
# A spectrum that falls by more than this is drawn on a logarithmic scale.
STEEP = 20
MAX_DECADES = 8
# A ratio with a larger relative error may leave the panel.
PRECISE = 0.2
BAND_OPACITY = 0.2
LONGEST_LIST = 26


@dataclass(frozen=True, eq=False)
class Curve:
    name: str
    spectrum: Spectrum
    """As it is normalised."""
    divisors: Floats
    """What turns its values into heights."""
    look: dict[str, Any]
    """With a `marker`, it is drawn as points."""

    @property
    def axis(self) -> Axis:
        return self.spectrum.axes[0]

    @cached_property
    def values(self) -> Floats:
        return self.spectrum.values / self.divisors

    @cached_property
    def errors(self) -> Floats:
        return self.spectrum.errors(STATISTICAL) / self.divisors

    @property
    def has_band(self) -> bool:
        return len(self.spectrum.sources) > 1

    @cached_property
    def envelope(self) -> tuple[Floats, Floats]:
        lower, upper = self.spectrum.band()
        return lower / self.divisors, upper / self.divisors

    def over(self, reference: Self, *, correlated: bool) -> Self:
        """Unless `correlated`, it keeps its own errors, and the reference's are left out."""
        is_positive = reference.values > 0
        if correlated:
            ratio = self.spectrum / reference.spectrum
            return replace(self, spectrum=ratio, divisors=np.where(is_positive, 1.0, np.nan))
        return replace(self, divisors=np.where(is_positive, reference.spectrum.values, np.nan))

    def draw(self, ax: Axes, kind: str = "") -> Any:
        edges, colour = self.axis.edges, self.look["color"]
        title = " ".join(filter(None, (self.axis.name, self.name, kind)))
        line: Artist
        if "marker" in self.look:
            filled = np.where(self.errors > 0, self.values, np.nan)
            [line] = ax.plot(self.axis.centres, filled, zorder=3, **self.look)
        else:
            line = ax.stairs(self.values, edges, baseline=None, lw=1.5, zorder=2, **self.look)
        ends = self.values - self.errors, self.values + self.errors
        ax.vlines(self.axis.centres, *ends, color=colour, linewidth=1)
        record(line, title, [self.axis], self.values, self.errors)
        if self.has_band:
            lower, upper = self.envelope
            band = ax.stairs(
                upper, edges, baseline=lower, fill=True, color=colour, alpha=BAND_OPACITY, lw=0
            )
            for name, values in self._band_numbers().items():
                record(band, f"{title} {name}", [self.axis], values / self.divisors)
        return line

    def _band_numbers(self) -> dict[str, Floats]:
        """The ends of the band and of each source's part in it, and the members that have names."""
        spectrum = self.spectrum
        numbers: dict[str, Floats] = {}
        for name, sources in {"band": (), **{s: (s,) for s in spectrum.sources[1:]}}.items():
            numbers |= zip((f"{name} low", f"{name} high"), spectrum.band(*sources), strict=True)
        for group in (group for group in spectrum.varied if group.labels):
            members = spectrum.members(group.name).items()
            numbers |= {f"{group.name} {label}": values for label, values in members}
        return numbers


def draw_spectra(
    spectra: Spectra,
    ax: Axes | None = None,
    *,
    normalise: str = "width",
    log: bool | None = None,
    bands: bool = True,
    data: str | None = None,
    crop: bool = True,
) -> Axes:
    """Overlay spectra, with bars for their statistical errors and bands for all others.

    Parameters
    ----------
    spectra
        A result of `fill_histogram` or a `hist.Hist`, with one axis, or a dict of them by their
        names in the legend.
    ax
        The axes to draw on. The default is pyplot's current axes.
    normalise
        What a bin shows. `"bin"` is its weight, and `"width"` divides that by its width. `"share"`
        and `"shape"` are the same two, divided by the weight of all selected pairs.
        `"per-trigger"` is `"width"` for spectra that were filled per trigger.
    log
        Whether the vertical axis is logarithmic. By default, it is for steep spectra.
    bands
        Whether to draw the bands.
    data
        The name of a spectrum to draw as black points.
    crop
        Whether to leave out the empty bins at both ends.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If the spectra differ in their bins, have two axes or cannot be normalised as asked, or if
        `data` names none of them.
    """
    ax, binned = ax or pyplot.gca(), _by_name(spectra)
    curves = _curves(binned, normalise, data, bands=bands)
    lines = [curve.draw(ax) for curve in curves]
    legend = [(line, as_text(c.name)) for line, c in zip(lines, curves, strict=True) if c.name]
    if any(curve.has_band for curve in curves):
        legend.append((Patch(color=COLOURS[0], alpha=BAND_OPACITY, lw=0), _band_text(curves)))

    shown = _shown(curves, crop=crop)
    values, errors = np.swapaxes([(curve.values, curve.errors) for curve in curves], 0, 1)
    lower, upper = np.swapaxes([curve.envelope for curve in curves], 0, 1)
    lower, upper = np.minimum(lower, values - errors), np.maximum(upper, values + errors)
    measured = values[values > errors] if (values > errors).any() else values[values > 0]
    if log is None:
        # A logarithmic scale is no place for a bin that is both large and surely negative.
        negative = (values < -5 * errors) & (values < -values.max() / STEEP**2)
        log = values.max() > STEEP * measured.min(initial=np.inf) and not negative.any()
    if log and len(measured):
        ax.set_yscale("log")
        floor = max(measured.min() / 3, upper.max() / 10**MAX_DECADES)
        legend += _mark_negative_bins(ax, curves, floor)
        heights = np.log(np.maximum(upper, -values).max(axis=0).clip(floor))
        ax.set_ylim(floor, np.exp(_top(np.log(floor), heights, shown, legend)))
    else:
        floor = min(1.05 * lower.min(), 0.0)
        ax.set_ylim(floor, _top(floor, upper.max(axis=0).clip(0), shown, legend))
        ax.ticklabel_format(axis="y", scilimits=(-3, 5), useMathText=True)
        if values.min() < 0:
            ax.axhline(0, color="black", linewidth=0.8)
    if legend:
        ax.legend(*zip(*legend, strict=True), loc="upper right", frameon=False, labelspacing=0.25)

    axis, units = curves[0].axis, {item.unit for item in binned.values()}
    show_range(ax, axis, shown)
    unit = units.pop() if len(units) == 1 else ""
    ax.set(xlabel=label(axis), ylabel=content_label([axis], unit, normalise))
    return ax


def draw_ratios(
    spectra: Spectra,
    ax: Axes | None = None,
    *,
    reference: str | None = None,
    normalise: str = "width",
    bands: bool = True,
    data: str | None = None,
    crop: bool = True,
) -> Axes:
    """Draw each spectrum divided by a reference, in the colours of `draw_spectra`.

    If all were filled together, each ratio has its own errors and band, with the correlations.
    Otherwise every spectrum keeps its errors and band, divided by the reference's central values.

    Parameters
    ----------
    spectra, ax, normalise, bands, data, crop
        As for `draw_spectra`.
    reference
        The name of the spectrum to divide by. The default is the first that is not `data`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        As for `draw_spectra`, and if `reference` names no spectrum.
    """
    ax, curves = ax or pyplot.gca(), _curves(_by_name(spectra), normalise, data, bands=bands)
    named = {curve.name: curve for curve in curves}
    reference = reference_among(list(named), data) if reference is None else reference
    if reference not in named:
        raise InputError(f"there is no spectrum {reference!r}. {nearest(reference, named)}")
    below = named[reference]
    correlated = are_correlated([curve.spectrum for curve in curves])
    ratios = [curve.over(below, correlated=correlated) for curve in curves]
    noise, ends = below.over(below, correlated=False).errors, [0.98, 1.02]
    for ratio in ratios:
        ratio.draw(ax, "ratio")
        precise = (ratio.errors < PRECISE * ratio.values) & (noise < PRECISE)
        for end in (*ratio.envelope, ratio.values - ratio.errors, ratio.values + ratio.errors):
            ends += list(end[precise])
    least, most = (max(min(ends), 0.0), max(ends)) if ends[2:] else (0.2, 1.8)
    margin = 0.12 * (most - least)
    show_range(ax, curves[0].axis, _shown(curves, crop=crop))
    ax.set(ylim=(least - margin, most + margin), xlabel=label(curves[0].axis))
    ax.locator_params(axis="y", nbins=4)
    text = f"Ratio to\n{as_text(reference)}" if 0 < len(reference) <= 12 else "Ratio"
    ax.set_ylabel(text, loc="center")
    return ax


def reference_among(names: Sequence[str], data: str | None) -> str:
    """Data are divided by theory."""
    return next((name for name in names if name != data), names[0])


def are_correlated(spectra: Sequence[Spectrum]) -> bool:
    return len(spectra) > 1 and all(map(spectra[0].shares_errors_with, spectra))


def _band_text(curves: list[Curve]) -> str:
    groups = {group for curve in curves for group in curve.spectrum.varied}
    sources = dict.fromkeys(name for curve in curves for name in curve.spectrum.sources[1:])
    if len(sources) == 1 and groups == {scale_group()}:
        return "Scales × ½ and 2"
    text = as_text(", ".join(sources))
    return text if len(text) <= LONGEST_LIST else "Systematic errors"


def _by_name(spectra: Spectra) -> dict[str, Spectrum]:
    named = spectra if isinstance(spectra, Mapping) else {"": spectra}
    return {name: Spectrum.of(item) for name, item in named.items()}


def _curves(
    spectra: Mapping[str, Spectrum], normalise: str, data: str | None, *, bands: bool
) -> list[Curve]:
    if not spectra or any(len(item.axes) != 1 for item in spectra.values()):
        raise InputError("give at least one spectrum, each with one axis. For two, use draw_map")
    if data is not None and data not in spectra:
        raise InputError(f"there is no spectrum {data!r}. {nearest(data, spectra)}")
    curves: list[Curve] = []
    lines = [name for name in spectra if name != data]
    for name, item in spectra.items():
        [axis] = item.axes
        if curves and not same_bins(axis, curves[0].axis):
            raise InputError(f"{name} has other bins than {curves[0].name}. Fill them alike")
        shown = normalised(item if bands else item.without(*item.sources[1:]), normalise)
        look = POINTS
        if name in lines:
            # Grey comes first only among lines alone, where it marks the reference.
            index, skipped = lines.index(name), data is not None or len(lines) == 1
            colour = COLOURS[(index + skipped) % len(COLOURS)]
            look = {"color": colour, "linestyle": LINES[index % len(LINES)]}
        curves.append(Curve(name, shown, divisors(shown, normalise), look))
    return curves


def _shown(curves: list[Curve], *, crop: bool) -> Bools:
    filled = np.any([curve.errors > 0 for curve in curves], axis=0)
    return np.asarray(filled | (not crop or not filled.any()))


def _top(floor: float, heights: Floats, shown: Bools, legend: list[tuple[Any, str]]) -> float:
    """The upper limit that keeps a legend in the right corner clear of the curves."""
    first, last = np.flatnonzero(shown)[[0, -1]]
    width = 0.2 + 0.022 * max((len(text) for _, text in legend), default=0)
    covered = heights[first + int(max(1 - width, 0) * (last - first)) :]
    free = max(0.92 - 0.07 * len(legend), 0.4)
    return floor + (max((heights.max() - floor) / 0.92, (covered.max() - floor) / free) or 1.0)


def _mark_negative_bins(ax: Axes, curves: list[Curve], floor: float) -> list[tuple[Any, str]]:
    """A logarithmic scale would hide them. Gives their entry for the legend."""
    marker: dict[str, Any] = {"marker": "v", "fillstyle": "none", "linestyle": "", "markersize": 5}
    negative = [(curve, curve.values < -floor) for curve in curves if curve.values.min() < -floor]
    for curve, bins in negative:
        ax.plot(curve.axis.centres[bins], -curve.values[bins], color=curve.look["color"], **marker)
    return [(Line2D([], [], color=COLOURS[0], **marker), "Negative bin")] if negative else []
