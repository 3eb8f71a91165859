"""Whole figures of overlaid spectra and of maps."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from partonic.histograms.spectrum import Spectrum
from partonic.plots.breakdown import draw_breakdowns
from partonic.plots.maps import Panel, draw_maps
from partonic.plots.overlay import draw_ratios, draw_spectra
from partonic.plots.style import as_text, panels

COLUMN_INCHES = 5.2
UPPER_INCHES, RATIO_INCHES = 4.2, 1.4
BREAKDOWN_INCHES, SOURCE_INCHES = 1.6, 0.17
MAP_COLUMNS = 3


def spectra_side_by_side(
    columns: Sequence[Mapping[str, Spectrum]],
    *,
    ratio: bool = True,
    reference: str | None = None,
    log: bool | None = None,
    breakdown: bool = False,
    **options: Any,
) -> tuple[Figure, Any]:
    """The figure and its grid of axes: overlays in the first row, and ratios in the second.

    With `breakdown`, a row follows for each spectrum's errors. `options` are those that
    `draw_spectra` and `draw_ratios` share.
    """
    heights = [UPPER_INCHES, RATIO_INCHES][: 1 + ratio]
    if breakdown:
        heights += [BREAKDOWN_INCHES + SOURCE_INCHES * len(s.sources) for s in columns[0].values()]
    figure = Figure((COLUMN_INCHES * len(columns), sum(heights)), layout="constrained")
    grid = figure.subplots(
        len(heights), len(columns), squeeze=False, sharex="col", height_ratios=heights
    )
    for spectra, (upper, *below) in zip(columns, grid.T, strict=True):
        draw_spectra(spectra, upper, log=log, **options)
        if ratio:
            draw_ratios(spectra, below[0], reference=reference, **options)
        if breakdown:
            limits = upper.get_xlim()
            draw_breakdowns(spectra, below[ratio:], options.get("normalise", "width"))
            upper.set_xlim(limits)
        for ax in [upper, *below][:-1]:
            ax.set_xlabel("")
    figure.align_ylabels()
    return figure, grid


def maps_side_by_side(maps: Mapping[str, Spectrum], note: str, **options: Any) -> Figure:
    """A panel for each name. `options` are those of `draw_maps`."""
    rows = math.ceil(len(maps) / MAP_COLUMNS)
    figure, grid = panels(rows, math.ceil(len(maps) / rows), note)
    figure.set_figwidth(figure.get_figwidth() + 0.6)  # for the colour bar
    drawn = [Panel(ax, *item) for ax, item in zip(grid.flat, maps.items(), strict=False)]
    draw_maps(drawn, **options)
    for panel in drawn:
        panel.ax.set_title(as_text(panel.name), loc="left")
    for ax in grid.flat[len(maps) :]:
        ax.set_axis_off()
    return figure


def set_titles(ax: Axes, title: str, note: str) -> None:
    """Users' text above the left corner, and ours above the right."""
    ax.set_title(as_text(title), loc="left", fontweight="bold")
    ax.set_title(note, loc="right")
