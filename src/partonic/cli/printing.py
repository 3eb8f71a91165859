"""The numbers and tables of all reports. Plain text, so that a log keeps every digit."""

import math
from collections.abc import Sequence
from typing import Any

Summary = dict[str, Any]

MAX_LISTED_OUTPUTS = 20


def print_json(summary: Summary) -> None:
    from partonic.write.json_text import json_text  # keeps --help quick

    print(json_text(summary), end="")


def print_input(summary: Summary) -> None:
    print(f"Normalisation: {summary['normalisation']}")
    if summary.get("skipped"):
        print(f"Skipped: {summary['skipped']:,} entries of invalid events")


def print_outputs(summary: Summary) -> None:
    outputs = summary.get("outputs", [])
    for path in outputs[:MAX_LISTED_OUTPUTS]:
        print(f"Wrote {path}")
    if len(outputs) > MAX_LISTED_OUTPUTS:
        print(f"and {len(outputs) - MAX_LISTED_OUTPUTS:,} more files")


def print_table(header: list[str], rows: Sequence[list[str]], text_columns: int = 1) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells))


def weight_text(tally: Summary) -> str:
    if math.isnan(tally["sum_weights"]):
        return "-"
    return measured(tally["sum_weights"], tally["sum_weights_error"])


def measured(value: float, error: float) -> str:
    """The value down to the error's second digit."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return number_text(value)
    decimals = max(1 - math.floor(math.log10(error)), 0)
    if decimals > 8:
        return f"{value:.5g} +- {error:.2g}"
    return f"{value:.{decimals}f} +- {error:.{decimals}f}"


def number_text(value: float | None) -> str:
    return f"{value:.4g}" if value is not None and math.isfinite(value) else "undefined"
