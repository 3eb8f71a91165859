"""Runs Pythia for one block of events. It lives in a worker process, so it imports little."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np
import pythia8mc
from numpy.typing import NDArray

from partonic.errors import InputError

PICOBARN_PER_MILLIBARN = 1e9
# An unpromising hard process is showered with this probability and weighs more in return, so
# the early veto costs precision but never biases.
SURVIVAL = 0.05
MAX_FAILURES = 100

Window = tuple[float, float]
Block = tuple[dict[str, NDArray[Any]], dict[str, NDArray[Any]]]


@dataclass(frozen=True)
class Required:
    """An event is stored if it has such a particle."""

    pdg_ids: tuple[int, ...]
    pt: Window
    eta: Window


@dataclass(frozen=True)
class PythiaJob:
    settings: tuple[str, ...]
    wanted: tuple[Required, ...]
    photon_eta: Window
    recoil_eta: Window
    highest_pt: float
    """With the two windows: the hard processes that are always showered."""
    particle_pt_min: float
    particle_eta_max: float


class _Roulette(pythia8mc.UserHooks):  # type: ignore[misc]
    def __init__(self, pythia: Any, job: PythiaJob, seed: int) -> None:
        super().__init__()
        self._pythia, self._job, self._random = pythia, job, random.Random(seed)
        self.total_weight = self.weight = 0.0

    def canVetoProcessLevel(self) -> bool:
        return True

    def doVetoProcessLevel(self, process: Any) -> bool:
        self.weight = self._pythia.infoPython().weight()
        self.total_weight += self.weight
        if self._is_promising(process[5], process[6]):
            return False
        self.weight /= SURVIVAL
        return self._random.random() >= SURVIVAL

    def _is_promising(self, photon: Any, recoil: Any) -> bool:
        job = self._job
        if photon.id() != 22:
            photon, recoil = recoil, photon
        return bool(
            job.photon_eta[0] <= photon.eta() <= job.photon_eta[1]
            and job.recoil_eta[0] <= recoil.eta() <= job.recoil_eta[1]
            and photon.pT() <= job.highest_pt
        )


def run_block(job: PythiaJob, seed: int, events: int) -> Block:
    """Per-event columns, whose weights sum to the stored cross section, and flat particles."""
    pythia = pythia8mc.Pythia("", False)
    for line in (*job.settings, "Random:setSeed = on", f"Random:seed = {seed}"):
        if not pythia.readString(line):
            raise InputError(f"Pythia does not accept {line!r} in generator.pythia.settings")
    roulette = _Roulette(pythia, job, seed)
    pythia.setUserHooksPtr(roulette)
    if not pythia.init():
        raise InputError("Pythia cannot start with these settings; check generator.pythia.settings")

    rows, particles, failures = [], [], 0
    for event in range(events):
        while not pythia.next():
            failures += 1
            if failures > MAX_FAILURES:
                raise InputError("Pythia keeps failing; check generator.pythia.settings")
        final = _final_state(pythia.event, job)
        if final:
            info = pythia.infoPython()
            rows.append((event, len(final), roulette.weight, info.x1(), info.x2(), info.pTHat()))
            particles += final

    number, count, weight, x1, x2, parton_pt = np.array(rows).reshape(-1, 6).T
    pt, eta, phi, pdg_id = np.array(particles).reshape(-1, 4).T
    weight = weight * _cross_section(pythia.infoPython()) / roulette.total_weight
    single = {"x1": x1, "x2": x2, "parton_pt": parton_pt}
    momenta = {"pt": pt, "eta": eta, "phi": phi}
    return (
        {"event": number.astype(np.int64), "count": count.astype(np.int64), "weight": weight}
        | {name: values.astype(np.float32) for name, values in single.items()},
        {name: values.astype(np.float32) for name, values in momenta.items()}
        | {"pdgId": pdg_id.astype(np.int32)},
    )


def _final_state(event: Any, job: PythiaJob) -> list[tuple[float, float, float, int]]:
    """The particles to store, or none if the event lacks a wanted one."""
    final = [(item.pT(), item) for item in event if item.isFinal()]
    for wanted in job.wanted:
        if not any(
            wanted.pt[0] <= pt <= wanted.pt[1]
            and item.id() in wanted.pdg_ids
            and wanted.eta[0] <= item.eta() <= wanted.eta[1]
            for pt, item in final
        ):
            return []
    kept = [
        (pt, item.eta(), item.phi(), item.id()) for pt, item in final if pt >= job.particle_pt_min
    ]
    return [particle for particle in kept if abs(particle[1]) <= job.particle_eta_max]


def _cross_section(info: Any) -> float:
    """Before any veto. Pythia scales its own by the unweighted share that passed: undo that."""
    return PICOBARN_PER_MILLIBARN * float(
        sum(
            info.sigmaGen(code) * info.nSelected(code) / info.nAccepted(code)
            for code in info.codesHard()
            if info.nAccepted(code)
        )
    )
