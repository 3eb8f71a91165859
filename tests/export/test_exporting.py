"""What an exported file says of itself, and what cannot be exported."""

import json
import sys

import awkward as ak
import numpy as np
import onnx
import onnxruntime
import pytest
from builders import toy_pairs, write_tree
from native import needs, run
from sklearn.linear_model import LinearRegression

import partonic
from partonic import InputError

LABELS = ['*/ #error "a" /*', "two\n#error lines\r", "ends in \\", "??/", "η 🙂 \x017 $name {0}"]
OBSERVABLES = ["double", "NULL", "errno", "input", "x0"]
TARGETS = ["template", "inRange", "EOF"]


def odd_model(path, factor):
    rng = np.random.default_rng(0)
    table = {name: rng.uniform(1, 2, 50) for name in (*OBSERVABLES, *TARGETS)}
    analysis = {
        "beams": {"sqrt_s": 100},
        "observables": {
            name: {"range": [1, 2], "label": label, "unit": label}
            for name, label in zip(OBSERVABLES, LABELS, strict=True)
        },
        "targets": {
            name: {"range": [1, 2], "formulas": {LABELS[0]: f"{factor + index} * double / NULL"}}
            for index, name in enumerate(TARGETS)
        },
    }
    return partonic.fit(write_tree(path, table), analysis, method=LABELS[0])


@needs("c++")
def test_names_stay_text_and_models_of_one_name_stay_apart(tmp_path):
    data = tmp_path / 'a "\n#error é\\.root'
    for folder, factor in (("a", 10), ("b", 20)):
        partonic.export_model(odd_model(data, factor), tmp_path / folder / "2 für-class.h")
    (tmp_path / "other.cpp").write_text("""
        #include "b/2 für-class.h"
        double other() { return partonic_2_f_r_class::predict(3, 2, 1, 1, 1).value[0]; }
    """)
    (tmp_path / "main.cpp").write_text("""
        #include <cerrno>
        #include <cstdio>
        #include "b/2 für-class.h"
        #include "a/2 für-class.h"
        using A = PARTONIC_LAST_MODEL;
        #include "b/2 für-class.h"
        using B = PARTONIC_LAST_MODEL;
        double other();
        int main() {
          std::FILE *file = std::fopen("texts", "wb");
          for (auto texts : {A::observable_names, A::observable_labels, A::observable_units})
            for (auto text : texts) std::fprintf(file, "%s|", text);
          std::fprintf(file, "%s|%s", A::method, A::trained_on);
          static_assert(A::target("EOF") == 2 && A::object_variable_names.empty());
          const auto undefined = A::predict(3, 0, 1, 1, 1);
          std::printf("%g %g %g %d", A::predict(3, 2, 1, 1, 1).value[A::target("inRange")],
              B::predict(3, 2, 1, 1, 1).value[1], other(), std::isnan(undefined.value[0]));
          try { A::target("absent"); } catch (const std::invalid_argument &) { return 0; }
          return 1;
        }
    """)
    command = "c++ -std=c++17 -Wall main.cpp other.cpp -o main"
    built = run(*command.split(), folder=tmp_path)
    assert (built.returncode, built.stderr) == (0, "")
    result = run(tmp_path / "main", folder=tmp_path)
    assert (result.returncode, result.stdout) == (0, "16.5 31.5 30 1")
    texts = (tmp_path / "texts").read_bytes().decode().split("|")
    assert texts == [*OBSERVABLES, *LABELS, *LABELS, LABELS[0], str(data)]


def test_onnx_names_its_columns(tmp_path):
    path = partonic.export_model(odd_model(tmp_path / "a.root", 10), tmp_path / "model.ONNX")
    [entry] = onnx.load(path, format="protobuf").metadata_props
    facts = json.loads(entry.value)
    assert (facts["observable_names"], facts["target_names"]) == (OBSERVABLES, TARGETS)
    assert facts["observable_labels"] == LABELS


def test_an_infinite_formula_is_not_clipped_to_a_limit(toy_model, tmp_path):
    X = np.array([[0.0, 3, 0, 0, -0.9], [8, 3, 800, 0, -0.9]])
    session = onnxruntime.InferenceSession(partonic.export_model(toy_model, tmp_path / "m.onnx"))
    assert np.isnan(session.run(["value"], {"observables": X})).all()
    for row in X:
        with pytest.raises(InputError, match="not finite"):
            partonic.load_model(toy_model).estimator.predict([row])


def test_a_kernel_that_cancels_is_reported(tmp_path, caplog):
    model = partonic.fit(ak.Array(toy_pairs(60, seed=1)), "rhic", method="kernel")
    fitted = model.estimator.parameters_
    fitted["z"] = fitted["z"].model_copy(update={"weights": 0 * fitted["z"].weights + 1e9})
    partonic.export_model(model, tmp_path / "model.h")
    assert "weights of z cancel so far that rounding moves it by up to 1e-05" in caplog.text


def test_refusals_leave_no_file(toy_file, toy_model, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"model\.txt: names no format.*\.h.*\.onnx"):
        partonic.export_model(toy_model, tmp_path / "model.txt")
    plugged = partonic.fit(toy_file, "rhic", method=LinearRegression())
    with pytest.raises(InputError, match="LinearRegression cannot be exported"):
        partonic.export_model(plugged, tmp_path / "model.h")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r'pip install "\.\[onnx\]"'):
        partonic.export_model(toy_model, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_only_force_replaces_a_file_and_never_the_model(toy_model, tmp_path):
    model = tmp_path / "model.h"
    model.write_bytes(toy_model.read_bytes())
    with pytest.raises(InputError, match="is an input"):
        partonic.export_model(model, model, force=True)
    with pytest.raises(InputError, match="--force"):
        partonic.export_model(toy_model, model)
    assert (
        "struct partonic_model" in partonic.export_model(toy_model, model, force=True).read_text()
    )
