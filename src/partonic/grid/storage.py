"""The grid file: `hist` objects in the UHI format, and a tree and histograms for ROOT users."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import hist
import numpy as np
import uhi.io.uproot
from pydantic import BaseModel, ValidationError

from partonic.analysis.description import Analysis
from partonic.analysis.variations import Group, stretches
from partonic.errors import InputError, explain
from partonic.events.evidence import MARK
from partonic.events.provenance import Provenance, check_format
from partonic.grid.filling import GridSums, flat_cells, view_names
from partonic.grid.result import Grid
from partonic.histograms.bin_sums import BinSums
from partonic.histograms.sums import Histogram, Sums
from partonic.read.checks.repeats import Marks
from partonic.read.recognition import GRID_KEY, text_reader
from partonic.read.root.files import open_root
from partonic.selection.cutflow import CutFlow
from partonic.write.outputs import PathLike, create_root, staged

FORMAT_VERSION = 3


class GridHeader(BaseModel, ser_json_inf_nan="constants"):
    format: Literal["partonic-grid"] = "partonic-grid"
    format_version: int = FORMAT_VERSION
    analysis: Analysis
    provenance: Provenance
    targets: tuple[str, ...]
    distributions: tuple[str, ...]
    cutflow: CutFlow
    overall: list[tuple[float, float, float]]
    outside: list[tuple[float, float, float]]
    marked: tuple[int, float] = (0, 1.0)
    """The entries that the marks were drawn from, and the share that left one. Not in format 1."""
    marks: list[tuple[float, int, int, int, bool]] = []
    variations: tuple[Group, ...] = ()
    spectra: dict[str, tuple[int, ...]] = {}
    """For each view in the tree `spectra`, the shape of its covariance. Since format 3."""


def save_grid(grid: Grid, path: PathLike, *, force: bool = False) -> None:
    """Save a grid as a ROOT file.

    Parameters
    ----------
    grid
        The `Grid` to save.
    path
        The file to write.
    force
        Whether to replace outputs that exist.

    Raises
    ------
    InputError
        If the file cannot be written, or is one of the grid's inputs.
    """
    inputs = [origin.name for origin in grid.provenance.inputs]
    with staged([Path(path)], force=force, inputs=inputs) as drafts:
        write_grid(grid, drafts[Path(path)])


def write_grid(grid: Grid, path: Path) -> None:
    sums, marks = grid.sums, grid.event_marks()
    header = GridHeader(
        analysis=grid.analysis,
        provenance=grid.provenance,
        targets=grid.targets,
        distributions=tuple(sums.distributions),
        cutflow=grid.cutflow,
        overall=sums.overall.moments.tolist(),
        outside=sums.outside.moments.tolist(),
        marked=(marks.entries, marks.share),
        marks=marks.marks.tolist(),
        variations=grid.variations,
        spectra={name: item.products.shape for name, item in sums.spectra.items()},
    )
    moments: Histogram = hist.Hist(
        *grid.hist_axes(),
        hist.axis.StrCategory(["weight", *grid.quantities], name="_quantity", overflow=False),
        hist.axis.StrCategory(["total", "squares", "products"], name="_moment", overflow=False),
        data=sums.cells.moments,
    )
    histograms = {"cross_section": grid.cross_section, "moments": moments}
    histograms |= {f"distribution_{name}": grid.distribution(name) for name in sums.distributions}
    with create_root(path) as directory:
        directory[GRID_KEY] = header.model_dump_json()
        for name, histogram in histograms.items():
            uhi.io.uproot.write(directory, name, histogram)
        arrays = [
            a.ravel() for item in sums.spectra.values() for a in (item.products, item.members)
        ]
        trees = {"cells": _cell_columns(grid), "spectra": {"value": np.concatenate([[], *arrays])}}
        for tree, columns in trees.items():
            types = {name: np.dtype((item.dtype, item.shape[1:])) for name, item in columns.items()}
            directory.mktree(tree, types).extend(columns)
        for names in sums.views:
            directory[_view_key(names)] = grid.view(*names)


def _view_key(names: tuple[str, ...]) -> str:
    return f"views/{'_vs_'.join(reversed(names))}"


def _cell_columns(grid: Grid) -> dict[str, Any]:
    cells = grid.sums.cells
    columns: dict[str, Any] = {
        "pairs": grid.sums.pairs,
        "cross_section": cells.weight,
        "cross_section_err": np.sqrt(cells.variance),
    }
    for axis, index in zip(grid.analysis.grid_axes, np.indices(cells.weight.shape), strict=True):
        columns[f"bin_{axis.name}"] = index.astype(np.int32)
        columns[f"centre_{axis.name}"] = axis.centres[index]
    for column, name in enumerate(grid.quantities):
        columns[f"mean_{name}"], columns[f"err_mean_{name}"] = cells.mean(column)
    varied = {
        _varied_key(group): np.ascontiguousarray(grid.sums.varied_cells.members[:, members])
        for group, members in stretches(grid.variations)
    }
    return {name: np.ravel(values) for name, values in columns.items()} | varied


def _varied_key(group: Group) -> str:
    return f"varied_{group.name}"


def _spectra(header: GridHeader, directory: Any, views: Mapping[Any, Sums]) -> dict[str, BinSums]:
    if not header.spectra:
        return {}
    members = sum(group.size for group in header.variations)
    stored, spectra = directory["spectra"]["value"].array(library="np"), {}
    for name, shape in header.spectra.items():
        ends = np.cumsum([math.prod(shape), shape[0] * members])
        products, varied, stored = np.split(stored, ends)
        both = products.reshape(shape), varied.reshape(shape[0], members)
        spectra[name] = BinSums.of_totals(views[name,].weight, *both)
    return spectra


def is_grid_file(path: str) -> bool:
    if text_reader(path):
        return False
    with open_root(path) as directory:
        return GRID_KEY in directory


def load_grid(path: PathLike) -> Grid:
    """Open a grid file.

    Parameters
    ----------
    path
        A file that `fill_grid`, `save_grid` or `run` wrote.

    Returns
    -------
    Grid
        The grid as it was saved.

    Raises
    ------
    InputError
        If the file holds no grid, is damaged, has a newer format, or was merged with `hadd`.
    """
    path = os.fspath(path)
    with open_root(path) as directory:
        document = json.loads(str(directory[GRID_KEY])) if GRID_KEY in directory else None
        check_format(document, path, "grid", FORMAT_VERSION)
        try:
            header = GridHeader.model_validate(document)
        except ValidationError as error:
            raise InputError(f"{path}: the grid is damaged ({explain(error)})") from None
        shape = tuple(len(axis) for axis in header.analysis.grid_axes)
        if directory["cells"].num_entries != math.prod(shape):
            raise InputError(
                f"{path}: holds several grids, as hadd leaves them. Add the original files "
                "with 'partonic grid a.root b.root -o sum.root'"
            )

        def storage(name: str) -> Any:
            return uhi.io.uproot.read(directory, name)["storage"]

        def distribution(name: str) -> Sums:
            stored = storage(f"distribution_{name}")
            return Sums.of_weights(stored["values"], stored["variances"])

        def view(names: tuple[str, ...]) -> Sums:
            stored = directory[_view_key(names)]
            return Sums.of_weights(stored.values(flow=True), stored.variances(flow=True))

        cells = Sums(storage("moments")["values"])
        views = {names: view(names) for names in view_names(header.analysis, header.targets)}
        varied = [
            directory["cells"][_varied_key(group)].array(library="np").reshape(-1, group.size)
            for group in header.variations
        ]
        sums = GridSums(
            overall=Sums(np.array(header.overall)),
            outside=Sums(np.array(header.outside)),
            cells=cells,
            pairs=directory["cells"]["pairs"].array(library="np").reshape(shape),
            views=views,
            spectra=_spectra(header, directory, views),
            varied_cells=flat_cells(cells, np.hstack(varied) if varied else None),
            distributions={name: distribution(name) for name in header.distributions},
        )
        marks = Marks(path, *header.marked, np.array(header.marks, MARK))
    # Format 1 holds the weights of all steps, also of those that a generator has cut into.
    cutflow = header.cutflow.after_preselection(header.provenance.inputs)
    return Grid(
        header.analysis, header.targets, cutflow, sums, header.provenance, header.variations, marks
    )
