"""Refuses a file that reads well, but cannot give what the analysis asks of it."""

import logging
import math
from collections.abc import Iterable, Mapping

import awkward as ak

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import PARTICLE
from partonic.analysis.tables import BEAM_IDS
from partonic.errors import TRY_INIT, InputError
from partonic.io.format import Format, StatedBeams
from partonic.io.table import PROBED_ENTRIES, ColumnTable, first_values

log = logging.getLogger(__name__)

BEAM_TOLERANCE = 1e-3


def is_hadron(code: int) -> bool:
    return 100 < abs(code) < 1_000_000


def is_parton(code: int) -> bool:
    return 1 <= abs(code) <= 5 or code == 21


def check_pruned(where: str, analysis: Analysis, branches: Mapping[str, set[str]]) -> None:
    """GenPart keeps the hard process, leptons and hard photons, and little else."""

    def is_pruned(prefix: str) -> bool:
        momenta = (branches.get(f"{prefix}_{field}", ()) for field in ("pt", "px"))
        return any(branch.startswith("GenPart_") for own in momenta for branch in own)

    lacking = []
    for name, item in analysis.objects.items():
        has_own = f"{name}_pt" in branches or f"{name}_px" in branches
        if item.isolation and is_pruned(PARTICLE) and f"{name}_isolated" not in branches:
            lacking.append(f"the {name}'s isolation")
        is_soft = item.jets or any(is_hadron(code) or is_parton(code) for code in item.pdg_ids)
        if is_soft and is_pruned(name if has_own else PARTICLE):
            lacking.append(f"the {name}")
    if is_pruned(PARTICLE) and analysis.sums.keys() & analysis.measured_variables:
        lacking.append("sums over particles")
    if lacking:
        raise InputError(
            f"{where}: NanoAOD prunes GenPart, so {' and '.join(lacking)} cannot be rebuilt from "
            "it. Use an input with the whole final state, or map the objects to collections such "
            f"as Photon, GenIsolatedPhoton, IsoTrack or GenJet{TRY_INIT}"
        )


def check_final_state(
    table: ColumnTable, branches: Mapping[str, str], lists: Iterable[str]
) -> None:
    """A status that is never 1 follows another convention, and would leave nothing."""
    for name in branches.keys() & {f"{prefix}_status" for prefix in lists}:
        status = first_values(table, branches[name], PROBED_ENTRIES)
        if len(status) and not ak.any(status == 1):
            raise InputError(
                f"{table.origin.name}: no particle of the first entries has {branches[name]!r} "
                f"equal to 1, which marks the final state. If the list holds only that, set "
                f"branches.{name} = false under [input]"
            )


def check_suitable(name: str, format: Format, analysis: Analysis) -> None:
    if format.final_ids is not None:
        _check_partons(name, format, format.final_ids, analysis)
    if format.beams:
        _check_beams(name, format.beams, analysis)
    if format.in_gev and analysis.input.units != "GeV":
        log.warning(f"{name}: {format.name} has its own units, so units under [input] is not used")


def _check_partons(name: str, format: Format, ids: frozenset[int], analysis: Analysis) -> None:
    for role, item in analysis.objects.items():
        if item.pdg_ids and all(map(is_hadron, item.pdg_ids)) and not ids & set(item.pdg_ids):
            raise InputError(
                f"{name}: {format.name} events hold partons and no hadrons, so there is no {role} "
                f"with the pdg_ids {list(item.pdg_ids)}. Shower and hadronise them, or use an "
                f"analysis of photons and jets{TRY_INIT}"
            )
    if not format.counter_events:
        return
    unsafe = [f"the sum {used}" for used in analysis.sums.keys() & analysis.measured_variables]
    for role, item in analysis.objects.items():
        if not item.jets and any(map(is_parton, item.pdg_ids)):
            unsafe.append(f"the {role}, a bare parton,")
        elif item.pdg_ids == (22,) and getattr(item.isolation, "kind", None) != "frixione":
            unsafe.append(f"the {role}, without Frixione isolation,")
    if unsafe:
        log.warning(
            f"{name}: has counter-events, and {unsafe[0]} may not be infrared safe, which would "
            "leave the result meaningless. Use jets and Frixione isolation"
        )


def _check_beams(name: str, stated: StatedBeams, analysis: Analysis) -> None:
    beams, (first, second) = analysis.beams, stated.energies
    sqrt_s = 2 * math.sqrt(first * second)
    if not math.isclose(sqrt_s, beams.sqrt_s, rel_tol=BEAM_TOLERANCE):
        raise InputError(
            f"{name}: its beams collide at {sqrt_s:g} GeV, but the analysis has {beams.sqrt_s:g}. "
            f"Set sqrt_s = {sqrt_s:g} under [beams]"
        )
    particles = beam_names(stated)
    if particles and particles != beams.particles:
        raise InputError(
            f"{name}: its beams are {' '.join(particles)}, but the analysis has "
            f"{' '.join(beams.particles)}. Set particles = {list(particles)} under [beams]"
        )
    if not math.isclose(first, second, rel_tol=BEAM_TOLERANCE):
        log.warning(
            f"{name}: its beams have {first:g} and {second:g} GeV. Momenta stay in that frame, so "
            "formulas that assume equal beams do not hold"
        )


def beam_names(stated: StatedBeams) -> tuple[str, ...] | None:
    names = {code: name for name, code in BEAM_IDS.items()}
    return tuple(names[code] for code in stated.ids) if set(stated.ids) <= set(names) else None
