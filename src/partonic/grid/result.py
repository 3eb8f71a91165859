"""A filled grid, as users read it."""

import logging
import math
from dataclasses import dataclass, replace
from typing import Any

import hist
import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.variations import Group, mismatch, stretches
from partonic.errors import InputError, nearest
from partonic.events.evidence import NO_EVIDENCE
from partonic.events.provenance import Provenance
from partonic.events.samples.adding import result_shares, shared_trials
from partonic.events.samples.table import sample_table
from partonic.grid.filling import GridSums, flat_cells
from partonic.histograms import rules
from partonic.histograms.bin_sums import BinSums
from partonic.histograms.nested_sums import for_trials
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.sums import Histogram, Sums
from partonic.numeric import Floats
from partonic.parallel.work import add
from partonic.read.checks.repeats import (
    Marks,
    input_marks,
    marks_by_input,
    refuse_repeated_events,
    thinned,
)
from partonic.selection.cutflow import CutFlow, Tally

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Grid:
    """Cross sections and means in each cell, as `fill_grid` and `load_grid` return them.

    All variances are by events. Two grids of one analysis add with `+`, which raises `InputError`
    if they hold the same events or were not filled alike.
    """

    analysis: Analysis
    """The `Analysis` that it was filled with."""
    targets: tuple[str, ...]
    """The targets whose truth the input had."""
    cutflow: CutFlow
    """Its `steps` count the entries after each cut, and its `pairs` the selected pairs. Each has
    the fields of `outside`. Weights are NaN before the cuts that a built-in generator made."""
    sums: GridSums
    provenance: Provenance
    variations: tuple[Group, ...]
    """Those that it keeps. Each has a `name`, a rule `combine`, and the names of its `members`."""
    marks: Marks | None = None
    """Some of its events, by which another grid that holds them too is known."""

    @property
    def cross_section(self) -> Histogram:
        """The sum of the weights in each cell, as a `hist.Hist`.

        For a spectrum use `view`, since a projection of the cells has the wrong variances.
        """
        return self.sums.cells.to_hist(self.hist_axes())

    @property
    def outside(self) -> Tally:
        """The `count`, `sum_weights` and `error` of the selected pairs that fall in no cell."""
        count = self.cutflow.pairs.count - int(self.sums.pairs.sum())
        return Tally.of_sums(count, self.sums.outside)

    @property
    def quantities(self) -> tuple[str, ...]:
        return (*self.targets, *self.analysis.observables)

    def mean(self, name: str) -> Histogram:
        """Give the weighted mean of a quantity in each cell.

        Parameters
        ----------
        name
            A target or an observable.

        Returns
        -------
        hist.Hist
            The means and their variances. They are NaN where the weights sum to zero.

        Raises
        ------
        InputError
            If the grid has no such quantity.
        """
        if name not in self.quantities:
            raise InputError(f"the grid has no {name!r}. {nearest(name, self.quantities)}")
        mean, error = self.sums.cells.mean(self.quantities.index(name))
        return Sums.of_weights(mean, error**2).to_hist(self.hist_axes())

    def view(self, *names: str) -> Histogram:
        """Give a histogram of all selected pairs, whether they fall in a cell or not.

        Parameters
        ----------
        names
            One observable or target, or any two of the grid's axes and the targets.

        Returns
        -------
        hist.Hist
            The sums of the weights, with flow bins. They are not divided by the bins' widths.

        Raises
        ------
        InputError
            If the grid has no such view.
        """
        for order in (names, names[::-1]):
            if order in self.sums.views:
                axes = [self.analysis.axes[name].to_hist(flow=True) for name in order]
                view = self.sums.views[order].to_hist(axes)
                return view if order == names else view.T
        known = [", ".join(order) for order in self.sums.views]
        raise InputError(f"the grid has no view {names}. {nearest(', '.join(names), known)}")

    def spectrum(self, *names: str) -> "Spectrum":  # noqa: UP037 - for inspect.signature
        """Give a view as a `Spectrum`.

        Parameters
        ----------
        names
            As for `view`.

        Returns
        -------
        Spectrum
            With one name, it has the covariance of its bins and all variations. With two names, or
            from a grid of format 1 or 2, it has only each bin's statistical error.

        Raises
        ------
        InputError
            If the grid has no such view.
        """
        view, unit = self.view(*names), self.provenance.unit
        axes = tuple(self.analysis.axes[name] for name in names)
        inputs = input_marks(self.provenance.inputs, self.cutflow.evidence)
        if names[1:] or not self.sums.spectra:
            both = (np.array(v, float).ravel() for v in (view.values(True), view.variances(True)))
            return Spectrum.of_sums([axes], BinSums.of_totals(*both), (), unit, inputs)[0]
        sums = self.sums.spectra[names[0]]
        return Spectrum.of_sums([axes], sums, self.variations, unit, inputs)[0]

    def varied_cross_section(self, variation: str) -> Histogram:
        """Give the sum of the weights in each cell, for each member of a variation.

        Parameters
        ----------
        variation
            Its name, such as `"scale"`.

        Returns
        -------
        hist.Hist
            It has the grid's axes, and then the axis `member`, with labels such as `half` or `7`.

        Raises
        ------
        InputError
            If the grid has no such variation.
        """
        found = {group.name: (group, members) for group, members in stretches(self.variations)}
        if variation not in found:
            raise InputError(
                f"the grid has no variation {variation!r}. {nearest(variation, found)}"
            )
        group, members = found[variation]
        axis = hist.axis.StrCategory(group.member_labels, name="member", overflow=False)
        values = self.sums.varied_cells.members[:, members]
        return hist.Hist(*self.hist_axes(), axis, data=values.reshape(*self.sums.pairs.shape, -1))

    def distribution(self, target: str) -> Histogram:
        """Give each cell's histogram of a target.

        Parameters
        ----------
        target
            The target's name.

        Returns
        -------
        hist.Hist
            It has the grid's axes, and then the target's.

        Raises
        ------
        InputError
            If the grid was filled without `distributions=True`, or has no truth for the target.
        """
        if target not in self.sums.distributions:
            raise InputError(
                f"the grid has no distribution of {target!r}. Fill it with distributions=True "
                "(--distributions), from input that has the truth"
            )
        axes = [*self.hist_axes(), self.analysis.axes[target].to_hist(flow=True)]
        return self.sums.distributions[target].to_hist(axes)

    def hist_axes(self) -> list[Any]:
        return [axis.to_hist(flow=False) for axis in self.analysis.grid_axes]

    def summary(self) -> dict[str, Any]:
        """Give the cut flow and the totals over all selected pairs.

        Returns
        -------
        dict
            What `partonic grid --json` prints, apart from `outputs`.
        """
        means: dict[str, tuple[Floats, Floats]] = {
            name: self.sums.overall.mean(column) for column, name in enumerate(self.targets)
        }
        return self.cutflow.summary() | {
            "mean": {name: float(mean) for name, (mean, _) in means.items()},
            "mean_error": {name: float(error) for name, (_, error) in means.items()},
            "cells": math.prod(self.sums.pairs.shape),
            "filled_cells": int(np.count_nonzero(self.sums.pairs)),
            "negative_cells": int(np.count_nonzero(self.sums.cells.weight < 0)),
            "outside": self.outside.summary("pairs"),
            "variations": self._varied_totals(),
            "layouts": sorted({origin.layout for origin in self.provenance.inputs}),
            "normalisation": self.provenance.normalisation,
            "samples": sample_table(self.provenance.inputs, self.cutflow.inputs),
        }

    def _varied_totals(self) -> dict[str, Any]:
        totals = {}
        for group, members in stretches(self.variations):
            view = next(iter(self.sums.spectra.values()))
            central, varied = np.array(view.total.sum()), view.members[:, members].sum(axis=0)
            below, above = rules.band(group, central, varied)
            totals[group.name] = {
                "combine": group.combine,
                "sum_weights": dict(zip(group.member_labels, varied.tolist(), strict=True)),
                "below": float(below),
                "above": float(above),
            }
        return totals

    def _as_before_format_3(self) -> Grid:
        sums = replace(self.sums, spectra={}, varied_cells=flat_cells(self.sums.cells))
        return replace(self, sums=sums, variations=())

    def _with_empty(self, variations: tuple[Group, ...]) -> Grid:
        """A file without entries cannot tell how many members its variations have."""

        def padded(sums: BinSums) -> BinSums:
            members = np.zeros((len(sums.total), sum(group.size for group in variations)))
            return replace(sums, members=members)

        spectra = {name: padded(item) for name, item in self.sums.spectra.items()}
        sums = replace(self.sums, spectra=spectra, varied_cells=padded(self.sums.varied_cells))
        return replace(self, sums=sums, variations=variations)

    def __add__(self, other: Grid) -> Grid:
        if differing := self.analysis.differences(other.analysis):
            raise InputError(f"the grids' analyses differ in {', '.join(differing)}")
        if self.targets != other.targets:
            raise InputError(f"one grid has the targets {self.targets}, the other {other.targets}")
        if self.sums.distributions.keys() != other.sums.distributions.keys():
            raise InputError("only one of the grids has distributions")
        if bool(self.sums.spectra) != bool(other.sums.spectra):
            for group in (*self.variations, *other.variations):
                log.warning(f"one grid is older than format 3, so the sum lacks {group.name!r}")
            return self._as_before_format_3() + other._as_before_format_3()
        if not self.cutflow.entries and not self.variations and other.variations:
            return self._with_empty(other.variations) + other
        if not other.cutflow.entries and not other.variations and self.variations:
            return self + other._with_empty(self.variations)
        if fault := mismatch(self.variations, other.variations):
            raise InputError(fault)
        if self.provenance.weighted != other.provenance.weighted:
            raise InputError("only one of the grids was filled with weights")
        if shared := self.provenance.shared_input(other.provenance):
            raise InputError(f"both grids hold {shared.name}, which would count twice")
        marks = [grid.event_marks() for grid in (self, other)]
        refuse_repeated_events(marks)
        inputs = self.provenance.inputs, other.provenance.inputs
        shares, (*trials_of_each, trials) = result_shares(*inputs), shared_trials(*inputs)
        parts: list[tuple[Any, ...]] = []
        for grid, share, grid_trials in zip((self, other), shares, trials_of_each, strict=True):
            # Grids of one pool have one mean between them, so each gives up its own first.
            offset = len(inputs[0]) if parts else 0
            moved = {offset + key: value for key, value in grid.cutflow.inputs.items()}
            flow = grid.cutflow.model_copy(update={"inputs": moved, "evidence": NO_EVIDENCE})
            part = for_trials((flow, grid.sums), grid_trials, undo=True)
            parts.append(tuple(member.scaled(share) for member in part))
        cutflow, sums = for_trials(add(*parts), trials)
        provenance = Provenance.now(inputs[0] + inputs[1])
        together = thinned(marks, provenance.name)
        return Grid(
            self.analysis, self.targets, cutflow, sums, provenance, self.variations, together
        )

    def event_marks(self) -> Marks:
        gathered = marks_by_input(self.cutflow.evidence.marks)
        return self.marks or thinned(gathered, self.provenance.name)
