"""The commands `measure` and `fold`."""

from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

import partonic
from partonic.cli import measure_report, options
from partonic.cli.common import make_runner, parse_inputs, show
from partonic.cli.figures_options import (
    AxisLabel,
    Bins,
    LogX,
    Range,
    Unit,
    parse_bins,
    parse_numbers,
)

app = Typer()

_SHARE = "FRACTION"
Expression = Annotated[
    str | None, Option(metavar="EXPR", help="The variable at particle level, if it differs.")
]


@app.command()
def measure(
    data: Annotated[list[str], Argument(metavar="DATA...", help="The measured events.")],
    simulation: Annotated[
        list[str],
        Option(metavar="MC", help="Events with both levels: a file, a quoted glob or a data set."),
    ],
    config: Annotated[
        str, Option("--config", "-c", metavar="CONFIG", help="The analysis at detector level.")
    ],
    truth: Annotated[str, Option(metavar="CONFIG", help="The analysis at particle level.")],
    x: Annotated[str, Option("-x", metavar="EXPR", help="The variable to measure.")],
    output: options.Folder,
    bins: Bins = None,
    range: Range = None,
    log_x: LogX = None,
    x_label: AxisLabel = None,
    x_unit: Unit = None,
    y: Annotated[str | None, Option("-y", metavar="EXPR", help="A second variable.")] = None,
    y_bins: Bins = None,
    y_range: Range = None,
    true_x: Expression = None,
    true_y: Expression = None,
    model: Annotated[
        str | None, Option("--model", "-m", metavar="MODEL", help="Gives reco_z and its like.")
    ] = None,
    luminosity: Annotated[
        float | None, Option(metavar="L", help="In 1/pb. The result is then in pb.")
    ] = None,
    luminosity_error: Annotated[float, Option(metavar=_SHARE, help="Its relative error.")] = 0.0,
    per_trigger: Annotated[
        bool, Option("--per-trigger", help="Give the yield for each corrected trigger.")
    ] = False,
    background: Annotated[
        list[str] | None, Option(metavar="MC", help="A simulated background. May be repeated.")
    ] = None,
    background_scale: Annotated[
        list[float] | None,
        Option(metavar="FACTOR", help="For each background. Default: the luminosity."),
    ] = None,
    background_error: Annotated[
        list[float] | None, Option(metavar=_SHARE, help="For each background's normalisation.")
    ] = None,
    purity: Annotated[
        str | None, Option(metavar="P,...", help="The data's share of signal: one, or one per bin.")
    ] = None,
    purity_error: Annotated[
        str | None, Option(metavar="E,...", help="The purities' absolute errors.")
    ] = None,
    purity_x: Annotated[
        str | None, Option(metavar="EXPR", help="The variable that the purities depend on.")
    ] = None,
    purity_bins: Bins = None,
    purity_of: Annotated[
        str | None, Option(metavar="triggers|pairs", help="Default: triggers, with --control.")
    ] = None,
    control: Annotated[
        str | None, Option(metavar="CONFIG", help="A region of the data that shows the background.")
    ] = None,
    alternative: Annotated[
        str | None, Option(metavar="MC", help="Another simulation, as a further source of error.")
    ] = None,
    method: Annotated[
        str, Option(metavar="least-squares|bayes", help="How to unfold.")
    ] = "least-squares",
    strength: Annotated[
        float | None,
        Option(metavar="S", help="The penalty, or the iterations. Default: a small bias."),
    ] = None,
    match_radius: Annotated[
        float, Option(metavar="R", help="How far a true object may lie in eta and phi.")
    ] = 0.2,
    least_stability: Annotated[
        float, Option(metavar=_SHARE, help="Refuse bins that keep less of their pairs.")
    ] = 0.3,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """Correct a spectrum of data for the detector."""
    if not purity and any((purity_error, purity_x, purity_bins, purity_of, control)):
        raise BadParameter("--control and the --purity-... options need --purity")
    if (purity_bins and not purity_x) or ((y_bins or y_range) and not y):
        raise BadParameter("--purity-bins needs --purity-x, and --y-bins needs -y")
    from_data = None
    if purity:
        from_data = partonic.Purity(
            parse_numbers(purity, float),
            parse_numbers(purity_error or "0", float),
            control=control,
            variable=partonic.Variable(purity_x, parse_bins(purity_bins)) if purity_x else None,
            of=purity_of,
        )
    measurement = partonic.measure_spectrum(
        parse_inputs(data),
        parse_inputs(simulation),
        config,
        truth,
        partonic.Variable(x, parse_bins(bins), range, log=log_x, label=x_label, unit=x_unit),
        partonic.Variable(y, parse_bins(y_bins), y_range) if y else None,
        output,
        true_x=true_x,
        true_y=true_y,
        model=model,
        luminosity=luminosity,
        luminosity_error=luminosity_error,
        per_trigger=per_trigger,
        backgrounds=_backgrounds(background or [], background_scale or [], background_error or []),
        purity=from_data,
        alternative=alternative,
        settings=partonic.UnfoldSettings(method, strength, match_radius, least_stability),
        force=force,
        runner=make_runner(workers, scheduler, chunk_size),
    )
    show(measurement.summary(), json, measure_report.print_measure)


def _backgrounds(
    inputs: list[str], scales: list[float], errors: list[float]
) -> list[partonic.SimulatedBackground]:
    if not {len(scales), len(errors)} <= {0, len(inputs)}:
        raise BadParameter("give --background-scale and -error for every --background, or for none")
    return [
        partonic.SimulatedBackground(
            item, scales[at] if scales else None, errors[at] if errors else 0
        )
        for at, item in enumerate(inputs)
    ]


@app.command()
def fold(
    prediction: Annotated[
        str, Argument(metavar="SPECTRUM", help="A spectrum's JSON file, at particle level.")
    ],
    response: Annotated[str, Option(metavar="DIR", help="The folder of a measurement.")],
    output: options.File,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Turn a prediction into one at detector level."""
    folded = partonic.fold_spectrum(prediction, response, output, force=force)
    show(folded.summary() | {"outputs": [output]}, json, measure_report.print_fold)
