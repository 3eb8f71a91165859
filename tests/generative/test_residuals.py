"""Unfolding particles whose measured twins are known."""

import awkward as ak
import numpy as np
import pytest

import partonic
from partonic import LearnSettings
from partonic.generative.residuals import Residuals
from partonic.generative.space import Space

SHARP, COARSE = (0.01, 0.001, 0.001), (0.1, 0.03, 0.03)


def polar(momenta):
    px, py, pz = np.moveaxis(momenta, -1, 0)
    pt = np.hypot(px, py)
    return np.stack([np.log(pt), np.arcsinh(pz / pt), np.arctan2(py, px)], axis=-1)


def smeared(momenta, resolutions, random):
    """Each particle's log pT, η and φ get these Gaussian errors."""
    log_pt, eta, phi = np.moveaxis(random.normal(polar(momenta), resolutions), -1, 0)
    return np.exp(log_pt)[..., None] * np.stack([np.cos(phi), np.sin(phi), np.sinh(eta)], axis=-1)


def mass(momenta):
    energy = np.linalg.norm(momenta, axis=-1).sum(axis=1)
    return np.sqrt(energy**2 - np.sum(momenta.sum(axis=1) ** 2, axis=-1))


@pytest.mark.parametrize("is_balanced", [False, True])
@pytest.mark.parametrize(
    ("masses", "resonances", "coarse", "sharp"),
    [
        ([0], [], "", ["a"]),
        ([0.1], [], "a", []),
        ([0, 0, 0, 0], ["ab", "cd"], "cd", ["ab"]),
        ([0.1, 4.8, 0.1, 0], ["acb"], "d", ["abc"]),
        ([0, 0, 4.8, 0], ["ab", "abc"], "", ["d"]),
        ([0, 4.8, 0], ["ac"], "abc", []),
    ],
)
def test_rows_come_back_from_their_residuals(masses, resonances, coarse, sharp, is_balanced):
    random, names = np.random.default_rng(0), "abcd"[: len(masses)]
    measured = Space(
        particles=dict(zip(names, masses, strict=True)),
        resonances={group.upper(): tuple(group) for group in resonances},
    )
    space = measured.model_copy(update={"columns": ("x",)})
    momenta = 40 * random.normal(size=(500, len(names), 3))
    if is_balanced and names[1:]:
        momenta[..., :2] -= momenta[..., :2].mean(axis=1, keepdims=True)
    values = np.column_stack([random.normal(size=500), momenta.reshape(500, -1)])
    resolutions = [COARSE if name in coarse else SHARP for name in names]
    rows = smeared(momenta, resolutions, random).reshape(500, -1)
    residuals = Residuals.choose(space, measured, values, rows)
    assert ["".join(group) for group in residuals.sharp] == sharp
    coordinates = residuals.coordinates(space, measured, values, rows)
    found = residuals.values(space, measured, coordinates, rows)
    np.testing.assert_allclose(found, values, atol=1e-4)


def test_the_worst_of_sharp_particles_takes_the_recoil():
    random, space = np.random.default_rng(4), Space(particles={"a": 0, "b": 0, "c": 0})
    momenta = random.normal(size=(500, 3, 3))
    momenta -= momenta.mean(axis=1, keepdims=True)
    rows = smeared(momenta, [(0.02, 0.001, 0.001), (0.05, 0.001, 0.001), SHARP], random)
    residuals = Residuals.choose(space, space, momenta.reshape(500, -1), rows.reshape(500, -1))
    assert residuals.sharp == (("c",), ("a",))


def test_unrelated_or_identical_particles_have_no_residuals():
    space = Space(particles={"a": 0, "b": 0})
    one, other = np.random.default_rng(1).normal(size=(2, 1000, 6))
    assert Residuals.choose(space, space, one, other) is None
    assert Residuals.choose(space, space, one, one) is None


def z_and_jet(rows, seed, leptons=SHARP):
    """Two leptons with a Breit-Wigner mass, and a coarsely measured jet that balances them."""
    random = np.random.default_rng(seed)
    true = random.normal(size=(rows, 3, 3))
    peak = 91 + 1.25 * np.tan(random.uniform(-1.4, 1.4, rows))
    true *= (peak / mass(true[:, :2]))[:, None, None]
    true[:, 2, :2] = -true[:, :2, :2].sum(axis=1)
    measured = smeared(true, [leptons, leptons, COARSE], random)
    names = [f"{name}_p{axis}" for name in ("a", "b", "q", "ma", "mb", "j") for axis in "xyz"]
    return ak.Array(dict(zip(names, np.hstack([true, measured]).reshape(rows, -1).T, strict=True)))


def momenta_of(rows, names):
    return np.transpose([[rows[f"{name}_p{axis}"] for axis in "xyz"] for name in names], (2, 0, 1))


@pytest.mark.parametrize(("method", "angles"), [("flow", 0.0), ("gan", 0.001)])
def test_sharp_directions_the_peak_and_the_balance_are_kept(method, angles):
    """Without an error in the angles, the draws have the measured ones."""
    leptons = (0.01, angles, angles)
    learned = partonic.learn_unfolding(
        z_and_jet(8000, 2, leptons),
        given_particles="ma,mb,j",
        particles="a,b,q",
        resonances="Z=a+b",
        settings=LearnSettings(method=method, steps=600),
    )
    data = z_and_jet(5000, 3, leptons)
    drawn = momenta_of(partonic.sample(learned.model, data, allow_failed=True), "abq")
    shifts = polar(drawn)[:, :2, 1] - polar(momenta_of(data, ["ma", "mb"]))[..., 1]
    # η itself spreads by about 1, and so short a GAN gets a width only roughly.
    assert shifts.std() == pytest.approx(angles, rel=0.5, abs=1e-9)
    assert np.abs(drawn[..., :2].sum(axis=1)).max() < 1e-6
    half_width = 1.25 * np.tan(0.7)
    assert np.quantile(mass(drawn[:, :2]), [0.25, 0.75]) == pytest.approx(
        [91 - half_width, 91 + half_width], abs=0.3
    )
    if method == "flow":
        assert learned.report.posteriors["a_eta"].at(0.68)[0] == pytest.approx(0.68, abs=0.08)
