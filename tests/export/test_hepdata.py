import json
import sys
import tarfile
import warnings
from dataclasses import replace
from itertools import pairwise
from statistics import stdev

import awkward as ak
import numpy as np
import pytest
import yaml
from builders import toy_pairs, write_tree
from typer.testing import CliRunner

import partonic
from partonic import InputError
from partonic.cli.main import app

EDGES = [5.0, 7.0, 10.0, 15.0]
WIDTHS = np.array([2.0, 3.0, 5.0])
VALUES = np.array([120.0, 45.0, 1 / 3e9])
STATISTICAL = np.array([[16.0, -3.0, 0.0], [-3.0, 9.0, 0.0], [0.0, 0.0, 1 / 7e20]])
SCALE = {"half": VALUES * [1.3, 0.9, 1.1], "double": VALUES * [0.8, 0.95, 1.2]}
REPLICAS = VALUES * np.random.default_rng(1).normal(1, 0.03, (5, 3))
MATRICES = {
    "statistical": STATISTICAL,
    "scale": np.outer(*[VALUES * [0.25, 0.05, 0.1]] * 2),
    "pdf": np.cov(REPLICAS.T),
}
MATRICES = {"total": sum(MATRICES.values())} | MATRICES
BARE = {"edges": EDGES, "values": VALUES.tolist(), "covariance": {"total": STATISTICAL.tolist()}}
FULL = BARE | {
    "covariance": {name: matrix.tolist() for name, matrix in MATRICES.items()},
    "unit": "pb",
    "axes": [{"name": "pt", "latex": "p_T", "unit": "GeV"}],
    "variations": {
        "scale": {"combine": "envelope", "members": {k: v.tolist() for k, v in SCALE.items()}},
        "pdf": {
            "combine": "replicas",
            "members": dict(zip("12345", REPLICAS.tolist(), strict=True)),
        },
    },
    "beams": {"sqrt_s": 1960.0, "particles": ["p", "pbar"]},
}


def read(archive):
    """Each table by name, with its entry of submission.yaml, once the validator has passed it."""
    with warnings.catch_warnings(action="ignore"):
        from hepdata_validator.full_submission_validator import FullSubmissionValidator

        validator = FullSubmissionValidator()
        assert validator.validate(archive=str(archive)), validator.get_messages()
    with tarfile.open(archive) as packed:
        _, *entries = yaml.safe_load_all(packed.extractfile("submission.yaml"))
        return {
            entry["name"]: entry | yaml.safe_load(packed.extractfile(entry["data_file"]))
            for entry in entries
        }


@pytest.fixture
def exported(tmp_path):
    def export(spectrum, **options):
        partonic.export_spectrum(spectrum, tmp_path / "out.tar.gz", force=True, **options)
        return read(tmp_path / "out.tar.gz")

    return export


def column(table):
    [only] = table["dependent_variables"]
    return only


def values(table):
    return [row["value"] for row in column(table)["values"]]


def errors(table, label):
    rows = ({item["label"]: item for item in row["errors"]} for row in column(table)["values"])
    return [row[label].get("symerror", row[label].get("asymerror")) for row in rows]


def bins(table, axis=0):
    return [(row["low"], row["high"]) for row in table["independent_variables"][axis]["values"]]


def matrix(table, keys):
    """By the bins that each row names, whatever the rows' order."""
    found = np.full((len(keys),) * 2, np.nan)
    sides = ([tuple(row.values()) for row in v["values"]] for v in table["independent_variables"])
    for first, second, value in zip(*sides, values(table), strict=True):
        found[keys.index(first), keys.index(second)] = value
    return found


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=0)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("per_bin", [False, True])
def test_values_errors_and_covariances_share_one_normalisation(exported, per_bin):
    tables, per = exported(FULL, per_bin=per_bin), np.ones(3) if per_bin else WIDTHS
    assert list(tables) == ["Spectrum", *(f"Spectrum covariance {name}" for name in MATRICES)]
    first = tables["Spectrum"]
    assert bins(first) == [(5, 7), (7, 10), (10, 15)]
    assert first["independent_variables"][0]["header"] == {"name": "$p_T$", "units": "GeV"}
    assert values(first) == list(VALUES / per)
    labels = [item["label"] for item in column(first)["values"][0]["errors"]]
    assert labels == ["stat", "sys,scale", "sys,pdf"]
    close(errors(first, "stat"), np.sqrt(STATISTICAL.diagonal()) / per)
    close(errors(first, "sys,pdf"), [stdev(each) for each in REPLICAS.T] / per)
    close([item["plus"] for item in errors(first, "sys,scale")], VALUES * [0.3, 0, 0.2] / per)
    close([item["minus"] for item in errors(first, "sys,scale")], VALUES * [-0.2, -0.1, 0] / per)
    for name, expected in MATRICES.items():
        table = tables[f"Spectrum covariance {name}"]
        keys = [(high, low) for low, high in bins(first)]
        close(matrix(table, keys), expected / np.outer(per, per))
        assert column(table)["header"]["units"] == ("pb^2" if per_bin else "(pb/GeV)^2")
    for table in tables.values():
        assert "divided by the bin's width" in table["description"]
        assert ("not divided" in table["description"]) == per_bin
        assert {item["name"]: item["values"] for item in table["keywords"]} == {
            "reactions": ["P PBAR --> X"],
            "cmenergies": [1960],
        }
        assert {"name": "SQRT(S)", "value": 1960, "units": "GeV"} in column(table)["qualifiers"]


@pytest.mark.parametrize(
    ("unit", "per_bin", "name", "units"),
    [
        ("pb", False, r"d$\sigma$/d$p_T$", "pb/GeV"),
        ("nb", True, r"$\sigma$ per bin", "nb"),
        ("pairs", False, "d$N$/d$p_T$", "1/GeV"),
        ("pairs", True, "$N$ per bin", None),
        ("per trigger", False, r"(1/$N_\mathrm{trig}$) d$N$/d$p_T$", "1/GeV"),
        ("share", False, "d(share)/d$p_T$", "1/GeV"),
        ("ratio", False, "Ratio", None),
        ("", False, "d(content)/d$p_T$", None),
    ],
)
def test_headers(exported, caplog, unit, per_bin, name, units):
    [table] = exported(FULL | {"unit": unit}, per_bin=per_bin, covariance=False).values()
    assert (column(table)["header"]["name"], column(table)["header"].get("units")) == (name, units)
    close(values(table), VALUES if per_bin or unit == "ratio" else VALUES / WIDTHS)
    assert ("has no unit" in caplog.text) == (not unit)


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ({}, {"total": 1}),
        ({"statistical": 0.25}, {"stat": 0.25, "other": 0.75}),
        ({"stat": 0.25, "lumi": 0.75}, {"stat": 0.25, "sys,lumi": 0.75}),
        ({"statistical": 0.25, "stat": 0.75}, {"statistical": 0.25, "stat": 0.75}),
    ],
)
def test_a_file_by_hand_gets_only_the_errors_that_it_states(exported, shares, expected):
    parts = {name: share * STATISTICAL for name, share in (shares | {"total": 1}).items()}
    first, total, *others = exported(BARE | {"covariance": parts}, per_bin=True).values()
    found = {item["label"]: item["symerror"] for item in column(first)["values"][0]["errors"]}
    assert found == pytest.approx({label: 4 * share**0.5 for label, share in expected.items()})
    close(values(total), STATISTICAL.ravel())
    assert len(others) == len(expected.keys() - {"total"})


def test_narrow_bins_keep_their_edges_and_others_lose_only_noise(exported):
    narrow = [1000.0, 1000 + 1e-9, 1000 + 1e-9 + 3e-13, 1001.0]
    first = exported(BARE | {"edges": narrow}, covariance=False)["Spectrum"]
    assert bins(first) == list(pairwise(narrow))
    close([v * (b - a) for v, (a, b) in zip(values(first), bins(first), strict=True)], VALUES)
    noisy = BARE | {"edges": [0.1 * step for step in range(4)]}
    assert bins(exported(noisy, covariance=False)["Spectrum"])[-1] == (0.2, 0.3)


@pytest.fixture(scope="module")
def events():
    return toy_pairs(300, seed=3)


def test_shares_in_two_axes_keep_their_singular_covariance(exported, events):
    edges = [[5, 7, 15], [2, 3, 6, 10]]
    x, y = map(partonic.Variable, ("photon_pt", "hadron_pt"), edges, strict=True)
    pairs = partonic.select(ak.Array(events), "rhic")
    shares = partonic.fill_histogram(ak.Array(events), "rhic", x, y).normalised()
    first, total, _ = exported(shares).values()
    assert column(first)["header"]["units"] == "1/GeV^2"
    assert column(first)["header"]["name"].startswith("d$^2$(share)/d$p_")
    cells = list(zip(bins(first, 0), bins(first, 1), strict=True))
    areas = np.array([(b - a) * (d - c) for (a, b), (c, d) in cells])
    xs, ys, weights = (np.asarray(pairs[name]) for name in ("photon_pt", "hadron_pt", "weight"))
    inside = np.array([(a <= xs) & (xs < b) & (c <= ys) & (ys < d) for (a, b), (c, d) in cells])
    expected = inside @ weights / weights.sum()
    close(values(first), expected / areas)
    pulls = (inside - expected[:, np.newaxis]) * weights / weights.sum() / areas[:, np.newaxis]
    found = matrix(total, [(number,) for number in range(1, 7)])
    np.testing.assert_allclose(found, pulls @ pulls.T, rtol=1e-10)
    assert (found == found.T).all()
    assert abs(np.linalg.eigvalsh(found)[0]) < 1e-13 * found.max()


def test_empty_bins_undefined_ratios_and_totals(exported, events):
    x = partonic.Variable("photon_pt", [1, 2, 8, 15])
    spectrum = partonic.fill_histogram(ak.Array(events), "rhic", x)
    assert column(exported(spectrum)["Spectrum"])["values"][0] == {"value": 0}
    first, total, _ = exported(spectrum * 2 / spectrum).values()
    assert column(first)["values"][0] == {"value": "-"}
    assert values(first)[1:] == [2, 2]
    assert [value == "-" for value in values(total)] == [1, 1, 1, 1, 0, 0, 1, 0, 0]
    [whole] = exported(spectrum.total()).values()
    assert whole["independent_variables"] == []
    close(values(whole), [spectrum.values.sum()])


def test_a_value_never_appears_without_one_of_its_errors(exported, caplog):
    def varied(up):
        shift = {"scale": {"combine": "up-down", "members": {"up": up}}}
        total = up[1] * np.eye(3) + np.outer(*[np.subtract(up, 2)] * 2)
        return partonic.load_spectrum(
            BARE | {"values": [2] * 3, "covariance": {"total": total}, "variations": shift}
        )

    first, total, *_ = exported(varied([3, 3, 3]) / varied([0, 2, 2])).values()
    assert values(first) == ["-", 1, 1]
    assert column(first)["values"][1]["errors"][1] == {"label": "sys,scale", "symerror": 0.5}
    assert values(total)[:3] == ["-"] * 3
    assert "'scale' is undefined in 1 of the bins" in caplog.text


def test_odd_labels_stay_text(exported):
    odd = "a: \"b\" 'c' $x_1$ {0} #é γ\n- ../../up\t\0"
    spectrum = BARE | {
        "axes": [{"label": odd, "unit": "GeV/c"}],
        "unit": "pb",
        "covariance": {"total": STATISTICAL, odd: STATISTICAL},
    }
    labels = [odd, "γ", "π", "A" * 80, "a" * 80]
    curves = {"curves": dict.fromkeys(labels, spectrum)}
    tables = list(exported(curves, title=odd, description="\udcff", reaction=odd).values())
    assert [column(table)["qualifiers"][1]["value"] for table in tables[::3]] == labels
    first = tables[0]
    assert first["independent_variables"][0]["header"]["name"] == odd
    assert column(first)["header"] == {"name": rf"d$\sigma$/d({odd})", "units": "pb/(GeV/c)"}
    close(errors(first, f"sys,{odd}"), np.sqrt(STATISTICAL.diagonal()) / WIDTHS)
    assert first["description"].startswith(odd)
    assert first["keywords"][0]["values"] == [odd]
    assert list(exported(BARE, title="submission", covariance=False)) == ["submission (2)"]


def test_the_command_exports_each_curve_of_a_plot(events, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tree(tmp_path / "data.root", events)
    write_tree(tmp_path / "theory.root", toy_pairs(200, seed=4))
    plot = "plot spectrum data.root theory.root -c rhic -x photon_pt --bins 2 -o a.svg --json"
    (tmp_path / "plot.json").write_text(command(*plot.split()))
    curves, before = (
        json.loads((tmp_path / "plot.json").read_text())["curves"],
        {*tmp_path.iterdir()},
    )
    options = ["--title", "Figure 3", "--sqrt-s", 500, "--reaction", "P P --> GAMMA PI0 X"]
    summary = json.loads(command("export", "plot.json", "-o", "a.tar.gz", *options, "--json"))
    assert {*tmp_path.iterdir()} - before == {tmp_path / "a.tar.gz"}
    tables = read("a.tar.gz")
    assert [table["name"] for table in summary["tables"]] == list(tables)
    assert len(curves) == 2
    for label, curve in curves.items():
        table = tables[f"Figure 3 {label}"]
        close(values(table), curve["values"] / np.diff(curve["edges"]))
        assert [item["value"] for item in column(table)["qualifiers"]] == [options[-1], 500, label]
    assert "Wrote b.tar.gz" in command("export", "plot.json", "-o", "b.tar.gz", *options)
    assert (tmp_path / "a.tar.gz").read_bytes() == (tmp_path / "b.tar.gz").read_bytes()


def test_many_bins_go_without_their_covariance(exported, events):
    x, y = (partonic.Variable(name, 15) for name in ("photon_pt", "hadron_pt"))
    spectrum = partonic.fill_histogram(ak.Array(events), "rhic", x, y)
    with pytest.raises(InputError, match="225 bins, above the limit of 200.*--no-covariance"):
        exported(spectrum)
    [table] = exported(spectrum, covariance=False, per_bin=True).values()
    assert values(table) == list(spectrum.values.ravel())
    [table] = exported(replace(spectrum[:2, :2], unit="pb"), covariance=False).values()
    assert column(table)["header"]["name"].startswith(r"d$^2\sigma$/d")
    uncorrelated = partonic.Spectrum.of(spectrum[:2, :2].to_hist())
    with pytest.raises(InputError, match="correlations of its bins are not known"):
        exported(uncorrelated)
    assert len(values(exported(uncorrelated, covariance=False)["Spectrum"])) == 4


def test_the_output_must_fit_the_input(toy_model, tmp_path):
    spectrum = tmp_path / "pt.json"
    spectrum.write_text(json.dumps(BARE))
    for given, output, message in [
        (toy_model, "a.tar.gz", r"is a model, but .*a\.tar\.gz would be a spectrum.*\.h for C"),
        (spectrum, "a.h", r"pt\.json: is a spectrum, but .*a\.h would be a model.*\.tar\.gz"),
        (spectrum, "a.zip", r"names no format.*\.tar\.gz for HEPData"),
    ]:
        with pytest.raises(InputError, match=message):
            command("export", given, "-o", tmp_path / output)
    with pytest.raises(InputError, match="takes no option but"):
        command("export", toy_model, "-o", tmp_path / "a.h", "--per-bin")
    assert list(tmp_path.iterdir()) == [spectrum]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("{", {}, "pt.json: is no spectrum"),
        (json.dumps(BARE | {"values": [1]}), {}, "pt.json: is no valid spectrum: values"),
        (json.dumps({"curves": {"a": BARE, "b": {}}}), {}, "pt.json, curve 'b': is no valid"),
        (json.dumps({"curves": {"a": "other.json"}}), {}, "curve 'a': is no spectrum"),
        (json.dumps(BARE | {"beams": {"sqrt_s": -1}}), {}, "pt.json: its beams are not valid"),
        (json.dumps(BARE), {"sqrt_s": np.nan}, "sqrt_s must be a positive number"),
        (json.dumps(BARE), {"reaction": "P" * 129}, "HEPData takes 128"),
    ],
    ids=range(7),
)
def test_refusals_leave_no_file(tmp_path, text, options, message):
    (tmp_path / "pt.json").write_text(text)
    with pytest.raises(InputError, match=message):
        partonic.export_spectrum(tmp_path / "pt.json", tmp_path / "a.tar.gz", **options)
    assert list(tmp_path.iterdir()) == [tmp_path / "pt.json"]


def test_nothing_appears_unless_the_validator_accepts_it(exported, tmp_path, monkeypatch):
    exported(BARE, covariance=False)
    with pytest.raises(InputError, match="already exists"):
        partonic.export_spectrum(BARE, tmp_path / "out.tar.gz")
    limit = "hepdata_validator.full_submission_validator.INDIVIDUAL_FILE_SIZE_LIMIT"
    monkeypatch.setattr(limit, 10)
    with pytest.raises(InputError, match="validator refuses.*bigger than the limit"):
        partonic.export_spectrum(BARE, tmp_path / "new.tar.gz")
    monkeypatch.setitem(sys.modules, "hepdata_lib", None)
    with pytest.raises(InputError, match=r'pip install "\.\[hepdata\]"'):
        partonic.export_spectrum(BARE, tmp_path / "new.tar.gz")
    assert list(tmp_path.iterdir()) == [tmp_path / "out.tar.gz"]
