"""Turns each chunk of pairs into the sums behind some spectra, and those into the spectra."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.expressions import UNDECIDED, Expression
from partonic.analysis.variations import Group
from partonic.errors import InputError
from partonic.histograms.bin_sums import MAX_CORRELATED_BINS, BinSums, Entries
from partonic.histograms.spectrum import CENTRAL, Spectrum
from partonic.histograms.sums import Sums, bin_index, flat_bins, shape_with_flow
from partonic.histograms.variables import RECONSTRUCTED, Variable
from partonic.numeric import Columns, Floats, Ints
from partonic.selection.cutflow import Tally
from partonic.selection.pairs import Pairs

type Request = Sequence[tuple[Variable, Axis]]
"""One spectrum: for each of its axes, the variable and the bins."""


def check_axes_differ(request: Request) -> None:
    if len({axis.name for _, axis in request}) < len(request):
        raise InputError(f"both axes show {request[0][0].expression}. Choose two variables")


class Binner:
    """Finds the flat bin of each pair, in several spectra."""

    def __init__(
        self, requests: Sequence[Request], analysis: Analysis, source: str, estimator: Any = None
    ) -> None:
        self.axes = [[axis for _, axis in request] for request in requests]
        self.sizes = [math.prod(shape_with_flow(axes)) for axes in self.axes]
        self._analysis, self._source, self._estimator = analysis, source, estimator
        self._requests = [
            [(item, item.parsed(analysis), item.condition(analysis)) for item, _ in request]
            for request in requests
        ]
        self._used = {
            name for request in requests for x, _ in request for name in x.names(analysis)
        }
        self.shows_truth = bool(analysis.targets.keys() & self._used)

    def __call__(self, pairs: Pairs) -> tuple[Pairs, list[Ints]]:
        """The pairs that have the variables, and their bins, with −1 where a condition fails."""
        return self.with_values(pairs)[:2]

    def with_values(self, pairs: Pairs) -> tuple[Pairs, list[Ints], list[list[Floats]]]:
        """Also the variables' values, by spectrum and axis."""
        pairs = pairs.with_truth() if self.shows_truth else pairs
        columns = pairs.varied_weights | pairs.observables | pairs.variables | pairs.truth
        columns |= {CENTRAL: pairs.weight}
        if self._estimator:
            predicted = (RECONSTRUCTED + target for target in self._analysis.targets)
            values = self._estimator.predict(pairs.X(self._analysis)).T
            columns |= zip(predicted, values, strict=True)
        for name in self._used - columns.keys():
            raise InputError(f"{self._source}: has no {name} for each pair")
        both = zip(self._requests, self.axes, strict=True)
        found = [self._bins(request, axes, columns, len(pairs)) for request, axes in both]
        return pairs, [bins for bins, _ in found], [shown for _, shown in found]

    def _bins(
        self,
        request: Sequence[tuple[Variable, Expression, Expression | None]],
        axes: Sequence[Axis],
        columns: Columns,
        rows: int,
    ) -> tuple[Ints, list[Floats]]:
        verdict, indices, shown = np.ones(()), [], []
        for _, _, condition in request:
            verdict = np.minimum(verdict, condition(columns, rows)) if condition else verdict
        for (variable, expression, _), axis in zip(request, axes, strict=True):
            values = np.array(expression(columns, rows))
            if ((np.isnan(values) & (verdict > 0)) | (verdict == UNDECIDED)).any():
                text = " or ".join(filter(None, (variable.expression, variable.where)))
                raise InputError(f"{self._source}: {text} is not a number for some pairs. Cut them")
            indices.append(bin_index(axis, values))
            shown.append(values)
        bins = flat_bins(axes, indices)
        return np.where(verdict == 1, bins, -1) if verdict.ndim else bins, shown


class SpectrumFiller:
    """All spectra share one covariance matrix, with the triggers, if that is not too large."""

    def __init__(
        self,
        requests: Sequence[Request],
        analysis: Analysis,
        source: str,
        estimator: Any = None,
        *,
        counts_triggers: bool = False,
        correlated: bool = True,
    ) -> None:
        self._binner = Binner(requests, analysis, source, estimator)
        sizes, self._counts_triggers = self._binner.sizes, counts_triggers
        self._with_condition = [
            at for at, request in enumerate(requests) if any(x.where for x, _ in request)
        ]
        most = MAX_CORRELATED_BINS * correlated
        together = [list(range(len(sizes)))]
        self._sets = together if sum(sizes) <= most else [[index] for index in together[0]]
        self._correlated = [sum(sizes[index] for index in chosen) <= most for chosen in self._sets]
        if counts_triggers and not all(self._correlated):
            raise InputError(
                f"a yield per trigger has at most {MAX_CORRELATED_BINS:,} bins, counting the flow "
                "bins. Use fewer"
            )

    def __call__(self, pairs: Pairs) -> tuple[tuple[BinSums, ...], dict[int, Tally]]:
        """The sums and, for each request that has a condition, the pairs that meet it."""
        central, *shifted = map(self._entries, (pairs, *pairs.shifted))
        triggers = [-1] * self._counts_triggers
        sums = tuple(
            BinSums.fill(
                [central[index] for index in chosen + triggers],
                [[version[index] for index in chosen + triggers] for version in shifted],
                correlated=correlated,
            )
            for chosen, correlated in zip(self._sets, self._correlated, strict=True)
        )
        return sums, {index: _tally(central[index]) for index in self._with_condition}

    def _entries(self, pairs: Pairs) -> list[Entries]:
        rows, by_request = self._binner(pairs)
        both = zip(by_request, self._binner.sizes, strict=True)
        entries = [Entries(rows.event, rows.weight, rows.varied, *binned) for binned in both]
        if (counted := pairs.triggers) is not None:
            bins = np.zeros_like(counted.event)
            entries.append(Entries(counted.event, counted.weight, counted.varied, bins, 1))
        return entries

    def spectra(
        self, sums: Sequence[BinSums], groups: Sequence[Group], unit: str, inputs: frozenset[str]
    ) -> list[tuple[Spectrum, Spectrum | None]]:
        """Each with the total of its triggers, if they were counted."""
        found = []
        for chosen, set_sums in zip(self._sets, sums, strict=True):
            axes = [self._binner.axes[index] for index in chosen] + [[]] * self._counts_triggers
            spectra = Spectrum.of_sums(axes, set_sums, groups, unit, inputs)
            triggers = spectra.pop() if self._counts_triggers else None
            found += [(spectrum, triggers) for spectrum in spectra]
        return found


def _tally(rows: Entries) -> Tally:
    kept = rows.bins >= 0
    return Tally.of_sums(int(kept.sum()), Sums.fill(rows.event[kept], rows.weight[kept]))
