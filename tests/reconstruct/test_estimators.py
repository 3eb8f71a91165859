import math
import pickle

import awkward as ak
import numpy as np
import pytest
from builders import (
    leading_order,
    rhic,
    rows,
    signed_toy_pairs,
    toy_factor,
    toy_noise,
    toy_pairs,
)
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score

import partonic
from partonic import Correction, Formulas, InputError
from partonic.reconstruct import sampling

SMOOTH = rhic(observables={"cos_dphi": {"singular_below": False}})


def pairs_of(table):
    return partonic.select(ak.Array(table), "rhic")


def trained(table, estimator=None):
    pairs = pairs_of(table)
    return (estimator or Correction("rhic")).fit(pairs, pairs, pairs.weight, pairs.event)


def baseline(table):
    return np.array(list(leading_order(table).values())).T


@pytest.fixture(scope="module")
def probe():
    return pairs_of(toy_pairs(2000, seed=99))


def test_formulas_have_their_closed_forms():
    X = [[10.0, 4.0, 0.2, -0.1, -0.8]]
    forward, backward = (math.exp(-0.1), math.exp(0.2)), (math.exp(0.1), math.exp(-0.2))
    for name, c in (("leading-order", -1.0), ("azimuthal", -0.8)):
        expected = [(a - c * b) * 10 / 500 for a, b in (forward, backward)] + [-c * 0.4]
        estimator = trained(toy_pairs(50, 1), Formulas("rhic", name))
        np.testing.assert_allclose(estimator.predict(X), [expected])


def test_on_leading_order_events_the_default_is_exact(probe):
    table = toy_pairs(500, 1)
    table |= leading_order(table) | {"hadron_phi": table["photon_phi"] + np.pi}
    estimator = trained(table)
    np.testing.assert_allclose(estimator.predict(probe), baseline(probe), rtol=1e-12)
    assert estimator.resolution(probe).max() < 1e-12


@pytest.mark.parametrize("make", [toy_pairs, signed_toy_pairs])
def test_the_default_finds_the_mean_of_the_truth(probe, make):
    factor = trained(make(40_000, 2)).predict(probe) / baseline(probe)
    error = factor - toy_factor(probe)[:, np.newaxis]
    # Absolute weights would be off by 0.034 on the signed sample.
    assert np.sqrt(np.mean(error**2)) < 0.002


def test_the_default_solves_the_signed_normal_equations():
    table = signed_toy_pairs(5000, 3)
    pairs, estimator = pairs_of(table), trained(table, Correction(SMOOTH, max_degree=1))
    columns = [np.log(pairs.photon_pt), np.log(pairs.hadron_pt), pairs.photon_eta, pairs.hadron_eta]
    design = np.array([np.ones(len(pairs)), *columns, pairs.cos_dphi]).T
    formula = leading_order(table)["z"]
    weighted = design.T * table["weight"] * formula
    solution = np.linalg.solve(weighted @ design, weighted @ (table["z"] / formula))
    np.testing.assert_allclose(estimator.predict(pairs)[:, 2], formula * (design @ solution))


def test_the_resolution_follows_the_spread(probe):
    resolution = trained(toy_pairs(40_000, 4)).resolution(probe)
    ratio = resolution / (baseline(probe) * toy_noise(probe)[:, np.newaxis])
    assert np.sqrt(np.mean((ratio - 1) ** 2)) < 0.03


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_the_scale_of_the_weights_does_not_matter(probe, scale):
    table = signed_toy_pairs(3000, 5)
    first, second = trained(table), trained(table | {"weight": table["weight"] * scale})
    np.testing.assert_allclose(first.predict(probe), second.predict(probe), rtol=1e-9)
    np.testing.assert_allclose(first.resolution(probe), second.resolution(probe), rtol=1e-6)


@pytest.mark.parametrize("n", [5, 30, 150])
def test_small_samples_are_not_overfitted(probe, n):
    factor = trained(toy_pairs(n, 6)).predict(probe) / baseline(probe)
    assert np.sqrt(np.mean((factor - toy_factor(probe)[:, np.newaxis]) ** 2)) < 0.15


def test_a_region_of_negative_weight_does_not_derail_the_fit(probe):
    """Like a plus-distribution: the weight near cos Δφ = −1 is negative."""
    table = toy_pairs(40_000, 7)
    table["weight"][np.cos(table["hadron_phi"] - table["photon_phi"]) < -0.99] *= -2
    factor = trained(table).predict(probe) / baseline(probe)
    assert np.sqrt(np.mean((factor - toy_factor(probe)[:, np.newaxis]) ** 2)) < 0.015


def test_a_negative_mean_square_is_flagged(caplog):
    estimator = trained(rows(2, z=[0.5, 0.9], weight=[2, -1]), Formulas())
    resolution = estimator.resolution(pairs_of(rows(1)))[0]
    assert np.isnan(resolution).tolist() == [True, True, True]
    assert "resolution of z is undefined" in caplog.text


def test_a_mean_square_lost_in_noise_is_flagged(probe):
    table = toy_pairs(20_000, 10)
    table["weight"] = np.where(np.arange(20_000) % 100 < 49, -1.0, 1.0)
    table["event"] = np.arange(20_000)
    assert np.isnan(trained(table).resolution(probe)).all()


def test_weights_must_have_a_positive_sum():
    with pytest.raises(InputError, match="sum to -1"):
        trained(rows(2, weight=[1, -2]))


def test_outside_its_range_the_default_is_flagged_and_physical():
    estimator = trained(toy_pairs(5000, 8))
    X = [[8, 4, 0, 0, -0.9], [8, 90, 0, 0, -0.9], [240, 4, 3, 3, -0.9], [8, 4, 0, 0, 1]]
    assert estimator.in_range(X).tolist() == [True, False, False, False]
    prediction = estimator.predict(X)
    assert (prediction > 0).all()
    assert prediction[:, :2].max() == 1
    assert prediction[1, 2] == pytest.approx(90 / 8 * 0.89, rel=0.05)


def test_a_target_without_a_formula_is_fitted_directly():
    analysis = rhic(targets={"tilt": {"range": [-9, 9]}})
    table = toy_pairs(2000, 9)
    table["tilt"] = 3 * table["photon_eta"] * table["hadron_eta"] - 2
    model = partonic.fit(ak.Array(table), analysis)
    np.testing.assert_allclose(
        ak.flatten(partonic.predict(ak.Array(table), model).tilt), table["tilt"]
    )


def test_the_scikit_learn_interface(probe):
    X = np.array([probe[name] for name in partonic.load_analysis("rhic").observables]).T
    y = np.array([probe.x1, probe.x2, probe.z]).T
    with pytest.raises(NotFittedError):
        Correction("rhic").predict(X)
    estimator = clone(Correction("rhic", max_degree=2)).fit(X, y)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(estimator)).predict(X), estimator.predict(X)
    )
    scores = [
        cross_val_score(model, X, y, groups=np.asarray(probe.event), cv=GroupKFold(3)).mean()
        for model in (Formulas(), Correction("rhic"))
    ]
    assert scores[0] < scores[1] < 1
    with pytest.raises(InputError, match="expected the columns photon_pt"):
        estimator.predict(X[:, :4])


def test_the_sample_is_bounded_and_keeps_events_whole(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_PAIRS", 100)
    X = np.random.default_rng(0).random((3000, 2))
    keys = sampling.event_keys(X, X, np.arange(3000) // 3)
    sample = sampling.Reservoir((sampling.Batch(keys, X, X, np.ones(3000)),)).batch()
    assert np.unique(sample.keys, return_counts=True)[1].tolist() == [3] * 33
    assert sampling.is_held_out(keys, 0.2).mean() == pytest.approx(0.2, abs=0.04)
