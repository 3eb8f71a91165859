"""The figures of a generative model's report."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import hist
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from partonic.plots.files import files_of_figure
from partonic.plots.numbers import record, write_figure
from partonic.plots.overlay import STEEP
from partonic.plots.style import COLOURS, PANEL_INCHES, panels, set_note, style

if TYPE_CHECKING:  # they need the extra
    from partonic.generative.measures import ComparedSpectra
    from partonic.generative.report import Report

COLUMNS = 4
MOST_SPECTRA = 24


def _heading(report: "Report") -> str:
    verdict = "THE MODEL FAILED: " if report.failures else ""
    total = f", total {report.closure.total[0]:.3f} of the truth" if report.closure else ""
    return f"{verdict}{report.rows:,} held-out rows, AUC {report.auc:.3f}{total}"


def _worst_first(report: "Report") -> list[str]:
    """All names in their order or, if they are too many, the worst of them."""
    ranked = sorted(report.spectra, key=lambda name: -report.spectra[name].triangular)
    return [name for name in report.spectra if name in ranked[:MOST_SPECTRA]]


def plot_learned_spectra(report: "Report") -> Figure:
    """Plot a generative model's spectra against those of the held-out events.

    Parameters
    ----------
    report
        The `report` in the result of a `learn_` function.

    Returns
    -------
    matplotlib.figure.Figure
        It has a spectrum and a ratio for each observable, or for the 24 that agree worst. An
        ensemble's spread is drawn as a band.
    """
    names = _worst_first(report)
    rows, columns = math.ceil(len(names) / COLUMNS), min(len(names), COLUMNS)
    with style():
        width, height = PANEL_INCHES
        figure = Figure(figsize=(width * columns + 0.4, 1.15 * height * rows + 0.4))
        set_note(figure, _heading(report), y=1 - 0.02 / rows)
        # Laid out by hand, since the constrained layout takes half a second for each panel.
        grid = figure.add_gridspec(rows, columns, wspace=0.3, hspace=0.25)
        grid.update(left=0.2 / columns, right=1 - 0.04 / columns)
        grid.update(bottom=0.14 / rows, top=1 - 0.1 / rows)
        for position, name in enumerate(names):
            cell = grid[position].subgridspec(2, 1, height_ratios=(3, 1), hspace=0.06)
            main = figure.add_subplot(cell[0])
            _draw_spectrum(
                main, figure.add_subplot(cell[1], sharex=main), name, report.spectra[name]
            )
        figure.axes[0].legend()
    return figure


def _draw_spectrum(main: Axes, ratio: Axes, name: str, spectrum: "ComparedSpectra") -> None:
    edges, widths = spectrum.edges, np.diff(spectrum.edges)
    truth, model = (sums.weight[1:-1] / widths for sums in (spectrum.truth, spectrum.model))
    curves = [("held out", truth, np.sqrt(spectrum.truth.variance[1:-1]) / widths)]
    curves.append(
        ("model", model, 0 * model if spectrum.band is None else spectrum.band[1:-1] / widths)
    )
    for (title, values, error), colour in zip(curves, COLOURS, strict=False):
        for axes, unit in ((ratio, np.where(truth > 0, truth, np.nan)), (main, 1)):
            upper, lower = (values + error) / unit, (values - error) / unit
            axes.stairs(upper, edges, baseline=lower, fill=True, color=colour, alpha=0.3)
            line = axes.stairs(values / unit, edges, baseline=None, color=colour, label=title)
        record(line, f"{name} {title}", [hist.axis.Variable(edges, label=name)], values, error)
    least, most = truth[truth > 0].min(initial=np.inf), max(truth.max(), model.max())
    if most > STEEP * least and truth.min() >= 0:
        main.set(yscale="log", ylim=(least / 2, 2 * most))
    else:
        main.set_ylim(min(1.2 * truth.min(), 0), 1.3 * most)
    main.set(ylabel="Share per unit", xlim=edges[[0, -1]])
    main.tick_params(labelbottom=False)
    ratio.set(xlabel=name, ylabel="Ratio", ylim=(0.65, 1.35))


def plot_learned_correlations(report: "Report") -> Figure:
    """Plot observables against each other, in the held-out events and in a generative model.

    Parameters
    ----------
    report
        The `report` of a model of at least two columns.

    Returns
    -------
    matplotlib.figure.Figure
        Each row has two observables in the held-out events, in the model, and as a pull.
    """
    with style():
        figure, grid = panels(len(report.maps), 3, _heading(report))
        for item, row in zip(report.maps, grid, strict=True):
            sides = {"held out": item.truth.weight, "model": item.model.weight}
            largest = max(values.max() for values in sides.values())
            scale = LogNorm(largest / 1000, largest)
            for axes, (title, values), rank in zip(
                row, sides.items(), item.correlations, strict=False
            ):
                mesh = axes.pcolormesh(
                    *item.edges, np.ma.masked_less_equal(values, 0).T, norm=scale
                )
                bins = [hist.axis.Variable(edges) for edges in item.edges]
                record(mesh, f"{' '.join(item.names)} {title}", bins, values)
                axes.set_title(f"{title}, rank correlation {rank:.2f}")
            figure.colorbar(mesh, ax=row[1], label="Share")
            error = np.sqrt(item.truth.variance + item.model.variance)
            filled = (item.truth.variance > 0) & (item.truth.weight**2 > 4 * item.truth.variance)
            pulls = (sides["model"] - sides["held out"]) / np.where(filled, error, np.nan)
            mesh = row[2].pcolormesh(*item.edges, pulls.T, cmap="PuOr_r", vmin=-5, vmax=5)
            figure.colorbar(mesh, ax=row[2], label="(model − held out) / error")
            for axes in row:
                axes.set(xlabel=item.names[0], ylabel=item.names[1])
    return figure


def plot_learned_posteriors(report: "Report") -> Figure:
    """Plot how well an unfolding's intervals cover the truth, and how much its prior matters.

    Parameters
    ----------
    report
        The `report` in the result of `learn_unfolding`.

    Returns
    -------
    matplotlib.figure.Figure
        One panel has the coverage. The other has the share of a change in the true spectrum that is
        missed after each iteration.
    """
    from partonic.generative.posteriors import LEVELS

    with style():
        figure, [[coverage, prior]] = panels(1, 2, _heading(report))
        figure.set_figwidth(figure.get_figwidth() + 2)
        for position, name in enumerate(_worst_first(report)):
            item, turn = report.posteriors[name], position // (len(COLOURS) - 1)
            colour = COLOURS[1 + position % (len(COLOURS) - 1)]
            look = {"color": colour, "linestyle": ("-", "--", ":", "-.")[turn], "marker": "."}
            coverage.errorbar(
                100 * LEVELS, 100 * (item.coverage - LEVELS), 100 * item.errors, **look
            )
            [line] = prior.plot(100 * item.prior_left, label=name, **look)
            levels = hist.axis.IntCategory(np.rint(100 * LEVELS).astype(int), label="Interval [%]")
            record(line, f"{name} coverage", [levels], item.coverage, item.errors)
            iterations = hist.axis.Integer(0, len(item.prior_left), label="Iterations")
            record(line, f"{name} prior left", [iterations], item.prior_left)
        coverage.axhline(0, color="black", linewidth=0.8)
        coverage.set(xlabel="Central interval [%]", ylabel="Coverage − nominal [points]")
        prior.set(xlabel="Iterations", ylabel="Change in the truth missed [%]")
        prior.set_xticks(range(len(item.prior_left)))
        figure.legend(loc="outside right center", fontsize=10, ncols=1 + position // 12)
    return figure


FIGURES: dict[str, Callable[["Report"], Figure]] = {
    "spectra": plot_learned_spectra,
    "correlations": plot_learned_correlations,
    "posteriors": plot_learned_posteriors,
}


def learned_figures(columns: int, *, is_unfolding: bool) -> list[str]:
    wanted = {"spectra": True, "correlations": columns > 1, "posteriors": is_unfolding}
    return [name for name in FIGURES if wanted[name]]


def write_learned_figures(
    report: "Report", names: list[str], folder: Path, drafts: Mapping[Path, Path]
) -> None:
    with style():
        for name in names:
            write_figure(FIGURES[name](report), files_of_figure(folder, name), drafts)
