"""Corrects data for the detector."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, files_of, load_analysis
from partonic.analysis.triggers import trigger_selection
from partonic.errors import InputError
from partonic.histograms.variables import Variable, as_variable, check_model_is_used, up_to_pi
from partonic.measure.backgrounds import Purity, SimulatedBackground
from partonic.measure.job import Exposure, MeasuringJob
from partonic.measure.measurement import Measurement
from partonic.measure.reading import Reader
from partonic.measure.settings import UnfoldSettings
from partonic.measure.storage import measurement_paths, write_measurement
from partonic.parallel.runner import Runner
from partonic.pipeline.models import ModelLike, analysis_for, as_model
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read
from partonic.pipeline.spectrum_filling import Request, check_axes_differ
from partonic.read.inputs import Inputs
from partonic.reconstruct.model import Model
from partonic.write.outputs import PathLike, staged
from partonic.write.spectra import definition_of

DEFAULT_SETTINGS = UnfoldSettings()


def measure_spectrum(
    data: Inputs,
    simulation: Inputs,
    config: Config,
    truth: Config,
    x: Variable | str,
    y: Variable | str | None = None,
    output: PathLike | None = None,
    *,
    true_x: str | None = None,
    true_y: str | None = None,
    model: ModelLike | None = None,
    luminosity: float | None = None,
    luminosity_error: float = 0.0,
    per_trigger: bool = False,
    backgrounds: SimulatedBackground | Sequence[SimulatedBackground] = (),
    purity: Purity | None = None,
    alternative: Inputs | None = None,
    settings: UnfoldSettings = DEFAULT_SETTINGS,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Measurement:
    """Correct a spectrum of data for backgrounds, fakes, migration and efficiency.

    Parameters
    ----------
    data
        The measured events, as for `select`.
    simulation
        Simulated events that hold both the reconstructed and the true objects.
    config
        The analysis of the detector level, for both inputs. Its variations and its cross section
        apply to the simulation alone.
    truth
        The analysis of the simulation's particle level. Its cuts define what is measured.
    x, y
        The `Variable`, or its expression, on each axis. Without `y`, there is one axis.
    output
        The folder for the spectrum, the response, the report and its figures, if any.
    true_x, true_y
        The expression at particle level, such as the target `z`, if it is not the same as at
        detector level. Both levels have the same bins.
    model
        A `Model` or its file, for variables such as `reco_z`.
    luminosity
        In 1/pb. With it the result is in pb, and without it in the data's own weights.
    luminosity_error
        The luminosity's relative uncertainty.
    per_trigger
        Whether to divide by the corrected number of triggers instead.
    backgrounds
        Each `SimulatedBackground` to subtract.
    purity
        The data's `Purity`, by which a background is taken from the data themselves.
    alternative
        Another simulation with the same branches. What it changes is a further source of error.
    settings
        The `UnfoldSettings`.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Measurement
        Its `spectrum` is the result.

    Raises
    ------
    InputError
        If an input is refused, the bins are too narrow for the resolution, a bin has data but no
        simulation, a background has no normalisation, or an output cannot be written.
    """
    exposure = Exposure(luminosity, luminosity_error, per_trigger)
    if true_y is not None and y is None:
        raise InputError("true_y needs a second variable y")
    loaded = None if model is None else as_model(model)
    variables = [as_variable(item) for item in (x, y) if item is not None]
    analysis = analysis_for(loaded, config) if loaded else load_analysis(config)
    request = [(item, up_to_pi(item.axis(analysis), analysis)) for item in variables]
    check_axes_differ(request)
    # Training cuts ask for a match, which would remove every miss.
    true_analysis = load_analysis(truth, base=analysis.model_copy(update={"training_cuts": {}}))
    true_request = _at_particle_level(request, (true_x, true_y), true_analysis)
    uses_model = [
        any(item.is_predicted(analysis) for item, _ in binned) for binned in (request, true_request)
    ]
    check_model_is_used(analysis, has_model=bool(loaded), is_predicted=any(uses_model))
    if loaded and uses_model[1]:
        _check_model_applies(loaded, true_analysis)
    detector, particle = (
        Reader(
            level,
            binned,
            loaded.estimator if loaded and is_used else None,
            runner,
            trigger_selection(level) if per_trigger else None,
        )
        for level, binned, is_used in zip(
            (analysis, true_analysis), (request, true_request), uses_model, strict=True
        )
    )
    job = MeasuringJob(
        detector,
        particle,
        exposure,
        settings,
        data=data,
        simulation=simulation,
        alternative=alternative,
        backgrounds=[backgrounds] if isinstance(backgrounds, SimulatedBackground) else backgrounds,
        purity=purity,
    )
    fingerprint = loaded.fingerprint if loaded and uses_model[1] else None
    definition = definition_of(true_analysis, (item.where for item in variables), fingerprint)
    paths = [] if output is None else measurement_paths(Path(output))
    others = [*files_of(truth), *files_of(purity.control if purity else None)]
    with staged(
        paths, force=force, inputs=files_read(job.sources, config, model, *others)
    ) as drafts:
        measurement = replace(job.run(), definition=definition, paths=tuple(paths))
        if output is not None:
            write_measurement(measurement, Path(output), drafts)
    return measurement


def _at_particle_level(request: Request, texts: Sequence[str | None], truth: Analysis) -> Request:
    found = []
    for (variable, axis), text in zip(request, texts, strict=False):
        if text is not None:
            variable = Variable(text, list(axis.edges), log=axis.log, where=variable.where)
        found.append((variable, axis if text is None else variable.axis(truth)))
    return found


def _check_model_applies(model: Model, truth: Analysis) -> None:
    """At particle level the model only defines a variable, so other cuts do no harm."""
    differing = {"beams", "observables", "targets"}.intersection(truth.differences(model.analysis))
    if differing:
        raise InputError(
            f"the truth's {' and '.join(sorted(differing))} differ from the model's, so the model "
            "cannot be applied at particle level. Make them alike, or give --true-x"
        )
