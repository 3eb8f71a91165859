"""Prompt-photon events from Pythia 8, as a particle list."""

import re
from importlib.metadata import version
from typing import Any

import awkward as ak
import numpy as np

from partonic.analysis.beams import BEAM_IDS
from partonic.analysis.coverage import required_objects
from partonic.analysis.description import Analysis
from partonic.analysis.mapping import PARTICLE
from partonic.analysis.schema import PhysicsObject
from partonic.errors import InputError
from partonic.generate.objects import LIST_COLUMNS, photon_and_hadron
from partonic.generate.pythia_choice import one_per_event
from partonic.generate.pythia_job import Aim, PythiaJob, Required
from partonic.generate.pythia_process import chunk_from_process

# The error is least if a hard process is showered with the root of its chance to be selected.
# For `rhic`, that root falls by a factor of e over these rapidities beyond the acceptance.
PHOTON_FALLOFF, RECOIL_FALLOFF = 0.55, 1.0
# The same for the photon when the shower has come down to this share of its lower pT.
SETTLED_FALLOFF, SETTLED_SHARE = 0.2, 0.5
# The beams and seeds are ours to set, and a setting must not load a library or another file.
_ALLOWED = re.compile(r"(?!beams:|random:|init:plugins)\w+(:\w+)+ *=.+", re.IGNORECASE)
LARGEST_SEED = 900_000_000


class PythiaEngine:
    block = 5000
    keeps_rejected_events = True
    remark = ""
    columns = (*LIST_COLUMNS, "x1", "x2", "parton_pt", "weight", "event")

    def __init__(self, analysis: Analysis) -> None:
        photon, hadron = photon_and_hadron(analysis)
        user, beams = analysis.generator.pythia, analysis.beams
        if beams.has_nucleus:
            raise InputError(
                "Pythia has no nuclear PDFs of its own, and its heavy-ion model gives no cross "
                "section of the hard process. Use lo or nlo, or give a file of your own Pythia run"
            )
        for line in user.settings:
            if not _ALLOWED.fullmatch(line.strip()):
                raise InputError(
                    f"generator.pythia.settings: {line!r} must be one 'Group:name = value', and "
                    "cannot set beams, seeds or plugins. The beams come from [beams]"
                )
        # Showers kick softer photons past the cut, unless a hard hadron must come with them.
        recoil = 1.5 * hadron.pt[0] if hadron else 0.0
        lowest = min(max(recoil, 0.3 * photon.pt[0]), 0.6 * photon.pt[0])
        defaults = {
            "Print:quiet": "on",
            "Beams:idA": BEAM_IDS[beams.particles[0]],
            "Beams:idB": BEAM_IDS[beams.particles[1]],
            "Beams:eCM": beams.sqrt_s,
            "PromptPhoton:qg2qgamma": "on",
            "PromptPhoton:qqbar2ggamma": "on",
            "PhaseSpace:pTHatMin": lowest,
            "PhaseSpace:bias2Selection": "on",
            "PhaseSpace:bias2SelectionPow": 2,
            "PartonLevel:MPI": "on",
            "111:mayDecay": "off",
        }
        required, (_, *others) = required_objects(analysis).values(), analysis.objects.values()
        self._analysis = analysis
        self._job = PythiaJob(
            (*(f"{key} = {value}" for key, value in defaults.items()), *user.settings),
            beams.rapidity,
            tuple(Required(item.pdg_ids, item.pt, item.eta_windows) for item in required),
            Aim(photon.eta_windows, PHOTON_FALLOFF),
            Aim((hadron or next(iter(others), PhysicsObject())).eta_windows, RECOIL_FALLOFF),
            Aim(photon.eta_windows, SETTLED_FALLOFF),
            SETTLED_SHARE * photon.pt[0],
            user.particle_pt_min,
            user.particle_eta_max,
            analysis.generator.checks.failed_events,
        )

    @property
    def physics(self) -> Any:
        job = self._job
        stored = job.particle_pt_min, job.particle_eta_max
        return version("pythia8mc"), job.settings, *stored, *filter(None, [job.rapidity])

    def sample(
        self, rng: np.random.Generator, points: int, first_event: int, total: int
    ) -> ak.Array:
        columns, particles = chunk_from_process(
            self._job, int(rng.integers(1, LARGEST_SEED)), points
        )
        lists = ak.unflatten(ak.zip(particles), columns.pop("count"))
        columns["weight"] *= points / total
        columns["event"] += first_event
        return one_per_event(ak.Array({PARTICLE: lists} | columns), self._analysis, rng)
