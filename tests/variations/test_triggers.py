"""Yields per trigger, against plain loops and against separate runs for the photons."""

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import particle_list, random_events, rhic
from plain_loops import bin_of, covariance_of_ratios, frixione, rhic_pairs
from toy_detector import DETECTOR, TRUTH, toy_events
from varied_events import EDGES, assert_close, varied_pairs

import partonic
from partonic import Generated, InputError, Runner, Variable

X = Variable("hadron_pt", EDGES)
EVENTS = random_events(500, seed=6)
RNG = np.random.default_rng(7)
COLUMNS = {"weight": RNG.uniform(0.5, 1.5, 500), "ratio": RNG.uniform(0.8, 1.4, 500)}
SCALE = {"scale": "photon_pt"}


def per_trigger(inputs, config, x=X, **options):
    return partonic.fill_histogram(inputs, config, x, per_trigger=True, **options)


def sums_by_loop(events, weights, least_pt=0.0):
    """Each event's weight of pairs by bin, and of triggers."""
    pairs, triggers = np.zeros((len(events), len(EDGES) + 1)), np.zeros(len(events))
    for entry, event in enumerate(events):
        photons = [
            pt
            for index, (pt, eta, _, kind) in enumerate(event)
            if kind == 22 and 5 <= pt <= 15 and abs(eta) <= 0.35 and frixione(event, index)
        ]
        triggers[entry] = weights[entry] * (max(photons, default=0) > least_pt)
    for entry, _, hadron in rhic_pairs(events):
        pairs[entry, bin_of(events[entry][hadron][0], EDGES)] += triggers[entry]
    return pairs[:, 1:-1], triggers


def yield_by_loop(*arguments):
    pairs, triggers = sums_by_loop(*arguments)
    return pairs.sum(axis=0) / triggers.sum()


@pytest.mark.parametrize("chunk_size", [None, 37])
def test_a_yield_and_its_variations_equal_a_plain_loop(chunk_size):
    variations = {
        "pdf": {"up": "weight * ratio"},
        "energy": {"up": {"photon_pt": "1.2 * photon_pt"}},
    }
    config = rhic(variations=variations, cuts={"both": "hadron_pt > 0 and photon_pt > 7"})
    table, weight = ak.Array(particle_list(EVENTS, **COLUMNS)), COLUMNS["weight"]
    found = per_trigger(table, config, runner=Runner(2, chunk_size=chunk_size))
    assert found.unit == "per trigger"
    assert_close(found.values, yield_by_loop(EVENTS, weight, 7))
    expected = covariance_of_ratios(*sums_by_loop(EVENTS, weight, 7))
    assert_close(found.covariance["statistical"], expected)
    assert_close(found.members("pdf")["up"], yield_by_loop(EVENTS, weight * COLUMNS["ratio"], 7))
    shifted = [[(p[0] * (1.2 if p[3] == 22 else 1), *p[1:]) for p in event] for event in EVENTS]
    assert_close(found.members("energy")["up"], yield_by_loop(shifted, weight, 7))


def test_the_triggers_cancel_in_a_ratio_of_yields():
    table = ak.Array(particle_list(EVENTS, **COLUMNS))
    variables = {"all": X, "forward": Variable("hadron_pt", EDGES, where="hadron_eta > 0")}
    ratios = []
    for counted in (True, False):
        spectra = partonic.fill_spectra(table, "rhic", variables, per_trigger=counted)
        ratios.append(spectra["forward"] / spectra["all"])
    assert_close(ratios[0].covariance["total"], ratios[1].covariance["total"])


def test_a_condition_on_the_trigger_belongs_in_the_cuts(caplog):
    table = ak.Array(particle_list(EVENTS, **COLUMNS))
    per_trigger(table, "rhic", Variable("hadron_pt", EDGES, where="hadron_eta > 0"))
    assert not caplog.text
    per_trigger(table, "rhic", Variable("hadron_pt", EDGES, where="photon_pt > 7"))
    assert "divided by all photons" in caplog.text


def test_inputs_without_their_triggers(caplog):
    with pytest.raises(InputError, match="it is a pair table"):
        per_trigger(ak.Array(varied_pairs(50, seed=1)), "rhic")
    with pytest.raises(InputError, match="has no triggers"):
        per_trigger(ak.Array(particle_list([[(3.0, 0.1, 0.0, 211)]])), "rhic")
    events = random_events(1200, seed=8)
    skimmed = [events[entry] for entry in {entry for entry, *_ in rhic_pairs(events)}]
    per_trigger(ak.Array(particle_list(skimmed)), "rhic")
    assert "skimmed for pairs" in caplog.text


def skimmed(events, prefix, least_pt, widest_eta):
    is_partner = (events[f"{prefix}_pt"] > least_pt) & (abs(events[f"{prefix}_eta"]) < widest_eta)
    return events[ak.any(is_partner, axis=1)]


@pytest.mark.parametrize(("least_pt", "widest_eta"), [(2, 0.35), (1.8, 0.45)])
def test_a_skim_is_refused_also_if_it_is_looser_than_the_analysis(least_pt, widest_eta):
    events = toy_events(2500, 1)
    part = skimmed(events, "Tr", least_pt, widest_eta)
    for chunk_size in (None, 100):
        with pytest.raises(InputError, match=f"skimmed for pairs.* at least {least_pt}"):
            per_trigger(part, DETECTOR, runner=Runner(1, chunk_size=chunk_size))

    def photons(table):
        return ak.sum((table.Ph_pt >= 5) & (table.Ph_pt <= 15) & (abs(table.Ph_eta) <= 0.35))

    pairs = partonic.fill_histogram(part, DETECTOR, X).values
    assert_close(per_trigger(events, DETECTOR).values, pairs / photons(events))
    unchecked = DETECTOR | {"input": DETECTOR["input"] | {"checks": {"all_triggers": False}}}
    assert_close(per_trigger(part, unchecked).values, pairs / photons(part))


def test_a_skim_at_particle_level_is_refused_although_the_detector_hides_it():
    data, simulation = (skimmed(toy_events(2500, seed), "GenTr", 2, 0.35) for seed in (1, 2))
    with pytest.raises(InputError, match="skimmed for pairs"):
        partonic.measure_spectrum(data, simulation, DETECTOR, TRUTH, X, per_trigger=True)


@pytest.mark.parametrize("is_balanced", [False, True])
def test_a_partner_in_every_event_need_not_come_from_a_skim(is_balanced):
    """It may be the hardest of many, or recoil against the trigger alone."""
    rng, events = np.random.default_rng(0), []
    for pt in 5 + rng.exponential(2, 1500).clip(0, 9):
        hadrons = [pt] if is_balanced else rng.exponential(1, 30)
        events.append([(pt, 0.0, 0.0, 22), *((item, 0.1, 3.0, 211) for item in hadrons)])
    found = per_trigger(ak.Array(particle_list(events)), "rhic")
    pts = [pt for event in events for pt, *_ in event[1:] if pt >= 2]
    assert_close(found.values, np.histogram(pts, EDGES)[0] / len(events))


def test_the_triggers_own_jet_is_no_sign_of_a_skim():
    rng = np.random.default_rng(1)
    photons = 5 + rng.exponential(2, 1000).clip(0, 9)
    recoils, soft = photons * rng.lognormal(-0.15, 0.3, 1000), rng.exponential(0.1, 1000)
    events = [
        [(photon, 0.0, 0.0, 22), (recoil, 0.1, 3.0, 211), (beside, 0.1, 0.1, 211)]
        for photon, recoil, beside in zip(photons, recoils, soft, strict=True)
    ]
    jet = {"jets": {"kind": "anti-kt", "radius": 0.4}, "pt": [6, 100], "eta": [-2, 2]}
    analysis = {
        "beams": {"particles": ["p", "p"], "sqrt_s": 500.0},
        "objects": {"photon": {"pdg_ids": [22], "pt": [5, 15], "eta": [-1, 1]}, "jet": jet},
        "cuts": {"away": "delta_phi(photon_phi, jet_phi) > 2.7"},
        "observables": {"jet_pt": {"range": [6, 100], "bins": 1}},
    }
    found = per_trigger(ak.Array(particle_list(events)), analysis, "jet_pt")
    assert_close(found.values, [np.mean(recoils >= 6)])


def test_the_search_for_a_skim_keeps_within_the_limit_on_pairs(monkeypatch):
    monkeypatch.setattr("partonic.selection.objects.MAX_PAIRS", 50)
    photons = [(6.0 + index, 0.0, 0.6 * index, 22) for index in range(3)]
    event = [*photons, (3.0, 0.1, -2.6, 211), *[(0.5, 1.0, 3.0, 211)] * 30]
    analysis = rhic(objects={"photon": {"take": "all"}})
    assert_close(per_trigger(ak.Array(particle_list([event])), analysis).values.sum(), 1)


@pytest.mark.parametrize(("order", "points"), [("lo", 20_000), ("nlo", 40_000)])
def test_fixed_order_photons_agree_with_a_separate_run(order, points):
    cuts = {"hard": "photon_pt > 8"}
    config = rhic(generator=SCALE, cuts=cuts)
    found = per_trigger(Generated(order, points), config)
    pairs = partonic.fill_histogram(Generated(order, points), config, X)
    alone = {"extends": "isolated-photon", "generator": SCALE, "cuts": cuts}
    photons = partonic.fill_histogram(Generated(order, 40_000, 2), alone, "photon_pt").total()
    error = photons.errors("statistical") / photons.values
    assert error < 0.03
    np.testing.assert_allclose(pairs.values / found.values, photons.values, rtol=4.5 * error)
    for label, total in photons.members("scale").items():
        divisor = pairs.members("scale")[label] / found.members("scale")[label]
        np.testing.assert_allclose(divisor, total, rtol=4.5 * error)
    relative = [s.covariance["statistical"] / np.outer(s.values, s.values) for s in (found, pairs)]
    np.testing.assert_allclose(relative[0] - relative[1], error**2, rtol=0.5)


def test_a_fixed_order_file_gives_the_yield_of_its_generator(tmp_path):
    run, config, path = Generated("lo", 20_000), rhic(generator=SCALE), tmp_path / "lo.root"
    partonic.generate_events("lo", config, path, points=run.points)
    found, expected = per_trigger(path, "rhic"), per_trigger(run, config)
    assert_close(found.values, expected.values, 1e-6)
    assert_close(found.covariance["total"], expected.covariance["total"], 1e-6)
    with pytest.raises(InputError, match="'mine' cannot be applied to the triggers"):
        per_trigger(path, rhic(variations={"mine": {"up": "1.1 * weight"}}))
    off = dict.fromkeys(["weight_scale_half", "weight_scale_double"], False)
    with pytest.raises(InputError, match="'2 . weight' cannot be applied to the triggers"):
        per_trigger(path, rhic(input={"branches": off | {"weight": "2 * weight"}}))
    with pytest.raises(InputError, match="cut on z"):
        per_trigger(path, rhic(cuts={"hard": "z > 0.5"}))


def test_pythia_keeps_the_events_without_a_hadron(tmp_path):
    settings = {"pythia": {"settings": ["PartonLevel:MPI = off"]}}
    run, path = Generated("pythia", 400), tmp_path / "photons.root"
    alone = {"extends": "isolated-photon", "generator": settings}
    partonic.generate_events("pythia", alone, path, points=run.points)
    with uproot.open(path) as file:
        table = file["events"].arrays()
    fields = (table[f"Particle_{field}"].tolist() for field in ("pt", "eta", "phi", "pdgId"))
    events = [list(zip(*lists, strict=True)) for lists in zip(*fields, strict=True)]
    sums = sums_by_loop(events, table.weight.tolist())
    for inputs in (run, path):
        found = per_trigger(inputs, rhic(generator=settings))
        assert_close(found.values, sums[0].sum(axis=0) / sums[1].sum(), 1e-6)
        assert_close(found.covariance["statistical"], covariance_of_ratios(*sums), 1e-6)


def test_a_partners_efficiency_does_not_cancel_per_trigger():
    efficiency = {"up": "1.02 * weight", "down": "0.98 * weight"}
    variations = {"photon": efficiency, "track": efficiency | {"triggers": False}}
    config = DETECTOR | {"variations": variations}
    found = partonic.fill_histogram(toy_events(300, 1), config, "photon_eta", per_trigger=True)
    np.testing.assert_allclose(found.errors("photon"), 0, atol=1e-14)
    np.testing.assert_allclose(found.errors("track"), 0.02 * found.values)
