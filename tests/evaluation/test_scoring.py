import awkward as ak
import numpy as np
import pytest
from builders import leading_order, rhic, rows, signed_toy_pairs, toy_pairs

import partonic
from partonic import InputError


def test_scores_agree_with_direct_sums(toy_model):
    table = signed_toy_pairs(1000, 11)
    evaluation = partonic.evaluate(ak.Array(table), toy_model)
    predicted = ak.flatten(partonic.predict(ak.Array(table), toy_model))
    assert (evaluation.sample, evaluation.pairs) == ("independent", 2000)
    assert evaluation.methods == ["leading-order", "toy_model"]

    def mean(values, where=slice(None)):
        return np.average(values[where], weights=table["weight"][where])

    formula = leading_order(table)["z"] - table["z"]
    assert evaluation.score("leading-order", "z").rms == pytest.approx(np.sqrt(mean(formula**2)))
    residual, score = np.asarray(predicted.z) - table["z"], evaluation.score("toy_model", "z")
    assert score.bias == pytest.approx(mean(residual))
    assert score.rms == pytest.approx(np.sqrt(mean(residual**2)))
    pulls = residual / np.asarray(predicted.z_err)
    assert score.pull_width == pytest.approx(np.sqrt(mean(pulls**2)))
    by_event = (table["weight"] * (residual - score.bias)).reshape(-1, 2).sum(axis=1)
    assert score.bias_error == pytest.approx(np.linalg.norm(by_event) / table["weight"].sum())

    for against, values in (("true", table["z"]), ("reconstructed", np.asarray(predicted.z))):
        axis, profile = evaluation.profile("toy_model", "z", against)
        inside = (values >= axis.edges[5]) & (values < axis.edges[6])
        assert profile.bias[5] == pytest.approx(mean(residual, inside))
    response = evaluation.response("toy_model", "z")
    edges = response.axes.edges[0].ravel()
    expected, *_ = np.histogram2d(
        table["z"], np.asarray(predicted.z), edges, weights=table["weight"]
    )
    np.testing.assert_allclose(response.values(), expected, atol=1e-9)


def test_training_events_are_left_out_wherever_they_turn_up():
    array = ak.Array(signed_toy_pairs(2000, 12))
    model = partonic.fit(array, "rhic", holdout=0.25)
    evaluation = partonic.evaluate([array[3000:], array[:3000]], model)
    assert evaluation.sample == "held-out"
    assert evaluation.pairs == 4000 - model.training.pairs
    assert evaluation.pairs == pytest.approx(1000, rel=0.15)
    fresh = partonic.evaluate(ak.Array(toy_pairs(100, 13)), model)
    assert (fresh.sample, fresh.pairs) == ("independent", 100)


def test_scores_on_training_events_say_so(toy_file, toy_model, caplog):
    assert partonic.evaluate(toy_file, toy_model).summary()["sample"] == "training"
    assert "optimistic" in caplog.text


def test_a_negative_mean_square_has_no_root(toy_model):
    evaluation = partonic.evaluate(ak.Array(rows(2, z=[0.47, 0.9], weight=[2, -1])), toy_model)
    score = evaluation.score("leading-order", "z")
    assert score.mse == pytest.approx(2 * (4 / 8.5 - 0.47) ** 2 - (4 / 8.5 - 0.9) ** 2)
    assert np.isnan(score.rms)


def test_several_models(toy_file, toy_model):
    test = ak.Array(toy_pairs(200, 14))
    formulas = partonic.fit(toy_file, "rhic", method="azimuthal")
    evaluation = partonic.evaluate(test, [toy_model, formulas, toy_model])
    assert evaluation.methods == ["leading-order", "toy_model", "azimuthal", "toy_model (2)"]
    other = partonic.fit(toy_file, rhic(cuts={"hard": "hadron_pt > 3"}))
    with pytest.raises(InputError, match="differ in cuts"):
        partonic.evaluate(test, [toy_model, other])


def test_a_split_does_not_hold_under_other_cuts_or_truth(toy_file):
    model = partonic.fit(toy_file, "rhic", holdout=0.2)
    for change in ({"cuts": {"c": "hadron_pt > 3"}}, {"targets": {"z": {"truth": "z * 1.01"}}}):
        assert partonic.evaluate(toy_file, model, config=change).sample == "training"
    with pytest.raises(InputError, match="Did you mean 'correction'"):
        partonic.evaluate(toy_file, model).score("corection", "z")


@pytest.mark.parametrize("offset", [0.0, 0.004])
def test_closure_takes_out_the_noise(toy_file, offset):
    analysis = rhic(observables={name: {"bins": 2} for name in ("photon_pt", "hadron_pt")})
    table = toy_pairs(40_000, 15)
    # Each cell's mean has a noise of about 0.004.
    noise = np.random.default_rng(0).normal(0, 0.03, 40_000)
    table["z"] = np.abs(leading_order(table)["z"] + offset + noise)
    model = partonic.fit(toy_file, analysis, method="azimuthal")
    closure = partonic.evaluate(ak.Array(table), model).closure("leading-order", "z")
    assert closure.squared == pytest.approx(offset**2, abs=3 * closure.squared_error)
    assert closure.squared_error < 0.002**2
    assert closure.weight_share > 0.9


def test_models_with_different_observables_score_as_they_do_alone(toy_file, toy_model):
    test = ak.Array(toy_pairs(200, 16))
    wider = rhic(observables={"azimuth": {"expression": "photon_phi", "range": [-4, 4]}})
    model = partonic.fit(toy_file, wider)
    both, alone = (partonic.evaluate(test, models) for models in ([toy_model, model], model))
    assert both.score("correction", "z") == alone.score("correction", "z")
