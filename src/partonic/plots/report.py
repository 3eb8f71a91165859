"""The files of a report's figures. Naming them does not import matplotlib, which is slow."""

from collections.abc import Iterable
from pathlib import Path

from partonic.plots.numbers import figure_files

SCORE_FIGURES = (
    "true_vs_reconstructed",
    "resolution_vs_true",
    "resolution_vs_reconstructed",
    "comparison",
    "pulls",
)
SPECTRA_FIGURE = "spectra"


def files_of_figure(folder: Path, name: str) -> list[Path]:
    return figure_files(folder / f"{name}.{suffix}" for suffix in ("png", "pdf"))


def figure_paths(folder: Path, names: Iterable[str]) -> list[Path]:
    return [path for name in names for path in files_of_figure(folder, name)]
