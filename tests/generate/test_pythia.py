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
from partonic import Generated, InputError, Variable
from partonic.generate import pythia
from partonic.generate.pythia_choice import draw_in_proportion
from partonic.generate.pythia_scanning import FinalParticles

NO_MPI = "PartonLevel:MPI = off"
# Runs of 200 and 400 events for `rhic`, from when multi-parton interactions were off by default.
EARLIER = [Path(__file__).parents[1] / f"stored/pythia_v1_seed{seed}.root" for seed in (1, 2)]


def test_the_cross_section_and_the_truth():
    for item in generators.pythia(7500):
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
    for falloff in ("PHOTON_FALLOFF", "SETTLED_FALLOFF"):
        monkeypatch.setattr(pythia, falloff, math.inf)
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


def photons_with(settings, points, cuts=None, **generator):
    photon = {"pt": [5, 100], "eta": [-9, 9], "isolation": False, "take": "all"} | (cuts or {})
    analysis = {
        "extends": "isolated-photon",
        "objects": {"photon": photon},
        "generator": {"pythia": {"settings": settings}} | generator,
    }
    return partonic.fill_grid(Generated("pythia", points), analysis).cutflow.pairs


def hard_photons(final):
    return sum(p.id() == 22 and 5 <= p.pT() <= 100 for p in final)


def plain_loop(settings, events, count=hard_photons):
    """The cross section of what is counted and its error, as Pythia's manual says to take them."""
    plain = pythia8mc.Pythia("", False)
    for line in ("Print:quiet = on", "Beams:eCM = 500", *settings):
        assert plain.readString(line)
    assert plain.init()
    counts = [
        plain.infoPython().weight() * np.array(count([p for p in plain.event if p.isFinal()]))
        for _ in range(events)
        if plain.next()
    ]
    factor = 1e9 * plain.infoPython().sigmaGen() / plain.infoPython().weightSum()
    return factor * np.sum(counts, axis=0), factor * np.linalg.norm(counts, axis=0)


PROMPT = [
    *(NO_MPI, "PartonLevel:ISR = off", "PhaseSpace:bias2Selection = off"),
    *("PromptPhoton:qg2qgamma = on", "PromptPhoton:qqbar2ggamma = on", "PhaseSpace:pTHatMin = 6"),
]


def test_repeated_hadronisation_changes_only_the_errors(tmp_path):
    def pions_by_pt(final):
        found = [p.pT() for p in final if p.idAbs() == 211]
        return hard_photons(final) * np.histogram(found, edges)[0]

    edges, path, events = [2.5, 3, 4, 100], tmp_path / "a.root", 2500
    photon = {"pt": [5, 100], "eta": [-9, 9], "isolation": False, "take": "all"}
    analysis = rhic(
        objects={"photon": photon, "hadron": {"pt": [2.5, 100], "eta": [-9, 9]}},
        cuts={"away_side": False},
        generator={"pythia": {"settings": PROMPT}},
    )
    made = partonic.generate_events("pythia", analysis, path, points=events)
    ours = partonic.fill_spectra(path, analysis, {"pt": Variable("hadron_pt", edges)})["pt"]
    errors = np.sqrt(np.diag(ours.covariance["statistical"]))
    expected, plain = plain_loop([*PROMPT, "111:mayDecay = off"], 2 * events, pions_by_pt)
    assert np.all(abs(ours.values - expected) < 3 * np.hypot(errors, plain))
    assert np.all(plain < 0.1 * expected)
    # With our number of showers, the plain loop's errors would be larger by √2.
    assert np.all(errors < 0.9 * math.sqrt(2) * plain)
    numbers = uproot.open({path: "events"})["event"].array().tolist()
    assert len(set(numbers)) == made.entries


def test_each_hadronisation_counts_once_on_average_though_one_is_stored():
    sizes, turns = np.array([0.25, 2.25, 1.25, 0.25, 0.25, 1.25]), 20_000
    event = (np.array([0, 0, 0, 1, 2, 2]) + 3 * np.arange(turns)[:, np.newaxis]).ravel()
    chosen, factor = draw_in_proportion(event, np.tile(sizes, turns), np.random.default_rng(1))
    assert event[chosen].tolist() == list(range(3 * turns))
    chances = np.bincount(chosen % 6) / turns
    assert chances == pytest.approx([1 / 15, 9 / 15, 5 / 15, 1, 1 / 6, 5 / 6], abs=0.012)
    assert np.bincount(chosen % 6, factor) / turns == pytest.approx(np.ones(6), abs=0.08)


def test_photons_that_are_not_the_hard_one_count_in_full(tmp_path):
    """They come from π⁰, while the hard photon is beyond the cuts, so most showers are dropped."""

    def soft_photons(final):
        return sum(p.id() == 22 and 0.2 <= p.pT() <= 4 for p in final)

    settings = [*PROMPT, "PhaseSpace:pTHatMax = 9", "111:mayDecay = on"]
    path, events = tmp_path / "a.root", 1500
    photon = {"pt": [0.2, 4], "eta": [-9, 9], "isolation": False, "take": "all"}
    analysis = {
        "extends": "isolated-photon",
        "objects": {"photon": photon},
        "generator": {"pythia": {"settings": settings}},
    }
    made = partonic.generate_events("pythia", analysis, path, points=events)
    expected, error = plain_loop(settings, 500, soft_photons)
    error = math.hypot(error, made.cross_section_error)
    assert made.cross_section == pytest.approx(expected, abs=3 * error)
    assert error < 0.1 * expected
    # The dropped showers count towards the number that was asked for.
    numbers = uproot.open({path: "events"})["event"].array()
    assert 0.95 * events < numbers[-1] < events
    assert 0.15 * events < made.entries < 0.3 * events


def test_showers_that_are_abandoned_halfway_count_in_full(monkeypatch):
    """Most of these photons come from π⁰, whatever the direction of the hard one."""

    def central_photons(final):
        return sum(p.id() == 22 and 0.2 <= p.pT() <= 100 and abs(p.eta()) <= 0.5 for p in final)

    # Over half of the showers are abandoned, at 2 GeV, and none before.
    steering = {"PHOTON": math.inf, "RECOIL": math.inf, "SETTLED": 1.0}
    for name, falloff in steering.items():
        monkeypatch.setattr(pythia, f"{name}_FALLOFF", falloff)
    monkeypatch.setattr(pythia, "SETTLED_SHARE", 10)
    settings = [*PROMPT, "PartonLevel:ISR = on", "111:mayDecay = on"]
    ours = photons_with(settings, 2500, {"pt": [0.2, 100], "eta": [-0.5, 0.5]})
    expected, error = plain_loop(settings, 1200, central_photons)
    error = math.hypot(error, ours.error)
    assert ours.sum_weights == pytest.approx(expected, abs=3 * error)
    assert error < 0.1 * expected


def test_the_search_for_final_particles_misses_none():
    plain = pythia8mc.Pythia("", False)
    for line in ("Print:quiet = on", "Beams:eCM = 500", *PROMPT):
        assert plain.readString(line)
    assert plain.init()
    for pt_min, eta_max in 20 * [(0.0, math.inf), (0.3, 1.2), (2.0, 30.0), (1e3, 1.0)]:
        assert plain.next()
        final = [p for p in plain.event if p.isFinal()]
        expected = [p.index() for p in final if p.pT() >= pt_min and abs(p.eta()) <= eta_max]
        assert [p.index() for p in FinalParticles(pt_min, eta_max).of(plain.event)] == expected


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
