"""Varied weights, from the file to the spectrum, against plain loops."""

import json
import pickle
import subprocess
import sys

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from builders import rhic, write_tree
from distributed import Client
from event_files import born, lhe_event, lhe_text, photons, save
from plain_loops import covariance_by_rule
from varied_events import (
    EDGES,
    MEMBERS,
    as_lists,
    assert_close,
    assert_same_spectra,
    statistical,
    totals,
    varied_pairs,
)

import partonic
from partonic import InputError, Runner, Variable
from partonic.pipeline import passes

X = Variable("hadron_pt", EDGES)
TABLE = varied_pairs(300, seed=1)
PDF = {"weights": "weight * ratios[1:]", "combine": "replicas"}
SHOWER = {"weights": ["w_up", "w_down"], "combine": "envelope"}
ENERGY = {"up": {"photon_pt": "1.05 * photon_pt"}, "down": {"photon_pt": "0.95 * photon_pt"}}
ALL = {"energy": ENERGY, "pdf": PDF, "shower": SHOWER}


def fill(inputs, variations, runner=None, **settings):
    inputs = ak.Array(inputs) if isinstance(inputs, dict) else inputs
    config = rhic(variations=variations, input=settings)
    return partonic.fill_histogram(inputs, config, X, runner=runner or Runner(1))


def members(spectrum, name):
    return np.array(list(spectrum.members(name).values()))


def of_ratios(table, chosen=range(1, MEMBERS)):
    return np.array([totals(table, table["weight"] * table["ratios"][:, i]) for i in chosen])


def written(path, table):
    return write_tree(path, as_lists(table), basket=70)


@pytest.mark.parametrize(
    "rule", ["replicas", "hessian", "symmetric-hessian", "envelope", "up-down"]
)
def test_each_rule_equals_a_plain_loop(rule):
    stop = 3 if rule == "up-down" else MEMBERS
    spectrum = fill(TABLE, {"v": {"weights": f"weight * ratios[1:{stop}]", "combine": rule}})
    varied = of_ratios(TABLE, range(1, stop))
    expected = np.array(covariance_by_rule(rule, totals(TABLE), varied))
    assert_close(spectrum.values, totals(TABLE))
    assert_close(spectrum.covariance["v"], expected)
    assert_close(spectrum.covariance["statistical"], statistical(TABLE))
    assert_close(spectrum.covariance["total"], expected + statistical(TABLE))
    assert_close(spectrum.errors() ** 2, np.diag(expected + statistical(TABLE)))
    band = totals(TABLE) + np.outer([-1, 1], np.sqrt(expected.diagonal()))
    if rule == "envelope":
        band = [function([totals(TABLE), *varied], axis=0) for function in (np.min, np.max)]
    assert_close(spectrum.band(), band)


def test_a_confidence_level_and_a_single_direction():
    hessian = PDF | {"combine": "hessian"}
    found = fill(TABLE, {"a": hessian, "b": hessian | {"confidence": 90}, "c": {"down": "w_down"}})
    assert_close(found.errors("b") * 1.6448536, found.errors("a"), 1e-7)
    shift = totals(TABLE, TABLE["w_down"]) - totals(TABLE)
    assert_close(found.covariance["c"], np.outer(shift, shift))


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ("weight * ratios", lambda w, r: w * r),
        ("ratios[-3:] * weight * 0.9", lambda w, r: 0.9 * w * r[:, -3:]),
        (["weight * ratios[5]", "weight * ratios[-7]"], lambda w, r: w * r[:, [5, 0]]),
        (["weight * ratios[:2]", "weight", "weight * ratios[4:5]"], None),
        ("weight * ratios[1:] / ratios[0]", lambda w, r: w * r[:, 1:] / r[:, :1]),
        ("weight / ratios", lambda w, r: w / r),
        ("weight * (2 * ratios - 1)", lambda w, r: w * (2 * r - 1)),
        ("weight * ratios[:3] * ratios[3:6]", lambda w, r: w * r[:, :3] * r[:, 3:6]),
        ("weight * where(ratios > 1, ratios, 1)", lambda w, r: w * np.maximum(r, 1)),
    ],
)
def test_members_of_lists(weights, expected):
    w, r = TABLE["weight"][:, np.newaxis], TABLE["ratios"]
    columns = expected(w, r) if expected else np.hstack([w * r[:, :2], w, w * r[:, 4:5]])
    spectrum = fill(as_lists(TABLE), {"v": {"weights": weights, "combine": "envelope"}})
    assert_close(members(spectrum, "v"), [totals(TABLE, column) for column in columns.T])
    last = TABLE | {"weight": columns[:, -1]}
    member = spectrum.to_hist(f"weight_v_{columns.shape[1]}")
    assert_close(member.variances(), statistical(last).diagonal())


def rntuple(path, table):
    with uproot.recreate(path) as file:
        file.mkrntuple("events", ak.Array(table))
    return path


CONTAINERS = {
    "TTree": lambda path, table: written(path, table),
    "TTree of arrays": lambda path, table: write_tree(path, table, basket=70),
    "RNTuple": lambda path, table: rntuple(path, as_lists(table)),
    "RNTuple of arrays": rntuple,
    "array": lambda _, table: ak.Array(table),
    "indexed array": lambda _, table: ak.Array(as_lists(table))[::-1][np.arange(300)[::-1]],
    "Fortran order": lambda _, t: ak.Array(t | {"ratios": np.asfortranarray(t["ratios"])}),
    "data frame": lambda _, table: pd.DataFrame(table | {"ratios": list(table["ratios"])}),
}


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_members(tmp_path, container, precision):
    table = TABLE | {"ratios": TABLE["ratios"].astype(precision)}
    inputs = CONTAINERS[container](tmp_path / "events.root", table)
    spectrum = fill(inputs, {"pdf": PDF}, Runner(1, chunk_size=110))
    assert_close(members(spectrum, "pdf"), of_ratios(table), 1e-12)


def test_a_file_with_branches_of_its_own_and_hundreds_of_members(tmp_path):
    table = {{"photon_pt": "ph_pt", "w_up": "w_isr_up"}.get(k, k): v for k, v in TABLE.items()}
    table["w_isr_down"] = table.pop("w_down")
    table["LHEPdfWeight"] = ratios = np.random.default_rng(2).normal(1, 0.1, (300, 103))
    (tmp_path / "analysis.toml").write_text(
        """extends = "rhic"
input.branches.photon_pt = "ph_pt"
[variations]
pdf = { weights = "weight * LHEPdfWeight[1:101]", combine = "replicas" }
shower = { weights = ["w_isr_up", "w_isr_down"], combine = "envelope" }
energy_scale = { up = { photon_pt = "1.01 * ph_pt" }, down = { photon_pt = "0.99 * ph_pt" } }
"""
    )
    path = written(tmp_path / "events.root", table)
    spectrum = partonic.fill_histogram(path, tmp_path / "analysis.toml", X)
    shifted = [TABLE | {"photon_pt": factor * TABLE["photon_pt"]} for factor in (1.01, 0.99)]
    expected = {
        "pdf": ("replicas", of_ratios(TABLE | {"ratios": ratios}, range(1, 101))),
        "shower": ("envelope", [totals(TABLE, TABLE[name]) for name in ("w_up", "w_down")]),
        "energy_scale": ("up-down", [*map(totals, shifted)]),
    }
    assert list(spectrum.summary()["covariance"]) == ["statistical", *expected, "total"]
    for name, (rule, varied) in expected.items():
        assert_close(spectrum.covariance[name], covariance_by_rule(rule, totals(TABLE), varied))


def test_select_gives_each_members_weight():
    pairs = partonic.select(ak.Array(TABLE), rhic(variations=ALL))
    assert_close(pairs.weight_pdf_3, pairs.weight * TABLE["ratios"][pairs.entry, 3])
    assert_close(pairs.weight_shower_2, TABLE["w_down"][pairs.entry])


def test_weight_means_the_mapped_one():
    table = TABLE | {"factor": np.linspace(0.5, 2, 300), "generator": TABLE["weight"]}
    del table["weight"]
    spectrum = fill(table, {"pdf": PDF}, branches={"weight": "generator * factor"})
    expected = of_ratios(TABLE | {"weight": TABLE["weight"] * table["factor"]})
    assert_close(members(spectrum, "pdf"), expected)
    branches = {"weight": "generator * factor"}
    with pytest.raises(InputError, match="'shower' gives 'w_up', but the central weight is"):
        fill(table, {"shower": SHOWER}, branches=branches)
    whole = fill(table, {"shower": {"up": "`w_up`"}}, branches=branches)
    assert_close(members(whole, "shower"), [totals(TABLE, TABLE["w_up"])])
    with pytest.raises(InputError, match="weight may be the file's branch"):
        fill(TABLE | table, {"pdf": PDF}, branches={"weight": "weight * factor"})


def test_the_scale_weights_are_a_variation_unless_they_are_switched_off():
    table = TABLE | {"weight_scale_half": TABLE["w_up"], "weight_scale_double": TABLE["w_down"]}
    spectrum = fill(table, {"pdf": PDF})
    assert spectrum.sources == ("statistical", "scale", "pdf")
    assert_close(spectrum.members("scale")["double"], totals(TABLE, TABLE["w_down"]))
    assert_close(members(spectrum, "pdf"), of_ratios(TABLE))
    off = dict.fromkeys(["weight_scale_half", "weight_scale_double"], False)
    assert fill(table, {}, branches=off).sources == ("statistical",)
    regrouped = {"mu": {"up": "weight_scale_half", "down": "weight_scale_double"}}
    assert fill(table, regrouped).sources == ("statistical", "mu")


def reweighted(tmp_path, name, weights, factor=1.0):
    """Photons of 6, 7, … GeV, whose weights average to the cross section."""
    events = []
    for index, weight in enumerate(weights):
        named = {"1001": weight, "1002": 1.2 * weight, "muR=2 muF=2": (0.7 + index / 50) * weight}
        tags = "".join(f"<wgt id='{key}'>{value * factor}</wgt>\n" for key, value in named.items())
        events.append(lhe_event(weight, born(6.0 + index), f"<rwgt>\n{tags}</rwgt>\n"))
    return save(tmp_path / name, lhe_text(events, 4.0))


def test_named_weights_of_lhe_files_are_averaged_like_the_central_one(tmp_path):
    weights = [[3.0, 4.0, 5.0], [4.5, 3.5]]
    paths = [reweighted(tmp_path, f"{i}.lhe", own) for i, own in enumerate(weights)]
    scale = {"weights": ["1002", "muR=2 muF=2"], "combine": "envelope"}
    ratio = {"up": "weight * `1002` / `1001`"}
    config = photons() | {"variations": {"scale": scale, "ratio": ratio}}
    x = Variable("photon_pt", [5.5, 6.5, 7.5, 8.5])
    spectrum = partonic.fill_histogram([*paths, reweighted(tmp_path, "none.lhe", [])], config, x)
    central = np.array([7.5, 7.5, 5.0]) / 5
    assert_close(spectrum.values, central)
    assert_close(members(spectrum, "scale"), [1.2 * central, [0.7, 0.72, 0.74] * central])
    assert_close(members(spectrum, "ratio"), [1.2 * central])


def test_named_weights_in_other_units_are_refused(tmp_path):
    path = reweighted(tmp_path, "a.lhe", [3.0, 4.0, 5.0] * 3, factor=1000)
    config = photons() | {"variations": {"scale": {"up": "1002"}}}
    with pytest.raises(InputError, match="scale"):
        partonic.fill_histogram(path, config, "photon_pt")


def test_samples_are_normalised_by_their_central_weights(tmp_path):
    tables = [varied_pairs(200, seed) for seed in (2, 3, 4)]
    for name, table in zip(("a1", "a2", "b"), tables, strict=True):
        written(tmp_path / f"{name}.root", table)
    sample = '[[samples]]\nfiles = "{}*.root"\ncross_section = {}\n'.format
    (tmp_path / "set.toml").write_text(sample("a", 50) + sample("b", 7))
    sums = [table["weight"].sum() for table in tables]
    factors = [50 / (sums[0] + sums[1])] * 2 + [7 / sums[2]]

    def added(function, power=1):
        return sum(f**power * function(t) for f, t in zip(factors, tables, strict=True))

    spectrum = fill(tmp_path / "set.toml", ALL)
    assert spectrum.unit == "pb"
    assert_close(spectrum.covariance["statistical"], added(statistical, 2))
    assert_close(members(spectrum, "pdf"), added(of_ratios))
    assert_close(spectrum.members("shower")["1"], added(lambda t: totals(t, t["w_up"])))
    up = added(lambda table: totals(table | {"photon_pt": 1.05 * table["photon_pt"]}))
    assert_close(spectrum.members("energy")["up"], up)


def test_counted_trials_give_the_covariance_of_a_mean(tmp_path):
    """Each event is a trial, and 40 further ones have left no entry."""
    events, trials = TABLE["event"] - TABLE["event"][0], len(set(TABLE["event"])) + 40
    pt, zeros = TABLE["hadron_pt"] + 3, np.zeros(300)
    momenta = {"px": pt, "py": zeros, "pz": zeros + 0.1, "E": np.hypot(pt, 0.1)}
    columns = {name: ak.singletons(values) for name, values in momenta.items()}
    columns |= {"kf": ak.singletons(np.full(300, 22)), "nparticle": np.ones(300, int)}
    columns |= dict.fromkeys(("weight", "weight2", "me_wgt", "me_wgt2"), TABLE["weight"])
    columns |= {"id": events, "ncount": 1 + 40 * (events == 0), "w_up": TABLE["w_up"]}
    columns |= {"x1": zeros + 0.1, "x2": zeros + 0.1, "part": ak.Array(["R"] * 300)}
    path = write_tree(tmp_path / "blackhat.root", columns, "t3")
    config = photons() | {"variations": {"v": {"up": "w_up"}}}
    edges, runner = [6, 8, 10, 12], Runner(1, chunk_size=70)
    spectrum = partonic.fill_histogram(path, config, Variable("photon_pt", edges), runner=runner)
    sums = np.zeros((2, trials, 5))
    for own, name in zip(sums, ("weight", "w_up"), strict=True):
        np.add.at(own, (events, np.searchsorted(edges, pt)), TABLE[name])
    central, up = sums[..., 1:-1]
    assert_close(spectrum.covariance["statistical"], np.cov(central.T) / trials)
    assert_close(spectrum.members("v")["up"], up.mean(axis=0))


def test_pooled_files_and_empty_ones(tmp_path):
    tables = [varied_pairs(200, seed) for seed in (2, 3)]
    paths = [written(tmp_path / f"{i}.root", table) for i, table in enumerate(tables)]
    empty = write_tree(tmp_path / "empty.root", {k: v[:0] for k, v in as_lists(TABLE).items()})
    summed = fill([empty, *paths], ALL)
    assert_close(members(summed, "pdf"), sum(map(of_ratios, tables)))
    assert_same_spectra(fill([*paths, empty], ALL), summed)
    assert not fill(empty, ALL).values.any()
    pooled = fill(paths, ALL, normalisation="mean")
    events = sum(len(set(table["event"])) for table in tables)
    assert_same_spectra(pooled, summed / events)


def test_chunks_threads_and_dask_give_the_same(tmp_path):
    path = written(tmp_path / "events.root", TABLE)
    expected = fill(TABLE, ALL)
    for runner in (Runner(1, chunk_size=7), Runner(3, chunk_size=40), Runner(2)):
        assert_same_spectra(fill(path, ALL, runner), expected)
    options = {"processes": False, "dashboard_address": "127.0.0.1:0", "set_as_default": False}
    with Client(n_workers=1, local_directory=tmp_path, **options) as client:
        assert_same_spectra(fill(path, ALL, Runner(chunk_size=50, scheduler=client)), expected)
    assert_same_spectra(pickle.loads(pickle.dumps(expected)), expected)


def test_short_chunks_of_pairs_give_the_same(monkeypatch):
    expected, whole = fill(TABLE, ALL), passes.rechunked
    monkeypatch.setattr(passes, "rechunked", lambda chunks, size: whole(chunks, 9))
    for chunk_size in (4, 100):
        assert_same_spectra(fill(TABLE, ALL, Runner(1, chunk_size=chunk_size)), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_forks_give_the_same(tmp_path):
    tables = [varied_pairs(12, seed) for seed in range(66)]
    paths = [written(tmp_path / f"{i:02}.root", table) for i, table in enumerate(tables)]
    config = rhic(variations=ALL, observables={"hadron_pt": {"bins": 15, "range": [2, 9.5]}})
    code = "import sys, json, partonic as p; _, config, out, *files = sys.argv; "
    code += "p.fill_grid(files, json.loads(config), out, runner=p.Runner(2, fork=True))"
    arguments = [json.dumps(config), tmp_path / "grid.root", *paths]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, timeout=200)
    spectrum = partonic.load_grid(tmp_path / "grid.root").spectrum("hadron_pt").rebin(EDGES)
    assert_close(members(spectrum, "pdf"), sum(map(of_ratios, tables)))
    up = sum(totals(table | {"photon_pt": 1.05 * table["photon_pt"]}) for table in tables)
    assert_close(spectrum.members("energy")["up"], up)


def with_nan(table, name, *where):
    values = table[name].copy()
    values[where] = np.nan
    return table | {name: values}


def shortened(table, row):
    lists = table["ratios"].tolist()
    return table | {"ratios": ak.Array([*lists[:row], lists[row][:-1], *lists[row + 1 :]])}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: {k: v for k, v in t.items() if k != "ratios"}, "'pdf'.*no branch"),
        (lambda t: {k: v for k, v in t.items() if k != "w_down"}, "'shower'.*no branch"),
        (lambda t: t | {"ratios": t["ratios"][:, :5]}, "'pdf', with 6 members against 4"),
        (lambda t: t | {"ratios": t["ratios"][:, 0]}, "'pdf'.*is no list"),
        (lambda t: t | {"ratios": t["ratios"][:, :0]}, "'pdf'.*has 0 members"),
        (lambda t: shortened(t, 150), "length of .*'pdf' is 6 in entry 150"),
        (lambda t: with_nan(t, "ratios", 150, 3), "'pdf' is nan in entry 150"),
        (lambda t: with_nan(t, "w_up", 150), "'shower' is nan in entry 150"),
        (lambda t: t | {"w_up": 100 * t["w_up"]}, "'shower' is mostly over 3 times"),
    ],
)
def test_a_bad_variation_in_one_file_is_refused_by_name(tmp_path, change, cause):
    good, bad = written(tmp_path / "good.root", TABLE), change(varied_pairs(200, seed=2))
    with pytest.raises(InputError, match=f"bad.root.*{cause}"):
        fill([good, written(tmp_path / "bad.root", bad)], ALL)


def test_the_same_slice_of_lists_of_other_lengths_is_refused():
    other = varied_pairs(200, seed=2)
    inputs = [ak.Array(TABLE), ak.Array(other | {"ratios": other["ratios"][:, :6]})]
    with pytest.raises(InputError, match="'v', with lists of length 7 against 6"):
        fill(inputs, {"v": PDF | {"weights": "weight * ratios[1:5]"}})


def test_a_division_by_zero_is_refused_and_an_unused_nan_is_not():
    table = with_nan(TABLE, "ratios", slice(None), 0)
    assert_close(members(fill(table, {"pdf": PDF}), "pdf"), of_ratios(TABLE))
    table["ratios"][:, 0] = 0
    with pytest.raises(InputError, match="variation 'pdf' is inf"):
        fill(table, {"pdf": PDF | {"weights": "weight * ratios[1:] / ratios[0]"}})


def test_a_skipped_event_leaves_every_member():
    rows = np.flatnonzero(np.diff(TABLE["event"]) == 0)[[10, 50, 90]]
    table = shortened(with_nan(with_nan(TABLE, "ratios", rows[0], 2), "w_up", rows[1]), rows[2])
    kept = ~np.isin(TABLE["event"], TABLE["event"][rows])
    expected = fill({name: values[kept] for name, values in TABLE.items()}, ALL)
    assert_same_spectra(fill(table, ALL, Runner(1, chunk_size=64), invalid="skip"), expected)


@pytest.mark.parametrize(
    ("variation", "cause"),
    [
        ({"weights": "w_up"}, "need a rule"),
        (PDF | {"combine": "hessian", "weights": "weight * ratios"}, "7 members.*in pairs"),
        (PDF | {"combine": "up-down"}, "one or two"),
        (PDF | {"weights": "w_up"}, "at least two"),
        (PDF | {"confidence": 90}, "only hessian"),
        (PDF | {"weights": "weight * ratios[1:9]"}, "has 7 members"),
        (PDF | {"weights": "weight * ratios[1:3] * ratios[1:4]"}, "differ in length"),
        (PDF | {"up": "w_up"}, "either"),
        ({"up": "w_up", "down": "w_up"}, "the same"),
        ({"up": "weight * ratios[1:3]"}, "should have 1"),
    ],
)
def test_a_variation_that_makes_no_sense_is_refused(variation, cause):
    with pytest.raises(InputError, match=cause):
        fill(TABLE, {"v": variation})
