"""Iterated Bayes in `measure` against PyUnfold, on the same counts.

    python validation/measuring_with_pyunfold.py

The errors are compared with those that PyUnfold states, and with those that follow from the finite
differences of its values.
"""

import awkward as ak
import numpy as np
from pyunfold import iterative_unfold

import partonic

BINS = 5
EDGES = 2.0 + np.arange(BINS + 1)
CENTRES = EDGES[:-1] + 0.5


def level(photon: str, hadron: str) -> dict:
    return {"extends": "rhic", "input": {"branches": {"photon": photon, "hadron": hadron}}}


def pairs(photon: str, hadron: str, pt: np.ndarray) -> dict[str, np.ndarray]:
    momenta = {photon: (8.0, 0.0, 0.0), hadron: (pt, 0.0, 3.0)}
    return {
        f"{name}_{field}": values + 0 * pt
        for name, momentum in momenta.items()
        for field, values in zip(("pt", "eta", "phi"), momentum, strict=True)
    }


def ours(data: np.ndarray, cells: np.ndarray, iterations: int) -> partonic.Spectrum:
    """`cells` has the matches by detector bin and true bin, then the fakes and the misses."""
    found, true = np.meshgrid(*[np.append(CENTRES, 0)] * 2, indexing="ij")
    found, true = (item.ravel().repeat(cells.ravel()) for item in (found, true))
    return partonic.measure_spectrum(
        ak.Array(pairs("ph", "tr", CENTRES.repeat(data))),
        ak.Array(pairs("ph", "tr", found) | pairs("gph", "gtr", true)),
        level("ph", "tr"),
        level("gph", "gtr"),
        partonic.Variable("hadron_pt", list(EDGES)),
        settings=partonic.UnfoldSettings("bayes", iterations),
    ).spectrum


def theirs(data: np.ndarray, cells: np.ndarray, iterations: int) -> dict:
    matched, truth = cells[:-1, :-1], cells[:, :-1].sum(axis=0)
    real = matched.sum(axis=1) / cells[:-1].sum(axis=1)
    efficiency = matched.sum(axis=0) / truth
    return iterative_unfold(
        data=real * data,
        data_err=real * np.sqrt(data),
        response=matched / truth,
        response_err=np.sqrt(matched) / truth,
        efficiencies=efficiency,
        # From this, its multinomial covariance takes the number of simulated events.
        efficiencies_err=efficiency / np.sqrt(truth),
        prior=truth / truth.sum(),
        ts_stopping=0,
        max_iter=iterations,
    )


def by_differences(function, counts: np.ndarray) -> np.ndarray:
    """The errors that follow if each count is Poisson."""
    variances = np.zeros(BINS)
    for index in zip(*np.nonzero(counts), strict=True):
        step = np.zeros(counts.shape)
        step[index] = 1e-3
        slopes = (function(counts + step)["unfolded"] - function(counts - step)["unfolded"]) / 2e-3
        variances += slopes**2 * counts[index]
    return np.sqrt(variances)


def compared(iterations: int) -> dict[str, np.ndarray]:
    """By bin, ours over theirs."""
    rng, falling = np.random.default_rng(1), np.exp(-0.4 * np.arange(BINS))
    migration = np.exp(-(np.subtract.outer(CENTRES, CENTRES) ** 2))
    cells = rng.poisson(
        np.block([[600 * falling * migration, 200 * falling[:, np.newaxis]], [500 * falling, 0]])
    )
    data = rng.poisson(700 * falling * np.linspace(0.7, 1.3, BINS))
    spectrum, other = ours(data, cells, iterations), theirs(data, cells, iterations)
    statistical, simulation = spectrum.errors("statistical"), spectrum.errors("simulation")
    return {
        "values": spectrum.values / other["unfolded"],
        "statistical, as stated": statistical / other["stat_err"],
        "statistical, by differences": statistical
        / by_differences(lambda item: theirs(item, cells, iterations), data),
        "simulation, as stated": simulation / other["sys_err"],
        "simulation, by differences": simulation
        / by_differences(lambda item: theirs(data, item, iterations), cells),
    }


if __name__ == "__main__":
    for iterations in (1, 4, 30):
        for name, ratio in compared(iterations).items():
            print(f"{iterations:3} iterations, {name}: differ by up to {abs(ratio - 1).max():.2g}")
