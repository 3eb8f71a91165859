"""Decides, as a file is opened, which faults its pass must look for."""

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import MOMENTUM_SUFFIXES, PARTICLE
from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.read.checks.chunk_checks import ChunkChecks, sample_tag_of
from partonic.read.checks.suitability import is_parton, needing_whole_record
from partonic.read.formats.format import Opened
from partonic.read.mapping.derived import recipe_for, stored_behind
from partonic.read.mapping.matching import Layout
from partonic.read.table import ColumnTable, first_values


def plan_chunk_checks(
    opened: Opened, origin: Origin, layout: Layout, analysis: Analysis
) -> ChunkChecks:
    (table, format), checks, need = opened, analysis.input.checks, layout.need
    if need.plain_columns:
        checks = checks.model_copy(update={"units": False, "placeholders": False})
    # Predictions are made entry by entry, and our generators' files are known to be right.
    is_summed = need.is_summed and not origin.run
    stated_independent = analysis.input.branches.get("event") is False
    lacks_events = not ("event" in layout.branches or format.one_entry_per_event)
    stated = origin.normalisation
    cross_section = stated.scale if stated and stated.piece else None
    seeks_unsafe = is_summed and checks.infrared_safety
    seeks_gross = is_summed or bool(analysis.variations)
    return ChunkChecks(
        checks.model_copy(update={"varied_weights": checks.varied_weights and seeks_gross}),
        layout.flat_objects,
        _unconverted(table, layout, analysis) if checks.units and layout.in_mev else (),
        seeks_repeats=is_summed and checks.repeated_events,
        seeks_cancellation=(
            is_summed
            and checks.cancellation
            and not layout.branches.keys().isdisjoint(("weight", "event"))
            and not stated_independent
        ),
        seeks_shared_objects=(
            is_summed and lacks_events and not stated_independent and not need.plain_columns
        ),
        sample_tag=sample_tag_of(origin.tree_weight, cross_section),
        infrared_unsafe=_infrared_unsafe(analysis, layout) if seeks_unsafe else "",
        needs_whole_record=_needs_record(opened, layout, analysis) if checks.whole_record else "",
    )


def _unconverted(
    table: ColumnTable, layout: Layout, analysis: Analysis
) -> tuple[tuple[str, str], ...]:
    """In a file in MeV, only a name tells that a branch is a momentum."""
    in_expressions, found = {*layout.need.measured(analysis), *layout.truth_variables}, []
    for name, branch in layout.branches.items():
        recipe = recipe_for(table, branch)
        if not name.endswith(MOMENTUM_SUFFIXES):
            is_used = name in in_expressions - {"weight", "event"}
            if is_used and np.asarray(first_values(table, branch, 0)).dtype.kind == "f":
                found.append((name, branch))
        elif recipe and recipe.constants & {1e3, 1e-3}:
            raise InputError(
                f'{table.origin.name}: units = "MeV" converts {name}, so {branch!r} would convert '
                "it twice. Remove the factor, or set checks.units = false under [input]"
            )
    return tuple(found)


def _infrared_unsafe(analysis: Analysis, layout: Layout) -> str:
    for role, item in analysis.objects.items():
        if item.is_particle and any(map(is_parton, item.pdg_ids)):
            return f"the {role}, a bare parton,"
        if role in layout.collections or item.jets:
            continue
        if 22 in item.pdg_ids and getattr(item.isolation, "kind", None) != "frixione":
            return f"the {role}, without Frixione isolation,"
    for name in layout.need.sums(analysis):
        # A sum is safe if it is linear in each particle's pT, down to the softest.
        term = analysis.sum_expressions[name]
        probe = dict.fromkeys(term.variables, 0.37) | {"particle_pt": np.array([0.01, 1.0, 100.0])}
        ratios = term(probe, 3) / probe["particle_pt"]
        is_linear = np.allclose(ratios, ratios[0]) and "particle_pdgId" not in term.variables
        if not is_linear or analysis.particles.pt[0] > 0:
            return f"the sum {name}"
    return ""


def _needs_record(opened: Opened, layout: Layout, analysis: Analysis) -> str:
    table, format = opened
    momenta = (layout.branches.get(f"{PARTICLE}_{field}") for field in ("pt", "px"))
    stored = {column for branch in momenta if branch for column in stored_behind(table, branch)}
    if not format.whole_record or not any(
        column.startswith(format.whole_record) for column in stored
    ):
        return ""
    return " and ".join(needing_whole_record(analysis, layout.need, layout.branches, {PARTICLE}))
