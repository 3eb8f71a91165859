"""Grids and models of format 1 record their inputs without units, and must pool as they did."""

from pathlib import Path

import pytest

from partonic import InputError
from partonic.events.provenance import Provenance
from partonic.events.samples.pools import factors_of
from partonic.events.samples.refusals import check_samples
from partonic.read.formats import lhe

FIRST_FORMAT = {"rule": "", "scale": 1.0, "pool": "", "trials": False, "total": None}


def stored(*normalisations):
    inputs = [
        {"name": f"{i}", "entries": 5, "weight_branch": "w", "normalisation": FIRST_FORMAT | item}
        for i, item in enumerate(normalisations)
    ]
    return Provenance.model_validate({"created": "", "partonic": "", "inputs": inputs})


@pytest.mark.parametrize(
    ("kind", "in_pb"),
    [("LHE", True), ("BlackHat", True), ("given", True), ("NanoAOD", False), ("mean", False)],
)
def test_files_of_one_kind_are_averaged(kind, in_pb):
    provenance = stored({"kind": kind, "size": 10}, {"kind": kind, "size": 30})
    check_samples(provenance.inputs)
    assert provenance.in_pb == in_pb
    assert factors_of(provenance.inputs) == {0: 1 / 40, 1: 1 / 40}


def test_parts_add_unless_they_overlap():
    born, real, both = (
        {"kind": "BlackHat", "size": size, "pool": part, "trials": True}
        for part, size in (("B", 10), ("R", 20), ("BR", 5))
    )
    assert factors_of(stored(born, real).inputs) == {0: 1 / 10, 1: 1 / 20}
    with pytest.raises(InputError, match="overlap"):
        check_samples(stored(born, both).inputs)


def test_different_cross_sections_are_not_pooled():
    files = ({"kind": "LHE", "size": 10, "total": (value, 0.1)} for value in (5.0, 50.0))
    with pytest.raises(InputError, match="may not be runs of one process"):
        check_samples(stored(*files).inputs)


def test_a_text_file_keeps_the_identity_that_format_1_recorded():
    opened = lhe.open_file(
        str(Path(__file__).parents[1] / "cases/process_u.lhe"), (250.0, 250.0), True
    )
    assert opened.table.origin.uuid == "3b1da4398cf12e01593766c4cda4d545"
