"""Pseudo-experiments that test whether the errors of `measure` cover the truth.

    python validation/measuring.py counts     # many spectra, resolutions and sizes
    python validation/measuring.py events     # the whole chain, from collections of particles

Each experiment has its own data and its own simulation. The truth is an expectation that is found
by integration, and so does not fluctuate.
"""

import argparse
import logging
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import integrate, sparse
from scipy.special import chdtrc, ndtr

import partonic
from partonic.analysis.axes import Axis
from partonic.histograms.spectrum import Spectrum
from partonic.measure.correction import correct
from partonic.measure.estimates import Estimate
from partonic.measure.response import CellLayout, Response, edges_with_flow
from partonic.measure.simulation import Simulated

METHODS = ("least-squares", "bayes")
BULK = slice(1, -1)
"""All bins but the first and the last."""
EDGES = np.geomspace(2, 12, 9)
SHAPES: dict[str, Callable] = {
    "same": lambda place: np.ones_like(place),
    "rising": lambda place: 1 + 0.3 * place.clip(-1.3, 1.3),
    "falling": lambda place: 1 - 0.3 * place.clip(-1.3, 1.3),
    "bump": lambda place: 1 + 0.3 * np.exp(-0.5 * ((place + 0.1) / 0.25) ** 2),
    "wave": lambda place: 1 + 0.3 * np.sin(np.pi * place),
}
"""Data over simulation, at a place that runs from −1 to 1 over the bins. A bin is 0.25 wide."""


class Scores(NamedTuple):
    accepted: int
    """The experiments that were not refused."""
    coverage: float
    """The share of the bulk's bins that lie within their total error of the truth."""
    coverage_at_ends: float
    chi2_per_bin: float
    """Its mean, for all bins and with the total covariance."""
    unlikely: float
    """The share of the experiments whose χ² has a probability under 5%."""
    scatter: np.ndarray
    """By bin, over the statistical error of data and simulation."""
    prior: float
    """That source over those statistical errors, in the bulk."""


def scores(spectra: Iterable[Spectrum], truth: np.ndarray) -> Scores:
    found = [(item.values, item.covariance) for item in spectra]
    gaps = np.array([values for values, _ in found]) - truth
    total, statistical, simulation, prior = (
        np.array([covariance[name] for _, covariance in found])
        for name in ("total", "statistical", "simulation", "prior")
    )
    is_covered = gaps**2 <= np.einsum("eii->ei", total)
    chi2 = np.einsum("ei,ei->e", gaps, np.linalg.solve(total, gaps[..., np.newaxis])[..., 0])
    variances = (statistical + simulation).mean(axis=0).diagonal()
    return Scores(
        len(found),
        is_covered[:, BULK].mean(),
        is_covered[:, [0, -1]].mean(),
        chi2.mean() / len(truth),
        np.mean(chdtrc(len(truth), chi2) < 0.05),
        gaps.std(axis=0, ddof=1) / np.sqrt(variances),
        np.sqrt(np.mean((prior.mean(axis=0).diagonal() / variances)[BULK])),
    )


@dataclass(frozen=True)
class CountingExperiment:
    """A pT spectrum that falls by a factor of 30 over the bins, whose counts are drawn directly."""

    shape: str
    resolution: float
    """In widths of a bin."""
    pairs: float
    """The simulation's spectrum has so many true pairs in the bins, at the data's luminosity."""
    simulation_factor: float = 5.0

    layout = CellLayout((Axis("pt", EDGES, True, "pt", "", ""),))
    # Of narrow slices of the true spectrum, which reach beyond the bins.
    place = (np.arange(-128, 128) + 0.5) / 80
    pt = EDGES[0] * (EDGES[-1] / EDGES[0]) ** ((place + 1) / 2)
    true_bin = np.searchsorted(EDGES, pt)

    @cached_property
    def rates(self) -> np.ndarray:
        density = np.exp(-np.log(30) * self.place / 2)
        return self.pairs * density / density[np.abs(self.place) < 1].sum()

    @cached_property
    def chances(self) -> np.ndarray:
        """By detector bin and slice."""
        edges = np.r_[-np.inf, np.linspace(-1, 1, len(EDGES)), np.inf][:, np.newaxis]
        below = ndtr((edges - self.place) / (0.25 * self.resolution))
        return np.diff(below, axis=0) * (0.7 + 0.1 * self.place)

    @property
    def truth(self) -> np.ndarray:
        return np.bincount(self.true_bin, self.rates * SHAPES[self.shape](self.place))[1:-1]

    def __call__(self, rng: np.random.Generator, settings: partonic.UnfoldSettings) -> Spectrum:
        # For every ten pairs that are found, there is a fake in the same bin.
        expected = 1.1 * self.chances @ (self.rates * SHAPES[self.shape](self.place))
        data = np.append(rng.poisson(expected), 0.0)
        signal = Estimate(data, {"statistical": (np.diag(data), frozenset())})
        result = correct(signal, data, self._simulated(rng), None, settings).result
        return result.spectrum(self.layout, "")

    def _simulated(self, rng: np.random.Generator) -> Simulated:
        layout, rates = self.layout, self.simulation_factor * self.rates
        found = rng.poisson(self.chances * rates)
        missed = rng.poisson((1 - self.chances.sum(axis=0)) * rates)
        fakes = np.append(rng.poisson(0.1 * self.chances @ rates), 0)
        in_bin = self.true_bin[:, np.newaxis] == np.arange(layout.bins)

        def independent(values: np.ndarray, fakes: np.ndarray) -> np.ndarray:
            matched = np.vstack([found * values @ in_bin, np.zeros(layout.bins)])
            return np.r_[matched.ravel(), fakes, missed * values @ in_bin]

        # The truth is the sum of the matched and the missed pairs.
        to_cells = np.eye(layout.size)
        to_cells[-layout.bins :, : layout.bins**2] = np.tile(np.eye(layout.bins), layout.bins)
        counts = independent(np.ones(len(self.pt)), fakes)
        covariance = sparse.csr_array(to_cells * counts @ to_cells.T)
        response = Response(layout, to_cells @ counts, covariance)
        moments = to_cells @ independent(
            self.pt.clip(*edges_with_flow(layout.axes[0])[[0, -1]]), 0 * fakes
        )
        return Simulated(response, (response, response), moments[:, np.newaxis], (), None)


def of_counts(experiment: CountingExperiment, method: str, repeats: int, seed: int = 1) -> Scores:
    rng, settings = np.random.default_rng(seed), partonic.UnfoldSettings(method)
    spectra = []
    for _ in range(repeats):
        with suppress(partonic.InputError):
            spectra.append(experiment(rng, settings))
    return scores(spectra, experiment.truth)


def toy_truth(events: float, tilt: float) -> np.ndarray:
    """The true pairs that `toy_detector.toy_events` is expected to have in each bin."""
    import toy_detector as toy

    in_eta, away_side = 0.35 / 0.37, 2 * ndtr((np.pi - 2) / 0.5) - 1
    photons = events * in_eta * (np.exp(-0.5 / 3) - np.exp(-10.5 / 3))

    def density(pt: float) -> float:
        return np.exp(-(pt - 1.6) / 2) * toy.tilted(pt, tilt) / 1.5

    hadrons = [integrate.quad(density, *ends)[0] for ends in pairwise(toy.EDGES)]
    return photons * in_eta * away_side * np.array(hadrons)


def of_events(tilt: float, method: str, repeats: int, events: int) -> Scores:
    import toy_detector as toy

    def experiment(seed: int) -> Spectrum:
        # The number of events is itself random, as at a given luminosity.
        data = toy.toy_events(np.random.default_rng(seed).poisson(events), 2 * seed, tilt)
        return partonic.measure_spectrum(
            data,
            toy.toy_events(3 * events, 2 * seed + 1),
            toy.DETECTOR,
            toy.TRUTH,
            partonic.Variable("hadron_pt", toy.EDGES),
            settings=partonic.UnfoldSettings(method),
            runner=partonic.Runner(workers=1),
        ).spectrum

    first = round(1e4 * (1 + tilt))
    return scores(map(experiment, range(first, first + repeats)), toy_truth(events, tilt))


def show(case: str, found: Scores) -> None:
    scatter = f"{found.scatter.min():.2f}–{found.scatter.max():.2f}"
    print(
        f"| {case} | {found.accepted} | {found.coverage:.1%} | {found.coverage_at_ends:.1%} | "
        f"{found.chi2_per_bin:.2f} | {found.unlikely:.1%} | {scatter} | {found.prior:.2f} |",
        flush=True,
    )


CASES = [
    *((shape, 0.4, 1e4) for shape in SHAPES),
    *((shape, 0.7, 1e4) for shape in ("rising", "bump")),
    *((shape, 0.4, pairs) for pairs in (1e3, 1e5, 1e6) for shape in ("falling", "bump")),
    ("falling", 0.4, 200),
    ("rising", 0.4, 1e4, 0.5),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=["counts", "events"])
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--method", choices=METHODS)
    arguments = parser.parse_args()
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    logging.getLogger("partonic").setLevel(logging.ERROR)
    for method in [arguments.method] if arguments.method else METHODS:
        print(f"{method}: case | {' | '.join(Scores._fields)}")
        if arguments.kind == "events":
            for tilt, events in ((0.3, 5000), (-0.3, 5000), (0.3, 40_000)):
                show(
                    f"{tilt:+.0%} | {events:,}", of_events(tilt, method, arguments.repeats, events)
                )
            continue
        for seed, case in enumerate(starmap(CountingExperiment, CASES)):
            name = (
                f"{case.shape} | {case.resolution} | {case.pairs:,.0f} | {case.simulation_factor}"
            )
            show(name, of_counts(case, method, arguments.repeats, seed))


if __name__ == "__main__":
    main()
