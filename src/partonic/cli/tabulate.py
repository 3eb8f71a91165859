"""The command `tabulate`."""

from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

import partonic
from partonic.cli import options
from partonic.cli.common import make_runner, show
from partonic.cli.figures_options import AxisLabel, Bins, LogX, Range, Unit, parse_bins
from partonic.cli.measure_report import print_spectrum
from partonic.cli.printing import Summary, print_outputs

app = Typer()


@app.command()
def tabulate(
    order: Annotated[str, Argument(metavar="lo|nlo|nlo+qed", help="The order to calculate.")],
    x: Annotated[str, Option("-x", metavar="EXPR", help="The variable to tabulate.")],
    points: Annotated[
        float, Option("--points", "-n", metavar="N", help="Phase-space points, such as 1e7.")
    ],
    output: options.File,
    config: Annotated[
        str | None,
        Option("--config", "-c", metavar="CONFIG", help="The analysis. Default: the model's."),
    ] = None,
    bins: Bins = None,
    range: Range = None,
    log_x: LogX = None,
    x_label: AxisLabel = None,
    x_unit: Unit = None,
    y: Annotated[str | None, Option("-y", metavar="EXPR", help="A second variable.")] = None,
    y_bins: Bins = None,
    y_range: Range = None,
    model: Annotated[
        str | None, Option("--model", "-m", metavar="MODEL", help="Gives reco_z and its like.")
    ] = None,
    per_trigger: Annotated[
        bool, Option("--per-trigger", help="Tabulate the photons too, for yields per trigger.")
    ] = False,
    balance: Annotated[
        bool, Option("--balance", help="Give all bins of a steep spectrum similar errors.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="Tables with different seeds pool.")] = 1,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Calculate a spectrum once, for any PDFs, fragmentation functions and scales."""
    if (y_bins or y_range) and not y:
        raise BadParameter("--y-bins and --y-range need -y")
    table = partonic.tabulate(
        order,
        config,
        partonic.Variable(x, parse_bins(bins), range, log=log_x, label=x_label, unit=x_unit),
        partonic.Variable(y, parse_bins(y_bins), y_range) if y else None,
        output,
        points=points,
        seed=seed,
        model=model,
        per_trigger=per_trigger,
        balance=balance,
        force=force,
        runner=make_runner(workers, scheduler),
    )
    show(table.summary() | {"outputs": [output]}, json, _print_table)


def _print_table(result: Summary) -> None:
    remark = result["remark"] and f", with {result['remark']}"
    print(f"Calculated {result['points']:,} points at {result['order'].upper()}{remark}")
    print("For the analysis' own sets and central scales:")
    print_spectrum(result)
    print(f"Interpolation error: at most {result['interpolation_error']:.3%} of a bin")
    print_outputs(result)
