"""Unweighted events of Pythia's hard process at 13 TeV, without showers or hadrons."""

from collections.abc import Callable, Sequence

import numpy as np
import pythia8mc
from sample_files import Columns

COMMON = ("Beams:eCM = 13000", "PartonLevel:all = off", "Print:quiet = on", "Random:setSeed = on")
PICOBARN_PER_MILLIBARN = 1e9
BATCH = 20_000
# The record starts with the whole system, the two beams and the two incoming partons.
FIRST_OUTGOING = 5


def generate(
    settings: Sequence[str],
    particles: dict[str, tuple[int, ...]],
    events: int,
    seed: int,
    select: Callable[[Columns], Columns] = dict,
) -> Columns:
    """`events` events that `select` keeps, weighted to their cross section in pb.

    `particles` names each outgoing particle by the PDG ids that it may have. `select` is given
    batches of their momenta, and returns the rows and columns to store.
    """
    pythia = pythia8mc.Pythia("", False)
    for line in (*COMMON, f"Random:seed = {seed}", *settings):
        if not pythia.readString(line):
            raise ValueError(f"Pythia does not accept {line!r}")
    if not pythia.init():
        raise ValueError("Pythia cannot start with these settings")

    size = min(events, BATCH)
    batches, kept = [], 0
    while kept < events:
        batches.append(select(_batch(pythia, particles, size)))
        kept += len(next(iter(batches[-1].values())))
    efficiency = kept / (size * len(batches))
    cross_section = pythia.infoPython().sigmaGen() * PICOBARN_PER_MILLIBARN * efficiency
    columns = {name: np.concatenate([b[name] for b in batches])[:events] for name in batches[0]}
    return columns | {"weight": np.full(events, cross_section / events)}


def _batch(pythia: pythia8mc.Pythia, particles: dict[str, tuple[int, ...]], size: int) -> Columns:
    record, values = pythia.process, []
    for _ in range(size):
        if not pythia.next():
            raise RuntimeError("Pythia failed to make an event")
        for index in range(FIRST_OUTGOING, record.size()):
            particle = record[index]
            values += particle.id(), particle.px(), particle.py(), particle.pz()
    table = np.reshape(values, (-1, 4))
    return {
        f"{name}_{axis}": component
        for name, ids in particles.items()
        for axis, component in zip(
            ("px", "py", "pz"), table[np.isin(table[:, 0], ids), 1:].T, strict=True
        )
    }


def momentum(columns: Columns, name: str) -> np.ndarray:
    """px, py and pz, as rows."""
    return np.array([columns[f"{name}_{axis}"] for axis in ("px", "py", "pz")])


def pt_eta_phi(columns: Columns, name: str) -> np.ndarray:
    px, py, pz = momentum(columns, name)
    pt = np.hypot(px, py)
    return np.array([pt, np.arcsinh(pz / pt), np.arctan2(py, px)])
