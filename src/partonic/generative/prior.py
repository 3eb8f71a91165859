"""How far an unfolding's prior keeps its result from the truth, estimated from the data.

Let the data's truth be the prior times r = 1 + θ · (φ − ⟨φ⟩), where φ are tent functions of each
true observable. The mean of φ over the unfolded data then exceeds that over the unfolded
simulation by Cov(φ of a draw, φ of its truth) θ. That covariance is the share of a change that
the unfolding recovers, so solving for θ gives the whole change. With r as a factor in the prior,
each posterior would have the factor r / ⟨r⟩, and that is the varied weight.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy  # loads its parts on first use, and new events need none of these

from partonic.analysis.table import Positive, Table
from partonic.generative.sample import Sample, quantiles
from partonic.generative.space import Space
from partonic.numeric import Floats
from partonic.reconstruct.state import Array

KNOT_LEVELS = np.array([0.002, 0.1, 0.3, 0.55, 0.8, 0.95, 0.998])
DRAWS_PER_ROW = 4
# Where the data cannot decide, r is taken to be smooth: it differs from 1 by about this much,
# and changes over about this many knots.
USUAL_CHANGE, USUAL_REACH = 0.3, 3.0
LEAST_RATIO = 0.05


class PriorResponse(Table):
    """How the unfolded means of φ follow a change of the truth, as the simulation shows it."""

    knots: tuple[Array, ...]
    """For each observable."""
    true_means: Array
    unfolded_means: Array
    response: Array
    covariance: Array
    """Of one measured row's mean φ."""
    effective_events: Positive

    @classmethod
    def fit(
        cls, space: Space, matched: Sample, draws: Floats, unfolded: Iterable[UnfoldedRows]
    ) -> Self:
        """`draws` are those of the `matched` rows. `unfolded` has the fakes too, as data do."""
        knots = tuple(
            np.unique(quantiles(column, matched.weight, KNOT_LEVELS))
            for column in space.observables(matched.values).values()
        )
        true, drawn = _tents(space, knots, matched.values), _row_means(space, knots, draws)
        share = matched.weight / matched.weight.sum()
        means, noise = _unfolded_means(space, knots, unfolded)
        return cls(
            knots=knots,
            true_means=share @ true,
            unfolded_means=means,
            response=_covariance(drawn, true, share),
            covariance=_covariance(drawn, drawn, np.abs(share) / np.abs(share).sum()),
            effective_events=1 / noise,
        )

    def change(self, space: Space, data: Iterable[UnfoldedRows]) -> PriorChange:
        means, data_noise = _unfolded_means(space, self.knots, data)
        if data_noise == np.inf:
            return PriorChange(space, self, np.zeros(len(means)))
        distances = (np.subtract.outer(*2 * [np.arange(len(item))]) for item in self.knots)
        usual = scipy.linalg.block_diag(
            *(np.exp(-((item / USUAL_REACH) ** 2) / 2) for item in distances)
        )
        to_means = USUAL_CHANGE**2 * usual @ self.response.T
        noise = self.covariance * (data_noise + 1 / self.effective_events)
        # Each observable's tents sum to 1, so the matrix is singular.
        inverse = np.linalg.pinv(self.response @ to_means + noise, 1e-10, hermitian=True)
        return PriorChange(space, self, to_means @ inverse @ (means - self.unfolded_means))


class UnfoldedRows(NamedTuple):
    measured: Sample
    """Weighted by their purity."""
    draws: Floats
    """`DRAWS_PER_ROW` for each."""


@dataclass(frozen=True, eq=False)
class PriorChange:
    """The estimated ratio of the data's truth to the prior."""

    space: Space
    prior: PriorResponse
    amplitudes: Floats

    def ratio(self, values: Floats) -> Floats:
        change = _tents(self.space, self.prior.knots, values) @ self.amplitudes
        mean = self.prior.true_means @ self.amplitudes
        return np.asarray(np.maximum(1 + change - mean, LEAST_RATIO))

    def factors(self, values: Floats, further: Floats, rows: int) -> Floats:
        """For the `values` drawn for some `rows`. ⟨r⟩ comes from them and the `further` draws."""
        if not rows:
            return np.zeros(0)
        own, others = (self.ratio(item).reshape(rows, -1) for item in (values, further))
        both = np.hstack([own, others])
        # A draw is part of its own mean, which hides one in so many of its deviation.
        gain = both.shape[1] / (both.shape[1] - 1)
        return np.asarray(1 + gain * (own / both.mean(axis=1, keepdims=True) - 1)).ravel()


def _tents(space: Space, knots: tuple[Floats, ...], values: Floats) -> scipy.sparse.csr_array:
    """By row and knot, the weight of that knot in a linear interpolation."""
    parts = []
    for points, column in zip(knots, space.observables(values).values(), strict=True):
        place = np.interp(column, points, np.arange(len(points)))
        lower, upper = np.floor(place), np.ceil(place)
        shares = np.append(1 - (place - lower), place - lower)
        cells = np.tile(np.arange(len(values)), 2), np.append(lower, upper).astype(np.int64)
        parts.append(scipy.sparse.csr_array((shares, cells), shape=(len(values), len(points))))
    return scipy.sparse.hstack(parts, format="csr")


def _row_means(space: Space, knots: tuple[Floats, ...], draws: Floats) -> scipy.sparse.csr_array:
    turns = (_tents(space, knots, draws[turn::DRAWS_PER_ROW]) for turn in range(DRAWS_PER_ROW))
    return sum(turns) / DRAWS_PER_ROW


def _unfolded_means(
    space: Space, knots: tuple[Floats, ...], chunks: Iterable[UnfoldedRows]
) -> tuple[Floats, float]:
    """The means of φ, and Σw² / (Σw)² by events, which is infinite without a positive total."""
    sums, total, variance = np.zeros(sum(map(len, knots))), 0.0, 0.0
    last_event, last_sum = -1, 0.0
    for measured, draws in (chunk for chunk in chunks if len(chunk.measured)):
        sums += measured.weight @ _row_means(space, knots, draws)
        total += measured.weight.sum()
        by_event = np.bincount(measured.event - measured.event[0], measured.weight)
        if measured.event[0] == last_event:  # it began in the chunk before
            by_event[0] += last_sum
            variance -= last_sum**2
        variance += float(by_event @ by_event)
        last_event, last_sum = measured.event[-1], by_event[-1]
    return (sums / total, variance / total**2) if total > 0 else (sums, np.inf)


def _covariance(
    one: scipy.sparse.csr_array, other: scipy.sparse.csr_array, share: Floats
) -> Floats:
    products = (one.T @ other.multiply(share[:, np.newaxis])).toarray()
    return np.asarray(products - np.outer(share @ one, share @ other))
