"""The result of a `plot` command, and its files."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from partonic.errors import InputError
from partonic.histograms.spectrum import Spectrum
from partonic.pipeline.plot_curves import Curves
from partonic.pipeline.plot_saved import SPECTRUM_SUFFIX, names_spectrum
from partonic.plots import style as styles
from partonic.plots.files import as_paths, figure_files
from partonic.plots.numbers import figure_numbers, write_figure
from partonic.read.paths import locate
from partonic.write.outputs import PathLike, staged
from partonic.write.spectra import write_spectrum

type Outputs = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class Plot:
    figure: Figure
    curves: Curves = field(default_factory=dict)
    spectra: dict[str, Spectrum] = field(default_factory=dict)
    """By label, as they are normalised."""
    ratios: dict[str, Spectrum] = field(default_factory=dict)
    """To the `reference`, for the curves that were filled together with it."""
    reference: str | None = None
    paths: list[Path] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        ratios = {
            label: {"reference": self.reference} | ratio.summary()
            for label, ratio in self.ratios.items()
        }
        return {
            "curves": self.curves,
            "ratios": ratios,
            "histograms": list(figure_numbers(self.figure)),
            "outputs": [str(path) for path in self.paths],
        }


def draw_and_save(
    draw: Callable[[], Plot],
    output: Outputs,
    read: list[Any],
    style: str | None,
    *,
    labels: Sequence[str] = (),
    force: bool,
) -> Plot:
    """`read` has the inputs, and then all other arguments that may name files."""
    inputs, *others = read
    protected = [place.path for place in locate(_paths_in(inputs))] + _paths_in(others)
    paths = as_paths(output)
    documents = [path for path in paths if labels and names_spectrum(path)]
    if len(documents) not in (0, len(labels)):
        raise InputError(
            f"{documents[0]}: a spectrum's file holds one curve, and the figure has {len(labels)}. "
            f"Give one -o NAME{SPECTRUM_SUFFIX} for each, in their order"
        )
    files = figure_files(path for path in paths if path not in documents)
    with styles.style(style), staged([*files, *documents], force=force, inputs=protected) as drafts:
        plot = draw()
        write_figure(plot.figure, files, drafts)
        for path, label in zip(documents, labels, strict=False):
            facts = {key: plot.curves[label][key] for key in ("where", "normalisation", "beams")}
            write_spectrum(plot.spectra[label], drafts[path], **facts)
    return replace(plot, paths=[*files, *documents])


def _paths_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [path for item in value for path in _paths_in(item)]
    return [value] if isinstance(value, str | os.PathLike) else []
