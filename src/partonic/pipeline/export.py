"""Writes a model for C++ or for an ONNX runtime, and a spectrum for HEPData."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

from partonic.errors import InputError, require_extra
from partonic.export.header import header_text
from partonic.export.hepdata_input import spectra_in
from partonic.export.hepdata_tables import SpectrumTables
from partonic.histograms.spectrum import Spectrum
from partonic.pipeline.models import ModelLike, as_model
from partonic.pipeline.passes import files_read
from partonic.reconstruct.model import Model
from partonic.write.outputs import PathLike, Written, staged
from partonic.write.spectra import SpectrumLike, document_of

type Exportable = Literal["model", "spectrum", "table"]


class ExportFormat(NamedTuple):
    name: str
    holds: Exportable
    suffixes: tuple[str, ...]


CPP = ExportFormat("C++", "model", (".h", ".hh", ".hpp", ".hxx"))
ONNX = ExportFormat("ONNX", "model", (".onnx",))
HEPDATA = ExportFormat("HEPData", "spectrum", (".tar.gz",))
PINEAPPL = ExportFormat("PineAPPL", "table", (".pineappl.lz4",))
FORMATS = (CPP, ONNX, HEPDATA, PINEAPPL)


@dataclass(frozen=True)
class ExportedTables(Written):
    tables: list[dict[str, str]]


def format_of(output: PathLike) -> ExportFormat:
    for candidate in FORMATS:
        if Path(output).name.lower().endswith(candidate.suffixes):
            return candidate
    raise InputError(
        f"{os.fspath(output)}: names no format. For a model, {_choices('model')}. For a spectrum, "
        f"{_choices('spectrum')}. For a table, {_choices('table')}"
    )


def export_model(model: ModelLike, output: PathLike, *, force: bool = False) -> Path:
    """Write a model as a C++ header that needs no library, or as an ONNX file.

    Parameters
    ----------
    model
        A `Model`, or the path of its file.
    output
        The file to write. It ends in ``.h``, ``.hh``, ``.hpp`` or ``.hxx`` for C++, or in
        ``.onnx``, which needs the extra `onnx`.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Raises
    ------
    InputError
        If the suffix is unknown, the model cannot be read or exported, or the output cannot be
        written.
    """
    path, chosen = Path(output), format_of(output)
    try:
        loaded = as_model(model)
    except InputError:
        if _kind_of(model, document_of(model)) == "spectrum":
            _require_holds(chosen, "spectrum", model, path)
        raise
    _require_holds(chosen, "model", model, path)
    training_files = [origin.name for origin in loaded.provenance.inputs]
    with staged([path], force=force, inputs=files_read([], None, model, *training_files)) as drafts:
        if chosen is CPP:
            content = header_text(loaded, path.stem).encode("ascii")
        else:
            require_extra("onnx", f"{path}: writing it")
            from partonic.export.onnx_model import onnx_bytes

            content = onnx_bytes(loaded)
        drafts[path].write_bytes(content)
    return path


def export_spectrum(
    spectrum: SpectrumLike,
    output: PathLike,
    *,
    per_bin: bool = False,
    covariance: bool = True,
    title: str = "",
    description: str = "",
    reaction: str = "",
    sqrt_s: float | None = None,
    force: bool = False,
) -> ExportedTables:
    """Write a spectrum and its covariance as a HEPData submission. It needs the extra `hepdata`.

    Parameters
    ----------
    spectrum
        A `Spectrum`, or a file or a dict as for `load_spectrum`. Each curve in the output of
        ``plot spectrum --json`` gets its own tables.
    output
        The archive to write. It ends in ``.tar.gz``.
    per_bin
        Whether to give each bin's integral. By default, values, errors and covariances are divided
        by the bins' widths. A ratio of spectra is never divided.
    covariance
        Whether to write the covariance matrices, which may have up to 200 bins.
    title
        The beginning of the tables' names, such as ``"Figure 3"``.
    description
        What was measured, and with which cuts. It begins each table's description.
    reaction
        In HEPData's notation, such as ``"P P --> GAMMA PI0 X"``. The default has the file's
        `beams`, and the final state X.
    sqrt_s
        The collision energy, in GeV. The default is that of the file's `beams`.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    ExportedTables
        It has the archive in `paths`, and each table's name, quantity and unit in `tables`.

    Raises
    ------
    InputError
        If the spectrum cannot be read or has too many bins, HEPData's validator refuses the tables,
        or the output cannot be written.
    """
    path, chosen, document = Path(output), format_of(output), document_of(spectrum)
    _require_holds(chosen, _kind_of(spectrum, document) or "spectrum", spectrum, path)
    if chosen is not HEPDATA:
        raise InputError(f"{path}: would be a {chosen.holds}. Write it with export_{chosen.holds}")
    if not isinstance(spectrum, Spectrum | Mapping | str | os.PathLike):
        raise InputError(f"expected a Spectrum, or its file, not {type(spectrum).__name__}")
    require_extra("hepdata", f"{path}: writing it")
    with staged([path], force=force, inputs=files_read([], None, spectrum)) as drafts:
        curves = [item.with_collision(reaction, sqrt_s) for item in spectra_in(spectrum, document)]
        tables = [SpectrumTables(item, per_bin=per_bin, covariance=covariance) for item in curves]
        from partonic.export.hepdata import write_submission

        listed = write_submission(
            chain.from_iterable(tables), drafts[path], title=title, description=description
        )
    return ExportedTables([path], listed)


def _kind_of(given: Any, document: Mapping[str, Any]) -> Exportable | None:
    if isinstance(given, Model) or document.get("format") == "partonic-model":
        return "model"
    is_spectrum = isinstance(given, Spectrum) or document.keys() & {"edges", "curves"}
    return "spectrum" if is_spectrum else None


def _require_holds(chosen: ExportFormat, kind: Exportable, given: Any, output: Path) -> None:
    if chosen.holds != kind:
        name = os.fspath(given) if isinstance(given, str | os.PathLike) else "the input"
        raise InputError(
            f"{name}: is a {kind}, but {output} would be a {chosen.holds} for {chosen.name}. For a "
            f"{kind}, {_choices(kind)}"
        )


def _choices(kind: Exportable) -> str:
    fitting = (f"{item.suffixes[0]} for {item.name}" for item in FORMATS if item.holds == kind)
    return f"end the output in {', or in '.join(fitting)}"
