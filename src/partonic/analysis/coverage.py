"""Whether events that were generated for one analysis hold all that another selects."""

import math
from collections.abc import Iterable

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Call, Expression, Node, conjuncts
from partonic.analysis.jet_safety import has_jets
from partonic.analysis.schema import PhysicsObject, Window

_LOWER_BOUNDS = {"Gt": True, "GtE": True, "Lt": False, "LtE": False}


def required_objects(generated: Analysis) -> dict[str, PhysicsObject]:
    """Those that every stored event has. Jets are found as the events are read."""
    return {name: item for name, item in generated.objects.items() if not item.jets}


def in_words(windows: Iterable[Window]) -> str:
    return " and ".join(f"[{lower:g}, {upper:g}]" for lower, upper in windows)


def find_gap(generated: Analysis, wanted: Analysis, generator: str) -> str | None:
    """What `wanted` asks for that the generator left out, in words."""
    if generated.beams != wanted.beams:
        return f"its beams are {generated.beams.description}"
    for name, made in required_objects(generated).items():
        asked = wanted.objects.get(name)
        if asked is None:
            return f"all its events have a {name}, which this analysis does not ask for"
        if asked.pt[0] < made.pt[0] or asked.pt[1] > made.pt[1]:
            return f"it has {name} pt in {in_words([made.pt])} only"
        if not made.covers_eta(asked.eta_windows):
            return f"it has {name} eta in {in_words(made.eta_windows)} only"
        if not set(asked.pdg_ids) <= set(made.pdg_ids):
            return f"its {name} has the pdg_ids {list(made.pdg_ids)}"
    if generator == "pythia":
        stored, summed = generated.generator.pythia, wanted.particles
        reach = max(map(abs, summed.eta))
        if wanted.sums and (
            summed.pt[0] < stored.particle_pt_min or reach > stored.particle_eta_max
        ):
            return "it keeps fewer particles than [particles] sums over"
        gaps = (_gap_in_particles(generated, *item) for item in wanted.objects.items())
        return next(filter(None, gaps), None)
    return _gap_in_pairs(generated, wanted, isolation_matters=generator != "lo")


def _gap_in_particles(generated: Analysis, name: str, asked: PhysicsObject) -> str | None:
    stored = generated.generator.pythia
    if asked.jets and (stored.particle_pt_min or math.isfinite(stored.particle_eta_max)):
        return f"it keeps only some of the particles that the {name} is clustered from"
    reach = max(map(abs, asked.eta)) + (asked.isolation.radius if asked.isolation else 0.0)
    if asked.pt[0] < stored.particle_pt_min or reach > stored.particle_eta_max:
        return (
            f"it keeps particles of pT ≥ {stored.particle_pt_min:g} GeV and |η| ≤ "
            f"{stored.particle_eta_max:g}, too few for the {name} and its isolation"
        )
    return None


def _gap_in_pairs(generated: Analysis, wanted: Analysis, *, isolation_matters: bool) -> str | None:
    made_objects, has_partons = required_objects(generated), has_jets(generated)
    for name, asked in wanted.objects.items():
        made = made_objects.get(name)
        if has_partons and asked.jets and made is None:
            continue
        if made is None or asked.jets:
            return f"it has no {name}"
        if asked.pdg_ids != made.pdg_ids:
            return f"its {name} is the sum over the pdg_ids {list(made.pdg_ids)}"
        if name != "photon" and asked.take != made.take:
            return f"it counts every {name}"
        if asked.isolation != made.isolation and (isolation_matters or name != "photon"):
            return f"its {name} has the isolation {made.isolation or 'none'}, which is final"
        if not made.away_from.items() <= asked.away_from.items():
            return f"its {name} has away_from = {made.away_from}"
    if has_partons:  # all their rows are stored
        return None
    conditions = [part for cut in wanted.cut_expressions.values() for part in conjuncts(cut.root)]
    for name, cut in generated.cut_expressions.items():
        for needed in conjuncts(cut.root):
            if not any(_implies(condition, needed) for condition in conditions):
                constants = "".join(f", {key} = {v:g}" for key, v in generated.constants.items())
                return f"it has the cut {name} = {generated.cuts[name]!r}{constants}"
    return None


def _implies(condition: Node, needed: Node) -> bool:
    """True for the same condition, and for a tighter bound on the same quantity."""
    ours, theirs = _bound(condition), _bound(needed)
    return condition == needed or bool(
        ours and theirs and ours[0] == theirs[0] and ours[1] >= theirs[1]
    )


def _bound(node: Node) -> tuple[tuple[Node, bool], tuple[float, bool]] | None:
    """A comparison with a number, as (quantity, is a lower bound) and how tight it is."""
    if not isinstance(node, Call) or node.operation not in _LOWER_BOUNDS:
        return None
    is_lower = _LOWER_BOUNDS[node.operation]
    for quantity, limit in (node.arguments, node.arguments[::-1]):
        if not Expression(limit).variables:
            value = float(Expression(limit)({}, 1)[0])
            return (quantity, is_lower), (value if is_lower else -value, "E" not in node.operation)
        is_lower = not is_lower
    return None
