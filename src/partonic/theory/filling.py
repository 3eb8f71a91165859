"""Fills a table from the points of a fixed-order run."""

import copy
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.variations import BUILT_IN
from partonic.errors import InputError
from partonic.generate.fixed_order.generator import FixedOrder
from partonic.generate.fixed_order.terms import Order, Process
from partonic.generate.source import Generated, GeneratedSource
from partonic.histograms.bin_sums import MAX_CORRELATED_BINS, BinSums, Entries
from partonic.histograms.sums import shape_with_flow
from partonic.histograms.variables import Variable, predicted_names
from partonic.numeric import Columns, Floats, Ints
from partonic.parallel.runner import Runner
from partonic.parallel.work import Chunk
from partonic.pipeline.spectrum_filling import Binner, Request
from partonic.pipeline.triggers import further_run
from partonic.read.need import Need
from partonic.reconstruct.model import Model
from partonic.selection.pairs import Pairs, select_pairs
from partonic.sets.qcd import SLOTS
from partonic.theory.convolution import at_nodes, convolve_pieces
from partonic.theory.nodes import NodeAxis, no_z_axis, scale_axis, x_axis, z_axis
from partonic.theory.safety import MOST_TORN, check_cancellation
from partonic.theory.spreading import Spreader, channels_by_order
from partonic.theory.table import Interpolation, TheoryTable
from partonic.theory.weights import NodeWeights

MAX_TABLE_BYTES = 2 * 10**9
# A task's table takes a moment to set up and to add, so a task has many points.
POINTS_PER_TASK = 2_000_000
BALANCING_ROUNDS = 15
TRIAL_POINTS = 60_000
PROBES = 3000


class TableRun(GeneratedSource):
    """A generator's run, whose chunks are tasks that each give a table's weights."""

    engine: FixedOrder

    def __init__(
        self, run: Generated, analysis: Analysis, request: Request, model: Model | None, cores: int
    ) -> None:
        used = {name for variable, _ in request for name in variable.names(analysis)}
        further = sorted(used - analysis.axes.keys() - predicted_names(analysis))
        super().__init__(run, analysis, Need.WEIGHTS.with_variables(further))
        self._request, self._model, self._cores = request, model, cores
        self._binner = Binner([request], analysis, self.origin.name, model and model.estimator)
        self._sampler, self._size = self.engine.sampler, self._binner.sizes[0]
        calculation = self._sampler.calculation
        self._channels = channels_by_order(self._sampler.sample(np.random.default_rng(0), 100))
        self._groups = [g for g in BUILT_IN.values() if {*g.members} <= {*calculation.weights}]
        if self._size > MAX_CORRELATED_BINS:
            raise InputError(
                f"a table has at most {MAX_CORRELATED_BINS:,} bins, with the flow bins. Use fewer"
            )
        shape = np.array(shape_with_flow(self._binner.axes[0]))
        self._is_inside = np.pad(np.ones(shape - 2, bool), 1).ravel()
        if run.generator != "lo":
            self._probe_singularities()

    def of_triggers(self) -> TableRun:
        """The run of the photons alone, by whose total a yield is divided."""
        if not (further := further_run([self], self.generated)):
            raise InputError("a yield per trigger needs a hadron or a jet beside the photon")
        run, alone = further
        whole = Variable(next(iter(alone.observables)), 1)
        return TableRun(run, alone, [(whole, whole.axis(alone))], None, self._cores)

    def balance(self) -> None:
        """Adapt the sampling, so that all bins get similar relative errors."""
        self._sampler = copy.copy(self._sampler)
        self._sampler.adapt(self._relative_variance, BALANCING_ROUNDS)

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        blocks = super().chunks(chunk_size)
        tasks = self._cores * math.ceil(self.run.points / POINTS_PER_TASK / self._cores)
        ends = np.unique(np.linspace(0, len(blocks), tasks + 1).round().astype(int))
        return [(blocks[first][0], blocks[last - 1][1]) for first, last in pairwise(ends)]

    def fill(self, runner: Runner) -> TheoryTable:
        self._axes = self._node_axes()
        self._check_size()
        weights, direct = runner.sum_unread(_fill_chunk, [self], "Tabulating")
        calculation = self._sampler.calculation
        nodes = tuple(axis.values for axis in self._axes)
        flavours = _flavours(calculation.process, max(map(max, self._channels.values())) + 1)
        table = Interpolation(nodes, self._axes[-1].groups, flavours, self._channels, weights)
        return TheoryTable(
            analysis=self.generated,
            order=self.run.generator,
            axes=tuple(axis for _, axis in self._request),
            variables=tuple(variable.expression for variable, _ in self._request),
            conditions=tuple(variable.where for variable, _ in self._request),
            model=self._model.fingerprint if self._model else None,
            runs={self.run.seed: self.run.points},
            settings=self.run.settings,
            remark=self.run.remark,
            interpolation=table,
            direct=direct,
            variations=tuple(self._groups),
            pieces=convolve_pieces(table, at_nodes(table, calculation.theory)),
        )

    def fill_points(self, start: int, stop: int) -> tuple[dict[Order, NodeWeights], BinSums]:
        spreader, direct = Spreader(self._axes, self._channels), None
        members = [name for group in self._groups for name in group.members]
        for first, last in pairwise([*range(start, stop, self.engine.block), stop]):
            calculated = self._sampler.sample(self.random_stream(first), last - first)
            pairs, bins = self._binned(calculated.columns)
            spreader.add(calculated, pairs.entry[bins >= 0], bins[bins >= 0], 1 / self.run.points)
            varied = np.column_stack([calculated.columns[name][pairs.entry] for name in members])
            entries = Entries(pairs.event, pairs.weight, varied / self.run.points, bins, self._size)
            sums = BinSums.fill([entries], [], correlated=True)
            direct = direct + sums if direct else sums
        return spreader.finish(), cast(BinSums, direct)

    def _binned(self, rows: Columns) -> tuple[Pairs, Ints]:
        events = self.events(self.engine.entries(rows, 0, self.run.points))
        pairs, [bins] = self._binner(select_pairs(events, self.generated)[0])
        return pairs, bins

    def _relative_variance(self, rows: Columns, points: int) -> Floats:
        pairs, bins = self._binned(rows)
        point = rows["event"][pairs.entry]
        first, sums = self._point_sums(point, bins, pairs.weight)
        sizes = np.bincount(bins[first], np.abs(sums))[bins[first]]
        return np.bincount(point[first], (sums / np.where(sizes > 0, sizes, 1)) ** 2, points)

    def _node_axes(self) -> list[NodeAxis]:
        (x1, x2, *z), scales = self._sampler.calculation.process.ranges()
        axes = [scale_axis(*scales), x_axis(x1), x_axis(x2)]
        if not z:
            return [*axes, no_z_axis(self._size)]
        rows = self._sampler.sample(np.random.default_rng(0), TRIAL_POINTS).columns
        pairs, bins = self._binned(rows)
        # Each point counts with its net weight in a bin, at the z of any of its rows there.
        points, sums = self._point_sums(rows["event"][pairs.entry], bins, pairs.weight)
        at, bins = rows["z"][pairs.entry][points], bins[points]
        trial = [
            (at[bins == index], np.abs(sums[bins == index])) if is_inside else None
            for index, is_inside in enumerate(self._is_inside)
        ]
        return [*axes, z_axis(z[0], trial)]

    def _point_sums(self, point: Ints, bins: Ints, weight: Floats) -> tuple[Ints, Floats]:
        """For each point and each bin that it reaches: one of its rows there, and their sum."""
        kept = np.flatnonzero((bins >= 0) & self._is_inside[bins])
        keys = (point * self._size + bins)[kept]
        _, first, key = np.unique(keys, return_index=True, return_inverse=True)
        return kept[first], np.bincount(key, weight[kept], len(first))

    def _check_size(self) -> None:
        nodes = math.prod(len(axis.values) for axis in self._axes)
        size = 4 * nodes * max(map(len, self._channels.values()))  # the others are mostly empty
        if size > MAX_TABLE_BYTES:
            raise InputError(
                f"the table would need {size / 1e9:.1f} GB, above the limit of "
                f"{MAX_TABLE_BYTES / 1e9:g} GB. Use fewer bins, or make several tables"
            )

    def _probe_singularities(self) -> None:
        calculation = self._sampler.calculation
        variables, rng = [variable for variable, _ in self._request], np.random.default_rng(0)
        for distance in MOST_TORN:
            u, choice = calculation.process.near_singularities(rng, PROBES, distance)
            rows = calculation.rows(u, choice, np.ones(PROBES)).columns
            pairs, bins = self._binned(rows)
            check_cancellation(variables, distance, rows, pairs.entry[bins >= 0], bins[bins >= 0])


def _fill_chunk(chunk: Chunk) -> tuple[dict[Order, NodeWeights], BinSums]:
    return cast(TableRun, chunk.source).fill_points(chunk.start, chunk.stop)


def _flavours(process: Process, channels: int) -> Floats:
    """A luminosity is linear in each density, so single partons give all its factors."""
    first, second, final = np.eye(SLOTS)[np.indices((SLOTS,) * 3).reshape(3, -1, 1)]
    factors = process.luminosities(first, second, final, np.arange(SLOTS**3), channels)[
        :, 0, :channels
    ]
    return factors.T.reshape(channels, SLOTS, SLOTS, SLOTS).round(14)
