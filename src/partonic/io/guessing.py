"""Guesses which of a table's columns are which, from their names and first entries."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import awkward as ak
import numpy as np

from partonic.analysis.mapping import CARTESIAN, PARTICLE, POLAR
from partonic.io.format import Opened
from partonic.io.members import members_of, owners
from partonic.io.names import LOOKS_LIKE, LOOKS_LIKE_IDS
from partonic.io.suitability import is_hadron
from partonic.io.table import PROBED_ENTRIES, ColumnTable, lists_among

MEV_ABOVE = 1000.0
"""A typical hardest pT above this is taken to be in MeV."""

# For each role, from the surest pattern to the loosest. Each must match a whole name.
_OBJECTS = {
    PARTICLE: ("particles?", "mc|gen|truth|true", ".*(part|mc|gen|truth|pfcand).*"),
    "photon": ("photons?", "(ph|pho|phot|gam|gamma|g)(_?p4)?", ".*(photon|gamma).*"),
    "hadron": (
        "hadrons?|pions?|tracks?",
        "(pi|had|h|trk)(_?p4)?",
        ".*(hadron(?!ic)|pion|track|trk).*",
    ),
}
_TRUTH = r"((pdf|gen|generator|true|truth|mc|m|f)[_.]?)?%s(_?(true|truth|gen))?"
_NUMBERS = {
    **{name: re.compile(_TRUTH % name, re.IGNORECASE) for name in ("x1", "x2", "z")},
    "parton_pt": re.compile(_TRUTH % "(.*(parton|quark)_?pt|pt_?hat)", re.IGNORECASE),
    **LOOKS_LIKE,
}
# Other weights are often corrections, a z is often a position, and a pT-hat may be a bin's edge.
_SURE = {name: pattern for name, pattern in _NUMBERS.items() if name != "z"} | {
    "parton_pt": re.compile(_TRUTH % "parton_?pt", re.IGNORECASE),
    "weight": re.compile(r"(?i:((mc|gen|generator|event|evt)[_.]?)*(weight|wgh?t))|w|wt"),
}
_FIELD = r"(?P<field>pt|eta|phi|p[xyz]|pdg_?id|pdg|pid)"
_RUN_TOGETHER = (rf"(?P<owner>\w*?[a-z0-9]){_FIELD}", rf"{_FIELD}_?(?P<owner>\w+)")


@dataclass
class Guess:
    objects: dict[str, str] = field(default_factory=dict)
    """The file's collection or object for `Particle`, `photon` and `hadron`."""
    branches: dict[str, str] = field(default_factory=dict)
    """Their mapping: whole where the names allow it, else branch by branch."""
    others: list[str] = field(default_factory=list)
    """The objects with a momentum that fill no role."""
    numbers: dict[str, list[str]] = field(default_factory=dict)
    """The candidates for weights, event numbers and truth that the format leaves open."""
    has_record: bool = False
    """Whether the format brings its own particle list."""
    in_collections: bool = False
    lacks_ids: bool = False
    """Whether the hadrons' collection has nothing like an id."""
    ids: frozenset[int] = frozenset()
    """Those among the first entries' particles."""
    in_mev: bool = False
    hardest: float = 0.0
    """The largest pT among the first entries, in GeV."""

    @property
    def doubtful(self) -> list[str]:
        """The roles that only the loosest pattern filled."""
        return [
            role
            for role, name in self.objects.items()
            if not re.fullmatch("|".join(_OBJECTS[role][:-1]), name, re.IGNORECASE)
        ]

    def shown(self, role: str) -> str:
        """The object, or its first branch if the file has no name for the whole."""
        return next(own for name, own in self.branches.items() if name.startswith(role))

    def sure(self, name: str) -> str | None:
        """The one candidate for a number, if its name leaves no doubt."""
        found = self.numbers[name]
        is_sure = len(found) == 1 and name in _SURE and _SURE[name].fullmatch(found[0])
        return found[0] if is_sure else None

    @property
    def undecided(self) -> list[str]:
        """The numbers that have candidates, but no sure one."""
        return [name for name, found in self.numbers.items() if found and not self.sure(name)]

    @property
    def has_hadrons(self) -> bool:
        return "hadron" in self.objects or any(map(is_hadron, self.ids))


def guess_columns(opened: Opened) -> Guess:
    table, format = opened
    columns, guess = table.columns, Guess()
    known = {name: branch for name, branch in format.branches.items() if branch in columns}
    for name, pattern in _NUMBERS.items():
        settled = name in known or name in columns
        if not settled and not (format.name and name != "weight"):
            guess.numbers[name] = [column for column in columns if pattern.fullmatch(column)]
    # Either gives z, and no guess may displace the one that the file has by its native name.
    if not guess.numbers.keys() >= {"z", "parton_pt"}:
        guess.numbers.pop("z", None)
        guess.numbers.pop("parton_pt", None)

    prefixed = {owner: members_of(owner, columns) for owner in owners(columns)}
    members = dict(prefixed or _run_together(columns))
    record = {key.removeprefix(f"{PARTICLE}_"): value for key, value in known.items()}
    guess.has_record = "pdgId" in record and not record["pdgId"].startswith("GenPart_")
    members.pop("GenPart", None)  # pruned
    if guess.has_record:
        used = [record]
    else:
        lists = lists_among(table, [_transverse(item)[0] for item in members.values()])
        jagged = [owner for owner, item in members.items() if _transverse(item)[0] in lists]
        with_ids = [owner for owner in jagged if "pdgId" in members[owner]]
        # In NanoAOD, the remaining generator collections hold the hard process alone.
        whole = None if format.name == "NanoAOD" else _best(PARTICLE, with_ids)
        found = {role: _best(role, members) for role in ("photon", "hadron")}
        if not (whole or any(found.values()) or with_ids[1:] or format.name):
            whole = next(iter(with_ids), None)
        found = {PARTICLE: whole} if whole else found
        guess.objects = {role: owner for role, owner in found.items() if owner}
        guess.in_collections = not whole and bool(set(guess.objects.values()) & set(jagged))
        used = [members[owner] for owner in guess.objects.values()]
        unused = [owner for owner in members if owner not in guess.objects.values()]
        guess.others = [owner if prefixed else _transverse(members[owner])[0] for owner in unused]
        if guess.in_collections and (hadron := members.get(guess.objects.get("hadron", ""))):
            guess.lacks_ids = not any(map(LOOKS_LIKE_IDS.fullmatch, hadron))
        for role, owner in guess.objects.items():
            singly = {f"{role}_{name}": column for name, column in members[owner].items()}
            guess.branches |= {role: owner} if prefixed else singly
    if used and (entries := min(table.origin.entries, PROBED_ENTRIES)):
        _probe(table, used[0], entries, guess, in_gev=format.in_gev)
    return guess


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


def _best(role: str, names: Collection[str]) -> str | None:
    matches = (
        name
        for pattern in _OBJECTS[role]
        for name in names
        if re.fullmatch(pattern, name, re.IGNORECASE)
    )
    return next(matches, None)


def _transverse(members: dict[str, str]) -> list[str]:
    return [members["pt"]] if "pt" in members else [members["px"], members["py"]]


def _probe(
    table: ColumnTable, members: dict[str, str], entries: int, guess: Guess, *, in_gev: bool
) -> None:
    with table.reader() as read:
        pt = np.sqrt(sum(read(name, 0, entries) ** 2.0 for name in _transverse(members)))
        if "pdgId" in members and not guess.in_collections and pt.ndim > 1:
            ids = ak.to_numpy(ak.flatten(read(members["pdgId"], 0, entries)))
            guess.ids = frozenset(np.unique(ids).astype(int).tolist())
    hardest = ak.to_numpy(ak.drop_none(ak.max(pt, axis=1)) if pt.ndim > 1 else pt)
    hardest = hardest[np.isfinite(hardest) & (hardest > 0)]
    if len(hardest):
        guess.in_mev = not in_gev and bool(np.median(hardest) > MEV_ABOVE)
        guess.hardest = float(hardest.max()) / (1000 if guess.in_mev else 1)
