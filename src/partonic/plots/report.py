"""The standard figures of an evaluation, and their files."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from partonic.evaluation.result import Evaluation
from partonic.plots.comparison import plot_comparison
from partonic.plots.numbers import figure_files, write_figure
from partonic.plots.pulls import plot_pulls
from partonic.plots.resolution import plot_resolution
from partonic.plots.response import plot_response
from partonic.plots.spectra import plot_spectra
from partonic.plots.style import style

FIGURES: dict[str, Callable[[Evaluation], Figure]] = {
    "true_vs_reconstructed": plot_response,
    "resolution_vs_true": partial(plot_resolution, against="true"),
    "resolution_vs_reconstructed": partial(plot_resolution, against="reconstructed"),
    "pulls": plot_pulls,
    "comparison": plot_comparison,
    "spectra": plot_spectra,
}


def files_of_figure(folder: Path, name: str) -> list[Path]:
    return figure_files(folder / f"{name}.{suffix}" for suffix in ("png", "pdf"))


def figure_paths(folder: Path, names: Iterable[str] = FIGURES) -> list[Path]:
    return [path for name in names for path in files_of_figure(folder, name)]


def write_figures(evaluation: Evaluation, folder: Path, drafts: Mapping[Path, Path]) -> None:
    with style():
        for name, plot in FIGURES.items():
            write_figure(plot(evaluation), files_of_figure(folder, name), drafts)
