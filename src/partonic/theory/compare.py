"""Evaluates a table for any sets, and sets the prediction beside data."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from partonic.theory.agreement import agreement_of, check_scale_errors, with_scale_errors
from partonic.theory.choice import choose_sets
from partonic.theory.compare_cautions import cautions_of
from partonic.theory.compare_result import Comparison
from partonic.theory.data import match_data
from partonic.theory.data_options import DataLike, as_data
from partonic.theory.data_reading import file_of
from partonic.theory.prediction import outside_shares, predict_spectrum
from partonic.theory.storage import TableLike, as_table, table_files
from partonic.theory.table import TheoryTable
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, staged
from partonic.write.spectra import write_spectrum

log = logging.getLogger(__name__)

PREDICTION, REPORT, FIGURE = "prediction.json", "comparison.json", "comparison"


def compare(
    table: TableLike,
    data: DataLike | None = None,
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
    fragmentation_scale: bool = False,
    scale_errors: str = "shifts",
    style: str | None = None,
    force: bool = False,
) -> Comparison:
    """Give a table's prediction with its uncertainties and, with data, the χ².

    Parameters
    ----------
    table
        A `TheoryTable`, its file, or a glob of files that add.
    data
        A `Measurement`, a `Spectrum`, its JSON file or its dict, or a HEPData table. Wrap it in
        `Data` to say what the file does not.
    output
        The folder for the prediction, the report and the figure, if any.
    pdf, second_pdf, fragmentation
        The names or folders of sets that replace those of the table's analysis. Each replaces
        only its own, so `pdf` leaves a `second_pdf` of the analysis in place.
    fragmentation_hadrons
        The PDG codes of the hadrons that `fragmentation` describes.
    alpha_s
        αs(MZ). The default is that of `pdf` if one is given, and else the analysis' own.
    pdf_errors, second_pdf_errors, fragmentation_errors
        What a set's members are, in place of its `ErrorType`: `"replicas"`, `"hessian"`,
        `"symmetric-hessian"` or `"none"`.
    fragmentation_scale
        Whether the fragmentation scale is varied apart from the factorisation scale.
    scale_errors
        The covariance of the scales and of the inner cone. `"shifts"` counts each variation's shift
        on its own, `"envelope"` moves all bins together, and `"none"` leaves them out.
    style
        The name of the figure's style, as for `style`.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    Comparison
        It has the `prediction`, and with data `chi2` and `ndf`.

    Raises
    ------
    InputError
        If a file cannot be read, a set is refused, the data do not fit the table or do not say what
        they hold, or an output cannot be written.
    """
    check_scale_errors(scale_errors)
    loaded = as_table(table)
    matched = None if data is None else match_data(data, loaded)
    sets = choose_sets(
        loaded.analysis,
        loaded.order,
        pdf=pdf,
        second_pdf=second_pdf,
        fragmentation=fragmentation,
        fragmentation_hadrons=fragmentation_hadrons,
        alpha_s=alpha_s,
        pdf_errors=pdf_errors,
        second_pdf_errors=second_pdf_errors,
        fragmentation_errors=fragmentation_errors,
    )
    paths = [] if output is None else _paths(Path(output))
    read: list[PathLike] = [] if isinstance(table, TheoryTable) else [*table_files(table)]
    if data is not None and (file := file_of(as_data(data))):
        read.append(file)
    with staged(paths, force=force, inputs=read) as drafts:
        varied = predict_spectrum(loaded, sets, fragmentation_scale=fragmentation_scale)
        prediction = with_scale_errors(varied, scale_errors)
        agreement = None if matched is None else agreement_of(matched, varied, scale_errors)
        outside = outside_shares(loaded, sets)
        cautions = tuple(cautions_of(prediction, outside, agreement))
        comparison = Comparison(
            loaded, sets, prediction, scale_errors, outside, agreement, cautions, tuple(paths)
        )
        for caution in cautions:
            log.warning(caution)
        if output is not None:
            _write(comparison, Path(output), drafts, style)
    return comparison


def _paths(folder: Path) -> list[Path]:
    from partonic.plots.files import figure_paths  # a result in memory needs no matplotlib

    return [folder / PREDICTION, folder / REPORT, *figure_paths(folder, [FIGURE])]


def _write(
    comparison: Comparison, folder: Path, drafts: Mapping[Path, Path], style: str | None
) -> None:
    from partonic.plots import style as styles
    from partonic.plots.files import files_of_figure
    from partonic.plots.numbers import write_figure
    from partonic.theory.figures import plot_against_data

    write_spectrum(comparison.prediction, drafts[folder / PREDICTION], **comparison.origin())
    drafts[folder / REPORT].write_text(json_text(comparison.summary()), encoding="utf-8")
    with styles.style(style):
        write_figure(plot_against_data(comparison), files_of_figure(folder, FIGURE), drafts)
