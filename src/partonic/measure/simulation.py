"""Selects a simulation at both levels, and fills its response."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from partonic.analysis.variations import Group
from partonic.errors import InputError
from partonic.events.layout import Events
from partonic.events.provenance import Provenance
from partonic.histograms.event_sums import member_totals
from partonic.histograms.nested_sums import Uncorrected
from partonic.measure.cell_sums import CellRows, CellSums
from partonic.measure.matching import match
from partonic.measure.response import CellLayout, Response, edges_with_flow
from partonic.measure.two_selections import Selections, Side, sum_over_sides
from partonic.numeric import Bools, Floats, Ints, starts_of_runs
from partonic.parallel.runner import Runner
from partonic.pipeline.spectrum_filling import Binner
from partonic.read.checks.repeats import input_marks
from partonic.read.checks.variations import GROSS_FACTOR
from partonic.reconstruct.sampling import mixed
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs

log = logging.getLogger(__name__)

MAX_MEMBER_CELLS = 20_000_000


class Simulated(NamedTuple):
    response: Response
    halves: tuple[Response, Response]
    """Of independent events, without variations."""
    moments: Floats
    """By cell and axis, the sum of the weights times the true variable."""
    flows: tuple[CutFlow, ...]
    """At detector level and at particle level."""
    provenance: Provenance


class _TrueRows(NamedTuple):
    pairs: Pairs
    bins: Ints
    positions: Floats


@dataclass(frozen=True)
class ResponseFiller:
    layout: CellLayout
    detector: Binner
    truth: Binner
    objects: Sequence[str]
    radius: float
    moves_truth: Bools
    """By varied weight, whether it is the generator's, and so changes the particle level too."""

    def __call__(self, chunk: Selections) -> Uncorrected:
        (events, true_events), (detected, true) = chunk
        rows = self._true_rows(true)
        partners, parts = self._detected(detected, rows)
        of_truth = [(rows.pairs, self.layout.true_cell(rows.bins))]
        if (triggers := true.triggers) is not None:
            of_truth.append((triggers, np.full(len(triggers), self.layout.size - 1)))
        truth = [
            CellRows(pairs.event, pairs.weight, self._true_weights(events, pairs), cells)
            for pairs, cells in of_truth
        ]
        truth[0] = truth[0]._replace(cell=np.where(rows.bins < 0, -1, truth[0].cell))
        shifted = [self._detected(version, rows)[1] + truth for version in detected.shifted]

        size, is_matched = self.layout.size, partners >= 0
        positions = rows.positions[partners[is_matched]] * parts[0].weight[is_matched, np.newaxis]
        moments = member_totals(positions, parts[0].cell[is_matched], size)
        moments += member_totals(
            rows.positions * truth[0].weight[:, np.newaxis], truth[0].cell, size
        )
        # Where nothing is reconstructed, the detector's factors may be placeholders.
        found = rows.pairs.entry[partners[is_matched]]
        return Uncorrected(
            sums=CellSums.fill(parts + truth, shifted, size, _halves(events)),
            moments=moments,
            sizes=np.array([np.abs(item.weight[found]).sum() for item in (events, true_events)]),
            without_truth=len(true) - len(rows.pairs),
        )

    def _true_rows(self, true: Pairs) -> _TrueRows:
        pairs, [bins], [values] = self.truth.with_values(true)
        positions = np.empty((len(pairs), len(values)))
        for column, (axis, items) in enumerate(zip(self.layout.axes, values, strict=True)):
            positions[:, column] = np.nan_to_num(items).clip(*edges_with_flow(axis)[[0, -1]])
        return _TrueRows(pairs, bins, positions)

    def _detected(self, detected: Pairs, true: _TrueRows) -> tuple[Ints, list[CellRows]]:
        """Each pair's true partner, and the rows of the pairs and of any triggers."""
        layout, (pairs, [bins]) = self.layout, self.detector(detected)
        partners = match(pairs, true.pairs, self.objects, self.radius)
        true_bins = np.append(true.bins, -1)[partners]
        cells = np.where(
            true_bins < 0, layout.fake_cell(bins), layout.matched_cell(bins, true_bins)
        )
        parts = [CellRows(pairs.event, pairs.weight, pairs.varied, np.where(bins < 0, -1, cells))]
        if (triggers := detected.triggers) is not None:
            # As one bin they need no matching: their correction is the ratio of the two totals.
            cells = np.full(len(triggers), layout.bins**2 - 1)
            parts.append(CellRows(triggers.event, triggers.weight, triggers.varied, cells))
        return np.where(true_bins < 0, -1, partners), parts

    def _true_weights(self, events: Events, true: Pairs) -> Floats:
        """A generator's variation changes the true weight in the same proportion as the other."""
        if not self.moves_truth.any():
            return np.repeat(true.weight[:, np.newaxis], len(self.moves_truth), axis=1)
        central = events.weight[true.entry]
        if ((central == 0) & (true.weight != 0)).any():
            raise InputError(
                f"{events.screen.source}: some entries weigh nothing at detector level, but not at "
                "particle level, so the generator's variations are unknown there. Let the "
                "detector's factors be 1 where nothing is reconstructed"
            )
        ratio = np.divide(true.weight, central, out=np.ones(len(true)), where=central != 0)
        varied = events.varied.at(true.entry)
        varied *= ratio[:, np.newaxis]
        varied[:, ~self.moves_truth] = true.weight[:, np.newaxis]
        if not np.isfinite(varied).all():
            raise InputError(
                f"{events.screen.source}: a generator's varied weight is not finite for some true "
                "pairs. It is needed also where nothing is reconstructed"
            )
        return varied


def _halves(events: Events) -> Ints:
    """For each event 0 or 1, from its place in its file, and so the same for any chunks."""
    first_rows = events.first_entry + np.flatnonzero(starts_of_runs(events.event))
    keys = first_rows.astype(np.uint64) + np.uint64(events.place.position << 40)
    return (mixed(keys) >> np.uint64(63)).astype(np.int64)


def fill_response(
    filler: ResponseFiller, sides: Sequence[Side], groups: Sequence[Group], runner: Runner
) -> Simulated:
    layout, size = filler.layout, filler.layout.size
    if size * sum(group.size for group in groups) > MAX_MEMBER_CELLS:
        raise InputError(
            f"the responses of all variations would have over {MAX_MEMBER_CELLS:,} cells. Use "
            "fewer bins or members"
        )
    found, flows, provenance = sum_over_sides(filler, sides, runner, "Simulation")
    if found["without_truth"]:
        log.warning(
            f"{provenance.name}: {found['without_truth']:,} true pairs fail [training_cuts], and "
            "so are not part of the result. Those cuts must not ask for anything reconstructed"
        )
    at_detector, in_truth = found["sizes"]
    if at_detector > GROSS_FACTOR * in_truth or in_truth > GROSS_FACTOR * at_detector:
        raise InputError(
            f"{provenance.name}: its weights are {at_detector / max(in_truth, 1e-300):.3g} times "
            "as large at detector level as at particle level. In the truth's analysis, set "
            "branches.weight under [input] to the same weight, without the detector's factors"
        )
    sums: CellSums = found["sums"]
    first, second = (
        Response(layout, sums.total[half], sums.products[half, half])
        for half in (slice(size), slice(size, None))
    )
    starts = np.cumsum([group.size for group in groups], dtype=np.int64)
    whole = replace(
        first,
        cells=first.cells + second.cells,
        covariance=first.covariance + second.covariance,
        varied=dict(zip(groups, np.split(sums.members, starts, axis=1), strict=False)),
        inputs=input_marks(provenance.inputs, flows[0].evidence),
    )
    return Simulated(whole, (first, second), found["moments"], flows, provenance)
