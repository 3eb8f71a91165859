"""Looks for variations that cannot be what they claim, or that the events do not reach."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from partonic.analysis.coverage import in_words, required_objects
from partonic.analysis.description import Analysis
from partonic.analysis.schema import PhysicsObject
from partonic.analysis.variations import stretches
from partonic.errors import InputError
from partonic.events.evidence import Findings, Suspicion
from partonic.events.layout import Events
from partonic.read.mapping.variations import ShiftRecipe

GROSS_FACTOR = 3.0
"""No variation changes most weights or momenta by this factor."""
LOOKED_AT = 256
"""How many entries of a chunk are compared."""


def gross_variations(events: Events) -> Findings:
    findings, central = {}, events.branches.get("weight", "1")
    entry = np.arange(0, len(events), -(-len(events) // LOOKED_AT) or 1)
    weights, shifted = events.varied.at(entry), iter(events.shifted)
    gross = f"mostly over {GROSS_FACTOR:g} times"
    switch = "If it is meant, set checks.varied_weights = false under [input]"
    for group, members in stretches(events.varied.groups):
        if not group.selects_again:
            message = (
                f"a weight of the variation {group.name!r} is {gross} the weight {central!r} or "
                "under a third of it, so it is no variation of it. Give whole weights, as in "
                f'"weight * ratio", in the same units. {switch}'
            )
            findings[Suspicion(message)] = _gross(weights[:, members], events.weight[entry])
            continue
        message = (
            f"a pT of the variation {group.name!r} is {gross} the unshifted one or under a third "
            f"of it. Give the whole shifted value, in the file's units. {switch}"
        )
        versions = [next(shifted) for _ in range(group.size)]
        counts = [_gross(*both) for version in versions for both in _changed_pt(version, events)]
        findings[Suspicion(message)] = max(counts, default=(0, 0))
    return findings


def _gross(varied: NDArray[Any], central: NDArray[Any]) -> tuple[int, int]:
    """For the worst of the columns: in how many rows it is far off, and how many can tell."""
    varied, central = np.abs(varied), np.abs(central[:, np.newaxis])
    has_both = (varied > 0) & (central > 0)
    is_gross = has_both & ((varied > GROSS_FACTOR * central) | (central > GROSS_FACTOR * varied))
    worst = is_gross.sum(axis=0).argmax()
    return int(is_gross[:, worst].sum()), int(has_both[:, worst].sum())


def _changed_pt(shifted: Events, events: Events) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    def transverse(version: Events) -> list[NDArray[Any]]:
        lists = filter(None, [version.particles, *version.collections.values()])
        columns = (values for name, values in version.columns.items() if name.endswith("_pt"))
        return [values[: 8 * LOOKED_AT] for values in (*columns, *(item.pt for item in lists))]

    for after, before in zip(transverse(shifted), transverse(events), strict=True):
        changed = after != before
        yield after[changed, np.newaxis], before[changed]


def check_reach(
    shift: ShiftRecipe, shifted: Events, events: Events, generated: Analysis, wanted: Analysis
) -> None:
    """Our generators store no event beyond their cuts, which a shift could have brought inside."""

    def refuse(limit: str) -> None:
        raise InputError(
            f"{events.screen.source}: was generated with {limit}, so it lacks the events that the "
            f"variation {shift.variation!r} would bring inside the cuts. Generate a file with "
            f"looser cuts, or set {shift.variation} = false under [variations] for this input"
        )

    if not events.particles:
        for name in shift.recipes.keys() & generated.cut_variables:
            refuse(f"a cut on {name}")
    for name, pdg_ids, made, asked in _acceptances(events, generated, wanted):
        before, after = (_momenta(item, name, pdg_ids) for item in (events, shifted))
        inside = (before["pt"] >= made.pt[0]) & (before["pt"] <= made.pt[1])
        inside &= np.isfinite(before["eta"]) & (before["pt"] > 0)
        ratio = after["pt"][inside] / before["pt"][inside]
        step = after["eta"][inside] - before["eta"][inside]
        with np.errstate(divide="ignore"):
            lower, upper = np.array(asked.pt) / [ratio.max(initial=1), ratio.min(initial=1)]
        if lower < made.pt[0] or upper > made.pt[1]:
            refuse(f"{name} pt in {in_words([made.pt])}")
        steps = [step.max(initial=0), step.min(initial=0)]
        if not made.covers_eta(np.array(asked.eta_windows) - steps):
            refuse(f"{name} eta in {in_words(made.eta_windows)}")


def _acceptances(
    events: Events, generated: Analysis, wanted: Analysis
) -> Iterator[tuple[str, tuple[int, ...], PhysicsObject, PhysicsObject]]:
    """For each kind of particle: its name and ids, what the file holds, and what is needed."""
    for name, made in required_objects(generated).items():
        yield name, made.pdg_ids, made, wanted.objects[name]
    if events.particles:
        settings, summed = generated.generator.pythia, wanted.particles
        reach = settings.particle_eta_max
        stored = PhysicsObject(pt=(settings.particle_pt_min, math.inf), eta=(-reach, reach))
        for asked in (item for item in wanted.objects.values() if item.is_particle):
            yield "particle", asked.pdg_ids, stored, asked
        if wanted.sums:
            yield "particle", (), stored, PhysicsObject(pt=summed.pt, eta=summed.eta)


def _momenta(events: Events, name: str, pdg_ids: tuple[int, ...]) -> dict[str, NDArray[Any]]:
    fields = ("pt", "eta")
    if not events.particles:
        return {field: events.columns[f"{name}_{field}"] for field in fields}
    is_of_kind = np.isin(events.particles.pdg_id, pdg_ids) | (not pdg_ids)
    return {field: getattr(events.particles, field)[is_of_kind] for field in fields}
