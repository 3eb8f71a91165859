"""The spectra of the observables."""

import math

import mplhep
import numpy as np
from matplotlib.figure import Figure

from partonic.evaluation.result import Evaluation
from partonic.plots.style import COLOURS, as_text, heading, label, panels, show_range, style

COLUMNS = 3
# A spectrum that falls by more than this is drawn on a logarithmic scale.
STEEP = 20


def plot_spectra(evaluation: Evaluation) -> Figure:
    """The weight of all selected pairs per unit of each observable, with errors by events."""
    names = list(evaluation.analysis.observables)
    rows, columns = math.ceil(len(names) / COLUMNS), min(len(names), COLUMNS)
    with style():
        figure, grid = panels(rows, columns, heading(evaluation, scored=False))
        for name, axes in zip(names, grid.flat, strict=False):
            axis, sums = evaluation.analysis.axes[name], evaluation.spectra[name]
            widths = np.diff(axis.edges)
            values, errors = sums.weight[1:-1] / widths, np.sqrt(sums.variance[1:-1]) / widths
            mplhep.histplot(values, axis.edges, yerr=errors, color=COLOURS[1], edges=False, ax=axes)
            show_range(axes, axis, np.ones(len(axis), dtype=bool))
            if values.min() < 0:
                axes.axhline(0, color="black", linewidth=0.8, linestyle="--")
            elif values.max() > STEEP * values[values > 0].min(initial=np.inf):
                axes.set_yscale("log")
            else:
                axes.set_ylim(0, 1.25 * (values + errors).max() or 1.0)
            axes.set(xlabel=label(axis), ylabel=f"Weight / {as_text(axis.unit) or 'unit'}")
        for axes in grid.flat[len(names) :]:
            axes.set_axis_off()
    return figure
