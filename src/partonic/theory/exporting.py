"""Writes a table as a PineAPPL grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from partonic.analysis.beams import BEAM_IDS
from partonic.errors import InputError, require_extra
from partonic.generate.fixed_order.terms import FACTORISATION, FRAGMENTATION, Order
from partonic.numeric import Floats
from partonic.pipeline.export import PINEAPPL, format_of
from partonic.sets.qcd import PARTONS
from partonic.theory.storage import TableLike, as_table, table_files
from partonic.theory.table import TheoryTable
from partonic.version import __version__
from partonic.write.outputs import PathLike, Written, staged


@dataclass(frozen=True)
class ExportedGrids(Written):
    usage: list[str]
    """What must be known to convolve the grids, which their metadata say too."""


def export_table(
    table: TableLike, output: PathLike, *, per_bin: bool = False, force: bool = False
) -> ExportedGrids:
    """Write a table as a PineAPPL grid. It needs the extra `pineappl`.

    Parameters
    ----------
    table
        A `TheoryTable`, or a file or a glob as for `load_table`.
    output
        The file to write. It ends in ``.pineappl.lz4``. The triggers of a yield go into a second
        grid, which ends in ``.triggers.pineappl.lz4``.
    per_bin
        Whether the grid gives each bin's integral. By default it divides by the bins' widths.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    ExportedGrids
        It has the files in `paths`, and in `usage` what must be known to convolve them.

    Raises
    ------
    InputError
        If the table cannot be read, its scales differ from each other, or the output cannot be
        written.
    """
    path, [suffix] = Path(output), PINEAPPL.suffixes
    if format_of(output) is not PINEAPPL:
        raise InputError(f"{path}: for a table, end the output in {suffix}")
    require_extra("pineappl", f"{path}: writing it")
    whole = as_table(table)
    grids = {path: (whole, per_bin)}
    if whole.triggers:
        grids[path.with_name(f"{path.name[: -len(suffix)]}.triggers{suffix}")] = (
            whole.triggers,
            True,
        )
    usage = [*_usage(whole, per_bin)]
    inputs = [] if isinstance(table, TheoryTable) else table_files(table)
    with staged(list(grids), force=force, inputs=inputs) as drafts:
        for name, (item, integrated) in grids.items():
            _grid(item, integrated).write_lz4(str(drafts[name]))
    return ExportedGrids(list(grids), usage)


def _usage(table: TheoryTable, per_bin: bool) -> Iterator[str]:
    yield f"It gives the cross section in pb{'' if per_bin else ', divided by the bin width'}."
    if hadron := table.analysis.objects.get("hadron"):
        ids = ", ".join(map(str, hadron.pdg_ids))
        yield f"Its third convolution needs the fragmentation function summed over the ids {ids}."
    if table.triggers:
        yield "For the yield per trigger, divide by the grid of the triggers."
    if table.remark:
        yield f"It was calculated with {table.remark}."


def _grid(table: TheoryTable, per_bin: bool) -> Any:
    from pineappl import boc, convolutions, grid, interpolation, pids, subgrid

    stored, hadron = table.interpolation, table.analysis.objects.get("hadron")
    particles = [BEAM_IDS[name] for name in table.analysis.beams.particles]
    particles += [max(hadron.pdg_ids, key=lambda code: (-abs(code), code))] if hadron else []
    flavours = stored.flavours if hadron else stored.flavours.sum(axis=-1).round(12)
    channels = [at for at, factors in enumerate(flavours) if factors.any()]
    orders = list(dict.fromkeys(_exported(order, table) for order in stored.channels))
    scales = (_common_factor(table) * stored.nodes[0]) ** 2
    limits = [*map(list, product(*(pairwise(axis.edges.tolist()) for axis in table.axes)))]
    widths = np.ones(len(limits)) if per_bin else table.direct_spectrum.widths.ravel()
    one_scale = boc.ScaleFuncForm.Scale(0)
    result = grid.Grid(
        pid_basis=pids.PidBasis.Pdg,
        channels=[boc.Channel(_combinations(flavours[at])) for at in channels],
        orders=[
            boc.Order(order.alpha_s, order.alpha, *(int(order.logarithm == at) for at in range(3)))
            for order in orders
        ],
        bins=boc.BinsWithFillLimits.from_limits_and_normalizations(limits, widths.tolist()),
        convolutions=[
            convolutions.Conv(convolutions.ConvType(polarized=False, time_like=leg == 2), code)
            for leg, code in enumerate(particles)
        ],
        # These serve only to fill a grid. An imported subgrid brings its own nodes.
        interpolations=[
            interpolation.Interp(1.0, 1e8, map=interpolation.MappingMethod.ApplGridH0),
            *(interpolation.Interp(1e-7, 1.0) for _ in particles),
        ],
        kinematics=[boc.Kinematics.Scale(0), *map(boc.Kinematics.X, range(len(particles)))],
        scale_funcs=boc.Scales(
            one_scale, one_scale, one_scale if hadron else boc.ScaleFuncForm.NoScale(0)
        ),
    )
    for index, flat_bin in enumerate(table.direct_spectrum.inside):
        nodes = [scales, *stored.nodes[1:3], stored.nodes[3][stored.bins == flat_bin]]
        listed = [item.tolist() for item in nodes[: 1 + len(particles)]]
        # PineAPPL's weights multiply f, and ours x f.
        fractions = np.prod(np.meshgrid(*listed[1:], indexing="ij"), axis=0)
        for (order, channel), weights in _subgrids(table, flat_bin).items():
            if channel in channels and weights.any():
                values = weights.reshape(len(scales), *fractions.shape) * fractions
                imported = subgrid.ImportSubgridV1(values, listed).into()
                result.set_subgrid(orders.index(order), index, channels.index(channel), imported)
    for key, text in _metadata(table, per_bin).items():
        result.set_metadata(key, text)
    return result


def _exported(order: Order, table: TheoryTable) -> Order:
    """Without a hadron there is no fragmentation scale, and its logarithm goes with μF."""
    is_idle = order.logarithm == FRAGMENTATION and "hadron" not in table.analysis.objects
    return order._replace(logarithm=FACTORISATION) if is_idle else order


def _subgrids(table: TheoryTable, flat_bin: int) -> dict[tuple[Order, int], Floats]:
    """By order and channel, the weights by node in the scale, x1, x2 and z."""
    stored = table.interpolation
    subgrids: dict[tuple[Order, int], Floats] = {}
    for order, channels in stored.channels.items():
        dense = stored.weights[order].dense(stored.bins == flat_bin).transpose(4, 0, 2, 3, 1)
        for channel, weights in zip(channels, dense, strict=True):
            key = _exported(order, table), int(channel)
            subgrids[key] = subgrids.get(key, 0) + weights.astype(np.float64, order="C")
    return subgrids


def _combinations(factors: Floats) -> list[tuple[list[int], float]]:
    return [
        ([PARTONS[slot] for slot in slots], float(factors[tuple(slots)]))
        for slots in np.argwhere(factors)
    ]


def _common_factor(table: TheoryTable) -> float:
    factors = [factor for _, factor in table.analysis.generator.scale_factors]
    if len({*factors[: 3 if "hadron" in table.analysis.objects else 2]}) > 1:
        raise InputError(
            "a PineAPPL grid gets one central scale, but the table has unequal scale_factors. "
            "Tabulate without them, and give them to PineAPPL as xi"
        )
    return float(factors[0])


def _metadata(table: TheoryTable, per_bin: bool) -> dict[str, str]:
    texts = {
        "description": f"{table.order} from partonic {__version__}. "
        + " ".join(_usage(table, per_bin)),
        "partonic_analysis": table.analysis.model_dump_json(),
        "y_label": "sigma" if per_bin else "dsigma/" + "".join(f"d{a.label}" for a in table.axes),
        "y_unit": "/".join(["pb", *(a.unit for a in table.axes if a.unit and not per_bin)]),
    }
    for number, axis in enumerate(table.axes, 1):
        texts |= {f"x{number}_label": axis.label, f"x{number}_unit": axis.unit}
    return texts
