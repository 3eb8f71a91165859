"""The look that all figures share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import matplotlib.style
import mplhep
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import LogLocator, NullFormatter

from partonic.analysis.axes import Axis
from partonic.analysis.beams import Beams
from partonic.errors import InputError, nearest
from partonic.evaluation.result import Evaluation
from partonic.histograms.normalising import NORMALISATIONS
from partonic.histograms.spectrum import PER_TRIGGER, RATIO, SHARE
from partonic.numeric import Bools

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#555555", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
LINES = ("-", "--", ":", "-.")
MARKERS = ("s", "o", "^", "D", "v", "P", "X", "<")
PANEL_INCHES = (4.4, 3.7)
# The variants that typeset with LaTeX are left out, since it would run users' labels as commands.
STYLES = tuple(
    name
    for name in mplhep.style.__all__
    if isinstance(settings := getattr(mplhep.style, name), dict)
    and "font.family" in settings
    and not settings.get("text.usetex")
)
_PARSER = MathTextParser("path")  # it remembers what it has parsed
_STYLE = ContextVar("style", default="ROOT")
# The experiments' sizes are meant for one panel of ten inches.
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
    "xtick.major.width": 0.8,
    "ytick.major.width": 0.8,
    "xtick.minor.width": 0.6,
    "ytick.minor.width": 0.6,
    "xtick.major.pad": 6,
    "ytick.major.pad": 4,
    "axes.labelpad": 4,
    "axes.unicode_minus": True,
    "lines.linewidth": 1.5,
    "lines.markersize": 6,
    "lines.markeredgewidth": 1,
    "text.usetex": False,
    "figure.autolayout": False,
    "savefig.dpi": 130,
    "savefig.bbox": "standard",
}
_SAMPLES = {
    "independent": "independent pairs",
    "held-out": "held-out pairs",
    "training": "pairs, TRAINING EVENTS among them",
}


@contextmanager
def style(name: str | None = None) -> Iterator[None]:
    """Use one of mplhep's styles inside a `with` block. Draw and save the figure within it.

    Parameters
    ----------
    name
        The style, such as `"ATLAS"` or `"CMS"`. The default is that of an enclosing block, or else
        `"ROOT"`.

    Yields
    ------
    None
        When the block ends, matplotlib's settings are put back.

    Raises
    ------
    InputError
        If the style is unknown, or needs LaTeX.
    """
    name = name or _STYLE.get()
    known = {item.lower(): item for item in STYLES}
    if name.lower() not in known:
        raise InputError(f"there is no style {name!r} that needs no LaTeX. {nearest(name, STYLES)}")
    token = _STYLE.set(name)
    try:
        with matplotlib.style.context([getattr(mplhep.style, known[name.lower()]), _SETTINGS]):
            yield
    finally:
        _STYLE.reset(token)


def set_note(figure: Figure, note: str, **place: Any) -> None:
    figure.suptitle(note, x=0.99, ha="right", fontsize=13, **place)


def panels(rows: int, columns: int, analysis_note: str, **options: Any) -> tuple[Figure, Any]:
    width, height = PANEL_INCHES
    figure = Figure(figsize=(width * columns + 0.4, height * rows + 0.4), layout="constrained")
    set_note(figure, analysis_note)
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def looks(evaluation: Evaluation) -> dict[str, dict[str, str]]:
    """Each method's colour and marker, the same in every figure."""
    return {
        method: {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
        for index, method in enumerate(evaluation.methods)
    }


def heading(evaluation: Evaluation) -> str:
    sample = f"{evaluation.pairs:,} {_SAMPLES[evaluation.sample]}"
    return f"{collision(evaluation.analysis.beams)}, {sample}"


def collision(beams: Beams) -> str:
    symbols = {"p": "p", "pbar": r"\bar{p}", "e-": "e^-", "e+": "e^+"}
    names = [symbols.get(particle, rf"\mathrm{{{particle}}}") for particle in beams.particles]
    energy = f"{beams.sqrt_s:g} GeV" if beams.sqrt_s < 1000 else f"{beams.sqrt_s / 1000:.4g} TeV"
    # Mathematics in a style's own font has no radical, and Computer Modern's text none that fits.
    root = r"$\sqrt{s}$" if matplotlib.rcParams["mathtext.fontset"] == "cm" else "√s"
    if beams.has_nucleus:
        return f"${'+'.join(names)}$, {root} = {energy} per nucleon pair"
    return f"${''.join(names)}$, {root} = {energy}"


def as_text(text: str) -> str:
    """Users' text, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def label(axis: Axis, template: str = "{}") -> str:
    """The quantity's symbol, set in `template`, and its unit."""
    symbol = f"${axis.latex}$" if axis.latex else as_text(axis.label)
    try:
        _PARSER.parse(symbol)
    except ValueError:
        raise InputError(
            f"matplotlib cannot typeset latex = {axis.latex!r} of {axis.name}. Write it without "
            "dollar signs, or use label for plain text"
        ) from None
    return template.format(symbol) + (f" [{as_text(axis.unit)}]" if axis.unit else "")


def content_label(axes: Sequence[Axis], unit: str, normalisation: str) -> str:
    """What a histogram's height or colour means. `unit` is that of a `Spectrum`."""
    per_width, of_total, _ = NORMALISATIONS[normalisation]
    of_total, per_trigger = of_total or unit == SHARE, unit == PER_TRIGGER and not of_total
    if unit == RATIO:
        return "Ratio"
    if per_trigger and not per_width:
        return "Pairs per trigger and bin"
    if not per_width:
        whole = {"pb": "cross section", "pairs": "pairs"}.get(unit, "weight")
        plain = r"$\sigma$ per bin [pb]" if unit == "pb" else f"{whole.capitalize()} per bin"
        return f"Share of the {whole}" if of_total else plain
    total = {"pb": r"$\sigma$", "pairs": "$N$", PER_TRIGGER: "$N$"}.get(unit, "$W$")
    # An expression, or a label of several words, would run into the d before it.
    simple = [" or " not in a.label if a.latex else a.label.isidentifier() for a in axes]
    steps = " ".join(
        label(replace(axis, unit=""), "d{}" if bare else "d({})")
        for axis, bare in zip(axes, simple, strict=True)
    )
    divisor = r"(1/$N_\mathrm{trig}$) " if per_trigger else f"(1/{total}) " * of_total
    text = f"{divisor}d{'²' * (len(axes) - 1)}{total}/{steps}"
    units = ["pb" if unit == "pb" and not of_total else "1"]
    units += [as_text(axis.unit) for axis in axes if axis.unit]
    return text if units == ["1"] else f"{text} [{'/'.join(units)}]"


def show_range(axes: Axes, axis: Axis, shown: Bools, directions: str = "x") -> None:
    """Scale and crop the plot to the bins that are worth showing."""
    bins = np.flatnonzero(shown) if shown.any() else np.arange(len(axis))
    lower, upper = axis.edges[bins[0]], axis.edges[bins[-1] + 1]
    for direction in directions:
        axes.set(**{f"{direction}scale": "log" if axis.log else "linear"})
        axes.set(**{f"{direction}lim": (lower, upper)})
        if axis.log and upper / lower < 100:
            ticks = getattr(axes, f"{direction}axis")
            ticks.set_major_locator(
                LogLocator(subs=(1, 2, 5) if upper / lower > 15 else (1, 2, 3, 5))
            )
            ticks.set_major_formatter("{x:g}")
            ticks.set_minor_formatter(NullFormatter())
