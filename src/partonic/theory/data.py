"""Data as they are compared: matched to a table's bins and unit, with their errors by kind."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy

from partonic.analysis.axes import Axis
from partonic.errors import InputError
from partonic.histograms.spectrum import PER_TRIGGER, SHARE, Spectrum
from partonic.histograms.variables import is_azimuthal_distance
from partonic.numeric import Bools, Floats, Ints
from partonic.theory import data_bins
from partonic.theory.data_labels import ErrorKind
from partonic.theory.data_options import Data, DataLike, as_data
from partonic.theory.data_reading import BinnedData, read_data
from partonic.theory.table import TheoryTable

NORMALISATION = "normalisation"


@dataclass(frozen=True, eq=False)
class MatchedData:
    """Only the bins that are compared. For a shape, they sum to 1."""

    name: str
    numbers: Ints
    """Of the bins in the file, from 1."""
    bins: Floats
    """By bin and variable, the lower and the upper edge."""
    values: Floats
    """The bins' integrals."""
    unit: str
    additive: Mapping[str, Floats]
    """By source, the covariances that do not depend on the theory."""
    normalisations: Mapping[str, Floats]
    """By source, a shift of the data that is common to all bins. See `normalisation_shifts`."""
    shares: Floats
    """By bin and inner bin of the table, how much of the second lies in the first."""
    read: BinnedData
    """All bins, as they were read."""
    proportional: Mapping[str, Floats] = field(default_factory=dict)
    """A published table's systematic covariances, which count as shares of the theory."""

    @property
    def is_shape(self) -> bool:
        return self.unit == SHARE

    @property
    def independent(self) -> Bools:
        """All bins, but for a shape without its largest, which follows from the others."""
        return np.asarray(
            (np.arange(len(self.values)) != self.values.argmax()) | (not self.is_shape)
        )

    def theory(self, prediction: Spectrum) -> Spectrum:
        """The table's prediction in these bins, which its one axis counts from 0."""
        size = len(self.values)
        operator = np.zeros((size + 2, len(prediction.contents)))
        operator[1:-1, prediction.inside] = self.shares
        axis = Axis("bin", np.arange(size + 1.0), False, "bin", "", "")
        mapped = prediction.mapped(scipy.sparse.csr_array(operator), [axis])
        return mapped.normalised(flow=False) if self.is_shape else mapped

    def normalisation_shifts(self, theory: Floats) -> dict[str, Floats]:
        """They multiply the theory. Multiplying the data would favour a theory that is too low."""
        total = self.values.sum() or math.inf
        return {
            name: shift + shift.sum() / total * (theory - self.values)
            for name, shift in self.normalisations.items()
        }

    def covariances(self, theory: Floats) -> dict[str, Floats]:
        """All of the data's, by source."""
        shifts, slopes = self.normalisation_shifts(theory), np.diag(self._towards(theory))
        if self.is_shape:
            slopes = _keeping_the_sum(theory) @ slopes
        return {
            **self.additive,
            **{name: slopes @ item @ slopes.T for name, item in self.proportional.items()},
            **{name: np.outer(item, item) for name, item in shifts.items()},
        }

    def _towards(self, theory: Floats) -> Floats:
        """Theory over data, but 1 for a value that is lost in its own noise.

        A shift in proportion to the data, with one in proportion to the theory, would make up any
        difference between the two, and so put a ceiling on the χ².
        """
        noise = sum(item.diagonal() for item in self.additive.values())
        sizes = self.values**2 + noise
        return 1 + self.values * (theory - self.values) / np.where(sizes > 0, sizes, np.inf)

    def covariance(self, theory: Floats) -> Floats:
        return sum(self.covariances(theory).values(), np.zeros((len(theory),) * 2))

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "numbers": self.numbers.tolist(),
            "bins": (self.bins if self.bins.shape[1] > 1 else self.bins[:, 0]).tolist(),
            "values": self.values.tolist(),
            "unit": self.unit,
            "quantity": self.read.quantity,
            "assumed_correlations": dict(self.read.correlations),
        }


def match_data(given: DataLike, table: TheoryTable) -> MatchedData:
    """It raises `InputError` if the data cannot be read, or do not fit the table."""
    data = as_data(given)
    try:
        return _matched(data, read_data(data, table), table)
    except InputError as error:
        raise InputError(f"{data.name}: {str(error).removeprefix(f'{data.name}: ')}") from None


def _matched(data: Data, read: BinnedData, table: TheoryTable) -> MatchedData:
    is_angle = [is_azimuthal_distance(axis, table.analysis) for axis in table.axes]
    if data.range and is_angle[0]:
        lower, upper = data_bins.with_exact_pi(np.array(data.range, dtype=float))
        data = replace(data, range=(lower, upper))
    kept = data_bins.kept_points(data, read.bins, read.values)
    bins, values = read.bins[kept], read.values[kept]
    matrices = {name: item[np.ix_(kept, kept)] for name, item in read.covariances.items()}
    matrices = {name: item for name, item in matrices.items() if item.any()}
    if not all(np.isfinite(item).all() for item in (bins, *matrices.values())):
        raise InputError("has an edge or an error that is not finite. Drop it with --leave-out")
    if read.quantity and not matrices:
        raise InputError("has no errors in the compared bins. Choose a table or column that has")
    axes = [
        replace(axis, edges=data_bins.with_exact_pi(axis.edges, only_above=True)) if angle else axis
        for axis, angle in zip(table.axes, is_angle, strict=True)
    ]
    shares = data_bins.bin_shares(bins, axes, _unfolded(data, read, is_angle))
    data_bins.check_apart(bins)
    # A covariance that a file states is used as it is.
    scaled = {
        name: matrices.pop(name)
        for name in read.correlations
        if name in matrices and read.kinds[name].is_systematic
    }
    numbers = np.flatnonzero(kept) + 1
    matched = MatchedData(
        data.name, numbers, bins, values, SHARE, matrices, {}, shares, read, scaled
    )
    if data.shape or _is_shape(read):
        return _as_shape(matched)
    normalisations = {}
    for sources in (matrices, scaled):
        for name in [item for item in sources if read.kinds[item] is ErrorKind.NORMALISATION]:
            if (shift := _common_shift(sources[name])) is not None:
                normalisations[name] = shift
                del sources[name]
    if data.normalisation_error:
        is_taken = NORMALISATION in read.covariances
        normalisations["further " * is_taken + NORMALISATION] = data.normalisation_error * values
    return replace(matched, unit=_common_unit(read.unit, table), normalisations=normalisations)


def _unfolded(data: Data, read: BinnedData, is_angle: list[bool]) -> list[bool]:
    """By axis, whether the data have Δφ around the whole circle, where the table folds it."""
    if data.full_circle and not any(is_angle):
        raise InputError("--full-circle needs a table in delta_phi(...)")
    # A last edge of 3.2 is still that of a folded spectrum.
    beyond = ((read.bins[..., 1] <= 0) | (read.bins[..., 0] >= math.pi)).any(axis=0)
    return [
        angle and (data.full_circle or out) for angle, out in zip(is_angle, beyond, strict=True)
    ]


def _common_unit(unit: str | None, table: TheoryTable) -> str:
    ours = "pb" if table.triggers is None else PER_TRIGGER
    if unit == PER_TRIGGER != ours:
        raise InputError("is a yield per trigger. Make the table with --per-trigger")
    if unit == "pb" != ours:
        raise InputError("is a cross section. Make the table without --per-trigger")
    return ours


def _is_shape(read: BinnedData) -> bool:
    """A file without a unit shows it by a sum that is 1 and has no error."""
    total = sum(read.covariances.values(), np.zeros((1, 1)))
    is_fixed = abs(total.sum()) < 1e-3 * total.trace() and abs(read.values.sum() - 1) < 1e-3
    return read.unit == SHARE or (read.unit is None and bool(is_fixed))


def _as_shape(matched: MatchedData) -> MatchedData:
    total, size = matched.values.sum(), len(matched.values)
    if size < 2 or not total > 0:
        raise InputError("a shape needs at least two bins, with a positive sum")
    values = matched.values / total
    slopes = _keeping_the_sum(values) / total
    additive = {name: slopes @ item @ slopes.T for name, item in matched.additive.items()}
    proportional = {name: item / total**2 for name, item in matched.proportional.items()}
    return replace(matched, values=values, additive=additive, proportional=proportional)


def _keeping_the_sum(shares: Floats) -> Floats:
    """The derivatives of the shares by the bins, at a sum of 1."""
    return np.eye(len(shares)) - shares[:, np.newaxis]


def _common_shift(matrix: Floats) -> Floats | None:
    """None unless all bins move together."""
    at = matrix.diagonal().argmax()
    shift = matrix[at] / math.sqrt(matrix[at, at])
    scale = np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    return shift if (np.abs(np.outer(shift, shift) - matrix) <= 1e-3 * scale).all() else None
