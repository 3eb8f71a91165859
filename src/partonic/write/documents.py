"""Models and responses: one JSON document, with a format, its version and a checksum."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from partonic.errors import InputError, explain
from partonic.events.provenance import check_format
from partonic.write.outputs import PathLike

MAX_FILE_BYTES = 256_000_000


def write_document(contents: BaseModel, path: Path) -> None:
    document = contents.model_dump(mode="json")
    document["sha256"] = _checksum(document)
    text = json.dumps(document, indent=1) + "\n"
    if len(text) > MAX_FILE_BYTES:
        raise InputError(
            f"the file needs {len(text):,} bytes, above the limit of {MAX_FILE_BYTES:,}"
        )
    path.write_text(text, encoding="utf-8")


def _checksum(document: dict[str, Any]) -> str:
    # Keys stay unsorted: the order of the observables is part of the model.
    return hashlib.sha256(json.dumps(document, separators=(",", ":")).encode()).hexdigest()


@contextmanager
def read_document(
    path: PathLike, kind: str, newest: int, command: str, noun: str = "model"
) -> Iterator[dict[str, Any]]:
    """The document that `command` wrote. Whatever fails within is reported as damage to it."""
    name, cure = os.fspath(path), f"{command.capitalize()} it again"
    try:
        with Path(name).open("rb") as file:
            document = json.loads(file.read(MAX_FILE_BYTES))
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path") from None
    except ValueError, RecursionError:
        raise InputError(
            f"{name}: is not a {noun} file, or is damaged. Give a file that 'partonic {command}' "
            "wrote"
        ) from None
    check_format(document, name, kind, newest)
    if document.pop("sha256", None) != _checksum(document):
        raise InputError(f"{name}: the {noun} is damaged or edited: its checksum fails. {cure}")
    try:
        yield document
    except (ValueError, TypeError, LookupError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{name}: the {noun} is damaged ({cause}). {cure}") from None
