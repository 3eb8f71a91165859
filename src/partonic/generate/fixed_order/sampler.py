"""Adaptive importance sampling: VEGAS for each map of a process, and a probability to choose it."""

import math
from collections.abc import Callable

import numpy as np
import vegas

from partonic.errors import InputError
from partonic.generate.fixed_order.calculation import SCALE, Calculated, Calculation
from partonic.generate.fixed_order.checks import check_ranges
from partonic.generate.fixed_order.partons import particles_of
from partonic.generate.objects import check_positive, passing_rows
from partonic.histograms.event_sums import total_and_variance
from partonic.histograms.trials import error_of_total
from partonic.numeric import Columns, Floats, Ints

INCREMENTS = 24
ROUNDS = 10
POINTS_PER_MAP = 8000
# A share of every axis and of the maps stays uniform, so that no region goes unsampled.
UNIFORM_SHARE = 0.08
# Adaptation ignores the run's seed, so that all runs sample alike and pool by their points alone.
ADAPTATION_SEED = 2112_05043
# Spectra should be precise on the scale of 1/this in the quantities that the process names.
FREQUENCY = 3.0

type Variance = Callable[[Columns, int], Floats]
"""From the rows of a number of points: each point's share in the variance that is to be small."""


class Sampler:
    def __init__(self, calculation: Calculation) -> None:
        self.calculation = calculation
        maps, self._dimensions = calculation.process.maps, calculation.process.dimensions
        self._edges = np.tile(np.linspace(0, 1, INCREMENTS + 1), (maps, self._dimensions, 1))
        self._shares = np.full(maps, 1 / maps)
        rows = self.adapt(self._variance_of_spectra, ROUNDS)
        # The last round stands for every run, so all seeds and commands are refused alike.
        settings = calculation.analysis.generator
        check_ranges(rows, rows[SCALE], calculation.theory, settings)
        total, squares = total_and_variance(rows["event"], rows["weight"])
        points = POINTS_PER_MAP * maps
        check_positive(total / points, error_of_total(total, squares, points) / points, settings)

    def sample(self, rng: np.random.Generator, points: int) -> Calculated:
        """Rows whose weights sum to `points` times the cross section, once the cuts are applied."""
        return self._rows(rng, *self._draw(rng, points, self._shares), self._shares)

    def adapt(self, variance: Variance, rounds: int) -> Columns:
        """It gives the last round's rows that pass the cuts."""
        rng, self._edges = np.random.default_rng(ADAPTATION_SEED), self._edges.copy()
        for _ in range(rounds):
            rows = self._adapt_once(rng, variance)
        return rows

    def _draw(self, rng: np.random.Generator, points: int, shares: Floats) -> tuple[Floats, Ints]:
        # Never exactly 0 or 1, where the maps are singular.
        y = np.clip(rng.random((points, self._dimensions)), 1e-12, 1 - 1e-12)
        return y, rng.choice(len(shares), points, p=shares)

    def _rows(
        self, rng: np.random.Generator, y: Floats, choice: Ints, shares: Floats
    ) -> Calculated:
        u, volume = np.empty_like(y), np.empty(len(y))
        for index, edges in enumerate(self._edges):
            mine = np.flatnonzero(choice == index)
            mapped, jacobian = np.empty((len(mine), self._dimensions)), np.empty(len(mine))
            vegas.AdaptiveMap(edges).map(y[mine], mapped, jacobian)
            u[mine], volume[mine] = mapped, jacobian / shares[index]
        calculated = self.calculation.rows(u.T, choice, volume)
        rows = calculated.columns
        turn = rng.uniform(-math.pi, math.pi, len(y))[rows["event"]]
        for name in (name for name in rows if name.endswith("_phi")):
            rows[name] += turn
            rows[name] -= 2 * math.pi * (rows[name] > math.pi)
        return calculated

    def _adapt_once(self, rng: np.random.Generator, variance_of: Variance) -> Columns:
        even = np.full(len(self._shares), 1 / len(self._shares))
        y, choice = self._draw(rng, POINTS_PER_MAP * len(even), even)
        rows = self._rows(rng, y, choice, even).columns
        rows = passing_rows(rows, self.calculation.analysis, particles_of(rows))
        variance = variance_of(rows, len(y))
        if not variance.any():
            raise InputError("no generated point passes the analysis' cuts; loosen them")
        spreads = np.sqrt(np.bincount(choice, variance, len(even)))
        self._shares = (1 - UNIFORM_SHARE) * spreads / spreads.sum() + UNIFORM_SHARE * even
        uniform = np.linspace(0, 1, INCREMENTS + 1)
        for index in np.flatnonzero(spreads):
            adaptive = vegas.AdaptiveMap(self._edges[index])
            adaptive.add_training_data(y[choice == index], variance[choice == index])
            adaptive.adapt(alpha=1.0)
            for axis, edges in enumerate(np.asarray(adaptive.grid)):
                # A fraction of the share per round, since it builds up over the rounds.
                mixed = uniform + UNIFORM_SHARE / 3 * (edges - uniform)
                self._edges[index, axis] = np.interp(uniform, mixed, edges)
        return rows

    def _variance_of_spectra(self, rows: Columns, points: int) -> Floats:
        """Each point's share in the variance of the total and of the spectra.

        Rows that cancel in the total may still fall into different bins, which a wave in each
        quantity detects.
        """
        importance, phases = self.calculation.process.emphasis(rows)
        weight = rows["weight"] * importance
        waves = [wave(FREQUENCY * phase) for phase in phases for wave in (np.cos, np.sin)]
        spectra = sum(np.bincount(rows["event"], weight * wave, points) ** 2 for wave in waves)
        return np.asarray(np.bincount(rows["event"], weight, points) ** 2 + spectra / len(phases))
