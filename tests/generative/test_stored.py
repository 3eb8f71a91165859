"""Generative models' files. Those of every released format must keep giving the same draws."""

import json
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

import partonic
from partonic import InputError, errors
from partonic.write.documents import _checksum

STORED = Path(__file__).parents[1] / "stored"
DRAWS = json.loads((STORED / "draws.json").read_text())


@pytest.mark.parametrize("name", DRAWS)
def test_stored_models_draw_as_they_did(name):
    given, expected = DRAWS[name]["given"], DRAWS[name]["rows"]
    options = {"data": ak.Array(given)} if given else {"events": len(expected)}
    for found, row in zip(
        partonic.sample(STORED / name, **options, allow_failed=True).tolist(), expected, strict=True
    ):
        assert found == pytest.approx(row, rel=1e-3, abs=1e-2)


def member(document):
    return document["ensemble"]["members"][0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document: member(document)["network"]["shape"].update(width=9), "do not match"),
        (lambda document: member(document)["values"]["marginals"].pop(), "is damaged"),
        (lambda document: document.update(probes=[np.ones((4, 2)).tolist()]), "differently"),
        (lambda document: document.update(format_version=4), "Upgrade partonic"),
    ],
)
def test_contents_are_checked_even_with_a_right_checksum(change, message, tmp_path):
    document = json.loads((STORED / "generative_v1_subtraction.json").read_text())
    del document["sha256"]
    change(document)
    (tmp_path / "bad").write_text(json.dumps(document | {"sha256": _checksum(document)}))
    with pytest.raises(InputError, match=message):
        partonic.load_generative(tmp_path / "bad")


def test_the_two_kinds_of_model_are_told_apart():
    with pytest.raises(InputError, match="not a partonic generative file"):
        partonic.load_generative(STORED / "model_v1.json")
    with pytest.raises(InputError, match="not a partonic model file"):
        partonic.load_model(STORED / "generative_v1_subtraction.json")


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "\.\[generative]"'):
        partonic.learn_events("none.root", columns="x")


def test_a_mass_beyond_the_training_is_out_of_range_though_its_momenta_are_not():
    model = partonic.load_generative(STORED / "generative_v1_unfolding.json")
    apart, parallel = [1, 20, 5, 5, -10, 10, 5], [1, 20, 5, 5, 20, 5, 5]
    assert model.in_range(np.array([apart, parallel], float)).tolist() == [True, False]


def test_a_given_column_can_be_mapped_for_another_file():
    name = "generative_v1_unfolding.json"
    renamed = {"count" if key == "mn" else key: item for key, item in DRAWS[name]["given"].items()}
    config = {"input": {"branches": {"mn": "count"}}}
    found = partonic.sample(STORED / name, ak.Array(renamed), config=config, allow_failed=True)
    assert found.mn.tolist() == renamed["count"]
