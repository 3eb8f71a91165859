"""Reads data in any format as the integrals of their bins, in pb, per trigger or as shares."""

import logging
import os
import re
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.variations import STATISTICAL, TOTAL_ERROR
from partonic.errors import InputError
from partonic.histograms.spectrum import PER_TRIGGER, RATIO, SHARE
from partonic.histograms.spectrum_data import OTHER
from partonic.histograms.variables import is_azimuthal_distance
from partonic.numeric import Floats
from partonic.theory import data_checks as checks
from partonic.theory import data_quantities as quantities
from partonic.theory.data_bins import around, bins_of, with_exact_pi
from partonic.theory.data_errors import AssumedErrors, covariances_of, is_normalisation
from partonic.theory.data_hepdata import read_hepdata
from partonic.theory.data_labels import ErrorKind, meaning_of
from partonic.theory.data_options import Data, MeasurementLike
from partonic.theory.data_points import DataPoints
from partonic.theory.data_yoda import read_yoda
from partonic.theory.storage import HEADER
from partonic.theory.table import TheoryTable
from partonic.write.spectra import as_spectrum, document_of

log = logging.getLogger(__name__)

_PUBLISHED = re.compile(r"(.*?\.(ya?ml|yoda|yoda\.gz|tar\.gz|tgz))(?::(.+))?", re.I | re.S)
_ONLY_PUBLISHED = ("column", "quantity", "rapidity_width", "at_centres", "correlation")


@dataclass(frozen=True, eq=False)
class BinnedData:
    bins: Floats
    values: Floats
    covariances: Mapping[str, Floats]
    unit: str | None
    """None if the file does not say."""
    divisors: Floats
    """What turns the values into heights, for a figure."""
    quantity: str | None = None
    correlations: Mapping[str, float] = field(default_factory=dict)
    """What was assumed, by source."""
    inputs: frozenset[str] = frozenset()
    """The marks of the events that it was made of."""
    kinds: Mapping[str, ErrorKind] = field(default_factory=dict)
    """By source."""


def file_of(data: Data) -> Path | None:
    if not isinstance(data.source, str | os.PathLike):
        return None
    found = _PUBLISHED.fullmatch(data.name)
    return Path(found[1] if found else data.name)


def read_data(data: Data, table: TheoryTable) -> BinnedData:
    """The caller adds the file's name to any message."""
    found = _PUBLISHED.fullmatch(data.name)
    if not found and _is_table(file_of(data)):
        raise InputError(
            "is a table, and not data. To add several tables, give one glob in quotes, such as "
            "'runs/*.table'"
        )
    if not found and Path(data.name).suffix.lower() in (".csv", ".root", ".zip", ".txt", ".dat"):
        raise InputError(
            "is in no format for data. Give a spectrum's JSON file, or a HEPData table that ends "
            "in .yaml, .tar.gz, .yoda or .yoda.gz"
        )
    if not found:
        return _of_spectrum(data, table)
    path, suffix, selector = Path(found[1]), found[2].lower(), found[3]
    if suffix.startswith("yoda") and data.column is not None:
        raise InputError(
            f"YODA has no columns. Leave out --column, and name it as {path.name}:NAME"
        )
    try:
        if suffix.startswith("yoda"):
            points = read_yoda(path, selector)
        else:
            points = read_hepdata(path, selector, data.column)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or error}). Check the path") from None
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"is no valid HEPData table ({cause}). Download it again") from None
    return _of_published(points, data, table.axes, table.analysis)


def _is_table(path: Path | None) -> bool:
    if path is None:
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return HEADER in archive.namelist()
    except OSError, ValueError, zipfile.BadZipFile:
        return False


def _exact_bins(bins: Floats, axes: tuple[Axis, ...], analysis: Analysis) -> Floats:
    exact = bins.copy()
    for at, axis in enumerate(axes):
        if is_azimuthal_distance(axis, analysis):
            exact[:, at] = with_exact_pi(bins[:, at])
    return exact


def _stated_kinds(sources: Iterable[str]) -> dict[str, ErrorKind]:
    return {source: meaning_of(source).kind for source in sources}


def _of_its_curve(document: Mapping[str, Any]) -> Mapping[str, Any]:
    """What `plot spectrum --json` prints has the facts beside the values, in its one curve."""
    if isinstance(curves := document.get("curves"), dict) and "values" not in document:
        return {**document, **next(iter(curves.values()))}
    return document


def _check_count(count: int, axes: tuple[Axis, ...]) -> None:
    if count != len(axes):
        raise InputError(f"is binned in {count} variables, and the table in {len(axes)}")


def _of_spectrum(data: Data, table: TheoryTable) -> BinnedData:
    for item in fields(data):
        if item.name in _ONLY_PUBLISHED and getattr(data, item.name) is not item.default:
            raise InputError(
                f"--{item.name.replace('_', '-')} is for HEPData's tables. A spectrum has its "
                "bins' integrals and their covariance"
            )
    source = data.source.summary() if isinstance(data.source, MeasurementLike) else data.source
    spectrum, document = as_spectrum(source), _of_its_curve(document_of(source))
    _check_count(len(spectrum.axes), table.axes)
    if data.check:
        checks.check_beams(document, table.analysis)
        checks.check_variables(data.name, spectrum.axes, table.axes, table.analysis)
        checks.check_definition(data.name, document, table)
    unit, factor = spectrum.unit or None, data.factor
    if data.unit and unit and data.unit != unit:
        raise InputError(f"is in {unit}, so it cannot be read in {data.unit}. Leave out --unit")
    if unit == RATIO or (unit == "pairs" and not data.shape):
        cure = "Measure it with --luminosity or --per-trigger, or compare only its --shape"
        raise InputError(f"counts pairs. {cure}" if unit == "pairs" else "is a ratio of spectra")
    if unit not in (None, "pairs", SHARE, PER_TRIGGER) or data.unit:
        unit, factor = "pb", factor * quantities.picobarns(data.unit or spectrum.unit)
    if unit is None and (not document or "unit" in document) and not data.shape:
        log.warning(
            f"{data.name}: its unit is not known, and is taken to be the table's. Counts need a "
            "luminosity, or --shape"
        )
    matrices = {k: v * factor**2 for k, v in spectrum.covariance.items() if k != TOTAL_ERROR}
    of_events = (item for item in spectrum.fluctuations if item.source in (STATISTICAL, OTHER))
    inputs = frozenset(mark for item in of_events for mark in item.inputs)
    values, widths = factor * spectrum.values.ravel(), spectrum.widths.ravel()
    unit = None if unit == "pairs" else unit
    bins, kinds = (
        _exact_bins(bins_of(spectrum.axes), table.axes, table.analysis),
        _stated_kinds(matrices),
    )
    return BinnedData(bins, values, matrices, unit, widths, inputs=inputs, kinds=kinds)


def _of_published(
    points: DataPoints, data: Data, axes: tuple[Axis, ...], analysis: Analysis
) -> BinnedData:
    _check_count(points.bins.shape[1], axes)
    if data.check:
        checks.check_energies(points.energies, analysis)
    points = replace(points, bins=_exact_bins(points.bins, axes, analysis))
    name = quantities.quantity_of(points, data)
    quantity, (bins, places) = quantities.QUANTITIES[name], _bins_and_places(points, data, axes[0])
    if quantity.per_ring and not checks.object_of_pt(axes[0], analysis):
        raise InputError(f"E d³σ/dp³ needs a table in an object's pT, and not in {axes[0].name}")
    if data.at_centres and not quantity.per_width:
        raise InputError(f"--at-centres is for densities, and it has {quantity.meaning}")
    if data.unit and quantity.unit != "pb":
        raise InputError(f"it has {quantity.meaning}, which takes no --unit")
    width = 1.0
    if quantity.per_rapidity:
        width = data.rapidity_width or checks.rapidity_width(axes[0], analysis)
    elif data.rapidity_width:
        raise InputError("--rapidity-width needs the --quantity per-rapidity or invariant")
    divisors = quantities.heights_to_integrals(quantity, bins, places, width)
    if data.at_centres:
        densities = points.values * places**quantity.per_ring
        divisors = divisors * quantities.average_over_centre(bins, places, densities)
    factors = divisors * data.factor
    if quantity.unit == "pb":
        factors = factors * quantities.picobarns(quantities.unit_of(points, data))
    matrices, assumed, kinds = _covariances(points, data)
    matrices = {source: item * np.outer(factors, factors) for source, item in matrices.items()}
    values = points.values * factors
    return BinnedData(bins, values, matrices, quantity.unit, divisors, name, assumed, kinds=kinds)


def _bins_and_places(points: DataPoints, data: Data, axis: Axis) -> tuple[Floats, Floats]:
    bins = points.bins.copy()
    given = np.full(len(bins), np.nan) if points.places is None else points.places
    is_bare = np.isnan(bins[:, 0]).any(axis=1) & np.isfinite(given)
    if data.at_centres:
        bins[is_bare, 0] = around(given[is_bare], axis)
    if np.isnan(bins).any():
        raise InputError(
            "some of its points have no edges. If the values hold at those points, tabulate a bin "
            "about each and add --at-centres"
        )
    return bins, np.where(np.isfinite(given) & data.at_centres, given, bins[:, 0].mean(axis=1))


def _covariances(points: DataPoints, data: Data) -> AssumedErrors:
    if points.covariances and data.correlations:
        raise InputError("states its covariance, so it takes no --correlation")
    if points.covariances:
        return AssumedErrors(points.covariances, {}, _stated_kinds(points.covariances))
    is_left_out = re.search("lumino|normali[sz]ation (err|unc)", points.description.lower())
    has_one = any(map(is_normalisation, points.errors)) or data.normalisation_error or data.shape
    if is_left_out and not has_one:
        log.warning(
            f"{data.name}: may lack an error, which --normalisation-error would add. Its "
            f"description says: {points.description.strip():.400}"
        )
    return covariances_of(data.name, points.errors, data.correlations)
