"""Guesses which of a table's objects are the particle list, the photons and the hadrons."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.analysis.mapping import CARTESIAN, PARTICLE, POLAR
from partonic.read.checks.suitability import is_parton
from partonic.read.formats.format import Format
from partonic.read.guessing.glimpse import Glimpse, are_whole, flat
from partonic.read.mapping.members import is_hidden, members_of, owners

PHOTON = 22
MESONS = ((-211, 211), (111,), (-321, 321))
"""The ids of the hadrons that an analysis is written for, by preference. Others may be a beam's
remnant or a new particle."""

# For each role, from the surest pattern to the loosest. Each must match a whole name.
_ROLES = {
    PARTICLE: ("(mc)?particles?", "mc|gen|truth|true", ".*(part|mc|gen|truth|pfcand).*"),
    "photon": ("photons?", "(ph|pho|phot|gam|gamma|g)(_?p4)?", ".*(photon|gamma).*"),
    "hadron": (
        "hadrons?|pions?|tracks?",
        "(pi|had|h|trk)(_?p4)?",
        "(?!.*(tau|muon|electron|jet|vert)).*(hadron(?!ic)|pion|track|trk).*",
    ),
}
_FIELD = r"(?P<field>pt|eta|phi|p[xyz]|pdg_?id|pdg|pid)"
_RUN_TOGETHER = (rf"(?P<owner>\w*?[a-z0-9]){_FIELD}", rf"{_FIELD}_?(?P<owner>\w+)")
_IDS = r"(?!.*(mother|parent))(.*pdg_?(id|code)?|(.*_|true|truth|mc|gen)?pid)"
_MAYBE_IDS = r"id|kf|code|type|species"
_STATUS = r"(?!.*(mother|parent)).*(status.*|stat(_?code)?|isthep|is_?(final|stable).*)"
_PLAIN_STATUS = r"(.*[_./])?(gen|generator)?_?status"


@dataclass(frozen=True)
class Candidate:
    """An object or collection with a momentum."""

    glimpse: Glimpse
    name: str
    members: dict[str, str]
    is_prefixed: bool = True
    """Whether its name alone maps it."""

    @property
    def transverse(self) -> list[str]:
        return [
            self.members[field] for field in (("pt",) if "pt" in self.members else ("px", "py"))
        ]

    @property
    def shown(self) -> str:
        return self.name if self.is_prefixed else self.transverse[0]

    @cached_property
    def is_list(self) -> bool:
        return bool(self.glimpse.read(self.transverse)[0].ndim > 1)

    @property
    def is_momentum(self) -> bool:
        """Not so the counters that uproot writes for each list: nJet_pt, nJet_eta and nJet_phi."""
        first = self.glimpse.numbers(self.transverse[0])
        if first is None or first.ndim > 1 or flat(first).dtype.kind == "f":
            return first is not None
        other = self.glimpse.numbers(self.members.get("phi") or self.members["pz"])
        return other is not None and not np.array_equal(flat(first), flat(other))

    def _siblings(self, field: str) -> list[str]:
        """Its columns of whole numbers, where `field` is the pattern of their own part."""
        if self.is_prefixed:
            found = [
                member for name, member in self.members.items() if re.fullmatch(field, name, re.I)
            ]
        else:
            owner = re.escape(self.name)
            pattern = re.compile(f"{owner}_?(?:{field})|(?:{field})_?{owner}", re.IGNORECASE)
            found = list(filter(pattern.fullmatch, self.glimpse.columns))
        return list(filter(self._labels_members, found))

    def _labels_members(self, column: str) -> bool:
        is_alike = self.glimpse.same_shape(column, self.transverse[0])
        return is_alike and are_whole(self._values(column))

    def _values(self, column: str) -> NDArray[Any]:
        return flat(self.glimpse.read([column])[0])

    @cached_property
    def id_columns(self) -> list[str]:
        """What may hold its PDG ids. A plain `id` or `type` must show photons and mesons."""
        if "pdgId" in self.members:
            return [self.members["pdgId"]] * self._labels_members(self.members["pdgId"])
        usual = [PHOTON, *(code for codes in MESONS for code in codes)]
        return self._siblings(_IDS) + [
            column
            for column in self._siblings(_MAYBE_IDS)
            if 3 * np.isin(self._values(column), usual).sum() > len(self._values(column))
        ]

    @cached_property
    def status_columns(self) -> list[str]:
        """From the likeliest. A status may also stand apart, under no object's name."""
        if not (self.id_columns and self.is_list):
            return []
        columns = self.glimpse.columns
        found = [column for column in columns if re.fullmatch(_STATUS, column, re.IGNORECASE)]
        others = (owner for owner in owners(columns) if owner != self.name) if found else ()
        theirs = {column for owner in others for column in members_of(owner, columns).values()}
        theirs -= {*self.members.values()}
        found = [column for column in found if column not in theirs and not is_hidden(column)]
        found.sort(key=lambda column: not re.fullmatch(_PLAIN_STATUS, column, re.IGNORECASE))
        of_members = [column for column in found if column in self.members.values()]
        # Without members, all lists have equal lengths.
        found = (
            [*dict.fromkeys(of_members + found)]
            if len(self._values(self.transverse[0]))
            else of_members
        )
        return list(filter(self._labels_members, found))

    @cached_property
    def status(self) -> tuple[str, ak.Array] | None:
        """The mapping that is 1 for the final state, and where it is so."""
        for column in self.status_columns:
            (status,), values = self.glimpse.read([column]), self._values(column)
            if "flag" in column.lower():
                continue
            if not len(values) or (values == 1).any():
                return column, status == 1
            if values.min() < 0 < values.max():  # Pythia's own codes
                return f"{column} > 0", status > 0
        return None

    @property
    def has_plain_status(self) -> bool:
        column = self.status[0] if self.status else ""
        return column in self.members.values() and bool(re.fullmatch(_PLAIN_STATUS, column, re.I))

    def final(self, array: ak.Array) -> ak.Array:
        return array[self.status[1]] if self.status else array

    @cached_property
    def final_ids(self) -> frozenset[int]:
        arrays = self.glimpse.read(self.id_columns[:1])
        return frozenset(int(code) for ids in arrays for code in np.unique(flat(self.final(ids))))

    def hardest(self, code: int | None = None) -> NDArray[Any]:
        """Each entry's largest pT in the final state, in the file's units."""
        pt = self.final(np.sqrt(sum(part**2.0 for part in self.glimpse.read(self.transverse))))
        if code is not None and self.id_columns:
            pt = pt[self.final(self.glimpse.read(self.id_columns)[0]) == code]
        values = flat(ak.max(pt, axis=1) if self.is_list else pt)
        return np.asarray(values[np.isfinite(values) & (values > 0)])

    @property
    def has_final_state(self) -> bool:
        """Not so a record of the hard process: partons, and a status that calls none final."""
        is_hard = self.status_columns and not self.status and any(map(is_parton, self.final_ids))
        return not is_hard

    @property
    def is_mixed(self) -> bool:
        """Whether it holds photons beside partons or hadrons."""
        ids = self.final_ids
        return self.glimpse.is_empty or (PHOTON in ids and _has_partons_or_mesons(ids))


def meson_among(ids: Collection[int]) -> tuple[int, ...] | None:
    return next((codes for codes in MESONS if any(code in ids for code in codes)), None)


def _has_partons_or_mesons(ids: Collection[int]) -> bool:
    return any(map(is_parton, ids)) or bool(meson_among(ids))


def objects_among(columns: Collection[str]) -> dict[str, dict[str, str]]:
    """By their names alone, with their members."""
    return {name: members_of(name, columns) for name in owners(columns)} or _run_together(columns)


def _run_together(columns: Collection[str]) -> dict[str, dict[str, str]]:
    """The objects whose branches are named like `photonPt` or `pt_photon`, with their members."""
    renamed = {
        f"{match['owner']}_{match['field']}": column
        for pattern in _RUN_TOGETHER
        for column in columns
        if (match := re.fullmatch(pattern, column, re.IGNORECASE))
    }
    return {
        owner: {
            name: renamed[alias]
            for name, alias in members_of(owner, renamed).items()
            if name in (*POLAR, *CARTESIAN, "pdgId")
        }
        for owner in owners(renamed)
    }


def candidates_in(glimpse: Glimpse, format: Format) -> dict[str, Candidate]:
    is_prefixed = bool(owners(glimpse.columns))
    found = (
        Candidate(glimpse, name, members, is_prefixed)
        for name, members in objects_among(glimpse.columns).items()
        if not all(map(format.prunes, members.values()))
    )
    return {item.name: item for item in found if item.is_momentum}


def named_for(role: str, names: Collection[str]) -> Iterator[str]:
    """From the surest."""
    return (
        name
        for pattern in _ROLES[role]
        for name in names
        if re.fullmatch(pattern, name, re.IGNORECASE)
    )


def is_loosely_named(role: str, name: str) -> bool:
    return not re.fullmatch("|".join(_ROLES[role][:-1]), name, re.IGNORECASE)


def assign_roles(candidates: dict[str, Candidate], *, may_be_whole: bool) -> dict[str, Candidate]:
    """The whole final state if a list holds it, and else the photons and the hadrons."""

    def first(role: str, among: Collection[str]) -> Candidate | None:
        return next((candidates[name] for name in named_for(role, among)), None)

    apart = {role: item for role in ("photon", "hadron") if (item := first(role, candidates))}
    lists = [
        name
        for name, item in candidates.items()
        if may_be_whole and item.is_list and item.id_columns and item.has_final_state
    ]
    # A loose name may as well be that of the true photons or the true muons.
    whole = [
        name for name in lists if not is_loosely_named(PARTICLE, name) or candidates[name].is_mixed
    ]
    found = first(PARTICLE, whole)
    if not (found or apart):
        strong = [name for name in lists if _has_partons_or_mesons(candidates[name].final_ids)]
        found = first(PARTICLE, strong) or (candidates[lists[0]] if len(lists) == 1 else None)
    return {PARTICLE: found} if found else apart
