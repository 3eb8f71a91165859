"""What a process gives: terms that carry their coefficients, apart from the densities and αs.

A term's weight is a sum over orders and parton channels. Each summand is a coefficient, times the
order's power of αs and its logarithm, times the channel's luminosity.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, reduce
from typing import NamedTuple, Protocol

import numpy as np

from partonic.numeric import Bools, Columns, Floats, Ints

FIRST, SECOND, FINAL = LEGS = range(3)
"""The partons a, b and j, whose momentum fractions are x1, x2 and z."""
RENORMALISATION, FACTORISATION, FRAGMENTATION = range(3)
SCALE_OF_LEG = (FACTORISATION, FACTORISATION, FRAGMENTATION)


class Part(IntEnum):
    BORN = 0
    VIRTUAL = 1
    COLLINEAR = 2
    REAL = 3
    COUNTER = 4
    QED = 5


class Order(NamedTuple):
    alpha_s: int
    alpha: int
    """The coefficients hold this power of α already."""
    logarithm: int | None = None
    """The scale μ whose ln(μ²/μ0²) it multiplies, where μ0 is that scale's central value."""


class Coefficients(NamedTuple):
    order: Order
    channels: Ints
    values: Floats
    """By point, and for each of the `channels`."""


@dataclass(frozen=True, eq=False)
class Term:
    """At most one row for each point of its batch."""

    part: Part
    fractions: tuple[Floats, ...]
    """By leg. From 1 on there is no row."""
    coefficients: Sequence[Coefficients]
    columns: Columns = field(default_factory=dict)
    """Those in which it differs from the batch's other terms."""
    passes: Sequence[Bools] = ()
    """Whether a point counts for the central weight, and for each of the process' further ones.
    It is empty if all do."""


@dataclass(frozen=True, eq=False)
class PointBatch:
    """Points with one kind of kinematics, and their terms."""

    event: Ints
    """Each point's place among those that were drawn."""
    volume: Floats
    """A factor of all terms, which turns them into pb."""
    scale: Floats
    columns: Columns
    terms: Sequence[Term]

    @cached_property
    def rows(self) -> list[Ints]:
        """For each term, the points at which it can have a weight."""
        return [np.flatnonzero(self._is_live(term)) for term in self.terms]

    def _is_live(self, term: Term) -> Bools:
        live = np.einsum("pc,pc->p", *[term.coefficients[0].values] * 2) != 0
        for condition in (self.volume > 0, *(fraction < 1 for fraction in term.fractions)):
            live &= condition
        return np.asarray(live & reduce(np.logical_or, term.passes) if term.passes else live)


class Process(Protocol):
    """All that the sampler, the event weights and the tables know of a process."""

    dimensions: int
    maps: int
    """The number of ways in which it maps uniform numbers to momenta."""
    further_weights: tuple[str, ...]
    """Those that differ from the central weight in the points that count."""
    remark: str
    """How its events differ from what the analysis asks for, if they do."""

    def batches(self, u: Floats, choice: Ints, volume: Floats) -> list[PointBatch]:
        """`u` is by dimension and point. A point has its `choice` of a map, and stands for a share
        `volume` of that map's unit cube. Columns that end in `_phi` are turned together later."""

    def luminosities(
        self, first: Floats, second: Floats, final: Floats, rows: Ints, needed: int
    ) -> Floats:
        """By row, variation and channel, from densities by point, variation and parton. It gives
        at least the first `needed` channels."""

    def emphasis(self, rows: Columns) -> tuple[Floats, list[Floats]]:
        """How much each row's precision counts, and quantities whose spectra are to be precise."""

    def near_singularities(
        self, rng: np.random.Generator, points: int, distance: float
    ) -> tuple[Floats, Ints]:
        """`u` and `choice` for emissions whose share of the momentum, or whose angle, is about
        `distance`."""

    def ranges(self) -> tuple[list[float], tuple[float, float]]:
        """The least fraction of each leg that has a density, and the range of the scale."""
