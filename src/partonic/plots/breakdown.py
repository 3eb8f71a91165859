"""A spectrum's errors by source, and the correlations of its bins."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import NullLocator

from partonic.analysis.axes import Axis
from partonic.analysis.variations import STATISTICAL, TOTAL_ERROR
from partonic.errors import InputError, nearest
from partonic.histograms.normalising import normalised
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.sums import Histogram
from partonic.numeric import Floats
from partonic.plots.numbers import record, record_matrix
from partonic.plots.style import COLOURS, LINES, as_text, label, show_range

# A bin whose total error is this many times the median may leave the panel.
OUTLYING = 4
LEGEND_POINTS, CHARACTER_POINTS, HANDLE_POINTS = 10, 5.0, 35
MOST_NUMBERED_BINS, MOST_TICKS, MOST_DIVIDERS = 8, 6, 20
# The colours of maps, in which orange is negative.
SIGNED = LinearSegmentedColormap.from_list("signed", ["#B34700", "white", "#08519C"]).with_extremes(
    bad="#DDDDDD"
)


def draw_errors(
    spectrum: Spectrum | Histogram, ax: Axes | None = None, *, normalise: str = "bin"
) -> Axes:
    """Draw each source's standard deviation and the total, in percent of each bin's value.

    Parameters
    ----------
    spectrum
        A `Spectrum` or a `hist.Hist`. Two axes are unrolled: the bins of the second follow each
        other within each bin of the first.
    ax
        The axes to draw on. The default is pyplot's current axes.
    normalise
        As for `draw_spectra`. With `"shape"` or `"share"`, they are the errors of the shape.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If the spectrum has no axes, or cannot be normalised as asked.
    """
    ax = ax or pyplot.gca()
    draw_breakdowns({"": Spectrum.of(spectrum)}, [ax], normalise)
    return ax


def draw_breakdowns(spectra: Mapping[str, Spectrum], axes: Sequence[Axes], normalise: str) -> None:
    """A panel for each spectrum, in all of which a source has the same look."""
    sources = dict.fromkeys(source for item in spectra.values() for source in item.sources[1:])
    colours = COLOURS[1:]
    looks: dict[str, dict[str, Any]] = {
        source: {"color": colours[i % len(colours)], "linestyle": LINES[i % len(LINES)]}
        for i, source in enumerate(sources)
    }
    looks[STATISTICAL] = {"color": "#CCCCCC", "fill": True, "baseline": 0, "zorder": 0.4}
    looks[TOTAL_ERROR] = {"color": "black", "linewidth": 2, "zorder": 0.9}
    for (name, spectrum), ax in zip(spectra.items(), axes, strict=True):
        _draw_breakdown(name, normalised(spectrum, normalise), ax, looks)


def _draw_breakdown(
    name: str, spectrum: Spectrum, ax: Axes, looks: Mapping[str, dict[str, Any]]
) -> None:
    axis, size = unrolled(spectrum), np.abs(spectrum.values)
    sources = [s for s in spectrum.sources if s != STATISTICAL or np.nansum(spectrum.errors(s))]
    legend = []
    for source in (TOTAL_ERROR, *sources):
        percent = 100 * spectrum.errors(source) / np.where(size > 0, size, np.nan)
        look: dict[str, Any] = {"baseline": None, "linewidth": 1.5} | looks[source]
        line = ax.stairs(percent.ravel(), axis.edges, **look)
        legend.append((line, as_text(source)))
        title = " ".join(filter(None, (axis.name, name, "percent error", source)))
        record(line, title, spectrum.axes, percent)
        if source == TOTAL_ERROR:
            total = percent[percent > 0]

    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    columns = _columns_within(width, [len(text) for _, text in legend])
    rows = math.ceil(len(legend) / columns) + bool(name)
    free = max(1 - (1.3 * LEGEND_POINTS * rows + 20) / height, 0.35)
    top = total[total <= OUTLYING * np.median(total)].max() / free if len(total) else 1.0
    ax.legend(
        *zip(*legend, strict=True),
        title=as_text(name),
        title_fontproperties={"size": LEGEND_POINTS, "weight": "bold"},
        alignment="left",
        loc="upper left",
        ncols=columns,
        fontsize=LEGEND_POINTS,
        frameon=True,
        edgecolor="none",
        labelspacing=0.2,
        columnspacing=1,
        handletextpad=0.5,
        borderpad=0.2,
        borderaxespad=0.8,
    )
    show_bins(ax, spectrum, "x")
    ax.set_ylim(0, top)
    ax.set_ylabel("Error [%]", loc="center")


def _columns_within(points: float, lengths: Sequence[int]) -> int:
    """The most that a legend of texts with these lengths can have."""
    for count in range(len(lengths), 1, -1):
        characters = sum(column.max() for column in np.array_split(lengths, count))
        if count * HANDLE_POINTS + characters * CHARACTER_POINTS <= points:
            return count
    return 1


def draw_correlations(
    spectrum: Spectrum, ax: Axes | None = None, source: str = TOTAL_ERROR
) -> Axes:
    """Draw the correlation of every two bins. It is grey where a bin has no error.

    Parameters
    ----------
    spectrum
        A `Spectrum`. Two axes are unrolled, as for `draw_errors`.
    ax
        The axes to draw on. The default is pyplot's current axes.
    source
        One of the spectrum's `sources`, or `"total"`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If the spectrum has no axes or no such source, or its correlations are not known.
    """
    spectrum = Spectrum.of(spectrum)
    axis, matrices = unrolled(spectrum), spectrum.covariance
    if source not in matrices:
        raise InputError(f"there is no source {source!r}. {nearest(source, matrices)}")
    variances = matrices[source].diagonal()
    errors = np.sqrt(np.where(variances > 0, variances, np.nan))
    correlations = matrices[source] / np.outer(errors, errors)

    ax = ax or pyplot.gca()
    mesh = ax.pcolormesh(
        axis.edges, axis.edges, correlations, cmap=SIGNED, vmin=-1, vmax=1, rasterized=True
    )
    record_matrix(mesh, f"{axis.name} correlation {source}", axis, correlations)
    show_bins(ax, spectrum, "xy")
    _write_numbers(ax, axis, correlations)
    ax.figure.colorbar(mesh, ax=ax, label=f"Correlation ({as_text(source)})", pad=0.03)
    return ax


def _write_numbers(ax: Axes, axis: Axis, correlations: Floats) -> None:
    """If every cell has room for its own."""
    widths = np.diff(np.log(axis.edges) if axis.log else axis.edges)
    if widths.sum() <= (MOST_NUMBERED_BINS + 0.5) * widths.min():
        for row, column in np.argwhere(np.isfinite(correlations)):
            value = correlations[row, column]
            text = f"{round(value, 2) + 0:.2f}".replace("-", "−")
            colour = "white" if abs(value) > 0.65 else "black"
            place = axis.centres[column], axis.centres[row]
            ax.text(*place, text, color=colour, ha="center", va="center", fontsize=9)


def unrolled(spectrum: Spectrum) -> Axis:
    """The one axis, or for two the index of the bin in the covariance."""
    if not spectrum.axes:
        raise InputError("this spectrum is a total, and has no bins to draw")
    first, *others = spectrum.axes
    if not others:
        return first
    edges = np.arange(spectrum.values.size + 1.0)
    return Axis(f"{others[0].name} vs {first.name}", edges, False, "bin", "", "")


def show_bins(ax: Axes, spectrum: Spectrum, directions: str) -> None:
    axis = unrolled(spectrum)
    show_range(ax, axis, np.ones(len(axis), bool), directions)
    for direction in directions:
        scale = getattr(ax, f"{direction}axis")
        if not spectrum.axes[1:]:
            ax.set(**{f"{direction}label": label(axis)})
            continue
        outer, inner = spectrum.axes
        starts, step = axis.edges[:: len(inner)], math.ceil(len(outer) / MOST_TICKS)
        scale.set_ticks(starts[::step], [f"{edge:.3g}" for edge in outer.edges[::step]])
        scale.set_minor_locator(NullLocator())
        within = label(replace(inner, unit=""))
        ax.set(**{f"{direction}label": f"{label(outer)}, with the bins of {within} in each"})
        divider = ax.axvline if direction == "x" else ax.axhline
        for start in starts[1:-1] if len(outer) <= MOST_DIVIDERS else ():
            divider(start, color=COLOURS[0], linewidth=0.5)
