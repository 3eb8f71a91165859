"""A spectrum as the contents of HEPData tables: its values, and a covariance for each source."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.variations import STATISTICAL, TOTAL_ERROR
from partonic.errors import InputError
from partonic.export.hepdata_headers import (
    Header,
    axis_header,
    normalisation_text,
    rule_text,
    squared,
    value_header,
)
from partonic.export.hepdata_input import LabelledSpectrum
from partonic.histograms.normalising import divisors
from partonic.histograms.spectrum import RATIO, SHARE, Spectrum
from partonic.histograms.spectrum_data import OTHER
from partonic.numeric import Bools, Floats, Ints

log = logging.getLogger(__name__)

MAX_BINS_WITH_COVARIANCE = 200
"""HEPData takes 10 MiB for a table, and each element of a matrix needs up to 170 bytes."""
MAX_BINS_WITHOUT = 10_000
UNDEFINED = "-"


@dataclass(frozen=True)
class TableColumn:
    header: Header
    numbers: Floats | Ints
    """By row. A column of bins has two for each. NaN is undefined."""
    errors: dict[str, Floats] = field(default_factory=dict)
    """By label and row. An asymmetric error has the downward and the upward shift."""


@dataclass(frozen=True)
class TableContents:
    curve: LabelledSpectrum
    description: str
    bins: list[TableColumn]
    values: TableColumn
    source: str | None = None
    """Whose covariance it holds. None for the table of the values."""


class SpectrumTables:
    """The tables of one spectrum, all in one normalisation."""

    def __init__(self, curve: LabelledSpectrum, *, per_bin: bool, covariance: bool) -> None:
        self._curve, self._spectrum = curve, (spectrum := curve.spectrum)
        self._with_matrices = covariance and bool(spectrum.axes)
        self._check_size()
        self._divided = not per_bin and spectrum.unit != RATIO and bool(spectrum.axes)
        self._divisors = np.ravel(divisors(spectrum, "width" if self._divided else "bin"))
        self._header = value_header(spectrum, divided=self._divided)
        self._labels = _error_labels(spectrum)
        self._values = np.ravel(spectrum.values) / self._divisors
        self._errors = {label: self._error(source) for source, label in self._labels.items()}
        self._defined = self._defined_bins()
        if not spectrum.unit:
            log.warning(
                f"{curve.origin}: has no unit, so the tables state none. If the values are cross "
                'sections, add "unit": "pb" to the spectrum'
            )

    def __iter__(self) -> Iterator[TableContents]:
        yield self._of_values()
        if self._with_matrices:
            parts = (source for source, label in self._labels.items() if label != TOTAL_ERROR)
            yield from map(self._of_covariance, (TOTAL_ERROR, *parts))

    def _check_size(self) -> None:
        bins, origin = self._spectrum.values.size, self._curve.origin
        alone = "export the values and errors alone with --no-covariance"
        if bins > MAX_BINS_WITHOUT:
            raise InputError(
                f"{origin}: has {bins:,} bins, above the limit of {MAX_BINS_WITHOUT:,} for a "
                "HEPData table. Use fewer bins"
            )
        if self._with_matrices and bins > MAX_BINS_WITH_COVARIANCE:
            raise InputError(
                f"{origin}: has {bins:,} bins, above the limit of {MAX_BINS_WITH_COVARIANCE} for a "
                f"covariance matrix in a HEPData table. Use fewer bins, or {alone}"
            )
        if self._with_matrices and not self._spectrum.has_correlations:
            raise InputError(
                f"{origin}: the correlations of its bins are not known. Fill it from events, or "
                f"{alone}"
            )

    def _error(self, source: str) -> Floats:
        spectrum = self._spectrum
        if not any(group.name == source and group.has_envelope for group in spectrum.varied):
            return np.ravel(spectrum.errors(source)) / self._divisors
        shifts = [np.ravel(end - spectrum.values) / self._divisors for end in spectrum.band(source)]
        return np.column_stack(shifts)

    def _defined_bins(self) -> Bools:
        """A value without one of its errors would look more precise than it is."""
        defined = has_value = np.isfinite(self._values)
        for source, errors in zip(self._labels, self._errors.values(), strict=True):
            has_error = np.isfinite(errors).reshape(len(defined), -1).all(axis=1)
            if lost := np.count_nonzero(has_value & ~has_error):
                log.warning(
                    f"{self._curve.origin}: the error {source!r} is undefined in {lost} of the "
                    "bins that have a value, so these are exported as undefined. Use wider bins"
                )
            defined = defined & has_error
        return defined

    def _rules(self, source: str) -> list[str]:
        groups = (group for group in self._spectrum.varied if source in (group.name, TOTAL_ERROR))
        return [f"The error '{self._labels[g.name]}' is {rule_text(g)}." for g in groups]

    def _of_values(self) -> TableContents:
        spectrum, defined = self._spectrum, self._defined
        cells = np.indices(spectrum.values.shape).reshape(len(spectrum.axes), len(defined))
        bins = [_bins(axis, rows) for axis, rows in zip(spectrum.axes, cells, strict=True)]
        errors = {label: np.where(defined, item.T, 0.0).T for label, item in self._errors.items()}
        sentences = [normalisation_text(spectrum, divided=self._divided)]
        if spectrum.unit == SHARE:
            sentences.append(f"The shares of these bins add up to {spectrum.values.sum():.6g}.")
        if not spectrum.unit:
            sentences.append("The unit of the values is not recorded.")
        sentences += self._rules(TOTAL_ERROR)
        if self._with_matrices:
            sentences.append("The covariance of the bins is given in tables of its own.")
        elif spectrum.axes:
            sentences.append("The errors may be correlated between bins, which is not given here.")
        if not defined.all():
            sentences.append(f"'{UNDEFINED}' marks a bin whose value or error is undefined.")
        has_errors = np.column_stack(list(errors.values())).any(axis=1)
        if (defined & ~has_errors).any():
            sentences.append("A bin whose errors are all zero, such as an empty one, lists none.")
        values = TableColumn(self._header, np.where(defined, self._values, np.nan), errors)
        return TableContents(self._curve, " ".join(sentences), bins, values)

    def _of_covariance(self, source: str) -> TableContents:
        spectrum, size = self._spectrum, len(self._defined)
        matrix = spectrum.covariance[source] / np.outer(self._divisors, self._divisors)
        matrix = np.where(np.outer(self._defined, self._defined), matrix, np.nan)
        which = "all errors together" if source == TOTAL_ERROR else f"'{self._labels[source]}'"
        sentences = [
            f"The covariance of {which}, normalised like the spectrum.",
            normalisation_text(spectrum, divided=self._divided),
            *self._rules(source),
        ]
        indices = np.indices((size, size)).reshape(2, -1)
        if spectrum.axes[1:]:
            sentences.append("The bins count from 1, along the rows of the table of the values.")
            bins = [TableColumn(Header("Bin"), rows + 1) for rows in indices]
        else:
            bins = [_bins(spectrum.axes[0], rows) for rows in indices]
        bins = [
            TableColumn(item.header._replace(name=f"{item.header.name} ({side})"), item.numbers)
            for item, side in zip(bins, ("row", "column"), strict=True)
        ]
        header = Header(f"Covariance of {self._header.name}", squared(self._header.unit))
        values = TableColumn(header, matrix.ravel())
        return TableContents(self._curve, " ".join(sentences), bins, values, source)


def _error_labels(spectrum: Spectrum) -> dict[str, str]:
    """HEPData's, by source. None is the total beside its parts, since readers add them all."""
    sources = list(spectrum.sources)
    # Every spectrum lists this source, also one whose file gives only the total.
    if sources[1:] and not np.nan_to_num(spectrum.errors(STATISTICAL)).any():
        sources.remove(STATISTICAL)
    if sources == [OTHER] and not spectrum.varied:
        return {OTHER: TOTAL_ERROR}
    labels = {source: _error_label(source) for source in sources}
    are_distinct = len(set(labels.values())) == len(labels)
    return labels if are_distinct else {source: source for source in sources}


def _error_label(source: str) -> str:
    if source == STATISTICAL:
        return "stat"
    # A file written by hand may have such names, and `other` may hold any kind of error.
    tells_its_kind = re.search("stat|^sys", source, re.IGNORECASE)
    return source if tells_its_kind or source == OTHER else f"sys,{source}"


def _bins(axis: Axis, rows: Ints) -> TableColumn:
    """An edge such as 0.30000000000000004 becomes 0.3, unless the bins are too narrow for that."""
    edges = np.array([float(f"{edge:.15g}") for edge in axis.edges])
    if not np.allclose(np.diff(edges), np.diff(axis.edges), rtol=1e-12, atol=0):
        edges = axis.edges
    return TableColumn(axis_header(axis), np.column_stack([edges[rows], edges[rows + 1]]))
