import math

import cones_and_jets
import numpy as np
import pytest
import two_partons
import uproot
from event_files import DATA, total
from plain_loops import azimuthal_distance

import partonic
from partonic import Generated, InputError, load_analysis
from partonic.generate.fixed_order.calculation import Calculation

POINTS = 20_000
ANYWHERE = {"pt": [0, math.inf], "eta": [-math.inf, math.inf]}
NO_ETA_BINS = {"observables": {"jet_eta": {"range": [-5, 5]}}}


def with_jet(tables=None, **keys):
    return {"extends": str(DATA / "photon_jet.toml"), "objects": {"jet": keys}} | (tables or {})


@pytest.fixture(scope="module")
def nlo(tmp_path_factory):
    path = tmp_path_factory.mktemp("jets") / "nlo.root"
    partonic.generate_events("nlo", with_jet({"generator": {"scale": 10}}), path, points=POINTS)
    return path


def test_the_jet_agrees_with_a_plain_loop(nlo):
    entries = uproot.open({nlo: "events"}).arrays(entry_stop=8000)
    expected, softer, merged = [], 0, 0
    for entry in entries.tolist():
        photon, *jets = zip(*(entry[f"Particle_{x}"] for x in ("pt", "eta", "phi")), strict=True)

        def distance(a, b):
            return math.hypot(a[1] - b[1], azimuthal_distance(a, b))

        if jets[1:] and distance(*jets) < 0.4:
            px, py, pz = sum(
                pt * np.array([math.cos(f), math.sin(f), math.sinh(y)]) for pt, y, f in jets
            )
            jets = [(math.hypot(px, py), math.asinh(pz / math.hypot(px, py)), math.atan2(py, px))]
            merged += 1
        passing = [j for j in jets if j[0] >= 4 and abs(j[1]) <= 2 and distance(j, photon) > 0.5]
        if passing:
            expected.append((*max(passing)[:2], entry["weight"]))
            softer += max(passing) != max(jets)
    pairs = partonic.select(nlo, with_jet())[: len(expected)]
    np.testing.assert_allclose(np.transpose([pairs.jet_pt, pairs.jet_eta, pairs.weight]), expected)
    assert min(softer, merged) > 0


def test_a_vanishing_jet_cut_gives_the_inclusive_total(nlo):
    inclusive, error = total(nlo, "isolated-photon")
    assert total(nlo, with_jet(NO_ETA_BINS, **ANYWHERE))[0] == pytest.approx(inclusive, rel=1e-12)
    assert total(nlo, with_jet())[0] < 0.85 * inclusive
    mcfm = cones_and_jets.PROGRAMS["mcfm"][0]["nlo"][0]
    assert abs(inclusive - mcfm) < 3 * error < 0.05 * inclusive


def test_narrow_jets_carry_the_flow_of_madgraphs_partons():
    for item in cones_and_jets.jet_flow(60_000):
        assert abs(item.pull) < 3, item
        assert item.error < 0.02 * 41_590


def test_jets_at_wide_angles_agree_with_a_separate_integral(nlo):
    _, weights = two_partons.weights(20_000, 2.3)
    found, error = total(nlo, with_jet({"cuts": {"wide": "delta_phi(photon_phi, jet_phi) < 2.3"}}))
    assert abs(found - weights.sum()) < 3 * math.hypot(error, np.linalg.norm(weights)) < 0.4 * found


def test_a_yield_of_jets_per_photon(nlo):
    share = total(nlo, with_jet())[0] / total(nlo, "isolated-photon")[0]
    found = partonic.fill_spectra(nlo, with_jet(), {"yield": "jet_eta"}, per_trigger=True)["yield"]
    assert found.total().values == pytest.approx(share, rel=0.03)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (with_jet(pt=[0, math.inf]), "however soft"),
        (with_jet(NO_ETA_BINS, **ANYWHERE, take="all"), "however soft"),
        (with_jet(pdg_ids=[21]), "sums over all partons"),
        (with_jet(away_from=False), "photon makes a jet too"),
        (with_jet({"sums": {"s": {"of": 1}}}), "no particles to sum over"),
        (with_jet({"objects": {"jet2": {"jets": {"kind": "kt", "radius": 1}}}}), "one jet"),
    ],
)
def test_what_the_partons_cannot_give_is_refused(nlo, tables, message):
    for events in (nlo, Generated("nlo", 10)):
        with pytest.raises(InputError, match=message):
            total(events, tables)


def test_the_scale_and_the_cuts_must_suit_the_calculation(caplog):
    with pytest.raises(InputError, match="scale cannot depend on the jet"):
        total(Generated("nlo", 10), with_jet({"generator": {"scale": "jet_pt"}}))
    hadron = {"objects": {"hadron": {"pdg_ids": [211], "pt": [2, 9]}}}
    with pytest.raises(InputError, match="a hadron or a jet"):
        total(Generated("nlo", 10), with_jet(hadron))
    Calculation("nlo", load_analysis(with_jet(pt=[5, math.inf])))
    assert "nearly the same lower pt" in caplog.text


def test_the_same_file_serves_pythia(tmp_path):
    made = partonic.generate_events("pythia", with_jet(), path := tmp_path / "a.root", points=300)
    pairs = partonic.select(path, with_jet())
    assert len(partonic.select(path, "isolated-photon")) > len(pairs) == made.pairs > 5
    assert np.mean(np.cos(pairs.jet_phi - pairs.photon_phi)) < -0.5
