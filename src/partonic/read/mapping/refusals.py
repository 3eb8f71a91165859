"""Refuses a mapping that would be ignored, or that would count an object twice."""

from collections.abc import Collection, Mapping

from partonic.analysis.mapping import CARTESIAN, PARTICLE, POLAR
from partonic.errors import InputError
from partonic.read.mapping.names import BranchNames


def check_flags_apply(names: BranchNames, read: Collection[str]) -> None:
    analysis = names.analysis
    for flag in (f"{name}_{end}" for name in analysis.objects for end in ("isolated", "status")):
        if analysis.input.branches.get(flag) and flag not in read:
            raise InputError(
                f"{names.where}: {flag} is mapped, but would not be applied in this layout. Use "
                "it under [cuts], or remove it from [input]"
            )


def check_components_apply(
    names: BranchNames, prefixes: Collection[str], read: Collection[str]
) -> None:
    for name in (f"{prefix}_{field}" for prefix in prefixes for field in (*POLAR, *CARTESIAN)):
        if name in names.analysis.input.branches and name not in read and names.recipe(name):
            raise InputError(
                f"{names.where}: {name} is computed, but would not be used, since the momentum "
                "comes from other lines of [input]. Give either pt, eta and phi, or px, py and pz"
            )


def check_no_copies(names: BranchNames, with_branches: Collection[str]) -> None:
    """An object with a collection of its own may be in the particle list a second time."""
    objects = names.analysis.objects
    in_list = names.stored(*names.momentum(PARTICLE))
    listed = [name for name in objects if name not in with_branches and not objects[name].jets]
    for name in (name for name in with_branches if objects[name].is_particle):
        if in_list & names.stored(*names.momentum(name)):
            continue
        for other in listed:
            if set(objects[name].pdg_ids) & set(objects[other].pdg_ids):
                raise InputError(
                    f"{names.where}: the {other} comes from the particle list, and could be the "
                    f"{name}'s own copy there. Under [input], map both to one collection or neither"
                )
        if names.need.sums(names.analysis) and not names.support_for(PARTICLE).is_mapped:
            raise InputError(
                f"{names.where} has the {name} in a collection of its own, so sums over another "
                f'list could count it again. Under [input], set branches.{PARTICLE} = "..." to the '
                "list that it was taken from"
            )


def check_jets_apart(names: BranchNames, collections: Collection[str]) -> None:
    """A file's own jets cannot leave out what `pdg_ids` would keep from the clustering."""
    objects = names.analysis.objects
    for name, jet in objects.items():
        for other, item in objects.items() if name in collections and jet.jets else ():
            is_left_out = jet.pdg_ids and not set(item.pdg_ids) <= set(jet.pdg_ids)
            if item.is_particle and is_left_out and other not in jet.away_from:
                raise InputError(
                    f"{names.where} has its own jets, to which pdg_ids cannot apply, so the {name} "
                    f"could be the {other} itself. Under [objects.{name}], set away_from = "
                    f"{{ {other} = 0.5 }} or, if the jets are free of the {other}, pdg_ids = []"
                )


def check_members_apart(names: BranchNames, stored: Mapping[str, set[str]]) -> None:
    """`stored` has the columns behind the momentum of each collection."""
    for prefix in stored.keys() - {PARTICLE}:
        recipes = filter(None, map(names.recipe, names.momentum(prefix)))
        picked = {name for item in recipes for name, at in item.operands.values() if at is not None}
        for other in stored.keys() - {prefix, PARTICLE}:
            if picked & stored[other]:
                raise InputError(
                    f"{names.where}: the {prefix} is a member of the {other}'s collection, and "
                    f'could pair with itself. Map both to that collection, with take = "leading"'
                )
