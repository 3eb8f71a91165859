"""Figures from events, grids and models, saved with their numbers."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from partonic.analysis.loading import Config
from partonic.errors import InputError, nearest
from partonic.grid.result import Grid
from partonic.histograms.normalising import check_normalisation
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.variables import Variable, as_variable
from partonic.parallel.runner import Runner
from partonic.pipeline.evaluate import evaluate
from partonic.pipeline.models import ModelLike
from partonic.pipeline.passes import DEFAULT_RUNNER
from partonic.pipeline.plot_curves import Configs, Curves, CurveSet, Models, listed
from partonic.plots import style as styles
from partonic.plots.layouts import maps_side_by_side, set_titles, spectra_side_by_side
from partonic.plots.numbers import figure_files, figure_numbers, write_figure
from partonic.plots.response import plot_response
from partonic.read.inputs import Inputs
from partonic.read.paths import locate
from partonic.write.outputs import PathLike, staged

log = logging.getLogger(__name__)

type Outputs = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class Plot:
    figure: Figure
    curves: Curves
    paths: list[Path]

    def summary(self) -> dict[str, Any]:
        return {
            "curves": self.curves,
            "histograms": list(figure_numbers(self.figure)),
            "outputs": [str(path) for path in self.paths],
        }


def spectrum_figure(
    inputs: Inputs | Grid,
    config: Configs,
    x: Variable | str | Sequence[Variable | str],
    output: Outputs = (),
    *,
    labels: Sequence[str] = (),
    model: Models = None,
    normalise: str = "width",
    log: bool | None = None,
    bands: bool = True,
    ratio: bool = True,
    reference: str | None = None,
    data: str | None = None,
    y_range: tuple[float, float] | None = None,
    ratio_range: tuple[float, float] | None = None,
    mixed_units: bool = False,
    title: str = "",
    style: str | None = None,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Plot:
    """Overlay up to 12 spectra above their ratios, as `partonic plot spectrum` does.

    Each of `inputs`, `config`, `x` and `model` is either one for all curves, or a list with one for
    each. All curves take the bins of the first.

    Parameters
    ----------
    inputs, config, x, model
        As for `fill_histogram`, but each input makes its own curve.
    output
        The files to save the figure in, as for `save_figure`. By default, it is not saved.
    labels
        A name for each curve. By default, they are named after what differs between them.
    normalise, log, bands, data
        As for `draw_spectra`.
    ratio
        Whether to draw the ratio panel, if there are several curves.
    reference
        The label of the curve to divide by. The default is the first.
    y_range, ratio_range
        The lower and the upper end of each panel's vertical axis.
    mixed_units
        Whether to allow cross sections beside counts of pairs.
    title
        Plain text to show above the figure.
    style
        The name of a style, as for `style`.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Plot
        It has the matplotlib `figure`, the `paths` that were written, and each curve's totals by
        label in `curves`.

    Raises
    ------
    InputError
        As for `fill_histogram`, `draw_spectra` and `save_figure`, and if the lists differ in
        length, labels repeat, a range does not rise, or the units conflict.
    """
    check_normalisation(normalise)
    for ends in filter(None, (y_range, ratio_range)):
        if not (0 if log and ends is y_range else -1e300) < ends[0] < ends[1] < 1e300:
            raise InputError(f"the range {list(ends)} must rise, and be positive if logarithmic")
    variables = [as_variable(item) for item in listed(x)]
    samples = CurveSet(inputs, config, model, labels, [(item,) for item in variables])
    for name in (reference, data):
        if name is not None and name not in samples.labels:
            raise InputError(f"there is no curve {name!r}. {nearest(name, samples.labels)}")

    def draw() -> tuple[Figure, Curves]:
        spectra, curves = samples.fill(runner, normalise)
        _compare_units(spectra, normalise, allowed=mixed_units)
        figure, grid = spectra_side_by_side(
            [spectra],
            ratio=ratio and len(spectra) > 1,
            reference=reference,
            log=False if y_range and y_range[0] <= 0 else log,
            normalise=normalise,
            bands=bands,
            data=data,
            crop=not variables[0].has_own_bins,
        )
        set_titles(grid[0, 0], title, samples.note)
        for ax, ends in zip(grid.flat, (y_range, ratio_range), strict=False):
            ax.set_ylim(ends)
        return figure, curves

    return _make(draw, output, [inputs, config, model], style, force=force)


def map_figure(
    inputs: Inputs | Grid,
    config: Configs,
    x: Variable | str,
    y: Variable | str,
    output: Outputs = (),
    *,
    labels: Sequence[str] = (),
    model: Models = None,
    normalise: str = "bin",
    log: bool = True,
    mixed_units: bool = False,
    title: str = "",
    style: str | None = None,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Plot:
    """Draw two variables against each other, as `partonic plot map` does.

    Parameters
    ----------
    inputs, config, model
        As for `fill_histogram`. A list makes a panel for each item, all on one colour scale.
    x, y
        The `Variable`, or its expression, on each axis.
    output, labels, mixed_units, title, style, force, runner
        As for `spectrum_figure`.
    normalise, log
        As for `draw_map`.

    Returns
    -------
    Plot
        As for `spectrum_figure`.

    Raises
    ------
    InputError
        As for `spectrum_figure`.
    """
    check_normalisation(normalise)
    variables = as_variable(x), as_variable(y)
    samples = CurveSet(inputs, config, model, labels, [variables])

    def draw() -> tuple[Figure, Curves]:
        maps, curves = samples.fill(runner, normalise)
        _compare_units(maps, normalise, allowed=mixed_units)
        note = ", ".join(filter(None, (styles.as_text(title), samples.note)))
        crop = not any(item.has_own_bins for item in variables)
        return maps_side_by_side(maps, note, normalise=normalise, log=log, crop=crop), curves

    return _make(draw, output, [inputs, config, model], style, force=force)


def response_figure(
    inputs: Inputs,
    models: ModelLike | Sequence[ModelLike],
    output: Outputs = (),
    config: Config | None = None,
    *,
    targets: Sequence[str] = (),
    title: str = "",
    style: str | None = None,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Plot:
    """Score models and draw `plot_response`, as `partonic plot response` does.

    Parameters
    ----------
    inputs, models, config
        As for `evaluate`.
    output, title, style, force, runner
        As for `spectrum_figure`.
    targets
        The names of the targets to show. The default is all.

    Returns
    -------
    Plot
        It has the matplotlib `figure` and the `paths` that were written.

    Raises
    ------
    InputError
        As for `evaluate` and `save_figure`, and if a target or the style is unknown.
    """

    def draw() -> tuple[Figure, Curves]:
        evaluation = evaluate(inputs, models, config=config, runner=runner)
        figure = plot_response(evaluation, targets=list(dict.fromkeys(targets)))
        note = ", ".join(filter(None, (styles.as_text(title), figure.get_suptitle())))
        styles.set_note(figure, note)
        return figure, {}

    return _make(draw, output, [inputs, config, models], style, force=force)


def _make(
    draw: Callable[[], tuple[Figure, Curves]],
    output: Outputs,
    read: list[Any],
    style: str | None,
    *,
    force: bool,
) -> Plot:
    inputs, *others = read
    protected = [place.path for place in locate(_paths_in(inputs))] + _paths_in(others)
    files = figure_files(output)
    with styles.style(style), staged(files, force=force, inputs=protected) as drafts:
        figure, curves = draw()
        write_figure(figure, files, drafts)
    return Plot(figure, curves, files)


def _compare_units(histograms: dict[str, Spectrum], normalise: str, *, allowed: bool) -> None:
    """Weights of unknown unit may match either of the others, as a simulation does its data."""
    of_total = check_normalisation(normalise).of_total
    by_unit = {item.unit: name for name, item in histograms.items()}
    if of_total or allowed or len(by_unit) < 2:
        return
    if {"pb", "pairs"} <= by_unit.keys():
        raise InputError(
            f"{by_unit['pb']!r} is in pb and {by_unit['pairs']!r} counts pairs, so one scale "
            "cannot compare them. Use --normalise shape, or give the latter its cross_section "
            "under [input]. To draw them as they are, add --mixed-units"
        )
    log.warning("The inputs' weights may differ in unit. For shapes, use --normalise shape")


def _paths_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [path for item in value for path in _paths_in(item)]
    return [value] if isinstance(value, str | os.PathLike) else []
