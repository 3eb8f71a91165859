"""Reads the reference data of Rivet, which are HEPData's tables in the format YODA."""

import gzip
import json
import re
import zlib
from pathlib import Path

import numpy as np

from partonic.errors import InputError
from partonic.theory.data_points import DataPoints, chosen, number, one_shift
from partonic.write.documents import MAX_FILE_BYTES

_BLOCK = re.compile(r"^#?\s*BEGIN (YODA_\w+)[ \t]+(\S+)[ \t]*$(.*?)^#?\s*END \1", re.M | re.S)
_ROW = re.compile(r"^[ \t]*(?:[-+.\d]|nan\b).*[\d\-na][ \t]*$", re.M)


def read_yoda(path: Path, selector: str | None) -> DataPoints:
    """It raises `ValueError` for a damaged file."""
    blocks = _BLOCK.findall(_text(path))
    names = [name.rpartition("/")[2] for _, name, _ in blocks]
    if len(set(names)) < len(names) or "/" in (selector or ""):
        names = [name for _, name, _ in blocks]
    cure = f"Name it as {path.name}:NAME"
    kind, name, body = blocks[chosen(names, selector, "table", cure)]
    rows = [line.split() for line in _ROW.findall(body) if line.strip() != "---"]
    numbers = np.array([[number(cell) for cell in row] for row in rows])
    if kind.startswith("YODA_ESTIMATE1D"):
        return _estimate(body, numbers)
    if kind.startswith("YODA_SCATTER2D"):
        places, left, right, values, below, above = numbers.T[:6]
        bins = np.column_stack([places - np.abs(left), places + np.abs(right)])
        bins[bins[:, 0] == bins[:, 1]] = np.nan
        errors = {"total": one_shift(-np.abs(below), np.abs(above))}
        return DataPoints(bins[:, np.newaxis], values, errors, places=places)
    raise InputError(
        f"its {name} is a {kind}. Only measurements of one variable are read, as Estimate1D or "
        "Scatter2D. Download the table from HEPData as YAML"
    )


def _text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            return "\n".join(file.read(MAX_FILE_BYTES).decode("utf-8-sig", "replace").splitlines())
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(error) from None


def _listed(key: str, body: str) -> list[str]:
    found = re.search(rf"^{re.escape(key)}: *(\[.*\])", body, re.M)
    return list(json.loads(found[1])) if found else []


def _estimate(body: str, numbers: np.ndarray) -> DataPoints:
    edges = np.array(_listed("Edges(A1)", body), dtype=float)
    if len(numbers) != len(edges) + 1:
        raise ValueError("expected a row for each bin and flow bin of a continuous variable")
    values, *shifts = numbers[1:-1].T
    both = zip(_listed("ErrorLabels", body), shifts[0::2], shifts[1::2], strict=True)
    errors = {str(label) or "total": one_shift(down, up) for label, down, up in both}
    return DataPoints(np.column_stack([edges[:-1], edges[1:]])[:, np.newaxis], values, errors)
