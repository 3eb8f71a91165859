"""All methods side by side."""

import hist
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from partonic.evaluation.result import Evaluation
from partonic.plots.numbers import record
from partonic.plots.style import as_text, heading, label, looks, panels, style

# Each measure's key in the summary, its title, and the value that it should have.
MEASURES = (
    ("rms", "RMS in {}", None),
    ("bias", "Bias in {}", 0.0),
    ("closure", "Closure per cell in {}", 0.0),
    ("pull_width", "Pull width in {}", 1.0),
)


def plot_comparison(evaluation: Evaluation) -> Figure:
    """Plot each method's RMS, bias, closure and pull width.

    Parameters
    ----------
    evaluation
        The result of `evaluate`.

    Returns
    -------
    matplotlib.figure.Figure
        It has a row per target and a column per measure.
    """
    targets, methods = list(evaluation.analysis.targets), evaluation.methods
    scores = evaluation.summary()["scores"]
    by_method = hist.axis.StrCategory(methods, name="method", overflow=False)
    with style():
        figure, grid = panels(len(targets), len(MEASURES), heading(evaluation), sharey=True)
        figure.set_size_inches(15, 0.6 + len(targets) * (1.1 + 0.3 * len(methods)))
        for target, row in zip(targets, grid, strict=True):
            for (key, title, ideal), axes in zip(MEASURES, row, strict=True):
                values, errors = (
                    np.array(
                        [scores[method].get(target, {}).get(name, np.nan) for method in methods]
                    )
                    for name in (key, f"{key}_error")
                )
                for place, look in enumerate(looks(evaluation).values()):
                    bars = axes.errorbar(values[place], place, xerr=errors[place], **look)
                record(bars.lines[0], f"{key} {target}", [by_method], values, errors)
                if np.isnan(values).all():
                    note = "Too few events\nin each cell" if key == "closure" else "Undefined"
                    axes.text(0.75, 0.5, note, ha="center", va="center", transform=axes.transAxes)
                if ideal is not None:
                    axes.axvline(ideal, color="black", linewidth=0.8, linestyle="--")
                if key == "pull_width":
                    axes.set_xlim(min(axes.get_xlim()[0], 0.85), max(axes.get_xlim()[1], 1.15))
                axes.set_xlabel(label(evaluation.analysis.axes[target], title))
                axes.xaxis.set_major_locator(MaxNLocator(4))
                axes.ticklabel_format(axis="x", style="plain", useOffset=False)
        first = grid[0, 0]
        first.set_yticks(range(len(methods)), map(as_text, methods))
        first.set_ylim(len(methods) - 0.4, -0.6)
        first.yaxis.set_minor_locator(NullLocator())
    return figure
