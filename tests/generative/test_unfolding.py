"""A truth t ~ N(0, 1), measured as m = t + N(0, 1), has the posterior N(m / 2, 1 / 2)."""

import json

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import leading_order, toy_factor, toy_noise, toy_pairs, write_tree
from native import needs, root_script
from typer.testing import CliRunner

import partonic
from partonic import InputError, LearnSettings, Runner
from partonic.cli.main import app

QUICK = LearnSettings(steps=600)
SPREAD = 0.5**0.5


def smeared(rows, seed, shift=0.0):
    truth, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return {"t": truth + shift, "m": truth + shift + noise}


def command(*arguments):
    return CliRunner().invoke(app, [str(item) for item in arguments], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unfolding")
    path = write_tree(folder / "simulation.root", smeared(20_000, 0))
    options = ("--given", "m", "--columns", "t", "--steps", 600, "-o", folder / "model.json")
    assert "The model passed its checks" in command("learn", "unfolding", path, *options)
    return folder / "model.json"


def test_the_report_has_the_coverage_and_the_priors_share(model):
    report = json.loads((model.parent / "model_report/report.json").read_text())
    assert report["posteriors"]["t"]["coverage"] == pytest.approx(
        {"68%": 0.68, "95%": 0.95}, abs=0.03
    )
    assert report["posteriors"]["t"]["prior_left"][:2] == pytest.approx([0.5, 0.25], abs=0.08)
    with uproot.open(model.parent / "model_report/spectra.hist.root") as file:
        density, edges = file["t_model"].to_numpy()
    assert density @ np.diff(edges) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("method", ["flow", "gan"])
def test_the_posterior_is_the_known_one(method, model):
    if method == "gan":
        settings = LearnSettings(method="gan", steps=1500)
        simulation = ak.Array(smeared(20_000, 0))
        model = partonic.learn_unfolding(
            simulation, given="m", columns="t", settings=settings
        ).model
    rows = partonic.sample(model, ak.Array({"m": [-2.0, 0.0, 1.0]}), draws=5000)
    draws = rows.t.to_numpy().reshape(3, -1)
    # So short a training leaves the GAN's means up to 0.11 off, depending on the seed.
    assert draws.mean(axis=1) == pytest.approx([-1, 0, 0.5], abs=0.07 if method == "flow" else 0.15)
    assert draws.std(axis=1) == pytest.approx([SPREAD] * 3, abs=0.04 if method == "flow" else 0.12)


def test_negative_weights_are_subtracted_from_the_posterior():
    """Rows with a false truth come once with each sign, and have 40% of Σ|w|."""
    parts = [smeared(30_000, 4), smeared(10_000, 5), smeared(10_000, 6)]
    table = {key: np.concatenate([part[key] for part in parts]) for key in "tm"}
    table["t"][30_000:] += 1
    table["weight"] = np.repeat([1.0, 1.0, -1.0], [30_000, 10_000, 10_000])
    learned = partonic.learn_unfolding(ak.Array(table), given="m", columns="t", settings=QUICK)
    rows = partonic.sample(learned.model, ak.Array({"m": [-1.0, 1.0]}), draws=5000)
    draws = rows.t.to_numpy().reshape(2, -1)
    assert draws.mean(axis=1) == pytest.approx([-0.5, 0.5], abs=0.07)
    assert draws.std(axis=1) == pytest.approx([SPREAD] * 2, abs=0.06)


@pytest.mark.parametrize("given", [(), "photon_pt,hadron_pt,photon_eta,hadron_eta"])
def test_a_fixed_order_calculation_is_refused_before_training(given, tmp_path):
    with pytest.raises(InputError, match=r"weights cancel to .* Train on showered events"):
        partonic.learn_unfolding(
            partonic.Generated("nlo", 3000), tmp_path / "model.json", given=given, config="rhic"
        )
    assert list(tmp_path.iterdir()) == []


def test_each_entry_keeps_its_place_and_its_weight(model, tmp_path):
    data = write_tree(tmp_path / "data.root", {"m": [0.5, -1.0, 2.0], "weight": [2.0, 4.0, -6.0]})
    command("sample", model, data, "--draws", 2, "-o", tmp_path / "out.root")
    with uproot.open(tmp_path / "out.root") as file:
        assert file["events"].classname == "TTree"
        rows = file["events"].arrays()
    assert rows.m.tolist() == [0.5, 0.5, -1, -1, 2, 2]
    assert rows.weight.tolist() == [1, 1, 2, 2, -3, -3]
    assert rows.entry.tolist() == rows.event.tolist() == [0, 0, 1, 1, 2, 2]
    in_chunks = partonic.sample(model, data, draws=2, runner=Runner(2, chunk_size=1))
    assert in_chunks.t.tolist() == pytest.approx(rows.t.tolist(), abs=1e-5)
    assert len(partonic.sample(model, ak.Array({"m": np.zeros(0)}))) == 0


def test_data_beyond_the_training_are_counted(model, tmp_path, caplog):
    drawn = partonic.write_sample(model, tmp_path / "out.root", ak.Array({"m": [0.0, 1e3]}))
    assert (drawn.rows, drawn.out_of_range) == (2, 1)
    assert "outside the range of the training" in caplog.text


def test_each_iteration_halves_what_is_left_of_the_prior(model):
    data = ak.Array({"m": smeared(20_000, 1, shift=1.0)["m"]})
    assert ak.mean(partonic.sample(model, data).t) == pytest.approx(0.5, abs=0.04)
    simulation = model.with_name("simulation.root")
    learned = partonic.learn_unfolding(
        simulation, given="m", columns="t", data=data, settings=QUICK
    )
    assert ak.mean(partonic.sample(learned.model, data).t) == pytest.approx(0.875, abs=0.06)


@pytest.fixture(scope="module")
def friend(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("quantiles"), toy_pairs(300, seed=2)
    table["photon_pt"][::3] = 2.0
    data = write_tree(folder / "data.root", {k: v for k, v in table.items() if "_" in k})
    simulation = ak.Array(toy_pairs(20_000, seed=1))
    learned = partonic.learn_unfolding(simulation, columns="z", config="rhic", settings=QUICK)
    # So short a training leaves the intervals a few points too narrow for the report.
    partonic.write_quantiles(
        learned.model, folder / "friend.root", data, draws=999, allow_failed=True
    )
    return folder / "friend.root", table


def test_quantiles_of_an_analysis_pairs(friend):
    path, table = friend
    with uproot.open(path) as file:
        found = file["partonic"].arrays()
    assert found.nPair.tolist() == [0, 1, 1] * 100
    passed = table["photon_pt"] > 2
    lower, median, upper = (ak.flatten(found[f"Pair_z_{level}"]) for level in ("q16", "q50", "q84"))
    formula = leading_order(table)["z"]
    centre, spread = ((formula * item(table))[passed] for item in (toy_factor, toy_noise))
    assert np.sqrt(np.mean(((median - centre) / spread) ** 2)) < 0.35
    assert np.mean((upper - lower) / 2 / spread) == pytest.approx(1, abs=0.1)


@needs("root")
def test_root_takes_the_quantiles_as_a_friend(friend):
    code = """TFile file("data.root"); auto tree = file.Get<TTree>("events");
    tree->AddFriend("partonic", "friend.root");
    std::cout << tree->Draw("Pair_z_q50", "photon_pt > 5 && Pair_z_q84 > Pair_z_q16", "goff");"""
    assert root_script(code, friend[0].parent).stdout.split()[-1] == "200"


def test_what_sample_refuses(model, tmp_path):
    data = ak.Array({"m": [0.0]})
    for options, message in [
        ({"events": 5}, "Give the data to unfold"),
        ({"data": data, "events": 5}, "not -n"),
        ({"data": data, "draws": 0}, "from 1 to 10,000"),
        ({"data": data, "seed": -1}, "seed must be"),
        ({"data": ak.Array({"other": [0.0]})}, "has no branch 'm'"),
    ]:
        with pytest.raises(InputError, match=message):
            partonic.write_sample(model, tmp_path / "out.root", **options)
    with pytest.raises(InputError, match="is an input"):
        partonic.write_sample(model, model, data, force=True)
    assert list(tmp_path.iterdir()) == []


def test_a_sample_generated_flat_unfolds_its_tail():
    """With a spectrum of 1/t⁵ and a 5% resolution, the median of log(t/m) is −4 · 0.05²."""
    random = np.random.default_rng(3)
    t = np.exp(random.uniform(np.log(20), np.log(2000), 30_000))
    table = {"t": t, "m": t * np.exp(0.05 * random.normal(size=len(t))), "weight": t**-4}
    learned = partonic.learn_unfolding(ak.Array(table), given="m", columns="t", settings=QUICK)
    # Most of the weight is at the sharp edge of t, which so short a training blurs.
    data = ak.Array({"m": [40.0, 300.0, 1200.0]})
    rows = partonic.sample(learned.model, data, draws=2000, allow_failed=True)
    logs = np.log(rows.t / rows.m).to_numpy().reshape(3, -1)
    assert np.median(logs, axis=1) == pytest.approx([-0.01] * 3, abs=0.01)
    lower, upper = np.quantile(logs, [0.1587, 0.8413], axis=1)
    assert (upper - lower) / 2 == pytest.approx([0.05] * 3, abs=0.005)
    assert np.mean(np.abs(logs) > 0.25) < 0.003
