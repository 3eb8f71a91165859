"""Guesses what a table holds, from its columns' names, shapes and values."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from partonic.analysis.mapping import PARTICLE
from partonic.numeric import Floats
from partonic.read.checks.suitability import is_parton
from partonic.read.formats.declared import DeclaredGroup
from partonic.read.formats.event_record import stated_beams
from partonic.read.formats.format import Format, Opened, StatedBeams
from partonic.read.guessing.glimpse import Glimpse
from partonic.read.guessing.numbers import Choice, guess_numbers
from partonic.read.guessing.objects import (
    PHOTON,
    Candidate,
    assign_roles,
    candidates_in,
    is_loosely_named,
    meson_among,
    named_for,
    objects_among,
)
from partonic.read.table import ColumnTable

MEV_ABOVE = 1000.0
"""A typical hardest pT above this is taken to be in MeV."""
BEAM_ENTRIES = 20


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
    variations: list[DeclaredGroup] = field(default_factory=list)

    @property
    def undecided(self) -> list[str]:
        """The native names that have candidates, but no sure one."""
        return [name for name, item in self.choices.items() if item.candidates and not item.is_sure]

    @property
    def has_hadrons(self) -> bool:
        return "hadron" in self.objects or bool(meson_among(self.ids))


def rank_tree(opened: Opened) -> tuple[bool, bool, bool, int]:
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
    glimpse, record = Glimpse(table), _whole_record(opened)
    guess = Guess(has_record=bool(record))
    if record:
        candidates, roles = {}, _take_record(record, table, glimpse, guess)
    else:
        candidates = candidates_in(glimpse, format)
        roles = _choose_objects(candidates, format, guess)
    _measure(roles, guess, in_gev=format.in_gev)
    guess.ids = format.final_ids or guess.ids
    guess.beams = format.estimate_beams(glimpse) or guess.beams
    guess.choices |= guess_numbers(glimpse, format, candidates.values())
    guess.variations = [] if glimpse.is_empty else format.variations(glimpse)
    return guess


def _whole_record(opened: Opened) -> dict[str, str]:
    """By field, the columns of the format's own particle list, if it holds the final state."""
    table, format = opened
    record = {
        name.removeprefix(f"{PARTICLE}_"): branch
        for name, branch in format.branches.items()
        if name.startswith(f"{PARTICLE}_") and branch in table.columns
    }
    return record if "pdgId" in record and not format.pruned_record else {}


def _take_record(
    record: dict[str, str], table: ColumnTable, glimpse: Glimpse, guess: Guess
) -> dict[str, Candidate]:
    """It needs no mapping, and leaves all the file's other objects unused."""
    objects = objects_among(table.columns) if table.origin.tree else {}
    in_record = {*record.values()}
    guess.others = [name for name in objects if in_record.isdisjoint(objects[name].values())]
    guess.reconstructed = _reconstructed_among(guess.others)
    if glimpse.is_empty:
        return {}
    glimpse.read(list(record.values()))
    return {PARTICLE: Candidate(glimpse, PARTICLE, record)}


def _choose_objects(
    candidates: dict[str, Candidate], format: Format, guess: Guess
) -> dict[str, Candidate]:
    """Map the candidates that fill a role, and note the others."""
    # A format that prunes its record has the whole final state in no other list either.
    roles = assign_roles(candidates, may_be_whole=not format.pruned_record)
    guess.objects = {role: item.name for role, item in roles.items()}
    unused = [name for name in candidates if name not in guess.objects.values()]
    guess.others = [candidates[name].shown for name in unused]
    if PARTICLE in roles:
        guess.reconstructed = _reconstructed_among(unused)
    else:
        guess.in_collections = any(item.is_list for item in roles.values())
    for role, item in roles.items():
        _map(role, item, guess)
    return roles


def _reconstructed_among(names: list[str]) -> dict[str, str]:
    likeliest = {role: next(named_for(role, names), "") for role in ("photon", "hadron")}
    return {role: name for role, name in likeliest.items() if name}


def _map(role: str, item: Candidate, guess: Guess) -> None:
    """Its momentum, its ids and its status."""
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
