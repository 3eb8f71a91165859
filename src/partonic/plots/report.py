"""The standard figures of an evaluation, and their files."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from partonic.evaluation.result import Evaluation
from partonic.plots.comparison import plot_comparison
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
FORMATS = ("png", "pdf")


def figure_paths(folder: Path) -> list[Path]:
    return [folder / f"{name}.{suffix}" for name in FIGURES for suffix in FORMATS]


def write_figures(evaluation: Evaluation, folder: Path, drafts: Mapping[Path, Path]) -> None:
    with style():
        for name, plot in FIGURES.items():
            figure = plot(evaluation)
            for suffix in FORMATS:
                figure.savefig(drafts[folder / f"{name}.{suffix}"], format=suffix)
                figure.set_layout_engine("none")  # laying out again would double the time
