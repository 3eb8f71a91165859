"""The numbers that a figure shows, kept with what draws them and saved beside it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import hist
import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from partonic.analysis.axes import Axis
from partonic.histograms.sums import Histogram
from partonic.numeric import Floats
from partonic.plots import rendering
from partonic.plots.files import figure_files
from partonic.write.outputs import PathLike, create_root, staged

_DRAWN: WeakKeyDictionary[Artist, list[Histogram]] = WeakKeyDictionary()


def record(
    artist: Artist,
    title: str,
    axes: Sequence[Axis | Any],
    values: Floats,
    errors: Floats | float = 0.0,
) -> None:
    """Note that `artist` draws these values, on our axes or on those of `hist`."""
    hist_axes = (axis.to_hist(flow=False) if isinstance(axis, Axis) else axis for axis in axes)
    histogram = hist.Hist(*hist_axes, storage=hist.storage.Weight(), name=title)
    histogram[...] = np.stack(np.broadcast_arrays(values, np.square(errors)), axis=-1)
    _DRAWN.setdefault(artist, []).append(histogram)


def record_matrix(artist: Artist, title: str, axis: Axis, matrix: Floats) -> None:
    """For a value for every two bins."""
    record(artist, title, [axis, replace(axis, name=f"other {axis.name}")], matrix)


def figure_numbers(figure: Figure) -> dict[str, Histogram]:
    """Give the numbers that this package has drawn on a figure.

    Parameters
    ----------
    figure
        A matplotlib figure.

    Returns
    -------
    dict
        A `hist.Hist` for each curve, map or matrix, normalised as drawn, under its key in the
        file that `save_figure` writes.
    """
    found: dict[str, Histogram] = {}
    for axes in figure.axes:
        drawn = [item for artist in axes.get_children() for item in _DRAWN.get(artist, ())]
        for histogram in drawn:
            # ROOT makes a C++ variable of a key. The title keeps the text as it was.
            words = re.findall(r"[A-Za-z0-9]+", f"{axes.get_label()} {histogram.name}")
            name = stem = re.sub(r"^(?![A-Za-z])", "h", "_".join(words))
            copies = 1
            while name in found:
                copies += 1
                name = f"{stem}_{copies}"
            found[name] = histogram
    return found


def write_figure(figure: Figure, files: Sequence[Path], drafts: Mapping[Path, Path]) -> None:
    """Write what `figure_files` names."""
    if not files:
        return
    *pictures, numbers = files
    formats = [path.suffix[1:] for path in pictures]
    for path, picture in zip(pictures, rendering.render(figure, formats), strict=True):
        drafts[path].write_bytes(picture)
    with create_root(drafts[numbers]) as directory:
        directory.update(figure_numbers(figure))


def save_figure(
    figure: Figure, output: PathLike | Iterable[PathLike], *, force: bool = False
) -> list[Path]:
    """Save a figure, and the numbers that it shows as ROOT histograms.

    Parameters
    ----------
    figure
        A matplotlib figure.
    output
        One or several paths that end in ``.pdf``, ``.png`` or ``.svg``. The numbers go beside the
        first, into `NAME.hist.root`.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    list of pathlib.Path
        The pictures, and then the file of numbers.

    Raises
    ------
    InputError
        If a suffix is unknown, or an output cannot be written.
    """
    files = figure_files(output)
    with staged(files, force=force) as drafts:
        write_figure(figure, files, drafts)
    return files
