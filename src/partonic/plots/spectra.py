"""The spectra of an evaluation's observables."""

import math
from collections.abc import Mapping

from matplotlib.figure import Figure

from partonic.analysis.description import Analysis
from partonic.evaluation.result import Evaluation
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.sums import Sums
from partonic.plots.overlay import draw_spectra
from partonic.plots.style import collision, panels, style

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
    pairs, unit = evaluation.cutflow.pairs.count, evaluation.provenance.unit
    return spectra_figure(evaluation.analysis, evaluation.spectra, pairs, unit)


def spectra_figure(
    analysis: Analysis, spectra: Mapping[str, Sums], pairs: int, unit: str
) -> Figure:
    names = list(analysis.observables)
    rows, columns = math.ceil(len(names) / COLUMNS), min(len(names), COLUMNS)
    with style():
        note = f"{collision(analysis.beams)}, {pairs:,} selected pairs"
        figure, grid = panels(rows, columns, note)
        for name, axes in zip(names, grid.flat, strict=False):
            axis, sums = analysis.axes[name], spectra[name]
            draw_spectra(Spectrum.of_variances([axis], sums, unit=unit), axes, crop=False)
        for axes in grid.flat[len(names) :]:
            axes.set_axis_off()
    return figure
