"""Writes tables with hepdata_lib, has them validated, and packs them into one archive."""

import gzip
import math
import re
import tarfile
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from partonic.errors import InputError
from partonic.export.hepdata_tables import UNDEFINED, TableColumn, TableContents
from partonic.version import __version__

with warnings.catch_warnings(action="ignore"):  # the validator uses an old part of jsonschema
    import yaml
    from hepdata_lib import Submission, Table, Uncertainty, Variable
    from hepdata_validator.full_submission_validator import FullSubmissionValidator

DIGITS = 17
"""All of a double. The library's 5 would merge close edges, and can make a variance negative."""
MAX_NAME_LENGTH = 64
MAX_LISTED_FAULTS = 5


def write_submission(
    tables: Iterable[TableContents], archive: Path, *, title: str, description: str
) -> list[dict[str, str]]:
    """It returns each table's name, quantity and unit.

    `Submission.create_files` is of no use, since it writes into the working directory and prints.
    """
    listed: list[dict[str, str]] = []
    with tempfile.TemporaryDirectory(prefix="partonic-") as name:
        folder = Path(name)
        comment = _text(_joined(title, description, f"Written by partonic {__version__}."))
        opening = {"comment": comment, "additional_resources": Submission().additional_resources}
        (folder / "submission.yaml").write_text(yaml.safe_dump(opening), encoding="ascii")
        for contents in tables:
            table = _table(contents, _name(contents, title, [item["name"] for item in listed]))
            label = contents.curve.label and f"Curve: {contents.curve.label}"
            table.description = _text(_joined(title, description, label, contents.description))
            table.write_yaml(name)
            quantity, unit = map(_text, contents.values.header)
            listed.append({"name": table.name, "quantity": quantity, "unit": unit})
        _validate(folder)
        _pack(folder, archive)
    return listed


def _name(contents: TableContents, title: str, taken: list[str]) -> str:
    """The library makes a file's name of it, in lower case and with underscores for spaces."""
    ending = "" if contents.source is None else f" covariance {_plain(contents.source)[:24]}"
    beginning = _plain(f"{_plain(title) or 'Spectrum'} {contents.curve.label}")
    used = {"submission", *(name.lower() for name in taken)}
    for copy in range(1, len(used) + 2):
        end = ending.rstrip() + f" ({copy})" * (copy > 1)
        name = beginning[: MAX_NAME_LENGTH - len(end)].rstrip() + end
        if name.lower() not in used:
            break
    return name


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[A-Za-z0-9][A-Za-z0-9.+-]*", text))


def _table(contents: TableContents, name: str) -> Any:
    curve, table = contents.curve, Table(name)
    table.location = ""
    values = _variable(contents.values, is_independent=False)
    if curve.reaction:
        table.keywords["reactions"] = [_text(curve.reaction)]
        values.add_qualifier("RE", _text(curve.reaction))
    if curve.sqrt_s is not None:
        table.keywords["cmenergies"] = [float(curve.sqrt_s)]
        values.add_qualifier("SQRT(S)", float(curve.sqrt_s), "GeV")
    if curve.label:
        values.add_qualifier("Curve", _text(curve.label))
    if contents.source is not None:
        values.add_qualifier("Source", _text(contents.source))
    for variable in (*(_variable(item, is_independent=True) for item in contents.bins), values):
        table.add_variable(variable)
    return table


def _variable(column: TableColumn, *, is_independent: bool) -> Any:
    is_binned, numbers = column.numbers.ndim == 2, column.numbers.tolist()
    variable = Variable(
        _text(column.header.name),
        units=_text(column.header.unit),
        values=numbers if is_binned else [x if math.isfinite(x) else UNDEFINED for x in numbers],
        is_independent=is_independent,
        is_binned=is_binned,
        zero_uncertainties_warning=False,  # it leaves such errors out, as the validator demands
    )
    variable.digits = DIGITS
    for label, errors in column.errors.items():
        uncertainty = Uncertainty(_text(label), is_symmetric=errors.ndim == 1)
        uncertainty.values = errors.tolist()
        variable.add_uncertainty(uncertainty)
    return variable


def _joined(*parts: str) -> str:
    stripped = (part.strip() for part in parts if part.strip())
    return " ".join(part if part.endswith((".", "!", "?")) else f"{part}." for part in stripped)


def _text(text: str) -> str:
    """YAML has no way to hold what is not Unicode, such as an argument in another encoding."""
    return text.encode(errors="backslashreplace").decode()


def _validate(folder: Path) -> None:
    validator = FullSubmissionValidator(autoload_remote_schemas=False)
    with warnings.catch_warnings(action="ignore"):  # it leaves closing its files to Python
        if validator.validate(directory=str(folder)):
            return
    faults = [fault.message for each in validator.get_messages().values() for fault in each]
    said = " ".join(faults[:MAX_LISTED_FAULTS]).replace(f"{folder}/", "")
    raise InputError(f"HEPData's validator refuses the tables, so nothing was written: {said}")


def _pack(folder: Path, archive: Path) -> None:
    """Without times and owners, so that the same spectrum gives the same bytes."""
    with (
        archive.open("wb") as file,
        gzip.GzipFile("", "wb", fileobj=file, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as packed,
    ):
        for path in sorted(folder.iterdir()):
            entry = tarfile.TarInfo(path.name)
            entry.size = path.stat().st_size
            with path.open("rb") as contents:
                packed.addfile(entry, contents)
