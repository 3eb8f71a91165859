"""Runs Pythia for one chunk of events. It lives in a worker process, so it imports little."""

import math
from itertools import starmap
from typing import Any

import numpy as np
import pythia8mc
from numpy.typing import NDArray

from partonic.errors import InputError
from partonic.generate.pythia_effort import Effort, truth_of
from partonic.generate.pythia_job import PythiaJob
from partonic.generate.pythia_scanning import FinalParticles

PICOBARN_PER_MILLIBARN = 1e9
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

FinalState = list[tuple[float, float, float, int]]
ChunkArrays = tuple[dict[str, NDArray[Any]], dict[str, NDArray[Any]]]


def run_chunk(job: PythiaJob, seed: int, events: int) -> ChunkArrays:
    """Columns by hadronisation, whose weights sum to their cross section, and flat particles."""
    pythia = pythia8mc.Pythia("", False)
    ours = "Check:abortIfVeto = off", "Random:setSeed = on", f"Random:seed = {seed}"
    for line in (*job.settings, *ours):
        if not pythia.readString(line):
            raise InputError(f"Pythia does not accept {line!r} in generator.pythia.settings")
    _check_settings(pythia.settings)
    effort = Effort(pythia, job, seed)
    pythia.setUserHooksPtr(effort)
    if not pythia.init():
        raise InputError("Pythia cannot start with these settings; check generator.pythia.settings")

    rows, particles = [], []
    made, failures, hadroniser = 0, 0.0, Hadroniser(pythia, job, effort)
    while made < events:
        # An event that is dropped after its shower counts too.
        effort.spare = events - made - 1
        while not pythia.next():
            failures += effort.stands_for
            _check_failures(job, round(failures), events - effort.spare - 1, events)
        made = events - effort.spare
        info = pythia.infoPython()
        finals, share = hadroniser.final_states()
        for final in finals:
            # Only now is the weight whole, since showers may change it.
            whole = info.weight() * share / effort.survival
            rows.append((made - 1, len(final), whole, *(effort.truth or truth_of(info))))
            particles += final

    number, count, weight, x1, x2, parton_pt = np.array(rows).reshape(-1, 6).T
    pt, eta, phi, pdg_id = np.array(particles).reshape(-1, 4).T
    weight = weight * _picobarn_per_weight(pythia.infoPython(), effort.hard_weights)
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


class Hadroniser:
    def __init__(self, pythia: Any, job: PythiaJob, effort: Effort) -> None:
        self._pythia, self._job, self._effort = pythia, job, effort
        edges = [abs(edge) for wanted in job.wanted for window in wanted.eta for edge in window]
        self._candidates = FinalParticles(min(item.pt[0] for item in job.wanted), max(edges))
        self._stored = FinalParticles(job.particle_pt_min, job.particle_eta_max)

    def final_states(self) -> tuple[list[FinalState], float]:
        """The hadronisations with the wanted particles, and each one's share of the event."""
        event, effort, rapidity = self._pythia.event, self._effort, self._job.rapidity
        finals, made = [], 0
        for attempt in range(effort.hadronisations):
            if attempt:
                event.assign(effort.partons)
                # The copy has its junctions. Like next(), we count only those that succeed.
                if not self._pythia.forceHadronLevel(False):
                    continue
            if rapidity:
                event.bst(0.0, 0.0, math.tanh(rapidity), math.cosh(rapidity))
            made += 1
            if self._has_wanted(event) and (stored := self._stored.of(event)):
                finals.append([(item.pT(), item.eta(), item.phi(), item.id()) for item in stored])
        return finals, 1 / made

    def _has_wanted(self, event: Any) -> bool:
        hard = [(item.id(), item.pT(), item.eta()) for item in self._candidates.of(event)]
        return all(any(starmap(wanted.accepts, hard)) for wanted in self._job.wanted)


def _picobarn_per_weight(info: Any, hard_weights: dict[int, float]) -> float:
    """From the hard processes before any veto, so that a vetoed or failed one counts as zero.

    Pythia scales its cross sections by the unweighted share that passed: undo that. It has none
    for a process of which nothing passed, so that process' weights stay out too.
    """
    codes = [code for code in hard_weights if info.nAccepted(code)]
    total = sum(info.sigmaGen(code) * info.nSelected(code) / info.nAccepted(code) for code in codes)
    return PICOBARN_PER_MILLIBARN * float(total) / sum(hard_weights[code] for code in codes)
