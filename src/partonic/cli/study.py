"""The command `study`."""

from typing import Annotated

from typer import Option

import partonic
from partonic.cli import options, study_report
from partonic.cli.common import make_runner, show
from partonic.cli.figures_options import Style, parse_numbers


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
        fragmentation_hadrons=parse_numbers(fragmentation_hadrons, int)
        if fragmentation_hadrons
        else (),
        phenix=phenix,
        style=style,
        force=force,
        runner=make_runner(workers, scheduler),
    )
    show(made.summary(), json, study_report.print_study)
