"""Runs Pythia for one chunk of events. It lives in a worker process, so it imports little."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pythia8mc
from numpy.typing import NDArray

from partonic.errors import InputError

PICOBARN_PER_MILLIBARN = 1e9
# An unpromising hard process is showered less often, down to this probability, and weighs more
# in return. So the early veto costs precision but never biases.
LEAST_SURVIVAL = 0.05
# The share of a chunk that Pythia may give up, beyond a few events.
FAILED_SHARE, FEW_FAILURES = 0.01, 3
# Settings under which no weight gives the cross section: the value that each needs, and why.
FIXED: dict[str, tuple[bool | int | float, str]] = {
    "ProcessLevel:all": (True, "there is no hard process without it"),
    "PartonLevel:all": (
        True,
        "the events are empty without it. For bare partons, switch off PartonLevel:ISR, "
        "PartonLevel:FSR and HadronLevel:all",
    ),
    "SecondHard:generate": (False, "two hard processes have no single x1 and x2"),
    "HeavyIon:mode": (1, "the heavy-ion model gives no cross section of the hard process"),
    "WeakShower:enhancement": (
        1.0,
        "no weight makes up for it. Enhancements:doEnhance can enhance weak emissions instead",
    ),
}

Window = tuple[float, float]
Truth = tuple[float, float, float]
ChunkArrays = tuple[dict[str, NDArray[Any]], dict[str, NDArray[Any]]]


@dataclass(frozen=True)
class Required:
    """An event is stored if it has such a particle."""

    pdg_ids: tuple[int, ...]
    pt: Window
    eta: tuple[Window, ...]


@dataclass(frozen=True)
class Aim:
    """Where a particle of the hard process must go for the event to be showered for certain."""

    eta: tuple[Window, ...]
    falloff: float
    """The distance in rapidity over which the chance falls by a factor of e."""

    def chance(self, eta: float) -> float:
        distance = min(max(lower - eta, eta - upper, 0) for lower, upper in self.eta)
        return math.exp(-distance / self.falloff)


@dataclass(frozen=True)
class PythiaJob:
    settings: tuple[str, ...]
    rapidity: float
    """Of the centre of mass, in which Pythia works."""
    wanted: tuple[Required, ...]
    photon: Aim
    recoil: Aim
    highest_pt: float
    """A harder process has the least chance to be showered."""
    particle_pt_min: float
    particle_eta_max: float
    checks_failures: bool


class _Roulette(pythia8mc.UserHooks):  # type: ignore[misc]
    def __init__(self, pythia: Any, job: PythiaJob, seed: int) -> None:
        super().__init__()
        self._pythia, self._job, self._random = pythia, job, random.Random(seed)
        self.hard_weights: defaultdict[int, float] = defaultdict(float)
        """By process, the sum over all that were drawn, whatever became of them."""
        self.factor = 1.0
        """What the last event weighs more for having survived."""
        self.truth: Truth | None = None
        """Of the last hard process. Pythia forgets it if the event turns out diffractive."""

    def canVetoProcessLevel(self) -> bool:
        return True

    def doVetoProcessLevel(self, process: Any) -> bool:
        info = self._pythia.infoPython()
        self.hard_weights[info.code()] += info.weight()
        # The two outgoing particles. A soft process has yet to choose them.
        self.truth = _truth(info) if process.size() >= 7 else None
        survival = 1.0 if self.truth is None else self._survival(process[5], process[6])
        self.factor = 1 / survival
        return self._random.random() >= survival

    def _survival(self, photon: Any, recoil: Any) -> float:
        job = self._job
        if photon.id() != 22:
            photon, recoil = recoil, photon
        if photon.pT() > job.highest_pt:
            return LEAST_SURVIVAL
        chance = job.photon.chance(photon.eta() + job.rapidity)
        chance *= job.recoil.chance(recoil.eta() + job.rapidity)
        return max(chance, LEAST_SURVIVAL)


def run_chunk(job: PythiaJob, seed: int, events: int) -> ChunkArrays:
    """Per-event columns, whose weights sum to the stored cross section, and flat particles."""
    pythia = pythia8mc.Pythia("", False)
    ours = "Check:abortIfVeto = off", "Random:setSeed = on", f"Random:seed = {seed}"
    for line in (*job.settings, *ours):
        if not pythia.readString(line):
            raise InputError(f"Pythia does not accept {line!r} in generator.pythia.settings")
    _check_settings(pythia.settings)
    roulette = _Roulette(pythia, job, seed)
    pythia.setUserHooksPtr(roulette)
    if not pythia.init():
        raise InputError("Pythia cannot start with these settings; check generator.pythia.settings")

    rows, particles, failures = [], [], 0
    for event in range(events):
        while not pythia.next():
            failures += 1
            _check_failures(job, failures, event, events)
        if job.rapidity:
            pythia.event.bst(0.0, 0.0, math.tanh(job.rapidity), math.cosh(job.rapidity))
        final = _final_state(pythia.event, job)
        if final:
            info = pythia.infoPython()
            # Only now is the weight whole, since showers may change it.
            whole = info.weight() * roulette.factor
            rows.append((event, len(final), whole, *(roulette.truth or _truth(info))))
            particles += final

    number, count, weight, x1, x2, parton_pt = np.array(rows).reshape(-1, 6).T
    pt, eta, phi, pdg_id = np.array(particles).reshape(-1, 4).T
    weight = weight * _picobarn_per_weight(pythia.infoPython(), roulette.hard_weights)
    single = {"x1": x1, "x2": x2, "parton_pt": parton_pt}
    momenta = {"pt": pt, "eta": eta, "phi": phi}
    return (
        {"event": number.astype(np.int64), "count": count.astype(np.int64), "weight": weight}
        | {name: values.astype(np.float32) for name, values in single.items()},
        {name: values.astype(np.float32) for name, values in momenta.items()}
        | {"pdgId": pdg_id.astype(np.int32)},
    )


def _check_settings(settings: Any) -> None:
    # By value, since Pythia may print a flag as "on" or as "true".
    readers = {bool: settings.flag, int: settings.mode, float: settings.parm}
    for name, (needed, reason) in FIXED.items():
        if readers[type(needed)](name) != needed:
            word = ("off", "on")[needed] if isinstance(needed, bool) else f"{needed:g}"
            raise InputError(f"generator.pythia.settings: {name} must be {word}, since {reason}")
    for flag in settings.getFlagMap("Merging:do").values():
        if flag.valNow and not flag.valDefault:
            raise InputError(
                f"generator.pythia.settings: remove {flag.name}, since merging needs samples with "
                "more jets. Merge them in your own Pythia run, and give its HepMC file as an input"
            )


def _check_failures(job: PythiaJob, failures: int, made: int, events: int) -> None:
    if failures > 100 * (made + 1):
        raise InputError("Pythia keeps failing; check generator.pythia.settings")
    if job.checks_failures and failures > FEW_FAILURES + FAILED_SHARE * events:
        raise InputError(
            f"Pythia gave up {failures} of {made + failures} events, whose cross section is lost. "
            "Check generator.pythia.settings, or accept the loss with failed_events = false under "
            "[generator.checks]"
        )


def _truth(info: Any) -> Truth:
    return info.x1(), info.x2(), info.pTHat()


def _final_state(event: Any, job: PythiaJob) -> list[tuple[float, float, float, int]]:
    """The particles to store, or none if the event lacks a wanted one."""
    final = [(item.pT(), item) for item in event if item.isFinal()]
    for wanted in job.wanted:
        if not any(
            wanted.pt[0] <= pt <= wanted.pt[1]
            and item.id() in wanted.pdg_ids
            and any(lower <= item.eta() <= upper for lower, upper in wanted.eta)
            for pt, item in final
        ):
            return []
    kept = [
        (pt, item.eta(), item.phi(), item.id()) for pt, item in final if pt >= job.particle_pt_min
    ]
    return [particle for particle in kept if abs(particle[1]) <= job.particle_eta_max]


def _picobarn_per_weight(info: Any, hard_weights: dict[int, float]) -> float:
    """From the hard processes before any veto, so that a vetoed or failed one counts as zero.

    Pythia scales its cross sections by the unweighted share that passed: undo that. It has none
    for a process of which nothing passed, so that process' weights stay out too.
    """
    codes = [code for code in hard_weights if info.nAccepted(code)]
    total = sum(info.sigmaGen(code) * info.nSelected(code) / info.nAccepted(code) for code in codes)
    return PICOBARN_PER_MILLIBARN * float(total) / sum(hard_weights[code] for code in codes)
