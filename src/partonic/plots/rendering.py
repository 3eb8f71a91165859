"""Turns a figure into the pictures that `savefig` gives, in about a third of its time.

matplotlib spends most of that time on ticks, and on rehearsals for the layout.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

_NO_DEFAULT_LAYOUT: Any = {"figure.autolayout": False, "figure.constrained_layout.use": False}


def render(figure: Figure, formats: Sequence[str]) -> list[bytes]:
    """A picture in each format, with one layout for all. The figure stays usable."""
    shown = [ax for ax in figure.axes if ax.name == "rectilinear" and ax.axison]
    every_axis = [axis for ax in shown for axis in (ax.xaxis, ax.yaxis) if axis.get_visible()]
    with ExitStack() as stack:
        stack.enter_context(matplotlib.rc_context(_NO_DEFAULT_LAYOUT))
        stack.enter_context(_on_one_canvas(figure))
        marks = {
            axis: stack.enter_context(_minor_ticks_as_lines(axis))
            for axis in filter(_has_plain_minor_ticks, every_axis)
        }
        for axis in every_axis:
            stack.enter_context(_remembering_ticks(axis))
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            # With any engine, even the one called "none", savefig draws the figure twice.
            figure.set_layout_engine(None)
            stack.callback(figure.set_layout_engine, engine)
        for axis, lines in marks.items():
            _place_minor_ticks(axis, lines)
        return [_picture(figure, name) for name in formats]


def _picture(figure: Figure, name: str) -> bytes:
    # Through memory, since the PDF writer hides a full disk behind an error of its own.
    picture = BytesIO()
    figure.savefig(picture, format=name)
    return picture.getvalue()


@contextmanager
def _on_one_canvas(figure: Figure) -> Iterator[None]:
    """The layout and a PNG then share a renderer, which remembers the texts that it has set."""
    canvas, dpi, wanted = figure.canvas, figure.dpi, matplotlib.rcParams["savefig.dpi"]
    FigureCanvasAgg(figure)
    try:
        figure.set_dpi(dpi if wanted == "figure" else wanted)
        yield
    finally:
        figure.set_dpi(dpi)
        figure.set_canvas(canvas)


@contextmanager
def _remembering_ticks(axis: Axis) -> Iterator[None]:
    """matplotlib works an axis' ticks out some twenty times, though only its size changes."""
    ax, own = axis.axes, vars(axis)

    @lru_cache(1)
    def ticks_for(*_: float) -> Any:
        return type(axis)._update_ticks(axis)  # type: ignore[attr-defined]

    def ticks() -> Any:
        inches = np.divide(ax.bbox.size, ax.figure.dpi).round(9)
        return ticks_for(*inches, *axis.get_view_interval())

    # The method is private. If matplotlib gives it up, nothing calls this, and only time is lost.
    own["_update_ticks"] = ticks
    try:
        yield
    finally:
        del own["_update_ticks"]


def _has_plain_minor_ticks(axis: Axis) -> bool:
    """Bare marks, all alike: matplotlib copies the first tick, unless others exist already."""
    first, *others = axis.minorTicks
    labels = axis.get_minor_formatter().format_ticks(list(axis.get_minorticklocs()))
    return bool(labels) and not (any(labels) or others or first.gridline.get_visible())


@contextmanager
def _minor_ticks_as_lines(axis: Axis) -> Iterator[dict[int, Line2D]]:
    """A line of markers for each side, where matplotlib would make five artists for every tick."""
    tick = axis.minorTicks[0]
    parts = tick.tick1line, tick.tick2line, tick.label1, tick.label2
    switches = "tick1On", "tick2On", "label1On", "label2On"
    settings = {name: part.get_visible() for name, part in zip(switches, parts, strict=True)}
    lines = {side: Line2D([], []) for side in range(2)}
    for side, line in lines.items():
        line.update_from(parts[side])
        line.set(zorder=np.nextafter(axis.get_zorder(), np.inf), clip_on=False, in_layout=False)
        axis.axes.add_artist(line)
    axis.set_tick_params(which="minor", **dict.fromkeys(switches, False))
    try:
        yield lines
    finally:
        axis.set_tick_params(which="minor", **settings)
        for line in lines.values():
            line.remove()


def _place_minor_ticks(axis: Axis, lines: dict[int, Line2D]) -> None:
    """After the layout, since an axis' length decides how many ticks it gets."""
    places, scale = np.asarray(axis.get_minorticklocs()), axis.get_transform().transform
    lower, upper = scale(np.array(axis.get_view_interval()))
    places = places[np.abs((scale(places) - lower) / (upper - lower) - 0.5) <= 0.5 + 1e-10]
    for side, line in lines.items():
        along_and_across = places, np.full(len(places), side)
        line.set_data(*along_and_across[:: 1 if axis is axis.axes.xaxis else -1])
