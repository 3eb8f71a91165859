"""Each event's sum in each bin, from which every variance and covariance follows.

The rows of one event are correlated, and different events are independent. So with s an event's sum
in a bin, the variance of the bin's total is Σs², and the covariance of two bins is Σ s·s′.

Throughout, the rows of an event are adjacent, and a row with a negative bin is left out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from partonic.numeric import Bools, Floats, Ints, compiled

TOTAL, SQUARES, PRODUCTS = range(3)


def total_and_variance(event: Ints, weight: Floats) -> tuple[float, float]:
    """Σs and Σs² without any bins, for events that are counted from 0."""
    sums = np.bincount(event, weight)
    return float(sums.sum()), float(np.square(sums).sum())


@dataclass(frozen=True, eq=False)
class EventSums:
    """The sums s of any number of terms, such as several weights or a weight times quantities."""

    rows: Ints
    """Each event's last row in each of its bins."""
    terms: Floats
    """By term and row. At those `rows` it holds the sums."""

    @classmethod
    def of(cls, event: Ints, terms: Floats, bins: Ints, size: int) -> Self:
        """Add up `terms` in place. The rows are matched once, however many terms there are."""
        following, is_last = _following_rows(event, bins, size)
        _carry(terms, np.flatnonzero(~is_last), following)
        return cls(np.flatnonzero(is_last), terms)

    def moments(self, bins: Ints, size: int) -> Floats:
        """By bin and term: Σs, Σs², and Σ s·(the first term's s).

        Other bins than those given to `of` will do, if they divide each event's rows alike.
        """
        return _moments(self.rows, self.terms, bins, size)


def covariance(event: Ints, weight: Floats, bins: Ints, size: int) -> Floats:
    """Of the weights' totals in every two bins."""
    sums = EventSums.of(event, np.array([weight], np.float64), bins, size)
    rows = sums.rows[bins[sums.rows] >= 0]
    return _outer_products(event[rows], sums.terms[0, rows], bins[rows], size)


# These loops do not branch on the data, and their indices are unsigned, which makes them several
# times faster. As an unsigned number a negative bin is huge, and so lands in a spare last bin.


@compiled
def _following_rows(event: Ints, bins: Ints, size: int) -> tuple[Ints, Bools]:
    """The next row in each row's bin, and whether the event has no such row."""
    following, is_last = np.empty(len(event), np.int64), np.empty(len(event), np.bool_)
    upcoming = np.zeros(size + 1, np.int64)
    for row in range(len(event) - 1, -1, -1):
        cell = min(np.uint64(bins[np.uint64(row)]), np.uint64(size))
        following[np.uint64(row)], upcoming[cell] = upcoming[cell], row
    for row in range(len(event)):
        is_last[row] = (following[row] == 0) | (event[np.uint64(following[row])] != event[row])
    return following, is_last


@compiled
def _carry(terms: Floats, rows: Ints, following: Ints) -> None:
    for term in terms:
        for row in rows.view(np.uint64):
            term[np.uint64(following[row])] += term[row]


@compiled
def _moments(rows: Ints, terms: Floats, bins: Ints, size: int) -> Floats:
    moments = np.zeros((size + 1, len(terms), 3))
    # Most histograms have only the first term, which is quicker in a loop of its own.
    for row in rows.view(np.uint64):
        cell, first = min(np.uint64(bins[row]), np.uint64(size)), terms[0, row]
        moments[cell, 0, TOTAL] += first
        moments[cell, 0, SQUARES] += first * first
    for index in range(size):
        moments[index, 0, PRODUCTS] = moments[index, 0, SQUARES]
    if len(terms) > 1:
        for row in rows.view(np.uint64):
            cell, first = min(np.uint64(bins[row]), np.uint64(size)), terms[0, row]
            for term in range(1, len(terms)):
                value = terms[term, row]
                moments[cell, term, TOTAL] += value
                moments[cell, term, SQUARES] += value * value
                moments[cell, term, PRODUCTS] += value * first
    return moments[:size]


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
