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
    """Train a generative model of a weighted sample, and check it on held-out events.

    `columns`, `particles` and `resonances` each take a list, or one string with commas.

    Parameters
    ----------
    inputs
        The events: a path, an array, a data frame, a `Generated`, or a list of these.
    output
        The JSON file to save the model in, if any. The folder `NAME_report` goes beside it.
    columns
        The branches to learn, each as `BRANCH` or `NAME=BRANCH`.
    particles
        The objects whose momenta to learn, each as `OBJECT` or `NAME=OBJECT`. Add `:MASS` in GeV
        unless it is massless.
    resonances
        The narrow resonances, each as `NAME=A+B` of particles and earlier resonances.
    config
        Only an `[input]` and `[cuts]`, or a whole analysis. With the latter, the rows are its
        pairs, and its observables are learned if nothing else is named.
    settings
        The `LearnSettings` of the training.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Learned
        It has the `model`, its `report` and the `paths` that were written. A model that fails its
        checks is still returned and saved, with the reasons in `report.failures`.

    Raises
    ------
    InputError
        If the extra `generative` is missing, an input or a name is refused, the events are too few,
        the weights' sum is not positive, or an output cannot be written.
    """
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
    """Train a model that gives positive events for one sample minus another.

    Parameters
    ----------
    inputs, output, columns, particles, resonances, config, settings, force, runner
        As for `learn_events`.
    minus
        The events to subtract. Without them, `inputs` is one sample with signed weights.

    Returns
    -------
    Learned
        As for `learn_events`.

    Raises
    ------
    InputError
        As for `learn_events`, and if nothing is negative or subtracted, or only one of the samples
        has weights.
    """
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
    truth: Config | None = None,
    settings: LearnSettings = DEFAULT_SETTINGS,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> "Learned":
    """Train a model of a simulation's true quantities, given its measured ones.

    Parameters
    ----------
    inputs, output, settings, force, runner
        As for `learn_events`.
    given, given_particles
        The measured columns and particles, written as for `learn_events`.
    columns, particles, resonances
        The true ones. Name the particles of both sides in the same order.
    data
        Measured events. With them, the simulation is first reweighted to the unfolded data,
        `settings.iterations` times.
    config
        As for `learn_events`. With a whole analysis, the default is to learn its targets, given its
        observables.
    truth
        The analysis at particle level, as for `measure_spectrum`. With it, the learned columns are
        those of each measured pair's matched true one. The model then also learns the purity and
        the efficiency, so that `sample` gives the spectra at particle level.

    Returns
    -------
    Learned
        As for `learn_events`.

    Raises
    ------
    InputError
        As for `learn_events`, if `data` is empty or has negative weights, and if `truth` comes
        without a whole analysis as `config`, or no pairs match.
    """
    sides = Wanted(columns, particles, resonances), Wanted(given, given_particles)
    return _job()("unfolding", *sides, config, settings, runner, truth).run(
        inputs, output, data=data, force=force
    )


def _job() -> "type[LearningJob]":
    require_extra("generative", "a generative model")
    from partonic.generative.job import LearningJob

    return LearningJob
