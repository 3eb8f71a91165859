"""A model from the built-in sample, on other Pythia events with multi-parton interactions."""

from pathlib import Path

import awkward as ak
import numpy as np

import partonic

# From validation/generator_uncertainty.py, since Pythia takes minutes to make them.
INDEPENDENT = Path(__file__).with_name("independent_pairs.npz")


def test_the_sums_over_the_event_give_z_with_an_underlying_event():
    model = partonic.fit(partonic.demo_sample(), "rhic-event")
    with np.load(INDEPENDENT) as stored:
        pairs = {name: values.astype(float) for name, values in stored.items()}
    _, _, z = model.estimator.predict(ak.Array(pairs)).T
    residual = z - pairs["z"]
    assert abs(np.average(residual, weights=pairs["weight"])) <= 0.008
    assert np.average(residual**2, weights=pairs["weight"]) ** 0.5 <= 0.066
