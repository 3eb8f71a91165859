"""The look that all figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import mplhep
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import LogLocator, NullFormatter

from partonic.analysis.axes import Axis
from partonic.errors import InputError
from partonic.evaluation.result import Evaluation
from partonic.numeric import Bools

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#555555", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = ("s", "o", "^", "D", "v", "P", "X", "<")
PANEL_INCHES = (4.4, 3.7)
_SETTINGS = {
    "font.size": 13,
    "axes.labelsize": 14,
    "axes.titlesize": 13,
    "axes.linewidth": 1.1,
    "xtick.labelsize": 12,
    "ytick.labelsize": 12,
    "legend.fontsize": 12,
    "xtick.major.size": 7,
    "ytick.major.size": 7,
    "xtick.minor.size": 3.5,
    "ytick.minor.size": 3.5,
    "savefig.dpi": 130,
    "savefig.bbox": "standard",
}
_SAMPLES = {
    "independent": "independent pairs",
    "held-out": "held-out pairs",
    "training": "pairs, TRAINING EVENTS among them",
}


@contextmanager
def style() -> Iterator[None]:
    """Apply the style without changing the caller's settings."""
    with matplotlib.style.context([mplhep.style.ROOT, _SETTINGS]):
        yield


def panels(rows: int, columns: int, analysis_note: str, **options: Any) -> tuple[Figure, Any]:
    width, height = PANEL_INCHES
    figure = Figure(figsize=(width * columns + 0.4, height * rows + 0.4), layout="constrained")
    figure.suptitle(analysis_note, x=0.99, ha="right", fontsize=13)
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def looks(evaluation: Evaluation) -> dict[str, dict[str, str]]:
    """Each method's colour and marker, the same in every figure."""
    return {
        method: {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
        for index, method in enumerate(evaluation.methods)
    }


def heading(evaluation: Evaluation, *, scored: bool = True) -> str:
    beams = evaluation.analysis.beams
    symbols = {"p": "p", "pbar": r"\bar{p}", "e-": "e^-", "e+": "e^+"}
    names = "".join(symbols[particle] for particle in beams.particles)
    sample = f"{evaluation.cutflow.pairs.count:,} selected pairs"
    if scored:
        sample = f"{evaluation.pairs:,} {_SAMPLES[evaluation.sample]}"
    return rf"${names}$, √s = {beams.sqrt_s:g} GeV, {sample}"


def as_text(text: str) -> str:
    """Users' text, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def label(axis: Axis, template: str = "{}") -> str:
    """The quantity's symbol, set in `template`, and its unit."""
    symbol = f"${axis.latex}$" if axis.latex else as_text(axis.label)
    try:
        MathTextParser("path").parse(symbol)
    except ValueError:
        raise InputError(
            f"matplotlib cannot typeset latex = {axis.latex!r} of {axis.name}. Write it without "
            "dollar signs, or use label for plain text"
        ) from None
    return template.format(symbol) + (f" [{as_text(axis.unit)}]" if axis.unit else "")


def show_range(axes: Axes, axis: Axis, shown: Bools, directions: str = "x") -> None:
    """Scale and crop the plot to the bins that are worth showing."""
    bins = np.flatnonzero(shown) if shown.any() else np.arange(len(axis))
    lower, upper = axis.edges[bins[0]], axis.edges[bins[-1] + 1]
    for direction in directions:
        axes.set(**{f"{direction}scale": "log" if axis.log else "linear"})
        axes.set(**{f"{direction}lim": (lower, upper)})
        if axis.log and upper / lower < 100:
            ticks = getattr(axes, f"{direction}axis")
            ticks.set_major_locator(LogLocator(subs=(1, 2, 5)))
            ticks.set_major_formatter("{x:g}")
            ticks.set_minor_formatter(NullFormatter())
