"""Two variables against each other, with the weight as colour. Negative cells are orange."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap, LogNorm, Normalize, SymLogNorm

from partonic.errors import InputError
from partonic.histograms.normalising import heights
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.sums import Histogram
from partonic.numeric import Bools
from partonic.plots.numbers import record
from partonic.plots.style import content_label, label, show_range

DECADES = 4


class Panel(NamedTuple):
    ax: Axes
    name: str
    spectrum: Spectrum


def draw_map(
    histogram: Spectrum | Histogram,
    ax: Axes | None = None,
    *,
    normalise: str = "bin",
    log: bool = True,
    crop: bool = True,
) -> Axes:
    """Draw a histogram of two variables in colour. Negative bins are orange, and empty ones white.

    Parameters
    ----------
    histogram
        A result of `fill_histogram` or a `hist.Hist`, with two axes.
    ax
        The axes to draw on. The default is pyplot's current axes.
    normalise
        As for `draw_spectra`.
    log
        Whether the colour scale is logarithmic, over four decades.
    crop
        Whether to leave out the outer bins that stay below 10⁻⁴ of the largest.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If the histogram does not have two axes, or cannot be normalised as asked.
    """
    ax = ax or pyplot.gca()
    draw_maps([Panel(ax, "", Spectrum.of(histogram))], normalise=normalise, log=log, crop=crop)
    return ax


def draw_maps(
    panels: Sequence[Panel], *, normalise: str, log: bool = True, crop: bool = True
) -> None:
    """Maps that share one colour bar and, where they have the same bins, their range."""
    if any(len(panel.spectrum.axes) != 2 for panel in panels):
        raise InputError("a map needs a histogram with two axes. For one, use draw_spectra")
    drawn = [heights(panel.spectrum, normalise) for panel in panels]
    defined = [np.nan_to_num(values) for values, _ in drawn]
    top = max(np.abs(values).max() for values in defined) or 1.0
    lowest, faintest = min(values.min() for values in defined), top / 10**DECADES
    signed = lowest < 0
    norm = Normalize(-top * signed, top)
    if log:
        norm = SymLogNorm(faintest, 0.1, -top, top) if signed else LogNorm(faintest, top)

    shown: dict[bytes, Bools] = {}
    for (_, _, spectrum), values in zip(panels, defined, strict=True):
        for axis, across in zip(spectrum.axes, (1, 0), strict=True):
            key, visible = axis.edges.tobytes(), np.abs(values).max(axis=across) > faintest
            shown[key] = shown.get(key, not crop) | visible
    for (ax, name, spectrum), (values, errors) in zip(panels, drawn, strict=True):
        x, y = spectrum.axes
        filled = np.ma.masked_equal(values.T, 0)
        colours = _colours(signed=bool(signed))
        mesh = ax.pcolormesh(x.edges, y.edges, filled, norm=norm, cmap=colours, rasterized=True)
        record(mesh, f"{y.name} vs {x.name} {name}".strip(), spectrum.axes, values, errors)
        for axis, direction in zip(spectrum.axes, "xy", strict=True):
            show_range(ax, axis, shown[axis.edges.tobytes()], direction)
        ax.set(xlabel=label(x), ylabel=label(y))

    units = {panel.spectrum.unit for panel in panels}
    text = content_label(spectrum.axes, units.pop() if len(units) == 1 else "", normalise)
    rows = len({round(panel.ax.get_position().y0, 3) for panel in panels})
    tall = min(rows, 2)
    size: dict[str, Any] = {
        "pad": 0.03 * rows / len(panels),
        "shrink": tall / rows,
        "aspect": 20 * tall,
    }
    bar = ax.figure.colorbar(mesh, ax=[panel.ax for panel in panels], label=text, **size)
    if log and signed:
        # The decade next to zero is left out, where the two signs' labels would collide.
        powers = 10 ** np.arange(np.ceil(np.log10(faintest) + 0.45), np.log10(top))
        bar.set_ticks([*-powers[::-1], 0, *powers])
        bar.minorticks_off()
    if signed:
        bar.ax.set_ylim(max(min(lowest, -2 * faintest if log else -top / 50), -top), top)


def _colours(*, signed: bool) -> Colormap:
    """Blue and orange, which colour-blind readers can tell apart. Only an empty cell is white."""
    shades = np.linspace(0.06, 1, 128)
    positive, negative = (matplotlib.colormaps[name](shades) for name in ("Blues", "Oranges"))
    return ListedColormap(np.vstack([negative[::-1], positive]) if signed else positive)
