"""The three things that a generative model can learn."""

from typing import TYPE_CHECKING

from partonic.analysis.loading import Config
from partonic.errors import require_extra
from partonic.generative.reading import Texts, Wanted
from partonic.generative.settings import LearnSettings
from partonic.parallel.runner import Runner
from partonic.pipeline.passes import DEFAULT_RUNNER
from partonic.read.inputs import Inputs
from partonic.write.outputs import PathLike

if TYPE_CHECKING:
    from partonic.generative.job import Learned, LearningJob

DEFAULT_SETTINGS = LearnSettings()


def learn_events(
    inputs: Inputs,
    output: PathLike | None = None,
    *,
    columns: Texts = (),
    particles: Texts = (),
    resonances: Texts = (),
    config: Config | None = None,
    settings: LearnSettings = DEFAULT_SETTINGS,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> "Learned":
    """Learn the distribution of a weighted sample's columns and particles."""
    job = _job()("events", Wanted(columns, particles, resonances), None, config, settings, runner)
    return job.run(inputs, output, force=force)


def learn_difference(
    inputs: Inputs,
    minus: Inputs | None = None,
    output: PathLike | None = None,
    *,
    columns: Texts = (),
    particles: Texts = (),
    resonances: Texts = (),
    config: Config | None = None,
    settings: LearnSettings = DEFAULT_SETTINGS,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> "Learned":
    """Learn positive events for one sample minus another, or for one signed sample."""
    job = _job()(
        "difference", Wanted(columns, particles, resonances), None, config, settings, runner
    )
    return job.run(inputs, output, minus=minus, force=force)


def learn_unfolding(
    inputs: Inputs,
    output: PathLike | None = None,
    *,
    given: Texts = (),
    given_particles: Texts = (),
    columns: Texts = (),
    particles: Texts = (),
    resonances: Texts = (),
    data: Inputs | None = None,
    config: Config | None = None,
    settings: LearnSettings = DEFAULT_SETTINGS,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> "Learned":
    """Learn the true columns and particles of a simulation, given its measured ones.

    With `data`, the simulation is first reweighted to the unfolded data, in as many iterations
    as the settings say.
    """
    sides = Wanted(columns, particles, resonances), Wanted(given, given_particles)
    return _job()("unfolding", *sides, config, settings, runner).run(
        inputs, output, data=data, force=force
    )


def _job() -> "type[LearningJob]":
    require_extra("generative", "a generative model")
    from partonic.generative.job import LearningJob

    return LearningJob
