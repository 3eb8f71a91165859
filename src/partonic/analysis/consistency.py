"""Checks the tables of an analysis against each other."""

import json
import math
import re
from collections.abc import Collection

from partonic.analysis.expressions import check_variables
from partonic.analysis.mapping import PARTICLE_VARIABLES, check_mapping
from partonic.analysis.parsed import ParsedTables
from partonic.analysis.variations import STATISTICAL, TOTAL_ERROR
from partonic.errors import nearest

MAX_CELLS = 2_000_000
MAX_MEMBERS = {"objects": 12, "targets": 50} | dict.fromkeys(
    ("sums", "cuts", "training_cuts", "observables", "variations"), 200
)


def check_consistent(tables: ParsedTables) -> None:
    for table, limit in MAX_MEMBERS.items():
        if len(getattr(tables, table)) > limit:
            raise ValueError(f"{table}: there are more than the limit of {limit}")
    if len(tables.singular_limits) > 1:
        raise ValueError("observables: only one can have singular_below")
    _check_names(tables)
    _check_observables(tables)
    tables.stand_in  # noqa: B018 - parses it
    _check_references(tables)
    _check_frame(tables)
    # These are parsed on first use, and a fault must show before any work.
    tables.cut_expressions, tables.training_cut_expressions, tables.truth_expressions  # noqa: B018
    tables.formulas, tables.axes  # noqa: B018
    # An event and its counter-events must share their scale, and they differ in azimuth.
    shared = [name for name in tables.object_variables if not name.endswith("_phi")]
    check_variables("generator.scale", tables.scale_expression, [*shared, *tables.values])
    cells = math.prod(len(axis) for axis in tables.grid_axes)
    if cells > MAX_CELLS:
        raise ValueError(f"the grid has {cells:,} cells, above the limit of {MAX_CELLS:,}")


def check_what_is_read(tables: ParsedTables, further: Collection[str]) -> None:
    """Apart from the rest, since a command may read `further` variables beside the analysis'."""
    if not (tables.observables or further):
        raise ValueError("observables: give at least one")
    truth = [item for choices in tables.truth_expressions.values() for item in choices]
    variables = [*tables.measured_variables, *(name for item in truth for name in item.variables)]
    variables += [*tables.training_variables, *further]
    check_mapping(tables.input.branches, tables.objects, variables)


def _check_names(tables: ParsedTables) -> None:
    taken = {"weight", "event", "entry", "index", *tables.built_in_values()}
    groups: dict[str, tuple[Collection[str], Collection[str]]] = {
        "constants": (tables.constants, tables.object_variables),
        "sums": (tables.sums, (*tables.object_variables, *tables.targets)),
        "observables": (tables.observables.keys() - tables.sums.keys(), ()),
        "targets": (tables.targets, tables.object_variables),
    }
    for group, (names, also_taken) in groups.items():
        for name in names:
            if name in taken or name in also_taken:
                raise ValueError(f"{group}.{name}: the name already has a meaning; pick another")
        taken |= set(names)
    for name in tables.variations.keys() & {STATISTICAL, TOTAL_ERROR}:
        raise ValueError(f"variations.{name}: the name already has a meaning; pick another")
    # A misspelt constant would leave the inherited one in force.
    words = set(
        re.findall(r"\w+", json.dumps(tables.model_dump(exclude={"constants", "variations"})))
    )
    for name in tables.constants.keys() - words:
        hint = nearest(name, tables.constants.keys() & words)
        raise ValueError(f"constants.{name}: no expression uses it. {hint}")


def _check_observables(tables: ParsedTables) -> None:
    derived = {name for name, item in tables.observable_expressions.items() if item.root != name}
    for name, expression in tables.observable_expressions.items():
        if name in derived and name in (*tables.object_variables, *tables.sums):
            raise ValueError(
                f"observables.{name}: that is a sum or an object's variable; rename it"
            )
        for other in derived.intersection(expression.variables):
            raise ValueError(
                f"observables.{name} uses the observable {other!r}; write it in terms of "
                "objects, branches and constants"
            )


def _check_references(tables: ParsedTables) -> None:
    ids = [f"{name}_pdgId" for name, item in tables.objects.items() if item.is_particle]
    for name, item in tables.sums.items():
        valid = [*PARTICLE_VARIABLES, *tables.object_variables, *ids, *tables.values]
        check_variables(f"sums.{name}.of", tables.sum_expressions[name], valid)
        if not tables.objects or item.around not in (None, *tables.objects):
            hint = nearest(item.around or "", tables.objects)
            raise ValueError(f"sums.{name}: needs an object, also for around. {hint}")
    for index, (name, definition) in enumerate(tables.objects.items()):
        for other in definition.away_from.keys() - list(tables.objects)[:index]:
            hint = nearest(other, list(tables.objects)[:index])
            raise ValueError(f"objects.{name}.away_from: {other!r} is no earlier object. {hint}")
    for name, target in tables.targets.items():
        image = tables.targets.get(target.mirror or "")
        if image and image.mirror != name:
            raise ValueError(f"targets.{name}.mirror: {target.mirror} must name it in return")


def _check_frame(tables: ParsedTables) -> None:
    """The formulas of targets that mirror each other may have been written for equal beams."""
    for name, target in tables.targets.items():
        is_per_beam = tables.beams.energies and target.mirror not in (None, name)
        for family, text in target.formulas.items() if is_per_beam else ():
            if re.search(r"\bsqrt_s\b", text):
                raise ValueError(
                    f"targets.{name}.formulas.{family}: the beams' energies differ, so in place of "
                    "sqrt_s write sqrt_s_1 for the first beam or sqrt_s_2 for the second. If the "
                    "formula is right as it is, set mirror = false in both targets"
                )
