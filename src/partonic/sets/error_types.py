"""How a set's members combine, as its info file or the user states it."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from partonic.analysis.variations import Rule
from partonic.errors import InputError

LHAPDF_RULES: dict[str, Rule] = {
    "replicas": "replicas",
    "hessian": "hessian",
    "symmhessian": "symmetric-hessian",
}
ONE_SIGMA = 100 * math.erf(math.sqrt(0.5))
CHOICES = (
    "replicas, hessian, symmetric-hessian, or none for the central member alone. A Hessian set "
    "at 90% confidence is hessian@90"
)


class ErrorType(NamedTuple):
    combine: Rule | None
    confidence: float | None = None
    """In percent, if it was stated."""


def stated_errors(words: str, option: str) -> ErrorType:
    """From words such as `replicas` or `hessian@90`."""
    word, has_level, level = re.sub(r"[\s_]", "-", words.strip().lower()).partition("@")
    rule = (LHAPDF_RULES | {rule: rule for rule in LHAPDF_RULES.values()}).get(word)
    confidence = _percentage(level.removesuffix("%"))
    if not (rule or word == "none") or (has_level and not ("hessian" in word and confidence)):
        raise InputError(f"{option} cannot be {words!r}. Give {CHOICES}")
    return ErrorType(rule, confidence)


def declared_errors(info: Mapping[str, Any]) -> ErrorType:
    """What the info file says. Its rule is None if that is nothing known."""
    core = str(info.get("ErrorType", "")).partition("+")[0]
    return ErrorType(
        LHAPDF_RULES.get(core.strip().lower()), _percentage(info.get("ErrorConfLevel"))
    )


def parameter_members(info: Mapping[str, Any]) -> int:
    """How many members at the end vary a parameter: two in `hessian+as`, and one for `+$as`."""
    parts = re.split(r"[+*]", str(info.get("ErrorType", "")))[1:]
    return sum(1 if part.strip().startswith("$") else 2 for part in parts)


def _percentage(value: Any) -> float | None:
    """Below 1 it would be a fraction, and LHAPDF writes -1 for none."""
    try:
        return float(value) if 1 < float(value) < 100 else None
    except TypeError, ValueError:
        return None
