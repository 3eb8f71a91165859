"""The files of a measurement, and the one among them that holds its response."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from partonic.analysis.axes import Axis
from partonic.analysis.variations import Group
from partonic.histograms.spectrum_data import AxisData
from partonic.measure.measurement import Measurement
from partonic.measure.response import CellLayout, Response
from partonic.reconstruct.state import Array
from partonic.write.documents import read_document, write_document
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike
from partonic.write.spectra import write_spectrum

FORMAT_VERSION = 1
RESPONSE = "response.json"
FILES = ("spectrum.json", "detector_level.json", RESPONSE, "report.json")
FIGURES = ("result", "checks")


class ResponseFile(BaseModel):
    format: Literal["partonic-response"] = "partonic-response"
    format_version: int = FORMAT_VERSION
    axes: list[tuple[AxisData, list[float]]]
    cells: Array
    covariance: Array
    """The row, the column and the value of each element that is not 0."""
    variations: list[tuple[Group, Array]]
    inputs: list[str]


def measurement_paths(folder: Path) -> list[Path]:
    from partonic.plots.files import figure_paths  # a result in memory needs no matplotlib

    return [*(folder / name for name in FILES), *figure_paths(folder, FIGURES)]


def write_measurement(measurement: Measurement, folder: Path, drafts: Mapping[Path, Path]) -> None:
    from partonic.measure.figures import write_figures

    spectrum, at_detector, response, report = (drafts[folder / name] for name in FILES)
    beams = measurement.beams.model_dump()
    write_spectrum(measurement.spectrum, spectrum, beams=beams, **measurement.definition)
    write_spectrum(measurement.detector_level, at_detector, beams=beams, level="detector")
    write_response(measurement.response, response)
    report.write_text(json_text(measurement.summary()), encoding="utf-8")
    write_figures(measurement, folder, drafts)


def write_response(response: Response, path: Path) -> None:
    elements = response.covariance.tocoo()
    axes = [
        (AxisData.model_validate(axis, from_attributes=True), axis.edges.tolist())
        for axis in response.layout.axes
    ]
    document = ResponseFile(
        axes=axes,
        cells=response.cells,
        covariance=np.array([elements.row, elements.col, elements.data]),
        variations=list(response.varied.items()),
        inputs=sorted(response.inputs),
    )
    write_document(document, path)


def load_response(path: PathLike) -> Response:
    """Open the response that a measurement has saved.

    Parameters
    ----------
    path
        The measurement's folder, or the file `response.json` in it.

    Returns
    -------
    Response
        The response as it was saved.

    Raises
    ------
    InputError
        If the file holds no response, is damaged or edited, or has a newer format.
    """
    path = Path(path, RESPONSE) if Path(path).is_dir() else path
    with read_document(path, "response", FORMAT_VERSION, "measure", "response") as document:
        stored = ResponseFile.model_validate(document)
        axes = (Axis(edges=np.array(edges), **axis.model_dump()) for axis, edges in stored.axes)
        layout, (rows, columns, values) = CellLayout(tuple(axes)), stored.covariance
        places = rows.astype(np.int64), columns.astype(np.int64)
        return Response(
            layout,
            stored.cells.reshape(layout.size),
            sparse.csr_array((values, places), shape=(layout.size, layout.size)),
            {g: members.reshape(layout.size, g.size) for g, members in stored.variations},
            frozenset(stored.inputs),
        )
