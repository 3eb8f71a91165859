import awkward as ak
import numpy as np
import plain_loops
import pytest
from builders import particle_list, random_events, rhic, rows
from hypothesis import given
from hypothesis import strategies as st

import partonic


@given(seed=st.integers(0, 10**6))
def test_pairs_agree_with_a_plain_loop(toy_model, seed):
    events = random_events(60, seed)
    predictions = partonic.predict(ak.Array(particle_list(events)), toy_model).tolist()
    found = [
        (entry, pair["photonIdx"], pair["hadronIdx"])
        for entry, pairs in enumerate(predictions)
        for pair in pairs
    ]
    assert len(predictions) == len(events)
    assert found == plain_loops.rhic_pairs(events)


def test_the_photon_is_the_hardest_that_passes_everything():
    crowded, too_hard = [(12, 0, 0.5, 22), (5, 0, 0.55, 111)], (20, 0, -0.5, 22)
    event = [*crowded, too_hard, (6, 0, 1.5, 22), (7, 0, 0, 22), (3, 0, 3, -211)]
    assert partonic.select(ak.Array(particle_list([event])), "rhic").photon_pt.tolist() == [7]


def test_two_leading_objects_take_different_particles():
    jet = {"pdg_ids": [21], "take": "leading"}
    analysis = {
        "beams": {"sqrt_s": 500},
        "objects": {"first": jet, "second": jet},
        "observables": {"first_pt": {"range": [0, 9]}, "second_pt": {"range": [0, 9]}},
    }
    events = [[(pt, 0, 0, 21) for pt in event] for event in ([1, 3, 2], [4], [5, 5])]
    pairs = partonic.select(ak.Array(particle_list(events)), analysis)
    assert (pairs.first_pt.tolist(), pairs.second_pt.tolist()) == ([3, 5], [2, 5])


def test_cuts_are_not_rounded_to_single_precision():
    lists = particle_list([[(8, 0.4, 0, 22), (3, 0, 3, 211)]])
    array = ak.values_astype(ak.Array(lists), np.float32)  # 0.4 becomes 0.4000000059
    assert len(partonic.select(array, rhic(objects={"photon": {"eta": [-0.4, 0.4]}}))) == 0
    assert len(partonic.select(array, rhic(objects={"photon": {"eta": [-0.4, 0.41]}}))) == 1


def test_cuts_see_observables_branches_and_particle_ids():
    event = [(8, 0, 0, 22), (3, 0, 3.1, 211), (4, 0, 3.1, -211), (5, 0, 2.1, 211)]
    array = ak.Array(particle_list([event] * 2, trigger=[False, True]))
    pairs = partonic.select(
        array, rhic(cuts={"c": "trigger && hadron_pdgId > 0 && cos_dphi < -0.9"})
    )
    assert (pairs.entry.tolist(), pairs.hadron_pt.tolist()) == ([1], [3])


def test_a_table_without_objects():
    analysis = {
        "beams": {"sqrt_s": 318},
        "cuts": {"inelastic": "y > 0.1"},
        "observables": {"y": {"range": [0, 1], "bins": 2}},
    }
    grid = partonic.fill_grid(ak.Array({"y": [0.05, 0.2, 0.7, 0.9]}), analysis)
    assert grid.cross_section.values().tolist() == [1, 2]


def test_cut_flow_counts_entries_and_weights_by_events():
    photon, hadron = (8, 0, 0, 22), (3, 0, 3, 211)
    events = [
        [],
        [photon, (3, 0, 0.1, 111)],
        [photon],
        [photon, (3, 0, 1, 211)],
        [photon, hadron, hadron],
        [photon, hadron],
    ]
    array = ak.Array(particle_list(events, weight=[1, 2, 4, 8, 16, -10], event=[1, 2, 3, 4, 5, 5]))
    cutflow = partonic.fill_grid(array, "rhic").cutflow
    assert [(step.count, step.sum_weights, step.variance) for step in cutflow.steps.values()] == [
        (6, 21, 121),
        (5, 20, 120),
        (4, 18, 116),
        (3, 14, 100),
        (2, 6, 36),
    ]
    assert (cutflow.pairs.count, cutflow.pairs.sum_weights, cutflow.pairs.error) == (3, 22, 22)


@pytest.mark.parametrize(("branch", "value"), [("x1", 0.0), ("x2", 1.5), ("x1", np.nan), ("z", -1)])
def test_truth_is_checked_for_selected_pairs_only(branch, value):
    table = rows(2, photon_pt=[3.0, 8.0], **{branch: [value, 0.5]})
    assert len(partonic.select(ak.Array(table), "rhic")) == 1
    with pytest.raises(partonic.InputError, match=f"branch '{branch}'.* in entry 1"):
        partonic.select(ak.Array(table | {branch: [0.5, value]}), "rhic")


def test_a_cut_on_nan_is_refused_unless_guarded():
    table = ak.Array(rows(2, photon_eta=[0.2, -0.2]))
    with pytest.raises(partonic.InputError, match="cut c is nan in entry 1"):
        partonic.select(table, rhic(cuts={"c": "sqrt(photon_eta) < 10"}))
    guarded = rhic(cuts={"c": "photon_eta > 0 && sqrt(photon_eta) < 10"})
    assert partonic.select(table, guarded).entry.tolist() == [0]
