"""CMS NanoAOD, as a TTree, as an RNTuple or in memory."""

import math
import posixpath
from functools import partial

import awkward as ak
import numpy as np

from partonic.errors import InputError
from partonic.events.layout import Likeness, Normalisation, Origin
from partonic.read.formats.event_record import with_truth
from partonic.read.formats.format import Format, Opened, StatedBeams
from partonic.read.formats.nanoaod_labels import declared_in_titles
from partonic.read.guessing.glimpse import Glimpse, flat
from partonic.read.root.files import open_root, tree_names
from partonic.read.root.tables import RootTable
from partonic.read.table import ColumnTable, read_in_chunks

WEIGHT = "genWeight"
SUM, SQUARES, COUNT = "genEventSumw", "genEventSumw2", "genEventCount"
INCOMING = ("LHEPart_incomingpz", "Generator_x1", "Generator_x2")
BRANCHES = {
    **{f"Particle_{name}": f"GenPart_{name}" for name in ("pt", "eta", "phi", "pdgId", "status")},
    "x1": "Generator_x1",
    "x2": "Generator_x2",
    "weight": WEIGHT,
}


def recognise(table: ColumnTable) -> Opened | None:
    columns = table.columns
    is_slimmed = WEIGHT in columns and ("Generator_x1" in columns or "luminosityBlock" in columns)
    if "GenPart_pt" not in columns and not is_slimmed:
        return None
    # A native name in the file was put there by whoever skimmed it, for us.
    wanted = {name: branch for name, branch in BRANCHES.items() if name not in columns}
    extended, branches = with_truth(table, wanted)
    format = Format(
        "NanoAOD",
        branches,
        in_gev=True,
        estimate_beams=_beams_behind_partons,
        usual_sqrt_s=13000.0,
        pruned_record="GenPart_",
        collections="Photon, GenIsolatedPhoton, IsoTrack or GenJet",
        normalisation=partial(_normalisation, table.origin),
        likeness=partial(_likeness, table.origin),
        variations=partial(declared_in_titles, table.origin),
        total_events=partial(_generated_events, table.origin),
        total_weight=partial(_required_total, table.origin),
    )
    return Opened(extended, format)


def _beams_behind_partons(glimpse: Glimpse) -> StatedBeams | None:
    """From the momenta of the incoming partons, and the fractions that those are."""
    if not all(name in glimpse.columns for name in INCOMING):
        return None
    pz, x1, x2 = glimpse.read(INCOMING)
    known = (ak.num(pz) > 1) & (x1 > 0) & (x2 > 0)
    pz, x1, x2 = pz[known], flat(x1[known]), flat(x2[known])
    squares = np.abs(flat(pz[:, 0] * pz[:, 1])) / x1 / x2
    # Where the generator has added an emission, the fractions are those before it.
    typical = float(np.median(squares)) if len(squares) else 0.0
    if not typical or np.isclose(squares, typical, rtol=0.01).mean() <= 0.5:
        return None
    return StatedBeams((2212, 2212), (math.sqrt(typical),) * 2)


def _normalisation(origin: Origin, weight: str) -> Normalisation | None:
    total = _run_sums(origin).get(SUM) if weight == WEIGHT else None
    if total is None:
        return None
    rule = (
        "divided by NanoAOD's genEventSumw of {size}, so sums are fractions of the sample; "
        "cross_section under [input] turns them into pb"
    )
    return Normalisation(kind="NanoAOD", rule=rule, size=total, unit="fraction")


def _generated_events(origin: Origin) -> float | None:
    return _run_sums(origin).get(COUNT)


def _required_total(origin: Origin, weight: str) -> float:
    total = _run_sums(origin).get(SUM) if weight == WEIGHT else None
    if total is None:
        raise InputError(
            f"{origin.name}: has no sum of {weight!r} before its skim, which cross_section needs. "
            f"NanoAOD keeps that of {WEIGHT} as {SUM} in the tree Runs. Give files that have "
            "it, or set sum_of_weights under [input]"
        )
    return total


def _likeness(origin: Origin) -> Likeness | None:
    sums = _run_sums(origin)
    if len(sums) < 3 or sums[COUNT] < 2:
        return None
    mean = sums[SUM] / sums[COUNT]
    error = math.sqrt(max(sums[SQUARES] - sums[SUM] * mean, 0)) / sums[COUNT]
    return Likeness(value=(mean, error), what="mean weights", events=round(sums[COUNT]))


def _run_sums(origin: Origin) -> dict[str, float]:
    """Sums over all generated events, which a skim leaves as they were."""
    if not origin.tree:
        return {}
    name, sums = posixpath.join(posixpath.dirname(origin.tree), "Runs"), {}
    with open_root(origin.name) as directory:
        if name not in tree_names(directory):
            return {}
        runs = RootTable(origin.name, directory, name)
    for key in (SUM, SQUARES, COUNT):
        # Merging files of both spellings leaves each run's sum in one of them, and 0 in the other.
        if columns := [column for column in (key, f"{key}_") if column in runs.columns]:
            chunks = (ak.Array(arrays).tolist() for arrays in read_in_chunks(runs, columns))
            rows = (run for chunk in chunks for run in zip(*chunk, strict=True))
            sums[key] = math.fsum(max(run, key=abs) for run in rows)
    return sums
