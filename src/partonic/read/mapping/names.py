"""Translates native names into one table's columns."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.mapping import CARTESIAN, PARTICLE, POLAR, is_optional_branch
from partonic.errors import NameMismatch, nearest
from partonic.read.formats.format import Format
from partonic.read.mapping.derived import recipe_for, stored_behind
from partonic.read.mapping.members import converted, has_momentum, is_hidden, members_of, owners
from partonic.read.mapping.recipes import Recipe, recipe_of
from partonic.read.mapping.weight_names import is_generator_weight, is_weight
from partonic.read.need import Need
from partonic.read.table import (
    ColumnTable,
    first_values,
    holds_among_others,
    lists_among,
    same_lengths,
)

# A name only makes a column a candidate, and its values decide.
_STATUS_LIKE = re.compile(r".*(status.*|stat(_?code)?|isthep|is_?(final|stable).*)", re.IGNORECASE)
_OPERATOR = re.compile(r"[-+*^()\[<>=&|` ]")
_IDS_LIKE = re.compile(
    r"(?!.*(mother|parent))(.*pdg_?(id|code)?|(.*_|true|truth|mc|gen)?pid)", re.IGNORECASE
)
_OWN_COLLECTIONS = ((22,), (-11, 11), (-13, 13), (-15, 15))
_LAST_FIELD = re.compile(r"(pdg_?(id)?|p?id|pt|px)$", re.IGNORECASE)


class Support(NamedTuple):
    """Ranks alternative sets of names: what the user mapped first, then the most complete."""

    is_mapped: bool
    share: float
    """Of the names, those that the table offers."""


class BranchNames:
    """The user's mapping comes first, then the format's, then the native name itself."""

    def __init__(self, table: ColumnTable, analysis: Analysis, need: Need, format: Format) -> None:
        self.columns = table.columns
        self.analysis, self.need = analysis, need
        self.table, self.format = table, format
        origin = table.origin
        self.where = f"{origin.name}: tree {origin.tree!r}" if origin.tree else origin.name
        prefixes = (PARTICLE, *analysis.objects)
        self.mapping = dict(analysis.input.branches)
        for prefix in prefixes:
            if owner := self.mapping.pop(prefix, None):
                self.mapping = self._members(prefix, owner) | self.mapping
        self._defaults: dict[str, str] = {}
        # A format's particles step aside as a whole, so that two collections are never mixed.
        # They stay beside mapped objects, to supply the others.
        support = [self.support_for(prefix) for prefix in prefixes]
        has_other_particles = any(support[0]) or any(
            share and not mapped for mapped, share in support
        )
        self._defaults = {
            name: branch
            for name, branch in format.branches.items()
            if branch in self.columns
            and not (has_other_particles and name.startswith(f"{PARTICLE}_"))
        }

    def _members(self, prefix: str, owner: str) -> dict[str, str]:
        members = members_of(owner, self.columns)
        singly = (key.removeprefix(f"{prefix}_") for key in self.mapping)
        if not members or not has_momentum([*members, *singly]):
            raise NameMismatch(
                f"{self.where} has no object or collection {owner!r} with a momentum, which "
                f"[input] branches gives for {prefix}. {nearest(owner, owners(self.columns))}"
            )
        found = {f"{prefix}_{field}": column for field, column in members.items()}
        return found | converted(prefix, self.analysis.input.branches, self.columns)

    def branch(self, name: str) -> str:
        return self.mapping.get(name) or self._defaults.get(name, name)

    def stored(self, *names: str) -> set[str]:
        """Their branches or, for expressions, the lists that tell their collection."""
        return {column for name in names for column in stored_behind(self.table, self.branch(name))}

    def recipe(self, name: str) -> Recipe | None:
        return recipe_for(self.table, self.branch(name))

    def offers(self, name: str) -> bool:
        """A mapped name counts even if the file lacks it, so that `require` reports the slip."""
        return bool(self.mapping.get(name, self.branch(name) in self.columns))

    def finds(self, name: str) -> bool:
        return self.offers(name) and self.branch(name) in self.columns

    def require(self, name: str) -> str:
        branch = self.branch(name)
        if branch in self.columns:
            return branch
        if self.mapping.get(name):
            raise NameMismatch(self._mapping_fault(name, branch))
        known = [*self.columns]
        if name not in self.analysis.object_variables:
            known += [*self.analysis.object_variables, *self.analysis.values]
            known += [other for other in self.analysis.observables if other != name]
        raise NameMismatch(
            f"{self.where} has no branch {name!r}. {nearest(name, known)} If the file calls it "
            f'something else, set branches.{name} = "..." under [input]'
        )

    def require_all(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self.require(name) for name in names}

    def _mapping_fault(self, name: str, text: str) -> str:
        stored = [column for column in self.columns if not recipe_for(self.table, column)]
        divides = "/" in text and not any("/" in column for column in stored)
        if divides or _OPERATOR.search(text):
            try:
                recipe_of(text, stored)
            except ValueError as error:
                return f"{self.where}: [input] branches gives {text!r} for {name}, but {error}"
        none = f" If this file has none, set branches.{name} = false" * is_optional_branch(name)
        return (
            f"{self.where} has no branch {text!r}, which [input] branches gives for {name}. "
            f"{nearest(text, stored)}{none}"
        )

    def check_ids(self, prefix: str) -> None:
        """Hadrons must not silently be of any kind. Photons, leptons and jets need no ids."""
        name, item = f"{prefix}_pdgId", self.analysis.objects[prefix]
        if (
            not item.is_particle
            or item.pdg_ids in _OWN_COLLECTIONS
            or self.offers(name)
            or name in self.mapping
        ):
            return
        starts = {
            _LAST_FIELD.sub("", stored_column)
            for stored_column in self.stored(self.momentum(prefix)[0])
        }
        similar = [
            column
            for column in self.columns
            for start in starts - {""}
            if column.startswith(start)
            and _IDS_LIKE.fullmatch(column.removeprefix(start))
            and holds_among_others(self.table, column, item.pdg_ids)
        ]
        if similar or lists_among(self.table, [self.branch(self.momentum(prefix)[0])]):
            others = f", but has {', '.join(similar[:5])}" if similar else ""
            raise NameMismatch(
                f"{self.where} has no branch {name!r}{others}, so pdg_ids cannot be applied. Under "
                f'[input], set branches.{name} = "{(similar or ["..."])[0]}" to the ids, or to '
                f"false if every {prefix} counts"
            )

    def momentum(self, prefix: str) -> list[str]:
        forms = [[f"{prefix}_{field}" for field in form] for form in (POLAR, CARTESIAN)]
        # A line for one component comes before the object's own, unless it serves an expression.
        singly = self.analysis.input.branches.keys() - (
            {*self.need.measured(self.analysis)} - {*self.analysis.object_variables}
        )
        return max(forms, key=lambda form: (len(singly.intersection(form)), self.support(form)))

    def status(self, prefix: str) -> dict[str, str]:
        """The branch that marks the final state, if the collection is a generator's full record."""
        name, ids = f"{prefix}_status", f"{prefix}_pdgId"
        stated = self.analysis.input.branches.get(name)
        if stated:
            return {name: self.require(name)}
        momentum = self.momentum(prefix)
        first, members = self.branch(momentum[0]), self.stored(*momentum)
        # Even against false, which a model may carry over from another kind of file.
        record = self.format.branches
        if members & {*record.values()} and record.get(f"{PARTICLE}_status") in self.columns:
            return {name: record[f"{PARTICLE}_status"]}
        if stated is False:
            return {}
        similar = self._status_like(members)
        sure = [name.lower()]
        if self.offers(ids):
            siblings = (
                _LAST_FIELD.sub("status", item) for item in sorted(self.stored(ids, momentum[0]))
            )
            sure = [item.lower() for item in (self.branch(name), *siblings)]
        if found := [column for item in sure for column in similar if column.lower() == item]:
            return {name: found[0]}
        similar = [column for column in similar if same_lengths(self.table, column, first)]
        if similar := [
            candidate for candidate in similar if holds_among_others(self.table, candidate, [1])
        ]:
            raise NameMismatch(
                f"{self.where} has no branch {name!r}, but has {', '.join(similar[:5])}. Under "
                f'[input], set branches.{name} = "{similar[0]}" to keep only the members with 1 '
                "there, or false if the list is the final state already"
            )
        return {}

    def _status_like(self, members: set[str]) -> list[str]:
        """The columns named like a status, but for those of collections without the `members`."""
        similar = [
            item for item in filter(_STATUS_LIKE.fullmatch, self.columns) if not is_hidden(item)
        ]
        for owner in owners(self.columns) if similar else ():
            if members.isdisjoint(theirs := members_of(owner, self.columns).values()):
                similar = [column for column in similar if column not in theirs]
        return similar

    def check_unweighted(self) -> None:
        """A file without a weight must not hold one under another name."""
        if self.offers("weight") or "weight" in self.mapping:
            return
        used = {self.branch(name) for name in self.need.measured(self.analysis)}
        named = (column for column in self.columns if is_weight(column) and column not in used)
        if similar := [column for column in named if self._is_of_the_entry(column)]:
            likely = list(filter(is_generator_weight, similar)) or similar
            member = "[0]" if lists_among(self.table, likely[:1]) else ""
            advice = "..." if likely[1:] else likely[0] + member
            raise NameMismatch(
                f"{self.where} has no branch 'weight', but has {', '.join(similar[:5])}. Under "
                f'[input], set branches.weight = "{advice}" to use it, or false to use none'
            )

    def _is_of_the_entry(self, column: str) -> bool:
        """Whether it holds numbers, and does not belong to the members of a collection."""
        for owner in owners(self.columns):
            members = members_of(owner, self.columns)
            momentum_column = members.get("pt") or members["px"]
            if column in members.values() and same_lengths(self.table, column, momentum_column):
                return False
        try:
            return np.asarray(first_values(self.table, column, 1)).dtype.kind in "iuf"
        except TypeError, ValueError:
            return False

    def truth(
        self, target: str, choices: list[Expression], calculated: set[str], *, required: bool
    ) -> Expression | None:
        needs = {
            choice: [name for name in choice.variables if name not in calculated]
            for choice in choices
        }
        usable = [choice for choice in choices if all(map(self.offers, needs[choice]))]
        if usable:
            return max(usable, key=lambda choice: self.support(needs[choice]).is_mapped)
        if not required:
            return None
        options = " or ".join(repr(", ".join(names)) for names in needs.values())
        first = next(name for name in needs[choices[0]] if not self.offers(name))
        raise NameMismatch(
            f"{self.where} lacks the truth of {target}, which needs the branch {options}. "
            f'{nearest(first, self.columns)} Set branches.{first} = "..." under [input], or '
            f"drop the target with {target} = false under [targets]"
        )

    def support(self, names: Collection[str]) -> Support:
        is_mapped = any(name in self.mapping for name in names)
        return Support(is_mapped, sum(map(self.offers, names)) / max(len(names), 1))

    def support_for(self, *prefixes: str) -> Support:
        """That of the momenta of these objects, or of the particle list."""
        return self.support([name for prefix in prefixes for name in self.momentum(prefix)])
