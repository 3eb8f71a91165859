"""Matches a table's columns to the names that an analysis needs."""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from partonic.analysis.description import PARTICLE, VARIED_WEIGHTS, Analysis
from partonic.analysis.expressions import Expression
from partonic.errors import InputError, nearest
from partonic.io.table import ColumnTable

log = logging.getLogger(__name__)

POLAR = ("pt", "eta", "phi")
CARTESIAN = ("px", "py", "pz")
STATUS = f"{PARTICLE}_status"
PARTICLE_COLUMNS = {STATUS, *(f"{PARTICLE}_{field}" for field in (*POLAR, *CARTESIAN, "pdgId"))}
LOOKS_LIKE = {
    "weight": re.compile(r".*(weight|wgh?t).*|w|wt", re.IGNORECASE),
    "event": re.compile(r"i?(event|evt)_?(number|num|no|nr|id)?", re.IGNORECASE),
}


class Need(Enum):
    """What a stage reads beyond the variables of cuts and observables."""

    NOTHING = auto()
    WEIGHTS = auto()
    """Weights, event numbers, and whatever truth the file has."""
    TRUTH = auto()
    """Weights, event numbers, and the truth of every target."""


@dataclass(frozen=True)
class Layout:
    branches: dict[str, str]
    """The file's name for each native name that is read."""
    collections: tuple[str, ...]
    """The prefixes that have a momentum: the particle list, or a pair table's objects."""
    truth: dict[str, Expression]

    @property
    def facts(self) -> dict[str, Any]:
        """What an `Origin` records of it."""
        return {
            "layout": "particle list" if self.collections == (PARTICLE,) else "pair table",
            "weight_branch": self.branches.get("weight"),
            "varied_weights": tuple(name for name in VARIED_WEIGHTS if name in self.branches),
        }


def find_layout(table: ColumnTable, analysis: Analysis, need: Need) -> Layout:
    finder = _Finder(table, analysis)
    collections = finder.collections()
    provided = set(analysis.object_variables)
    wanted = [name for prefix in collections for name in finder.momentum(prefix)]
    if collections == (PARTICLE,):
        provided |= {*analysis.sums, *(f"{name}_pdgId" for name in analysis.objects)}
        wanted.append(f"{PARTICLE}_pdgId")
    elif used := analysis.sums.keys() & analysis.measured_variables:
        raise InputError(
            f"{finder.where} is a pair table, but the sum {min(used)!r} needs the event's "
            "particles. Give a particle list, or an analysis without sums"
        )
    else:
        wanted += filter(finder.offers, (f"{name}_pdgId" for name in collections))
    wanted += [name for name in analysis.measured_variables if name not in provided]
    for name in wanted:
        finder.require(name)

    truth = {}
    if need is Need.NOTHING and analysis.input.invalid == "skip":
        # They decide which entries go with an invalid one.
        wanted += [name for name in ("weight", "event") if finder.finds(name)]
    elif need is not Need.NOTHING:
        wanted += [name for name in ("weight", "event") if finder.has_optional(name)]
        if "weight" in wanted:
            varied = (
                name for name in VARIED_WEIGHTS if analysis.input.branches.get(name) is not False
            )
            wanted += filter(finder.offers, varied)
        for target, choices in analysis.truth_expressions.items():
            choice = finder.truth(target, choices, provided, required=need is Need.TRUTH)
            if choice is not None:
                truth[target] = choice
                wanted += [name for name in choice.variables if name not in provided]
    branches = {name: finder.require(name) for name in wanted}
    if collections == (PARTICLE,):
        branches |= finder.status(branches[f"{PARTICLE}_pdgId"])
    return Layout(branches, collections, truth)


class _Finder:
    def __init__(self, table: ColumnTable, analysis: Analysis) -> None:
        self.columns = table.columns
        self.analysis = analysis
        self.mapping = analysis.input.branches
        origin = table.origin
        self.where = f"{origin.name}: tree {origin.tree!r}" if origin.tree else origin.name

    def offers(self, name: str) -> bool:
        """A mapped name counts even if the file lacks it, so that `require` reports the slip."""
        return name in self.mapping or name in self.columns

    def finds(self, name: str) -> bool:
        return self.mapping.get(name, name) in self.columns

    def status(self, id_branch: str) -> dict[str, str]:
        """The branch that marks the final state, if the collection is a generator's full record."""
        isolates = any(item.isolation for item in self.analysis.objects.values())
        if id_branch.startswith("GenPart_") and isolates:
            raise InputError(
                f"{self.where}: NanoAOD prunes GenPart, so isolation cannot be rebuilt from it. "
                "Use an input with the whole final state"
            )
        if STATUS in self.mapping:
            return {STATUS: self.require(STATUS)} if self.mapping[STATUS] else {}
        sibling = re.sub(r"(?i)(pdg_?(id)?|p?id)$", "status", id_branch).lower()
        matches = [name for name in self.columns if name.lower() == sibling and name != id_branch]
        return {STATUS: matches[0]} if matches else {}

    def require(self, name: str) -> str:
        branch = self.mapping.get(name) or name
        if branch in self.columns:
            return branch
        if name in self.mapping:
            raise InputError(
                f"{self.where} has no branch {branch!r}, which [input] branches gives for "
                f"{name}. {nearest(branch, self.columns)}"
            )
        known = [*self.columns]
        if name not in self.analysis.object_variables:
            known += [*self.analysis.object_variables, *self.analysis.values]
            known += [other for other in self.analysis.observables if other != name]
        raise InputError(
            f"{self.where} has no branch {name!r}. {nearest(name, known)} If the file calls it "
            f'something else, set branches.{name} = "..." under [input]'
        )

    def momentum(self, prefix: str) -> list[str]:
        forms = [[f"{prefix}_{field}" for field in form] for form in (POLAR, CARTESIAN)]
        return max(forms, key=self._support)

    def collections(self) -> tuple[str, ...]:
        objects = tuple(self.analysis.objects)
        if not objects:
            return ()
        as_list = self._support(self.momentum(PARTICLE))
        as_table = self._support([name for prefix in objects for name in self.momentum(prefix)])
        if not any(as_list + as_table):
            first = f"{objects[0]}_pt"
            raise InputError(
                f"{self.where} is neither a particle list ({PARTICLE}_pt, _eta, _phi, _pdgId) nor "
                f"a pair table ({', '.join(self.analysis.object_variables)}). Name its branches "
                f'under [input], as in branches.{first} = "...". It has: '
                f"{', '.join(list(self.columns)[:30])}{', ...' if len(self.columns) > 30 else ''}"
            )
        return (PARTICLE,) if as_list >= as_table else objects

    def has_optional(self, name: str) -> bool:
        if self.offers(name):
            return self.mapping.get(name) is not False
        similar = [column for column in self.columns if LOOKS_LIKE[name].fullmatch(column)]
        if similar:
            message = (
                f"{self.where} has no branch {name!r}, but has {', '.join(similar[:5])}. Under "
                f'[input], set branches.{name} = "{similar[0]}" to use it, or false to use none'
            )
            if name == "weight":
                raise InputError(message)
            log.warning(message)
        return False

    def truth(
        self, target: str, choices: list[Expression], provided: set[str], *, required: bool
    ) -> Expression | None:
        needs = {
            choice: [name for name in choice.variables if name not in provided]
            for choice in choices
        }
        usable = [choice for choice in choices if all(map(self.offers, needs[choice]))]
        if usable:
            return max(usable, key=lambda choice: self._support(needs[choice])[0])
        if not required:
            return None
        options = " or ".join(repr(", ".join(names)) for names in needs.values())
        first = next(name for name in needs[choices[0]] if not self.offers(name))
        raise InputError(
            f"{self.where} lacks the truth of {target}, which needs the branch {options}. "
            f'{nearest(first, self.columns)} Set branches.{first} = "..." under [input], or '
            f"drop the target with {target} = false under [targets]"
        )

    def _support(self, names: Collection[str]) -> tuple[bool, float]:
        """Ranks alternatives: what the user mapped comes first, then what is most complete."""
        mapped = any(name in self.mapping for name in names)
        return mapped, sum(map(self.offers, names)) / max(len(names), 1)
