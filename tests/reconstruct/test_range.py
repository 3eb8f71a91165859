"""Where inRange is false, in Python and in ROOT."""

import awkward as ak
import numpy as np
import pytest
from builders import leading_order, toy_pairs
from native import needs, root_script

import partonic

LINE = {
    "beams": {"sqrt_s": 1},
    "observables": {"a": {"range": [-1, 1]}, "b": {"range": [-1, 1]}},
    "targets": {"t": {"range": [-3, 3]}},
}


def in_hole(table, photon=11.0, hadron=3.2):
    """A soft photon with a hard hadron. Each value alone is common."""
    return (table["photon_pt"] < photon) & (table["hadron_pt"] > hadron)


@pytest.fixture(scope="module")
def model():
    """The true z saturates, so that the fitted factor overshoots its limits."""
    table = toy_pairs(40_000, seed=1)
    table["z"] = leading_order(table)["z"] * (1 + 0.2 * np.clip(8 * table["hadron_eta"], -1, 1))
    kept = ak.Array(table)[~in_hole(table)]
    return partonic.fit(kept, "rhic", method=partonic.Correction(max_degree=1))


@pytest.fixture(scope="module")
def probes(model):
    """Pairs; which of them have their factor held; and which are far from any training pair."""
    table = toy_pairs(6000, seed=2)
    z = ak.flatten(partonic.predict(ak.Array(table), model).z).to_numpy()
    held = np.abs(z / leading_order(table)["z"] - 1) > 0.2 - 1e-9
    return table, held, in_hole(table, 6.5, 6.5)


def assert_flags(inside, probes):
    table, held, far = probes
    assert min((held & ~in_hole(table)).sum(), (far & ~held).sum()) > 100
    assert not inside[held | far].any()
    assert inside[~held & ~in_hole(table)].mean() > 0.99


def test_a_hole_and_a_held_factor_are_out_of_range(model, probes):
    table = ak.Array(probes[0])
    inside = ak.flatten(partonic.predict(table, model).inRange).to_numpy()
    assert_flags(inside, probes)
    assert model.estimator.in_range(partonic.select(table, "rhic")).tolist() == inside.tolist()


@needs("root")
def test_root_flags_the_same_pairs(model, probes, tmp_path):
    partonic.export_model(model, tmp_path / "model.h")
    pairs = partonic.select(ak.Array(probes[0]), "rhic")
    np.transpose([pairs[name] for name in model.analysis.observables]).tofile(tmp_path / "pairs")
    code = """
        std::FILE *in = std::fopen("pairs", "rb");
        for (std::array<double, 5> x; std::fread(&x, sizeof x, 1, in);)
          printf("%d", std::apply(partonic_model::predict, x).inRange);
    """
    printed = root_script(code, tmp_path, '#include "model.h"').stdout.split()[-1]
    inside = np.array(list(printed)) == "1"
    assert_flags(inside, probes)
    assert inside.tolist() == model.estimator.in_range(pairs).tolist()


@pytest.mark.parametrize("estimator", [partonic.Correction, partonic.Linear])
def test_a_prediction_at_its_targets_limit_is_out_of_range(estimator):
    analysis = LINE | {"targets": {"t": {"range": [0, 1], "limits": [0, 1]}}}
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    options = {"max_degree": 1} if estimator is partonic.Correction else {"basis": "observables"}
    fitted = estimator(analysis, **options).fit(X, np.clip(0.5 + 2 * X[:, :1], 1e-3, 1))
    at_limit = fitted.predict(X)[:, 0] == 1
    assert at_limit.sum() > 50
    assert not fitted.in_range(X)[at_limit].any()
    assert fitted.in_range(X)[np.abs(X[:, 0]) < 0.5].all()


def test_an_exact_formula_is_not_a_held_factor():
    table = toy_pairs(500, seed=1)
    pairs = partonic.select(ak.Array(table | leading_order(table)), "rhic")
    assert partonic.Correction("rhic").fit(pairs, pairs).in_range(pairs).all()
