"""How the labelled errors of a published table become covariances, which it does not state."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

import numpy as np

from partonic.analysis.variations import STATISTICAL
from partonic.errors import InputError, nearest
from partonic.numeric import Floats

REST = "rest of the total"
_STATISTICAL = re.compile(r"(?<![a-z])stat")
_INDEPENDENT = re.compile(rf"{_STATISTICAL.pattern}|uncor|^(tot|total|error( \d+)?)$")
_TOTAL = re.compile(r"(?<![a-z])tot(al)?(?![a-z])")
_NORMALISATION = re.compile(r"lumi|(?<![a-z])norm")
_SIDES = (("lo", "hi"), ("low", "high"), ("down", "up"), ("minus", "plus"), ("-", "+"))


def is_normalisation(source: str) -> bool:
    return bool(_NORMALISATION.search(source.lower()))


def is_independent(source: str) -> bool:
    return bool(_INDEPENDENT.search(source.lower()))


def covariances_of(
    errors: Mapping[str, Floats], correlations: Mapping[str | None, float]
) -> tuple[dict[str, Floats], dict[str, float]]:
    """By source: its covariance, and the correlation between bins that was assumed."""
    errors = _without_totals(_with_sides_joined(errors))
    assumed = {
        label: 0.0 if is_independent(label) else correlations.get(None, 1.0) for label in errors
    }
    # A luminosity is common to all bins whatever the other errors do.
    assumed |= {label: 1.0 for label in errors if is_normalisation(label)}
    for pattern, value in correlations.items():
        if pattern is None:
            continue
        if not (labels := [item for item in errors if fnmatchcase(item.lower(), pattern.lower())]):
            raise InputError(f"has no error {pattern!r}. {nearest(pattern, errors)}")
        assumed |= dict.fromkeys(labels, value)
    names = {label: label for label in errors}
    if len(found := [label for label in errors if label.lower().startswith("stat")]) == 1:
        names[found[0]] = STATISTICAL
    matrices = {
        names[label]: assumed[label] * np.outer(shift, shift)
        + (1 - assumed[label]) * np.diag(shift**2)
        for label, shift in errors.items()
    }
    return matrices, {names[label]: value for label, value in assumed.items()}


def _with_sides_joined(errors: Mapping[str, Floats]) -> dict[str, Floats]:
    """Some tables give the two sides of one error as two symmetric ones, such as syserrlo."""
    joined = dict(errors)
    labels = {label.lower(): label for label in errors}
    for lower, label in labels.items():
        for below, above in _SIDES:
            stem = lower.removesuffix(below)
            name = label[: len(stem)].rstrip(" ,_")
            if stem != lower and (other := labels.get(stem + above)) and name not in joined:
                joined[name or "sys"] = (np.abs(joined.pop(label)) + np.abs(joined.pop(other))) / 2
    return joined


def _without_totals(errors: Mapping[str, Floats]) -> dict[str, Floats]:
    """A total beside its parts would count them twice, so only what it has beyond them is kept."""
    kept = dict(errors)
    totals = [label for label in errors if _TOTAL.search(label.lower())]
    for label in sorted(totals, key=lambda label: "sys" not in label.lower()):
        kind = _TOTAL.sub("", label.lower())
        if re.search("stat|cor", kind) and "sys" not in kind:
            continue
        parts = [
            shift
            for other, shift in kept.items()
            if other != label and not ("sys" in kind and _STATISTICAL.search(other.lower()))
        ]
        if parts and not re.search("cor", kind):
            rest = kept.pop(label) ** 2 - np.square(parts).sum(axis=0)
            kept[REST] = np.hypot(kept.get(REST, 0.0), np.sqrt(rest.clip(0)))
    return kept
