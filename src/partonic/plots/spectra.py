"""The spectra of an evaluation's observables."""

import math

from matplotlib.figure import Figure

from partonic.evaluation.result import Evaluation
from partonic.histograms.spectrum import Spectrum
from partonic.plots.overlay import draw_spectra
from partonic.plots.style import heading, panels, style

COLUMNS = 3


def plot_spectra(evaluation: Evaluation) -> Figure:
    """Plot the spectra of all selected pairs, with errors by events.

    Parameters
    ----------
    evaluation
        The result of `evaluate`.

    Returns
    -------
    matplotlib.figure.Figure
        It has a panel per observable.
    """
    names, unit = list(evaluation.analysis.observables), evaluation.provenance.unit
    rows, columns = math.ceil(len(names) / COLUMNS), min(len(names), COLUMNS)
    with style():
        figure, grid = panels(rows, columns, heading(evaluation, scored=False))
        for name, axes in zip(names, grid.flat, strict=False):
            axis, sums = evaluation.analysis.axes[name], evaluation.spectra[name]
            draw_spectra(Spectrum.of_variances([axis], sums, unit=unit), axes, crop=False)
        for axes in grid.flat[len(names) :]:
            axes.set_axis_off()
    return figure
