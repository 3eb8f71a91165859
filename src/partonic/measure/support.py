"""Decides which bins a simulation can correct, and refuses a binning that it cannot."""

import numpy as np

from partonic.errors import InputError
from partonic.histograms.sums import shape_with_flow
from partonic.measure.response import Response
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


def used_bins(response: Response, data: Floats, signal: Floats, variances: Floats) -> UsedBins:
    """`variances` are those of the `data`, which still have their background."""
    layout, cells = response.layout, response.cells
    matched, squares = layout.matched(cells), response.covariance.diagonal()
    found, everything = matched[:-1].sum(), layout.detected(cells)[:-1].sum()
    if not found > LEAST_MATCHED * everything:
        raise InputError(
            "almost no pair of the simulation has a match at particle level. Check the truth's "
            "branches and cuts. If the directions are measured coarsely, raise --match-radius"
        )
    is_inside, stays = np.isin(np.arange(layout.bins), layout.inside), matched.diagonal()
    is_wanted = effective_events(stays, layout.matched(squares).diagonal()) >= FLOW_EVENTS
    is_wanted &= stays >= FLOW_STABILITY * np.maximum(matched.sum(axis=0), matched.sum(axis=1))
    is_wanted = (is_wanted & (signal > 0)) | is_inside
    is_wanted[layout.trigger] = response.per_trigger
    true = is_wanted & (layout.truth(squares) > 0)
    detected = layout.detected(cells)
    detector = is_wanted & (matched[:, true].sum(axis=1) > 0) & (detected > 0)

    simulated = effective_events(detected, layout.detected(squares))
    measured = effective_events(data, variances)
    is_sparse = (simulated < FEW_EVENTS) & (measured > MANY_TIMES * np.maximum(simulated, 1))
    lacking = is_inside & (data != 0) & ((detected <= 0) | is_sparse)
    _refuse(response, lacking, "has data but next to no simulation")
    is_seen = (matched[detector].sum(axis=0) > 0) & (layout.truth(cells) > 0)
    _refuse(response, is_inside & true & ~is_seen, "has no simulated pair that is reconstructed")
    if not (true & is_inside).any():
        raise InputError("the simulation has no pair in the bins. Check them and the truth's cuts")
    return UsedBins(np.flatnonzero(detector), np.flatnonzero(true & is_seen))


def _refuse(response: Response, bins: Bools, fault: str) -> None:
    if not bins.any():
        return
    layout, cure = response.layout, "Simulate more events there, or cut that region away"
    if len(layout.axes) == 1 and len(good := np.flatnonzero(~bins[layout.inside])):
        # A bad bin at an end is dropped, and any other joins its neighbour.
        cure += f", as with --bins {_listed(layout.axes[0].edges[[*good, good[-1] + 1]])}"
    others = f", and so do {bins.sum() - 1} more" * int(bins.sum() > 1)
    raise InputError(f"the bin {layout.name_of(int(bins.argmax()))} {fault}{others}. {cure}")


def check_resolution(response: Response, least: float) -> None:
    """Along each axis. A shift of the scale alone does no harm, so a bin's best column counts."""
    layout, shape = response.layout, shape_with_flow(response.layout.axes)
    for position, axis in enumerate(layout.axes):
        others = tuple(k for k in range(2 * len(shape)) if k % len(shape) != position)
        matched, squares = (
            layout.matched(cells)[:-1, :-1].reshape(shape * 2).sum(axis=others)
            for cells in (response.cells, response.covariance.diagonal())
        )
        events = effective_events(matched.sum(axis=0), squares.sum(axis=0))[1:-1]
        shares = _best_shares(matched, np.arange(len(axis) + 1))
        # Only where the simulation is sure of it.
        unstable = shares + 1 / np.sqrt(np.maximum(events, 1)) < least
        if unstable.any():
            worst = int(np.where(unstable, shares, np.inf).argmin())
            raise InputError(
                f"the bins of {axis.name} are too narrow for the resolution: at most "
                f"{shares[worst]:.0%} of the pairs from {axis.edges[worst]:g} to "
                f"{axis.edges[worst + 1]:g} are found in one bin, and {least:.0%} are needed. Try "
                f"{'--y-bins' if position else '--bins'} {_listed(axis.edges[_wider(matched)])}"
            )


def _best_shares(matched: Floats, kept: Ints) -> Floats:
    """With only some edges: by true bin, the largest share that one detector bin gets."""
    starts = np.append(0, kept + 1)
    merged = np.add.reduceat(np.add.reduceat(matched, starts, 0), starts, 1)[:, 1:-1]
    totals = merged.sum(axis=0)
    return np.asarray(merged.max(axis=0) / np.where(totals > 0, totals, np.nan))


def _wider(matched: Floats) -> Ints:
    """The edges of bins that are each just wide enough, with any rest added to the last."""
    last, kept = len(matched) - 2, [0]
    for edge in range(1, last + 1):
        true, width = matched[:, kept[-1] + 1 : edge + 1].sum(axis=1), edge - kept[-1]
        if np.convolve(true[1:-1], np.ones(width)).max() >= GOOD_STABILITY * true.sum() > 0:
            kept.append(edge)
    return np.array([*kept[: max(len(kept) - 1, 1)], last])


def _listed(edges: Floats) -> str:
    return ",".join(f"{edge:.6g}" for edge in edges)
