"""A set with its error members, and the rule by which they give its uncertainty."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from partonic.analysis.variations import Group, Rule
from partonic.errors import InputError
from partonic.sets.densities import Density
from partonic.sets.error_types import (
    CHOICES,
    ONE_SIGMA,
    ErrorType,
    declared_errors,
    parameter_members,
    stated_errors,
)
from partonic.sets.lhapdf import find_member, member_files, read_member, set_keys, split_member
from partonic.sets.members import aligned, contradiction

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Ensemble:
    name: str
    central: Density
    """The member that was asked for, 0 by default."""
    members: tuple[Density, ...] = ()
    """The error members. There are none for KKP, for `SET/3` and for a set of one member."""
    combine: Rule | None = None
    confidence: float | None = None
    """In percent, for a Hessian set whose members are not at one standard deviation."""
    info: Mapping[str, Any] = field(default_factory=dict)
    """The set's info file."""

    def group(self, name: str) -> Group | None:
        """The members as a variation of that name."""
        if not self.members or not self.combine:
            return None
        size = len(self.members)
        return Group(name=name, combine=self.combine, size=size, confidence=self.confidence)


def load_ensemble(name: str, errors: str | None = None, *, option: str = "errors") -> Ensemble:
    """Load `SET` with its error members, or `SET/MEMBER` alone.

    `errors` is the user's word on the error type, and `option` is how messages call it.
    """
    stated = None if errors is None else stated_errors(errors, option)
    path = find_member(name)
    info, files = set_keys(path), member_files(path)
    set_name, number = split_member(name)
    alone = Ensemble(name, read_member(name, path, info), info=info)
    if number is None and alone.central.header.get("PdfType") == "replica":
        log.warning(
            "%s: member 0 is labelled a replica, and so may not be the mean of the fit. It still "
            "gives the central value",
            name,
        )
    if stated and not stated.combine:
        files = files if number else {}
    elif stated and (number is not None or len(files) == 1):
        raise InputError(f"{name}: is a single member, and so has no errors. Leave out {option}")
    elif number is None:
        return _with_members(alone, files, stated, option)
    if not number or 0 not in files:
        return alone
    # A few others show whether this member's flavours are swapped.
    first, *others = (read_member(set_name, files[k], info) for k in list(files)[:5])
    return replace(alone, central=aligned(first, [alone.central, *others[:4]])[0])


def _with_members(
    alone: Ensemble, files: dict[int, Path], stated: ErrorType | None, option: str
) -> Ensemble:
    name, info = alone.name, alone.info
    declared = declared_errors(info)
    rule = (stated or declared).combine
    cure = f"Say what holds with {option}: {CHOICES}"
    numbers = _error_numbers(alone, files, rule, option)
    if not numbers:
        return alone
    claim = f"its ErrorType is {info['ErrorType']!r}" if "ErrorType" in info else ""
    if not rule:
        raise InputError(
            f"{name}: has {len(numbers)} error members, but {claim or 'no ErrorType'}. {cure}"
        )
    if (rule == "hessian" and len(numbers) % 2) or (rule == "replicas" and len(numbers) < 2):
        needed = "come in pairs" if rule == "hessian" else "are at least two"
        raise InputError(
            f"{name}: the error members of a set of the type {rule} {needed}, but it has "
            f"{len(numbers)}. {cure}"
        )
    members = aligned(alone.central, [read_member(f"{name}/{k}", files[k], info) for k in numbers])
    if doubt := contradiction(rule, alone.central, members):
        if not stated:
            raise InputError(f"{name}: {claim}, but {doubt}. {cure}")
        log.warning("%s: is read as %s, as you asked, although %s", name, rule, doubt)
    confidence = (stated and stated.confidence) or declared.confidence
    if rule != "replicas" and not confidence and rule != declared.combine:
        log.warning(
            "%s: states no confidence level, so its members are taken as one standard deviation. "
            "For another level, give %s as in %s@90",
            name,
            option,
            rule,
        )
    if rule == "replicas" or (confidence and abs(confidence - ONE_SIGMA) < 0.01):
        confidence = None
    return replace(alone, members=tuple(members), combine=rule, confidence=confidence)


def _error_numbers(
    alone: Ensemble, files: dict[int, Path], rule: Rule | None, option: str
) -> list[int]:
    """The error members that have a file. Only replicas can do with a part of them."""
    name, size = alone.name, alone.info.get("NumMembers")
    if not isinstance(size, int):
        size = max(files) + 1
    if max(files) >= size:
        log.warning("%s: its NumMembers is %d, so the files beyond that are left out", name, size)
    expected = range(1, size - parameter_members(alone.info))
    numbers = [number for number in files if number in expected]
    if len(numbers) < len(expected):
        found = f"{name}: has the files of {len(numbers)} of its {len(expected)} error members"
        if numbers and rule != "replicas":
            raise InputError(
                f"{found}, so its uncertainty would be too small. Fetch it again, or give "
                f"{option} as none for the central member alone"
            )
        log.warning("%s, so its uncertainty %s", found, "is rougher" if numbers else "is left out")
    return numbers
