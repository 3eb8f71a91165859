"""The options that `compare` and `constrain` share: the sets, and how to read data."""

from typing import Annotated

from typer import BadParameter, Option

from partonic.cli.figures_options import parse_numbers
from partonic.cli.options import expanded

_SETS, _DATA = "The sets", "The data"


def _set(text: str) -> object:
    return Option(metavar="SET", callback=expanded, help=text, rich_help_panel=_SETS)


def _errors(which: str) -> object:
    text = f"replicas, hessian, symmetric-hessian or none, in place of {which} ErrorType."
    return Option(metavar="KIND", help=text, rich_help_panel=_SETS)


def _of_data(text: str, *names: str, metavar: str | None = None) -> object:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=_DATA)


Pdf = Annotated[str | None, _set("An LHAPDF6 set's name or folder. Default: the table's.")]
SecondPdf = Annotated[
    str | None, _set("That of the second beam. Default: the table's if it has one, else the first.")
]
Fragmentation = Annotated[str | None, _set("KKP or an LHAPDF6 set. Default: the table's.")]
FragmentationHadrons = Annotated[
    str | None,
    Option(metavar="IDS", help="What that set describes, as 211,-211.", rich_help_panel=_SETS),
]
AlphaS = Annotated[
    float | None,
    Option(
        metavar="X",
        help="alpha_s(MZ). Default: that of --pdf if given, else the table's.",
        rich_help_panel=_SETS,
    ),
]
PdfErrors = Annotated[str | None, _errors("the PDF's")]
SecondPdfErrors = Annotated[str | None, _errors("the second PDF's")]
FragmentationErrors = Annotated[str | None, _errors("the fragmentation set's")]
FragmentationScale = Annotated[
    bool, Option("--fragmentation-scale", help="Vary that scale apart from the factorisation's.")
]
ScaleErrors = Annotated[
    str,
    Option(metavar="KIND", help="The scales' covariance: shifts, envelope or none."),
]

Column = Annotated[
    str | None, _of_data("A HEPData column's number, or a part of its heading.", metavar="N|TEXT")
]
DataQuantity = Annotated[
    str | None,
    _of_data(
        "What a HEPData table holds: integral, differential, per-rapidity, invariant, yield, "
        "yield-integral, shape or share.",
        metavar="KIND",
    ),
]
DataUnit = Annotated[str | None, _of_data("The cross section's unit, such as nb.", metavar="UNIT")]
DataFactor = Annotated[float, _of_data("Multiplies the values and their errors.", metavar="X")]
RapidityWidth = Annotated[
    float | None, _of_data("What the data were divided by. Default: the table's.", metavar="W")
]
AtCentres = Annotated[
    bool, _of_data("The values hold at the bins' centres, and are no averages.", "--at-centres")
]
FullCircle = Annotated[
    bool, _of_data("The data's delta phi runs around the whole circle.", "--full-circle")
]
Correlation = Annotated[
    str | None,
    _of_data(
        "Of a HEPData table's systematic errors between bins, as 0.5 or 'sys*=0,model=0.5'. "
        "Default: 1.",
        metavar="RHO",
    ),
]
NormalisationError = Annotated[
    float, _of_data("A common relative error that the data leave out.", metavar="FRACTION")
]
DataRange = Annotated[
    tuple[float, float] | None, _of_data("Compare only the bins within.", metavar="LOW HIGH")
]
LeaveOut = Annotated[str | None, _of_data("Bins not to compare, from 1.", metavar="N,...")]
Shape = Annotated[bool, _of_data("Divide data and theory by their own sums.", "--shape")]
NoCheck = Annotated[
    bool, _of_data("Accept data that record other beams, variables, units or models.", "--no-check")
]


def parse_whole_numbers(text: str | None) -> list[int] | None:
    return None if text is None else parse_numbers(text, int)


def parse_correlation(text: str | None) -> float | dict[str, float] | None:
    """A label may have commas, as in `sys,energy=0.5,model=0`."""
    if text is None:
        return None
    try:
        if "=" not in text:
            return float(text)
        label, *others, last = text.split("=")
        found = {}
        for part in others:
            value, _, following = part.partition(",")
            found[label.strip()], label = float(value), following
        return found | {label.strip(): float(last)}
    except ValueError:
        raise BadParameter(f"write --correlation like 0.5 or sys=0.5, not {text!r}") from None
