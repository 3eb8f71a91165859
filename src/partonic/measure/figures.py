"""The figures of a measurement: its result, and its checks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from partonic.measure.checks import STRESS, Agreement
from partonic.measure.measurement import Measurement
from partonic.numeric import Floats
from partonic.plots.breakdown import draw_correlations, draw_errors, show_bins, unrolled
from partonic.plots.files import files_of_figure
from partonic.plots.maps import draw_map
from partonic.plots.numbers import record, record_matrix, write_figure
from partonic.plots.overlay import draw_spectra
from partonic.plots.style import COLOURS, collision, panels, style

LINES = ("-", "--", ":", "-.")


def write_figures(measurement: Measurement, folder: Path, drafts: Mapping[Path, Path]) -> None:
    with style():
        for name, plot in (("result", _result), ("checks", _checks)):
            write_figure(plot(measurement), files_of_figure(folder, name), drafts)


def _result(measurement: Measurement) -> Figure:
    spectrum = measurement.spectrum
    figure, [[values, errors, correlations]] = panels(1, 3, collision(measurement.beams))
    if spectrum.axes[1:]:
        draw_map(spectrum, values, normalise="width", crop=False)
    else:
        draw_spectra({"Corrected data": spectrum}, values, data="Corrected data", crop=False)
    draw_errors(spectrum, errors)
    draw_correlations(spectrum, correlations)
    return figure


def _checks(measurement: Measurement) -> Figure:
    figure, grid = panels(2, 3, collision(measurement.beams))
    (matrix, shares, counts), (closure, stress, refolded) = grid
    response, review, drawer = measurement.response, measurement.review, _Drawer(measurement)
    drawer.matrix(matrix)
    by_bin = {
        "Efficiency": response.efficiency,
        "Purity": response.purity,
        "Stability": response.stability,
        "Fakes": response.fake_share,
    }
    drawer.lines(shares, by_bin, "Share")
    shares.set_ylim(0, 1.4 * max(1, np.nanmax(response.efficiency)))
    subtracted = {"Background": measurement.background} if measurement.background.any() else {}
    drawer.lines(counts, {"Data": measurement.data} | subtracted, "Pairs per bin")
    if measurement.data.max() > 20 * measurement.data[measurement.data > 0].min():
        counts.set_yscale("log")
    counts.margins(y=0.3)
    counts.set_ylim(bottom=0 if counts.get_yscale() == "linear" else None)
    drawer.ratio(closure, review.closure, "Closure", "Unfolded half / its truth")
    tilts = (f"Truth {way} by ±{STRESS:.0%}" for way in ("falling", "rising"))
    drawer.lines(stress, dict(zip(tilts, 100 * review.stress, strict=True)), "Bias [%]")
    stress.axhline(0, color="black", linewidth=0.8)
    stress.set_ylim(np.array([-1, 1.6]) * max(1.2 * np.nanmax(np.abs(100 * review.stress)), 0.1))
    drawer.ratio(refolded, review.refolded, "Refolded", "Refolded result / data")
    return figure


class _Drawer:
    """Two axes are unrolled into one."""

    def __init__(self, measurement: Measurement) -> None:
        self._measurement, self._spectrum = measurement, measurement.spectrum
        self._axis = unrolled(self._spectrum)

    def matrix(self, ax: Axes) -> None:
        chances, edges = self._measurement.response.matrix, self._axis.edges
        filled = np.ma.masked_equal(np.nan_to_num(chances), 0)
        mesh = ax.pcolormesh(edges, edges, filled, cmap="Blues", vmin=0, rasterized=True)
        record_matrix(mesh, "response", self._axis, chances.T)
        show_bins(ax, self._measurement.detector_level, "y")
        show_bins(ax, self._spectrum, "x")
        ax.set(xlabel="Bin at particle level", ylabel="Bin at detector level")
        ax.figure.colorbar(mesh, ax=ax, label="Chance for a true pair", pad=0.03)

    def lines(self, ax: Axes, curves: Mapping[str, Floats], label: str) -> None:
        for index, (name, values) in enumerate(curves.items()):
            look: dict[str, Any] = {
                "color": COLOURS[1 + index],
                "linestyle": LINES[index],
                "linewidth": 1.5,
            }
            line = ax.stairs(values, self._axis.edges, baseline=None, label=name, **look)
            record(line, name, [self._axis], values)
        ax.legend(loc="upper right", ncols=1 + (len(curves) > 2), frameon=False, fontsize=11)
        show_bins(ax, self._spectrum, "x")
        ax.set_ylabel(label)

    def ratio(self, ax: Axes, agreement: Agreement | None, name: str, label: str) -> None:
        show_bins(ax, self._spectrum, "x")
        ax.set_ylabel(label)
        text = "too few simulated events"
        if agreement:
            below = np.where(agreement.expected > 0, agreement.expected, np.nan)
            ratio, errors = agreement.found / below, agreement.errors / below
            bars = ax.errorbar(self._axis.centres, ratio, errors, fmt="o", color="black", ms=4)
            record(bars.lines[0], name, [self._axis], ratio, errors)
            ax.axhline(1, color="black", linewidth=0.8)
            reach = np.clip(np.nanmax(np.abs(ratio - 1) + errors, initial=0), 1e-3, 1)
            ax.set_ylim(1 - 1.2 * reach, 1 + 1.6 * reach)
            text = f"χ² = {agreement.chi2:.1f} for {agreement.ndf} bins"
        ax.text(
            0.95, 0.93, f"{name}: {text}", transform=ax.transAxes, ha="right", va="top", size=11
        )
