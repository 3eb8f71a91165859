"""The commands of the generative models."""

import os
from typing import Annotated, Any

from typer import Argument, Option, Typer

import partonic
from partonic.cli import generative_report, options
from partonic.cli.common import make_runner, parse_inputs, show

app = Typer()
learn = Typer(no_args_is_help=True, help="Train a flow or a GAN, and check it on held-out events.")
app.add_typer(learn, name="learn")


def _names(help: str, metavar: str = "A,B") -> Any:
    help += " May be repeated."
    return Option(metavar=metavar, help=help, default_factory=list, show_default=False)


Columns = Annotated[list[str], _names("Branches to learn, each as BRANCH or NAME=BRANCH.")]
Particles = Annotated[
    list[str], _names("On-shell particles to learn, each as OBJECT:MASS or NAME=OBJECT:MASS.")
]
Resonances = Annotated[list[str], _names("Mass peaks, like W=q1+q2,top=b+W.", "NAME=A+B")]
Config = Annotated[
    str | None,
    Option(
        "--config",
        "-c",
        metavar="CONFIG",
        help="An analysis whose pairs are the rows, or a file with only [input] and [cuts].",
    ),
]
Method = Annotated[str, Option(metavar="flow|gan", help="The kind of model.")]
Steps = Annotated[
    int | None, Option(metavar="N", help="Per network. Default: suited to the sample's size.")
]
Seed = Annotated[int, Option(metavar="S", help="The seed of all random numbers.")]
Ensemble = Annotated[
    int, Option(metavar="N", help="Models to train on bootstrap replicas, for uncertainty bands.")
]
Mmd = Annotated[float, Option(metavar="WEIGHT", help="The GAN's weight of the resonances' MMD.")]
Kernel = Annotated[str, Option(metavar="breit-wigner|gaussian", help="The MMD's kernel.")]


def _runner(workers: int | None) -> partonic.Runner:
    if workers:  # XLA reads the size of its thread pool from here when it starts
        os.environ["PJRT_NPROC"] = str(workers)
    return make_runner(workers, None)


def _settings(**choices: Any) -> partonic.LearnSettings:
    from pydantic import ValidationError  # keeps --help quick

    from partonic.errors import explain

    try:
        return partonic.LearnSettings(**choices)
    except ValidationError as error:
        raise partonic.InputError(
            f"--{explain(error).replace('match_radius', 'match-radius')}"
        ) from None


@learn.command()
def events(
    inputs: options.Inputs,
    output: options.File,
    columns: Columns,
    particles: Particles,
    resonances: Resonances,
    config: Config = None,
    method: Method = "flow",
    steps: Steps = None,
    seed: Seed = 1,
    holdout: options.Holdout = 0.1,
    ensemble: Ensemble = 1,
    mmd: Mmd = 1.0,
    kernel: Kernel = "breit-wigner",
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
) -> None:
    """Learn a sample's distribution."""
    runner = _runner(workers)
    common = {"method": method, "steps": steps, "seed": seed, "holdout": holdout}
    learned = partonic.learn_events(
        parse_inputs(inputs),
        output,
        columns=columns,
        particles=particles,
        resonances=resonances,
        config=config,
        settings=_settings(**common, ensemble=ensemble, mmd=mmd, kernel=kernel),
        force=force,
        runner=runner,
    )
    show(learned.summary(), json, generative_report.print_learned)


@learn.command()
def difference(
    input: Annotated[str, Argument(metavar="INPUT", help="A file, or a glob in quotes.")],
    output: options.File,
    columns: Columns,
    particles: Particles,
    resonances: Resonances,
    minus: Annotated[
        str | None, Argument(metavar="[MINUS]", help="What to subtract, unless INPUT is signed.")
    ] = None,
    config: Config = None,
    method: Method = "flow",
    steps: Steps = None,
    seed: Seed = 1,
    holdout: options.Holdout = 0.1,
    ensemble: Ensemble = 1,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
) -> None:
    """Learn positive events for the difference of two samples, or for a signed one."""
    runner = _runner(workers)
    learned = partonic.learn_difference(
        parse_inputs([input]),
        None if minus is None else parse_inputs([minus]),
        output,
        columns=columns,
        particles=particles,
        resonances=resonances,
        config=config,
        settings=_settings(
            method=method, steps=steps, seed=seed, holdout=holdout, ensemble=ensemble
        ),
        force=force,
        runner=runner,
    )
    show(learned.summary(), json, generative_report.print_learned)


@learn.command()
def unfolding(
    inputs: options.Inputs,
    output: options.File,
    given: Annotated[list[str], _names("The measured branches.")],
    given_particles: Annotated[list[str], _names("The measured particles.")],
    columns: Columns,
    particles: Particles,
    resonances: Resonances,
    data: Annotated[list[str], _names("Measured events to reweight the prior to.", "INPUT")],
    iterations: Annotated[int, Option(metavar="N", help="Of reweighting, with --data.")] = 2,
    config: Config = None,
    truth: Annotated[
        str | None,
        Option(
            metavar="CONFIG",
            help="The analysis at particle level. With it, efficiency and fakes are corrected too.",
        ),
    ] = None,
    match_radius: Annotated[
        float,
        Option(metavar="R", help="With --truth, how far a true object may lie in eta and phi."),
    ] = 0.2,
    method: Method = "flow",
    steps: Steps = None,
    seed: Seed = 1,
    holdout: options.Holdout = 0.1,
    ensemble: Ensemble = 1,
    mmd: Mmd = 1.0,
    kernel: Kernel = "breit-wigner",
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
) -> None:
    """Learn true columns, given measured ones."""
    runner = _runner(workers)
    common = {"method": method, "steps": steps, "seed": seed, "holdout": holdout}
    learned = partonic.learn_unfolding(
        parse_inputs(inputs),
        output,
        given=given,
        given_particles=given_particles,
        columns=columns,
        particles=particles,
        resonances=resonances,
        data=parse_inputs(data) or None,
        config=config,
        truth=truth,
        settings=_settings(
            **common,
            ensemble=ensemble,
            mmd=mmd,
            kernel=kernel,
            iterations=iterations,
            match_radius=match_radius,
        ),
        force=force,
        runner=runner,
    )
    show(learned.summary(), json, generative_report.print_learned)


@app.command()
def sample(
    model: Annotated[str, Argument(metavar="MODEL", help="A file that learn wrote.")],
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            callback=options.expanded,
            help="The file to write, or a folder for the quantiles of several inputs.",
        ),
    ],
    data: Annotated[
        list[str] | None, Argument(metavar="[DATA]...", help="Measured events to unfold.")
    ] = None,
    events: Annotated[
        float | None, Option("--events", "-n", metavar="N", help="Events to generate, such as 1e6.")
    ] = None,
    draws: Annotated[
        int | None,
        Option(metavar="N", help="For each row of DATA. Default: 1, or 199 for quantiles."),
    ] = None,
    quantiles: Annotated[
        bool, Option("--quantiles", help="Write posterior quantiles, as a friend tree of DATA.")
    ] = False,
    seed: Seed = 1,
    config: options.OtherConfig = None,
    allow_failed: Annotated[
        bool, Option("--allow-failed", help="Draw from a model that failed its checks.")
    ] = False,
    force: options.Force = False,
    json: options.Json = False,
    workers: options.Workers = None,
) -> None:
    """Generate events, or unfold DATA entry by entry."""
    choices: dict[str, Any] = {"seed": seed, "config": config, "force": force}
    choices |= {"allow_failed": allow_failed, "runner": _runner(workers)}
    choices |= {} if draws is None else {"draws": draws}
    if not quantiles:
        inputs = parse_inputs(data) if data else None
        drawn = partonic.write_sample(model, output, inputs, events=events, **choices)
    elif data and events is None:
        drawn = partonic.write_quantiles(model, output, data, **choices)
    else:
        raise partonic.InputError("--quantiles needs DATA to unfold, and takes no -n")
    show(drawn.summary(), json, generative_report.print_drawn)
