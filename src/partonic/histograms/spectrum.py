"""The one type of a binned result: its values, and their covariance by source."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from numbers import Real
from typing import Any, Self

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.variations import STATISTICAL, TOTAL_ERROR, Group, stretches
from partonic.errors import InputError, nearest
from partonic.histograms import binning, rules
from partonic.histograms.bin_sums import MAX_CORRELATED_BINS, BinSums
from partonic.histograms.propagation import Fluctuation, Matrix, added, diagonal, merging
from partonic.histograms.sums import Histogram, Sums, shape_with_flow
from partonic.numeric import Floats, Ints

CENTRAL = "weight"
PER_TRIGGER, SHARE, RATIO = "per trigger", "share", "ratio"
"""The units of a spectrum that was divided by its triggers, by a total, and bin by bin."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Values in the bins of one or two variables, with their covariance for each source of error.

    `fill_histogram`, `fill_spectra` and `load_spectrum` make one. Spectra with the same bins add,
    subtract and divide with `+`, `-` and `/`, and `*` and `/` also take a number. Variations of one
    name then move together, and so do the statistical errors of spectra that were filled together.

    A slice such as `spectrum[2:5]` or `spectrum[0.2j:0.8j]` keeps some bins, by index or by edge,
    and moves the others into the flow bins. With two axes, `spectrum[:, 3]` is one row.
    """

    axes: tuple[Axis, ...]
    contents: Floats
    """Flat, and with the flow bins."""
    fluctuations: tuple[Fluctuation, ...]
    varied: Mapping[Group, Floats] = field(default_factory=dict)
    """By bin, as `contents`, and by member."""
    unit: str = ""
    """`pb`, `pairs` if every pair counts 1, `per trigger`, `share`, `ratio`, or nothing for weights
    of unknown unit."""
    member_variances: Mapping[str, Floats] = field(default_factory=dict)
    """Known only for varied weights as they were filled."""

    @classmethod
    def of_sums(
        cls,
        histograms: Sequence[Sequence[Axis]],
        sums: BinSums,
        groups: Sequence[Group] = (),
        unit: str = "",
        inputs: frozenset[str] = frozenset(),
    ) -> list[Self]:
        """A spectrum for each of the histograms that were filled together."""
        shared, spectra, start = Fluctuation.of(STATISTICAL, sums.products, inputs), [], 0
        names = [name for group in groups for name in group.members]
        for axes in histograms:
            mine = slice(start, start := start + math.prod(shape_with_flow(axes)))
            errors = replace(shared, derivatives=shared.derivatives[mine])
            varied = {group: sums.members[mine, members] for group, members in stretches(groups)}
            variances = dict(zip(names, sums.member_variances[mine].T, strict=False))
            spectra.append(cls(tuple(axes), sums.total[mine], (errors,), varied, unit, variances))
        return spectra

    @classmethod
    def of_variances(
        cls,
        axes: Sequence[Axis],
        sums: Sums,
        varied: Mapping[Group, Floats] | None = None,
        unit: str = "",
    ) -> Self:
        """From sums with flow bins, which do not tell how the bins are correlated."""
        errors = Fluctuation.of(STATISTICAL, sums.variance.ravel())
        return cls(tuple(axes), sums.weight.ravel(), (errors,), varied or {}, unit)

    @classmethod
    def of(cls, histogram: Self | Histogram) -> Self:
        """Take a `hist.Hist` of one or two numeric axes."""
        if isinstance(histogram, Spectrum):
            return histogram
        return cls.of_variances(*binning.from_hist(histogram))

    @property
    def edges(self) -> Any:
        """The bins' edges or, with two axes, a tuple of those of each."""
        return self.axes[0].edges if len(self.axes) == 1 else tuple(a.edges for a in self.axes)

    @property
    def values(self) -> Floats:
        """Each bin's integral, which is not divided by its width."""
        return self._shaped(self.contents)

    @property
    def widths(self) -> Floats:
        """Each bin's width or, with two axes, its area."""
        return reduce(np.multiply.outer, (np.diff(axis.edges) for axis in self.axes), np.ones(()))

    @property
    def outside(self) -> float:
        """The sum of what falls in no bin."""
        return float(np.delete(self.contents, self.inside).sum())

    @property
    def sources(self) -> tuple[str, ...]:
        """The names of the sources of error, beginning with `statistical`."""
        names = [*(item.source for item in self.fluctuations), *(g.name for g in self.varied)]
        return tuple(dict.fromkeys([STATISTICAL, *names]))

    @property
    def has_correlations(self) -> bool:
        """False for a `hist.Hist`, a grid's view of two variables, and over 50 × 50 bins."""
        return all(item.has_correlations for item in self.fluctuations)

    @cached_property
    def covariance(self) -> dict[str, Floats]:
        """A matrix for each source, and `total`. With two axes, the second runs fastest.

        It raises `InputError` unless the spectrum `has_correlations`.
        """
        inside = self._require_correlations("its covariance")._only_inside
        undefined = np.where(np.isnan(inside.contents), np.nan, 0.0)
        matrices = {name: np.add.outer(undefined, undefined) for name in self.sources}
        for item in inside.fluctuations:
            matrices[item.source] += item.covariance()
        for group, members in inside.varied.items():
            shifts = rules.deviations(group, inside.contents, members)
            matrices[group.name] += shifts @ shifts.T
        return matrices | {TOTAL_ERROR: reduce(np.add, matrices.values())}

    def errors(self, source: str = TOTAL_ERROR) -> Floats:
        """Give each bin's standard deviation.

        Parameters
        ----------
        source
            One of `sources`, or `"total"`.

        Returns
        -------
        numpy.ndarray
            It has the shape of `values`.

        Raises
        ------
        InputError
            If there is no such source.
        """
        variances = self._variances(source)
        for group, members in self._groups(source).items():
            variances += np.square(rules.deviations(group, self.contents, members)).sum(axis=1)
        return np.sqrt(np.maximum(self._shaped(variances), 0))

    def band(self, *sources: str) -> tuple[Floats, Floats]:
        """Give the lower and the upper end of each bin's uncertainty.

        Parameters
        ----------
        sources
            Some of `sources`, whose distances from the values add in quadrature on each side. The
            default is all but `statistical`. An envelope keeps its lowest and its highest value.

        Returns
        -------
        tuple of numpy.ndarray
            Each has the shape of `values`.

        Raises
        ------
        InputError
            If there is no such source.
        """
        squares = np.zeros((2, len(self.contents)))
        for source in dict.fromkeys(sources or self.sources[1:]):
            squares += self._variances(source)
            for group, members in self._groups(source).items():
                squares += np.square(rules.band(group, self.contents, members))
        below, above = np.sqrt(np.maximum(squares, 0))
        return self._shaped(self.contents - below), self._shaped(self.contents + above)

    def members(self, variation: str) -> dict[str, Floats]:
        """Give the values that each member of a variation leads to.

        Parameters
        ----------
        variation
            The variation's name.

        Returns
        -------
        dict
            An array with the shape of `values` for each member, by a label such as `up` or `7`.

        Raises
        ------
        InputError
            If the spectrum has no such variation.
        """
        groups = {group.name: group for group in self.varied}
        if variation not in groups:
            raise InputError(f"there is no variation {variation!r}. {nearest(variation, groups)}")
        labels, members = groups[variation].member_labels, self.varied[groups[variation]]
        return dict(zip(labels, map(self._shaped, members.T), strict=True))

    def to_hist(self, weight: str = CENTRAL) -> Histogram:
        """Give the values with their statistical variances, as a histogram with flow bins.

        Parameters
        ----------
        weight
            `"weight"` for the central values, or a member of a variation, such as
            `"weight_scale_half"` or `"weight_pdf_7"`. A member's variances are NaN, except for a
            varied weight in a spectrum that is just as it was filled from events.

        Returns
        -------
        hist.Hist
            It has the storage `Weight`.

        Raises
        ------
        InputError
            If there is no such member.
        """
        known = {CENTRAL: self.contents}
        for group, members in self.varied.items():
            known |= zip(group.members, members.T, strict=True)
        if weight not in known:
            raise InputError(f"the histogram has no {weight!r}. {nearest(weight, known)}")
        variances = self.member_variances.get(weight, np.full(len(self.contents), np.nan))
        variances = np.maximum(self._variances(STATISTICAL), 0) if weight == CENTRAL else variances
        both = (item.reshape(shape_with_flow(self.axes)) for item in (known[weight], variances))
        return Sums.of_weights(*both).to_hist([axis.to_hist(flow=True) for axis in self.axes])

    def rebin(self, bins: int | Sequence[float], axis: int | str = 0) -> Self:
        """Merge neighbouring bins.

        Parameters
        ----------
        bins
            How many bins to merge into one, or the new edges, which must be among the old ones.
        axis
            The index or the name of the axis.

        Returns
        -------
        Spectrum
            Each variation's rule is applied to its merged members.

        Raises
        ------
        InputError
            If the bins do not fit, the correlations are not known, or this is a ratio of spectra.
        """
        position = binning.position_of(axis, self.axes)
        kept = binning.kept_edges(self.axes[position], bins)
        return self._summable("merged")._rearranged({position: kept})

    def project(self, axis: int | str, *, flow: bool = True) -> Self:
        """Sum over the other axis.

        Parameters
        ----------
        axis
            The index or the name of the axis to keep.
        flow
            Whether to include the other axis' flow bins, which also hold what a slice left out.

        Returns
        -------
        Spectrum
            It has one axis.

        Raises
        ------
        InputError
            As for `rebin`.
        """
        others = {*range(len(self.axes))} - {binning.position_of(axis, self.axes)}
        summed = {at: range(-flow, len(self.axes[at]) + flow) for at in others}
        return self._summable("summed")._rearranged(summed)

    def total(self, *, flow: bool = True) -> Self:
        """Sum all bins.

        Parameters
        ----------
        flow
            Whether to include what falls in no bin, and so also what a slice left out.

        Returns
        -------
        Spectrum
            It has no axes. Another spectrum can be divided by it.

        Raises
        ------
        InputError
            As for `rebin`.
        """
        return self._summable("summed")._sum(flow=flow)

    def normalised(self, *, flow: bool = True) -> Self:
        """Divide by the total, and each member of a variation by its own total.

        Parameters
        ----------
        flow
            Whether the total includes what falls in no bin.

        Returns
        -------
        Spectrum
            Each bin's share. Without `has_correlations`, the total is taken as exact.

        Raises
        ------
        InputError
            If the total is not positive, or this is a ratio of spectra.
        """
        summable = self if self.has_correlations else replace(self, fluctuations=())
        total = summable.total(flow=flow)
        if not total.values > 0:
            raise InputError(
                f"the weights sum to {total.values:.6g}, so the histogram has no shape. Give more "
                "events, or normalise by width"
            )
        return replace(self / total, unit=SHARE)

    def without(self, *sources: str) -> Self:
        """Leave out some sources of error.

        Parameters
        ----------
        sources
            Their names.

        Returns
        -------
        Spectrum
            It has the same values.

        Raises
        ------
        InputError
            If there is no such source.
        """
        for source in (source for source in sources if source not in self.sources):
            raise InputError(f"there is no source {source!r}. {nearest(source, self.sources)}")
        return replace(
            self,
            fluctuations=tuple(item for item in self.fluctuations if item.source not in sources),
            varied={g: members for g, members in self.varied.items() if g.name not in sources},
        )

    def summary(self) -> dict[str, Any]:
        """Give the spectrum as plain data.

        Returns
        -------
        dict
            It has `edges`, `values` and `covariance`, and the `unit`, the `axes` and the members of
            the `variations`. Without `has_correlations`, `covariance` is None and `errors` has each
            bin's standard deviation by source.
        """
        errors: dict[str, Any] = {"covariance": None}
        if self.has_correlations:
            errors["covariance"] = {name: item.tolist() for name, item in self.covariance.items()}
        else:
            errors["errors"] = {n: self.errors(n).tolist() for n in (*self.sources, TOTAL_ERROR)}
        edges = [axis.edges.tolist() for axis in self.axes]
        marks: dict[str, set[str]] = {}
        for item in self.fluctuations:
            marks.setdefault(item.source, set()).update(item.inputs)
        texts = ("name", "label", "latex", "unit", "log")
        return {
            "edges": edges[0] if len(edges) == 1 else edges,
            "values": self.values.tolist(),
            **errors,
            "unit": self.unit,
            "inputs": {source: sorted(found) for source, found in marks.items()},
            "axes": [{key: getattr(axis, key) for key in texts} for axis in self.axes],
            "variations": {
                group.name: group.model_dump(include={"combine", "confidence"})
                | {"members": {k: v.tolist() for k, v in self.members(group.name).items()}}
                for group in self.varied
            },
        }

    def shares_errors_with(self, other: Spectrum) -> bool:
        """Whether the two were filled together, so that their correlation is known."""
        mine = {id(item.matrix) for item in self.fluctuations if item.has_correlations}
        return any(id(item.matrix) in mine for item in other.fluctuations)

    def mapped(self, operator: Matrix, axes: Sequence[Axis] | None = None) -> Self:
        """After a linear map of the `contents`, which gives those of a spectrum on `axes`."""
        return type(self)(
            self.axes if axes is None else tuple(axes),
            operator @ self.contents,
            tuple(item.through(operator) for item in self.fluctuations),
            {group: operator @ members for group, members in self.varied.items()},
            self.unit,
        )

    @cached_property
    def inside(self) -> Ints:
        """Where the bins that are no flow bins lie among the `contents`."""
        shape = shape_with_flow(self.axes)
        return np.arange(math.prod(shape)).reshape(shape)[(slice(1, -1),) * len(shape)].ravel()

    def __getitem__(self, index: Any) -> Self:
        return self._rearranged(binning.chosen_bins(index, self.axes))

    def __mul__(self, factor: float) -> Self:
        if not isinstance(factor, Real):
            return NotImplemented
        if not math.isfinite(factor):
            raise InputError(f"a spectrum cannot be multiplied by {factor}")
        return self.mapped(diagonal(np.full(len(self.contents), float(factor))))

    __rmul__ = __mul__
    __array_ufunc__ = None  # so that a number of NumPy's leaves the product to `__rmul__`

    def __add__(self, other: Spectrum) -> Self:
        if not isinstance(other, Spectrum):
            return NotImplemented
        if len({self.unit, other.unit} - {""}) > 1:
            raise InputError(f"a spectrum in {self.unit} cannot be added to one in {other.unit}")
        binning.require_same(self.axes, other.axes)
        varied = {group: mine + theirs for group, mine, theirs in self._aligned(other)}
        errors = added(self.fluctuations, other.fluctuations)
        unit = self.unit if self.unit == other.unit else ""
        return type(self)(self.axes, self.contents + other.contents, errors, varied, unit)

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented  # for `sum`

    def __sub__(self, other: Spectrum) -> Self:
        return self + other * -1.0 if isinstance(other, Spectrum) else NotImplemented

    def __truediv__(self, other: Spectrum | float) -> Self:
        if not isinstance(other, Spectrum):
            return self * (1 / other if other else math.inf)
        unit = RATIO if other.axes or self.unit == RATIO else SHARE * (self.unit == other.unit)
        if not other.axes:
            other = other.mapped(merging(np.zeros(len(self.contents), int), 1).T, self.axes)
        binning.require_same(self.axes, other.axes)
        ratio, inverse = _quotient(self.contents, other.contents), _quotient(1.0, other.contents)
        errors = added(
            (item.through(diagonal(inverse)) for item in self.fluctuations),
            (item.through(diagonal(-ratio * inverse)) for item in other.fluctuations),
        )
        varied = {group: _quotient(mine, theirs) for group, mine, theirs in self._aligned(other)}
        return type(self)(self.axes, ratio, errors, varied, unit)

    def __repr__(self) -> str:
        bins = " × ".join(f"{len(axis)} bins of {axis.name}" for axis in self.axes) or "a total"
        return f"<Spectrum: {bins}{self.unit and f' [{self.unit}]'}; {', '.join(self.sources)}>"

    def _aligned(self, other: Spectrum) -> list[tuple[Group, Floats, Floats]]:
        """A spectrum that lacks a variation has its central values in every member."""
        groups = {group.name: group for group in (*self.varied, *other.varied)}

        def members(spectrum: Spectrum, group: Group) -> Floats:
            for own, values in spectrum._groups(group.name, known=False).items():
                if difference := own.difference(group):
                    raise InputError(
                        f"the spectra differ in the variation {own.name!r}: {difference}"
                    )
                return values
            return np.repeat(spectrum.contents[:, np.newaxis], group.size, axis=1)

        return [(group, members(self, group), members(other, group)) for group in groups.values()]

    def _rearranged(self, changes: binning.Changes) -> Self:
        axes, destinations = binning.rearranged(self.axes, changes)
        result = self.mapped(merging(destinations, math.prod(shape_with_flow(axes))), axes)
        if self.unit == RATIO:  # ratios do not add, not even in the flow bins
            outside = np.delete(np.arange(len(result.contents)), result.inside)
            for values in (result.contents, *result.varied.values()):
                values[outside] = np.nan
        return result

    def _sum(self, *, flow: bool) -> Self:
        destinations = np.full(len(self.contents), 0 if flow else -1)
        destinations[self.inside] = 0
        return self.mapped(merging(destinations, 1), ())

    @property
    def _only_inside(self) -> Self:
        """For calculations alone, since its `contents` do not fit its axes."""
        destinations = np.full(len(self.contents), -1)
        destinations[self.inside] = np.arange(len(self.inside))
        return self.mapped(merging(destinations, len(self.inside)))

    def _summable(self, done: str) -> Self:
        if self.unit == RATIO:
            raise InputError(f"the bins of a ratio cannot be {done}. Do that before dividing")
        return self._require_correlations(f"errors of {done} bins")

    def _require_correlations(self, what: str) -> Self:
        if not self.has_correlations:
            raise InputError(
                f"the correlations of this spectrum's bins are not known, and so neither {what}. "
                f"Fill it from events, with at most {MAX_CORRELATED_BINS:,} bins and flow bins"
            )
        return self

    def _groups(self, source: str, *, known: bool = True) -> dict[Group, Floats]:
        if known and source not in (*self.sources, TOTAL_ERROR):
            raise InputError(f"there is no source {source!r}. {nearest(source, self.sources)}")
        return {g: members for g, members in self.varied.items() if source in (g.name, TOTAL_ERROR)}

    def _variances(self, source: str) -> Floats:
        """Without those of the variations."""
        chosen = (item for item in self.fluctuations if source in (item.source, TOTAL_ERROR))
        return sum((item.signed_variances() for item in chosen), 0 * self.contents)

    def _shaped(self, flat: Floats) -> Floats:
        return flat[self.inside].reshape([len(axis) for axis in self.axes])


def _quotient(above: Floats | float, below: Floats) -> Floats:
    return np.asarray(above / np.where(below == 0, np.nan, below))
