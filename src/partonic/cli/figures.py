"""The commands `plot` and `study`."""

from typing import Annotated, Any

from typer import Argument, BadParameter, Option, Typer

import partonic
from partonic.cli import figures_report, options
from partonic.cli.common import make_runner, parse_inputs, show

plot = Typer(
    help="Publication figures, with their numbers as histograms.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _all_expanded(paths: list[str]) -> list[str | None]:
    return [options.expanded(path) for path in paths]


Samples = Annotated[
    list[str],
    Argument(
        metavar="INPUT...",
        help="Each makes a curve or a panel: an ntuple, a quoted glob of files to pool, a grid "
        "file, or a generator such as generate:nlo,n=1e6.",
    ),
]
Configs = Annotated[
    list[str] | None,
    Option(
        "--config",
        "-c",
        metavar="CONFIG",
        help="A preset or a TOML file: one for all, or one for each. Grids and models have theirs.",
    ),
]
Pictures = Annotated[
    list[str],
    Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_all_expanded,
        help="NAME.pdf, .png or .svg. May be repeated. The numbers go to NAME.hist.root.",
    ),
]
Labels = Annotated[
    list[str] | None, Option("--label", metavar="TEXT", help="One for each curve or panel.")
]
Models = Annotated[
    list[str] | None,
    Option(
        "--model",
        "-m",
        metavar="MODEL",
        help="Gives the variables reco_x1, reco_z and so on: one for all, or one for each.",
    ),
]
Bins = Annotated[str | None, Option(metavar="N|EDGES", help="A number, or edges such as 0,0.5,1.")]
Range = Annotated[tuple[float, float] | None, Option(metavar="LOW HIGH", help="The axis' ends.")]
AxisLabel = Annotated[str | None, Option(metavar="TEXT", help="The variable's name on the axis.")]
Unit = Annotated[str | None, Option(metavar="TEXT", help="The variable's unit.")]
LogX = Annotated[
    bool | None, Option("--log-x/--linear-x", help="The axis, and bins that are given by number.")
]
Normalise = Annotated[
    str,
    Option(
        metavar="width|bin|shape|share",
        help="Divide by the bins' width, by nothing, by width and total, or by the total.",
    ),
]
MixedUnits = Annotated[
    bool, Option("--mixed-units", help="Draw cross sections and counts on one scale.")
]
Title = Annotated[str, Option(metavar="TEXT", help="Plain text above the figure.")]
Style = Annotated[
    str, Option(metavar="NAME", help="A style of mplhep: ROOT, ATLAS, CMS, ALICE, LHCb2, ...")
]
_VARIABLE = "An observable, a target, a branch or an expression of them."


def _numbers(text: str, kind: type) -> list[Any]:
    try:
        return [kind(part) for part in text.split(",")]
    except ValueError:
        what = "whole numbers" if kind is int else "numbers"
        raise BadParameter(f"{text!r} should be {what}, with commas between them") from None


def _bins(text: str | None) -> Any:
    if text is None:
        return None
    return _numbers(text, float) if "," in text else _numbers(text, int)[0]


@plot.command()
def spectrum(
    inputs: Samples,
    x: Annotated[list[str], Option("-x", metavar="VARIABLE", help=f"{_VARIABLE} May be repeated.")],
    output: Pictures,
    config: Configs = None,
    labels: Labels = None,
    models: Models = None,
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
    bands: Annotated[bool, Option(help="Shade the scale variations.")] = True,
    ratio: Annotated[bool, Option(help="Add a ratio panel to several curves.")] = True,
    reference: Annotated[
        str | None, Option(metavar="LABEL", help="The curve to divide by. Default: the first.")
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
    """Overlaid spectra, with scale bands and a ratio panel."""
    looks: dict[str, Any] = {"log": log_x, "label": x_label, "unit": x_unit}
    made = partonic.spectrum_figure(
        parse_inputs(inputs),
        config or None,
        [partonic.Variable(text, _bins(bins), range, **looks) for text in x],
        output,
        labels=labels or (),
        model=models or None,
        normalise=normalise,
        mixed_units=mixed_units,
        log=log_y,
        bands=bands,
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
    x: Annotated[str, Option("-x", metavar="VARIABLE", help=_VARIABLE)],
    y: Annotated[str, Option("-y", metavar="VARIABLE", help=_VARIABLE)],
    output: Pictures,
    config: Configs = None,
    labels: Labels = None,
    models: Models = None,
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
        config or None,
        partonic.Variable(x, _bins(bins), range, log=log_x, label=x_label, unit=x_unit),
        partonic.Variable(y, _bins(y_bins), y_range, log=log_y, label=y_label, unit=y_unit),
        output,
        labels=labels or (),
        model=models or None,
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
    targets: Annotated[
        list[str] | None, Option("--target", metavar="NAME", help="May be repeated. Default: all.")
    ] = None,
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


def study(
    output: options.Folder = "partonic-study",
    configs: Annotated[
        list[str] | None,
        Option(
            "--config",
            "-c",
            metavar="CONFIG",
            help="A set-up. May be repeated; the first also gets correlations and "
            "reconstruction. Default: rhic, lhc and tevatron.",
        ),
    ] = None,
    size: Annotated[
        str, Option(metavar="quick|full|N", help="The points of a run: 4e6, 1e8 or a number.")
    ] = "quick",
    seed: Annotated[int, Option(metavar="S", help="The runs use S, and the scoring S + 1.")] = 1,
    methods: Annotated[
        list[str] | None,
        Option(
            "--method", metavar="NAME", help="May be repeated. Default: every method and basis."
        ),
    ] = None,
    pdf: Annotated[str | None, Option(metavar="SET", help="An LHAPDF6 set, for all runs.")] = None,
    fragmentation: Annotated[
        str | None, Option(metavar="SET", help="An LHAPDF6 set, for all runs.")
    ] = None,
    fragmentation_hadrons: Annotated[
        str | None, Option(metavar="IDS", help="Whose sum that set describes: 211, or 211,-211.")
    ] = None,
    phenix: Annotated[
        bool | None,
        Option("--phenix/--no-phenix", help="Compare xE with PHENIX. Default: only without -c."),
    ] = None,
    style: Style = "ROOT",
    force: Annotated[bool, Option("--force", help="Draw again. Finished runs are kept.")] = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Redo the study of arXiv:2112.05043. Run it again to go on after an interruption."""
    made = partonic.run_study(
        output,
        configs or (),
        size=size,
        seed=seed,
        methods=methods or (),
        pdf=pdf,
        fragmentation=fragmentation,
        fragmentation_hadrons=_numbers(fragmentation_hadrons, int) if fragmentation_hadrons else (),
        phenix=phenix,
        style=style,
        force=force,
        runner=make_runner(workers, scheduler),
    )
    show(made.summary(), json, figures_report.print_study)
