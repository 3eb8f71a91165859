"""The arguments and options that commands share."""

import os
from typing import Annotated

from typer import Argument, BadParameter, Option


def expanded(path: str | None) -> str | None:
    """A shell leaves the ~ in --output=~/a.root alone."""
    return path and os.path.expanduser(path)  # noqa: PTH111 - Path would drop a final slash


def _one_file(path: str) -> str | None:
    if path.endswith(os.sep):
        raise BadParameter(f"{path} names a folder. Give a file's name")
    return expanded(path)


Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT...",
        help="ROOT, HepMC or LHE files: paths, globs, URLs, or file.root:dir/tree.",
    ),
]
Config = Annotated[
    str, Option("--config", "-c", metavar="CONFIG", help="A preset's name or a TOML file.")
]
OtherConfig = Annotated[
    str | None,
    Option(
        "--config",
        "-c",
        metavar="CONFIG",
        help="Changes to the model's analysis, such as this input's branch names.",
    ),
]
Models = Annotated[
    list[str], Option("--model", "-m", metavar="MODEL", help="A model file. May be repeated.")
]
File = Annotated[
    str, Option("--output", "-o", metavar="FILE", callback=_one_file, help="The file to write.")
]
Folder = Annotated[
    str,
    Option("--output", "-o", metavar="DIR", callback=expanded, help="The folder to write into."),
]
Method = Annotated[
    str,
    Option(
        metavar="NAME",
        help="correction, leading-order, azimuthal, mlp, linear-BASIS or kernel-BASIS. Bases: "
        "leading-order, general, physical, lo-inspired, observables.",
    ),
]
Points = Annotated[
    str | None,
    Option(metavar="KIND", help="What linear, kernel and mlp train on: centres, centroids or raw."),
]
Holdout = Annotated[
    float, Option(metavar="FRACTION", help="The share of events kept from the fit, to score on.")
]
Distributions = Annotated[
    bool, Option("--distributions", help="Also fill each cell's histogram in every target.")
]
Force = Annotated[bool, Option("--force", help="Replace existing outputs.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Workers = Annotated[
    int | None, Option(metavar="N", min=1, help="Cores to use. Default: all that are available.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
ChunkSize = Annotated[
    int | None, Option(metavar="N", min=1, help="Entries per chunk. Default: follow the baskets.")
]
