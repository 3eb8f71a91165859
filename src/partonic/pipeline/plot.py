"""Figures from events, grids and models, saved with their numbers."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from partonic.analysis.loading import Config
from partonic.errors import InputError, nearest
from partonic.histograms.normalising import check_normalisation, normalised
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.variables import Variable, as_variable
from partonic.parallel.runner import Runner
from partonic.pipeline.evaluate import evaluate
from partonic.pipeline.models import ModelLike
from partonic.pipeline.passes import DEFAULT_RUNNER
from partonic.pipeline.plot_choices import Conditions, Configs, Models, Plotted, choose, listed
from partonic.pipeline.plot_curves import CurveSet, compare_units
from partonic.pipeline.plot_output import Outputs, Plot, draw_and_save
from partonic.pipeline.plot_saved import names_spectrum
from partonic.plots import style as styles
from partonic.plots.curve import correlated_ratio
from partonic.plots.files import as_paths
from partonic.plots.layouts import maps_side_by_side, set_titles, spectra_side_by_side
from partonic.plots.overlay import reference_among
from partonic.plots.resolution import plot_resolution
from partonic.plots.response import plot_response
from partonic.read.inputs import Inputs


def spectrum_figure(
    inputs: Plotted | Sequence[Plotted],
    config: Configs = None,
    x: Variable | str | Sequence[Variable | str] | None = None,
    output: Outputs = (),
    *,
    where: Conditions = None,
    labels: Sequence[str] = (),
    model: Models = None,
    normalise: str = "width",
    log: bool | None = None,
    bands: bool = True,
    breakdown: bool = False,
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

    Each of `inputs`, `config`, `x`, `model` and `where` is either one for all curves, or a list
    with one for each, which may be None. All curves take the bins of the first. If that has none of
    its own, they take those of the first finished spectrum among the inputs.

    Parameters
    ----------
    inputs, config, x, model
        As for `fill_histogram`, but each input makes its own curve. An input may also be a
        finished `Spectrum` or its JSON file, whose variable is then the default of `x`.
    output
        The files to save the figure in, as for `save_figure`. By default, it is not saved. Names
        that end in ``.json`` get the spectra, and there must be one for each curve or none.
    where
        A condition on the pairs, as for a `Variable`.
    labels
        A name for each curve. By default, they are named after what differs between them.
    normalise, log, bands, data
        As for `draw_spectra`.
    breakdown
        Whether to add a panel for each curve with its errors by source, as by `draw_errors`.
    ratio
        Whether to draw the ratio panel, if there are several curves.
    reference
        The label of the curve to divide by. The default is the first that is not `data`.
    y_range, ratio_range
        The lower and the upper end of each panel's vertical axis.
    mixed_units
        Whether to allow different units, such as cross sections beside counts of pairs.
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
        It has the matplotlib `figure` and the `paths` that were written. By label, `curves` has
        each curve's totals and `spectra` its `Spectrum`. `ratios` has those ratios to the reference
        whose correlations are known.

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
    variables = [(as_variable(item or ""),) for item in listed(x)]
    samples = CurveSet(choose(inputs, config, model, variables, where, labels))
    for name in (reference, data):
        if name is not None and name not in samples.labels:
            raise InputError(f"there is no curve {name!r}. {nearest(name, samples.labels)}")
    below = reference_among(samples.labels, data) if reference is None else reference
    has_ratios = ratio and len(samples.labels) > 1

    def draw() -> Plot:
        spectra, curves = samples.fill(runner, normalise)
        compare_units(spectra, normalise, allowed=mixed_units)
        figure, grid = spectra_side_by_side(
            [spectra],
            ratio=has_ratios,
            reference=below,
            log=False if y_range and y_range[0] <= 0 else log,
            breakdown=breakdown,
            normalise=normalise,
            bands=bands,
            data=data,
            crop=not samples.has_own_bins,
        )
        set_titles(grid[0, 0], title, samples.note)
        for ax, ends in zip(grid.flat, (y_range, ratio_range)[: 1 + has_ratios], strict=False):
            ax.set_ylim(ends)
        shown = _as_shown(samples, spectra, normalise)
        joint = {k: correlated_ratio(item, shown[below]) for k, item in shown.items() if k != below}
        ratios = {label: item for label, item in joint.items() if item}
        return Plot(figure, curves, shown, ratios, below)

    read = [inputs, config, model]
    return draw_and_save(draw, output, read, style, labels=samples.labels, force=force)


def map_figure(
    inputs: Plotted | Sequence[Plotted],
    config: Configs = None,
    x: Variable | str | None = None,
    y: Variable | str | None = None,
    output: Outputs = (),
    *,
    where: Conditions = None,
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
        As for `spectrum_figure`. A list makes a panel for each item, all on one colour scale.
    x, y
        The `Variable`, or its expression, on each axis. The default is a finished spectrum's.
    output, where, labels, mixed_units, title, style, force, runner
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
    variables = as_variable(x or ""), as_variable(y or "")
    samples = CurveSet(choose(inputs, config, model, [variables], where, labels))
    paths = as_paths(output)

    def draw() -> Plot:
        # A map shows no errors, and may have too many bins for a matrix.
        maps, curves = samples.fill(runner, normalise, with_errors=any(map(names_spectrum, paths)))
        compare_units(maps, normalise, allowed=mixed_units)
        note = ", ".join(filter(None, (styles.as_text(title), samples.note)))
        crop = not samples.has_own_bins
        figure = maps_side_by_side(maps, note, normalise=normalise, log=log, crop=crop)
        return Plot(figure, curves, _as_shown(samples, maps, normalise))

    read = [inputs, config, model]
    return draw_and_save(draw, paths, read, style, labels=samples.labels, force=force)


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
    output
        The files to save the figure in, as for `save_figure`. By default, it is not saved.
    title, style, force, runner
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

    def draw() -> Plot:
        evaluation = evaluate(inputs, models, config=config, runner=runner)
        return _titled(plot_response(evaluation, targets=list(dict.fromkeys(targets))), title)

    return draw_and_save(draw, output, [inputs, config, models], style, force=force)


def resolution_figure(
    inputs: Inputs,
    models: ModelLike | Sequence[ModelLike],
    output: Outputs = (),
    config: Config | None = None,
    *,
    against: str = "true",
    relative: bool = False,
    targets: Sequence[str] = (),
    title: str = "",
    style: str | None = None,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Plot:
    """Score models and draw `plot_resolution`, as `partonic plot resolution` does.

    Parameters
    ----------
    inputs, models, config
        As for `evaluate`.
    output, title, style, force, runner
        As for `response_figure`.
    against, relative, targets
        As for `plot_resolution`.

    Returns
    -------
    Plot
        As for `response_figure`.

    Raises
    ------
    InputError
        As for `response_figure`, and if `against` is unknown.
    """

    def draw() -> Plot:
        evaluation = evaluate(inputs, models, config=config, runner=runner)
        figure = plot_resolution(evaluation, against, relative=relative, targets=targets)
        return _titled(figure, title)

    return draw_and_save(draw, output, [inputs, config, models], style, force=force)


def _titled(figure: Figure, title: str) -> Plot:
    styles.set_note(figure, ", ".join(filter(None, (styles.as_text(title), figure.get_suptitle()))))
    return Plot(figure)


def _as_shown(
    samples: CurveSet, spectra: dict[str, Spectrum], normalise: str
) -> dict[str, Spectrum]:
    return {k: samples.as_its_own(k, normalised(item, normalise)) for k, item in spectra.items()}
