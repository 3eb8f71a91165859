"""Mappings that would run, and silently give other numbers than the user means."""

import awkward as ak
import numpy as np
import pytest
from builders import rhic, rows, toy_pairs

import partonic
from partonic import InputError

TRACKS = {"ph_pt": [[8.0]], "ph_eta": [[0.0]], "ph_phi": [[0.0]], "trk_pt": [[3.0, 4.0]]}
TRACKS |= {"trk_eta": [[0.0, 0.0]], "trk_phi": [[3.0, 3.0]], "trk_rapidity": [[0.0, 0.0]]}
TRACKS |= {name: [[1, 2]] for name in ("trk_groupId", "trk_pidProb", "trk_motherPdgId")}


def count(table, *, units="GeV", cuts=None, **branches):
    config = rhic(
        input={"units": units, "branches": branches},
        objects={"photon": {"isolation": False}},
        cuts=cuts or {},
    )
    return len(partonic.select(ak.Array(table), config))


@pytest.mark.parametrize(
    "name",
    ["evtW", "genW", "evtwt", "xsec", "mXsec", "mc_wt", "wgt", "w_nominal", "xs", "pileupWeight"],
)
def test_a_weight_of_another_name_is_not_dropped(name):
    table = rows(1, **{name: 2.0})
    table.pop("weight", None)
    with pytest.raises(InputError, match=f'branches.weight = "{name}"'):
        count(table)


def test_a_w_boson_is_no_weight():
    table = rows(1, mW=80.0, W_pt=5.0, nW=1, W=3.0, mwt=70.0, weighted_eta=0.1)
    table.pop("weight", None)
    assert count(table) == 1


def test_ids_of_another_name_are_not_ignored():
    objects = {"photon": "ph", "hadron": "trk"}
    table = TRACKS | {"trk_truthPdgId": [[211, 321]], "ph_truthPdgId": [[11]]}
    with pytest.raises(InputError, match='branches.hadron_pdgId = "trk_truthPdgId"'):
        count(table, **objects)
    assert count(table, **objects, hadron_pdgId="trk_truthPdgId") == 1
    assert count(table, **objects, hadron_pdgId=False) == 2
    with pytest.raises(InputError, match='"..." to the ids, or to false if every hadron counts'):
        count(TRACKS, **objects)


def test_a_pair_tables_ids_are_told_by_their_values():
    with pytest.raises(InputError, match='branches.hadron_pdgId = "hadron_pid"'):
        count(rows(2, hadron_pid=[211, 321]))
    assert count(rows(2, hadron_pid=[0.2, 0.9])) == count(rows(2, hadron_pid=[211, -211])) == 2


def test_a_cut_does_not_mix_mev_with_gev():
    table = rows(2, photon_pt=8000.0, hadron_pt=4000.0, cone=[2000.0, 3000.0], score=0.9)
    options = {"units": "MeV", "cuts": {"quiet": "cone < 2.45 + 0.022 * photon_pt and score > 0.5"}}
    with pytest.raises(InputError, match='branches.cone = "cone / 1000"'):
        count(table, **options)
    assert count(table, **options, cone="cone / 1000") == 1
    for unconverted in ("abs(cone)", "cone * 1"):
        with pytest.raises(InputError, match="is in MeV"):
            count(table, **options, cone=unconverted)
    with pytest.raises(InputError, match="convert it twice"):
        count(table, units="MeV", hadron_pt="hadron_pt / 1000")


@pytest.mark.parametrize("seed", range(5))
def test_counter_events_need_their_event_number(seed):
    rng, table = np.random.default_rng(seed), toy_pairs(3000, seed)
    table.pop("event", None)
    large = 5 / rng.random(1000) * rng.choice([-1, 1], 1000)
    table["weight"] = np.column_stack([large, 1 - large, np.ones(1000)]).ravel()
    with pytest.raises(InputError, match="set branches.event"):
        count(table)
    assert count(table, event=False) == count(
        table | {"group": np.arange(3000) // 3}, event="group"
    )
    # Independent weights, with a mean of about zero.
    for weight in (rng.permutation(table["weight"]), rng.choice([-1.0, 1.0], 3000)):
        assert count(table | {"weight": weight})
