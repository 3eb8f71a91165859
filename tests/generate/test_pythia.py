import math
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import awkward as ak
import generators
import numpy as np
import psutil
import pytest
import pythia8mc
import uproot
from builders import rhic

import partonic
from partonic import Generated, InputError
from partonic.generate import pythia

NO_MPI = "PartonLevel:MPI = off"
# Runs of 200 and 400 events for `rhic`, from when multi-parton interactions were off by default.
EARLIER = [Path(__file__).parents[1] / f"stored/pythia_v1_seed{seed}.root" for seed in (1, 2)]


def test_the_cross_section_and_the_truth():
    for item in generators.pythia(20_000):
        assert abs(item.pull) < 3, item
        assert item.error < 0.1 * item.reference


def test_events_have_an_underlying_event_unless_it_is_switched_off(tmp_path):
    def mean_multiplicity(*settings):
        analysis, path = rhic(generator={"pythia": {"settings": settings}}), tmp_path / "a.root"
        partonic.generate_events("pythia", analysis, path, points=600, force=True)
        with uproot.open(path) as file:
            return ak.mean(file["events"]["nParticle"].array())

    # Large samples have means of 88 and 40.
    assert mean_multiplicity() > 60 > mean_multiplicity(NO_MPI)


def test_files_of_the_earlier_default_pool_only_with_each_other():
    def total(inputs):
        return partonic.fill_grid(inputs, "rhic").cutflow.pairs.sum_weights

    first, second = map(total, EARLIER)
    assert total(EARLIER) == pytest.approx((200 * first + 400 * second) / 600)
    with pytest.raises(InputError, match="defaults of another version"):
        total([*EARLIER, Generated("pythia", 100, seed=3)])


def test_the_early_veto_and_the_bias_change_nothing(monkeypatch):
    """Without showers every hard photon in acceptance counts, so few events give the rate."""
    off = [NO_MPI, "PartonLevel:ISR = off", "PartonLevel:FSR = off", "HadronLevel:all = off"]

    def rate(*settings):
        generator = {"pythia": {"settings": [*off, "PhaseSpace:pTHatMin = 5", *settings]}}
        analysis = {"extends": "isolated-photon", "generator": generator}
        return partonic.fill_grid(Generated("pythia", 10_000), analysis).cutflow.pairs

    vetoed = rate()
    monkeypatch.setattr(pythia, "PHOTON_FALLOFF", math.inf)
    plain = rate("PhaseSpace:bias2Selection = off")
    assert vetoed.sum_weights == pytest.approx(plain.sum_weights, abs=3 * (vetoed + plain).error)
    assert (vetoed + plain).error < 0.04 * plain.sum_weights


@pytest.mark.parametrize("preset", ["lhc", "tevatron"])
def test_files_are_the_same_on_any_number_of_workers(tmp_path, monkeypatch, preset):
    monkeypatch.setattr(pythia.PythiaEngine, "block", 60)
    events = []
    for workers in (1, 2):
        path, runner = tmp_path / f"{workers}.root", partonic.Runner(workers)
        sample = partonic.generate_events("pythia", preset, path, points=150, runner=runner)
        with uproot.open(path) as file:
            events.append(file["events"].arrays())
    assert ak.array_equal(*events)
    assert len(set(events[0].event.tolist())) == sample.entries > 10
    pairs = partonic.fill_grid(path, preset).cutflow.pairs
    assert pairs.sum_weights == pytest.approx(sample.cross_section)


def test_a_particle_list_serves_any_isolation_within_its_particles():
    sample = partonic.demo_sample()
    cone = {"kind": "fixed-cone", "radius": 0.8, "fraction": 0.1}
    looser = rhic(objects={"photon": {"isolation": cone}}, constants={"min_delta_phi": 1})
    assert partonic.fill_grid(sample, looser).cutflow.pairs.count > 0
    with pytest.raises(InputError, match="too few for the photon"):
        partonic.fill_grid(sample, rhic(objects={"photon": {"isolation": {"radius": 1.0}}}))
    with pytest.raises(InputError, match="hadron pt"):
        partonic.fill_grid(sample, rhic(objects={"hadron": {"pt": [1.5, 15]}}))


def test_the_number_of_particles_is_the_same_from_a_file_and_a_source(tmp_path):
    analysis = {
        "extends": "lhc",
        "observables": {"n": {"expression": "nParticle", "range": [0, 999]}},
    }
    partonic.generate_events("pythia", analysis, tmp_path / "a.root", points=100)
    stored, direct = (
        partonic.select(item, analysis).n.tolist()
        for item in (tmp_path / "a.root", partonic.Generated("pythia", 100))
    )
    assert stored == direct
    assert min(stored) > 10


BARE = [NO_MPI, "PartonLevel:ISR = off", "HadronLevel:all = off", "PhaseSpace:bias2Selection = off"]
QUARKS = [
    "PromptPhoton:qg2qgamma = off",
    "PromptPhoton:qqbar2ggamma = off",
    "HardQCD:qq2qq = on",
    "PhaseSpace:pTHatMin = 20",
]


def photons_with(settings, points, **generator):
    photon = {"pt": [5, 100], "eta": [-9, 9], "isolation": False, "take": "all"}
    analysis = {
        "extends": "isolated-photon",
        "objects": {"photon": photon},
        "generator": {"pythia": {"settings": settings}} | generator,
    }
    return partonic.fill_grid(Generated("pythia", points), analysis).cutflow.pairs


def plain_loop(settings, events):
    """The photons' cross section and its error, as Pythia's manual says to take them."""
    plain = pythia8mc.Pythia("", False)
    for line in ("Print:quiet = on", "Beams:eCM = 500", *settings):
        assert plain.readString(line)
    assert plain.init()
    counts = [
        plain.infoPython().weight()
        * sum(p.id() == 22 and p.isFinal() and 5 <= p.pT() <= 100 for p in plain.event)
        for _ in range(events)
        if plain.next()
    ]
    factor = 1e9 * plain.infoPython().sigmaGen() / plain.infoPython().weightSum()
    return factor * sum(counts), factor * np.linalg.norm(counts)


def test_a_weight_that_the_shower_changes():
    """The photons are made 20 times as often, and weigh that much less."""
    enhanced = ["Enhancements:doEnhance = on", "EnhancedSplittings:List = {fsr:Q2QA=20}"]
    ours = photons_with([*BARE, *QUARKS, *enhanced], 5000)
    expected, error = plain_loop([*BARE, *QUARKS], 20_000)
    assert ours.sum_weights == pytest.approx(expected, abs=3 * math.hypot(ours.error, error))
    assert math.hypot(ours.error, error) < 0.25 * expected


def test_events_that_pythia_vetoes_count_as_zero():
    """Only the diffractive tenth or so of the hard processes is kept."""
    settings = [
        *BARE,
        *("PromptPhoton:qg2qgamma = on", "PromptPhoton:qqbar2ggamma = on"),
        *("PhaseSpace:pTHatMin = 6", "Diffraction:doHard = on", "Diffraction:sampleType = 3"),
    ]
    ours = photons_with([*settings, "Check:abortIfVeto = on"], 1000)
    expected, error = plain_loop(settings, 1000)
    assert ours.sum_weights == pytest.approx(expected, abs=3 * math.hypot(ours.error, 2 * error))


@pytest.mark.parametrize(
    "setting",
    [
        "partonlevel:all = no",
        "ProcessLevel:all = off",
        "SecondHard:generate = on",
        "WeakShower:enhancement = 50",
        "HeavyIon:mode = 2",
        "Merging:doPTLundMerging = on",
    ],
)
def test_settings_that_cannot_give_a_cross_section(setting):
    with pytest.raises(InputError, match=f"(?i){setting.split()[0]}.* since"):
        photons_with([setting], 10)


def test_many_failed_events_are_refused():
    failing = [NO_MPI, "Check:epTolErr = 1e-16", "Check:nErrList = 0", "PhaseSpace:pTHatMin = 6"]
    with pytest.raises(InputError, match="gave up .* failed_events = false"):
        photons_with(failing, 100)
    assert photons_with(failing, 100, checks={"failed_events": False}).count > 0


def test_one_worker_has_one_process_which_ends_with_its_parent(tmp_path):
    def pythias():
        return [child for child in parent.children(recursive=True) if child.is_running()]

    command = ["generate", "pythia", "-c", "lhc", "-n", "1e6", "--workers", "1", "-o", "a.root"]
    with subprocess.Popen([sys.executable, "-m", "partonic", *command], cwd=tmp_path) as process:
        try:
            parent, deadline = psutil.Process(process.pid), time.monotonic() + 60
            while not any(child.cpu_times().user > 0.5 for child in pythias()):
                assert time.monotonic() < deadline
                time.sleep(0.05)
            [child] = pythias()
        finally:
            process.kill()
    # Its block would take longer than this. An orphan may wait as a zombie to be collected.
    deadline = time.monotonic() + 2
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
