"""Tables against direct runs on the same points, and against PineAPPL."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pineappl
import pytest
from builders import rhic
from tables import SamePoints, at_seven_scales, choices, directly, with_pineappl

import partonic
from partonic import Generated, InputError, Runner, Variable
from partonic.cli.main import app
from partonic.theory import filling
from partonic.theory.choice import choose_sets
from partonic.theory.prediction import outside_shares, predict_spectrum

pytestmark = pytest.mark.usefixtures("shared_adaptation")

STORED = Path(__file__).parents[1] / "stored"
CONE = {"kind": "fixed-cone", "radius": 0.4, "fraction": 0.1}
HYBRID = rhic(objects={"photon": {"isolation": CONE}})
X_E = Variable("-cos_dphi * hadron_pt / photon_pt", [0.2, 0.4, 0.6, 0.85])
DELTA_PHI = "delta_phi(photon_phi, hadron_phi)"
POINTS = 20_000


@pytest.fixture(scope="module")
def table(shared_adaptation):
    return partonic.tabulate("nlo", HYBRID, X_E, points=POINTS)


@pytest.fixture(scope="module")
def direct(table):
    return SamePoints(Generated("nlo", POINTS), table.analysis)


def predicted(table, **settings):
    return predict_spectrum(table, choose_sets(table.analysis, table.order, **settings))


def test_its_own_sets_give_the_plain_run(table):
    plain, ours = partonic.fill_histogram(Generated("nlo", POINTS), HYBRID, X_E), predicted(table)
    np.testing.assert_allclose(ours.contents, plain.contents, rtol=2e-3)
    np.testing.assert_allclose(ours.errors("inner_cone"), plain.errors("inner_cone"), rtol=1e-5)
    # Only the table knows that the number of points is fixed.
    fixed = plain.covariance["statistical"] - np.outer(plain.values, plain.values) / POINTS
    np.testing.assert_allclose(ours.covariance["statistical"], fixed, rtol=1e-4)
    np.testing.assert_allclose(
        ours.errors("interpolation"), abs(ours.values - plain.values), atol=1e-3
    )


def test_other_sets_and_coupling_agree_with_direct_runs_at_seven_scales(table, direct):
    settings = {"pdf": "NNPDF31_lo_as_0130", "alpha_s": 0.13, "fragmentation": "KKP-LO"}
    expected = directly(direct, X_E, **settings)
    # KKP's charm and bottom set in with a step, which lies between the nodes in the scale.
    np.testing.assert_allclose(at_seven_scales(table, **settings), expected, rtol=3e-3)
    assert len(np.unique(expected[:, 0].round())) == 7
    errors = direct.spectrum(X_E, (1, 1, 1), **settings).errors("statistical")
    np.testing.assert_allclose(predicted(table, **settings).errors("statistical"), errors, rtol=0.2)


def test_jam_and_dss14_agree_with_direct_runs(table, direct, reference):
    for _, settings in choices(reference / "public"):
        expected = directly(direct, X_E, **settings)
        np.testing.assert_allclose(at_seven_scales(table, **settings), expected, rtol=2e-3)


def test_the_fragmentation_scale_can_move_alone(table, direct):
    sets = choose_sets(table.analysis, "nlo")
    members = predict_spectrum(table, sets, fragmentation_scale=True).members("scale")
    assert len(members) == 14
    np.testing.assert_allclose(
        members["R1_F1_D2"], direct.spectrum(X_E, (1, 1, 2)).values, rtol=2e-3
    )


def test_members_follow_the_powers_of_their_densities(table):
    def with_members(ensemble):
        values = ensemble.central.values
        members = tuple(replace(ensemble.central, values=values * factor) for factor in (1.1, 0.8))
        return replace(ensemble, members=members, combine="hessian")

    sets = choose_sets(table.analysis, "nlo")
    both = replace(sets, pdf=with_members(sets.pdf), fragmentation=with_members(sets.fragmentation))
    spectrum = predict_spectrum(table, both)
    np.testing.assert_allclose(spectrum.errors("fragmentation"), 0.15 * spectrum.values, rtol=1e-4)
    np.testing.assert_allclose(spectrum.errors("pdf"), 0.285 * spectrum.values, rtol=1e-4)
    apart = predict_spectrum(table, replace(sets, second_pdf=both.pdf))
    np.testing.assert_allclose(apart.errors("second_pdf"), 0.15 * spectrum.values, rtol=1e-4)


def test_the_share_outside_a_set():
    analysis = rhic(
        objects={"hadron": {"pt": [0.3, 15]}},
        generator={"scale": 10, "checks": {"set_range": False}},
    )
    table = partonic.tabulate("lo", analysis, Variable("z", [0.02, 0.05, 0.1]), points=5000)
    shares = outside_shares(table, choose_sets(table.analysis, "lo"))
    np.testing.assert_allclose(
        [shares["fragmentation"], shares["pdf"]], [[1, 0], [0, 0]], atol=1e-6
    )


@pytest.mark.parametrize("case", ["hadron", "antiproton"])
def test_pineappl_gives_the_same(case, table, tmp_path):
    if case == "antiproton":
        tables = {"beams": {"particles": ["p", "pbar"]}, "extends": "isolated-photon"}
        factors = {"renormalisation": 1.5, "factorisation": 1.5}
        tables["generator"] = {"scale_factors": factors | {"fragmentation": 1.5}}
        eta = Variable("photon_eta", [-0.35, 0.1, 0.35])
        table = partonic.tabulate("nlo+qed", tables, eta, Variable("photon_pt", 2), points=3000)
    [path] = partonic.export_table(table, tmp_path / "a.pineappl.lz4").paths
    # PineAPPL takes seconds for each bin and scale. These two tell all three logarithms apart.
    factors = {"R2_F1_D2": (2, 1, 2), "R0.5_F0.5_D1": (0.5, 0.5, 1)}
    if case == "antiproton":
        factors = {"R2_F1": (2, 1, 1), "R1_F0.5": (1, 0.5, 0.5)}
    found = with_pineappl(path, table, [2], list(factors.values()))
    sets = choose_sets(table.analysis, table.order)
    members = predict_spectrum(table, sets, fragmentation_scale=True).members("scale")
    expected = [(members[label] / table.direct_spectrum.widths).ravel()[2] for label in factors]
    np.testing.assert_allclose(found[:, 0], expected, rtol=1e-5)


def test_tables_pool_by_their_points_and_survive_their_files(tmp_path):
    runs = {1: 3000, 2: 1000}
    tables = [
        partonic.tabulate("lo", "rhic", X_E, output=tmp_path / f"{seed}.table", points=n, seed=seed)
        for seed, n in runs.items()
    ]
    pooled = predicted(partonic.load_table(tmp_path / "*.table"))
    first, second = map(predicted, tables)
    np.testing.assert_allclose(pooled.values, 0.75 * first.values + 0.25 * second.values, rtol=1e-6)
    errors = np.hypot(0.75 * first.errors("statistical"), 0.25 * second.errors("statistical"))
    np.testing.assert_allclose(pooled.errors("statistical"), errors, rtol=0.01)
    np.testing.assert_array_equal(predicted(sum(tables)).values, pooled.values)
    with pytest.raises(InputError, match="points of seed 1"):
        sum([*tables, tables[0]])
    other = partonic.tabulate("lo", "rhic", replace(X_E, where="photon_pt > 6"), points=100, seed=3)
    with pytest.raises(InputError, match="differ in variables"):
        tables[0] + other


def test_tasks_and_a_cluster_change_nothing(monkeypatch):
    from distributed import Client

    def values(runner):
        return predicted(partonic.tabulate("lo", "rhic", X_E, points=50_000, runner=runner)).values

    whole = values(Runner(1))
    monkeypatch.setattr(filling, "POINTS_PER_TASK", 20_000)
    with Client(processes=False, n_workers=1, dashboard_address="127.0.0.1:0") as client:
        np.testing.assert_allclose(values(Runner(scheduler=client)), whole, rtol=1e-5)


def test_a_yield_and_a_models_prediction():
    analysis, model = rhic(generator={"scale": "photon_pt"}), STORED / "model_v1.json"
    x, run = Variable("reco_z", [0.2, 0.4, 0.7]), Generated("lo", 5000)
    table = partonic.tabulate("lo", analysis, x, points=5000, model=model, per_trigger=True)
    plain = partonic.fill_histogram(run, analysis, x, model=model, per_trigger=True)
    ours = predicted(table)
    assert ours.unit == plain.unit == "per trigger"
    np.testing.assert_allclose(ours.values, plain.values, rtol=2e-3)
    doubled = plain.members("scale")["double"]
    np.testing.assert_allclose(ours.members("scale")["R2_F2"], doubled, rtol=2e-3)


def test_a_last_edge_of_3_14_means_pi():
    table = partonic.tabulate("lo", "rhic", Variable(DELTA_PHI, [2, 3, 3.14]), points=500)
    assert table.direct_spectrum.edges[-1] == np.pi
    assert table.direct_spectrum.values[-1] == table.direct.total.sum() > 0


def test_a_bin_that_the_cuts_leave_partly_empty(caplog):
    partonic.tabulate("lo", "rhic", Variable("photon_pt", [5, 10, 20]), points=500)
    assert [record.message[:45] for record in caplog.records] == [
        "the analysis cuts the photon at 15 GeV, insid"
    ]


def test_balance_evens_out_a_steep_spectrum():
    analysis = {"extends": "isolated-photon", "objects": {"photon": {"pt": [5, 100]}}}
    x = Variable("photon_pt", [5, 10, 20, 40, 70, 100])
    plain, even = (
        partonic.tabulate("lo", analysis, x, points=20_000, balance=balance).direct_spectrum
        for balance in (False, True)
    )
    assert (even.errors("statistical") / even.values).max() < 0.03
    assert (plain.errors("statistical") / plain.values).max() > 0.1
    assert (
        abs(even.values - plain.values)
        < 4 * np.hypot(even.errors("statistical"), plain.errors("statistical"))
    )[:3].all()


@pytest.mark.parametrize(
    ("analysis", "x", "message"),
    [
        ("rhic-event", "photon_pt", "sums over an event's particles"),
        (HYBRID, "z", "true z is no observable"),
        (rhic(cuts={"soft": "x1 < 0.1"}), "photon_pt", "true x1 is no observable"),
        (HYBRID, Variable("part", [0, 1]), "no measurable variable"),
        (HYBRID, Variable("cos_dphi", [-1 + 1e-13, -0.9]), "not infrared safe"),
        (HYBRID, Variable("sin(hadron_phi - photon_phi)", [1e-9, 1]), "not infrared safe"),
        (HYBRID, Variable(DELTA_PHI, [2, 3.13, 3.2]), "not infrared safe"),
        (HYBRID, Variable("photon_pt", [20, 30]), "no point falls in the bins"),
        (HYBRID, Variable("photon_pt", 400), "above the limit"),
    ],
)
def test_refusals(analysis, x, message, tmp_path):
    with pytest.raises(InputError, match=message):
        partonic.tabulate("nlo", analysis, x, output=tmp_path / "a.table", points=100)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "values", "errors"),
    [
        ("nlo", [53704, 13453.5], [11660, 2746]),
        ("yield", [0.059749, 0.010369], [0.006766, 0.002257]),
    ],
)
def test_format_1_opens(name, values, errors):
    spectrum = predicted(partonic.load_table(STORED / f"table_v1_{name}.table"))
    np.testing.assert_allclose([spectrum.values, spectrum.errors()], [values, errors], rtol=1e-3)


def test_damaged_files(tmp_path):
    whole, path = (STORED / "table_v1_nlo.table").read_bytes(), tmp_path / "a.table"
    middle = len(whole) // 2
    for content in (b"", whole[:middle], whole[:middle] + bytes(8) + whole[middle + 8 :]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a table, or is damaged"):
            partonic.load_table(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("table.json", '{"format": "partonic-table", "format_version": 99}')
    with pytest.raises(InputError, match="newer table format"):
        partonic.load_table(path)


def test_the_commands(tmp_path, monkeypatch):
    from typer.testing import CliRunner

    monkeypatch.chdir(tmp_path)
    command = (
        "tabulate lo -c rhic -x hadron_pt --bins 2,4,15 -n 2e3 --per-trigger -o a.table --json"
    )
    result = json.loads(CliRunner().invoke(app, command).stdout)
    assert (result["edges"], result["unit"]) == ([2, 4, 15], "per trigger")
    np.testing.assert_allclose(
        result["values"], predicted(partonic.load_table("a.table")).values, rtol=2e-3
    )
    report = CliRunner().invoke(app, "export a.table -o a.pineappl.lz4").stdout
    assert "summed over the ids -211, 211" in report
    assert pineappl.grid.Grid.read("a.triggers.pineappl.lz4").bin_normalizations() == [1]
