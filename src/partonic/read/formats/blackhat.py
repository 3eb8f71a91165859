"""BlackHat and Sherpa NLO ntuples (arXiv:1310.7439)."""

from collections import Counter
from functools import partial

import awkward as ak
import numpy as np

from partonic.errors import InputError
from partonic.events.layout import Likeness, Normalisation
from partonic.numeric import Ints, starts_of_runs
from partonic.read.formats.event_record import incoming_channels
from partonic.read.formats.format import Format, Opened, UnknownScale
from partonic.read.table import ColumnTable, read_in_chunks

BRANCHES = {
    **{f"Particle_{name}": name for name in ("px", "py", "pz")},
    "Particle_pdgId": "kf",
    "weight": "weight2",
    "event": "id",
}


def recognise(table: ColumnTable) -> Opened | None:
    if not all(branch in table.columns for branch in BRANCHES.values()):
        return None
    format = Format(
        "BlackHat/Sherpa",
        BRANCHES,
        in_gev=True,
        final_ids=frozenset(),
        normalisation=partial(_normalisation, table),
        likeness=partial(_likeness, table),
    )
    return Opened(table, format)


def _normalisation(table: ColumnTable, weight: str) -> Normalisation:
    name = table.origin.name
    if weight == "weight" and "ncount" not in table.columns:
        raise InputError(
            f"{name}: its branch 'weight' is normalised by rows, and 'weight2' by events. Remove "
            "branches.weight from [input]"
        )
    if "part" not in table.columns:
        raise UnknownScale(
            f"{name}: has no branch 'part', so it is unknown whether it pools with other files or "
            'adds to them. Under [input], set normalisation = "mean" and combine'
        )
    trials, parts, changes, restarts = 0, set(), 0, False
    last_id = last_part = np.empty(0, dtype=np.int64)
    columns = ["id", "part", *(["ncount"] if "ncount" in table.columns else [])]
    for numbers, letters, *counts in read_in_chunks(table, columns):
        ids = np.append(last_id, ak.to_numpy(numbers))
        starts = starts_of_runs(ids)[len(last_id) :]
        counted = ak.to_numpy(counts[0])[starts] if counts else starts
        trials += int(counted.sum(dtype=np.int64))
        part = np.append(last_part, _parts(name, letters))
        parts |= set(map(chr, np.unique(part)))
        changes += int(np.count_nonzero(np.diff(part)))
        restarts |= bool((np.diff(ids) < 0).any())
        last_id, last_part = ids[-1:], part[-1:]
    pool = "".join(sorted(parts))
    # One run of several parts mixes them as it goes, and all share its trials.
    if len(pool) > 1 and (restarts or changes < len(pool)):
        raise InputError(
            f"{name}: holds the parts {', '.join(pool)} one after another, as hadd leaves them, "
            "and each needs its own number of events. Give the original files"
        )
    rule = f"in pb, divided by the {{size}} trials of part {pool}"
    return Normalisation(kind="BlackHat", rule=rule, size=trials, unit="pb", pool=pool, trials=True)


def _likeness(table: ColumnTable) -> Likeness | None:
    """Subprocesses of one part differ in their incoming partons."""
    if not {"id1", "id2"} <= {*table.columns}:
        return None
    channels: Counter[int] = Counter()
    for numbers, *ids in read_in_chunks(table, ["id", "id1", "id2"]):
        incoming = np.stack([ak.to_numpy(pdg_ids) for pdg_ids in ids], axis=1)
        channels.update(incoming_channels(incoming[starts_of_runs(ak.to_numpy(numbers))]))
    return Likeness(channels={"incoming partons": dict(channels)})


def _parts(name: str, letters: ak.Array) -> Ints:
    """Each row's letter. Sherpa marks the counter-events of a real emission S."""
    characters = ak.without_parameters(letters)
    if characters.ndim > 1:
        characters = ak.fill_none(ak.firsts(characters), 0)
    codes = ak.to_numpy(characters).astype(np.int64)
    codes = np.where(codes == ord("S"), ord("R"), codes)
    if not ((codes >= ord("A")) & (codes <= ord("Z"))).all():
        raise InputError(
            f"{name}: its branch 'part' must hold a letter such as B, V, I or R. Write it again"
        )
    return codes
