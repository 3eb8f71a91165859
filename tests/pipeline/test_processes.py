"""The example analyses in data/."""

import awkward as ak
import numpy as np
import pytest
from event_files import DATA, born, lhe_event, lhe_group, lhe_text, save, total

import partonic


def formula_and_truth(inputs, config, method="leading-order"):
    model = partonic.fit(inputs, config, method=method)
    return ak.flatten(partonic.predict(inputs, model)), partonic.select(inputs, config)


def test_dijet_formulas_are_exact_for_two_partons(tmp_path):
    rng = np.random.default_rng(1)
    finals = [born(rng.uniform(21, 200), *rng.uniform(-3, 3, 2), first=1) for _ in range(200)]
    text = lhe_text([lhe_event(1, final) for final in finals], 1, beams="2212 2212 6500 6500")
    found, truth = formula_and_truth(save(tmp_path / "a.lhe", text), DATA / "dijet.toml")
    assert len(truth) == 200
    np.testing.assert_allclose([found.x1, found.x2], [truth.x1, truth.x2], rtol=1e-9)


def test_dijet_formulas_on_madgraph_events(reference):
    path = reference / "public/pylhe-testfile-madgraph5-3.5.8-pp_to_jj.lhe.gz"
    found, truth = formula_and_truth(path, DATA / "dijet.toml")
    assert len(truth) == 1000
    np.testing.assert_allclose([found.x1, found.x2], [truth.x1, truth.x2], rtol=1e-6)


def test_a_collinear_emission_cancels_against_its_counter_event(tmp_path):
    photon, (pt, eta, phi, _) = born(pt=6.5)
    # Neither half would pass the jet's cut of 4 GeV on its own.
    real = [photon, (0.5 * pt, eta, phi, 2), (0.5 * pt, eta + 1e-5, phi, 21)]
    group = lhe_group(lhe_event(1001, real), lhe_event(-1000, born(pt=6.5)))
    grid = partonic.fill_grid(
        save(tmp_path / "a.lhe", lhe_text([group], 1)), DATA / "photon_jet.toml"
    )
    assert grid.cutflow.pairs.count == 2
    assert np.abs(grid.cross_section.values()).sum() == pytest.approx(1)


def test_photon_and_jet_at_nlo(reference):
    path = reference / "oracle/aj_nlo_500GeV_eventgroups.lhe.gz"
    with_jet, error = total(path, DATA / "photon_jet.toml")
    # Unsafe objects would leave errors of the size of single weights, 1e6 pb.
    assert 3 * error < with_jet < total(path, "isolated-photon")[0]


def scattering(n, resolution):
    """Electrons and hadrons from x and Q², with the hadrons' E − pz smeared."""
    rng = np.random.default_rng(3)
    beam, s = 27.6, 4 * 27.6 * 920
    y, q2 = rng.uniform(0.05, 0.6, n), np.exp(rng.uniform(3, 8, n))
    energy = beam * (1 - y) + q2 / (4 * beam)
    sigma = 2 * beam * y * (1 + resolution * rng.normal(size=n))
    theta = np.arccos(1 - 2 * beam * (1 - y) / energy)
    columns = {"electron_energy": energy, "electron_theta": theta, "hadrons_e_minus_pz": sigma}
    return ak.Array(columns | {"x": q2 / (y * s), "Q2": q2})


@pytest.mark.parametrize("method", ["leading-order", "electron"])
def test_deep_inelastic_formulas_are_exact_without_smearing(method):
    found, truth = formula_and_truth(scattering(300, 0), DATA / "dis.toml", method)
    assert len(truth) == 300
    np.testing.assert_allclose([found.x, found.Q2], [truth.x, truth.Q2], rtol=1e-9)


def test_a_fit_improves_on_the_sigma_method():
    events = scattering(6000, 0.1)
    model = partonic.fit(events[:4000], DATA / "dis.toml")
    scores = partonic.evaluate(events[4000:], model).summary()["scores"]
    for target in ("x", "Q2"):
        assert scores["correction"][target]["rms"] < 0.5 * scores["leading-order"][target]["rms"]


def test_deep_inelastic_scattering_in_mev():
    events = scattering(300, 0)
    for name in ("electron_energy", "hadrons_e_minus_pz"):
        events[name] = 1000 * events[name]
    analysis = {"extends": str(DATA / "dis.toml"), "input": {"units": "MeV"}}
    found, _ = formula_and_truth(events, analysis)
    np.testing.assert_allclose([found.x, found.Q2], [events.x, events.Q2], rtol=1e-9)
    events["Q2"] = 1e6 * events.Q2
    with pytest.raises(partonic.InputError, match="Q2 / 1e6"):
        partonic.select(events, analysis)
    analysis["input"]["branches"] = {"Q2": "Q2 / 1e6"}
    np.testing.assert_allclose(partonic.select(events, analysis).Q2, found.Q2, rtol=1e-9)
