"""The verdict: a model passes only checks that could have failed it."""

from dataclasses import replace

import awkward as ak
import numpy as np
import pytest

import partonic
from partonic import InputError, LearnSettings
from partonic.generative.posteriors import LEVELS, Posterior
from partonic.generative.report import Negative


def learned(rows, **settings):
    table = ak.Array({"x": np.random.default_rng(0).normal(size=rows)})
    return partonic.learn_events(table, columns="x", settings=LearnSettings(**settings))


@pytest.fixture(scope="module")
def passed():
    return learned(10_000).report


def coverage(shift, error):
    return {"x": Posterior(LEVELS + shift, np.full(len(LEVELS), error), np.zeros(4))}


def test_too_few_held_out_events_are_no_pass_and_the_cure_works():
    few = learned(2000)
    assert few.summary()["undecided"] == ["the spectrum of x"]
    with pytest.raises(InputError, match=r"too few to check the spectrum of x.* --holdout"):
        partonic.sample(few.model, events=10)
    assert learned(2000, holdout=0.4).report.failures == []


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ({"auc": 0.7, "auc_error": 0.1}, "the AUC"),
        ({"auc": np.nan}, "the AUC"),
        ({"auc_error": np.nan}, "the AUC"),
        ({"effective_rows": 0.01}, "the AUC"),
        ({"posteriors": coverage(-5.68, 10)}, "the 68% interval of x"),
        ({"posteriors": coverage(0, 0.04)}, "the 95% interval of x"),
        ({"negative": Negative(-0.3, 0.2, {})}, "the negative part"),
        ({"negative": Negative(0, 0, {}), "effective_rows": 0.01}, "the negative part"),
    ],
)
def test_a_check_without_power_is_no_pass(passed, change, check):
    assert passed.failures == passed.undecided == []
    report = replace(passed, **change)
    assert check in report.undecided
    [failure] = report.failures
    assert check in failure


def test_a_peak_needs_enough_events_for_its_width(passed):
    report = replace(passed, spectra={"x": replace(passed.spectra["x"], is_peak=True)})
    assert report.undecided == []
    assert replace(report, effective_events=100).undecided == ["the peak in x"]


def test_an_auc_far_below_a_half_fails(passed):
    assert "with an AUC of 0.00" in replace(passed, auc=0.0).failures[0]
