"""Adaptive importance sampling: a VEGAS map for each channel, and a probability to choose it."""

import math

import numpy as np
import vegas

from partonic.errors import InputError
from partonic.generate.fixed_order.calculation import Calculation
from partonic.generate.fixed_order.checks import check_ranges
from partonic.generate.fixed_order.phase_space import DIMENSIONS
from partonic.generate.objects import check_positive, passing_rows
from partonic.histograms.event_sums import total_and_variance
from partonic.histograms.trials import error_of_total
from partonic.numeric import Columns, Floats, Ints

INCREMENTS = 24
ROUNDS = 10
POINTS_PER_CHANNEL = 8000
# A share of every axis and of the channels stays uniform, so that no region goes unsampled.
UNIFORM_SHARE = 0.08
# Adaptation ignores the run's seed, so that all runs sample alike and pool by their points alone.
ADAPTATION_SEED = 2112_05043
# Spectra should be precise on the scale of 1/this in ln x, ln z and Δφ.
FREQUENCY = 3.0


class Sampler:
    def __init__(self, calculation: Calculation) -> None:
        self.calculation = calculation
        channels = len(calculation.channels)
        self._edges = np.tile(np.linspace(0, 1, INCREMENTS + 1), (channels, DIMENSIONS, 1))
        self._shares = np.full(channels, 1 / channels)
        rng = np.random.default_rng(ADAPTATION_SEED)
        for _ in range(ROUNDS):
            rows = self._adapt(rng)
        # The last round stands for every run, so all seeds and commands are refused alike.
        settings = calculation.analysis.generator
        check_ranges(rows, calculation.scale(rows), calculation.theory, settings)
        total, squares = total_and_variance(rows["event"], rows["weight"])
        points = POINTS_PER_CHANNEL * channels
        check_positive(total / points, error_of_total(total, squares, points) / points, settings)

    def sample(self, rng: np.random.Generator, points: int) -> Columns:
        """Rows whose weights sum to `points` times the cross section, once the cuts are applied."""
        return self._rows(rng, *self._draw(rng, points, self._shares), self._shares)

    def _draw(self, rng: np.random.Generator, points: int, shares: Floats) -> tuple[Floats, Ints]:
        # Never exactly 0 or 1, where the maps are singular.
        y = np.clip(rng.random((points, DIMENSIONS)), 1e-12, 1 - 1e-12)
        return y, rng.choice(len(shares), points, p=shares)

    def _rows(self, rng: np.random.Generator, y: Floats, channel: Ints, shares: Floats) -> Columns:
        u, volume = np.empty_like(y), np.empty(len(y))
        for index, edges in enumerate(self._edges):
            mine = np.flatnonzero(channel == index)
            mapped, jacobian = np.empty((len(mine), DIMENSIONS)), np.empty(len(mine))
            vegas.AdaptiveMap(edges).map(y[mine], mapped, jacobian)
            u[mine], volume[mine] = mapped, jacobian / shares[index]
        rows = self.calculation.rows(u.T, channel, volume)
        rows["photon_phi"] = rng.uniform(-math.pi, math.pi, len(y))[rows["event"]]
        if "hadron_phi" in rows:
            phi = rows["hadron_phi"] + rows["photon_phi"]
            rows["hadron_phi"] = phi - 2 * math.pi * (phi > math.pi)
        return rows

    def _adapt(self, rng: np.random.Generator) -> Columns:
        even = np.full(len(self._shares), 1 / len(self._shares))
        y, channel = self._draw(rng, POINTS_PER_CHANNEL * len(even), even)
        rows = passing_rows(self._rows(rng, y, channel, even), self.calculation.analysis)
        variance = _variance_of_spectra(rows, len(y))
        if not variance.any():
            raise InputError("no generated point passes the analysis' cuts; loosen them")
        spreads = np.sqrt(np.bincount(channel, variance, len(even)))
        self._shares = (1 - UNIFORM_SHARE) * spreads / spreads.sum() + UNIFORM_SHARE * even
        uniform = np.linspace(0, 1, INCREMENTS + 1)
        for index in np.flatnonzero(spreads):
            adaptive = vegas.AdaptiveMap(self._edges[index])
            adaptive.add_training_data(y[channel == index], variance[channel == index])
            adaptive.adapt(alpha=1.0)
            for axis, edges in enumerate(np.asarray(adaptive.grid)):
                # A fraction of the share per round, since it builds up over the rounds.
                mixed = uniform + UNIFORM_SHARE / 3 * (edges - uniform)
                self._edges[index, axis] = np.interp(uniform, mixed, edges)
        return rows


def _variance_of_spectra(rows: Columns, points: int) -> Floats:
    """Each point's share in the variance of the total and of the spectra.

    Rows that cancel in the total may still fall into different bins, which a wave in each
    quantity detects. High pT counts for more, so that the grid's far cells fill too.
    """
    weight = rows["weight"] * rows["photon_pt"] * rows.get("hadron_pt", 1.0)
    phases = [np.log(rows[name]) for name in ("x1", "x2", "z") if name in rows]
    if "hadron_phi" in rows:
        phases.append(rows["hadron_phi"] - rows["photon_phi"])
    waves = [wave(FREQUENCY * phase) for phase in phases for wave in (np.cos, np.sin)]
    spectra = sum(np.bincount(rows["event"], weight * wave, points) ** 2 for wave in waves)
    return np.asarray(np.bincount(rows["event"], weight, points) ** 2 + spectra / len(phases))
