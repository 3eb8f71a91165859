"""What to look for in one file, and the look at each of its chunks."""

import math
from dataclasses import dataclass

import numpy as np

from partonic.analysis.schema import Checks
from partonic.events.evidence import Evidence, Findings, Suspicion
from partonic.events.layout import Events, Particles
from partonic.numeric import AnyFloats, Bools
from partonic.read.checks.cancellation import kept_events
from partonic.read.checks.repeats import is_round, mark
from partonic.read.checks.variations import gross_variations

UNBALANCED = 1e-3
"""Of the summed pT. A whole final state in single precision balances to a millionth."""
BALANCED_ENTRIES, SPREAD_ENTRIES = 32, 2048
"""How many entries of a chunk are looked at for faults that show in most of them."""
PARTONS = (*range(-5, 0), *range(1, 6), 21)


@dataclass(frozen=True)
class ChunkChecks:
    enabled: Checks
    flat_objects: tuple[str, ...] = ()
    unconverted: tuple[tuple[str, str], ...] = ()
    seeks_repeats: bool = False
    seeks_cancellation: bool = False
    seeks_shared_objects: bool = False
    sample_tag: float = 1.0
    """Tells apart files that say themselves that they are different samples."""
    infrared_unsafe: str = ""
    """What is not infrared safe in the analysis."""
    needs_whole_record: str = ""
    """What needs it, if the record may have been pruned."""
    must_be_in_pb: bool = False
    """Whether its weights add as stored to those of other samples, which are in pb."""

    def examine(self, events: Events, sample: str, factor: float) -> Evidence:
        """Before the weights are multiplied by `factor`."""
        findings = _final_states(events)
        if self.enabled.varied_weights and events.varied.groups:
            findings |= gross_variations(events)
        if self.seeks_shared_objects:
            findings |= _shared_objects(events, self.flat_objects)
        if self.infrared_unsafe:
            findings |= _counter_events(events, self.infrared_unsafe)
        if self.needs_whole_record and events.particles:
            findings |= _balance(events.particles, self.needs_whole_record)
        if self.must_be_in_pb:
            findings |= _counts(events.weight * factor)
        marks, kept = {}, {}
        if self.seeks_repeats:
            marks[events.place] = (mark(events, self.flat_objects, self.sample_tag),)
        if self.seeks_cancellation:
            selections = kept_events(events, self.flat_objects, factor)
            kept = {(sample, way): selection for way, selection in selections.items()}
        return Evidence(Evidence.counting(events.place, findings).counts, marks, kept)


def sample_tag_of(tree_weight: float, cross_section: float | None) -> float:
    """Pieces of one run state nearly the same cross section, and slices do not."""
    return tree_weight * (2.0 ** round(math.log2(cross_section)) if cross_section else 1.0)


def _final_states(events: Events) -> Findings:
    """A status that is never 1 follows another convention, and would leave nothing."""
    findings = {}
    for prefix, collection in {"Particle": events.particles, **events.collections}.items():
        if collection and len(status := collection.extras.get("status", ())):
            name = f"{prefix}_status"
            message = (
                f"no particle has {events.branches[name]!r} equal to 1, which marks the final "
                f"state. If the list holds only that, set branches.{name} = false under [input]"
            )
            findings[Suspicion(message, share=1.0)] = int(not np.any(status)), 1
    return findings


def _counts(weight: AnyFloats) -> Findings:
    message = (
        "its weights are all ±1, so they count events, but other samples are in pb. Give its "
        "sample a cross_section in the data set"
    )
    return {Suspicion(message, share=1.0): (int(np.sum(np.abs(weight) == 1)), len(weight))}


def _shared_objects(events: Events, flat_objects: tuple[str, ...]) -> Findings:
    """Neighbouring entries with the very same particle are rows of one event."""
    momenta: list[list[AnyFloats]]
    if flat_objects:
        momenta = [
            [events.columns[f"{name}_{field}"][:SPREAD_ENTRIES] for field in ("pt", "phi")]
            for name in flat_objects
        ]
    else:
        lists = [*events.collections.values(), *filter(None, [events.particles])]
        starts = [collection.offsets[: SPREAD_ENTRIES + 1] for collection in lists]
        firsts = [offsets[:-1][offsets[1:] > offsets[:-1]] for offsets in starts]
        momenta = [
            [collection.pt[at], collection.phi[at]]
            for collection, at in zip(lists, firsts, strict=True)
        ]
    found = 0
    for pt, phi in momenta:
        same: Bools = (pt[1:] == pt[:-1]) & (phi[1:] == phi[:-1])
        # A constant value begins no run but the first.
        begins = np.flatnonzero(same[1:] & ~same[:-1]) + 1
        found = max(found, int(np.sum(~is_round(pt[begins]))))
    message = (
        "neighbouring entries hold the very same particle, so they are rows of one event, but it "
        "has no branch 'event' and the errors would be wrong. Under [input], set branches.event to "
        "the number that they share, or to false if every entry is its own event"
    )
    return {Suspicion(message, share=0.002, least=3): (found, min(len(events), SPREAD_ENTRIES))}


def _counter_events(events: Events, unsafe: str) -> Findings:
    weight, lists = events.weight, filter(None, [events.particles, *events.collections.values()])
    mixed = np.sum((events.event[1:] == events.event[:-1]) & (weight[1:] * weight[:-1] < 0))
    if not mixed or not any(np.isin(collection.pdg_id, PARTONS).any() for collection in lists):
        return {}
    message = (
        f"holds partons with counter-events, and {unsafe} is not infrared safe, so the result "
        "would follow the generator's technical cut. Use jets, and Frixione isolation for photons. "
        "If the calculation includes the fragmentation that this needs, set "
        "checks.infrared_safety = false under [input]"
    )
    return {Suspicion(message): (1, 1)}


def _balance(particles: Particles, needs: str) -> Findings:
    """Particles that are not final have no momentum here."""
    offsets, found, looked = particles.offsets, 0, 0
    # An entry of which pruning has left nothing would balance.
    filled = np.flatnonzero(np.diff(np.searchsorted(np.flatnonzero(particles.pt > 0), offsets)))
    for entry in filled[:: len(filled) // BALANCED_ENTRIES + 1]:
        pt, phi = (
            values[offsets[entry] : offsets[entry + 1]] for values in (particles.pt, particles.phi)
        )
        looked += 1
        found += bool(abs(pt @ np.exp(1j * phi.astype(np.float64))) > UNBALANCED * pt.sum())
    message = (
        f"its final-state particles do not balance in pT, so the record was pruned and {needs} "
        "cannot be rebuilt from it. Write it again with all particles, or map the objects to "
        "reconstructed collections. If nothing that matters is missing, set "
        "checks.whole_record = false under [input]"
    )
    return {Suspicion(message): (found, looked)}
