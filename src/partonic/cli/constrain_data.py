"""DATA with options of its own, as in `table.yaml,column=2,normalisation-error=0.1`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from typer import BadParameter

from partonic.cli.figures_options import parse_numbers
from partonic.cli.theory_options import parse_correlation


def _yes_or_no(text: str) -> bool:
    return bool(["no", "yes"].index(text))


def _two_numbers(text: str) -> tuple[float, float]:
    lower, upper = map(float, text.split(","))
    return lower, upper


READERS: dict[str, Callable[[str], Any]] = {
    "column": str,
    "quantity": str,
    "unit": str,
    "factor": float,
    "rapidity-width": float,
    "at-centres": _yes_or_no,
    "full-circle": _yes_or_no,
    "correlation": parse_correlation,
    "normalisation-error": float,
    "range": _two_numbers,
    "leave-out": lambda text: tuple(parse_numbers(text, int)),
    "shape": _yes_or_no,
    "check": _yes_or_no,
}
_NEXT_KEY = re.compile(rf",(?=(?:{'|'.join(READERS)})=)")


def split_data(text: str) -> tuple[str, dict[str, Any]]:
    """The file, and the keywords of `Data`."""
    if Path(text).is_file():
        return text, {}
    source, *entries = _NEXT_KEY.split(text)
    for part in (item for item in (source, *entries) if not item.startswith("correlation=")):
        if (unknown := re.search(r",([\w-]+)=[^/]*$", part)) is not None:
            from partonic.errors import nearest  # --help must not wait for pydantic

            key = unknown[1]
            raise BadParameter(f"{text}: DATA has no option {key!r}. {nearest(key, READERS)}")
    keywords = {}
    for key, _, value in (entry.partition("=") for entry in entries):
        try:
            keywords[key.replace("-", "_")] = READERS[key](value)
        except ValueError:
            raise BadParameter(
                f"{text}: {key} cannot be {value!r}. Write it like factor=2, range=0.2,0.8 or "
                "shape=yes"
            ) from None
    return source, keywords
