"""Events with variations, and their spectra by plain loops."""

import awkward as ak
import numpy as np
from builders import toy_pairs
from plain_loops import bin_of, covariance_by_event, totals_by_bin

EDGES = [2.5, 4.0, 6.0, 9.0]
MEMBERS = 7


def varied_pairs(n, seed):
    """A pair table in events of several rows. Some rows fail the cuts, and some are negative."""
    rng = np.random.default_rng([seed, 1])
    table = toy_pairs(n, seed)
    table["photon_pt"] = rng.uniform(4, 16, n)
    table["hadron_pt"] = rng.uniform(1.5, 10, n)
    table["event"] = np.cumsum(rng.random(n) < 0.5)
    table["weight"] *= np.where(rng.random(n) < 0.1, -0.5, 1.0)
    tilt = np.outer(table["hadron_pt"] / 10, rng.normal(0, 0.1, MEMBERS))
    table["ratios"] = 1 + tilt + rng.normal(0, 0.05, (n, MEMBERS))
    table["w_up"] = table["weight"] * rng.uniform(1.0, 1.3, n)
    table["w_down"] = table["weight"] * rng.uniform(0.8, 1.0, n)
    return table


def as_lists(table):
    """With lists of any length in place of regular ones, as a TTree has them."""
    arrays = {name: ak.Array(values) for name, values in table.items()}
    return {name: ak.from_regular(array, axis=None) for name, array in arrays.items()}


def bins_of(table, name="hadron_pt", edges=EDGES, *, flow=False):
    """Each row's bin, or −1 if it fails the rhic cuts. The toy's η and φ always pass."""
    found = []
    columns = table["photon_pt"], table["hadron_pt"], table[name]
    for photon, hadron, value in zip(*columns, strict=True):
        index = bin_of(value, edges)
        index = index if flow else (index - 1 if 0 < index < len(edges) else -1)
        found.append(index if 5 <= photon <= 15 and hadron >= 2 else -1)
    return found


def totals(table, weights=None):
    weights = table["weight"] if weights is None else weights
    return np.array(totals_by_bin(bins_of(table), weights, len(EDGES) - 1))


def statistical(table):
    size = len(EDGES) - 1
    return np.array(covariance_by_event(bins_of(table), table["event"], table["weight"], size))


def assert_close(found, expected, tolerance=1e-9):
    scale = np.nanmax(np.abs(expected))
    assert scale > 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * scale)


def assert_same_spectra(found, expected, tolerance=1e-9):
    assert found.sources == expected.sources
    assert_close(found.values, expected.values, tolerance)
    for name, matrix in expected.covariance.items():
        assert_close(found.covariance[name], matrix, tolerance)
