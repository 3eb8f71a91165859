"""Corrects a detector-level spectrum with a response: for fakes, migration and efficiency."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from partonic.histograms.sums import shape_with_flow
from partonic.measure.methods import Bayes, LeastSquares, Method
from partonic.measure.response import CellLayout, Response
from partonic.numeric import Floats, Ints

METHODS = ("bayes", "least-squares")


class Signal(NamedTuple):
    """The data without their background, in the bins of a `CellLayout`."""

    values: Floats
    covariance: Floats
    """That of the data's statistics."""
    expected_variances: Floats
    """Those that data with the simulation's shape would have."""


class UsedBins(NamedTuple):
    """Matches beyond these count as fakes or misses."""

    detector: Ints
    true: Ints


class Equations(NamedTuple):
    """M x = y, in the bins that are used."""

    matched: Floats
    data: Floats
    matched_share: Floats
    """By detector bin, what is no fake."""


@dataclass(frozen=True)
class Unfolder:
    response: Response
    used: UsedBins
    signal: Signal
    method_name: str
    strength: float = 1.0

    @property
    def layout(self) -> CellLayout:
        return self.response.layout

    @cached_property
    def least_squares(self) -> LeastSquares:
        share = self.equations().matched_share
        variances = self.signal.expected_variances[self.used.detector] * share**2
        # The penalty is in units of the information that a typical true bin has.
        information = np.median((self.equations().matched ** 2).T @ (1 / variances))
        return LeastSquares(variances, _curvature(self.layout, self.used.true) * information**0.5)

    @property
    def method(self) -> Method:
        return Bayes() if self.method_name == "bayes" else self.least_squares

    def with_strength(self, strength: float) -> Self:
        return replace(self, strength=strength)

    def equations(self, cells: Floats | None = None, data: Floats | None = None) -> Equations:
        """By default, those of the simulation and the signal themselves."""
        cells = self.response.cells if cells is None else cells
        data = self.signal.values if data is None else data
        matched = self.layout.matched(cells)[np.ix_(*self.used)]
        share = matched.sum(axis=1) / self.layout.detected(cells)[self.used.detector]
        return Equations(matched, share * data[self.used.detector], share)

    def __call__(self, cells: Floats | None = None, data: Floats | None = None) -> Floats:
        """The particle-level values of all bins."""
        cells = self.response.cells if cells is None else cells
        matched, corrected, _ = self.equations(cells, data)
        factors = self.method.factors(matched, corrected, self.strength)
        return self.on_all_bins(factors) * self.layout.truth(cells)

    def can_use(self, cells: Floats) -> bool:
        """Whether another response has something in every bin that is used."""
        matched = self.layout.matched(cells)[np.ix_(*self.used)]
        sums = (
            matched.sum(axis=0),
            matched.sum(axis=1),
            self.layout.detected(cells)[self.used.detector],
        )
        return all((item > 0).all() for item in sums)

    def on_all_bins(self, by_true_bin: Floats) -> Floats:
        values = np.zeros((self.layout.bins, *by_true_bin.shape[1:]))
        values[self.used.true] = by_true_bin
        return values

    def derivatives(self) -> tuple[Floats, Floats]:
        """Of the values: by the signal's bins, and by the response's filled cells."""
        layout, cells, (detector, true) = self.layout, self.response.cells, self.used
        matched, data, share = self.equations()
        _, factors, by_data = self.method.solve(matched, data, self.strength)
        by_signal = np.zeros((len(true), layout.bins))
        by_signal[:, detector] = by_data * share

        filled = self.response.filled
        row_of, column_of = (np.full(layout.bins + 1, -1) for _ in range(2))
        row_of[detector], column_of[true] = np.arange(len(detector)), np.arange(len(true))
        rows = row_of[layout.detector_bin_of_cells[filled]]
        columns = np.where(filled < layout.bins**2, column_of[filled % layout.bins], -1)
        is_detected, is_matched = rows >= 0, (rows >= 0) & (columns >= 0)
        per_weight = self.signal.values[detector] / layout.detected(cells)[detector]
        # Every detected cell changes the share of fakes.
        by_cells = by_data[:, rows] * (is_detected * per_weight[rows] * (is_matched - share[rows]))
        where = rows[is_matched], columns[is_matched]
        by_cells[:, is_matched] += self.method.by_matched(matched, data, self.strength, *where)

        truth = layout.truth(cells)[true, np.newaxis]
        by_truth = factors[:, np.newaxis] * (layout.true_cell(true)[:, np.newaxis] == filled)
        return self.on_all_bins(truth * by_signal), self.on_all_bins(truth * by_cells + by_truth)


def _curvature(layout: CellLayout, used: Ints) -> Floats:
    """The second differences among every three used bins in a line."""
    bins = np.arange(layout.trigger).reshape(shape_with_flow(layout.axes))
    rows = []
    for axis in range(bins.ndim):
        windows = np.lib.stride_tricks.sliding_window_view(bins, 3, axis).reshape(-1, 3)
        for three in windows[np.isin(windows, used).all(axis=1)]:
            rows.append((used[:, np.newaxis] == three) @ [1.0, -2.0, 1.0])
    return np.reshape(rows, (len(rows), len(used)))
