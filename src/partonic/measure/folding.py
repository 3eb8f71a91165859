"""Turns a prediction at particle level into one at detector level."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from partonic.errors import InputError
from partonic.histograms.binning import same_bins
from partonic.histograms.propagation import Fluctuation
from partonic.histograms.spectrum import PER_TRIGGER, RATIO, SHARE, Spectrum
from partonic.measure.estimates import SIMULATION
from partonic.measure.response import CellLayout, Response
from partonic.measure.storage import load_response
from partonic.numeric import Bools, Floats
from partonic.pipeline.passes import files_read
from partonic.write.outputs import PathLike, staged
from partonic.write.spectra import SpectrumLike, as_spectrum, write_spectrum


def fold_spectrum(
    prediction: SpectrumLike,
    response: Response | PathLike,
    output: PathLike | None = None,
    *,
    force: bool = False,
) -> Spectrum:
    """Apply a detector's efficiency, migration and fakes to a prediction.

    Parameters
    ----------
    prediction
        A `Spectrum` or its file, with the measurement's bins and its cuts at particle level.
    response
        A measurement's `response`, or the folder that it was saved in.
    output
        The JSON file to save the result in, if any.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    Spectrum
        Compare it with the measurement's `detector_level`. Beside the prediction's own errors, it
        has those of the response, whose names begin with `response_`.

    Raises
    ------
    InputError
        If a file cannot be read or written, the bins differ, the prediction is a shape or a ratio,
        or it has a bin that the simulation lacks.
    """
    spectrum = as_spectrum(prediction)
    loaded = response if isinstance(response, Response) else load_response(response)
    paths = [] if output is None else [Path(output)]
    with staged(paths, force=force, inputs=files_read([], None, prediction, response)) as drafts:
        folded = _folded(spectrum, loaded)
        for draft in drafts.values():
            write_spectrum(folded, draft)
    return folded


def _folded(spectrum: Spectrum, response: Response) -> Spectrum:
    layout, per_trigger = response.layout, spectrum.unit == PER_TRIGGER
    axes = spectrum.axes
    if len(axes) != len(layout.axes) or not all(map(same_bins, axes, layout.axes, strict=True)):
        raise InputError("the prediction has other bins than the measurement. Fill it in those")
    if spectrum.unit in (SHARE, RATIO) or (per_trigger and not response.per_trigger):
        raise InputError(
            f"a prediction in the unit {spectrum.unit!r} cannot be folded with this response. Give "
            "a cross section, or for a yield the response of a measurement per trigger"
        )
    predicted, truth = np.append(spectrum.contents, 0.0), layout.truth(response.cells)
    is_inside = np.isin(np.arange(layout.bins), layout.inside)
    for lacking in np.flatnonzero(is_inside & (predicted != 0) & (truth <= 0)):
        raise InputError(
            f"the simulation is empty in the bin {layout.name_of(int(lacking))}. Cut it"
        )
    # Migration from a flow bin that the prediction leaves empty counts as fakes.
    used = (truth > 0) & (is_inside | (predicted != 0))

    def with_cells(cells: Floats) -> Floats:
        return np.asarray(_operator(layout, cells, used, per_trigger) @ spectrum.contents)

    folded = spectrum.mapped(_operator(layout, response.cells, used, per_trigger))
    slopes = _derivatives(response, predicted, used)[:-1]
    if per_trigger:
        slopes *= _trigger_factor(layout, response.cells)
        for cell, sign in ((layout.size - 1, 1), (layout.bins**2 - 1, -1)):
            relative = sign * (response.filled == cell) / response.cells[cell]
            slopes += np.outer(folded.contents, relative)
    of_simulation = response.covariance_of(slopes)
    errors = Fluctuation.of(f"response_{SIMULATION}", of_simulation, response.inputs)
    varied = {
        group.model_copy(update={"name": f"response_{group.name}"}): np.column_stack(
            [with_cells(cells) for cells in members.T]
        )
        for group, members in response.varied.items()
    }
    fluctuations = (*folded.fluctuations, errors)
    return replace(folded, fluctuations=fluctuations, varied={**folded.varied, **varied})


def _trigger_factor(layout: CellLayout, cells: Floats) -> float:
    return float(layout.truth(cells)[-1] / layout.detected(cells)[-1])


def _inverse(values: Floats) -> Floats:
    return np.asarray(1 / np.where(values > 0, values, np.inf))


def _sources_of_fakes(matched: Floats) -> Floats:
    """By two detector bins: a bin's fakes follow its own matches or, without any, all matches."""
    is_pair = np.arange(len(matched)) < len(matched) - 1
    is_bare = is_pair & ~(matched.sum(axis=1) > 0)
    return np.where(is_bare[:, np.newaxis], is_pair, np.eye(len(matched)))


def _operator(layout: CellLayout, cells: Floats, used: Bools, per_trigger: bool) -> Floats:
    matched = layout.matched(cells) * used
    matched = _sources_of_fakes(matched) @ matched
    with_fakes = layout.detected(cells) * _inverse(matched.sum(axis=1))
    operator = (with_fakes[:, np.newaxis] * matched * _inverse(layout.truth(cells)))[:-1, :-1]
    return np.asarray(operator * (_trigger_factor(layout, cells) if per_trigger else 1))


def _derivatives(response: Response, predicted: Floats, used: Bools) -> Floats:
    """Of the folded values, by the filled cells."""
    layout, cells, filled = response.layout, response.cells, response.filled
    matched, per_truth = layout.matched(cells) * used, _inverse(layout.truth(cells))
    sources = _sources_of_fakes(matched)
    matched = sources @ matched
    per_matched, factors = _inverse(matched.sum(axis=1)), predicted * per_truth
    with_fakes = (layout.detected(cells) * per_matched)[:, np.newaxis]
    mean_factor = (matched @ factors * per_matched)[:, np.newaxis]
    row, column = layout.detector_bin_of_cells[filled], filled % layout.bins
    is_matched = (filled < layout.bins**2) & used[column]
    by_detected = mean_factor * (np.arange(layout.bins)[:, np.newaxis] == row)
    by_detected += sources[:, row] * is_matched * with_fakes * (factors[column] - mean_factor)
    by_truth = -with_fakes * matched * factors * per_truth
    return np.asarray(np.where(row >= 0, by_detected, by_truth[:, column]))
