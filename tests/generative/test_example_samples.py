"""The scripts that make the generative studies' samples, at a tiny scale."""

import importlib
import math
from pathlib import Path

import numpy as np
import pytest
import uproot

SCRIPTS = Path(__file__).parents[2] / "examples" / "generative" / "samples"


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(SCRIPTS)

    def make(script, scale):
        importlib.import_module(script).make(tmp_path, scale)
        return {path.stem: read(path) for path in tmp_path.glob("*.root")}

    return make


def read(path):
    with uproot.open(path) as file:
        assert file["events"].classname == "TTree"
        return file["events"].arrays(library="np")


def pt(sample, name):
    return np.hypot(sample[f"{name}_px"], sample[f"{name}_py"])


def mass(sample, *names):
    momenta = np.array([[sample[f"{name}_p{axis}"] for axis in "xyz"] for name in names])
    masses = np.array([[4.8 if name in ("b", "bbar") else 0.0] for name in names])
    energy = np.sqrt((momenta**2).sum(axis=1) + masses**2).sum(axis=0)
    return np.sqrt(energy**2 - (momenta.sum(axis=0) ** 2).sum(axis=0))


def test_the_six_quarks_pair_up_to_ws_and_tops(run):
    sample = run("top_pairs", 0.005)["ttbar"]
    assert len(sample["weight"]) == 2000
    for bottom, *light in (("b", "q1", "q2"), ("bbar", "q3", "q4")):
        assert np.median(mass(sample, *light)) == pytest.approx(80.4, abs=0.2)
        assert np.median(mass(sample, bottom, *light)) == pytest.approx(173.0, abs=0.1)
    total_px = sum(values for name, values in sample.items() if name.endswith("_px"))
    np.testing.assert_allclose(total_px, 0, atol=1e-8)


def test_the_differences_are_positive_and_events_stay_together(run):
    samples = run("differences", 0.005)
    for name, offset in (("toy_base", 0.1), ("toy_subtracted", 0.0)):
        x, weight = samples[name]["x"], samples[name]["weight"]
        assert weight.sum() == pytest.approx(math.log(20) + 190 * offset)
        assert weight[x > 50].sum() == pytest.approx(math.log(4) + 150 * offset, rel=0.15)

    base, photon = samples["dilepton_base_reference"], samples["dilepton_subtracted_reference"]
    assert np.all(base["electron_energy"] >= base["electron_pt"])
    spectra = [
        np.histogram(sample["electron_pt"], [10, 20, 35, 100], weights=sample["weight"])[0]
        for sample in (base, photon)
    ]
    assert np.all(spectra[0] > spectra[1])
    assert spectra[0][-1] > 20 * spectra[1][-1]  # the Z's Jacobian peak

    rows, reference = samples["real_emission"], samples["real_emission_reference"]
    steps = np.diff(rows["event"])
    assert np.all(steps >= 0)
    for name in ("photon_pt", "hadron_pt"):
        np.testing.assert_array_equal(np.diff(rows[name]) == 0, steps == 0)
    assert 0.1 < rows["weight"].sum() / np.abs(rows["weight"]).sum() < 0.3
    assert rows["weight"].sum() == pytest.approx(reference["weight"].sum(), rel=0.25)


def test_the_smeared_dibosons_follow_their_partons(run):
    samples = run("dibosons", 0.002)
    standard, prime = samples["zw"], samples["zw_prime"]
    assert np.median(mass(standard, "lp", "lm")) == pytest.approx(91.2, abs=0.3)
    assert np.median(mass(standard, "q1", "q2")) == pytest.approx(80.4, abs=0.3)
    assert np.all(pt(standard, "j1") >= pt(standard, "j2"))
    assert pt(standard, "j2").min() > 25
    response = pt(standard, "j1") / pt(standard, "q1")
    assert 0.9 < response.mean() < 1
    assert 0.07 < response.std() < 0.15
    assert np.median(mass(prime, "lp", "lm", "q1", "q2")) == pytest.approx(1300, abs=8)
    assert prime["weight"].sum() == pytest.approx(0.1 * standard["weight"].sum())
    assert not np.isin(samples["zw_test"]["lp_px"], standard["lp_px"]).any()
