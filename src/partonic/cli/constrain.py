"""The commands `constrain` and `project`."""

from dataclasses import fields
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option, Typer

import partonic
from partonic.cli import options
from partonic.cli import theory_options as shared
from partonic.cli.common import show
from partonic.cli.constrain_data import split_data
from partonic.cli.constrain_report import print_constraint
from partonic.cli.figures_options import Style, parse_numbers

app = Typer()


def _of_update(metavar: str, text: str, **more: Any) -> object:
    return Option(metavar=metavar, help=text, rich_help_panel="The update", **more)


UpdatedSet = Annotated[
    str | None,
    _of_update("SET", "pdf, second-pdf or fragmentation, if several sets have error members."),
]
UpdateMethod = Annotated[
    str | None, _of_update("NAME", "profiling or, for replicas only, reweighting.")
]
ToleranceSquared = Annotated[
    float, _of_update("T2", "The rise of chi2 at 68%. With 1, all errors are taken at face value.")
]
RemainderSet = Annotated[
    str | None,
    _of_update("SET", "KKP or a set, for the hadrons that are missing.", callback=options.expanded),
]
RemainderError = Annotated[float, _of_update("FRACTION", "The remainder's relative error.")]
SetName = Annotated[str | None, _of_update("NAME", "The new set's name.")]
Independent = Annotated[
    bool, Option("--independent", help="No event enters two of the spectra, whatever it seems.")
]


def _settings(context: Context) -> partonic.UpdateSettings:
    """Each of its fields is an option of the same name."""
    names = [field.name for field in fields(partonic.UpdateSettings)]
    return partonic.UpdateSettings(**{name: context.params[name] for name in names})


@app.command()
def constrain(
    context: Context,
    measurements: Annotated[
        list[str],
        Argument(
            metavar="TABLE DATA [TABLE DATA]...",
            help="Each as for compare. The options for the data apply to all, or to one as in "
            "DATA,column=2,normalisation-error=0.1.",
        ),
    ],
    output: options.Folder,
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
    update: UpdatedSet = None,
    method: UpdateMethod = None,
    tolerance_squared: ToleranceSquared = 1.0,
    remainder: RemainderSet = None,
    remainder_error: RemainderError = 0.3,
    name: SetName = None,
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
    shared_error: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An error that moves in all DATA at once. May be repeated."),
    ] = None,
    independent: Independent = False,
    style: Style = "ROOT",
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Update a set of PDFs or fragmentation functions with data."""
    if len(measurements) % 2:
        raise BadParameter("give DATA after each TABLE. For planned data, use partonic project")
    for_all: dict[str, Any] = {
        "column": column,
        "quantity": quantity,
        "unit": unit,
        "factor": factor,
        "rapidity_width": rapidity_width,
        "at_centres": at_centres,
        "full_circle": full_circle,
        "correlation": shared.parse_correlation(correlation),
        "normalisation_error": normalisation_error,
        "range": range,
        "leave_out": tuple(shared.parse_whole_numbers(leave_out) or ()),
        "shape": shape,
        "check": not no_check,
    }
    data = [
        partonic.Data(source, **(for_all | own))
        for source, own in map(split_data, measurements[1::2])
    ]
    result = partonic.constrain(
        zip(measurements[::2], data, strict=True),
        output,
        pdf=pdf,
        second_pdf=second_pdf,
        fragmentation=fragmentation,
        fragmentation_hadrons=shared.parse_whole_numbers(fragmentation_hadrons),
        alpha_s=alpha_s,
        pdf_errors=pdf_errors,
        second_pdf_errors=second_pdf_errors,
        fragmentation_errors=fragmentation_errors,
        shared_errors=shared_error or (),
        independent=independent,
        settings=_settings(context),
        style=style,
        force=force,
    )
    show(result.summary(), json, print_constraint)


@app.command()
def project(
    context: Context,
    tables: Annotated[
        list[str], Argument(metavar="TABLE...", help="One for each planned spectrum.")
    ],
    luminosity: Annotated[
        str, Option(metavar="L,...", help="In 1/pb, for all tables or for each.")
    ],
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            callback=options.expanded,
            help="The folder for the projected set, the report and the figures.",
        ),
    ] = None,
    efficiency: Annotated[
        float, Option(metavar="FRACTION", help="The share of the pairs that is recorded.")
    ] = 1.0,
    systematic: Annotated[
        float, Option(metavar="FRACTION", help="A relative error of each bin on its own.")
    ] = 0.05,
    normalisation_error: Annotated[
        float, Option(metavar="FRACTION", help="A relative error of all bins together.")
    ] = 0.05,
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
    update: UpdatedSet = None,
    method: UpdateMethod = None,
    tolerance_squared: ToleranceSquared = 1.0,
    remainder: RemainderSet = None,
    remainder_error: RemainderError = 0.3,
    name: SetName = None,
    independent: Independent = False,
    style: Style = "ROOT",
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Show how much a planned measurement would tighten a set."""
    result = partonic.project(
        tables,
        parse_numbers(luminosity, float),
        output,
        efficiency=efficiency,
        systematic=systematic,
        normalisation_error=normalisation_error,
        pdf=pdf,
        second_pdf=second_pdf,
        fragmentation=fragmentation,
        fragmentation_hadrons=shared.parse_whole_numbers(fragmentation_hadrons),
        alpha_s=alpha_s,
        pdf_errors=pdf_errors,
        second_pdf_errors=second_pdf_errors,
        fragmentation_errors=fragmentation_errors,
        independent=independent,
        settings=_settings(context),
        style=style,
        force=force,
    )
    show(result.summary(), json, print_constraint)
