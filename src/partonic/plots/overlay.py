"""Spectra on top of each other, and their ratios, with the bands of their variations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from partonic.analysis.variations import scale_group
from partonic.errors import InputError, nearest
from partonic.histograms.binning import same_bins
from partonic.histograms.normalising import divisors, normalised
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.sums import Histogram
from partonic.numeric import Bools, Floats
from partonic.plots.curve import BAND, Curve, correlated_ratio
from partonic.plots.style import COLOURS, LINES, as_text, content_label, label, show_range

Spectra = Mapping[str, Spectrum | Histogram] | Spectrum | Histogram

POINTS: dict[str, Any] = {"color": "black", "marker": "o", "markersize": 4, "linestyle": ""}
# A spectrum that falls by more than this is drawn on a logarithmic scale.
STEEP = 20
MAX_DECADES = 8
# A ratio with a larger relative error may leave the panel.
PRECISE = 0.2
LONGEST_LIST, LONGEST_NAME = 26, 12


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
        Whether to draw any errors but the statistical ones.
    data
        The name of a spectrum to draw as black points. Their bars show the total error, with ticks
        at the statistical one.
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
    legend = _legend(curves, [curve.draw(ax) for curve in curves])

    shown = _shown(curves, crop=crop)
    numbers = np.nan_to_num([(curve.values, curve.errors, *curve.reach) for curve in curves])
    values, errors, lower, upper = np.swapaxes(numbers, 0, 1)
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

    A spectrum that was filled together with the reference gets the errors and band of the ratio
    itself, with the correlations. Any other keeps its own, divided by the reference's values. The
    reference's are then drawn around 1.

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
    joint = {c: correlated_ratio(c.spectrum, below.spectrum) for c in curves if c is not below}
    if joint and all(joint.values()):
        joint[below] = correlated_ratio(below.spectrum, below.spectrum)
    ratios = [curve.over(below, joint.get(curve)) for curve in curves]
    noise, ends = below.over(below).errors, [0.98, 1.02]
    for ratio in ratios:
        ratio.draw(ax, "ratio")
        precise = (ratio.errors < PRECISE * ratio.values) & (noise < PRECISE)
        for end in ratio.reach:
            ends += list(end[precise & np.isfinite(end)])
    least, most = (max(min(ends), 0.0), max(ends)) if ends[2:] else (0.2, 1.8)
    margin = 0.12 * (most - least)
    show_range(ax, curves[0].axis, _shown(curves, crop=crop))
    ax.set(ylim=(least - margin, most + margin), xlabel=label(curves[0].axis))
    ax.locator_params(axis="y", nbins=4)
    ax.set_ylabel(_ratio_label(list(named), reference, data), loc="center")
    return ax


def reference_among(names: Sequence[str], data: str | None) -> str:
    """Data are divided by theory."""
    return next((name for name in names if name != data), names[0])


def _ratio_label(names: Sequence[str], reference: str, data: str | None) -> str:
    others = [name for name in names if name != reference]
    is_short = 0 < len(reference) <= LONGEST_NAME
    if others == [data]:
        fits = is_short and len(f"{data}{reference}") <= LONGEST_NAME
        return as_text(f"{data} / {reference}") if fits else "Data /\nprediction"
    return f"Ratio to\n{as_text(reference)}" if is_short else "Ratio"


def _legend(curves: list[Curve], handles: list[Any]) -> list[tuple[Any, str]]:
    """Bands of the same sources share an entry. If they differ, each stands below its curve."""
    texts = {curve: _band_text(curve.spectrum) for curve in curves if curve.has_band}
    is_shared = len({curve.spectrum.sources for curve in texts}) == len({*texts.values()}) == 1
    entries: list[tuple[Any, str]] = []
    for curve, handle in zip(curves, handles, strict=True):
        entries += [(handle, as_text(curve.name))] * bool(curve.name)
        if curve.is_points and curve.has_systematics and curve.errors.any():
            entries.append((Line2D([], [], linestyle=""), "Inner bars: statistical"))
        elif curve in texts and not (is_shared and len(texts) > 1):
            entries.append((Patch(color=curve.look["color"], **BAND), texts[curve]))
    if is_shared and len(texts) > 1:
        entries.append((Patch(color=COLOURS[0], **BAND), next(iter(texts.values()))))
    return entries


def _band_text(spectrum: Spectrum) -> str:
    sources = spectrum.sources[1:]
    if len(sources) == 1 and list(spectrum.varied) == [scale_group()]:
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
        shown = normalised(item, normalise)
        look = POINTS
        if name in lines:
            # Grey comes first only among lines alone, where it marks the reference.
            index, skipped = lines.index(name), data is not None or len(lines) == 1
            colour = COLOURS[(index + skipped) % len(COLOURS)]
            look = {"color": colour, "linestyle": LINES[index % len(LINES)]}
        curves.append(Curve(name, shown, divisors(shown, normalise), look, bands))
    return curves


def _shown(curves: list[Curve], *, crop: bool) -> Bools:
    filled = np.any([curve.is_filled for curve in curves], axis=0)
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
    negative = [(curve, bins) for curve in curves if (bins := curve.values < -floor).any()]
    for curve, bins in negative:
        ax.plot(curve.axis.centres[bins], -curve.values[bins], color=curve.look["color"], **marker)
    return [(Line2D([], [], color=COLOURS[0], **marker), "Negative bin")] if negative else []
