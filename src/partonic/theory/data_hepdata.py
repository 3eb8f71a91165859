"""Reads one table of HEPData: a YAML file, or a part of a whole submission."""

import logging
import math
import re
import tarfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from partonic.analysis.variations import TOTAL_ERROR
from partonic.errors import InputError, how_to_install
from partonic.numeric import Floats
from partonic.theory.data_points import DataPoints, chosen, number, one_shift
from partonic.write.documents import MAX_FILE_BYTES

log = logging.getLogger(__name__)

SUBMISSION = "submission.yaml"
_OF_MATRIX = re.compile("(covariance|correlation) matri", re.IGNORECASE)

type Document = Mapping[str, Any]
type Opener = Callable[[str], bytes]


def read_hepdata(path: Path, selector: str | None, column: int | str | None) -> DataPoints:
    """It raises `ValueError`, `TypeError`, `AttributeError` or `LookupError` for a damaged file."""
    is_table = path.suffix.lower() in (".yaml", ".yml") and path.name != SUBMISSION
    opener = _in_folder(path.parent) if is_table or path.name == SUBMISSION else _in_archive(path)
    entries: list[Document] = []
    if not is_table or path.with_name(SUBMISSION).is_file():
        entries = [item for item in _documents(opener(SUBMISSION)) if "data_file" in item]
    if is_table:  # a file has one table, so that FILE:2 can only mean a column
        column = selector if column is None else column
        found = (item for item in entries if item["data_file"] == path.name)
        entry: Document = next(found, {"data_file": path.name})
    else:
        tables = [item for item in entries if not _is_matrix(item)]
        names = [str(item["name"]) for item in tables]
        entry = tables[chosen(names, selector, "table", f"Name it as {path.name}:NAME")]
    points = _points(_table(opener, entry), column)
    keywords = {item["name"]: item["values"] for item in entry.get("keywords") or ()}
    energies = [item for item in keywords.get("cmenergies", ()) if isinstance(item, int | float)]
    following = entries[entries.index(entry) + 1 :] if entry in entries else []
    covariances = _covariances(opener, following, len(points.values))
    if not covariances and any(map(_is_matrix, entries)):
        log.warning(
            f"{path}: its submission has covariances or correlations in a layout that is not read. "
            "To use them, write the data as a spectrum's JSON file"
        )
    return replace(
        points,
        errors={} if covariances else points.errors,
        covariances=covariances,
        description=str(entry.get("description", "")),
        energies=points.energies or tuple(energies),
    )


def _is_matrix(entry: Document) -> bool:
    is_named = "covariance" in str(entry.get("name", "")).lower()
    return is_named or bool(_OF_MATRIX.search(str(entry.get("description", ""))[:60]))


def _in_folder(folder: Path) -> Opener:
    def opened(name: str) -> bytes:
        with (folder / Path(name).name).open("rb") as file:
            return file.read(MAX_FILE_BYTES)

    return opened


def _in_archive(path: Path) -> Opener:
    def opened(name: str) -> bytes:
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    is_wanted = member.isfile() and PurePosixPath(member.name).name == name
                    if is_wanted and (file := archive.extractfile(member)):
                        return file.read(MAX_FILE_BYTES)
        except tarfile.TarError, EOFError, zlib.error:
            raise ValueError("it is no whole tar archive") from None
        raise ValueError(f"it has no {name}")

    return opened


def _documents(text: bytes) -> list[Document]:
    if not find_spec("yaml"):
        raise InputError(f"reading HEPData's YAML needs pyyaml. Run {how_to_install('hepdata')}")
    import yaml

    try:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        return [item for item in yaml.load_all(text, loader) if isinstance(item, Mapping)]
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _table(opener: Opener, entry: Document) -> Document:
    tables = [
        item for item in _documents(opener(entry["data_file"])) if "dependent_variables" in item
    ]
    if len(tables) != 1:
        raise ValueError(f"expected one list of dependent_variables, not {len(tables)}")
    return tables[0]


def _qualifiers(column: Document) -> dict[str, Document]:
    return {str(item["name"]): item for item in column.get("qualifiers") or ()}


def _title(column: Document) -> str:
    values = (str(item["value"]) for item in _qualifiers(column).values())
    return ", ".join([str(column["header"]["name"]), *values])


def _points(table: Document, wanted: int | str | None) -> DataPoints:
    columns, variables = table["dependent_variables"], table["independent_variables"]
    column = columns[
        chosen(list(map(_title, columns)), wanted, "column", "Choose it with --column")
    ]
    values = np.array([number(row["value"]) for row in column["values"]])
    if not variables or any(len(item["values"]) != len(values) for item in variables):
        raise ValueError("expected a bin for each value")
    keys = ("low", "high", "value")
    cells = [
        [[number(row.get(key)) for key in keys] for row in item["values"]] for item in variables
    ]
    by_point = np.array(cells).swapaxes(0, 1)
    energy = _qualifiers(column).get("SQRT(S)", {})
    is_known = isinstance(energy.get("value"), int | float)
    is_known &= str(energy.get("units")).lower() == "gev"
    return DataPoints(
        by_point[..., :2],
        values,
        _errors(column["values"], values),
        places=by_point[:, 0, 2],
        heading=str(column["header"]["name"]),
        unit=str(column["header"].get("units") or ""),
        variables=tuple(str(item["header"]["name"]) for item in variables),
        energies=(energy["value"],) if is_known else (),
    )


def _errors(rows: list[Document], values: Floats) -> dict[str, Floats]:
    errors: dict[str, Floats] = {}
    for at, (row, value) in enumerate(zip(rows, values, strict=True)):
        labels: list[str] = []
        for item in row.get("errors") or ():
            labels.append(label := str(item.get("label") or "error"))
            if "asymerror" in item:
                both = (_size(item["asymerror"].get(side), value) for side in ("minus", "plus"))
                shift = float(one_shift(*both))
            else:
                shift = _size(item["symerror"], value)
            name = label if labels.count(label) == 1 else f"{label} {labels.count(label)}"
            errors.setdefault(name, np.zeros(len(rows)))[at] = 0 if math.isnan(shift) else shift
    return errors


def _size(error: Any, value: float) -> float:
    if isinstance(error, str) and error.rstrip().endswith("%"):
        return number(error.rstrip()[:-1]) * abs(value) / 100
    return number(error)


def _covariances(opener: Opener, following: list[Document], size: int) -> dict[str, Floats]:
    """As `export` writes them, right behind the table of the values."""
    found = {}
    for entry in following:
        if not _is_matrix(entry):
            break
        column = _table(opener, entry)["dependent_variables"][0]
        source = _qualifiers(column).get("Source")
        if not (source and str(column["header"]["name"]).startswith("Covariance of")):
            break
        elements = np.array([number(row["value"]) for row in column["values"]])
        found[str(source["value"])] = np.nan_to_num(elements.reshape(size, size))
    return {name: item for name, item in found.items() if name != TOTAL_ERROR} or found
