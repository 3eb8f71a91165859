"""Guesses what a table holds, from its columns' names, shapes and values."""

import math
from dataclasses import dataclass, field
from typing import Literal

import awkward as ak
import numpy as np

from partonic.analysis.mapping import PARTICLE
from partonic.io.format import Opened, StatedBeams
from partonic.io.formats.record import stated_beams
from partonic.io.glimpse import Glimpse, flat
from partonic.io.guessing_numbers import Choice, guess_numbers
from partonic.io.guessing_objects import (
    PHOTON,
    Candidate,
    assign_roles,
    candidates_in,
    is_loosely_named,
    meson_among,
    named_for,
    objects_among,
)
from partonic.io.suitability import is_parton
from partonic.numeric import Floats

MEV_ABOVE = 1000.0
"""A typical hardest pT above this is taken to be in MeV."""
BEAM_ENTRIES = 20
_INCOMING = ("LHEPart_incomingpz", "Generator_x1", "Generator_x2")


@dataclass
class Guess:
    objects: dict[str, str] = field(default_factory=dict)
    """The file's collection or object for `Particle`, `photon` and `hadron`."""
    branches: dict[str, str | Literal[False]] = field(default_factory=dict)
    """Their mapping: whole where the names allow it, else branch by branch."""
    doubts: list[str] = field(default_factory=list)
    """What the user must check in that mapping."""
    others: list[str] = field(default_factory=list)
    """The objects with a momentum that fill no role."""
    reconstructed: dict[str, str] = field(default_factory=dict)
    """Beside a generator's particle list, the likeliest collections for the photon and hadron."""
    choices: dict[str, Choice] = field(default_factory=dict)
    """For the weight, the event number, truth and ids, where the file leaves them open."""
    has_record: bool = False
    """Whether the format brings its own particle list."""
    in_collections: bool = False
    ids: frozenset[int] = frozenset()
    """Those in the final state of the particle list, or of the hadrons."""
    in_mev: bool = False
    hardest: float = 0.0
    """The largest pT that was seen, in GeV."""
    photon_pt: Floats = field(default_factory=lambda: np.empty(0))
    """That of the entries' hardest photons, in GeV."""
    beams: StatedBeams | None = None
    """As the particles show them, in GeV."""

    @property
    def undecided(self) -> list[str]:
        """The native names that have candidates, but no sure one."""
        return [name for name, item in self.choices.items() if item.candidates and not item.is_sure]

    @property
    def has_hadrons(self) -> bool:
        return "hadron" in self.objects or bool(meson_among(self.ids))


def promise(opened: Opened) -> tuple[bool, bool, bool, int]:
    """Ranks a file's trees by how likely each is to hold the events."""
    objects, entries = objects_among(opened.table.columns), opened.table.origin.entries
    has_role = any(any(named_for(role, objects)) for role in (PARTICLE, "photon"))
    return (
        bool(opened.format.name),
        has_role,
        bool(objects),
        min(entries, 1) if objects else entries,
    )


def guess_columns(opened: Opened) -> Guess:
    table, format = opened
    glimpse, guess = Glimpse(table), Guess()
    record = {
        name.removeprefix(f"{PARTICLE}_"): branch
        for name, branch in format.branches.items()
        if name.startswith(f"{PARTICLE}_") and branch in table.columns
    }
    # NanoAOD prunes GenPart, and its other lists hold the hard process or the jets' particles.
    is_pruned = format.name == "NanoAOD"
    guess.has_record = "pdgId" in record and not is_pruned
    if guess.has_record:
        candidates, roles = {}, {}
        if not glimpse.is_empty:
            glimpse.read(list(record.values()))
            roles = {PARTICLE: Candidate(glimpse, PARTICLE, record)}
        in_record = {*record.values()}
        found = objects_among(table.columns) if table.origin.tree else {}
        unused = [name for name, members in found.items() if in_record.isdisjoint(members.values())]
        guess.others = unused
    else:
        candidates = candidates_in(glimpse)
        candidates.pop("GenPart", None)
        roles = assign_roles(candidates, may_be_whole=not is_pruned)
        guess.objects = {role: item.name for role, item in roles.items()}
        unused = [name for name in candidates if name not in guess.objects.values()]
        guess.others = [candidates[name].shown for name in unused]
        guess.in_collections = PARTICLE not in roles and any(c.is_list for c in roles.values())
        for role, item in roles.items():
            _map(role, item, guess)
    for role in ("photon", "hadron") if guess.has_record or PARTICLE in roles else ():
        if name := next(named_for(role, unused), None):
            guess.reconstructed[role] = name
    _measure(roles, guess, in_gev=format.in_gev)
    guess.ids = format.final_ids or guess.ids
    if is_pruned:
        guess.beams = _beams_behind_partons(glimpse)
    lists = (item for item in candidates.values() if item.is_list)
    listed = {column: item.transverse[0] for item in lists for column in item.members.values()}
    guess.choices |= guess_numbers(glimpse, format, listed)
    return guess


def _map(role: str, item: Candidate, guess: Guess) -> None:
    singly = {f"{role}_{name}": column for name, column in item.members.items()}
    guess.branches |= {role: item.name} if item.is_prefixed else singly
    if is_loosely_named(role, item.name):
        guess.doubts.append(f"Check that {item.shown} is the right {role}")
    ids = f"{role}_pdgId"
    if role != "photon" and "pdgId" not in item.members:
        if role == PARTICLE:
            guess.branches[ids] = item.id_columns[0]
            guess.doubts.append(f"Check that {item.id_columns[0]} holds the PDG ids")
        elif item.id_columns:
            guess.choices[ids] = Choice(tuple(item.id_columns))
        elif guess.in_collections:
            guess.branches[ids] = False
            guess.doubts.append(
                f"{item.name} has no ids, so pdg_ids is not applied and every member is a hadron. "
                f"To apply it, map {ids}"
            )
    _map_status(role, item, guess)


def _map_status(role: str, item: Candidate, guess: Guess) -> None:
    name = f"{role}_status"
    if item.status:
        if item.status[0] != item.members.get("status"):
            guess.branches[name] = item.status[0]
        if not item.has_plain_status:
            guess.doubts.append(f"Check that {item.status[0]} is 1 for the final state alone")
    elif item.status_columns:
        guess.branches[name] = False
        guess.doubts.append(
            f"{', '.join(item.status_columns)} does not mark a final state, so every member of "
            f"{item.name} counts. If some have decayed, map {name} to what is 1 for the others"
        )
    if role == PARTICLE and meson_among(item.final_ids) and any(map(is_parton, item.final_ids)):
        guess.doubts.append(
            f"{item.name} holds both partons and hadrons, which counts their momenta twice. Map "
            f"{name} to what is 1 for the final state alone"
        )


def _measure(roles: dict[str, Candidate], guess: Guess, *, in_gev: bool) -> None:
    """The ids, the units and the range of the momenta."""
    if item := roles.get(PARTICLE) or roles.get("hadron"):
        guess.ids = item.final_ids
    hardest = next((pt for item in roles.values() if len(pt := item.hardest())), None)
    if hardest is None:
        return
    guess.in_mev = not in_gev and bool(np.median(hardest) > MEV_ABOVE)
    unit = 1000.0 if guess.in_mev else 1.0
    guess.hardest = float(hardest.max()) / unit
    if particles := roles.get(PARTICLE):
        guess.photon_pt = particles.hardest(PHOTON) / unit
        guess.beams = _beams_in_record(particles, unit)
    elif "photon" in roles:
        guess.photon_pt = roles["photon"].hardest() / unit


def _beams_in_record(particles: Candidate, unit: float) -> StatedBeams | None:
    """The median of several entries, since a lepton beam's energy has a spread."""
    if not (particles.status and "pz" in particles.members):
        return None
    columns = [particles.status_columns[0], particles.id_columns[0], particles.members["pz"]]
    arrays = [array[:BEAM_ENTRIES] for array in particles.glimpse.read(columns)]
    found = [beams for entry in zip(*arrays, strict=True) if (beams := stated_beams(*entry))]
    if not found:
        return None
    first, second = np.median([beams.energies for beams in found], axis=0) / unit
    return StatedBeams(found[0].ids, (float(first), float(second)))


def _beams_behind_partons(glimpse: Glimpse) -> StatedBeams | None:
    """NanoAOD keeps the momenta of the incoming partons, and the fractions that those are."""
    if not all(name in glimpse.columns for name in _INCOMING):
        return None
    pz, x1, x2 = glimpse.read(_INCOMING)
    known = (ak.num(pz) > 1) & (x1 > 0) & (x2 > 0)
    pz, x1, x2 = pz[known], flat(x1[known]), flat(x2[known])
    squares = np.abs(flat(pz[:, 0] * pz[:, 1])) / x1 / x2
    # Where the generator has added an emission, the fractions are those before it.
    typical = float(np.median(squares)) if len(squares) else 0.0
    if not typical or np.isclose(squares, typical, rtol=0.01).mean() <= 0.5:
        return None
    return StatedBeams((2212, 2212), (math.sqrt(typical),) * 2)
