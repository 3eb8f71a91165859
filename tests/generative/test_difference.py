import json

import awkward as ak
import numpy as np
import pytest
from builders import write_tree
from scipy import stats
from typer.testing import CliRunner

import partonic
from partonic import InputError, LearnSettings
from partonic.cli.main import app

ROWS = 30_000
QUICK = LearnSettings(steps=600)
# Where much of the weight cancels, the checks need more than a tenth of the events.


def weighted(x, total):
    return ak.Array({"x": x, "weight": np.full(len(x), total / len(x))})


def toy():
    """(1/x + 0.1) − 1/x on 10 < x < 200, which is flat and sums to 19."""
    random, falling = np.random.default_rng(0), stats.loguniform(10, 200)
    is_flat = random.random(ROWS) < 19 / (19 + np.log(20))
    base = np.where(is_flat, random.uniform(10, 200, ROWS), falling.rvs(ROWS, random_state=1))
    return weighted(base, 19 + np.log(20)), weighted(falling.rvs(ROWS, random_state=2), np.log(20))


@pytest.mark.parametrize(
    ("method", "steps", "distance"), [("flow", 600, 0.01), ("gan", 3000, 0.03)]
)
def test_the_toy_comes_out_flat(method, steps, distance):
    settings = LearnSettings(method=method, steps=steps)
    learned = partonic.learn_difference(*toy(), columns="x", settings=settings)
    events = partonic.sample(learned.model, events=100_000)
    assert len(events) == 100_000
    assert events.weight.to_numpy() == pytest.approx(19 / 100_000)
    assert stats.kstest(events.x, stats.uniform(10, 190).cdf).statistic < distance
    assert learned.report.negative.share == pytest.approx(0, abs=0.002)


def test_one_signed_sample_whose_rows_cancel_within_events():
    """A row of weight 3 at x and one of −2 at x + 0.3 leave a mean of −0.6."""
    x = np.random.default_rng(3).laplace(size=ROWS)
    table = {"x": np.column_stack([x, x + 0.3]).ravel(), "weight": np.tile([3.0, -2.0], ROWS)}
    table["event"] = np.arange(ROWS).repeat(2)
    learned = partonic.learn_difference(ak.Array(table), columns="x", settings=QUICK)
    assert len(learned.report.failures) == bool(learned.report.undecided)
    events = partonic.sample(learned.model, events=100_000, allow_failed=True)
    assert ak.mean(events.x) == pytest.approx(-0.6, abs=0.04)
    assert ak.sum(events.weight) == pytest.approx(ROWS)


def test_a_negative_region_is_measured_and_fails(caplog):
    """1 − 3 on 0.8 < x < 0.9 is −0.2, of a total of 0.7."""
    random = np.random.default_rng(4)
    base, minus = weighted(random.random(ROWS), 1), weighted(random.uniform(0.8, 0.9, ROWS), 0.3)
    learned = partonic.learn_difference(base, minus, columns="x", settings=QUICK)
    negative = learned.report.negative
    assert negative.share == pytest.approx(-0.2 / 0.7, abs=0.04)
    assert negative.region["x"] == pytest.approx([0.805, 0.895], abs=0.01)
    assert "of the total is negative" in learned.report.failures[0]
    caplog.clear()
    with pytest.raises(partonic.InputError, match="FAILED .* is negative.* --allow-failed"):
        partonic.sample(learned.model, events=10_000)
    x = partonic.sample(learned.model, events=10_000, allow_failed=True).x
    assert ak.mean((x > 0.81) & (x < 0.89)) < 0.002
    assert "FAILED" in caplog.text


def test_differences_that_are_refused():
    base, minus = toy()
    for samples, message in [
        ((minus, base), "which sample is subtracted"),
        ((base, None), "no negative weights"),
        ((base, minus[["x"]]), "only one sample has weights"),
    ]:
        with pytest.raises(InputError, match=message):
            partonic.learn_difference(*samples, columns="x")


@pytest.mark.parametrize("decimals", [0, 12])
def test_noise_where_the_samples_cancel_is_not_kept_as_signal(decimals):
    random = np.random.default_rng(5)
    base = np.append(random.exponential(100, 200_000), random.normal(91, 5, 20_000))
    samples = [ak.Array({"x": x.round(decimals)}) for x in (base, random.exponential(100, 200_000))]
    learned = partonic.learn_difference(*samples, columns="x", settings=QUICK)
    assert learned.report.undecided == ["the negative part", "the spectrum of x"]
    assert len(learned.report.failures) == 1
    x = partonic.sample(learned.model, events=50_000, allow_failed=True).x
    assert ak.mean(abs(x - 91) < 16) > 0.94


def test_weights_that_cancel_too_finely_leave_the_checks_undecided():
    """A Born row, and a pair of huge opposite weights at nearly the same place."""
    random = np.random.default_rng(6)
    x, huge = random.normal(size=5000), random.uniform(1e3, 1e4, 5000)
    table = {"x": np.column_stack([x, x + 1e-6, x + 2e-6]).ravel()}
    table["weight"] = np.column_stack([huge, -huge, np.ones(5000)]).ravel()
    table["event"] = np.arange(5000).repeat(3)
    learned = partonic.learn_difference(ak.Array(table), columns="x", settings=QUICK)
    assert {"the negative part", "the AUC"} <= set(learned.report.undecided)
    assert "The weights cancel too finely" in learned.report.failures[-1]
    with pytest.raises(InputError, match="FAILED"):
        partonic.sample(learned.model, events=10)


def test_the_commands_learn_a_sample_and_a_difference(tmp_path):
    base, minus = (
        write_tree(tmp_path / f"{name}.root", {key: item[key].to_numpy() for key in item.fields})
        for name, item in zip("ab", toy(), strict=True)
    )
    for inputs, total in ((["events", minus], np.log(20)), (["difference", base, minus], 19)):
        options = ["--columns", "x", "--steps", 100, "-o", tmp_path / f"{inputs[0]}.json", "--json"]
        result = CliRunner().invoke(app, map(str, ["learn", *inputs, *options]))
        summary = json.loads(result.stdout)
        assert (summary["task"], summary["sum_weights"]) == (inputs[0], pytest.approx(total))
