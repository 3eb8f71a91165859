"""Matches a table's columns to the names that an analysis needs."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.mapping import CARTESIAN, PARTICLE, POLAR, VARIED_WEIGHTS
from partonic.errors import TRY_INIT, InputError, NameMismatch
from partonic.read.checks.suitability import check_pruned
from partonic.read.format import PLAIN, Format
from partonic.read.mapping.members import owners
from partonic.read.mapping.names import Names
from partonic.read.table import ColumnTable, holds_numbers, lists_among

STORED_WEIGHT = "stored weight"
"""The column that `Need.STORED_WEIGHT` reads. No variable has a space."""


class Need(Enum):
    """What a stage reads beyond the variables of cuts and observables."""

    NOTHING = auto()
    STORED_WEIGHT = auto()
    """The weight as it is stored, if that is a plain number. No input is refused because of it."""
    WEIGHTS_ALONE = auto()
    """Weights and event numbers, and truth only where it decides which events are skipped."""
    WEIGHTS = auto()
    """Weights, event numbers, and whatever truth the file has."""
    TRUTH = auto()
    """Weights, event numbers, and the truth of every target."""

    @property
    def is_summed(self) -> bool:
        """Whether the results rest on the weights, so that those are checked and normalised."""
        return self not in (Need.NOTHING, Need.STORED_WEIGHT)


@dataclass(frozen=True)
class Layout:
    branches: dict[str, str]
    """The file's name for each native name that is read."""
    collections: dict[str, tuple[str, ...]]
    """The native names of the particle list, and of each object that has its own collection."""
    flat_objects: tuple[str, ...]
    """A pair table's objects."""
    truth: dict[str, Expression]
    truth_variables: set[str]
    """What the truth and the training cuts use."""
    in_mev: bool
    checked_after_cuts: bool
    identities: dict[str, str]
    """A stored branch behind each collection. Objects that share it never share a member."""

    @property
    def facts(self) -> dict[str, Any]:
        """What an `Origin` records of it."""
        layout = "pair table" if self.flat_objects else "table"
        if self.collections:
            layout = "particle list" if list(self.collections) == [PARTICLE] else "collections"
        return {
            "layout": layout,
            "weight_branch": self.branches.get("weight"),
            "varied_weights": tuple(name for name in VARIED_WEIGHTS if name in self.branches),
        }


def find_layout(
    table: ColumnTable, analysis: Analysis, need: Need, format: Format = PLAIN
) -> Layout:
    names = Names(table, analysis, format)
    own, listed = _places(names)
    provided = {*analysis.object_variables, *analysis.sums}
    provided |= {f"{name}_pdgId" for name, item in listed.items() if item == "particle"}
    momenta = [name for prefix in own for name in names.momentum(prefix)]
    wanted = [*momenta, *(name for name in analysis.measured_variables if name not in provided)]
    for name in wanted:
        names.require(name)
    wanted += _weights(names, need)
    truth, in_truth = {}, set[str]()
    alone = need is Need.WEIGHTS_ALONE
    if need.is_summed and (not alone or analysis.input.invalid == "skip"):
        for target, choices in analysis.truth_expressions.items():
            if choice := names.truth(target, choices, provided, required=need is Need.TRUTH):
                of_target = (*choice.variables, *analysis.training_variables)
                needed = [name for name in of_target if name not in provided]
                if not alone or all(map(names.finds, needed)):
                    truth[target] = choice
                    wanted += needed
                    in_truth.update(of_target)
    ids = [f"{name}_pdgId" for name in own if not analysis.objects[name].jets]
    wanted += filter(names.offers, ids)
    branches = {name: names.require(name) for name in wanted}
    if need is Need.STORED_WEIGHT and names.finds("weight"):
        weight = names.require("weight")
        branches |= {STORED_WEIGHT: weight} if holds_numbers(table, weight) else {}

    members = [name for name in branches if _owner(name, own)]
    lists = lists_among(table, [branches[name] for name in members])
    collections: dict[str, tuple[str, ...]] = {}
    if listed or any(branches[name] in lists for name in momenta):
        # Beside a collection, an object of plain numbers is a collection of one.
        for prefix in own:
            is_list = branches[names.momentum(prefix)[0]] in lists
            fields = [
                name
                for name in members
                if _owner(name, own) == prefix and (branches[name] in lists or not is_list)
            ]
            fields += [name for name in names.momentum(prefix) if name not in fields]
            found = {name: branches[name] for name in fields} | _own_flags(names, prefix, branches)
            collections[prefix], branches = tuple(found), branches | found
    flags = (f"{name}_{flag}" for name in analysis.objects for flag in ("isolated", "status"))
    for flag in flags:
        if analysis.input.branches.get(flag) and flag not in branches:
            raise InputError(
                f"{names.where}: {flag} is mapped, but would not be applied in this layout. Use "
                "it under [cuts], or remove it from [input]"
            )
    if listed:
        found = _particle_list(names, needs_ids=bool({"particle", "jet"} & set(listed.values())))
        if used := found.keys() & branches:
            raise InputError(
                f"{names.where}: {min(used)} is a list, and an expression needs one number. Use "
                "an object's variable, or add it up under [sums]"
            )
        _check_copies(names, listed)
        collections[PARTICLE], branches = tuple(found), branches | found
    elif used := analysis.sums.keys() & {*analysis.measured_variables, *in_truth}:
        raise InputError(
            f"{names.where} is {'a set of collections' if collections else 'a pair table'}, but "
            f"the sum {min(used)!r} needs the event's particles. Give a particle list, or an "
            "analysis without sums"
        )
    for name in own:
        names.check_ids(name, in_list=branches[names.momentum(name)[0]] in lists)
    _check_jets(names, collections)
    _check_components(names, [*own, *collections], branches)
    transverse = (name for name in branches if name.endswith(("_pt", "_px")))
    stored = {name: names.stored(name) for name in transverse}
    check_pruned(names.where, analysis, format, stored, branches)
    in_mev = analysis.input.units == "MeV" and not format.in_gev
    return Layout(
        branches,
        collections,
        () if collections else own,
        truth,
        in_truth,
        in_mev,
        format.checked_after_cuts,
        _identities(names, collections),
    )


def _places(names: Names) -> tuple[tuple[str, ...], dict[str, str]]:
    """The objects that have their own branches, and each object's use for the particle list."""
    objects = names.analysis.objects
    if not objects:
        return (), {}
    as_list = names.support(names.momentum(PARTICLE))
    as_table = names.support([name for prefix in objects for name in names.momentum(prefix)])
    if not any(as_list + as_table):
        raise NameMismatch(_neither(names))
    if as_table > as_list and not as_list[0]:
        own = tuple(name for name in objects if any(names.support(names.momentum(name))))
        if len(own) == len(objects) or as_list[1] < 1:
            return tuple(objects), {}
    else:
        own = tuple(name for name in objects if names.support(names.momentum(name))[0])
    uses = {name: "jet" if item.jets else "particle" for name, item in objects.items()}
    return own, uses | dict.fromkeys(own, "surroundings")


def _identities(names: Names, collections: Collection[str]) -> dict[str, str]:
    behind = {prefix: names.stored(*names.momentum(prefix)) for prefix in collections}
    for prefix in behind.keys() - {PARTICLE}:
        recipes = filter(None, map(names.recipe, names.momentum(prefix)))
        picked = {name for own in recipes for name, at in own.operands.values() if at is not None}
        for other in behind.keys() - {prefix, PARTICLE}:
            if picked & behind[other]:
                raise InputError(
                    f"{names.where}: the {prefix} is a member of the {other}'s collection, and "
                    f'could pair with itself. Map both to that collection, with take = "leading"'
                )
    return {
        prefix: next(min(other) for other in behind.values() if own & other)
        for prefix, own in behind.items()
    }


def _check_components(names: Names, prefixes: Collection[str], read: Collection[str]) -> None:
    for name in (f"{prefix}_{field}" for prefix in prefixes for field in (*POLAR, *CARTESIAN)):
        if name in names.analysis.input.branches and name not in read and names.recipe(name):
            raise InputError(
                f"{names.where}: {name} is computed, but would not be used, since the momentum "
                "comes from other lines of [input]. Give either pt, eta and phi, or px, py and pz"
            )


def _check_copies(names: Names, uses: dict[str, str]) -> None:
    """An object with a collection of its own may be in the particle list a second time."""
    analysis, objects = names.analysis, names.analysis.objects
    in_list = names.stored(*names.momentum(PARTICLE))
    for name, item in objects.items():
        is_apart = uses[name] == "surroundings" and in_list.isdisjoint(
            names.stored(*names.momentum(name))
        )
        if not is_apart or item.jets:
            continue
        for other in objects:
            if uses[other] == "particle" and set(item.pdg_ids) & set(objects[other].pdg_ids):
                raise InputError(
                    f"{names.where}: the {other} comes from the particle list, and could be the "
                    f"{name}'s own copy there. Under [input], map both to one collection or neither"
                )
        has_sums = analysis.sums.keys() & analysis.measured_variables
        if has_sums and not names.support(names.momentum(PARTICLE))[0]:
            raise InputError(
                f"{names.where} has the {name} in a collection of its own, so sums over another "
                f'list could count it again. Under [input], set branches.{PARTICLE} = "..." to the '
                "list that it was taken from"
            )


def _check_jets(names: Names, collections: Collection[str]) -> None:
    """A file's own jets cannot leave out what `pdg_ids` would keep from the clustering."""
    objects = names.analysis.objects
    for name, jet in objects.items():
        for other, item in objects.items() if name in collections and jet.jets else ():
            if jet.pdg_ids and not item.jets and not set(item.pdg_ids) <= set(jet.pdg_ids):
                raise InputError(
                    f"{names.where} has its own jets, to which pdg_ids cannot apply, so the {name} "
                    f"could be the {other} itself. Under [objects.{name}], set pdg_ids = []. "
                    f'Unless the jets are free of the {other}, also set take = "all" and add a cut '
                    "that keeps the two apart"
                )


def _neither(names: Names) -> str:
    analysis, columns = names.analysis, list(names.columns)
    first = next(iter(analysis.objects))
    cure = f'as in branches.{first}_pt = "..."'
    if found := owners(columns):
        cure = f'as in branches.{first} or .{PARTICLE} = "..." for one of {", ".join(found[:15])}'
    return (
        f"{names.where} is neither a particle list ({PARTICLE}_pt, _eta, _phi, _pdgId) nor a pair "
        f"table ({', '.join(analysis.object_variables)}). Name its branches under [input], "
        f"{cure}. It has: {', '.join(columns[:30])}"
        f"{', ...' if columns[30:] else ''}{TRY_INIT}"
    )


def _owner(name: str, objects: Collection[str]) -> str | None:
    return max((item for item in objects if name.startswith(f"{item}_")), key=len, default=None)


def _weights(names: Names, need: Need) -> list[str]:
    if not need.is_summed:
        # They decide which entries go with an invalid one.
        skips = names.analysis.input.invalid == "skip"
        return [name for name in ("weight", "event") if skips and names.finds(name)]
    names.check_unweighted()
    wanted = [name for name in ("weight", "event") if names.offers(name)]
    varied = [name for name in VARIED_WEIGHTS if "weight" in wanted and names.offers(name)]
    for name in (name for name in varied if names.recipe("weight") and name not in names.mapping):
        raise InputError(
            f"{names.where}: the weight is an expression, but {name} would be read as it is. Under "
            f"[input], give branches.{name} the same factors, or set it to false"
        )
    return wanted + varied


def _own_flags(names: Names, prefix: str, branches: Collection[str]) -> dict[str, str]:
    """What marks the members of an object's own collection as final, and as isolated."""
    is_record = f"{prefix}_pdgId" in branches or f"{prefix}_status" in names.analysis.input.branches
    found = names.status(prefix) if is_record else {}
    if names.analysis.objects[prefix].isolation:
        flag = f"{prefix}_isolated"
        if names.offers(flag):
            found[flag] = names.require(flag)
        elif not names.support(names.momentum(PARTICLE))[0]:
            raise InputError(
                f"{names.where} has the {prefix} in a collection of its own, so its isolation "
                f'cannot be tested. Under [input], set branches.{flag} = "..." to a flag of the '
                f'collection, or branches.{PARTICLE} = "..." to the particles or tracks to isolate '
                f"it from. If it is isolated already, set isolation = false in [objects.{prefix}]"
            )
    return found


def _particle_list(names: Names, *, needs_ids: bool) -> dict[str, str]:
    found = {name: names.require(name) for name in names.momentum(PARTICLE)}
    ids = f"{PARTICLE}_pdgId"
    if needs_ids or names.offers(ids) or "particle_pdgId" in names.analysis.sum_variables:
        found[ids] = names.require(ids)
    return found | names.status(PARTICLE)
