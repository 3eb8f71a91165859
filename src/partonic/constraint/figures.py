"""The figures of an update: the densities, the pulls, and what each bin is sensitive to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from partonic.analysis.axes import Axis
from partonic.constraint.basis import SetBasis
from partonic.constraint.fitting import SetFit
from partonic.constraint.flavours import SINGLE, SUMMED, drawn_edges, fraction_name
from partonic.constraint.joint import data_name
from partonic.constraint.result import Constraint
from partonic.numeric import Floats
from partonic.plots.files import files_of_figure
from partonic.plots.numbers import record, write_figure
from partonic.plots.style import COLOURS, as_text, set_note, style

LOOKS: dict[str, dict[str, Any]] = {
    "before": {"color": COLOURS[0], "linestyle": "--"},
    "after": {"color": COLOURS[1], "linestyle": "-"},
}
MOST_DIRECTIONS = 8


def _figure(result: Constraint, rows: int, columns: int, **options: Any) -> tuple[Figure, Any]:
    """Fixed margins and no minor ticks, since laying out many panels would take seconds."""
    height, theory = 2.8 * rows + 1.2, result.fit.theory
    figure = Figure(figsize=(12, height))
    margins = {"left": 0.08, "right": 0.98, "bottom": 0.7 / height, "top": 1 - 0.5 / height}
    grid = figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | options)
    for ax in grid.flat:
        ax.minorticks_off()
    notes = [as_text(theory.basis.name), f"Q = {theory.scale:g} GeV"]
    notes += ["PROJECTION"] * (result.assumptions is not None)
    notes += ["SEE THE REPORT'S CAUTIONS"] * bool(result.cautions)
    set_note(figure, ", ".join(notes), y=1 - 0.12 / height)
    return figure, grid


def _fraction_axis(role: str, basis: SetBasis) -> Axis:
    name = fraction_name(role)
    return Axis(name, drawn_edges(role, basis.centre), name == "x", name, name, "")


def _show_fraction(ax: Axes, axis: Axis, *, has_label: bool) -> None:
    ax.set(xscale="log" if axis.log else "linear", xlim=axis.edges[[0, -1]])
    ax.minorticks_off()
    if axis.log:  # plain text, which is much quicker to typeset than powers
        ax.set_xticks([0.001, 0.01, 0.1], ["0.001", "0.01", "0.1"])
        ax.set_xlim(axis.edges[0], axis.edges[-1])
    ax.tick_params(labelbottom=has_label)
    ax.set_xlabel(f"${axis.latex}$" * has_label)


def plot_densities(result: Constraint) -> Figure:
    theory = result.fit.theory
    figure, grid = _figure(result, 3, 3, hspace=0.08, wspace=0.18)
    axis = _fraction_axis(theory.role, theory.basis)
    whole = theory.basis.at(axis.centres, theory.scale)
    for at, (ax, (name, flavour)) in enumerate(zip(grid.flat, SINGLE.items(), strict=True)):
        bands = whole.summed(flavour.partons).bands(result.fit.update)
        old = np.where(bands["before"] > 0, bands["before"], np.nan)
        reach = np.zeros(len(old))
        for when, look in LOOKS.items():
            ratio, errors = bands[when] / old, bands[f"{when}_error"] / old
            area = ax.fill_between(
                axis.centres, ratio - errors, ratio + errors, color=look["color"], alpha=0.3, lw=0
            )
            [line] = ax.plot(axis.centres, ratio, **look)
            area.set_label(f"{when.capitalize()}, 68%")
            record(line, f"{name} {when}", [axis], ratio, errors)
            reach = np.fmax(reach, np.abs(ratio - 1) + errors)
        # The relative errors run wild where a density vanishes.
        ax.set_ylim(1 + np.array([-1, 1]) * np.clip(1.4 * np.quantile(reach, 0.8), 0.01, 1.1))
        ax.yaxis.set_major_locator(MaxNLocator(4))
        ax.text(0.5, 0.94, f"${flavour.latex}$", transform=ax.transAxes, va="top", size=17)
        _show_fraction(ax, axis, has_label=at >= 6)
    grid[1, 0].set_ylabel("Ratio to the old set", loc="center")
    handles = grid[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="upper left", ncols=2, bbox_to_anchor=(0.07, 1.0), frameon=False)
    return figure


def plot_fit_pulls(result: Constraint) -> Figure:
    fit, axis = result.fit, result.fit.data.axis
    figure, [[ratios], [pulls], [shifts]] = _figure(result, 3, 1, hspace=0.3)
    old = np.where(fit.before > 0, fit.before, np.nan)
    moves = {"before": fit.slopes, "after": fit.slopes @ fit.update.directions}
    for (when, look), values in zip(LOOKS.items(), (fit.before, fit.after), strict=True):
        ratio, errors = values / old, np.linalg.norm(moves[when], axis=1) / old
        band = {"fill": True, "alpha": 0.3, "color": look["color"], "label": when.capitalize()}
        area = ratios.stairs(ratio + errors, axis.edges, baseline=ratio - errors, **band)
        record(area, f"theory {when}", [axis], ratio, errors)
        label = f"{when.capitalize()}: χ² = {fit.chi2(values):.1f} for {fit.ndf} bins"
        marker = {"marker": "o", "mfc": "none" if when == "before" else None, "ls": ""}
        [line] = pulls.plot(axis.centres, fit.pulls(values), c=look["color"], label=label, **marker)
        record(line, f"pulls {when}", [axis], fit.pulls(values))
    points = fit.data.values / old, fit.data_errors / old
    bars = ratios.errorbar(axis.centres, *points, fmt="o", color="black", ms=4, label="Data")
    record(bars.lines[0], "data", [axis], *points)
    pulls.axhline(0, color="black", linewidth=0.8)
    pulls.axhspan(-1, 1, color=COLOURS[0], alpha=0.15, linewidth=0)
    for ax, label in ((ratios, "Ratio to the old theory"), (pulls, "Pull, given the rest")):
        ax.use_sticky_edges = False
        ax.margins(y=0.1)
        lower, upper = ax.get_ylim()
        ax.set(ylim=(lower - 0.1 * (upper - lower), upper + 0.25 * (upper - lower)))
        ax.set(xlim=axis.edges[[0, -1]], xlabel="Bin", ylabel=label)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.legend(loc="upper left", ncols=3, frameon=True, framealpha=1, edgecolor="none")
        for stretch in fit.data.stretches[1:]:
            ax.axvline(stretch.start + 0.5, color="black", linewidth=0.6)
    for part, stretch in zip(fit.data.parts, fit.data.stretches, strict=True):
        place = {"transform": ratios.get_xaxis_transform(), "size": 9, "clip_on": True}
        ratios.text(stretch.start + 0.6, 0.05, as_text(Path(data_name(part)).name), **place)
    _draw_shifts(fit, shifts)
    return figure


def _draw_shifts(fit: SetFit, ax: Axes) -> None:
    """The directions that the data tighten most, and then the theory's other errors."""
    update, sources = fit.seen_update, fit.source_pulls()
    moves, widths = np.abs(update.shifts[:MOST_DIRECTIONS]), update.widths[:MOST_DIRECTIONS]
    names = [*(str(number + 1) for number in range(len(moves))), *sources]
    axis = Axis("parameter", np.arange(-0.5, len(names)), False, "parameter", "", "")
    ax.axhspan(-1, 1, color=COLOURS[0], alpha=0.15, linewidth=0)
    bars = ax.errorbar(range(len(moves)), moves, widths, fmt="o", color=COLOURS[1])
    ax.plot(range(len(moves), len(names)), list(sources.values()), "s", color=COLOURS[2])
    sizes = np.append(moves, list(sources.values())), np.append(widths, np.zeros(len(sources)))
    record(bars.lines[0], "shifts", [axis], *sizes)
    ax.set_xticks(axis.centres, names, size=10)
    ax.set(xlim=axis.edges[[0, -1]], ylabel="Shift / old error")
    ax.set_xlabel("The set's most tightened directions, and the theory's other errors")


def plot_correlations(result: Constraint) -> Figure:
    """Over the members of each old set."""
    fit, theory = result.fit, result.fit.theory
    sets = {source: SetBasis(item) for source, item in theory.sets.items() if item.members}
    figure, grid = _figure(result, len(sets), len(SUMMED), hspace=0.4, wspace=0.06, right=0.89)
    bins = fit.data.axis
    for row, (source, basis) in zip(grid, sets.items(), strict=True):
        axis = _fraction_axis(source, basis)
        whole = basis.at(axis.centres, theory.scale)
        slopes = _unit_rows(basis.shifts_of(fit.prediction.values, fit.members(source)))
        for ax, (name, flavour) in zip(row, SUMMED.items(), strict=True):
            values = slopes @ _unit_rows(whole.summed(flavour.partons).shifts).T
            look = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1, "rasterized": True}
            mesh = ax.pcolormesh(axis.edges, bins.edges, values, **look)
            record(mesh, f"{source} {name}", [axis, bins], values.T)
            _show_fraction(ax, axis, has_label=True)
            ax.set_xlabel(f"${axis.latex}$ of ${flavour.latex}$", loc="center")
            ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
            ax.tick_params(labelleft=ax is row[0])
            for stretch in fit.data.stretches[1:]:
                ax.axhline(stretch.start + 0.5, color="black", linewidth=0.6)
        row[0].set_ylabel("Bin")
    box = grid[-1, -1].get_position()
    bar = figure.add_axes((0.905, box.y0, 0.015, grid[0, -1].get_position().y1 - box.y0))
    figure.colorbar(mesh, cax=bar, label="Correlation", ticks=[-1, -0.5, 0, 0.5, 1])
    bar.minorticks_off()
    return figure


def _unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, np.nan)


FIGURES = {"densities": plot_densities, "pulls": plot_fit_pulls, "correlations": plot_correlations}


def write_figures(
    result: Constraint, folder: Path, drafts: Mapping[Path, Path], style_name: str | None
) -> None:
    with style(style_name):
        for name, plot in FIGURES.items():
            write_figure(plot(result), files_of_figure(folder, name), drafts)
