"""The command `compare`."""

from typing import Annotated

from typer import Argument, BadParameter, Context, Option, Typer

import partonic
from partonic.cli import options
from partonic.cli import theory_options as shared
from partonic.cli.common import show
from partonic.cli.compare_report import print_comparison
from partonic.cli.figures_options import Style

app = Typer()


@app.command(context_settings={"allow_extra_args": True})
def compare(
    context: Context,
    table: Annotated[
        str, Argument(metavar="TABLE", help="From tabulate, or a quoted glob of tables that add.")
    ],
    data: Annotated[
        str | None,
        Argument(
            metavar="[DATA]",
            help="A spectrum's JSON file, or a HEPData table: YAML, FILE.tar.gz:NAME or "
            "FILE.yoda:NAME.",
        ),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            callback=options.expanded,
            help="The folder for the prediction, the report and the figure.",
        ),
    ] = None,
    pdf: shared.Pdf = None,
    second_pdf: shared.SecondPdf = None,
    fragmentation: shared.Fragmentation = None,
    fragmentation_hadrons: shared.FragmentationHadrons = None,
    alpha_s: shared.AlphaS = None,
    pdf_errors: shared.PdfErrors = None,
    second_pdf_errors: shared.SecondPdfErrors = None,
    fragmentation_errors: shared.FragmentationErrors = None,
    fragmentation_scale: shared.FragmentationScale = False,
    scale_errors: shared.ScaleErrors = "shifts",
    column: shared.Column = None,
    quantity: shared.DataQuantity = None,
    unit: shared.DataUnit = None,
    factor: shared.DataFactor = 1.0,
    rapidity_width: shared.RapidityWidth = None,
    at_centres: shared.AtCentres = False,
    full_circle: shared.FullCircle = False,
    correlation: shared.Correlation = None,
    normalisation_error: shared.NormalisationError = 0.0,
    range: shared.DataRange = None,
    leave_out: shared.LeaveOut = None,
    shape: shared.Shape = False,
    no_check: shared.NoCheck = False,
    style: Style = "ROOT",
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Evaluate a table for any sets, and compare it with data."""
    if context.args:
        raise BadParameter(
            f"{context.args[0]} is one file too many. To add several tables, give one glob in "
            "quotes, such as 'runs/*.table'"
        )
    measured = partonic.Data(
        data or "",
        column=column,
        quantity=quantity,
        unit=unit,
        factor=factor,
        rapidity_width=rapidity_width,
        at_centres=at_centres,
        full_circle=full_circle,
        correlation=shared.parse_correlation(correlation),
        normalisation_error=normalisation_error,
        range=range,
        leave_out=tuple(shared.parse_whole_numbers(leave_out) or ()),
        shape=shape,
        check=not no_check,
    )
    if data is None and measured != partonic.Data(""):
        raise BadParameter("the options for the data need DATA")
    comparison = partonic.compare(
        table,
        None if data is None else measured,
        output,
        pdf=pdf,
        second_pdf=second_pdf,
        fragmentation=fragmentation,
        fragmentation_hadrons=shared.parse_whole_numbers(fragmentation_hadrons),
        alpha_s=alpha_s,
        pdf_errors=pdf_errors,
        second_pdf_errors=second_pdf_errors,
        fragmentation_errors=fragmentation_errors,
        fragmentation_scale=fragmentation_scale,
        scale_errors=scale_errors,
        style=style,
        force=force,
    )
    show(comparison.summary(), json, print_comparison)
