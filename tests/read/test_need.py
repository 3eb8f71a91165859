"""Variables that a command asks for beside the analysis are read and checked as observables are."""

from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from builders import rhic, rows, write_tree

import partonic
from partonic import InputError, Runner
from partonic.pipeline.select import selected
from partonic.read.inputs import open_sources
from partonic.read.need import STORED_WEIGHT, Need

CASES = Path(__file__).parents[1] / "cases"


def values_of(name, inputs, config):
    analysis = partonic.load_analysis(config)
    sources = open_sources(inputs, analysis, Need.WEIGHTS.with_variables([name]))
    chunks = [pairs for *_, pairs in selected(sources, analysis, Runner(1))]
    assert list(chunks[0].observables) == list(analysis.observables)
    return np.concatenate([pairs.variables[name] for pairs in chunks]).tolist()


@pytest.mark.parametrize(("bad", "cause"), [(np.nan, "not finite"), (-999.0, "placeholder")])
def test_an_invalid_value_is_refused_or_skipped(bad, cause):
    events = ak.Array(rows(3, score=[1.0, bad, 3.0]))
    with pytest.raises(InputError, match=f"'score'.* in entry 1, .*{cause}"):
        values_of("score", events, "rhic")
    assert values_of("score", events, rhic(input={"invalid": "skip"})) == [1, 3]


def test_a_branch_left_in_mev_is_refused():
    table = rows(3, met=[2e3, 3e3, 4e3])
    table |= {name: 1e3 * np.array(table[name]) for name in table if name.endswith("_pt")}
    with pytest.raises(InputError, match="'met' is far larger"):
        values_of("met", ak.Array(table), rhic(input={"units": "MeV"}))


def test_a_sum_must_be_infrared_safe_and_have_its_particles():
    config = {"extends": "isolated-photon", "sums": {"squares": {"of": "particle_pt ** 2"}}}
    config["objects"] = {"photon": {"isolation": {"kind": "frixione"}}}
    assert values_of("photon_phi", CASES / "nlo_partons.root", config)
    with pytest.raises(InputError, match="the sum squares is not infrared safe"):
        values_of("squares", CASES / "nlo_partons.root", config)
    with pytest.raises(InputError, match="the sum 'squares' needs the event's particles"):
        values_of("squares", ak.Array(rows(3)), rhic(sums=config["sums"]))


def test_a_sample_of_a_data_set_may_map_it(tmp_path):
    write_tree(tmp_path / "a.root", rows(2, stored=[4.0, 5.0]))
    (tmp_path / "set.toml").write_text('[[samples]]\nfiles = "a.root"\nbranches.score = "stored"')
    assert values_of("score", tmp_path / "set.toml", "rhic") == [4, 5]
    with pytest.raises(InputError, match="'score' is not a name that this analysis reads"):
        values_of("stored", tmp_path / "set.toml", "rhic")


def test_a_weight_as_stored_is_not_checked():
    events = ak.Array(rows(2, weight=[2.0, np.inf]))
    (source,) = open_sources(events, partonic.load_analysis("rhic"), Need.STORED_WEIGHT)
    assert source.read(0, 2).columns[STORED_WEIGHT].tolist() == [2, np.inf]
