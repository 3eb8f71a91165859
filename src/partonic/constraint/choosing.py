"""Loads the tables and their sets, and decides which set is to be updated."""

from collections.abc import Iterable, Mapping, Sequence
from inspect import getfullargspec
from os import fspath
from typing import Any

from partonic.analysis.description import Analysis
from partonic.analysis.loading import load_analysis
from partonic.constraint.basis import SetBasis, set_name
from partonic.constraint.calculation import Remainder, TableCalculation
from partonic.constraint.predictions import JointTheory
from partonic.constraint.settings import ROLES, UpdateSettings
from partonic.errors import InputError
from partonic.sets.ensemble import Ensemble
from partonic.sets.fragmentation import CHARGED_PIONS, NEUTRAL_PION, for_hadrons, fragmentation_set
from partonic.sets.hadrons import conjugates
from partonic.theory.agreement import check_scale_errors
from partonic.theory.choice import Sets, choose_sets
from partonic.theory.prediction import FRAGMENTATION
from partonic.theory.storage import TableLike, as_table
from partonic.theory.table import TheoryTable

type SetOptions = Mapping[str, Any]
"""The keywords of `choose_sets`."""


def set_options(arguments: Mapping[str, Any]) -> SetOptions:
    """Those of a public function's arguments that choose the sets."""
    return {name: arguments[name] for name in getfullargspec(choose_sets).kwonlyargs}


def load_tables(given: Iterable[TableLike]) -> list[TheoryTable]:
    """A table that is named twice becomes one object."""
    loaded: dict[int | str, TheoryTable] = {}
    tables = []
    for item in given:
        key = id(item) if isinstance(item, TheoryTable) else fspath(item)
        if key not in loaded:
            loaded[key] = as_table(item)
        tables.append(loaded[key])
    return tables


def choose_theory(
    tables: Sequence[TheoryTable], options: SetOptions, settings: UpdateSettings
) -> JointTheory:
    check_scale_errors(settings.scale_errors)
    options = {key: value for key, value in options.items() if value is not None}
    if "fragmentation_hadrons" in options:
        options["fragmentation_hadrons"] = tuple(options["fragmentation_hadrons"])
    kinds = {"hadron" in table.analysis.objects for table in tables}
    if settings.fragmentation_scale and len(kinds) > 1:
        raise InputError(
            "only some tables have a fragmentation scale, so their variations cannot be matched. "
            "Leave out --fragmentation-scale"
        )
    chosen: dict[Any, tuple[Sets, Remainder | None]] = {}
    calculations: dict[int, TableCalculation] = {}
    for table in tables:
        analysis, own = table.analysis, options
        hadron = analysis.objects.get("hadron")
        if any(kinds) and not hadron:
            own = {key: value for key, value in options.items() if FRAGMENTATION not in key}
        alike = analysis.generator.model_dump_json(), analysis.beams.particles, table.order
        key = *alike, hadron and hadron.pdg_ids
        if key not in chosen:  # loading the members takes most of the time
            chosen[key] = _sets_and_remainder(table, own, settings)
        calculations.setdefault(id(table), TableCalculation(table, *chosen[key], settings))
    if settings.remainder and not any(remainder for _, remainder in chosen.values()):
        raise InputError("no table has hadrons that the main set lacks. Leave out --remainder")
    role, ensemble = _updated_set(list(calculations.values()), options, settings)
    return JointTheory([calculations[id(table)] for table in tables], role, SetBasis(ensemble))


def _sets_and_remainder(
    table: TheoryTable, options: SetOptions, settings: UpdateSettings
) -> tuple[Sets, Remainder | None]:
    analysis, remainder = table.analysis, None
    if hadron := analysis.objects.get("hadron"):
        described = _described(table, options)
        related = {*described, *conjugates(described)}
        if related <= CHARGED_PIONS | NEUTRAL_PION:
            related |= CHARGED_PIONS | NEUTRAL_PION
        own, rest = (
            tuple(code for code in hadron.pdg_ids if (code in related) == is_own)
            for is_own in (True, False)
        )
        if own and rest:
            if not settings.remainder:
                raise InputError(
                    f"the fragmentation set describes {list(described)}, but the table also counts "
                    f"{list(rest)}. Give a set for all of them, or take those from --remainder KKP"
                )
            remainder = _remainder(table, fspath(settings.remainder), rest)
            analysis = _with_hadrons(analysis, own)
    return choose_sets(analysis, table.order, **options), remainder


def _described(table: TheoryTable, options: SetOptions) -> tuple[int, ...]:
    generator, hadrons = table.analysis.generator, table.analysis.objects["hadron"].pdg_ids
    name = fspath(options.get(FRAGMENTATION, generator.fragmentation))
    stated = generator.fragmentation_hadrons if name == generator.fragmentation else None
    stated = options.get("fragmentation_hadrons", stated)
    if stated and not name.upper().startswith("KKP"):
        return tuple(stated)
    return _central_set(table, name, hadrons)[1]


def _central_set(
    table: TheoryTable, name: str, hadrons: tuple[int, ...]
) -> tuple[Ensemble, tuple[int, ...]]:
    changes = {FRAGMENTATION: name, "fragmentation_hadrons": None}
    generator = table.analysis.generator.model_copy(update=changes)
    return fragmentation_set(generator, hadrons, nlo=table.order != "lo", errors="none")


def _remainder(table: TheoryTable, name: str, hadrons: tuple[int, ...]) -> Remainder:
    try:
        found, described = _central_set(table, name, hadrons)
    except InputError as error:
        raise InputError(f"--remainder: {error}") from None
    try:
        summed = for_hadrons(found.central, described, hadrons)
    except InputError:
        raise InputError(
            f"--remainder {set_name(found)} describes {sorted(described)}, but the main set lacks "
            f"{sorted(hadrons)}. Give --remainder a set for just those, or KKP"
        ) from None
    return Remainder(Ensemble(found.name, summed, info=found.info), hadrons)


def _with_hadrons(analysis: Analysis, hadrons: tuple[int, ...]) -> Analysis:
    return load_analysis({"objects": {"hadron": {"pdg_ids": list(hadrons)}}}, base=analysis)


def _updated_set(
    calculations: Sequence[TableCalculation], options: SetOptions, settings: UpdateSettings
) -> tuple[str, Ensemble]:
    found = {
        role: [item.ensembles[role] for item in calculations if role in item.ensembles]
        for role in ROLES
    }
    roles = [role for role in ROLES if role in options] or [role for role in ROLES if found[role]]
    if settings.role:
        roles = [settings.role]
    elif len(roles) > 1:
        roles = [role for role in roles if any(item.members for item in found[role])]
    if not roles:
        raise InputError(
            "none of the sets has error members, so none can be updated. Give one that has, with "
            "--pdf or --fragmentation"
        )
    if len(roles) > 1:
        choices = " or ".join(f"--update {role.replace('_', '-')}" for role in roles)
        raise InputError(f"several sets have error members. Choose one with {choices}")
    [role] = roles
    option = f"--{role.replace('_', '-')}"
    if not found[role]:
        raise InputError(f"no table depends on a set of its own for {option}, so none is updated")
    first, *others = found[role]
    if any(other.central.digest != first.central.digest for other in others):
        raise InputError(f"the tables name different sets. Give the one to update with {option}")
    if not first.members:
        raise InputError(
            f"{set_name(first)} has no error members, and only they say how a set may change. Give "
            f"{option} a whole set that has some"
        )
    return role, first
