"""Updates a set of PDFs or fragmentation functions with data."""

import os
from collections.abc import Iterable, Sequence

from partonic.constraint.choosing import choose_theory, load_tables, set_options
from partonic.constraint.fitting import SetFit
from partonic.constraint.history import check_unused
from partonic.constraint.joint import JointData, check_distinct
from partonic.constraint.result import Constraint
from partonic.constraint.settings import DEFAULT_SETTINGS, UpdateSettings
from partonic.constraint.storage import conclude
from partonic.errors import InputError
from partonic.theory.data import match_data
from partonic.theory.data_options import DataLike, as_data
from partonic.theory.data_reading import file_of
from partonic.theory.storage import TableLike
from partonic.write.outputs import PathLike


def constrain(
    measurements: Iterable[tuple[TableLike, DataLike]],
    output: PathLike | None = None,
    *,
    pdf: PathLike | None = None,
    second_pdf: PathLike | None = None,
    fragmentation: PathLike | None = None,
    fragmentation_hadrons: Iterable[int] | None = None,
    alpha_s: float | None = None,
    pdf_errors: str | None = None,
    second_pdf_errors: str | None = None,
    fragmentation_errors: str | None = None,
    shared_errors: str | Sequence[str] = (),
    independent: bool = False,
    settings: UpdateSettings = DEFAULT_SETTINGS,
    style: str | None = None,
    force: bool = False,
) -> Constraint:
    """Update a set of PDFs or fragmentation functions with one or more measurements.

    Parameters
    ----------
    measurements
        A pair of a table and its data for each, both as for `compare`.
    output
        The folder for the new LHAPDF6 set, the report and the figures, if any.
    pdf, second_pdf, fragmentation
        The names or folders of sets that replace those of the tables. One of them is updated, and
        the errors of the others count in the χ².
    fragmentation_hadrons, alpha_s, pdf_errors, second_pdf_errors, fragmentation_errors
        As for `compare`.
    shared_errors
        The names of the data's errors that move in all measurements at once, such as
        `"luminosity"`. The others are independent between measurements.
    independent
        Whether measurements that come from the same files have no event in common, with each
        other or with the data of an earlier update.
    settings
        The `UpdateSettings`, with the method and the tolerance.
    style
        The name of the figures' style, as for `style`.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    Constraint
        It has `chi2_before`, `chi2_after`, `ndf`, the new `set`, and any `cautions`.

    Raises
    ------
    InputError
        For all that `compare` refuses, if the set has no error members, or if data would count
        twice.
    """
    pairs = [] if isinstance(measurements, str | os.PathLike) else list(measurements)
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError("give the measurements as a list of pairs, like [(table, data)]")
    tables, given = load_tables(table for table, _ in pairs), [as_data(data) for _, data in pairs]
    parts = [match_data(data, table) for data, table in zip(given, tables, strict=True)]
    check_distinct(parts, independent=independent)
    joint = JointData(parts, [shared_errors] if isinstance(shared_errors, str) else shared_errors)
    joint.check_shared_errors()
    options = set_options(locals())
    fit = SetFit(choose_theory(tables, options, settings), joint, settings)
    check_unused(fit, independent=independent)
    files = [file for data in given if (file := file_of(data))]
    return conclude(fit, output, style=style, force=force, inputs=files)
