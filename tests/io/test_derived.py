"""Expressions under [input.branches], against files that store the results."""

import awkward as ak
import numpy as np
import pytest
from builders import particle_list, random_events, rhic, rows, toy_pairs, write_tree
from event_files import born, lhe_event, lhe_text, save, write_trees

import partonic
from partonic import InputError, Runner


def mapped(**branches):
    return rhic(input={"branches": branches})


def assert_same(first, second):
    assert len(first) == len(second) > 0
    for name in second.fields:
        np.testing.assert_allclose(first[name], second[name], rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("chunk_size", [None, 7])
def test_products_angles_members_and_vectors(tmp_path, chunk_size):
    table, rng = toy_pairs(60, 1), np.random.default_rng(0)
    factor, angle = rng.uniform(0.5, 2, 60), rng.uniform(-3, 3, 60)
    parton_pt = table["hadron_pt"] / table["z"]
    own = {name: table[name] for name in ("hadron_pt", "hadron_eta", "hadron_phi")} | {
        "trig_pt": table["photon_pt"],
        "trig_phi": table["photon_phi"],
        "trig_the": 2 * np.arctan(np.exp(-table["photon_eta"])),
        "gen.w": table["weight"] / factor,
        "pileup": factor,
        "x": np.column_stack([table["x1"], table["x2"]]).tolist(),
        "q_px": parton_pt * np.cos(angle),
        "q_py": parton_pt * np.sin(angle),
        "q_pz": angle,
        "number": (2**60 + np.arange(60))[:, np.newaxis].tolist(),
    }
    path, runner = write_tree(tmp_path / "in.root", own), Runner(chunk_size=chunk_size)
    shared = {"photon": "trig", "photon_eta": "-log(tan(trig_the/2))", "weight": "gen.w*pileup"}
    for parton in ("q", "q.Pt()", "hypot(q.px, q_py)"):
        config = mapped(**shared, x1="x[0]", x2="x[-1]", parton_pt=parton, event="number[0]")
        found = partonic.select(path, config, runner=runner)
        assert_same(found, partonic.select(ak.Array(table), "rhic"))


def test_lists_are_computed_member_by_member_and_keep_their_status():
    plain = particle_list(random_events(200, 1))
    own = {name.replace("Particle", "mc"): values for name, values in plain.items()}
    own["mc_status"] = ak.where(own["mc_pt"] > 9, 2, 1)
    reference = partonic.select(ak.Array(own), mapped(Particle="mc"))
    own |= {"scale": np.full(200, 4.0), "mc_pt": own["mc_pt"] / 4}
    found = partonic.select(ak.Array(own), mapped(Particle="mc", Particle_pt="scale * mc_pt"))
    assert_same(found, reference)
    assert len(found) < len(partonic.select(ak.Array(plain), "rhic"))


def test_a_condition_is_a_flag_and_one_list_gives_no_particle_twice():
    events = {"p_pt": [[8.0, 7.0]], "p_eta": [[0.0, 0.0]], "p_phi": [[0.0, 3.0]]}
    branches = {"photon": "p", "hadron": "p", "hadron_pdgId": False, "hadron_pt": "p_pt * 1"}
    branches["photon_isolated"] = "p_cone < 0.1 * p_pt"
    config = {"extends": "rhic", "input": {"branches": branches}, "cuts": {"away_side": False}}
    found = partonic.select(ak.Array(events | {"p_cone": [[0.9, 0.6]]}), config)
    assert (found.photon_pt.tolist(), found.hadron_pt.tolist()) == ([7], [8])


def test_a_product_is_normalised_as_its_generator_weight_is(tmp_path):
    events = rows(2, genWeight=[2.0, 3.0], pileup=[0.5, 2.0], Generator_x1=0.1)
    events.pop("weight", None)
    path = write_trees(tmp_path / "nano.root", Events=events, Runs={"genEventSumw": [10.0]})
    assert partonic.select(path, mapped(weight="pileup * genWeight")).weight.tolist() == (
        pytest.approx([0.1, 0.6])
    )
    text = save(tmp_path / "a.lhe", lhe_text([lhe_event(6.0, born(8.0))] * 3, 6.0))
    config = {"extends": "isolated-photon", "input": {"branches": {"weight": "weight * 0.5"}}}
    assert partonic.select(text, config).weight.tolist() == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a * pilup", "there is no branch 'pilup'. Did you mean 'pileup'"),
        ("1002", "has no branch '1002'"),
        ("2 * 3", "it uses no branch"),
        ("7 * a", "7 is both a number and a branch"),
        ("a *", "cannot read 'a \\*'"),
        ("one * two", "differ in length"),
        ("a * name", "needs numbers"),
        ("__import__('os').getcwd()", "is not a number, a name, an operator or a function"),
        ("a * pileup", "give branches.weight_scale_half the same factors"),
    ],
)
def test_faults_are_named(text, message):
    table = rows(1, a=1.0, pileup=1.0) | {"one": [[1.0]], "two": [[1.0, 2.0]], "name": ["x"]}
    table |= {"7": [1.0]} | ({"weight_scale_half": [1.0]} if "factors" in message else {})
    with pytest.raises(InputError, match=message):
        partonic.select(ak.Array(table), mapped(weight=text))


def test_theta_is_not_taken_for_eta():
    with pytest.raises(InputError, match=r'photon_eta = "-log\(tan\(the / 2\)\)"'):
        partonic.load_analysis(mapped(photon_theta="the"))
