"""Matches a table's columns to the names that an analysis needs."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.mapping import PARTICLE
from partonic.errors import TRY_INIT, InputError, NameMismatch
from partonic.read.checks.suitability import check_pruned
from partonic.read.formats.format import PLAIN, Format
from partonic.read.mapping import refusals
from partonic.read.mapping.members import owners
from partonic.read.mapping.names import BranchNames
from partonic.read.mapping.variations import VariationPlan, plan_variations
from partonic.read.need import STORED_WEIGHT, Need
from partonic.read.table import ColumnTable, holds_numbers, lists_among

BranchMap = dict[str, str]
"""The file's name for each of some native names."""


@dataclass(frozen=True)
class Layout:
    need: Need
    branches: BranchMap
    """All that is read."""
    collections: dict[str, tuple[str, ...]]
    """The native names of the particle list, and of each object that has its own collection."""
    flat_objects: tuple[str, ...]
    """A pair table's objects."""
    truth: dict[str, Expression]
    truth_variables: set[str]
    """What the truth and the training cuts use."""
    in_mev: bool
    identities: dict[str, str]
    """A stored branch behind each collection. Objects that share it never share a member."""
    variations: VariationPlan

    @property
    def facts(self) -> dict[str, Any]:
        """What an `Origin` records of it."""
        layout = "pair table" if self.flat_objects else "table"
        if self.collections:
            layout = "particle list" if list(self.collections) == [PARTICLE] else "collections"
        return {
            "layout": layout,
            "weight_branch": self.branches.get("weight"),
            "variations": self.variations.groups,
        }


def find_layout(
    table: ColumnTable, analysis: Analysis, need: Need, format: Format = PLAIN
) -> Layout:
    """Which columns to read, and what they are. It refuses a table that cannot serve."""
    names = BranchNames(table, analysis, need, format)
    with_branches, reads_particles = _find_objects(names)
    calculated = _calculated_variables(analysis, with_branches)

    momenta = [name for prefix in with_branches for name in names.momentum(prefix)]
    measured = [name for name in need.measured(analysis) if name not in calculated]
    branches = names.require_all([*momenta, *measured])
    weights = _weights_and_event(names)
    truth = _find_truth(names, calculated)
    in_truth = [name for item in truth.values() for name in _truth_variables(analysis, item)]
    stored_truth = [name for name in in_truth if name not in calculated]
    branches |= names.require_all([*weights, *stored_truth, *_ids(names, with_branches)])
    branches |= _stored_weight(names)

    collections = _object_collections(names, with_branches, branches, reads_particles)
    refusals.check_flags_apply(names, _with_members(branches, collections))
    if reads_particles:
        collections[PARTICLE] = _particle_list(names, with_branches, branches)
    else:
        _refuse_sums(names, in_truth, has_collections=bool(collections))
    branches = _with_members(branches, collections)

    _check_objects(names, with_branches, collections, branches)
    return Layout(
        need,
        branches,
        {prefix: tuple(members) for prefix, members in collections.items()},
        flat_objects=() if collections else with_branches,
        truth=truth,
        truth_variables=set(in_truth),
        in_mev=analysis.input.units == "MeV" and not format.in_gev,
        identities=_identities(names, collections),
        variations=plan_variations(names, branches),
    )


def _find_objects(names: BranchNames) -> tuple[tuple[str, ...], bool]:
    """The objects that have their own branches, and whether the particle list is read.

    The list supplies the other objects, and the surroundings of all.
    """
    objects = names.analysis.objects
    if not objects:
        return (), False
    as_list, as_table = names.support_for(PARTICLE), names.support_for(*objects)
    if not any(as_list + as_table):
        raise NameMismatch(_neither(names))
    if as_table > as_list and not as_list.is_mapped:
        with_branches = tuple(name for name in objects if any(names.support_for(name)))
        if len(with_branches) == len(objects) or as_list.share < 1:
            return tuple(objects), False
    else:
        with_branches = tuple(name for name in objects if names.support_for(name).is_mapped)
    for name, item in objects.items():
        if name not in with_branches and not item.pdg_ids and not item.jets:
            raise InputError(
                f"{names.where}: the {name} would come from the particle list, so [objects.{name}] "
                f'needs pdg_ids or jets. Or set branches.{name} = "..." under [input]'
            )
    return with_branches, True


def _neither(names: BranchNames) -> str:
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


def _calculated_variables(analysis: Analysis, with_branches: Collection[str]) -> set[str]:
    """Those that the selection works out, so that no branch of their name is needed."""
    listed = (name for name in analysis.objects if name not in with_branches)
    ids = (f"{name}_pdgId" for name in listed if not analysis.objects[name].jets)
    return {*analysis.object_variables, *analysis.sums, *ids}


def _weights_and_event(names: BranchNames) -> list[str]:
    if not names.need.is_summed:
        # They decide which entries go with an invalid one.
        skips = names.analysis.input.invalid == "skip"
        return [name for name in ("weight", "event") if skips and names.finds(name)]
    names.check_unweighted()
    return [name for name in ("weight", "event") if names.offers(name)]


def _stored_weight(names: BranchNames) -> BranchMap:
    is_wanted = names.need.weights == "as stored" and names.finds("weight")
    weight = names.branch("weight")
    return {STORED_WEIGHT: weight} if is_wanted and holds_numbers(names.table, weight) else {}


def _find_truth(names: BranchNames, calculated: set[str]) -> dict[str, Expression]:
    """For each target whose truth is read, the way to get it that the table supports."""
    analysis, wanted = names.analysis, names.need.truth
    if wanted == "none" or (wanted == "for skipping" and analysis.input.invalid != "skip"):
        return {}
    truth = {}
    for target, choices in analysis.truth_expressions.items():
        if choice := names.truth(target, choices, calculated, required=wanted == "required"):
            stored = set(_truth_variables(analysis, choice)) - calculated
            if wanted != "for skipping" or all(map(names.finds, stored)):
                truth[target] = choice
    return truth


def _truth_variables(analysis: Analysis, truth: Expression) -> tuple[str, ...]:
    return *truth.variables, *analysis.training_variables


def _ids(names: BranchNames, with_branches: Collection[str]) -> list[str]:
    ids = (f"{name}_pdgId" for name in with_branches if names.analysis.objects[name].is_particle)
    return list(filter(names.offers, ids))


def _object_collections(
    names: BranchNames, with_branches: Collection[str], branches: BranchMap, reads_particles: bool
) -> dict[str, BranchMap]:
    """Each object's members, or nothing for a pair table.

    Beside a list, an object of plain numbers is a collection of one.
    """
    owned = {name: owner for name in branches if (owner := _owner(name, with_branches))}
    lists = lists_among(names.table, [branches[name] for name in owned])
    momenta = {prefix: names.momentum(prefix) for prefix in with_branches}
    has_lists = any(branches[name] in lists for fields in momenta.values() for name in fields)
    collections = {}
    for prefix, momentum in momenta.items() if has_lists or reads_particles else ():
        fields = [name for name in owned if owned[name] == prefix]
        if branches[momentum[0]] in lists:  # a plain number of a like name belongs to the entry
            fields = [name for name in fields if branches[name] in lists]
        members = {name: branches[name] for name in (*fields, *momentum)}
        collections[prefix] = members | _flags(names, prefix, branches)
    return collections


def _owner(name: str, objects: Collection[str]) -> str | None:
    return max((item for item in objects if name.startswith(f"{item}_")), key=len, default=None)


def _with_members(branches: BranchMap, collections: dict[str, BranchMap]) -> BranchMap:
    return reduce(or_, collections.values(), branches)


def _flags(names: BranchNames, prefix: str, branches: BranchMap) -> BranchMap:
    """What marks the members of an object's own collection as final, and as isolated."""
    is_record = f"{prefix}_pdgId" in branches or f"{prefix}_status" in names.analysis.input.branches
    found = names.status(prefix) if is_record else {}
    if names.analysis.objects[prefix].isolation:
        flag = f"{prefix}_isolated"
        if names.offers(flag):
            found[flag] = names.require(flag)
        elif not names.support_for(PARTICLE).is_mapped:
            raise InputError(
                f"{names.where} has the {prefix} in a collection of its own, so its isolation "
                f'cannot be tested. Under [input], set branches.{flag} = "..." to a flag of the '
                f'collection, or branches.{PARTICLE} = "..." to the particles or tracks to isolate '
                f"it from. If it is isolated already, set isolation = false in [objects.{prefix}]"
            )
    return found


def _particle_list(
    names: BranchNames, with_branches: Collection[str], branches: BranchMap
) -> BranchMap:
    found, ids = names.require_all(names.momentum(PARTICLE)), f"{PARTICLE}_pdgId"
    supplies_objects = len(with_branches) < len(names.analysis.objects)
    if supplies_objects or names.offers(ids) or "particle_pdgId" in names.analysis.sum_variables:
        found[ids] = names.require(ids)
    found |= names.status(PARTICLE)
    if used := found.keys() & branches:
        raise InputError(
            f"{names.where}: {min(used)} is a list, and an expression needs one number. Use "
            "an object's variable, or add it up under [sums]"
        )
    refusals.check_no_copies(names, with_branches)
    return found


def _refuse_sums(names: BranchNames, in_truth: Collection[str], *, has_collections: bool) -> None:
    """For a table without a particle list."""
    if used := names.need.sums(names.analysis) | (names.analysis.sums.keys() & in_truth):
        raise InputError(
            f"{names.where} is {'a set of collections' if has_collections else 'a pair table'}, "
            f"but the sum {min(used)!r} needs the event's particles. Give a particle list, or an "
            "analysis without sums"
        )


def _check_objects(
    names: BranchNames,
    with_branches: Collection[str],
    collections: Collection[str],
    branches: BranchMap,
) -> None:
    """That the columns give the objects which the analysis describes."""
    for name in with_branches:
        names.check_ids(name)
    refusals.check_jets_apart(names, collections)
    refusals.check_components_apply(names, [*with_branches, *collections], branches)
    transverse = (name for name in branches if name.endswith(("_pt", "_px")))
    stored = {name: names.stored(name) for name in transverse}
    check_pruned(names.where, names.analysis, names.need, names.format, stored, branches)


def _identities(names: BranchNames, collections: Collection[str]) -> dict[str, str]:
    stored = {prefix: names.stored(*names.momentum(prefix)) for prefix in collections}
    refusals.check_members_apart(names, stored)
    return {
        prefix: next(min(other) for other in stored.values() if columns & other)
        for prefix, columns in stored.items()
    }
