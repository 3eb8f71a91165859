"""The standard figures of an evaluation, each as a job that draws it and writes its files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from partonic.analysis.description import Analysis
from partonic.evaluation.result import Evaluation
from partonic.histograms.sums import Sums
from partonic.plots.comparison import plot_comparison
from partonic.plots.files import SCORE_FIGURES, SPECTRA_FIGURE, files_of_figure
from partonic.plots.numbers import write_figure
from partonic.plots.pulls import plot_pulls
from partonic.plots.resolution import plot_resolution
from partonic.plots.response import plot_response
from partonic.plots.spectra import spectra_figure
from partonic.plots.style import style


@dataclass(frozen=True)
class StandardFigures:
    folder: Path
    drafts: Mapping[Path, Path]

    def of_scores(self, evaluation: Evaluation) -> list[Callable[[], None]]:
        plots = (
            partial(plot_response, evaluation),
            partial(plot_resolution, evaluation, "true"),
            partial(plot_resolution, evaluation, "reconstructed"),
            partial(plot_comparison, evaluation),
            partial(plot_pulls, evaluation),
        )
        return [partial(self._write, *named) for named in zip(SCORE_FIGURES, plots, strict=True)]

    def of_spectra(
        self, analysis: Analysis, spectra: Mapping[str, Sums], pairs: int, unit: str
    ) -> Callable[[], None]:
        """It needs no model, and so can be drawn during the fit."""
        plot = partial(spectra_figure, analysis, spectra, pairs, unit)
        return partial(self._write, SPECTRA_FIGURE, plot)

    def _write(self, name: str, plot: Callable[[], Figure]) -> None:
        with style():
            write_figure(plot(), files_of_figure(self.folder, name), self.drafts)
