"""Decides, as a file is opened, which faults its pass must look for."""

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import MOMENTUM_SUFFIXES, PARTICLE
from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.read.checks.suitability import is_parton, needing_whole_record
from partonic.read.checks.watch import Watch, salt_of
from partonic.read.format import Opened
from partonic.read.mapping.derived import recipe_for, stored_behind
from partonic.read.mapping.matching import Layout, Need
from partonic.read.table import ColumnTable, first_values


def plan_watch(
    opened: Opened, origin: Origin, layout: Layout, analysis: Analysis, need: Need
) -> Watch:
    (table, format), checks = opened, analysis.input.checks
    if format.checked_after_cuts:  # plain columns are learned in any unit
        checks = checks.model_copy(update={"units": False, "placeholders": False})
    # Predictions are made entry by entry, and our generators' files are known to be right.
    is_summed = need.is_summed and not origin.run
    stated_independent = analysis.input.branches.get("event") is False
    lacks_events = not ("event" in layout.branches or format.one_entry_per_event)
    stated = origin.normalisation
    return Watch(
        checks.model_copy(update={"varied_weights": checks.varied_weights and is_summed}),
        layout.flat_objects,
        _unconverted(table, layout, analysis) if checks.units and layout.in_mev else (),
        seeks_repeats=is_summed and checks.repeated_events,
        seeks_cancellation=(
            is_summed
            and checks.cancellation
            and "weight" in layout.branches
            and not stated_independent
        ),
        seeks_shared_objects=(
            is_summed and lacks_events and not stated_independent and not format.checked_after_cuts
        ),
        salt=salt_of(origin.tree_weight, stated.scale if stated and stated.piece else None),
        unsafe=_unsafe(analysis, layout) if is_summed and checks.infrared_safety else "",
        needs_whole_record=_needs_record(opened, layout, analysis) if checks.whole_record else "",
    )


def _unconverted(
    table: ColumnTable, layout: Layout, analysis: Analysis
) -> tuple[tuple[str, str], ...]:
    """In a file in MeV, only a name tells that a branch is a momentum."""
    in_expressions, found = {*analysis.measured_variables, *layout.truth_variables}, []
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


def _unsafe(analysis: Analysis, layout: Layout) -> str:
    for role, item in analysis.objects.items():
        if role in layout.collections or item.jets:
            continue
        if any(map(is_parton, item.pdg_ids)):
            return f"the {role}, a bare parton,"
        if 22 in item.pdg_ids and getattr(item.isolation, "kind", None) != "frixione":
            return f"the {role}, without Frixione isolation,"
    for name in analysis.sums.keys() & analysis.measured_variables:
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
    stored = {own for branch in momenta if branch for own in stored_behind(table, branch)}
    if not format.whole_record or not any(own.startswith(format.whole_record) for own in stored):
        return ""
    return " and ".join(needing_whole_record(analysis, layout.branches, {PARTICLE}))
