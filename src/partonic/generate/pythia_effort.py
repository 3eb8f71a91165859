"""Decides how much time an event gets: how far it is showered, and how often it is hadronised.

Each choice is made before what it is about, and a weight makes up for it. So a poor guess here
costs precision but never biases.
"""

import math
import random
from collections import defaultdict
from typing import Any

import pythia8mc

from partonic.generate.pythia_job import Aim, PythiaJob
from partonic.generate.pythia_scanning import FinalParticles

LEAST_STARTED, LEAST_FINISHED, LEAST_HADRONISED = 0.03, 0.01, 0.005
"""The chances of the least promising hard process to get that far."""
PT_POWER = 5
"""Above its upper cut, a photon's chance falls with this power of its pT."""
STRAYS = 5
"""One in so many events is hadronised if the shower leaves the hard photon outside its cuts."""
MOST_HADRONISATIONS = 64
SHOWER_COST = 6.0
"""The time of a shower, with the hard processes that were dropped for it, in hadronisations."""
# Measured for `rhic`: half of the events give a pion if their partons have this many times its
# lower pT, in quadrature. A parton outside the pion's window counts less, by this falloff.
EVEN_ODDS, PARTON_FALLOFF = 4.6, 0.3
HARD_PARTICLES = 5, 6
PHOTON = 22

Truth = tuple[float, float, float]


def truth_of(info: Any) -> Truth:
    return info.x1(), info.x2(), info.pTHat()


class Effort(pythia8mc.UserHooks):  # type: ignore[misc]
    def __init__(self, pythia: Any, job: PythiaJob, seed: int) -> None:
        super().__init__()
        self._pythia, self._job, self.random = pythia, job, random.Random(seed)
        self._hadronises = pythia.flag("HadronLevel:all")
        # With these settings, forceHadronLevel() does not do what next() does.
        differs = any(map(pythia.flag, ("ColourReconnection:forceHadronLevelCR", "RHadrons:allow")))
        self._hadron = job.wanted[1] if job.wanted[1:] and not differs else None
        self._showers, self._squares = 0, 0.0
        self._final = FinalParticles(0.0, math.inf)
        self.hard_weights: defaultdict[int, float] = defaultdict(float)
        """By process, the sum over all that were drawn, whatever became of them."""
        self.spare = 0
        """How many more showered events may be dropped before the chunk is full."""
        self.survival = 1.0
        """The chance that the last event had of getting this far."""
        self.stands_for = 1.0
        """For how many showered events, if others like it were dropped."""
        self.truth: Truth | None = None
        """Of the last hard process. Pythia forgets it if the event turns out diffractive."""
        self.hadronisations = 1
        """How many the last event deserves."""
        self.partons = pythia8mc.Event()
        """The last event before its hadronisation, if it deserves several."""

    def canVetoProcessLevel(self) -> bool:
        return True

    def doVetoProcessLevel(self, process: Any) -> bool:
        info = self._pythia.infoPython()
        self.hard_weights[info.code()] += info.weight()
        self.survival, self.stands_for, self.truth = 1.0, 1.0, None
        if process.size() <= max(HARD_PARTICLES):  # a soft process has yet to choose them
            return False
        if not self._survives(self._chance_of_shower(*map(process.at, HARD_PARTICLES))):
            return True
        self.truth = truth_of(info)
        return False

    def canVetoPT(self) -> bool:
        return True

    def scaleVetoPT(self) -> float:
        return self._job.settled_scale

    def doVetoPT(self, _: int, event: Any) -> bool:
        """Most of the shower's time is yet to come, but the photon has nearly settled."""
        aim = self._job.settled_photon
        chance = max((self._promise(item, aim) for item in self._hard_photons(event)), default=1.0)
        return not self._survives(max(chance, LEAST_FINISHED))

    def canVetoPartonLevel(self) -> bool:
        return bool(self._hadronises)

    def doVetoPartonLevel(self, event: Any) -> bool:
        """If the hadronisation fails, Pythia showers the process again and asks once more."""
        self._showers += 1
        self.hadronisations = 1
        photons = self._hard_photons(event)
        if any(map(self._is_wanted, photons)):
            self._plan_hadronisations(event)
        elif photons and self.spare and self.stands_for == 1:
            before = self.survival
            if not self._survives(max(before / STRAYS, LEAST_HADRONISED)):
                self.spare -= 1
                return True
            self.stands_for = before / self.survival
        return False

    def _hard_photons(self, event: Any) -> list[Any]:
        """As the shower has left them so far."""
        hard = map(event.at, HARD_PARTICLES) if self.truth else ()
        return [event.at(item.iBotCopyId()) for item in hard if item.id() == PHOTON]

    def _survives(self, chance: float) -> bool:
        """So that the event's chance since it was drawn becomes this, unless it is less already."""
        before, self.survival = self.survival, min(self.survival, chance)
        return self.random.random() * before < self.survival

    def _chance_of_shower(self, photon: Any, recoil: Any) -> float:
        job = self._job
        if photon.id() != PHOTON:
            photon, recoil = recoil, photon
        chance = self._promise(photon, job.photon)
        if chance > LEAST_STARTED:
            chance *= job.recoil.chance(recoil.eta() + job.rapidity)
        return max(chance, LEAST_STARTED)

    def _promise(self, photon: Any, aim: Aim) -> float:
        excess = max(photon.pT() / self._job.wanted[0].pt[1], 1.0)
        return float(aim.chance(photon.eta() + self._job.rapidity) / excess**PT_POWER)

    def _is_wanted(self, photon: Any) -> bool:
        job = self._job
        return job.wanted[0].accepts(PHOTON, photon.pT(), photon.eta() + job.rapidity)

    def _plan_hadronisations(self, event: Any) -> None:
        """For the least error, weigh the variance within this event against that between events."""
        if not self._hadron:
            return
        aim, rapidity = Aim(self._hadron.eta, PARTON_FALLOFF), self._job.rapidity
        partons = [item for item in self._final.of(event) if item.id() != PHOTON]
        reach = (
            math.hypot(*(item.pT() * aim.chance(item.eta() + rapidity) for item in partons)) ** 3
        )
        chance = reach / (reach + (EVEN_ODDS * self._hadron.pt[0]) ** 3) if reach else 0.0
        weight = abs(self._pythia.infoPython().weight()) / self.survival
        self._squares += (weight * chance) ** 2
        within, between = weight**2 * chance * (1 - chance), self._squares / self._showers
        best = math.sqrt(SHOWER_COST * within / between) if between else 0.0
        self.hadronisations = min(max(round(best), 1), MOST_HADRONISATIONS)
        if self.hadronisations > 1:
            self.partons.assign(event)
