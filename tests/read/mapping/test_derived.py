"""Expressions under [input.branches], against files that store the results."""

import awkward as ak
import numpy as np
import pytest
from builders import particle_list, random_events, rhic, rows, toy_pairs, write_tree
from event_files import assert_same_pairs, born, lhe_event, lhe_text, save, write_trees

import partonic
from partonic import InputError, Runner
from partonic.analysis.mapping import SCALE_WEIGHTS


def mapped(**branches):
    return rhic(input={"branches": branches})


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
        assert_same_pairs(found, partonic.select(ak.Array(table), "rhic"))


def test_lists_are_computed_member_by_member_and_keep_their_status():
    plain = particle_list(random_events(200, 1))
    own = {name.replace("Particle", "mc"): values for name, values in plain.items()}
    own["mc_status"] = ak.where(own["mc_pt"] > 9, 2, 1)
    reference = partonic.select(ak.Array(own), mapped(Particle="mc"))
    own |= {"scale": np.full(200, 4.0), "mc_pt": own["mc_pt"] / 4}
    own["ones"] = ak.ones_like(own["mc_pt"])
    config = mapped(Particle="mc", Particle_pt="ones * scale * mc_pt")
    found = partonic.select(ak.Array(own), config)
    assert_same_pairs(found, reference)
    assert len(found) < len(partonic.select(ak.Array(plain), "rhic"))


def test_a_condition_is_a_flag_and_one_list_gives_no_particle_twice():
    events = {"p_pt": [[8.0, 7.0]], "p_eta": [[0.0, 0.0]], "p_phi": [[0.0, 3.0]]}
    branches = {"photon": "p", "hadron": "p", "hadron_pdgId": False, "hadron_pt": "p_sf * p_pt"}
    branches["photon_isolated"] = "p_cone < 0.1 * p_pt"
    config = {"extends": "rhic", "input": {"branches": branches}, "cuts": {"away_side": False}}
    events = ak.Array(events | {"p_cone": [[0.9, 0.6]], "p_sf": [[1.0, 1.0]]})
    found = partonic.select(events, config)
    assert (found.photon_pt.tolist(), found.hadron_pt.tolist()) == ([7], [8])
    branches |= {f"photon_{field}": f"p_{field}[0]" for field in ("pt", "eta", "phi")}
    with pytest.raises(InputError, match="could pair with itself"):
        partonic.select(events, config)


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
        ("7 * a", "7 may be a branch or a number"),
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


@pytest.mark.parametrize("form", ["polar", "cartesian"])
def test_one_component_of_a_whole_object_can_be_replaced(form):
    table = toy_pairs(50, 2)
    pt, eta, phi = (table.pop(f"hadron_{field}") for field in ("pt", "eta", "phi"))
    px, py, pz = pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)
    stored = {"pi_pt": pt, "pi_eta": eta, "pi_phi": phi}
    events = ak.Array(table | ({"pi_px": px, "pi_py": py, "pi_pz": pz}, stored)[form == "polar"])
    for changes, (new_pt, new_eta) in (
        ({"hadron_pt": "pi.Pt() * 1.1"}, (1.1 * pt, eta)),
        ({"hadron_pz": "-pi.Pz()"}, (pt, -eta)),
    ):
        expected = table | {"hadron_pt": new_pt, "hadron_eta": new_eta, "hadron_phi": phi}
        found = partonic.select(events, mapped(hadron="pi", **changes))
        assert_same_pairs(found, partonic.select(ak.Array(expected), "rhic"))
    with pytest.raises(InputError, match="hadron_pz is computed, but would not be used"):
        partonic.select(
            events,
            mapped(hadron="pi", hadron_pt="pi.pt * 2", hadron_eta="pi.eta * 2", hadron_pz="-pi.pz"),
        )


@pytest.mark.parametrize("text", ["genWeight / abs(genWeight)", "where(genWeight > 0, 1, -1)"])
def test_the_sign_of_a_weight_is_not_normalised_as_the_weight(tmp_path, text):
    events = rows(2, genWeight=[200.0, -200.0], Generator_x1=0.1)
    events.pop("weight", None)
    path = write_trees(tmp_path / "nano.root", Events=events, Runs={"genEventSumw": [400.0]})
    with pytest.raises(InputError, match="no plain multiple of 'genWeight'"):
        partonic.select(path, mapped(weight=text))
    stored = rhic(input={"branches": {"weight": text}, "normalisation": "sum"})
    assert partonic.select(path, stored).weight.tolist() == [1, -1]


def test_members_of_fixed_arrays_sub_branches_and_numbered_branches():
    table = rows(2) | {"x": np.full((2, 2), 0.25), "Event/Event.W": [2.0, 3.0], "7": [5.0, 5.0]}
    found = partonic.select(ak.Array(table), mapped(x1="x[1]", weight="Event.W * `7`"))
    assert (found.x1.tolist(), found.weight.tolist()) == ([0.25] * 2, [10, 15])
    with pytest.raises(InputError, match="is nan in entry 0"):
        partonic.select(ak.Array(table), mapped(x1="x[2]"))
    with pytest.raises(InputError, match="'gaps' has missing entries"):
        partonic.select(ak.Array(table | {"gaps": [None, [1.0]]}), mapped(weight="2 * gaps"))


def test_a_generator_takes_other_weights_but_no_other_momenta():
    events, off = partonic.Generated("lo", 500), dict.fromkeys(SCALE_WEIGHTS, False)
    doubled = partonic.select(events, mapped(weight="2 * weight", **off))
    np.testing.assert_allclose(doubled.weight, 2 * partonic.select(events, "rhic").weight)
    with pytest.raises(InputError, match="it would lack events"):
        partonic.select(events, mapped(photon_pt="photon_pt * 1.1"))
