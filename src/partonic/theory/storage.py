"""A table as a file: a zip archive of a JSON header and NumPy arrays, with no pickle."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from compression.zstd import ZstdError
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveInt, ValidationError

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.variations import Group
from partonic.errors import InputError, explain
from partonic.events.provenance import Provenance, check_format
from partonic.generate.fixed_order.terms import Order
from partonic.histograms.bin_sums import BinSums
from partonic.histograms.spectrum_data import AxisData
from partonic.histograms.sums import shape_with_flow
from partonic.read.paths import matching_files
from partonic.sets.qcd import SLOTS
from partonic.theory.table import Interpolation, TheoryTable
from partonic.theory.weights import NodeWeights
from partonic.write.outputs import PathLike, staged

FORMAT_VERSION = 1
HEADER, TRIGGERS = "table.json", "triggers/"
# The fields that a table and its header have alike.
_PLAIN = ("analysis", "order", "variables", "conditions", "model", "runs", "settings", "remark")

type TableLike = TheoryTable | PathLike


class TableHeader(BaseModel):
    format: Literal["partonic-table"] = "partonic-table"
    format_version: int = FORMAT_VERSION
    provenance: Provenance
    analysis: Analysis
    order: Literal["lo", "nlo", "nlo+qed"]
    variables: tuple[str, ...]
    conditions: tuple[str | None, ...]
    model: str | None
    runs: dict[int, PositiveInt]
    settings: str
    remark: str
    axes: list[tuple[AxisData, list[float]]]
    nodes: tuple[list[float], list[float], list[float], list[float]]
    nodes_per_bin: list[PositiveInt]
    channels: list[tuple[Order, list[int]]]
    variations: tuple[Group, ...]
    has_triggers: bool


def save_table(table: TheoryTable, path: PathLike, *, force: bool = False) -> None:
    """Save a table as one file.

    Parameters
    ----------
    table
        The `TheoryTable` to save.
    path
        The file to write.
    force
        Whether to replace outputs that exist.

    Raises
    ------
    InputError
        If the file cannot be written.
    """
    if not isinstance(table, TheoryTable):
        raise InputError(f"expected a TheoryTable, not {type(table).__name__}")
    with staged([Path(path)], force=force) as drafts:
        write_table(table, drafts[Path(path)])


def write_table(table: TheoryTable, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD, compresslevel=1) as archive:
        for folder, item in (("", table), (TRIGGERS, table.triggers)):
            if item:
                archive.writestr(folder + HEADER, _header(item).model_dump_json(indent=1))
                for name, array in _arrays(item):
                    with archive.open(f"{folder}{name}.npy", "w", force_zip64=True) as file:
                        np.lib.format.write_array(file, array, allow_pickle=False)


def _header(table: TheoryTable) -> TableHeader:
    interpolation = table.interpolation
    return TableHeader(
        **{name: getattr(table, name) for name in _PLAIN},
        provenance=Provenance.now([]),
        axes=[(AxisData(**vars(axis)), axis.edges.tolist()) for axis in table.axes],
        nodes=tuple(nodes.tolist() for nodes in interpolation.nodes),
        nodes_per_bin=np.bincount(interpolation.bins).tolist(),
        channels=[(order, own.tolist()) for order, own in interpolation.channels.items()],
        variations=table.variations,
        has_triggers=bool(table.triggers),
    )


def _arrays(table: TheoryTable) -> Iterator[tuple[str, NDArray[Any]]]:
    yield "flavours", table.interpolation.flavours
    for index, order in enumerate(table.interpolation.channels):
        yield f"filled_{index}", table.interpolation.weights[order].filled
        yield f"weights_{index}", table.interpolation.weights[order].values
    yield from vars(table.direct).items()
    yield "pieces", table.pieces


def load_table(paths: PathLike | Iterable[PathLike]) -> TheoryTable:
    """Open a table, or pool several. A file holds only data, so loading it runs no code.

    Parameters
    ----------
    paths
        A file that `tabulate` or `save_table` wrote, a glob, or a list of these.

    Returns
    -------
    TheoryTable
        Several tables are pooled, each in proportion to its points.

    Raises
    ------
    InputError
        If a file is missing or damaged or has a newer format, or the tables do not pool.
    """
    return reduce(add, map(_load, table_files(paths)))


def table_files(paths: PathLike | Iterable[PathLike]) -> list[str]:
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    names = [os.fspath(item) for item in patterns]
    files = [file for name in names for file in matching_files(name) or [name]]
    if not files:
        raise InputError("no table was given")
    return files


def as_table(table: TableLike) -> TheoryTable:
    if not isinstance(table, TheoryTable | str | os.PathLike):
        raise InputError(f"expected a table from tabulate, or its file, not {type(table).__name__}")
    return table if isinstance(table, TheoryTable) else load_table(table)


def _load(name: str) -> TheoryTable:
    try:
        with zipfile.ZipFile(name) as archive:
            return _read(archive, "", name)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path") from None
    except (
        zipfile.BadZipFile,
        ZstdError,
        EOFError,
        ValueError,
        LookupError,
        NotImplementedError,
    ) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(
            f"{name}: is not a table, or is damaged ({cause}). Give a file that 'partonic "
            "tabulate' wrote"
        ) from None


def _read(archive: zipfile.ZipFile, folder: str, name: str) -> TheoryTable:
    document = json.loads(archive.read(folder + HEADER))
    check_format(document, name, "table", FORMAT_VERSION)
    header = TableHeader.model_validate(document)

    def array(key: str, *shape: int) -> NDArray[Any]:
        with archive.open(f"{folder}{key}.npy") as file:
            values = np.lib.format.read_array(file, allow_pickle=False)
            file.read()  # the checksum is tested at the end
        if values.shape != shape or values.dtype.kind not in "fb" or not np.isfinite(values).all():
            raise ValueError(f"{key} does not fit the header, or is not finite")
        return values

    axes = tuple(Axis(edges=np.array(edges), **dict(texts)) for texts, edges in header.axes)
    bins, members = int(np.prod(shape_with_flow(axes))), sum(g.size for g in header.variations)
    channels = {order: np.array(own) for order, own in header.channels}
    of_node = np.repeat(np.arange(bins), header.nodes_per_bin)
    scales, x1, x2, z = map(len, header.nodes)
    if z != len(of_node):
        raise ValueError("its nodes do not fit its bins")
    weights = {}
    for index, (order, own) in enumerate(channels.items()):
        filled = array(f"filled_{index}", scales, z).astype(bool)
        weights[order] = NodeWeights(
            filled, array(f"weights_{index}", filled.sum(), x1, x2, len(own))
        )
    interpolation = Interpolation(
        tuple(map(np.array, header.nodes)),
        of_node,
        array("flavours", max(map(max, channels.values())) + 1, SLOTS, SLOTS, SLOTS),
        channels,
        weights,
    )
    return TheoryTable(
        **{key: getattr(header, key) for key in _PLAIN},
        axes=axes,
        interpolation=interpolation,
        direct=BinSums(
            array("total", bins),
            array("products", bins, bins),
            array("members", bins, members),
            array("member_variances", bins, members),
        ),
        variations=header.variations,
        pieces=array("pieces", bins, sum(map(len, channels.values()))),
        triggers=_read(archive, TRIGGERS, name) if header.has_triggers and not folder else None,
    )
