"""What the default chooses for itself, and the uncertainties that it states."""

import awkward as ak
import numpy as np
import pytest
from builders import leading_order, rhic, signed_toy_pairs, toy_factor, toy_pairs

import partonic
from partonic import Correction, Generated

pytestmark = pytest.mark.usefixtures("shared_adaptation")


def flat(table, model):
    pairs = ak.flatten(partonic.predict(ak.Array(table), model))
    return {name: pairs[name].to_numpy() for name in pairs.fields}


def mirrored(table):
    return table | {name: -table[name] for name in ("photon_eta", "hadron_eta")}


def symmetric_pairs(n, seed):
    table, noise = toy_pairs(n, seed), np.random.default_rng(seed).normal(0, 0.03, (3, n))
    tilts = 0.3 * table["hadron_eta"], -0.3 * table["hadron_eta"], 0
    for (name, value), tilt, error in zip(leading_order(table).items(), tilts, noise, strict=True):
        table[name] = value * (1 + tilt + error)
    return table


def spread_of_x1(table):
    return 0.03 * np.exp(2 * table["photon_eta"])


def uneven_pairs(n, seed, signed):
    """Symmetric, with errors and scale shifts that depend on η."""
    table, noise = toy_pairs(n, seed), np.random.default_rng(seed + 100).normal(size=(3, n))
    errors = noise * [spread_of_x1(table), spread_of_x1(mirrored(table)), np.full(n, 0.03)]
    for (name, value), error in zip(leading_order(table).items(), errors, strict=True):
        table[name] = value * (1 + error)
    if signed:
        table["weight"][::10] *= -1
    return table | {"weight_scale_half": table["weight"] * (1 + 3 * errors.sum(axis=0))}


# These turn into each other, where the presets' observables only change sign.
SWAPPING = {
    "ahead": {"expression": "exp(hadron_eta + photon_eta)", "range": [0.4, 2.5]},
    "behind": {"expression": "exp(-hadron_eta - photon_eta)", "range": [0.4, 2.5]},
}


@pytest.mark.parametrize(("signed", "further"), [(False, {}), (True, {}), (True, SWAPPING)])
def test_the_mirror_symmetry_is_exact_where_it_holds(signed, further):
    model = partonic.fit(ak.Array(uneven_pairs(1500, 1, signed)), rhic(observables=further))
    probe = toy_pairs(50, 2)
    own, image = flat(probe, model), flat(mirrored(probe), model)
    for suffix in ("", "_err", "_scaleErr"):
        assert np.all(own[f"x1{suffix}"] > 0)
        np.testing.assert_allclose(own[f"x1{suffix}"], image[f"x2{suffix}"], rtol=1e-9)
        np.testing.assert_allclose(own[f"z{suffix}"], image[f"z{suffix}"], rtol=1e-9)


def test_mirrored_uncertainties_have_their_closed_forms():
    model, probe = partonic.fit(ak.Array(uneven_pairs(20_000, 3, False)), "rhic"), toy_pairs(500, 4)
    found = flat(probe, model)
    for name, spread in (("x1", spread_of_x1(probe)), ("x2", spread_of_x1(mirrored(probe)))):
        value = leading_order(probe)[name]
        assert np.sqrt(np.mean((found[f"{name}_err"] / (value * spread) - 1) ** 2)) < 0.04
        assert np.median(np.abs(found[f"{name}_scaleErr"] / (value * 3 * spread**2) - 1)) < 0.15


def test_uncertainties_step_at_the_singular_limit(tmp_path):
    def pairs(n, seed):
        table, noise = toy_pairs(n, seed), np.random.default_rng(seed + 100).normal(size=(3, n))
        is_singular = np.cos(table["hadron_phi"] - table["photon_phi"]) <= -0.9
        spread = np.where(is_singular, 0.02, 0.06)
        for (name, value), error in zip(leading_order(table).items(), noise * spread, strict=True):
            table[name] = value * (1 + error)
        table["weight"][::20] *= -1
        varied = table["weight"] * (1 + 3 * spread * noise.sum(axis=0))
        return table | {"weight_scale_half": varied}, spread

    partonic.fit(ak.Array(pairs(30_000, 1)[0]), "rhic", tmp_path / "model.json")
    probe, spread = pairs(500, 2)
    found, x1 = flat(probe, tmp_path / "model.json"), leading_order(probe)["x1"]
    np.testing.assert_allclose(found["x1_err"], x1 * spread, rtol=0.2)
    np.testing.assert_allclose(found["x1_scaleErr"], x1 * 3 * spread**2, rtol=0.2)


@pytest.mark.parametrize(
    ("make", "changes"),
    [
        (
            symmetric_pairs,
            {"beams": {"particles": ["p", "pbar"]}, "objects": {"hadron": {"pdg_ids": [211]}}},
        ),
        (symmetric_pairs, {"objects": {"hadron": {"eta": [-0.2, 0.35]}}}),
        (symmetric_pairs, {"cuts": {"ahead": "hadron_eta > photon_eta"}}),
        (toy_pairs, {}),
    ],
)
def test_beams_cuts_or_data_can_rule_out_the_mirror(make, changes):
    model = partonic.fit(ak.Array(make(2000, 1)), rhic(**changes))
    assert model.summary()["details"]["mirror_symmetry"] is False


def test_the_degree_grows_with_the_sample():
    rng, degrees = np.random.default_rng(0), []
    for n in (100, 100_000):
        X = rng.uniform(-1, 1, (n, 2))
        fitted = Correction().fit(X, np.sin(3 * X[:, 0]) + rng.normal(size=n))
        degrees.append(fitted.details()["degrees"]["t0"])
    assert degrees[0] <= 3 < 5 <= degrees[1]


@pytest.mark.parametrize("signed", [False, True])
def test_many_observables_get_a_network(signed):
    def mean(X):
        return np.abs(X[:, 0] + X[:, 1]) * X[:, 2]

    rng = np.random.default_rng(0)
    X, probe = rng.uniform(-1, 1, (2, 4000, 12))
    y, weight, event = mean(X) + rng.normal(0, 0.05, 4000), None, None
    if signed:  # the shifts cancel in the signed mean, and are 0.34 in the absolute one
        X, event, weight = np.repeat(X, 2, 0), np.arange(8000) // 2, np.tile([4, -3], 4000)
        y = np.repeat(y, 2) + np.tile([0.3, 0.4], 4000)
    fitted = Correction().fit(X, y, weight, event)
    assert fitted.details()["network"] == [64, 64]
    assert np.std(fitted.predict(probe) - mean(probe)) < 0.3 * np.std(mean(probe))
    assert np.mean(fitted.predict(probe) - mean(probe)) == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(("preset", "x1", "z"), [("rhic", 0.003, 0.012), ("lhc", 0.002, 0.02)])
def test_cells_close_on_nlo_events(preset, x1, z):
    """A fit that resolves cos Δφ = −1, or is ruled by the ratio's tails, fails this by far."""
    bins = {"photon_pt": 2, "hadron_pt": 3, "photon_eta": 2, "hadron_eta": 2}
    analysis = {"extends": preset, "observables": {name: {"bins": n} for name, n in bins.items()}}
    model = partonic.fit(Generated("nlo", 2e5, seed=1), analysis)
    evaluation = partonic.evaluate(Generated("nlo", 1e5, seed=2), model)
    assert evaluation.closure("correction", "x1").rms < x1
    assert evaluation.closure("correction", "z").rms < z
    # Resolutions stay sane all over the training range, where few pairs have an extreme pT.
    lower, upper = np.transpose([*model.estimator.state_.ranges.values()])
    probe = np.random.default_rng(0).uniform(lower, upper, (2000, 5))
    assert model.estimator.resolution(probe).max() < 0.5


def test_the_scale_spread_is_the_shift_of_a_refit():
    table = toy_pairs(30_000, 3)
    # The varied weights favour pairs whose truth lies high, the more so at large η.
    high = table["z"] / leading_order(table)["z"] - toy_factor(table)
    table["weight_scale_half"] = table["weight"] * 1.2 * (1 + 3 * high)
    table["weight_scale_double"] = table["weight"] * 0.8 * (1 - high)
    probe = toy_pairs(500, 4)
    central = flat(probe, partonic.fit(ak.Array(table), "rhic"))
    varied = partonic.fit(ak.Array(table | {"weight": table["weight_scale_half"]}), "rhic")
    shift = np.abs(flat(probe, varied)["z"] - central["z"])
    assert np.median(np.abs(central["z_scaleErr"] / shift - 1)) < 0.15
    assert "z_scaleErr" not in flat(probe, partonic.fit(ak.Array(toy_pairs(99, 3)), "rhic"))


@pytest.mark.parametrize(
    ("method", "points"),
    [("correction", None), ("linear-lo-inspired", "raw"), ("linear", "centres")],
)
def test_the_statistical_error_is_the_scatter_of_refits(method, points):
    models = [
        partonic.fit(ak.Array(toy_pairs(3000, seed)), "rhic", method=method, points=points)
        for seed in range(8)
    ]
    predictions = [flat(toy_pairs(500, 99), model)["x1"] for model in models]
    scatter = np.sqrt(np.var(predictions, axis=0, ddof=1).mean())
    stated = np.mean([model.summary()["statistical_error"]["x1"] for model in models])
    assert stated == pytest.approx(scatter, rel=0.35)


def test_a_second_observable_of_the_azimuth_is_refused_at_fixed_order():
    out_of_plane = {"expression": "hadron_pt * abs(sin(hadron_phi - photon_phi))", "range": [0, 9]}
    analysis = rhic(observables={"p_out": out_of_plane})
    with pytest.raises(partonic.InputError, match="p_out would resolve the singular region"):
        partonic.fit(Generated("nlo", 3000), analysis)
    assert partonic.fit(ak.Array(signed_toy_pairs(300, 1)), analysis).training.pairs == 600


def test_formulas_have_no_scale_spread_and_clipped_predictions_spoil_none():
    table = toy_pairs(2000, 5)
    table["z"] = np.maximum(table["z"] - 0.3, 1e-3) ** 3
    table["weight_scale_half"] = table["weight"] * (1 + table["z"])
    formulas, linear = (
        flat(table, partonic.fit(ak.Array(table), "rhic", method=name))
        for name in ("leading-order", "linear-observables")
    )
    assert not formulas["z_scaleErr"].any()
    assert linear["z"].min() < 1e-20
    assert np.isfinite(linear["z_scaleErr"]).all()
