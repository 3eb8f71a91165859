"""Delphes output, at generator level unless the analysis maps other collections."""

from functools import partial

import awkward as ak

from partonic.events.layout import Likeness
from partonic.read.formats.event_record import stated_beams, with_truth
from partonic.read.formats.format import Format, Opened, StatedBeams
from partonic.read.table import ColumnTable

_PARTICLE = {"pt": "PT", "eta": "Eta", "phi": "Phi", "pdgId": "PID", "status": "Status"}
BRANCHES = {
    **{f"Particle_{ours}": f"Particle/Particle.{theirs}" for ours, theirs in _PARTICLE.items()},
    **{name.lower(): f"Event/Event.{name}" for name in ("Weight", "X1", "X2")},
}


def recognise(table: ColumnTable) -> Opened | None:
    if not any(BRANCHES[name] in table.columns for name in ("Particle_status", "weight")):
        return None
    extended, branches = with_truth(table, BRANCHES)
    format = Format(
        "Delphes",
        branches,
        one_entry_per_event=True,
        in_gev=True,
        beams=_beams(table),
        # Only a generator's own record has the particles' ancestry.
        whole_record="Particle/" if "Particle/Particle.M1" in table.columns else "",
        likeness=partial(_likeness, table),
    )
    return Opened(extended, format)


def _likeness(table: ColumnTable) -> Likeness | None:
    """The generator's last estimate. Delphes leaves the branch unset for some inputs."""
    columns = [f"Event/Event.CrossSection{part}" for part in ("", "Error")]
    entries = table.origin.entries
    if not entries or not all(name in table.columns for name in columns):
        return None
    with table.reader() as read:
        stated = [value for name in columns for value in ak.ravel(read(name, entries - 1, entries))]
    is_set = len(stated) == 2 and 1e-15 < stated[0] < 1e15 and 0 <= stated[1] <= stated[0]
    return Likeness(value=(float(stated[0]), float(stated[1]))) if is_set else None


def _beams(table: ColumnTable) -> StatedBeams | None:
    columns = [f"Particle/Particle.{name}" for name in ("Status", "PID", "Pz")]
    if not table.origin.entries or not all(name in table.columns for name in columns):
        return None
    with table.reader() as read:
        return stated_beams(*(read(name, 0, 1)[0] for name in columns))
