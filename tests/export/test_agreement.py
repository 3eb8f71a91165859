"""Exported models against Python, inside and outside the training range."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import awkward as ak
import numpy as np
import onnx
import onnxruntime
import pytest
from builders import leading_order, toy_pairs
from native import needs, run

import partonic
from partonic.analysis.expressions import FUNCTIONS, parse
from partonic.reconstruct.bases import BASES

TOLERANCE = 1e-10
STORED = Path(__file__).parents[1] / "stored"
ON_BASES = [f"{kind}-{basis}" for kind in ("linear", "kernel") for basis in BASES]
NAMES = ["default", "singular", "network", "azimuthal", "mlp", "grid", "constant", *ON_BASES]
NAMES += ["functions", "sides", "variations"]

ARGUMENTS = {"n": "a", "nn": "a, b", "cnn": "a > b, a, b"}
EXPRESSIONS = [
    *(f"{name}({ARGUMENTS[item.takes]})" for name, item in FUNCTIONS.items()),
    *(f"where(log(a) {sign} log(b), 1, 2)" for sign in ("<", "<=", ">", ">=", "==", "!=")),
    *(f"{name}({both})" for name in ("min", "max") for both in ("log(a), b", "b, log(a)")),
    "where(a > 0 and log(a) < 1, a, b)",
    "where(not b or sqrt(a) > 1, a, b)",
    "+a - -b * a / b + abs(a)^b",
    "atan(a / b)",
    "3",
]
SPECIAL = [-40.0, -7.0, -1.0, -0.3, -1e-9, -0.0, 0.0, 1e-4, 0.3, 1.0, 2.0, np.pi, 40.0]


def network():
    """The truth has a kink, which no polynomial follows, and swaps x1 and x2 with the beams."""
    analysis = partonic.load_analysis("rhic-event")
    rng = np.random.default_rng(0)
    table = {
        name: rng.uniform(*analysis.axes[name].edges[[0, -1]], 2500)
        for name in analysis.observables
    }
    kink = 1 + np.abs(table["jet02_eta"] + table["jet04_eta"])
    tilts = {"x1": 0.1, "x2": -0.1, "z": 0}
    truth = {
        name: value * (kink + tilts[name] * table["jet10_eta"] + rng.normal(0, 0.02, 2500))
        for name, value in leading_order(table).items()
    }
    fitted = partonic.Correction(analysis).fit(ak.Array(table), ak.Array(truth))
    assert fitted.parameters_.network
    assert fitted.parameters_.mirror
    return fitted


def functions():
    """A target per expression. The observable k picks one, so that only its NaN can show."""
    analysis = {
        "beams": {"sqrt_s": 1},
        "observables": {name: {"range": [-1, 1]} for name in "kab"},
        "targets": {
            f"t{k}": {"range": [0, 1], "formulas": {"all": f"where(k == {k}, {text}, 0)"}}
            for k, text in enumerate(EXPRESSIONS)
        },
    }
    rng = np.random.default_rng(0)
    X, y = rng.uniform(-1, 1, (100, 3)), rng.normal(size=(100, len(EXPRESSIONS)))
    return partonic.Formulas(analysis, "all").fit(X, y)


def constant():
    """One observable, which is singular, so that the blind polynomial is a constant."""
    analysis = {
        "beams": {"sqrt_s": 1},
        "observables": {"a": {"range": [0, 1], "singular_below": 0.5}},
        "targets": {"t": {"range": [0, 1]}},
    }
    X = np.repeat(np.random.default_rng(0).random((3000, 1)), 2, axis=0)
    fitted = partonic.Correction(analysis).fit(X, X, np.tile([3, -1], 3000), np.arange(6000) // 2)
    assert fitted.parameters_.blind
    return fitted


@pytest.fixture(scope="module")
def models(toy_model, tmp_path_factory):
    table, default = ak.Array(toy_pairs(80, seed=1)), partonic.load_model(toy_model)
    grid = tmp_path_factory.mktemp("grid") / "grid.root"
    partonic.fill_grid(table, "rhic", grid)
    found = {name: partonic.fit(table, "rhic", method=name) for name in ("azimuthal", *ON_BASES)}
    found |= {
        "default": default,
        "singular": partonic.load_model(STORED / "model_v1_nlo.json"),
        "sides": partonic.load_model(STORED / "model_v1_sides.json"),
        "variations": partonic.load_model(STORED / "model_v3.json"),
        "mlp": partonic.fit(table, "rhic", method=partonic.MLP(layers=(50, 47))),
        "grid": partonic.fit(grid, "rhic", method="linear"),
        "network": replace(default, estimator=network()),
        "functions": replace(default, estimator=functions()),
        "constant": replace(default, estimator=constant()),
    }
    assert found["singular"].estimator.parameters_.blind
    assert found["singular"].estimator.state_.variations
    assert found["variations"].estimator.state_.absolute_shifts
    assert found["sides"].estimator.state_.has_sides
    return found


def probes(name, estimator):
    """Points inside, on the edges of and far outside the training range; and invalid ones."""
    if name == "functions":
        X = np.array(list(product(range(len(EXPRESSIONS)), SPECIAL, SPECIAL)))
        a, b = X[X[:, 0] == 0, 1:].T
        finite = np.isfinite([parse(text, {})({"a": a, "b": b}, len(a)) for text in EXPRESSIONS])
        return X[finite.ravel()], X[~finite.ravel()]
    rng = np.random.default_rng(1)
    lower, upper = np.transpose(list(estimator.state_.ranges.values()))
    shares = [rng.uniform(*ends, (200, len(lower))) for ends in ((0, 1), (-0.1, 1.1), (-2, 9))]
    floors = np.transpose(estimator.state_.resolved)[0]
    invalid = np.tile(lower, (3, 1))
    invalid[:, -1] = np.nan, np.inf, -np.inf
    return np.vstack([lower, upper, floors, lower + np.vstack(shares) * (upper - lower)]), invalid


def assert_agrees(name, estimator, found):
    """`found` holds the outputs for the probes and then for the invalid points."""
    X, invalid = probes(name, estimator)
    expected = {"value": estimator.predict(X), "err": estimator.resolution(X)}
    expected |= {f"{group}Err": errors for group, errors in estimator.variation_errors(X).items()}
    assert list(found) == [*expected, "inRange"]
    # Kernels with huge weights of both signs round by more than the tolerance, in Python too.
    sums = (
        [np.abs(item.weights).sum() for item in estimator.parameters_.values()]
        if "kernel" in name
        else [0]
    )
    absolute = max(np.finfo(float).eps * max(sums), 1e-12)
    for field, values in expected.items():
        np.testing.assert_allclose(found[field][: len(X)], values, TOLERANCE, absolute)
        assert np.isnan(found[field][len(X) :]).all()
    inside = estimator.in_range(X)
    assert 0 < inside.sum() < len(X)
    assert found["inRange"].tolist() == [*inside, *[False] * len(invalid)]


PROGRAM = """
#include <cstdio>
#include <cstdlib>
#include <tuple>

template <class Model> void evaluate(const char *from, const char *to) {
  std::FILE *in = std::fopen(from, "rb"), *out = std::fopen(to, "wb");
  for (std::array<double, Model::observable_names.size()> x; std::fread(&x, sizeof x, 1, in);) {
    const auto pair = std::apply(Model::predict, x);
    const double inside = pair.inRange;
    std::fwrite(pair.value, sizeof pair.value, 1, out);
    std::fwrite(pair.err, sizeof pair.err, 1, out);
    for (const char *name : Model::variation_names)
      std::fwrite(pair.variationErr[Model::variation(name)].data(), sizeof pair.err, 1, out);
    if constexpr (Model::has_scaleErr) {
      const auto &scale = pair.variationErr[Model::variation("scale")];
      if (std::memcmp(pair.scaleErr, scale.data(), sizeof pair.scaleErr)) std::abort();
    }
    std::fwrite(&inside, sizeof inside, 1, out);
  }
  std::fclose(out);
}
"""


@pytest.fixture(scope="module")
def compiled(models, tmp_path_factory):
    """The folder in which one program, with every header, has left its results."""
    folder = tmp_path_factory.mktemp("headers")
    for name, model in models.items():
        partonic.export_model(model, folder / f"{name}.h")
        np.vstack(probes(name, model.estimator)).tofile(folder / f"{name}.in")
    includes = "".join(f'#include "{name}.h"\n' for name in models)
    calls = (f'evaluate<partonic_{n.replace("-", "_")}>("{n}.in", "{n}.out");' for n in models)
    (folder / "main.cpp").write_text(f"{includes}{PROGRAM}int main() {{ {' '.join(calls)} }}\n")
    flags = "-std=c++17 -O1 -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -pedantic"
    result = run("c++", *flags.split(), "main.cpp", "-o", "main", folder=folder)
    assert (result.returncode, result.stderr[:3000]) == (0, "")
    assert run(folder / "main", folder=folder).returncode == 0
    return folder


@needs("c++")
@pytest.mark.parametrize("name", NAMES)
def test_the_header(name, models, compiled):
    estimator = models[name].estimator
    fields = ["value", "err", *(f"{group.name}Err" for group in estimator.state_.variations)]
    width = len(fields) * len(estimator.analysis_.targets) + 1
    rows = np.fromfile(compiled / f"{name}.out").reshape(-1, width)
    found = dict(zip(fields, np.hsplit(rows[:, :-1], len(fields)), strict=True))
    assert_agrees(name, estimator, found | {"inRange": rows[:, -1] == 1})


@pytest.mark.parametrize("name", NAMES)
def test_onnx(name, models, tmp_path):
    estimator = models[name].estimator
    path = partonic.export_model(models[name], tmp_path / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    X, fields = np.vstack(probes(name, estimator)), [item.name for item in session.get_outputs()]
    found = dict(zip(fields, session.run(None, {"observables": X}), strict=True))
    assert_agrees(name, estimator, found)
    assert [len(empty) for empty in session.run(None, {"observables": X[:0]})] == [0] * len(fields)
