"""How the labelled errors of a published table become covariances, which it does not state."""

import logging
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from partonic.analysis.variations import STATISTICAL
from partonic.errors import InputError, nearest
from partonic.numeric import Floats
from partonic.theory.data_labels import ErrorKind, ErrorMeaning, meaning_of

log = logging.getLogger(__name__)

TYPICAL_ROUNDING, WORST_ROUNDING = 0.03, 0.1
"""By how much rounding lets a total differ from its parts, in the median bin and in any."""
_SIDES = (("lo", "hi"), ("low", "high"), ("down", "up"), ("minus", "plus"), ("-", "+"))


class PublishedError(NamedTuple):
    meaning: ErrorMeaning
    shift: Floats


class AssumedErrors(NamedTuple):
    """Each by source."""

    covariances: Mapping[str, Floats]
    correlations: Mapping[str, float]
    kinds: Mapping[str, ErrorKind]


def is_normalisation(source: str) -> bool:
    return meaning_of(source).kind is ErrorKind.NORMALISATION


def covariances_of(
    name: str, shifts: Mapping[str, Floats], correlations: Mapping[str | None, float]
) -> AssumedErrors:
    """`name` is what warnings call the data."""
    shifts = _with_sides_joined(shifts)
    is_alone = sum(not is_normalisation(label) and item.any() for label, item in shifts.items()) < 2
    errors = {
        label: PublishedError(meaning_of(label, is_alone=bool(is_alone)), shift)
        for label, shift in shifts.items()
    }
    errors = _without_totals(name, errors)
    kinds = {label: error.meaning.kind for label, error in errors.items()}
    assumed = _correlations(name, kinds, correlations)
    present = [label for label, error in errors.items() if error.shift.any()]
    if present and all(assumed[label] == 1 for label in present):
        log.warning(
            f"{name}: has no error that is independent between bins, so the χ² may be far too "
            f"large. If one of {', '.join(present)} is, add --correlation 'LABEL=0'"
        )
    names = {label: label for label in errors}
    if len(found := [label for label in errors if kinds[label] is ErrorKind.STATISTICAL]) == 1:
        names[found[0]] = STATISTICAL
    matrices = {
        names[label]: assumed[label] * np.outer(shift, shift)
        + (1 - assumed[label]) * np.diag(shift**2)
        for label, (_, shift) in errors.items()
    }
    return AssumedErrors(
        matrices,
        {names[label]: value for label, value in assumed.items()},
        {names[label]: kind for label, kind in kinds.items()},
    )


def _correlations(
    name: str, kinds: Mapping[str, ErrorKind], given: Mapping[str | None, float]
) -> dict[str, float]:
    defaults = {ErrorKind.NORMALISATION: 1.0, ErrorKind.CORRELATED: given.get(None, 1.0)}
    assumed = {label: defaults.get(kind, 0.0) for label, kind in kinds.items()}
    if given.get(None) and ErrorKind.CORRELATED not in kinds.values():
        log.warning(
            f"{name}: has no systematic error to which --correlation applies. Name one of "
            f"{', '.join(kinds)}, as in --correlation 'LABEL={given[None]:g}'"
        )
    for pattern, value in given.items():
        if pattern is None:
            continue
        if not (labels := [item for item in kinds if fnmatchcase(item.lower(), pattern.lower())]):
            raise InputError(f"has no error {pattern!r}. {nearest(pattern, kinds)}")
        assumed |= dict.fromkeys(labels, value)
    return assumed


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


def _without_totals(name: str, errors: Mapping[str, PublishedError]) -> dict[str, PublishedError]:
    """A total beside its parts would count them twice, so only what it has beyond them is kept."""
    kept = {label: error for label, error in errors.items() if not _is_bare_sum(label, errors)}
    totals = {label: error.meaning for label, error in kept.items() if error.meaning.sums}
    for label in sorted(totals, key=lambda item: (not totals[item].topic, len(totals[item].sums))):
        meaning, total = kept.pop(label)
        parts = _parts(name, label, PublishedError(meaning, total), kept)
        if not parts:
            if meaning.topic and any(item.meaning.kind in meaning.sums for item in kept.values()):
                log.warning(f"{name}: its error {label!r} is taken to hold none of the others")
            kept[label] = PublishedError(ErrorMeaning(meaning.kind, topic=meaning.topic), total)
            continue
        summed = _in_quadrature(parts)
        if short := np.count_nonzero((total != 0) & (abs(total) < (1 - WORST_ROUNDING) * summed)):
            log.warning(
                f"{name}: its error {label!r} is smaller than its parts in {short} of the bins. "
                "The parts are used. If it does not sum them, give it another label in the file"
            )
        kind = meaning.kind
        if kind is ErrorKind.UNSPECIFIED and not all(p.meaning.kind.is_systematic for p in parts):
            kind = ErrorKind.CORRELATED
        rest = np.sqrt((total**2 - summed**2).clip(0))
        if (rest > 1e-6 * summed).any():
            kept[f"rest of the {label}"] = PublishedError(ErrorMeaning(kind), rest)
    return kept


def _parts(
    name: str, label: str, total: PublishedError, others: Mapping[str, PublishedError]
) -> list[PublishedError]:
    meaning = total.meaning
    # A total that is still to come is at least as wide, and so no part.
    listed = [item for item in others.values() if not item.meaning.sums]
    listed = [item for item in listed if meaning.topic <= item.meaning.topic]
    parts = [item for item in listed if item.meaning.kind in meaning.sums]
    common = [item for item in listed if item.meaning.kind is ErrorKind.NORMALISATION]
    if meaning.kind not in (ErrorKind.UNSPECIFIED, ErrorKind.CORRELATED) or not common:
        return parts
    is_in = meaning.with_normalisation
    if is_in is None:
        excess, without = (_excess(total, items) for items in (parts + common, parts))
        if parts and min(abs(excess), abs(without)) < TYPICAL_ROUNDING:
            is_in = abs(excess) < abs(without)
        else:
            is_in = meaning.kind is ErrorKind.UNSPECIFIED and excess > 0
            log.warning(
                f"{name}: its error {label!r} is taken to {'include' if is_in else 'leave out'} "
                f"that of the normalisation. If not, add '({'excl' if is_in else 'incl'}. lumi)' "
                "to its label in the file"
            )
    return parts + common * is_in


def _is_bare_sum(label: str, errors: Mapping[str, PublishedError]) -> bool:
    """A plain `sys` beside named causes is their total if the numbers show it."""
    meaning = errors[label].meaning
    parts = [e for e in errors.values() if e.meaning.topic and e.meaning.kind.is_systematic]
    is_bare = meaning == ErrorMeaning(ErrorKind.CORRELATED)
    return is_bare and len(parts) > 1 and abs(_excess(errors[label], parts)) < TYPICAL_ROUNDING


def _in_quadrature(errors: Iterable[PublishedError]) -> Floats:
    return np.asarray(np.sqrt(sum(error.shift**2 for error in errors)))


def _excess(total: PublishedError, parts: Iterable[PublishedError]) -> float:
    """The share of a total that its parts leave over, in the median bin."""
    sizes = np.abs(total.shift)
    left = (sizes - _in_quadrature(parts))[sizes > 0] / sizes[sizes > 0]
    return float(np.median(left)) if len(left) else 0.0
