"""A spectrum as a JSON file. It has no checksum, since users may write one by hand."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import conjuncts, parse, source_text
from partonic.errors import InputError, explain
from partonic.events.provenance import check_format
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.spectrum_data import SpectrumData, whole_data
from partonic.write.documents import MAX_FILE_BYTES
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, staged

FORMAT_VERSION = 1

type SpectrumLike = Spectrum | PathLike | Mapping[str, Any]


def save_spectrum(spectrum: Spectrum, path: PathLike, *, force: bool = False) -> None:
    """Save a spectrum as one JSON file.

    Parameters
    ----------
    spectrum
        The `Spectrum` to save.
    path
        The file to write.
    force
        Whether to replace outputs that exist.

    Raises
    ------
    InputError
        If the file cannot be written, or the correlations of the bins are not known.
    """
    if not isinstance(spectrum, Spectrum):
        raise InputError(f"expected a Spectrum, not {type(spectrum).__name__}")
    with staged([Path(path)], force=force) as drafts:
        write_spectrum(spectrum, drafts[Path(path)])


def write_spectrum(spectrum: Spectrum, path: Path, **further: Any) -> None:
    header = {"format": "partonic-spectrum", "format_version": FORMAT_VERSION}
    text = json_text(header | whole_data(spectrum) | further).encode()
    if len(text) > MAX_FILE_BYTES:
        raise InputError(
            f"the spectrum needs {len(text):,} bytes, above the limit of {MAX_FILE_BYTES:,}. Use "
            "fewer bins"
        )
    path.write_bytes(text)


def definition_of(
    analysis: Analysis, conditions: Iterable[str | None], model: str | None
) -> dict[str, Any]:
    """The further keys by which `compare` sees whether two spectra are of the same thing."""
    selection = {
        f"objects.{name}.{key}": repr(value)
        for name, item in analysis.objects.items()
        for key, value in item.model_dump(exclude_defaults=True).items()
    }
    further = (parse(text, analysis.values, condition=True) for text in conditions if text)
    cuts = (*analysis.cut_expressions.values(), *further)
    parts = {source_text(part) for cut in cuts for part in conjuncts(cut.root)}
    return {"selection": selection | {"cuts": " and ".join(sorted(parts))}, "model": model}


def load_spectrum(source: PathLike | Mapping[str, Any]) -> Spectrum:
    """Open a spectrum.

    Parameters
    ----------
    source
        A JSON file or a dict, with at least `edges`, `values` and `covariance.total`. The output of
        `plot spectrum --json` will do too, if it has one curve.

    Returns
    -------
    Spectrum
        What `total` holds beyond the sum of the other matrices is the source `other`.

    Raises
    ------
    InputError
        If the file cannot be read, has a newer format, or its numbers do not fit together.
    """
    name = "the spectrum" if isinstance(source, Mapping) else os.fspath(source)
    document = source if isinstance(source, Mapping) else _read(name)
    if not isinstance(document, Mapping) or "format" in document:
        check_format(document, name, "spectrum", FORMAT_VERSION)
    if isinstance(curves := document.get("curves"), dict) and "values" not in document:
        if len(curves) != 1:
            raise InputError(f"{name}: has {len(curves)} curves. Give a file with one spectrum")
        [document] = curves.values()
    try:
        return SpectrumData.model_validate(document).spectrum()
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{name}: is no valid spectrum: {cause}") from None


def as_spectrum(given: SpectrumLike) -> Spectrum:
    return given if isinstance(given, Spectrum) else load_spectrum(given)


def document_of(given: Any) -> Mapping[str, Any]:
    """Empty if it is no JSON object. The function that loads it then says what is wrong."""
    if isinstance(given, str | os.PathLike):
        try:
            given = _read(os.fspath(given))
        except InputError:
            return {}
    return given if isinstance(given, Mapping) else {}


def _read(name: str) -> Any:
    try:
        with Path(name).open("rb") as file:
            return json.loads(file.read(MAX_FILE_BYTES))
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: is no spectrum, since it is not valid JSON ({error})") from None
