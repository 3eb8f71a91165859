"""The public function behind `tabulate`."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.analysis.schema import Input
from partonic.analysis.variations import STATISTICAL
from partonic.errors import InputError, nearest, require_extra
from partonic.generate.source import Generated
from partonic.histograms.variables import Variable, as_variable, check_model_is_used, up_to_pi
from partonic.parallel.runner import Runner
from partonic.pipeline.models import ModelLike, analysis_for, as_model
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read
from partonic.pipeline.spectrum_filling import check_axes_differ
from partonic.pipeline.triggers import warn_of_conditions
from partonic.theory.data_checks import object_of_pt
from partonic.theory.safety import check_observable
from partonic.theory.storage import write_table
from partonic.theory.table import TheoryTable
from partonic.write.outputs import PathLike, staged

log = logging.getLogger(__name__)

ORDERS = ("lo", "nlo", "nlo+qed")
INTERPOLATION_TOLERANCE = 2e-3


def tabulate(
    order: str,
    config: Config | None,
    x: Variable | str,
    y: Variable | str | None = None,
    output: PathLike | None = None,
    *,
    points: float,
    seed: int = 1,
    model: ModelLike | None = None,
    per_trigger: bool = False,
    balance: bool = False,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> TheoryTable:
    """Calculate a spectrum once, for any PDFs, fragmentation functions, αs and scales.

    Parameters
    ----------
    order
        `"lo"`, `"nlo"` or `"nlo+qed"`.
    config
        The analysis, as for `load_analysis`. It may be None with a `model`.
    x, y
        The `Variable`, or its expression, on each axis. Without `y`, there is one axis.
    output
        The file to write, if any.
    points, seed
        As for `Generated`, which gives the same points.
    model
        A `Model` or its file, for variables such as `reco_z`.
    per_trigger
        Whether to tabulate the photons alone too, so that predictions are yields per trigger.
    balance
        Whether to spread the points so that all bins get similar relative errors.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    TheoryTable
        `compare`, `constrain` and `export_table` take it.

    Raises
    ------
    InputError
        If the calculation cannot serve the analysis, a variable or a cut is not infrared safe, the
        table would be too large, or the output cannot be written.
    """
    if order not in ORDERS:
        raise InputError(f"a table cannot be of the order {order!r}. {nearest(order, ORDERS)}")
    run = Generated(order, points, seed)
    fitted = None if model is None else as_model(model)
    if fitted:
        analysis = analysis_for(fitted, config)
    elif config is not None:
        analysis = load_analysis(config)
    else:
        raise InputError("a table needs an analysis. Give one, as in -c rhic")
    # These two name the branches of the user's own files.
    analysis = analysis.model_copy(update={"input": Input(), "variations": {}})
    variables = [as_variable(item) for item in (x, y) if item is not None]
    request = [(variable, _axis(variable, analysis)) for variable in variables]
    check_axes_differ(request)
    is_predicted = any(variable.is_predicted(analysis) for variable in variables)
    check_model_is_used(analysis, has_model=bool(fitted), is_predicted=is_predicted)
    check_observable(variables, analysis, order)
    require_extra("nlo", "a table")
    from partonic.theory.filling import TableRun

    outputs = [] if output is None else [Path(output)]
    with staged(outputs, force=force, inputs=files_read([], config, model)) as drafts:
        source = TableRun(run, analysis, request, fitted, runner.cores)
        alone = source.of_triggers() if per_trigger else None
        if balance:
            source.balance()
        table = source.fill(runner)
        if alone:
            warn_of_conditions(variables, analysis)
            table = replace(table, triggers=alone.fill(runner))
        _review(table)
        for path in outputs:
            write_table(table, drafts[path])
    return table


def _axis(variable: Variable, analysis: Analysis) -> Axis:
    axis = up_to_pi(variable.axis(analysis), analysis)
    if name := object_of_pt(axis, analysis):
        for cut in analysis.objects[name].pt:
            if axis.edges[0] < cut < axis.edges[-1] and not np.isclose(axis.edges, cut).any():
                log.warning(
                    f"the analysis cuts the {name} at {cut:g} GeV, inside a bin, so that bin holds "
                    f"only a part of its range. For all of it, change objects.{name}.pt"
                )
    return axis


def _review(table: TheoryTable) -> None:
    direct = table.direct_spectrum
    if not direct.values.any():
        raise InputError(
            f"no point falls in the bins of {' and '.join(table.variables)}. Check their edges"
        )
    if negative := int((direct.values < -3 * direct.errors(STATISTICAL)).sum()):
        log.warning(
            f"{negative} of the bins are negative. A fixed order fails in narrow bins at the edge "
            "of the 2 → 2 process, so merge them with their neighbours"
        )
    deviation = np.abs(table.interpolation_error[direct.inside]).reshape(direct.values.shape)
    allowed = np.maximum(
        INTERPOLATION_TOLERANCE * np.abs(direct.values), direct.errors(STATISTICAL)
    )
    if coarse := int((deviation > allowed).sum()):
        log.warning(
            f"in {coarse} of the bins, the interpolation is off by more than "
            f"{INTERPOLATION_TOLERANCE:.1%} and than the Monte Carlo error. Predictions carry that "
            "as the error 'interpolation'"
        )
