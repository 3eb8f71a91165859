"""An unfolding that is learned from both levels: matching, purity, efficiency and the prior."""

import json
import math

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import write_tree
from scipy.special import ndtr
from toy_detector import DETECTOR, EDGES, TRUTH, toy_events
from typer.testing import CliRunner

import partonic
from partonic import InputError, LearnSettings, Runner
from partonic.cli.main import app
from partonic.generative import rows as row_limits
from partonic.generative.checkpoints import Checkpoints
from partonic.generative.matched_rows import Level, MatchedInputs
from partonic.generative.prior import DRAWS_PER_ROW, PriorResponse, UnfoldedRows
from partonic.generative.reading import Wanted, plan_levels
from partonic.generative.sample import Sample
from partonic.generative.share_fitting import fit_share
from partonic.generative.space import Space
from partonic.generative.training import Trainer
from partonic.parallel.progress import progress_bar

RESOLUTION, STEPS = 0.25, 300
LEVELS = {"config": DETECTOR, "truth": TRUTH, "columns": "hadron_pt", "given": "hadron_pt"}
LEVEL_FILE = """extends = "rhic"
objects.photon.isolation = false
targets = {{ x1 = false, x2 = false }}
input.branches = {{ photon = "{0}Ph", hadron = "{0}Tr", hadron_pdgId = false }}
"""


def with_branches(level, **branches):
    return level | {"input": {"branches": level["input"]["branches"] | branches}}


def spectrum(rows, weight="weight"):
    return np.histogram(rows.hadron_pt.to_numpy(), EDGES, weights=rows[weight].to_numpy())[0]


def matched_rows(inputs, config=DETECTOR, truth=TRUTH, columns="hadron_pt", chunk_size=None):
    runner = Runner(2, chunk_size=chunk_size)
    detector, particle, space, given = plan_levels(
        Wanted(columns), Wanted("hadron_pt"), config, truth
    )
    levels = Level(detector, given.names), Level(particle, space.names)
    return MatchedInputs(inputs, *levels, 0.2, runner).read()


@pytest.fixture(scope="module")
def simulation():
    return toy_events(60_000, 0, resolution=RESOLUTION)


@pytest.fixture(scope="module")
def model(simulation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    path = write_tree(folder / "simulation.root", {k: simulation[k] for k in simulation.fields})
    for name, prefix in (("detector", ""), ("truth", "Gen")):
        (folder / f"{name}.toml").write_text(LEVEL_FILE.format(prefix))
    arguments = ["learn", "unfolding", path, "--columns", "hadron_pt", "--given", "hadron_pt"]
    arguments += ["-c", folder / "detector.toml", "--truth", folder / "truth.toml"]
    arguments += ["--steps", STEPS, "-o", folder / "model.json"]
    printed = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    assert "Corrected total over the true one" in printed
    assert "The model passed its checks" in printed
    return folder / "model.json"


def test_pairs_are_matched_as_a_plain_loop_does():
    events = toy_events(600, 3, weights=True)
    detected, true = (partonic.select(events, level).tolist() for level in (DETECTOR, TRUTH))

    def distances(one, other):
        for name in ("photon", "hadron"):
            eta, phi = (one[f"{name}_{k}"] - other[f"{name}_{k}"] for k in ("eta", "phi"))
            yield math.hypot(eta, math.remainder(phi, math.tau))

    near = [
        (math.hypot(*distances(one, other)), i, j)
        for i, one in enumerate(detected)
        for j, other in enumerate(true)
        if one["entry"] == other["entry"] and max(distances(one, other)) <= 0.2
    ]
    partners = {}
    for _, i, j in sorted(near):
        if i not in partners and j not in partners.values():
            partners[i] = j
    rows = matched_rows([events[:250], events[250:]], chunk_size=70)
    matched = rows.matched
    assert np.column_stack([matched.given, matched.values, matched.weight]).tolist() == [
        [detected[i]["hadron_pt"], true[j]["hadron_pt"], true[j]["weight"]]
        for i, j in sorted(partners.items())
    ]
    assert rows.detected.given[:, 0].tolist() == [pair["hadron_pt"] for pair in detected]
    assert sorted(rows.true.values[:, 0]) == sorted(pair["hadron_pt"] for pair in true)
    assert rows.event.tolist() == matched_rows(events).event.tolist()
    assert rows.event[-1] + 1 == len({pair["entry"] for pair in detected + true})


def test_a_target_is_learned_from_the_true_pair():
    events = toy_events(300, 4)
    truth = TRUTH | {"targets": TRUTH["targets"] | {"z": {"truth": ["hadron_pt / 10"]}}}
    z, pt = matched_rows(events, truth=truth, columns="z,hadron_pt").true.values.T
    assert z == pytest.approx(pt / 10)
    assert len(z) == len(partonic.select(events, TRUTH))


def test_the_report_checks_the_total_and_not_only_the_shape(model, simulation):
    closure = json.loads((model.parent / "model_report/report.json").read_text())["closure"]
    counts = [len(partonic.select(simulation, level)) for level in (DETECTOR, TRUTH)]
    assert closure["efficiency"] / closure["purity"] == pytest.approx(
        counts[0] / counts[1], abs=0.03
    )
    assert closure["total"] == pytest.approx(1, abs=3 * closure["total_error"])
    assert closure["unseen"] == 0
    with uproot.open(model.parent / "model_report/spectra.hist.root") as file:
        density, edges = file["hadron_pt_model"].to_numpy()
    assert density @ np.diff(edges) == pytest.approx(closure["total"], abs=0.005)


def test_the_efficiency_is_the_toys(model):
    """A track is found with 0.9 − 0.4 / pT, and must stay above 2 GeV."""
    ensemble, pt = partonic.load_generative(model).ensemble, np.array([2.1, 2.5, 3.0, 4.0, 6.0])
    expected = (0.9 - 0.4 / pt) * ndtr(np.log(pt / 2) / RESOLUTION)
    found = ensemble.corrections[0].efficiency(ensemble.space, pt[:, np.newaxis])
    # The photon is found with 0.85, and the other cuts lose a few per cent more.
    assert found == pytest.approx(0.85 * 0.955 * expected, abs=0.04)
    # A particle's draw may cross the truth's cut, and must not get a huge weight for it.
    beyond = ensemble.corrections[0].efficiency(ensemble.space, np.array([[1.9]]))
    assert beyond == pytest.approx(0.85 * 0.955 * 0.7 / 2, abs=0.06)


@pytest.mark.parametrize("tilt", [-0.3, 0.3])
def test_draws_give_the_particle_level_and_the_bias_of_the_prior(model, tilt):
    data = toy_events(60_000, 1, tilt, RESOLUTION)
    truth = partonic.select(data, TRUTH)
    measured = data[[name for name in data.fields if not name.startswith("Gen")]]
    rows = partonic.sample(model, measured)
    assert ak.sum(rows.weight) == pytest.approx(len(truth), rel=0.025)
    central, varied = (spectrum(rows, k) / spectrum(truth) for k in ("weight", "weight_prior_up"))
    assert (central[0] - central[-2]) * np.sign(tilt) > 0.06
    # Neither the short training's errors nor the data's are in the variation.
    assert (np.abs(central - 1) < 2 * np.hypot(varied - central, 0.02)).all()
    assert (varied[0] - varied[-2]) * np.sign(tilt) < 0.03


def test_draws_keep_their_measured_row_in_any_chunks(model, tmp_path):
    data = toy_events(300, 2, weights=True)
    pairs, rows = partonic.select(data, DETECTOR), partonic.sample(model, data, draws=2)
    assert rows.measured_hadron_pt[::2].tolist() == pairs.hadron_pt.tolist()
    expected = np.repeat(pairs.weight / 2, 2) * rows.purity / rows.efficiency
    assert rows.weight.tolist() == pytest.approx(expected.tolist())
    partonic.write_sample(
        model, tmp_path / "out.root", data, draws=2, runner=Runner(2, chunk_size=70)
    )
    with uproot.open(tmp_path / "out.root") as file:
        varied = file["events"]["weight_prior_up"].array()
        record = json.loads(file["partonic_sample"])
    assert varied.tolist() == pytest.approx(rows.weight_prior_up.tolist(), rel=1e-4)
    assert record["analysis"]["input"]["branches"]["hadron"] == "GenTr"
    assert len(partonic.sample(model, data[:0])) == 0


def test_quantiles_come_with_the_purity(model, tmp_path):
    data = toy_events(300, 2)
    path = write_tree(tmp_path / "data.root", {k: data[k] for k in data.fields})
    partonic.write_quantiles(model, tmp_path / "friend.root", path, draws=39)
    with uproot.open(tmp_path / "friend.root") as file:
        purity = ak.flatten(file["partonic"]["Pair_purity"].array())
    assert purity.tolist() == pytest.approx(partonic.sample(model, data).purity.tolist(), rel=1e-5)


def test_reweighting_to_data_shrinks_the_priors_variation(model, simulation):
    """The simulation's weight and cross section are not the data's."""
    simulation, data = simulation[:30_000], toy_events(30_000, 1, 0.3, RESOLUTION)
    weighted = ak.with_field(simulation, np.full(len(simulation), 2.0), "w")
    config = with_branches(DETECTOR, weight="w")
    config["input"]["cross_section"] = 5.0
    settings = LearnSettings(steps=STEPS, iterations=1)
    learned = partonic.learn_unfolding(
        weighted, **LEVELS | {"config": config}, data=data, settings=settings
    )
    assert learned.report.failures == []
    before, after = (partonic.sample(item, data) for item in (model, learned.model))
    assert ak.sum(after.weight) == pytest.approx(len(partonic.select(data, TRUTH)), rel=0.03)
    shifts = [spectrum(r, "weight_prior_up") / spectrum(r) - 1 for r in (before, after)]
    assert np.ptp(shifts[1]) < 0.7 * np.ptp(shifts[0])


def test_a_share_with_signed_weights_and_a_detectors_factors():
    """Misses come with either sign, so counting |w| would give too low an efficiency."""
    random = np.random.default_rng(5)
    t, chance = random.uniform(-1, 1, 60_000), random.random(60_000)
    cancels = np.arange(60_000) % 3 == 0
    weight = np.where(cancels, random.choice([-1.0, 1.0], 60_000), 1.0)
    matched = 1.3 * (~cancels & (chance < 0.55 + 0.4 * t))
    trainer = Trainer(LearnSettings(steps=STEPS), random, Checkpoints(), progress_bar(shown=False))
    pairs = Sample(t[:, np.newaxis], np.empty((60_000, 0)), weight, np.arange(60_000))
    share = fit_share(trainer, Space(columns=("t",)), pairs, matched)
    at = np.array([-0.8, 0.0, 0.8])
    found = share(Space(columns=("t",)), at[:, np.newaxis])
    assert found == pytest.approx(1.3 * (0.55 + 0.4 * at), rel=0.08)


def test_truth_that_the_detector_cannot_see_fails_and_weighs_no_more_than_the_limit(simulation):
    config, simulation = DETECTOR | {"cuts": {"hard": "hadron_pt > 4.5"}}, simulation[:20_000]
    settings = LearnSettings(steps=STEPS, ensemble=2)
    learned = partonic.learn_unfolding(simulation, **LEVELS | {"config": config}, settings=settings)
    closure, true = learned.report.closure, partonic.select(simulation, TRUTH).hadron_pt
    grid = np.linspace(2, 4, 2001)
    efficiency = 0.8 * (0.9 - 0.4 / grid) * ndtr(np.log(grid / 4.5) / RESOLUTION)
    edge = np.interp(closure.least_efficiency, efficiency, grid)
    assert closure.unseen[0] == pytest.approx(ak.mean(true < edge), abs=0.08)
    assert "Narrow the truth's cuts" in learned.report.failures[0]
    rows = partonic.sample(learned.model, simulation, allow_failed=True)
    assert ak.sum(rows.weight) < 0.9 * len(true)
    assert ak.max(rows.weight) < 22 / closure.efficiency[0]
    for member in (0, 1):
        seen = rows[(rows.member == member) & (rows.hadron_pt > 4.5)]
        assert 2 * ak.sum(seen.weight) == pytest.approx(ak.sum(true > 4.5), rel=0.1)


@pytest.mark.parametrize(("shift", "resolution"), [(0.3, 1.0), (-0.3, 0.5), (0.0, 1.0)])
def test_the_priors_variation_is_the_bias_of_a_gaussian_posterior(shift, resolution):
    """With the prior N(0, 1), the unfolding recovers 1 / (1 + resolution²) of a shift."""
    random, space, rows = np.random.default_rng(6), Space(columns=("t",)), 50_000
    recovered = 1 / (1 + resolution**2)

    def events(mean):
        t = random.normal(mean, 1, (rows, 1))
        return Sample(t, random.normal(t, resolution), np.ones(rows), np.arange(rows))

    def draws(sample, count=DRAWS_PER_ROW):
        return random.normal(recovered * sample.given.repeat(count, 0), (1 - recovered) ** 0.5)

    simulated, data = events(0), events(shift)
    unfolded = [UnfoldedRows(simulated, draws(simulated))]
    prior = PriorResponse.fit(space, simulated, draws(simulated), unfolded)
    change, t = prior.change(space, [UnfoldedRows(data, draws(data))]), draws(data, 1)
    factors = change.factors(t, draws(data, 3), rows)
    assert factors.mean() == pytest.approx(1, abs=0.003)
    moved = np.average(t[:, 0], weights=factors) - t.mean()
    assert moved == pytest.approx((1 - recovered) * shift, abs=0.012)


def test_what_is_refused(model, monkeypatch):
    events = toy_events(300, 4, weights=True)
    for changes, message in [
        ({"config": None}, "needs a whole analysis"),
        ({"given": "z"}, "z is a target, which data lack"),
        ({"columns": "purity=hadron_pt"}, "has another meaning"),
        ({"columns": "z"}, "has no true z. Name its branch"),
        ({"settings": LearnSettings(match_radius=1e-9)}, "measured pairs matches one"),
        ({"truth": with_branches(TRUTH, weight="10 * weight")}, "at detector level, but"),
    ]:
        with pytest.raises(InputError, match=message):
            partonic.learn_unfolding(events, **LEVELS | changes)
    with pytest.raises(InputError, match="holds only for the selection"):
        partonic.sample(model, events, config=DETECTOR | {"cuts": {"hard": "hadron_pt > 3"}})
    monkeypatch.setattr(row_limits, "MAX_NUMBERS", 500)
    with pytest.raises(InputError, match="the limit for training"):
        matched_rows(events, chunk_size=50)
