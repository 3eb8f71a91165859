"""What predict refuses and passes, by the checks of validation/validity.py on fewer events."""

import json
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import validity
import variations as vary
from builders import particle_list, rhic, write_tree
from typer.testing import CliRunner

import partonic
from partonic import InputError
from partonic.cli.main import app

STORED = Path(__file__).parents[1] / "stored"
# Of second degree, since a network would take far longer to train.
QUICK = partonic.Correction(max_degree=2)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def halves():
    events = vary.read(partonic.demo_sample())
    return ak.to_packed(events[0::2]), ak.to_packed(events[1::2])


@pytest.fixture(scope="module")
def fair(halves):
    return halves[1]


@pytest.fixture(scope="module")
def narrow(fair):
    """Tracks in a narrow acceptance."""
    return vary.narrower(vary.tracks(fair, np.random.default_rng(1)), None)


@pytest.fixture(scope="module")
def model_file(halves, tmp_path_factory):
    path = tmp_path_factory.mktemp("validity") / "model.json"
    partonic.fit(halves[0], "rhic-event", path, method=QUICK)
    return path


@pytest.fixture(scope="module")
def model(model_file):
    return partonic.load_model(model_file)


@pytest.fixture(scope="module")
def quiet(halves):
    """A model and events without soft particles, and so with hardly any underlying event."""
    training, test = (vary.higher_threshold(events, None, pt=0.8) for events in halves)
    return partonic.fit(training[:2500], "rhic-event", method=QUICK), test


@pytest.fixture(scope="module")
def nlo(shared_adaptation):
    """A model, and independent rows."""
    training, test = (partonic.Generated("nlo", 10_000, seed) for seed in (1, 2))
    return partonic.fit(training, "rhic"), partonic.select(test, "rhic")


def as_file(path, events):
    return write_tree(path, {name: events[name] for name in events.fields})


def distance_of(events, model, *config, **options):
    return partonic.predict(events, model, *config, **options).attrs["distance"]


@pytest.mark.parametrize("change", validity.SPECTRA.values(), ids=lambda item: item.__name__)
def test_another_spectrum_passes_without_a_word(model, fair, change, rng, caplog):
    distance, bias, _ = validity.judged(model, change(fair, rng))
    assert max(map(abs, bias.values())) < 0.3
    assert distance["pairs"] > 1000
    assert validity.verdict(distance) == "passed"
    assert not caplog.messages


def assert_refused_and_biased(model, events):
    with pytest.raises(InputError, match=r"differs from the model's training.*--allow-mismatch"):
        partonic.predict(events, model)
    distance, bias, _ = validity.judged(model, events)
    assert max(abs(bias[target]) for target in distance["biased"]) > 0.2
    assert distance["shift"]["z"] == pytest.approx(bias["z"], abs=0.25)


@pytest.mark.parametrize("change", [vary.tracks, vary.narrower])
def test_another_detector_is_refused_and_its_bias_foreseen(model, fair, change, rng):
    assert_refused_and_biased(model, change(fair, rng))


def test_an_underlying_event_that_training_lacked_is_refused(quiet, rng):
    model, events = quiet
    assert not distance_of(events, model)["mismatch"]
    assert_refused_and_biased(model, vary.underlying_event(events, rng))


def test_a_difference_without_a_bias_is_a_warning(model, fair, caplog):
    distance, bias, _ = validity.judged(model, vary.higher_threshold(fair, None, pt=0.35))
    assert max(map(abs, bias.values())) < 0.3
    assert validity.verdict(distance) == "warned"
    assert "differ most, in standard deviations: multiplicity (-" in caplog.text


def test_a_model_with_one_sum_goes_by_the_shift_alone(halves, rng):
    analysis = rhic(
        sums={"cone": {"of": "particle_pt", "around": "hadron", "radius": 0.7}},
        observables={"jet_pt": {"expression": "hadron_pt + cone", "range": [2, 30]}},
    )
    model, fair = partonic.fit(halves[0], analysis, method=QUICK), halves[1]
    assert not distance_of(vary.photon_trigger(fair, rng), model)["mismatch"]
    with pytest.raises(InputError, match=r"z by about \+.*jet_pt \(-"):
        partonic.predict(vary.tracks(fair, rng), model)


def test_no_fair_sample_is_refused(model, halves, rng):
    training, test = (partonic.select(events, "rhic-event") for events in halves)
    small = partonic.Correction("rhic-event", max_degree=2).fit(training[:300], training[:300])
    assert small.distance(test).pairs
    for estimator in (model.estimator, small):
        sizes = (3, 15, 60, 400, 3000)
        assert not sum(validity.refusals(estimator, test, n, rng, samples=10) for n in sizes)
        assert not estimator.distance(test).mismatch


def test_the_command_refuses_and_leaves_nothing(model_file, narrow, tmp_path):
    data = as_file(tmp_path / "data.root", narrow)
    command = ["predict", str(data), "-m", str(model_file), "-o", str(tmp_path / "out.root")]
    for options in ([], ["--copy"]):
        with pytest.raises(InputError, match=r"data\.root: .* z by about \+.*event_.*Train on"):
            CliRunner().invoke(app, [*command, *options], catch_exceptions=False)
        assert list(tmp_path.iterdir()) == [data]
    result = CliRunner().invoke(app, [*command, "--allow-mismatch", "--json"])
    distance = json.loads(result.stdout)["distance"]
    assert distance["mismatch"]
    assert "z" in distance["biased"]
    assert (tmp_path / "out.root").exists()
    result = CliRunner().invoke(app, [*command, "--allow-mismatch", "--force"])
    assert f"apart from their spectrum: {distance['unexplained']:.1f}"[:-1] in result.stdout


def test_one_mismatched_file_is_not_hidden_by_others(model, fair, narrow, tmp_path):
    files = [as_file(tmp_path / "good.root", fair), as_file(tmp_path / "bad.root", narrow[:1200])]
    assert not distance_of(ak.concatenate([fair, narrow[:1200]]), model)["mismatch"]
    with pytest.raises(InputError, match=r"bad\.root: differs"):
        partonic.write_predictions(files, model, tmp_path / "friends")
    assert sorted(tmp_path.iterdir()) == sorted(files)


def test_slices_of_the_hard_process_pass(model, fair):
    slices = np.digitize(fair.parton_pt.to_numpy(), [5, 7, 10, 13])
    assert not distance_of([fair[slices == n] for n in range(5)], model)["mismatch"]


def test_scores_and_plots_refuse_nothing(model, narrow):
    score = partonic.evaluate(narrow, model).score("correction", "z")
    assert score.bias > 0.3 * model.summary()["rms"]["z"]
    found = partonic.fill_histogram(narrow, None, "reco_z", model=model)
    assert found.to_hist().values().sum() > 0


def test_the_distance_is_the_same_in_chunks_and_from_the_estimator(model, narrow):
    pairs = partonic.select(narrow, "rhic-event")
    expected = model.estimator.distance(pairs)
    runner = partonic.Runner(chunk_size=3000)
    found = distance_of(narrow, model, allow_mismatch=True, runner=runner)
    for key in ("pairs", "unexplained", "unexplained_error", "shift", "shift_error", "farthest"):
        assert found[key] == pytest.approx(getattr(expected, key), rel=1e-6)


def test_no_weight_is_needed_and_none_is_refused(model, fair):
    fair = fair[:1500]
    expected = partonic.predict(ak.without_field(fair, "weight"), model)
    lists = ak.unflatten(np.ones(3000), 2)
    for weight in (lists, np.where(np.arange(1500) % 9, 1.0, np.nan), 0.0, -999.0):
        found = partonic.predict(ak.with_field(fair, weight, "weight"), model)
        assert ak.array_equal(found, expected)
    mapped = {"input": {"branches": {"weight": "absent * 2"}}}
    assert distance_of(fair, model, mapped) == expected.attrs["distance"]


def test_further_cuts_on_the_observables_pass_but_hide_nothing(model, fair, narrow):
    cuts = {"cuts": {"quiet": "multiplicity < 9 and jet04_pt < 1.3 * hadron_pt"}}
    assert distance_of(fair, model, cuts) == distance_of(fair, model)
    with pytest.raises(InputError, match="differs from the model's training events"):
        partonic.predict(narrow, model, cuts)


def test_the_summary_includes_pairs_that_fail_the_training_cuts(quiet, rng):
    """The unmatched pairs lie in far busier events than those that are trained on."""
    model, test = quiet
    matched, busy = test[:1500], vary.underlying_event(test[1500:4500], rng, mean=15)
    flagged = [ak.with_field(own, own is matched, "matched") for own in (matched, busy)]
    events = ak.concatenate(flagged)
    assert distance_of(events, model, allow_mismatch=True)["mismatch"]
    analysis = {"extends": "rhic-event", "training_cuts": {"matched": "matched == 1"}}
    own = partonic.fit(events, analysis, method=QUICK)
    distance = distance_of(events, own)
    assert distance["pairs"] > 2 * own.training.pairs
    assert validity.verdict(distance) == "passed"
    assert max(map(abs, distance["shift"].values())) < 0.1


def test_a_model_knows_what_its_truth_means(model, nlo, tmp_path):
    partonic.save_model(nlo[0], tmp_path / "nlo.json")
    assert partonic.load_model(tmp_path / "nlo.json").truth == "nlo-pdf-arguments"
    assert model.truth == "hard-process"
    assert partonic.load_model(STORED / "model_v1_nlo.json").truth == "unknown"


def test_nlo_and_showered_events_are_told_apart(nlo, fair, toy_model):
    model, rows = nlo
    cause = "holds showered .* trained on NLO events.* cos_dphi.*partonic generate pythia"
    for showered in (partonic.demo_sample(), fair[:100]):
        with pytest.raises(InputError, match=cause):
            partonic.predict(showered, model)
    with pytest.raises(InputError, match="holds NLO events.* trained on showered"):
        partonic.predict(rows, toy_model)


def test_no_fair_nlo_sample_is_refused(nlo, rng):
    model, rows = nlo
    assert ak.min(rows.weight) < 0
    assert distance_of(rows, model)["applied_to"] == "nlo"
    assert not sum(validity.refusals(model.estimator, rows, n, rng, 20) for n in (3, 30, 300))


def test_formulas_and_models_of_format_1_apply_to_anything(nlo, narrow):
    formulas = partonic.fit(nlo[1], "rhic", method="leading-order")
    for model in (formulas, STORED / "model_v1_nlo.json", STORED / "model_v1_network.json"):
        predicted = partonic.predict(narrow, model)
        assert predicted.attrs["distance"] is None
        assert ak.count(predicted.z) > 1000


@pytest.mark.parametrize("events", [[], [[]], [[(8.5, 0.1, 0.0, 22), (4.0, -0.1, 3.0, 211)]]])
def test_too_few_pairs_have_no_distance(model, events):
    distance = distance_of(ak.Array(particle_list(events)), model)
    assert (distance["pairs"], distance["mismatch"]) == (0, False)
