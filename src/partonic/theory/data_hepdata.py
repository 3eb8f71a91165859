"""Reads one table of HEPData: a YAML file, or a part of a whole submission."""

import logging
import math
import re
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from partonic.analysis.variations import TOTAL_ERROR
from partonic.errors import InputError, how_to_install
from partonic.numeric import Floats
from partonic.theory.data_points import DataPoints, chosen, number, one_shift
from partonic.theory.data_reactions import collisions_in
from partonic.write.documents import MAX_FILE_BYTES

log = logging.getLogger(__name__)

SUBMISSION = "submission.yaml"
_OF_MATRIX = re.compile("(covariance|correlation) matri", re.IGNORECASE)
_ROOT_S = r"(?:sqrt|√)\W*s(?![a-z])|(?:sqrt|√)\W*snn"
_NUMBER = r"\d+\.?\d*(?:e[-+]?\d+)?"
_IN_GEV = {"mev": 1e-3, "gev": 1.0, "tev": 1e3}

type Document = Mapping[str, Any]
type Opener = Callable[[str], bytes]


def read_hepdata(path: Path, selector: str | None, column: int | str | None) -> DataPoints:
    """It raises `ValueError`, `TypeError`, `AttributeError` or `LookupError` for a damaged file."""
    is_table = path.suffix.lower() in (".yaml", ".yml") and path.name != SUBMISSION
    opener = _in_folder(path.parent) if is_table or path.name == SUBMISSION else _in_archive(path)
    entries: list[Document] = []
    if not is_table or path.with_name(SUBMISSION).is_file():
        entries = [item for item in _documents(opener(SUBMISSION)) if "data_file" in item]
    matrices = [item for item in entries if _is_matrix(opener, item)]
    if is_table:  # a file has one table, so that FILE:2 can only mean a column
        if selector is not None and column is not None:
            raise InputError(f"has one table, so :{selector} names a column. Leave out --column")
        column = selector if column is None else column
        found = (item for item in entries if item["data_file"] == path.name)
        entry: Document = next(found, {"data_file": path.name})
    else:
        tables = [item for item in entries if item not in matrices]
        names = [str(item["name"]) for item in tables]
        entry = tables[chosen(names, selector, "table", f"Name it as {path.name}:NAME")]
    points = _points(_table(opener, entry), column)
    keywords = {item["name"]: item["values"] for item in entry.get("keywords") or ()}
    energies = [found for item in keywords.get("cmenergies", ()) for found in _in_gev(str(item))]
    following = entries[entries.index(entry) + 1 :] if entry in entries else []
    covariances = _covariances(
        opener, takewhile(matrices.__contains__, following), len(points.values)
    )
    if not covariances and matrices:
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
        collisions=points.collisions or collisions_in(map(str, keywords.get("reactions", ()))),
    )


def _is_matrix(opener: Opener, entry: Document) -> bool:
    """A matrix has no errors, and runs over the same bins twice."""
    try:
        if b"symerror" in opener(entry["data_file"]):  # most tables need not be parsed
            return False
        table = _table(opener, entry)
        cells = [set(map(str, item["values"])) for item in table["independent_variables"]]
        columns = table["dependent_variables"]
    except OSError, ValueError, TypeError, LookupError:  # only its words are left to go by
        is_named = "covariance" in str(entry.get("name", "")).lower()
        return is_named or bool(_OF_MATRIX.search(str(entry.get("description", ""))[:60]))
    if len(cells) == 1:
        return len(columns) == len(cells[0]) > 1
    return bool(cells) and all(cells.count(item) > 1 for item in cells)


def _in_gev(text: str, unit: str = "") -> list[float]:
    """The numbers in a text such as `0.2 TeV`. HEPData's own unit is GeV."""
    found = re.search("[mgt]ev", f"{text} {unit}".lower())
    factor = _IN_GEV[found[0] if found else "gev"]
    return [factor * float(item) for item in re.findall(_NUMBER, text.lower())]


def _energies(column: Document) -> Iterator[float]:
    """From a qualifier that is named √s, or has an equation for it in its text."""
    for name, item in _qualifiers(column).items():
        text, unit = str(item.get("value")).lower(), f"{item.get('units')} {name}"
        if re.match(rf"\W*(?:{_ROOT_S})[^=]*$", name.lower()):
            yield from _in_gev(text, unit)
        elif found := re.search(rf"(?:{_ROOT_S})[^=,]*=\W*({_NUMBER}\W*[mgt]ev)", text):
            yield from _in_gev(found[1])


def _in_folder(folder: Path) -> Opener:
    def opened(name: str) -> bytes:
        with (folder / Path(name).name).open("rb") as file:
            return file.read(MAX_FILE_BYTES)

    return opened


def _in_archive(path: Path) -> Opener:
    files: dict[str, bytes] = {}
    room = MAX_FILE_BYTES
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if (
                    member.isfile()
                    and member.size <= room
                    and (file := archive.extractfile(member))
                ):
                    files.setdefault(PurePosixPath(member.name).name, file.read())
                    room -= member.size
    except tarfile.TarError, EOFError, zlib.error:
        raise ValueError("it is no whole tar archive") from None

    def opened(name: str) -> bytes:
        if name not in files:
            raise ValueError(f"it has no {name}")
        return files[name]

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


def _labels(column: Document) -> list[str]:
    values = (str(item["value"]) for item in _qualifiers(column).values())
    return [str(column["header"]["name"]), *values]


def _points(table: Document, wanted: int | str | None) -> DataPoints:
    columns, variables = table["dependent_variables"], table["independent_variables"]
    titles = [", ".join(_labels(item)) for item in columns]
    column = columns[chosen(titles, wanted, "column", "Choose it with --column")]
    values = np.array([number(row["value"]) for row in column["values"]])
    if not variables or any(len(item["values"]) != len(values) for item in variables):
        raise ValueError("expected a bin for each value")
    keys = ("low", "high", "value")
    cells = [
        [[number(row.get(key)) for key in keys] for row in item["values"]] for item in variables
    ]
    by_point = np.array(cells).swapaxes(0, 1)
    return DataPoints(
        by_point[..., :2],
        values,
        _errors(column["values"], values),
        places=by_point[:, 0, 2],
        heading=str(column["header"]["name"]),
        unit=str(column["header"].get("units") or ""),
        variables=tuple(str(item["header"]["name"]) for item in variables),
        energies=tuple(_energies(column)),
        collisions=collisions_in(_labels(column)),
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


def _covariances(opener: Opener, following: Iterable[Document], size: int) -> dict[str, Floats]:
    """As `export` writes them, right behind the table of the values."""
    found = {}
    for entry in following:
        column = _table(opener, entry)["dependent_variables"][0]
        source = _qualifiers(column).get("Source")
        if not (source and str(column["header"]["name"]).startswith("Covariance of")):
            break
        elements = np.array([number(row["value"]) for row in column["values"]])
        found[str(source["value"])] = np.nan_to_num(elements.reshape(size, size))
    return {name: item for name, item in found.items() if name != TOTAL_ERROR} or found
