"""Small inputs in `cases/`, each of which stands for a kind of fault."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import rhic, write_tree
from event_files import photons, total

import partonic
from partonic import InputError

CASES = Path(__file__).parent / "cases"


def paths(names):
    return [CASES / name for name in names.split()]


def analysis(name):
    return CASES / name if name.endswith(".toml") else name


def pairs(names, config):
    return partonic.fill_grid(paths(names), config).cutflow.pairs


def columns(name):
    with uproot.open(CASES / name) as file:
        return file[file.keys()[0]].arrays(library="np")


@pytest.mark.parametrize(
    ("names", "cross_section"),
    [
        ("trials.lhe", 200),
        ("two_processes.lhe", 200),
        ("slice_low.hepmc", 1000),
        ("slice_low.hepmc slice_high.hepmc", 1001),
        ("slice_high.hepmc slice_low.hepmc", 1001),
        ("nominal_last.hepmc", 1),
        ("tree_weight_0.1.root tree_weight_10.root", 40.4),
    ],
)
def test_a_file_is_normalised_by_what_it_says(names, cross_section):
    assert pairs(names, "isolated-photon").sum_weights == pytest.approx(cross_section)


@pytest.mark.parametrize(
    ("names", "config", "count"),
    [
        ("clean.root", "rhic", 148),
        ("column_W.root", "rhic", 148),
        ("mev_with_vertex.root", "mev_with_vertex.toml", 148),
        ("packed_floats.root", "rhic", 142),
        ("offset_map.root", "rhic", 142),
        ("unclosed.root", "rhic", 142),
    ],
)
def test_an_ordinary_file_is_read(names, config, count):
    assert pairs(names, analysis(config)).count == count


@pytest.mark.parametrize(
    ("names", "config", "cause"),
    [
        ("process_u.lhe process_c.lhe", "isolated-photon", "may not be runs of one process"),
        ("too_few_weights.hepmc", "isolated-photon", "weights"),
        ("dsigma.root", "rhic", "dsigma"),
        ("clean.root first_half.root", "rhic", "hold the same events"),
        ("first_half.root clean.root", "rhic", "hold the same events"),
        ("nlo_by_part.root", "rhic", "cancel"),
        ("nlo_id.root", "rhic", "branches.event"),
        ("nlo_partons.root", "bare_quark.toml", "not infrared safe"),
        ("delphes_filtered.root", "lhc_photon.toml", "pruned"),
        ("degrees.root", "rhic", "not in radians"),
        ("phi_minus_999.root", "rhic", "placeholder"),
        ("z_999.root", "rhic", "placeholder"),
    ],
)
def test_a_wrong_number_is_refused(names, config, cause):
    with pytest.raises(InputError, match=cause):
        pairs(names, analysis(config))


@pytest.mark.parametrize(
    ("names", "config", "check"),
    [
        ("clean.root first_half.root", "rhic", "repeated_events"),
        ("nlo_by_part.root", "rhic", "cancellation"),
        ("nlo_partons.root", "bare_quark.toml", "infrared_safety"),
        ("delphes_filtered.root", "lhc_photon.toml", "whole_record"),
        ("degrees.root", "rhic", "angles"),
    ],
)
def test_a_refusal_names_the_key_that_overrides_it(names, config, check):
    with pytest.raises(InputError, match=f"checks.{check} = false"):
        pairs(names, analysis(config))
    unchecked = {"extends": str(analysis(config)), "input": {"checks": {check: False}}}
    assert pairs(names, unchecked).count > 0


def test_the_cure_for_degrees_gives_the_clean_pairs():
    with pytest.raises(InputError) as refusal:
        pairs("degrees.root", "rhic")
    lines = dict(re.findall(r'branches\.(\w+) = "([^"]+)"', str(refusal.value)))
    assert pairs("degrees.root", rhic(input={"branches": lines})).count == 148


def test_the_cure_for_unclear_samples_adds_them(tmp_path):
    with pytest.raises(InputError) as refusal:
        pairs("process_u.lhe process_c.lhe", "isolated-photon")
    (data_set := tmp_path / "samples.toml").write_text(str(refusal.value).split("\n", 1)[1])
    assert total(data_set, "isolated-photon")[0] == pytest.approx(100)
    assert pairs("process_u.lhe process_c.lhe", photons(combine="add")).sum_weights == 100


def test_the_cure_for_an_unmapped_event_gives_the_clean_error():
    mapped = pairs("nlo_id.root", rhic(input={"branches": {"event": "id"}}))
    assert mapped.error == pytest.approx(pairs("nlo_clean.root", "rhic").error)
    assert mapped.error == pytest.approx(567, abs=1)


@pytest.mark.parametrize("name", ["dsigma", "w_nominal", "xs"])
def test_a_weight_is_mapped_or_declared_absent(tmp_path, name):
    table = columns("clean.root")
    table[name] = table.pop("weight")
    path = write_tree(tmp_path / "a.root", table)
    with pytest.raises(InputError, match=name):
        total(path, "rhic")
    mapped = total(path, rhic(input={"branches": {"weight": name}}))
    assert mapped == pytest.approx(total(CASES / "clean.root", "rhic"))
    assert total(path, rhic(input={"branches": {"weight": False}}))[0] == 148


@pytest.mark.parametrize("duplicate", [shutil.copy, lambda old, new: new.symlink_to(old)])
def test_a_copy_or_a_link_is_refused(tmp_path, duplicate):
    duplicate(CASES / "clean.root", tmp_path / "again.root")
    with pytest.raises(InputError, match="twice"):
        total([CASES / "clean.root", tmp_path / "again.root"], "rhic")


def test_rows_of_an_event_in_different_files_are_refused(tmp_path):
    table = columns("nlo_clean.root")
    files = [
        write_tree(tmp_path / f"{index}.root", {name: own[part] for name, own in table.items()})
        for index, part in enumerate([table["weight"] > 0, table["weight"] < 0])
    ]
    with pytest.raises(InputError, match="cancel"):
        total(files, "rhic")


def test_many_small_files_without_events_are_refused(tmp_path):
    table = columns("nlo_clean.root")
    parts = np.array_split(np.arange(len(table.pop("event"))), 40)
    for index, part in enumerate(parts):
        write_tree(tmp_path / f"{index:02}.root", {name: own[part] for name, own in table.items()})
    with pytest.raises(InputError, match=r"branches\.event"):
        total(tmp_path / "*.root", "rhic")


def test_counter_events_behind_born_rows_are_refused(tmp_path):
    table, rng = columns("nlo_clean.root"), np.random.default_rng(1)
    del table["event"]
    born = {name: rng.choice(own, 20_000) for name, own in table.items()}
    born["weight"] = np.ones(20_000)
    joined = {name: np.concatenate([born[name], own]) for name, own in table.items()}
    with pytest.raises(InputError, match=r"branches\.event"):
        total(write_tree(tmp_path / "a.root", joined), "rhic")


def test_a_weight_with_a_space_in_its_name(tmp_path):
    lines = ["HepMC::Version 3.02.05", "HepMC::Asciiv3-START_EVENT_LISTING", "W my weight"]
    for number, weight in enumerate([0.25, 4.0]):
        lines += [f"E {number} 0 1", "U GEV MM", f"W {weight}", "P 1 0 22 10 0 0 10 0 1"]
    path = tmp_path / "a.hepmc"
    path.write_text("\n".join([*lines, "HepMC::Asciiv3-END_EVENT_LISTING", ""]))
    assert total(path, "isolated-photon")[0] == 4.25


def test_a_key_accepts_whole_events_without_a_closing_line(tmp_path):
    lines = (CASES / "nominal_last.hepmc").read_text().strip().splitlines(keepends=True)
    path, accepting = tmp_path / "a.hepmc", photons(checks={"closing_line": False})
    path.write_text("".join(lines[:-1]))
    with pytest.raises(InputError, match=r"checks\.closing_line = false"):
        total(path, "isolated-photon")
    assert total(path, accepting)[0] == pytest.approx(1)
    path.write_text("".join(lines[:-2]))
    with pytest.raises(InputError):
        total(path, accepting)


def test_a_file_name_need_not_be_utf8(tmp_path):
    name = bytes(tmp_path) + b"/donn\xe9es.root"
    shutil.copy(CASES / "clean.root", name)
    command = [sys.executable, "-m", "partonic", "grid", name, "-c", "rhic", "-o", "grid.root"]
    for options in ([], ["--json", "--force"]):
        done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout)["pairs"] == 148
    assert partonic.load_grid(tmp_path / "grid.root").cutflow.pairs.count == 148


@pytest.mark.parametrize(
    ("name", "entries", "cross_section"),
    [("pylhe-testfile-sherpa-3.0.1-eejjj.lhe", 100, 206.6), ("inputIO13.lhe", 100, 1.74914)],
)
def test_a_public_file_has_its_cross_section(reference, tmp_path, name, entries, cross_section):
    path = reference / "public/failing" / name
    partonic.init_analysis(path, tmp_path / "analysis.toml")
    (sample,) = partonic.fill_grid(path, tmp_path / "analysis.toml").summary()["samples"]
    assert sample["entries"] == entries
    assert sample["cross_section"] == pytest.approx(cross_section, rel=3e-4)


def test_tracks_without_ids_count_only_if_the_user_says_so():
    members = {"pt": [[8.0]], "eta": [[0.1]], "phi": [[0.0]]}
    tracks = {"pt": [[4.0, 3.0]], "eta": [[0.0, 0.2]], "phi": [[3.0, 3.1]]}
    events = ak.Array({"ph": ak.zip(members), "trk": ak.zip(tracks)})
    mapping, objects = {"photon": "ph", "hadron": "trk"}, {"photon": {"isolation": False}}
    with pytest.raises(InputError, match="hadron_pdgId"):
        partonic.select(events, rhic(input={"branches": mapping}, objects=objects))
    mapping["hadron_pdgId"] = False
    assert len(partonic.select(events, rhic(input={"branches": mapping}, objects=objects))) == 2
