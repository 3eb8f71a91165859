"""Results as standard JSON."""

from typing import Any

from pydantic_core import to_json


def json_text(summary: dict[str, Any]) -> str:
    """An undefined number becomes null, since JSON has no NaN."""
    return to_json(summary, indent=2, inf_nan_mode="null").decode() + "\n"
