"""Turns the coefficients of terms into event weights, for given densities and αs."""

import math
from dataclasses import dataclass

import numpy as np

from partonic.generate.fixed_order.terms import (
    FINAL,
    FIRST,
    LEGS,
    RENORMALISATION,
    SCALE_OF_LEG,
    PointBatch,
    Process,
)
from partonic.numeric import Floats, Ints, compiled
from partonic.sets.densities import Density
from partonic.sets.qcd import StrongCoupling

VARIATIONS = (1.0, 0.5, 2.0)


@dataclass(frozen=True)
class Theory:
    densities: tuple[Density, ...]
    """By leg."""
    alpha_s: StrongCoupling
    factors: tuple[float, ...]
    """μR, μF and μfrag over the scale."""


def weigh(batch: PointBatch, process: Process, theory: Theory) -> list[Floats]:
    """For each term, the weights of its rows with all scales times each of the `VARIATIONS`."""
    logarithm = 2 * np.log(VARIATIONS)
    varied = 2 * np.log(batch.scale)[:, np.newaxis] + logarithm
    log_scales = [varied + 2 * math.log(factor) for factor in theory.factors]
    alpha_s = theory.alpha_s(log_scales[RENORMALISATION])
    sets = theory.densities
    stencils = [sets[leg].at_scales(log_scales[SCALE_OF_LEG[leg]]) for leg in (FIRST, FINAL)]
    stencils.insert(1, stencils[0] if _alike(*sets[:2]) else sets[1].at_scales(log_scales[1]))
    densities: dict[tuple[int, int], Floats] = {}

    def density(leg: int, fraction: Floats) -> Floats:
        """Most terms share most of their fractions."""
        if (key := (leg, id(fraction))) not in densities:
            densities[key] = sets[leg](fraction, stencils[leg])
        return densities[key]

    weights = []
    for term, rows in zip(batch.terms, batch.rows, strict=True):
        first, second, final = (density(leg, term.fractions[leg]) for leg in LEGS)
        needed = max(int(item.channels.max()) for item in term.coefficients) + 1
        luminosities = process.luminosities(first, second, final, rows, needed)
        weight = np.zeros((len(rows), len(VARIATIONS)))
        for order, channels, values in term.coefficients:
            factors = np.ones_like(logarithm) if order.logarithm is None else logarithm
            couplings = alpha_s, order.alpha_s, factors, batch.volume
            _add(weight, rows, luminosities, channels, np.ascontiguousarray(values), *couplings)
        weights.append(weight)
    return weights


def _alike(first: Density, second: Density) -> bool:
    """Whether one stencil in Q serves both, as for a proton and an antiproton."""
    return first.log_q2 is second.log_q2 and first.straight is second.straight


@compiled
def _add(
    weight: Floats,
    rows: Ints,
    luminosities: Floats,
    channels: Ints,
    values: Floats,
    alpha_s: Floats,
    power: int,
    factors: Floats,
    volume: Floats,
) -> None:
    for index in range(len(rows)):
        row = np.uint64(rows[index])
        for scale in range(len(VARIATIONS)):
            total = 0.0
            for column in range(len(channels)):
                total += (
                    values[row, column] * luminosities[index, scale, np.uint64(channels[column])]
                )
            for _ in range(power):
                total *= alpha_s[row, scale]
            weight[index, scale] += total * factors[scale] * volume[row]
