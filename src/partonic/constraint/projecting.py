"""What a planned measurement would gain."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from numbers import Real

from partonic.constraint.choosing import choose_theory, load_tables, set_options
from partonic.constraint.fitting import SetFit
from partonic.constraint.joint import INDEPENDENT, JointData
from partonic.constraint.pseudo_data import PlannedRun
from partonic.constraint.result import Constraint
from partonic.constraint.settings import DEFAULT_SETTINGS, PROFILING, UpdateSettings
from partonic.constraint.storage import conclude
from partonic.errors import InputError
from partonic.theory.data import NORMALISATION
from partonic.theory.storage import TableLike
from partonic.theory.table import TheoryTable
from partonic.write.outputs import PathLike

SELECTION = {"beams", "objects", "cuts", "constants"}


def project(
    tables: TableLike | Iterable[TableLike],
    luminosity: float | Sequence[float],
    output: PathLike | None = None,
    *,
    efficiency: float = 1.0,
    systematic: float = 0.05,
    normalisation_error: float = 0.05,
    pdf: PathLike | None = None,
    second_pdf: PathLike | None = None,
    fragmentation: PathLike | None = None,
    fragmentation_hadrons: Iterable[int] | None = None,
    alpha_s: float | None = None,
    pdf_errors: str | None = None,
    second_pdf_errors: str | None = None,
    fragmentation_errors: str | None = None,
    independent: bool = False,
    settings: UpdateSettings = DEFAULT_SETTINGS,
    style: str | None = None,
    force: bool = False,
) -> Constraint:
    """Give the gain that a planned measurement would bring, from pseudo-data.

    The pseudo-data equal the prediction. The tables' own Monte Carlo errors are left out of the χ².

    Parameters
    ----------
    tables
        A table for each planned spectrum, as for `compare`.
    luminosity
        In 1/pb, for all tables or for each. It gives the counting errors.
    output
        The folder for the projected set, the report and the figures, if any.
    efficiency
        The share of the pairs that is recorded.
    systematic
        A relative error of each bin, independent of the others.
    normalisation_error
        A relative error that is common to all bins of all tables.
    pdf, second_pdf, fragmentation, fragmentation_hadrons, alpha_s
        As for `constrain`.
    pdf_errors, second_pdf_errors, fragmentation_errors
        As for `constrain`.
    independent
        Whether tables with the same beams and cuts have no event in common.
    settings
        The `UpdateSettings`. Replicas too are profiled, unless these say otherwise.
    style
        The name of the figures' style, as for `style`.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    Constraint
        Its `band` gives the errors before and after.

    Raises
    ------
    InputError
        If a table or a set is refused, a number is out of range, or events would count twice.
    """
    given = [tables] if isinstance(tables, str | os.PathLike | TheoryTable) else list(tables)
    amounts = [luminosity] if isinstance(luminosity, Real | str) else list(luminosity)  # type: ignore[arg-type]
    if not given or len(amounts) not in (1, len(given)):
        raise InputError("give at least one table, and one luminosity for all tables or for each")
    runs = [
        PlannedRun(amount, efficiency, systematic, normalisation_error)  # type: ignore[arg-type]
        for amount in amounts * (len(given) // len(amounts))
    ]
    names = [
        f"table {number}" if isinstance(item, TheoryTable) else os.fspath(item)
        for number, item in enumerate(given, 1)
    ]
    loaded = load_tables(given)
    for (first, one), (second, other) in combinations(zip(names, loaded, strict=True), 2):
        if not independent and SELECTION.isdisjoint(one.analysis.differences(other.analysis)):
            raise InputError(
                f"{first} and {second} have the same beams and cuts, so their events would count "
                f"twice. Project each alone, or tabulate both variables with -y. {INDEPENDENT}"
            )
    settings = replace(settings, method=settings.method or PROFILING)
    options = set_options(locals())
    theory = choose_theory(loaded, options, settings)
    planned = zip(runs, names, theory.calculations, theory.at_centre, strict=True)
    parts = [run.data(name, calculation, expected) for run, name, calculation, expected in planned]
    joint = JointData(parts, [NORMALISATION] if normalisation_error else [])
    assumptions = vars(runs[0]) | {
        "luminosity": [run.luminosity for run in runs],
        "bins_left_out": sum(len(part.read.values) - len(part.values) for part in parts),
    }
    fit = SetFit(theory, joint, settings, has_table_errors=False)
    return conclude(fit, output, assumptions, style=style, force=force)
