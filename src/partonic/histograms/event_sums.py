"""Each event's sum in each bin, from which every variance and covariance follows.

The rows of one event are correlated, and different events are independent. So with s an event's sum
in a bin, the variance of the bin's total is Σs², and the covariance of two bins is Σ s·s′.

Throughout, events count from 0, and the rows of each are adjacent. `indices` holds each row's flat
bin, where −1 leaves the row out, or else its bins on two axes.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from partonic.numeric import Bools, Floats, Ints, compiled, starts_of_runs

TOTAL, SQUARES, PRODUCTS = range(3)


class EventSums(NamedTuple):
    """The sums s of any number of terms. A term is a weight, or a weight times a quantity."""

    is_last: Bools
    """Whether a row is the last of its event in its bin."""
    terms: Floats
    """By term and row. Those last rows hold the sums, and all others 0."""

    @classmethod
    def of(
        cls, event: Ints, terms: Floats, indices: Sequence[Ints], shape: tuple[int, ...]
    ) -> Self:
        """Add up `terms` in place. The rows are matched once, however many terms there are."""
        if (starts := starts_of_runs(event)).all():
            return cls(starts, terms)
        following, is_last = _following_rows(event, *_bins(indices, shape))
        _carry(terms, np.flatnonzero(~is_last), following)
        return cls(is_last, terms)

    def moments(self, indices: Sequence[Ints], shape: tuple[int, ...]) -> Floats:
        """By bin and term: Σs, Σs², and Σ s·(the first term's s).

        Other bins than those given to `of` will do, if they divide each event's rows alike.
        """
        return _moments(*self, *_bins(indices, shape)).reshape(*shape, len(self.terms), 3)

    def covariance(self, event: Ints, bins: Ints, size: int) -> Floats:
        """Of the first term's totals in every two bins. No row may be left out."""
        return _outer_products(event, self.terms[0], bins, size)


def covariance(event: Ints, weight: Floats, bins: Ints, size: int) -> Floats:
    """Of the weights' totals in every two bins."""
    is_last, [sums] = EventSums.of(event, np.array([weight], np.float64), [bins], (size,))
    rows = is_last & (bins >= 0)
    return _outer_products(event[rows], sums[rows], bins[rows], size)


def member_moments(event: Ints, weights: Floats, bins: Ints, size: int) -> Floats:
    """By bin: Σs, and Σs², for each of the many `weights` that a row has."""
    if not weights.size:
        return np.zeros((size, 2, weights.shape[1]))
    following, is_last = _following_rows(event, *_bins([bins], (size,)))
    return _member_moments(np.ascontiguousarray(weights), following, is_last, bins, size)


def member_totals(weights: Floats, bins: Ints, size: int) -> Floats:
    """By bin, the sum of each of the many `weights` that a row has."""
    totals = np.zeros((size, weights.shape[1]))
    if weights.size:
        _add_members(np.ascontiguousarray(weights), bins, totals)
    return totals


def total_and_variance(
    event: Ints, weight: Floats, rows: Ints | None = None
) -> tuple[float, float]:
    """Σs and Σs² of all or some rows. It needs no bins, and so no copy of the weights."""
    return _total_and_variance(event, weight, np.arange(len(event)) if rows is None else rows)


def _bins(indices: Sequence[Ints], shape: tuple[int, ...]) -> tuple[Ints, int, Ints, int]:
    """A row's flat bin is major · stride + minor. The loops form it, which saves an array."""
    return indices[0], shape[1] if indices[1:] else 0, indices[-1], math.prod(shape)


# These loops avoid branching on the data, and their indices are unsigned, which makes them several
# times faster. As an unsigned number a negative bin is huge, and so lands in a spare last bin.


@compiled
def _following_rows(
    event: Ints, major: Ints, stride: int, minor: Ints, size: int
) -> tuple[NDArray[np.uint32], Bools]:
    """The next row in each row's bin, and whether the event has no such row."""
    following, is_last = np.empty(len(event), np.uint32), np.empty(len(event), np.bool_)
    upcoming, its_event = np.zeros(size + 1, np.uint32), np.full(size + 1, -1)
    for step in range(len(event)):
        row = np.uint64(len(event) - 1 - step)
        cell = min(np.uint64(major[row] * stride + minor[row]), np.uint64(size))
        following[row], is_last[row] = upcoming[cell], its_event[cell] != event[row]
        upcoming[cell], its_event[cell] = row, event[row]
    return following, is_last


@compiled
def _carry(terms: Floats, rows: Ints, following: NDArray[np.uint32]) -> None:
    for term in terms:
        for row in rows.view(np.uint64):
            term[following[row]] += term[row]
            term[row] = 0.0


@compiled
def _moments(
    is_last: Bools, sums: Floats, major: Ints, stride: int, minor: Ints, size: int
) -> Floats:
    moments = np.zeros((size + 1, len(sums), 3))
    if len(sums) == 1:  # as in most histograms, where the products are the squares
        flat, weight = moments.reshape(-1), sums[0]
        for row in range(len(weight)):
            at = np.uint64(3) * min(np.uint64(major[row] * stride + minor[row]), np.uint64(size))
            flat[at + np.uint64(TOTAL)] += weight[row]
            flat[at + np.uint64(SQUARES)] += weight[row] ** 2
        for index in range(size):
            moments[index, 0, PRODUCTS] = moments[index, 0, SQUARES]
        return moments[:size]
    for row in range(len(is_last)):
        if not is_last[row]:
            continue
        cell = min(np.uint64(major[row] * stride + minor[row]), np.uint64(size))
        first = sums[0, row]
        for term in range(len(sums)):
            value = sums[term, row]
            moments[cell, term, TOTAL] += value
            moments[cell, term, SQUARES] += value * value
            moments[cell, term, PRODUCTS] += value * first
    return moments[:size]


@compiled
def _member_moments(
    weights: Floats, following: NDArray[np.uint32], is_last: Bools, bins: Ints, size: int
) -> Floats:
    members = weights.shape[1]
    moments, gathered = np.zeros((size, 2, members)), np.empty(members)
    is_counted = bins < 0
    for first in range(len(bins)):
        if is_counted[first]:
            continue
        sums, row = weights[first], np.int64(first)
        while not is_last[row]:
            row = np.int64(following[row])
            is_counted[row], more = True, weights[row]
            for member in range(members):
                gathered[member] = sums[member] + more[member]
            sums = gathered
        totals, squares = moments[bins[first], TOTAL], moments[bins[first], SQUARES]
        for member in range(members):
            totals[member] += sums[member]
            squares[member] += sums[member] * sums[member]
    return moments


@compiled
def _add_members(weights: Floats, bins: Ints, totals: Floats) -> None:
    for row in range(len(bins)):
        if bins[row] >= 0:
            cell = np.uint64(bins[row])
            for member in range(weights.shape[1]):
                totals[cell, member] += weights[row, member]


@compiled
def _total_and_variance(event: Ints, weight: Floats, rows: Ints) -> tuple[float, float]:
    latest, total, variance, open_sum = -1, 0.0, 0.0, 0.0
    for row in rows:
        closes = event[np.uint64(row)] != latest
        closed = open_sum * closes
        total, variance = total + closed, variance + closed * closed
        open_sum, latest = open_sum * (not closes) + weight[np.uint64(row)], event[np.uint64(row)]
    return total + open_sum, variance + open_sum * open_sum


@compiled
def _outer_products(event: Ints, sums: Floats, bins: Ints, size: int) -> Floats:
    half = np.zeros((size, size))
    for one in range(len(event)):
        half[bins[one], bins[one]] += sums[one] ** 2 / 2
        for other in range(one + 1, len(event)):
            if event[other] != event[one]:
                break
            half[bins[one], bins[other]] += sums[one] * sums[other]
    return half + half.T
