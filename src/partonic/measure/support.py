"""Decides which bins a simulation can correct, and refuses a binning that it cannot."""

from typing import NamedTuple

import numpy as np

from partonic.errors import InputError
from partonic.histograms.binning import rearranged
from partonic.histograms.propagation import merging
from partonic.histograms.sums import shape_with_flow
from partonic.measure.response import CellLayout, Response
from partonic.measure.unfolder import UsedBins
from partonic.numeric import Bools, Floats, Ints

FLOW_EVENTS = 20
"""With fewer effective events, a flow bin's matches count as fakes and misses."""
FLOW_STABILITY = 0.3
FEW_EVENTS, MANY_TIMES = 5, 10
"""A bin has no simulation if it has under so few events, and the data have so many times more."""
LEAST_MATCHED = 0.02
GOOD_STABILITY = 0.5


def effective_events(total: Floats, variance: Floats) -> Floats:
    return np.asarray(np.maximum(total, 0) ** 2 / np.where(variance > 0, variance, np.inf))


class Binned(NamedTuple):
    """The simulation and the data in one binning."""

    response: Response
    data: Floats
    """With their background."""
    signal: Floats
    covariance: Floats
    """That of the data's statistics."""

    def with_edges(self, position: int, kept: Ints) -> Binned:
        axes, bins = rearranged(self.response.layout.axes, {position: kept})
        layout = CellLayout(tuple(axes))
        bins = np.append(bins, layout.trigger)
        matched = layout.matched_cell(bins[:, np.newaxis], bins).ravel()
        cells = np.concatenate([matched, layout.fake_cell(bins), layout.true_cell(bins)])
        of_cells, of_bins = merging(cells, layout.size), merging(bins, layout.bins)
        covariance = of_cells @ self.response.covariance @ of_cells.T
        return Binned(
            Response(layout, of_cells @ self.response.cells, covariance),
            of_bins @ self.data,
            of_bins @ self.signal,
            of_bins @ self.covariance @ of_bins.T,
        )


def used_bins(binned: Binned, least_stability: float) -> UsedBins:
    """It refuses bins that cannot be corrected, and suggests others that can."""
    layout, cells = binned.response.layout, binned.response.cells
    if not layout.matched(cells)[:-1].sum() > LEAST_MATCHED * layout.detected(cells)[:-1].sum():
        raise InputError(
            "almost no pair of the simulation has a match at particle level. Check the truth's "
            "branches and cuts. If the directions are measured coarsely, raise --match-radius"
        )
    for position in range(len(layout.axes)):
        _check_resolution(binned, position, least_stability)
    used, faults = _support(binned)
    for fault, bins in faults.items():
        if bins.any():
            cure = "Simulate more events there, or cut that region away"
            edges = np.arange(len(layout.axes[0]) + 1)
            if len(layout.axes) == 1 and (found := _suggestion(binned, 0, edges, least_stability)):
                cure += f", as with {found}"
            others = f", and so do {bins.sum() - 1} more" * int(bins.sum() > 1)
            name = layout.name_of(int(bins.argmax()))
            raise InputError(f"the bin {name} {fault}{others}. {cure}")
    if not np.isin(used.true, layout.inside).any():
        raise InputError("the simulation has no pair in the bins. Check them and the truth's cuts")
    return used


def _support(binned: Binned) -> tuple[UsedBins, dict[str, Bools]]:
    """Also the bins that have each fault."""
    response, data, signal, covariance = binned
    layout, cells = response.layout, response.cells
    matched, squares = layout.matched(cells), response.covariance.diagonal()
    is_inside, stays = np.isin(np.arange(layout.bins), layout.inside), matched.diagonal()
    is_wanted = effective_events(stays, layout.matched(squares).diagonal()) >= FLOW_EVENTS
    is_wanted &= stays >= FLOW_STABILITY * np.maximum(matched.sum(axis=0), matched.sum(axis=1))
    is_wanted = (is_wanted & (signal > 0)) | is_inside
    is_wanted[layout.trigger] = response.per_trigger
    true = is_wanted & (layout.truth(squares) > 0)
    detected = layout.detected(cells)
    detector = is_wanted & (matched[:, true].sum(axis=1) > 0) & (detected > 0)

    simulated = effective_events(detected, layout.detected(squares))
    measured = effective_events(data, covariance.diagonal())
    is_sparse = (simulated < FEW_EVENTS) & (measured > MANY_TIMES * np.maximum(simulated, 1))
    is_lacking = is_inside & (data != 0) & ((detected <= 0) | is_sparse)
    is_seen = (matched[detector].sum(axis=0) > 0) & (layout.truth(cells) > 0)
    return UsedBins(np.flatnonzero(detector), np.flatnonzero(true & is_seen)), {
        "has data but next to no simulation": is_lacking,
        "has no simulated pair that is reconstructed": is_inside & true & ~is_seen,
    }


def _check_resolution(binned: Binned, position: int, least: float) -> None:
    shares, unstable = _stabilities(binned.response, position, least)
    if not unstable.any():
        return
    axis, worst = binned.response.layout.axes[position], np.where(unstable, shares, np.inf).argmin()
    matched = _along(binned.response.layout, binned.response.cells, position)
    found = _suggestion(binned, position, _wider(matched, max(least, GOOD_STABILITY)), least)
    raise InputError(
        f"the bins of {axis.name} are too narrow for the resolution: at most {shares[worst]:.0%} "
        f"of the pairs from {axis.edges[worst]:g} to {axis.edges[worst + 1]:g} are found in one "
        f"bin, and {least:.0%} are needed. Try {found or 'a wider range'}"
    )


def _along(layout: CellLayout, cells: Floats, position: int) -> Floats:
    """The matched cells, summed over any other axis."""
    shape = shape_with_flow(layout.axes)
    others = tuple(k for k in range(2 * len(shape)) if k % len(shape) != position)
    return np.asarray(layout.matched(cells)[:-1, :-1].reshape(shape * 2).sum(axis=others))


def _stabilities(response: Response, position: int, least: float) -> tuple[Floats, Bools]:
    """By true bin, the largest share that one detector bin gets, and whether it is surely too low.

    A shift of the scale alone does no harm, so that need not be its own bin.
    """
    matched, squares = (
        _along(response.layout, cells, position)[:, 1:-1]
        for cells in (response.cells, response.covariance.diagonal())
    )
    totals = matched.sum(axis=0)
    shares = matched.max(axis=0) / np.where(totals > 0, totals, np.nan)
    events = effective_events(totals, squares.sum(axis=0))
    return shares, shares + 1 / np.sqrt(np.maximum(events, 1)) < least


def _wider(matched: Floats, stability: float) -> Ints:
    """The edges of bins that are each just wide enough, with any rest added to the last."""
    last, kept = len(matched) - 2, [0]
    for edge in range(1, last + 1):
        true, width = matched[:, kept[-1] + 1 : edge + 1].sum(axis=1), edge - kept[-1]
        if np.convolve(true[1:-1], np.ones(width)).max() >= stability * true.sum() > 0:
            kept.append(edge)
    return np.array([*kept[: max(len(kept) - 1, 1)], last])


def _suggestion(binned: Binned, position: int, kept: Ints, least: float) -> str | None:
    """The option with those of the `kept` edges that are left once no bin is refused."""
    while True:
        merged = binned.with_edges(position, kept)
        layout = merged.response.layout
        is_bad = np.any([*_support(merged)[1].values()], axis=0)[layout.inside]
        _, unstable = _stabilities(merged.response, position, least)
        if len(layout.axes) == 1 and is_bad.any():
            # A bad bin at an end is dropped, and any other joins its neighbour.
            good = np.flatnonzero(~is_bad)
            kept = kept[[*good, good[-1] + 1]] if len(good) else kept[:1]
        elif unstable.any():
            kept = np.delete(kept, min(int(unstable.argmax()) + 1, len(kept) - 2))
        else:
            edges = ",".join(f"{edge:.6g}" for edge in layout.axes[position].edges)
            return f"{'--y-bins' if position else '--bins'} {edges}"
        if len(kept) < 2:
            return None
