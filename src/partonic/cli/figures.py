"""The command `plot`."""

from typing import Annotated, Any

from typer import Option, Typer

import partonic
from partonic.cli import figures_report, options
from partonic.cli.common import make_runner, parse_inputs, show
from partonic.cli.figures_options import (
    VARIABLE_HELP,
    AxisLabel,
    Bins,
    Conditions,
    Configs,
    Labels,
    LogX,
    MixedUnits,
    Models,
    Normalise,
    Pictures,
    PicturesAndSpectra,
    Range,
    Samples,
    Style,
    Targets,
    Title,
    Unit,
    for_each_curve,
    parse_bins,
)

plot = Typer(
    help="Publication figures, with their numbers as histograms.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@plot.command()
def spectrum(
    inputs: Samples,
    output: PicturesAndSpectra,
    x: Annotated[
        list[str] | None, Option("-x", metavar="VARIABLE", help=f"{VARIABLE_HELP} May be repeated.")
    ] = None,
    config: Configs = None,
    labels: Labels = None,
    models: Models = None,
    where: Conditions = None,
    bins: Bins = None,
    range: Range = None,
    log_x: LogX = None,
    x_label: AxisLabel = None,
    x_unit: Unit = None,
    log_y: Annotated[
        bool | None, Option("--log-y/--linear-y", help="Default: logarithmic if it is steep.")
    ] = None,
    y_range: Range = None,
    normalise: Normalise = "width",
    mixed_units: MixedUnits = False,
    bands: Annotated[bool, Option(help="Show the errors other than statistics.")] = True,
    breakdown: Annotated[
        bool, Option("--breakdown", help="Add a panel with each curve's errors by source.")
    ] = False,
    ratio: Annotated[bool, Option(help="Add a ratio panel to several curves.")] = True,
    reference: Annotated[
        str | None,
        Option(
            metavar="LABEL", help="The curve to divide by. Default: the first that is not --data."
        ),
    ] = None,
    ratio_range: Range = None,
    data: Annotated[
        str | None, Option(metavar="LABEL", help="The curve to draw as black points.")
    ] = None,
    title: Title = "",
    style: Style = "ROOT",
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """Overlaid spectra, with error bands and a ratio panel."""
    looks: dict[str, Any] = {"log": log_x, "label": x_label, "unit": x_unit}
    made = partonic.spectrum_figure(
        parse_inputs(inputs),
        for_each_curve(config),
        [partonic.Variable(text, parse_bins(bins), range, **looks) for text in x or [""]],
        output,
        labels=labels or (),
        model=for_each_curve(models),
        where=for_each_curve(where),
        normalise=normalise,
        mixed_units=mixed_units,
        log=log_y,
        bands=bands,
        breakdown=breakdown,
        ratio=ratio,
        reference=reference,
        data=data,
        y_range=y_range,
        ratio_range=ratio_range,
        title=title,
        style=style,
        force=force,
        runner=make_runner(workers, scheduler, chunk_size),
    )
    show(made.summary(), json, figures_report.print_plot)


@plot.command("map")
def correlation_map(
    inputs: Samples,
    output: PicturesAndSpectra,
    x: Annotated[str, Option("-x", metavar="VARIABLE", help=VARIABLE_HELP)] = "",
    y: Annotated[str, Option("-y", metavar="VARIABLE", help=VARIABLE_HELP)] = "",
    config: Configs = None,
    labels: Labels = None,
    models: Models = None,
    where: Conditions = None,
    bins: Bins = None,
    range: Range = None,
    log_x: LogX = None,
    x_label: AxisLabel = None,
    x_unit: Unit = None,
    y_bins: Bins = None,
    y_range: Range = None,
    log_y: Annotated[bool | None, Option("--log-y/--linear-y", help="As for x.")] = None,
    y_label: AxisLabel = None,
    y_unit: Unit = None,
    log_z: Annotated[bool, Option("--log-z/--linear-z", help="The colour scale.")] = True,
    normalise: Normalise = "bin",
    mixed_units: MixedUnits = False,
    title: Title = "",
    style: Style = "ROOT",
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """Two variables against each other. Negative cells are orange."""
    made = partonic.map_figure(
        parse_inputs(inputs),
        for_each_curve(config),
        partonic.Variable(x, parse_bins(bins), range, log=log_x, label=x_label, unit=x_unit),
        partonic.Variable(y, parse_bins(y_bins), y_range, log=log_y, label=y_label, unit=y_unit),
        output,
        labels=labels or (),
        model=for_each_curve(models),
        where=for_each_curve(where),
        normalise=normalise,
        mixed_units=mixed_units,
        log=log_z,
        title=title,
        style=style,
        force=force,
        runner=make_runner(workers, scheduler, chunk_size),
    )
    show(made.summary(), json, figures_report.print_plot)


@plot.command()
def response(
    inputs: options.Inputs,
    models: options.Models,
    output: Pictures,
    config: options.OtherConfig = None,
    targets: Targets = None,
    title: Title = "",
    style: Style = "ROOT",
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """True against reconstructed values, beside the leading-order formulas."""
    made = partonic.response_figure(
        parse_inputs(inputs),
        models,
        output,
        config,
        targets=targets or (),
        title=title,
        style=style,
        force=force,
        runner=make_runner(workers, scheduler, chunk_size),
    )
    show(made.summary(), json, figures_report.print_plot)


@plot.command()
def resolution(
    inputs: options.Inputs,
    models: options.Models,
    output: Pictures,
    config: options.OtherConfig = None,
    against: Annotated[
        str,
        Option(metavar="NAME", help="What to bin in: true, reconstructed or an axis of the grid."),
    ] = "true",
    relative: Annotated[
        bool, Option("--relative", help="Divide each pair's difference by its value.")
    ] = False,
    targets: Targets = None,
    title: Title = "",
    style: Style = "ROOT",
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """The RMS and the mean of reconstructed - true, in bins of a variable."""
    made = partonic.resolution_figure(
        parse_inputs(inputs),
        models,
        output,
        config,
        against=against,
        relative=relative,
        targets=targets or (),
        title=title,
        style=style,
        force=force,
        runner=make_runner(workers, scheduler, chunk_size),
    )
    show(made.summary(), json, figures_report.print_plot)
