"""Models of distributions that are known exactly."""

import awkward as ak
import numpy as np
import pytest
from scipy import stats

import partonic
from partonic import InputError, LearnSettings
from partonic.generative import checkpoints, training

QUICK = LearnSettings(steps=300)


def parabola(rows=8000, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, rows)
    return {"x": x, "y": x**2 + 0.1 * random.normal(size=rows)}


def z_decays(rows=8000):
    """Isotropic, at rest, with a Breit-Wigner mass of 91 ± 1.25 GeV."""
    random = np.random.default_rng(1)
    mass = 91 + 1.25 * np.tan(random.uniform(-1.5, 1.5, rows))
    direction = random.normal(size=(3, rows))
    momentum = mass / 2 * direction / np.linalg.norm(direction, axis=0)
    return ak.Array(
        {
            f"{name}_p{axis}": sign * momentum[k]
            for name, sign in (("a", 1), ("b", -1))
            for k, axis in enumerate("xyz")
        }
    )


def moving_z(rows=8000):
    """Any two massless momenta, scaled to such a mass."""
    random = np.random.default_rng(2)
    a, b = random.normal(size=(2, 3, rows)) + np.array([[[1], [0], [0]], [[-1], [0], [0]]])
    squared = 2 * (np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0) - np.sum(a * b, axis=0))
    scale = (91 + 1.25 * np.tan(random.uniform(-1.5, 1.5, rows))) / np.sqrt(squared)
    names = [f"{name}_p{axis}" for name in "ab" for axis in "xyz"]
    return ak.Array(dict(zip(names, scale * np.vstack([a, b]), strict=True)))


def mass_quartiles(events):
    squares = sum((events[f"a_p{axis}"] + events[f"b_p{axis}"]) ** 2 for axis in "xyz")
    return np.quantile(
        np.sqrt((events.a_e + events.b_e) ** 2 - squares).to_numpy(), [0.25, 0.5, 0.75]
    )


def test_the_flow_learns_a_weighted_curve():
    table = parabola()
    weight = 1 + table["x"]
    learned = partonic.learn_events(
        ak.Array(table | {"weight": weight}), columns="x,y", settings=QUICK
    )
    events = partonic.sample(learned.model, events=20_000)
    assert events.fields == ["x", "y", "weight"]
    assert ak.sum(events.weight) == pytest.approx(weight.sum())
    assert stats.kstest(events.x, lambda x: (1 + x) ** 2 / 4).statistic < 0.02
    assert ak.std(events.y - events.x**2) == pytest.approx(0.1, abs=0.02)
    assert learned.report.failures == []


def test_the_flow_keeps_a_peak_and_the_balance_of_momentum():
    learned = partonic.learn_events(z_decays(), particles="a,b", resonances="Z=a+b", settings=QUICK)
    events = partonic.sample(learned.model, events=20_000)
    half_width = 1.25 * np.tan(0.75)
    assert mass_quartiles(events) == pytest.approx([91 - half_width, 91, 91 + half_width], abs=0.1)
    assert ak.max(abs(events.a_px + events.b_px)) < 1e-9
    assert stats.kstest(events.a_pz / events.a_e, stats.uniform(-1, 2).cdf).statistic < 0.02


def test_the_gan_needs_mmd_for_a_peak(caplog):
    def trained(mmd):
        settings = LearnSettings(method="gan", steps=600, mmd=mmd)
        learned = partonic.learn_events(
            moving_z(), particles="a,b", resonances="Z=a+b", settings=settings
        )
        lower, median, upper = mass_quartiles(
            partonic.sample(learned.model, events=5000, allow_failed=True)
        )
        return median, upper - lower, learned.report.failures

    median, width, _ = trained(1)
    _, width_without, failures = trained(0)
    assert median == pytest.approx(91, abs=0.5)
    assert width < 5
    assert width_without > 2 * width
    assert any("the peak in Z_mass" in failure for failure in failures)
    assert "FAILED" in caplog.text


def test_an_ensembles_band_is_the_training_samples_error():
    x = np.random.default_rng(2).normal(size=2500)
    settings = LearnSettings(ensemble=12)
    learned = partonic.learn_events(ak.Array({"x": x}), columns="x", settings=settings)
    events = partonic.sample(learned.model, events=600_000, allow_failed=True)  # too few to check
    means = [ak.mean(events.x[events.member == member]) for member in range(12)]
    assert np.std(means, ddof=1) == pytest.approx(1 / np.sqrt(2250), rel=0.5)
    spectrum = learned.report.spectra["x"]
    # A smooth density scatters less than the bins of the same events.
    assert 0.1 < np.median(spectrum.band / np.sqrt(spectrum.model.weight / 2250 + 1e-12)) < 1


@pytest.mark.usefixtures("blank_pictures")
def test_a_stopped_training_goes_on_to_the_same_model(tmp_path, monkeypatch):
    table, output = ak.Array(parabola(seed=3)), tmp_path / "model.json"
    whole = partonic.learn_events(table, columns="x,y", settings=QUICK).model
    save, steps = checkpoints.save, []

    def save_and_stop(path, arrays):
        save(path, arrays)
        steps.append(int(arrays[0]))
        if steps == [100, 200]:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        partonic.learn_events(table, output, columns="x,y", settings=QUICK)
    assert [path.name for path in tmp_path.iterdir()] == ["model_checkpoints"]
    partonic.learn_events(table, output, columns="x,y", settings=QUICK)
    assert steps == [100, 200, 300]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "model_report"]
    assert partonic.sample(output, events=50).tolist() == partonic.sample(whole, events=50).tolist()
    assert partonic.sample(output, events=50, seed=2).x[0] != partonic.sample(whole, events=50).x[0]


def test_other_code_takes_up_no_checkpoint(tmp_path, monkeypatch):
    def path():
        return checkpoints.Checkpoints(tmp_path).path("flow", [np.ones(3)])

    checkpoints.save(path(), [np.ones(1)])
    assert checkpoints.load(path())
    monkeypatch.setattr(checkpoints, "CODE", "edited")
    assert checkpoints.load(path()) is None


def test_a_toy_made_with_the_same_seed_is_split_fairly():
    x = np.random.default_rng(1).random(5000)
    report = partonic.learn_events(
        ak.Array({"x": x}), columns="x", settings=LearnSettings(seed=1)
    ).report
    assert report.spectra["x"].medians == pytest.approx((0.5, 0.5), abs=0.06)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": np.arange(50.0)}, "effective events"),
        ({"x": np.zeros(0)}, "effective events"),
        ({"x": np.ones(1000)}, "never change"),
        ({"x": np.arange(1000.0), "weight": -np.ones(1000)}, "a positive total"),
        ({"x": np.append(np.arange(1000.0), np.nan)}, "nan in entry 1000"),
    ],
)
def test_samples_that_cannot_be_learned(table, message, tmp_path):
    with pytest.raises(InputError, match=message):
        partonic.learn_events(ak.Array(table), tmp_path / "model.json", columns="x")
    assert list(tmp_path.iterdir()) == []


def test_overlapping_resonances_are_refused_for_the_flow():
    with pytest.raises(InputError, match="X and Y share a particle"):
        partonic.learn_events("none.root", particles="a,b,c", resonances="X=a+b,Y=b+c")


def test_unlike_inputs_one_after_the_other_pass_the_report():
    parts = [ak.Array({"x": np.random.default_rng(k).normal(3 * k, 1, 120_000)}) for k in (0, 1)]
    report = partonic.learn_events(parts, columns="x", settings=LearnSettings(holdout=0.8)).report
    assert report.auc == pytest.approx(0.5, abs=0.01)


def test_a_small_madgraph_sample_still_teaches_its_correlations(reference):
    """Heavy top pairs fly forward. Without that, the b quarks' tail in pT is 2.3 times too high."""
    report = partonic.learn_events(
        reference / "samples/ttbar_hadronic_13TeV_LO.lhe.gz",
        particles="q1=Particle[-6],q2=Particle[-5],b=Particle[-4]:4.7,"
        "q3=Particle[-3],q4=Particle[-2],bbar=Particle[-1]:4.7",
        resonances="Wp=q1+q2,Wm=q3+q4,top=b+Wp,antitop=bbar+Wm",
        settings=LearnSettings(steps=600),
    ).report
    assert report.failures == []
    assert report.spectra["top_mass"].medians[1] == pytest.approx(173, abs=0.1)
    assert report.spectra["b_pt"].tails[1] < 1.8
