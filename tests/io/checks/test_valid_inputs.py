"""Valid inputs are never refused, and give the sums of a plain loop."""

import math

import awkward as ak
import numpy as np
import pytest
from builders import rhic, signed_toy_pairs, toy_pairs, write_tree
from event_files import born, lhe_event, lhe_text, save, total
from hypothesis import given, settings
from hypothesis import strategies as st

import partonic
from partonic import InputError

seeds = st.integers(0, 2**32 - 1)


def by_events(table):
    sums = np.bincount(table.get("event", np.arange(len(table["weight"]))), table["weight"])
    return pytest.approx((sums.sum(), math.sqrt(sums @ sums)), rel=1e-9, abs=1e-9)


def pieces(size, count, rng):
    """Ranges that cover `size` items, in a random order. Some may be empty."""
    edges = [0, *np.sort(rng.integers(0, size + 1, count - 1)), size]
    return [(edges[index], edges[index + 1]) for index in rng.permutation(count)]


@settings(max_examples=15)
@given(seeds, st.integers(1, 3000), st.integers(1, 8), st.booleans())
def test_any_split_and_order_of_files(tmp_path_factory, seed, events, files, numbered_anew):
    folder, table = tmp_path_factory.mktemp("split"), signed_toy_pairs(events, seed)
    paths = []
    for start, stop in pieces(events, files, np.random.default_rng(seed)):
        part = {name: own[2 * start : 2 * stop] for name, own in table.items()}
        part["event"] = part["event"] - start * numbered_anew
        paths.append(write_tree(folder / f"{len(paths)}.root", part))
    assert total(paths, "rhic") == by_events(table)


@settings(max_examples=15)
@given(seeds, st.integers(2, 6))
def test_any_split_of_a_run_in_text(tmp_path_factory, seed, files):
    folder, rng = tmp_path_factory.mktemp("run"), np.random.default_rng(seed)
    weights = rng.exponential(50, 300) * rng.choice([1, -1], 300, p=[0.9, 0.1])
    events = [lhe_event(weight, born(rng.uniform(6, 14))) for weight in weights]
    paths = [
        save(folder / f"{index}.lhe", lhe_text(events[start:stop], weights.mean()))
        for index, (start, stop) in enumerate(pieces(300, files, rng))
    ]
    assert total(paths, "isolated-photon")[0] == pytest.approx(weights.mean())


@given(seeds, st.floats(-4 * math.pi, 2 * math.pi), st.floats(-4 * math.pi, 2 * math.pi))
def test_any_range_of_phi(seed, photon_start, hadron_start):
    table = toy_pairs(500, seed)
    for name, start in (("photon_phi", photon_start), ("hadron_phi", hadron_start)):
        table[name] = (table[name] - start) % (2 * math.pi) + start
    assert total(ak.Array(table), "rhic") == by_events(table)


@settings(max_examples=100)
@given(
    seeds,
    st.sampled_from([3, 40, 500, 6000]),
    st.floats(0, 1),
    st.sampled_from([0, 0.1, 1, 3]),
    st.sampled_from(["as drawn", "by sign", "by size", "by value"]),
    st.booleans(),
)
def test_any_share_of_negative_weights(seed, size, share, spread, order, numbered):
    table, rng = toy_pairs(size, seed), np.random.default_rng(seed + 1)
    weight = rng.lognormal(0, spread, size) * np.where(rng.random(size) < share, -1, 1)
    key = {"by sign": np.sign(weight), "by size": np.abs(weight), "by value": weight}.get(order)
    table["weight"] = weight if key is None else weight[np.argsort(key, kind="stable")]
    table |= {"event": np.arange(size)} if numbered else {}
    assert total(ak.Array(table), "rhic") == by_events(table)


@pytest.mark.parametrize("decimals", [1, 2, 3])
def test_rounded_momenta_are_no_repeated_events(decimals):
    tables = [toy_pairs(30_000, seed) for seed in (1, 2)]
    for table in tables:
        table |= {name: own.round(decimals) for name, own in table.items() if "_" in name}
    assert partonic.fill_grid([ak.Array(own) for own in tables], "rhic").cutflow.entries == 60_000


@pytest.mark.parametrize("name", ["hadron_phi", "photon_eta", "z", "weight"])
def test_one_placeholder_late_in_a_file_is_found(tmp_path, name):
    table = toy_pairs(50_000, seed=3)
    table[name][49_990] = 999.0 if name == "z" else -999.0
    path = write_tree(tmp_path / "late.root", table, basket=10_000)
    with pytest.raises(InputError, match=r"49,?990.*placeholder"):
        total(path, "rhic")
    assert partonic.fill_grid(path, rhic(input={"invalid": "skip"})).cutflow.skipped == 1


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_merged_file_beside_one_of_its_parts_is_refused(shuffled):
    table = ak.Array(toy_pairs(40_000, seed=4))
    part = table[30_000:35_000]
    part = part[np.random.default_rng(0).permutation(5000)] if shuffled else part
    with pytest.raises(InputError, match="hold the same events"):
        total([table, part], "rhic")
