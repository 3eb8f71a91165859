"""The files of figures. Naming them does not import matplotlib, which is slow."""

from collections.abc import Iterable
from pathlib import Path

from partonic.errors import InputError
from partonic.write.outputs import PathLike

FORMATS = (".pdf", ".png", ".svg")
# Not plain .root, which --force would let replace an ntuple of the same name.
NUMBERS_SUFFIX = ".hist.root"
SCORE_FIGURES = (
    "true_vs_reconstructed",
    "resolution_vs_true",
    "resolution_vs_reconstructed",
    "comparison",
    "pulls",
)
SPECTRA_FIGURE = "spectra"


def as_paths(outputs: PathLike | Iterable[PathLike]) -> list[Path]:
    single = isinstance(outputs, str) or not isinstance(outputs, Iterable)
    return list(dict.fromkeys(map(Path, [outputs] if single else outputs)))  # type: ignore[arg-type]


def figure_files(pictures: PathLike | Iterable[PathLike]) -> list[Path]:
    """The pictures, and the file of their numbers beside the first."""
    paths = as_paths(pictures)
    for path in paths:
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"{path}: a figure's name must end in {', '.join(FORMATS)}")
    return [*paths, *(path.with_suffix(NUMBERS_SUFFIX) for path in paths[:1])]


def files_of_figure(folder: Path, name: str) -> list[Path]:
    return figure_files(folder / f"{name}.{suffix}" for suffix in ("png", "pdf"))


def figure_paths(folder: Path, names: Iterable[str]) -> list[Path]:
    return [path for name in names for path in files_of_figure(folder, name)]
