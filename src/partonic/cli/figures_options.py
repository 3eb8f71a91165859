"""The arguments and options that the commands for figures share."""

from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from partonic.cli import options


def _all_expanded(paths: list[str]) -> list[str | None]:
    return [options.expanded(path) for path in paths]


Samples = Annotated[
    list[str],
    Argument(
        metavar="INPUT...",
        help="Each makes a curve or a panel: an ntuple, a quoted glob of files to pool, a grid "
        "file, a spectrum's JSON file, the output of sample, or a generator such as "
        "generate:nlo,n=1e6.",
    ),
]
Configs = Annotated[
    list[str] | None,
    Option(
        "--config",
        "-c",
        metavar="CONFIG",
        help="A preset or a TOML file: one for all, or one for each, which may be none. Only "
        "events without a model need one.",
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
PicturesAndSpectra = Annotated[
    list[str],
    Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_all_expanded,
        help="NAME.pdf, .png or .svg. May be repeated. The numbers go to NAME.hist.root. To save "
        "the spectra, give a NAME.json for each.",
    ),
]
Conditions = Annotated[
    list[str] | None,
    Option(
        "--where",
        metavar="CONDITION",
        help="Fill only the pairs that meet it: one for all, or one for each, which may be none.",
    ),
]
Targets = Annotated[
    list[str] | None, Option("--target", metavar="NAME", help="May be repeated. Default: all.")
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
        help="Gives the variables reco_x1, reco_z and so on: one for all, or one for each, which "
        "may be none.",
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
        metavar="KIND",
        help="width divides by the bins' width, bin by nothing, shape by the width and the total, "
        "share by the total, and per-trigger by the width and the selected photons (the analysis' "
        "first object).",
    ),
]
MixedUnits = Annotated[
    bool, Option("--mixed-units", help="Draw different units, such as pb and counts, on one scale.")
]
Title = Annotated[str, Option(metavar="TEXT", help="Plain text above the figure.")]
Style = Annotated[
    str, Option(metavar="NAME", help="A style of mplhep: ROOT, ATLAS, CMS, ALICE, LHCb2, ...")
]
VARIABLE_HELP = (
    "An observable, a target, a branch or an expression of them. Default: that of a saved spectrum."
)


def parse_numbers(text: str, kind: type) -> list[Any]:
    try:
        return [kind(part) for part in text.split(",")]
    except ValueError:
        what = "whole numbers" if kind is int else "numbers"
        raise BadParameter(f"{text!r} should be {what}, with commas between them") from None


def parse_bins(text: str | None) -> Any:
    if text is None:
        return None
    return parse_numbers(text, float) if "," in text else parse_numbers(text, int)[0]


def for_each_curve(texts: list[str] | None) -> list[str | None] | None:
    """The word none stands in for a curve that takes no such value."""
    return [None if text == "none" else text for text in texts] if texts else None
