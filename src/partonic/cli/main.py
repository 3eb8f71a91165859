"""The commands. Each calls one public function and prints its result."""

import atexit
import gc
import logging
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import partonic
from partonic.cli import (
    compare,
    constrain,
    figures,
    generative,
    measure,
    options,
    report,
    study,
    tabulate,
)
from partonic.cli.common import make_runner, parse_inputs, show
from partonic.cli.ending import clean_ending
from partonic.cli.export_report import print_grids, print_submission
from partonic.cli.printing import print_outputs
from partonic.cli.repeats import StrictGroup

app = Typer(
    cls=StrictGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    # Imports make a million lasting objects, and collecting among them takes a fifth of the start.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    logging.getLogger("partonic").addHandler(handler)
    with clean_ending():
        app(prog_name="partonic")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"partonic {partonic.__version__}")
        raise Exit


@app.callback()
def _common(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Parton momentum fractions x1, x2 and z from photon + hadron events."""


@app.command()
def demo(
    output: options.Folder = "partonic-demo",
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Run the whole chain on the built-in Pythia sample."""
    results = partonic.demo(output, force=force, runner=make_runner(workers, scheduler))
    show(results.summary(), json, report.print_run)


@app.command()
def init(
    input: Annotated[
        str | None, Argument(metavar="[INPUT]", help="The file to look at. Default: a template.")
    ] = None,
    output: options.File = "analysis.toml",
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Look at a file and write a commented analysis file for it."""
    show(partonic.init_analysis(input, output, force=force).summary(), json, report.print_init)


@app.command()
def run(
    inputs: options.Inputs,
    config: options.Config,
    output: options.Folder,
    method: options.Method = "correction",
    points: options.Points = None,
    holdout: options.Holdout = 0.2,
    distributions: options.Distributions = False,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """Grid, fit, scores on held-out events, branches and plots."""
    results = partonic.run(
        parse_inputs(inputs),
        config,
        output,
        method=method,
        points=points,
        holdout=holdout,
        distributions=distributions,
        force=force,
        runner=make_runner(workers, scheduler, chunk_size),
    )
    show(results.summary(), json, report.print_run)


@app.command()
def grid(
    inputs: options.Inputs,
    config: options.Config,
    output: options.File,
    distributions: options.Distributions = False,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """Select pairs and fill the grid, or add grid files."""
    runner = make_runner(workers, scheduler, chunk_size)
    filled = partonic.fill_grid(
        parse_inputs(inputs),
        config,
        output,
        distributions=distributions,
        force=force,
        runner=runner,
    )
    show(filled.summary() | {"outputs": [output]}, json, report.print_grid)


@app.command()
def fit(
    inputs: options.Inputs,
    config: options.Config,
    output: options.File,
    method: options.Method = "correction",
    points: options.Points = None,
    holdout: options.Holdout = 0.0,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """Train a reconstructor and save it as a model file."""
    runner = make_runner(workers, scheduler, chunk_size)
    model = partonic.fit(
        parse_inputs(inputs),
        config,
        output,
        method=method,
        points=points,
        holdout=holdout,
        force=force,
        runner=runner,
    )
    show(model.summary() | {"outputs": [output]}, json, report.print_fit)


@app.command()
def predict(
    inputs: options.Inputs,
    model: Annotated[str, Option("--model", "-m", metavar="MODEL", help="A model file.")],
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            callback=options.expanded,
            help="A file, or a folder for several inputs.",
        ),
    ],
    config: options.OtherConfig = None,
    alternatives: Annotated[
        list[str] | None,
        Option(
            "--alternative",
            metavar="MODEL",
            help="A model from another generator, for the modelErr branches. May be repeated.",
        ),
    ] = None,
    allow_mismatch: Annotated[
        bool, Option("--allow-mismatch", help="Predict even where the model does not hold.")
    ] = False,
    copy: Annotated[
        bool, Option("--copy", help="Write a copy of the input whose tree has the new branches.")
    ] = False,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """Write predictions as a friend tree. Needs no truth."""
    runner = make_runner(workers, scheduler, chunk_size)
    friends = partonic.write_predictions(
        inputs,
        model,
        output,
        config,
        alternatives=alternatives or (),
        allow_mismatch=allow_mismatch,
        copy=copy,
        force=force,
        runner=runner,
    )
    show(friends.summary(), json, report.print_predict)


@app.command()
def evaluate(
    inputs: options.Inputs,
    models: options.Models,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            callback=options.expanded,
            help="A folder for scores and plots.",
        ),
    ] = None,
    config: options.OtherConfig = None,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
) -> None:
    """Score models beside the leading-order formulas."""
    runner = make_runner(workers, scheduler, chunk_size)
    evaluation = partonic.evaluate(
        parse_inputs(inputs), models, output, config, force=force, runner=runner
    )
    outputs = [] if output is None else [output]
    show(evaluation.summary() | {"outputs": outputs}, json, report.print_evaluate)


@app.command()
def export(
    input: Annotated[
        str, Argument(metavar="MODEL|SPECTRUM|TABLE", help="A model, a spectrum's JSON or a table.")
    ],
    output: options.File,
    per_bin: Annotated[
        bool, Option("--per-bin", help="Do not divide by the bins' widths.")
    ] = False,
    covariance: Annotated[bool, Option(help="Write a spectrum's covariance matrices.")] = True,
    title: Annotated[
        str, Option(metavar="TEXT", help="Begins the tables' names, such as 'Figure 3'.")
    ] = "",
    description: Annotated[
        str, Option(metavar="TEXT", help="What the spectrum shows, and with which cuts.")
    ] = "",
    reaction: Annotated[
        str, Option(metavar="TEXT", help="Such as 'P P --> GAMMA PI0 X'. Default: from its beams.")
    ] = "",
    sqrt_s: Annotated[
        float | None, Option(metavar="GEV", help="The collision energy. Default: from its beams.")
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Write a model for C++ (-o model.h) or ONNX (.onnx), a spectrum for HEPData (.tar.gz), or a
    table for PineAPPL (.pineappl.lz4)."""
    from partonic.pipeline.export import format_of  # --help must not wait for numpy

    holds = format_of(output).holds
    has_options = not covariance or title or description or reaction or sqrt_s is not None
    if holds == "spectrum":
        submission = partonic.export_spectrum(
            input,
            output,
            per_bin=per_bin,
            covariance=covariance,
            title=title,
            description=description,
            reaction=reaction,
            sqrt_s=sqrt_s,
            force=force,
        )
        show(submission.summary(), json, print_submission)
    elif has_options or (per_bin and holds == "model"):
        raise partonic.InputError(
            f"{output}: would be a {holds}, which takes no option but "
            f"{'--per-bin, ' * (holds == 'table')}--force and --json. For a spectrum, end the "
            "output in .tar.gz"
        )
    elif holds == "table":
        grids = partonic.export_table(input, output, per_bin=per_bin, force=force)
        show(grids.summary(), json, print_grids)
    else:
        partonic.export_model(input, output, force=force)
        show({"outputs": [output]}, json, print_outputs)


@app.command()
def generate(
    generator: Annotated[str, Argument(metavar="{pythia,lo,nlo,nlo+qed}", help="The generator.")],
    config: options.Config,
    points: Annotated[
        float, Option("--points", "-n", metavar="N", help="Points to sample, such as 1e6.")
    ],
    output: options.File,
    seed: Annotated[int, Option(metavar="S", help="Runs with different seeds can be pooled.")] = 1,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Make an ntuple with Pythia or the fixed-order calculation."""
    sample = partonic.generate_events(
        generator,
        config,
        output,
        points=points,
        seed=seed,
        force=force,
        runner=make_runner(workers, scheduler),
    )
    show(sample.summary() | {"outputs": [output]}, json, report.print_generate)


app.add_typer(measure.app)
app.add_typer(tabulate.app)
app.add_typer(compare.app)
app.add_typer(constrain.app)
app.add_typer(generative.app)
app.add_typer(figures.plot, name="plot")
app.command()(study.study)
