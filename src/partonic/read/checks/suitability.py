"""Refuses a file that reads well, but cannot give what the analysis asks of it."""

import logging
import math
from collections.abc import Collection, Mapping

import numpy as np

from partonic.analysis.beams import BEAM_IDS, BEAM_TOLERANCE, NUCLEI
from partonic.analysis.description import Analysis
from partonic.analysis.mapping import PARTICLE
from partonic.errors import TRY_INIT, InputError
from partonic.read.formats.format import Format, StatedBeams
from partonic.read.need import Need

log = logging.getLogger(__name__)


def is_hadron(code: int) -> bool:
    return 100 < abs(code) < 1_000_000


def is_parton(code: int) -> bool:
    return 1 <= abs(code) <= 5 or code == 21


def needing_whole_record(
    analysis: Analysis, need: Need, read: Collection[str], pruned: Collection[str]
) -> list[str]:
    """What cannot be had if the `pruned` lists keep only the hard process, leptons and photons."""
    lacking = []
    for name, item in analysis.objects.items():
        has_columns = f"{name}_pt" in read or f"{name}_px" in read
        if item.isolation and PARTICLE in pruned and f"{name}_isolated" not in read:
            lacking.append(f"the {name}'s isolation")
        is_soft = not item.is_particle or any(
            is_hadron(code) or is_parton(code) for code in item.pdg_ids
        )
        if is_soft and (name if has_columns else PARTICLE) in pruned:
            lacking.append(f"the {name}")
    if PARTICLE in pruned and need.sums(analysis):
        lacking.append("sums over particles")
    return lacking


def check_pruned(
    where: str,
    analysis: Analysis,
    need: Need,
    format: Format,
    momenta: Mapping[str, set[str]],
    read: Collection[str],
) -> None:
    """`momenta` has the stored columns behind the pT or px of each list."""
    pruned = [name[:-3] for name, columns in momenta.items() if any(map(format.prunes, columns))]
    if analysis.input.checks.whole_record and (
        lacking := needing_whole_record(analysis, need, read, pruned)
    ):
        raise InputError(
            f"{where}: {format.name} prunes {format.pruned_record.rstrip('_')}, so "
            f"{' and '.join(lacking)} cannot be rebuilt from it. Use an input with the whole final "
            f"state, or map the objects to collections such as {format.collections}. If this file "
            f"keeps all, set checks.whole_record = false under [input]{TRY_INIT}"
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


def _check_beams(name: str, stated: StatedBeams, analysis: Analysis) -> None:
    beams, (first, second) = analysis.beams, _per_nucleon(name, stated, analysis)
    sqrt_s = 2 * math.sqrt(first * second)
    if beams.energies and not np.allclose([first, second], beams.energies, BEAM_TOLERANCE, 0):
        raise InputError(
            f"{name}: its beams have {first:g} and {second:g} GeV, but the analysis has "
            f"{beams.description}. Set energies = [{first:g}, {second:g}] under [beams]"
        )
    if not math.isclose(sqrt_s, beams.sqrt_s, rel_tol=BEAM_TOLERANCE):
        raise InputError(
            f"{name}: its beams collide at {sqrt_s:g} GeV, but the analysis has {beams.sqrt_s:g}. "
            f"Set sqrt_s = {sqrt_s:g} under [beams]"
        )
    particles = beam_names(stated)
    # A generator that takes a nucleus from its PDF alone still calls the beam a proton.
    if particles and not all(
        theirs == ours or (theirs == "p" and ours in NUCLEI)
        for theirs, ours in zip(particles, beams.particles, strict=True)
    ):
        raise InputError(
            f"{name}: its beams are {' '.join(particles)}, but the analysis has "
            f"{' '.join(beams.particles)}. Set particles = {list(particles)} under [beams]"
        )


def _per_nucleon(name: str, stated: StatedBeams, analysis: Analysis) -> tuple[float, float]:
    """A file may state the energy of a whole nucleus."""
    beams, energies = analysis.beams, list(stated.energies)
    for side, (particle, energy) in enumerate(zip(beams.particles, beams.each_energy, strict=True)):
        if particle in NUCLEI and math.isclose(
            energies[side], NUCLEI[particle][1] * energy, rel_tol=BEAM_TOLERANCE
        ):
            energies[side] = energy
            if (target := f"x{side + 1}") in analysis.targets:
                raise InputError(
                    f"{name}: states the energy of the whole {particle} nucleus, so its {target} "
                    f"may not be per nucleon. Set {target} = false under [targets]"
                )
    return energies[0], energies[1]


def check_equal_beams(name: str, stated: StatedBeams | None, analysis: Analysis) -> None:
    """Momenta stay in the file's frame, where formulas that mirror each other do not hold."""
    mirrored = [key for key, target in analysis.targets.items() if target.mirror not in (None, key)]
    is_stated = analysis.beams.energies is not None
    if not stated or not mirrored or is_stated or not analysis.input.checks.equal_beams:
        return
    if not math.isclose(*stated.energies, rel_tol=BEAM_TOLERANCE):
        raise InputError(
            f"{name}: its beams have {stated.energies[0]:g} and {stated.energies[1]:g} GeV, but "
            f"the analysis takes {' and '.join(mirrored)} for mirror images, with formulas for "
            f"equal beams. Set energies = [{stated.energies[0]:g}, {stated.energies[1]:g}] under "
            "[beams], or checks.equal_beams = false under [input]"
        )


def beam_names(stated: StatedBeams) -> tuple[str, ...] | None:
    names = {code: name for name, code in BEAM_IDS.items()}
    return tuple(names[code] for code in stated.ids) if set(stated.ids) <= set(names) else None
