import json
import pickle
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from builders import particle_list

import partonic
from partonic import InputError
from partonic.write.documents import _checksum

STORED = Path(__file__).parents[1] / "stored"
PREDICTED = json.loads((STORED / "predictions.json").read_text())


@pytest.mark.parametrize("method", ["correction", "leading-order", "azimuthal", "linear-physical"])
def test_a_saved_model_predicts_the_same(toy_file, tmp_path, method):
    model = partonic.fit(toy_file, "rhic", method=method)
    partonic.save_model(model, tmp_path / "model")
    loaded = partonic.load_model(tmp_path / "model")
    assert partonic.predict(toy_file, loaded).tolist() == partonic.predict(toy_file, model).tolist()
    assert (loaded.method, loaded.analysis) == (method, partonic.load_analysis("rhic"))
    assert [(origin.name, origin.entries) for origin in loaded.provenance.inputs] == [
        (str(toy_file), 5000)
    ]
    json.loads((tmp_path / "model").read_text(), parse_constant=pytest.fail)


def test_line_ends_and_indentation_do_not_matter(toy_model, tmp_path):
    text = json.dumps(json.loads(toy_model.read_text()), indent=4).replace("\n", "\r\n")
    (tmp_path / "model").write_bytes(text.encode("utf-8-sig"))
    state = partonic.load_model(tmp_path / "model").estimator.state_
    assert state == partonic.load_model(toy_model).estimator.state_


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: b"", "is damaged"),
        (lambda data: pickle.dumps({"a": 1}), "not a model file"),
        (lambda data: b"[" * 100_000, "not a model file"),
        (lambda data: b"1" * 100_000, "not a model file"),
        (lambda data: b"{}", "not a partonic model"),
        (lambda data: data.replace(b"500.0", b"200.0"), "checksum"),
        (lambda data: data.replace(b'"format_version": 3', b'"format_version": 99'), "Upgrade"),
    ],
)
def test_damaged_files_are_refused(toy_model, tmp_path, damage, message):
    (tmp_path / "bad").write_bytes(damage(toy_model.read_bytes()))
    with pytest.raises(InputError, match=f"bad: .*{message}"):
        partonic.load_model(tmp_path / "bad")


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["parameters"]["polynomials"].pop(),
        lambda model: model["parameters"]["polynomials"][2].update(coefficients=[np.nan]),
        lambda model: model["state"]["uncertainties"].pop("z"),
        lambda model: model["domain"]["neighbourhood"].update(radii=[1.0]),
        lambda model: model["domain"].update(level="nnlo"),
        lambda model: model["settings"].update(depth=3),
        lambda model: model.update(estimator="os.system"),
        lambda model: model["analysis"]["cuts"].update(a="open('x', 'w') > 0"),
    ],
)
def test_contents_are_checked_even_with_a_right_checksum(toy_model, tmp_path, change):
    document = json.loads(toy_model.read_text())
    del document["sha256"]
    change(document)
    (tmp_path / "bad").write_text(json.dumps(document | {"sha256": _checksum(document)}))
    with pytest.raises(InputError, match="the model is damaged"):
        partonic.load_model(tmp_path / "bad")


@pytest.mark.parametrize("name", PREDICTED)
def test_every_format_still_opens(name):
    """Each stored model gives what it gave when it was stored."""
    event = particle_list([[(8.5, 0.1, 0.0, 22), (4.0, -0.1, 3.0, 211), (1.5, 0.1, 2.9, 321)]])
    [[pair]] = partonic.predict(ak.Array(event), STORED / name).tolist()
    assert pair == pytest.approx(PREDICTED[name], rel=1e-9)


def test_applying_a_model_imports_nothing_that_only_training_needs():
    code = (
        "import sys, partonic; partonic.predict, partonic.load_model(sys.argv[1]); "
        "print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, STORED / "model_v2.json"])
    training = {"sklearn.neural_network", "sklearn.linear_model", "sklearn.metrics"}
    assert not {*printed.decode().split()} & {*training, "partonic.grid", "partonic.pipeline.fit"}


def test_format_2_still_gives_its_distance():
    events = particle_list(
        [[(8.5, 0.1, 0.0, 22), (4.0, -0.1, 3.0, 211), (4.5, 0.1, 2.9, 321)]] * 50
    )
    predicted = partonic.predict(ak.Array(events), STORED / "model_v2.json", allow_mismatch=True)
    distance = predicted.attrs["distance"]
    assert distance["shift"]["z"] == pytest.approx(0.4950653498)
    assert distance["farthest"] == pytest.approx({"n": -2.218348796, "cone": 0.418289376})
    assert distance["unexplained"] == pytest.approx(1.662203341)
