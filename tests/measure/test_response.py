"""Matching and the response against plain loops, however the events are stored and read."""

import itertools
import math
from dataclasses import replace

import awkward as ak
import numpy as np
import pytest
from builders import write_tree
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from plain_loops import azimuthal_distance
from toy_detector import DETECTOR, EDGES, FIELDS, LEVEL, TRUTH, changed, toy_events

import partonic
from partonic import Runner, Variable
from partonic.measure.matching import PT_WEIGHT, match, variables_of
from partonic.selection.pairs import Pairs

SHIFT = {"scale": {"up": {"hadron_pt": "1.02 * Tr_pt"}, "down": {"photon_pt": "0.97 * Ph_pt"}}}


def matches_by_loop(detected, true, radius=0.2):
    """Each pair is a list of objects, and each object (pt, eta, phi)."""
    candidates = []
    for (i, first), (j, second) in itertools.product(enumerate(detected), enumerate(true)):
        both = list(zip(first, second, strict=True))
        distances = [math.hypot(a[1] - b[1], azimuthal_distance(a, b)) for a, b in both]
        gaps = [2 * (a[0] - b[0]) / (a[0] + b[0]) for a, b in both]
        if max(distances) <= radius:
            size = sum(d**2 for d in distances) + PT_WEIGHT * sum(gap**2 for gap in gaps)
            candidates.append((size, i, j))
    partners = {}
    for _, i, j in sorted(candidates):
        if i not in partners and j not in partners.values():
            partners[i] = j
    return [partners.get(i, -1) for i in range(len(detected))]


def test_crowded_entries_match_as_in_a_plain_loop():
    rng, objects = np.random.default_rng(1), ["photon", "hadron"]
    entries = [np.sort(rng.integers(0, 150, 500)) for _ in range(2)]
    # About φ = π, and written in different ranges.
    momenta = [rng.normal([5, 0, turn], [1, 0.08, 0.08], (500, 2, 3)) for turn in (np.pi, -np.pi)]
    pairs = []
    for entry, values in zip(entries, momenta, strict=True):
        columns = dict(
            zip(variables_of(objects), values[..., [1, 2, 0]].reshape(-1, 6).T, strict=True)
        )
        pairs.append(Pairs(entry, entry, np.ones(500), {}, {}, {}, np.empty((500, 0)), (), columns))
    expected = []
    for entry in range(150):
        here, there = (np.flatnonzero(item == entry) for item in entries)
        found = matches_by_loop(momenta[0][here], momenta[1][there])
        expected += [there[j] if j >= 0 else -1 for j in found]
    assert 100 < expected.count(-1) < 400
    assert match(*pairs, objects, 0.2).tolist() == expected


def selected_by_loop(event, photons, hadrons):
    def accepted(prefix, lowest, highest):
        members = zip(*(event[f"{prefix}_{field}"] for field in FIELDS), strict=True)
        return [m for m in members if lowest <= m[0] <= highest and abs(m[1]) <= 0.35]

    triggers = accepted(photons, 5, 15)
    both = itertools.product(triggers, accepted(hadrons, 2, math.inf))
    return len(triggers), [(a, b) for a, b in both if azimuthal_distance(a, b) > 2]


@pytest.fixture(scope="module")
def cells_by_event(simulation):
    """With the flow bins and then the triggers: each matched cell, the fakes and the truth."""
    size = len(EDGES) + 2
    rows = np.zeros((len(simulation), size + 2, size))
    for cells, event in zip(rows, simulation.tolist(), strict=True):
        triggers, detected = selected_by_loop(event, "Ph", "Tr")
        true_triggers, true = selected_by_loop(event, "GenPh", "GenTr")
        bins, true_bins = (np.digitize([p[1][0] for p in item], EDGES) for item in (detected, true))
        for own, partner in zip(bins, matches_by_loop(detected, true), strict=True):
            cells[(own, true_bins[partner]) if partner >= 0 else (size, own)] += 1
        np.add.at(cells[-1], true_bins, 1)
        cells[size - 1, -1], cells[-1, -1] = triggers, true_triggers
    return rows.reshape(len(rows), -1) * simulation.weight.to_numpy()[:, np.newaxis]


def test_the_response_and_its_covariance_are_those_of_a_plain_loop(per_trigger, cells_by_event):
    assert_allclose(per_trigger.response.cells, cells_by_event.sum(axis=0), atol=1e-9)
    products = cells_by_event.T @ cells_by_event
    assert_allclose(per_trigger.response.covariance.toarray(), products, atol=1e-9)


def inverted(cells, counts):
    """The yield per trigger by inversion, without the empty underflow bin."""
    cells = cells.reshape(-1, len(counts))
    matched, fakes, truth = cells[1:-2, 1:], cells[-2, 1:], cells[-1, 1:]
    found = matched.sum(axis=1)
    values = truth * np.linalg.solve(matched, counts[1:] * found / (found + fakes))
    return values[:-2] / values[-1]


def test_the_errors_agree_with_a_bootstrap_by_events(measure, data, cells_by_event):
    counts = np.zeros((len(data), len(EDGES) + 2))
    for row, event in zip(counts, data.tolist(), strict=True):
        row[-1], pairs = selected_by_loop(event, "Ph", "Tr")
        np.add.at(row, np.digitize([hadron[0] for _, hadron in pairs], EDGES), 1)
    spectrum = measure(per_trigger=True, settings=partonic.UnfoldSettings(strength=0)).spectrum
    cells, total = cells_by_event.sum(axis=0), counts.sum(axis=0)
    assert_allclose(spectrum.values, inverted(cells, total))
    draws = np.random.default_rng(1).poisson(1, (1000, len(cells_by_event))).astype(float)
    replicas = {
        "simulation": [inverted(item, total) for item in draws @ cells_by_event],
        "statistical": [inverted(cells, item) for item in draws[:, : len(data)] @ counts],
    }
    for source, values in replicas.items():
        scale = np.outer(*[spectrum.errors(source)] * 2)
        assert_allclose(
            np.cov(values, rowvar=False) / scale, spectrum.covariance[source] / scale, atol=0.13
        )


def assert_same(first, second):
    assert first.settings == second.settings
    assert_allclose(first.spectrum.values, second.spectrum.values, rtol=1e-9)
    for source, matrix in second.spectrum.covariance.items():
        assert_allclose(first.spectrum.covariance[source], matrix, atol=1e-8 * abs(matrix).max())
    assert first.review.closure.chi2 == pytest.approx(second.review.closure.chi2)


def test_chunks_threads_and_dask_give_the_same(measure, data, simulation, tmp_path):
    """Three entries form an event."""
    paths = [
        write_tree(
            tmp_path / name,
            {k: item[k] for k in item.fields} | {"event": np.arange(len(item)) // 3},
        )
        for name, item in (("data.root", data), ("simulation.root", simulation))
    ]

    def run(**runner):
        config = changed(DETECTOR, variations=SHIFT)
        return measure(*paths, config, per_trigger=True, runner=Runner(**runner))

    whole = run(workers=1)
    assert_same(run(workers=3, chunk_size=1001), whole)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=3, local_directory=tmp_path, **options
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        assert_same(run(scheduler=client, chunk_size=5000), whole)


def as_particles(events, prefixes=("",)):
    columns = {name: events[name] for name in events.fields if name == "weight"}
    for prefix in prefixes:
        kinds = {f"{prefix}Ph": 22, f"{prefix}Tr": -211}
        for field in FIELDS:
            parts = [events[f"{name}_{field}"] for name in kinds]
            columns[f"{prefix}All_{field}"] = ak.concatenate(parts, axis=1)
        ids = [ak.full_like(events[f"{name}_pt"], kind, dtype=int) for name, kind in kinds.items()]
        columns[f"{prefix}All_pdgId"] = ak.concatenate(ids, axis=1)
    return ak.Array(columns)


def test_particle_lists_at_both_levels_give_the_same(measure, data, simulation, result):
    levels = (LEVEL | {"input": {"branches": {"Particle": name}}} for name in ("All", "GenAll"))
    assert_same(measure(as_particles(data), as_particles(simulation, ("", "Gen")), *levels), result)


def scaled(events, **factors):
    return ak.Array(
        {k: events[k] * factors[k] if k in factors else events[k] for k in events.fields}
    )


def test_each_level_has_its_own_units(measure, data, simulation, result):
    in_mev = (scaled(item, Ph_pt=1000, Tr_pt=1000) for item in (data, simulation))
    assert_same(measure(*in_mev, changed(DETECTOR, input={"units": "MeV"})), result)


def test_a_shift_is_the_same_as_a_simulation_with_shifted_momenta(measure, simulation):
    options = {"per_trigger": True, "settings": partonic.UnfoldSettings("bayes", 4)}
    members = measure(config=changed(DETECTOR, variations=SHIFT), **options).spectrum.members(
        "scale"
    )
    for label, factors in (("up", {"Tr_pt": 1.02}), ("down", {"Ph_pt": 0.97})):
        other = measure(simulation=scaled(simulation, **factors), **options)
        assert_allclose(members[label], other.spectrum.values)


def pulls_squared(spectrum, truth, kept=slice(None)):
    gaps = (spectrum.values - truth).ravel()[kept]
    return gaps @ np.linalg.solve(spectrum.covariance["total"][kept][:, kept], gaps) / len(gaps)


@pytest.mark.parametrize("method", ["least-squares", "bayes"])
def test_two_dimensions_with_an_empty_corner(measure, method, caplog):
    """The hadron cannot have more than the ratio's upper edge times the photon's upper cut."""
    x, y = (
        Variable("hadron_pt", [2, 3, 4.5, 8, 12]),
        Variable("hadron_pt / photon_pt", [0.1, 0.45, 0.95, 2.5]),
    )
    data, simulation = toy_events(30_000, 3, tilt=-0.3), toy_events(60_000, 4)
    found = measure(data, simulation, x=x, y=y, settings=partonic.UnfoldSettings(method))
    truth = partonic.fill_histogram(data, TRUTH, x, y).values
    is_filled = truth.ravel() > 0
    assert is_filled.sum() == 9
    assert (found.spectrum.values.ravel()[~is_filled] == 0).all()
    assert "the simulation is empty, so the result is 0" in caplog.text
    # The data share much of their noise with their own truth.
    assert pulls_squared(found.spectrum, truth, is_filled) < 1.5
    assert found.review.closure.p_value > 0.01
    assert_allclose(found.spectrum.project(0).values, truth.sum(axis=1), rtol=0.1)


@pytest.mark.parametrize("true_x", [None, "z"])
def test_a_models_prediction_is_corrected_to_itself_or_to_the_target(measure, data, true_x):
    def with_parton(events, seed):
        photon = events.GenPh_pt[:, 0].to_numpy()
        noise = np.random.default_rng(seed).normal(0, 0.1, len(photon))
        return ak.with_field(events, 1.15 * photon * np.exp(noise), "parton_pt")

    simulation = with_parton(toy_events(30_000, 5), 1)
    events = with_parton(toy_events(20_000, 6, tilt=0.3), 2)
    model = partonic.fit(simulation, DETECTOR, method="linear")
    x = Variable("reco_z", [0.1, 0.3, 0.45, 0.65, 1.0])
    found = measure(events[data.fields], simulation, x=x, model=model, true_x=true_x)
    assert partonic.Data(found).source.summary()["model"] == (None if true_x else model.fingerprint)
    if true_x:
        truth = partonic.fill_histogram(events, TRUTH, replace(x, expression="z"))
    else:
        truth = partonic.fill_histogram(events, TRUTH, x, model=model)
    assert found.spectrum.axes[0].name == (true_x or "reco_z")
    assert found.detector_level.axes[0].name == "reco_z"
    assert pulls_squared(found.spectrum, truth.values) < 2.4
    assert (found.spectrum.errors() < 0.06 * truth.values).all()


def test_the_report_of_a_sound_correction(result):
    summary = result.summary()
    assert summary["closure"]["ndf"] == len(EDGES) - 1
    assert summary["closure"]["p_value"] > 0.01
    assert summary["refolded"]["chi2"] < 1
    assert 0 < np.abs(summary["stress"]["bias"]).max() < 0.03
    assert not summary["cautions"]


def test_the_stress_test_shows_the_bias_of_too_strong_a_regularisation(measure):
    def bias(strength):
        return measure(settings=partonic.UnfoldSettings("bayes", strength)).review.stress

    falling, rising = bias(1)
    # One iteration leaves the result flatter than the truth.
    assert rising[0] > 0.01 > -0.003 > rising[-2]
    assert falling[0] < -0.005
    assert np.abs(bias(20)[:, 1:-1]).max() < 0.5 * np.abs(rising).max()
