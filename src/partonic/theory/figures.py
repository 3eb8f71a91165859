"""The figure of a comparison: the prediction with its band, the data, and their ratio."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import scipy
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from partonic.analysis.axes import Axis
from partonic.analysis.variations import INNER_CONE, SCALE
from partonic.histograms.propagation import Fluctuation
from partonic.histograms.spectrum import Spectrum
from partonic.numeric import Floats, Ints
from partonic.plots.layouts import maps_side_by_side, set_titles, spectra_side_by_side
from partonic.plots.style import as_text, collision, content_label, style
from partonic.theory.agreement import DataAgreement
from partonic.theory.compare_result import Comparison
from partonic.theory.prediction import FRAGMENTATION, PDF, SECOND_PDF

DATA = "Data"
_HEIGHTS = {
    "invariant": r"$E$ d³$\sigma$/d$p^3$ [pb/GeV²]",
    "per-rapidity": r"d²$\sigma$/d$p_\mathrm{T}$d$y$ [pb/GeV]",
}
_IN_BAND = {SCALE: "scales", INNER_CONE: "cone", PDF: "PDF", SECOND_PDF: "PDF", FRAGMENTATION: "FF"}


def plot_against_data(comparisons: Comparison | Mapping[str, Comparison]) -> Figure:
    """Plot predictions with their bands and, where there are data, data over theory beneath.

    Parameters
    ----------
    comparisons
        A result of `compare`, or several by their titles, which then stand side by side.

    Returns
    -------
    matplotlib.figure.Figure
        A table in two variables is shown as a map, or with data by the bins' numbers.
    """
    titled = comparisons if isinstance(comparisons, Mapping) else {"": comparisons}
    has_data = all(item.agreement for item in titled.values())
    with style():
        if not has_data and all(item.prediction.axes[1:] for item in titled.values()):
            maps = {title or _name(item): item.prediction for title, item in titled.items()}
            beams = next(iter(titled.values())).table.analysis.beams
            return maps_side_by_side(maps, collision(beams), normalise="width", crop=False)
        columns = [_spectra(item, has_data=has_data) for item in titled.values()]
        figure, grid = spectra_side_by_side(
            columns, ratio=has_data, data=DATA if has_data else None, crop=False
        )
        for (title, item), axes in zip(titled.items(), grid.T, strict=True):
            _describe(item, axes, title)
    return figure


def _name(comparison: Comparison) -> str:
    return comparison.table.order.upper().replace("+", " + ")


def _spectra(comparison: Comparison, *, has_data: bool) -> dict[str, Spectrum]:
    agreement = comparison.agreement
    if not (agreement and has_data):
        return {_name(comparison): comparison.prediction}
    data, theory = agreement.data, agreement.data.theory(comparison.prediction)
    errors = (
        Fluctuation.of(name, np.pad(matrix, 1))
        for name, matrix in data.covariances(data.values).items()
    )
    measured = Spectrum(theory.axes, np.pad(data.values, 1), tuple(errors), unit=data.unit)
    axis, places = _axis(agreement, comparison.table.axes[0])
    divisors = np.prod(data.bins[..., 1] - data.bins[..., 0], axis=1)
    if _height(agreement):
        divisors = data.read.divisors[data.numbers - 1]
    factors = np.diff(axis.edges)[places] / divisors
    both = {_name(comparison): theory, DATA: measured}
    return {name: _placed(item, axis, places, factors) for name, item in both.items()}


def _height(agreement: DataAgreement) -> str | None:
    """The label of data that are drawn as they were published, and not just by width."""
    return None if agreement.data.is_shape else _HEIGHTS.get(agreement.data.read.quantity or "")


def _axis(agreement: DataAgreement, first: Axis) -> tuple[Axis, Ints]:
    """The axis to draw, and the place of each compared bin on it."""
    bins, numbers = agreement.data.bins, agreement.data.numbers
    if bins.shape[1] > 1:
        return Axis("bin", np.arange(numbers[-1] + 1) + 0.5, False, "Bin", "", ""), numbers - 1
    edges = np.unique(bins)
    axis = replace(first, edges=edges, log=first.log and edges[0] > 0)
    return axis, np.searchsorted(edges, bins[:, 0].mean(axis=1)) - 1


def _placed(spectrum: Spectrum, axis: Axis, places: Ints, factors: Floats) -> Spectrum:
    """The gaps between the compared bins are undefined, and so not drawn."""
    shape = len(axis) + 2, len(spectrum.contents)
    operator = scipy.sparse.csr_array((factors, (places + 1, spectrum.inside)), shape=shape)
    placed = spectrum.mapped(operator, [axis])
    is_gap = ~np.isin(np.arange(shape[0]), [0, *places + 1, shape[0] - 1])
    return replace(placed, contents=np.where(is_gap, np.nan, placed.contents))


def _describe(comparison: Comparison, axes: list[Axes], title: str) -> None:
    upper, *lower = axes
    table, agreement = comparison.table, comparison.agreement
    set_titles(upper, title, collision(table.analysis.beams))
    for ax in axes:
        ax.set_label(title)
    sources = dict.fromkeys(
        _IN_BAND[name] for name in comparison.prediction.sources if name in _IN_BAND
    )
    if (legend := upper.get_legend()) and sources:
        text = ", ".join(sources)
        legend.get_texts()[1].set_text(text[0].upper() + text[1:])
    notes = ["Hybrid isolation"] * bool(table.remark)
    if agreement and lower:
        unit, kind = ("pb", "shape") if agreement.data.is_shape else (agreement.data.unit, "width")
        label = content_label(table.axes, unit, kind)
        upper.set_ylabel(_height(agreement) or label)
        _show_all_data(agreement, upper, lower[0])
        notes.append(f"χ² = {comparison.chi2:.1f}, ndf = {comparison.ndf}")
    upper.text(0.05, 0.06, as_text("\n".join(notes)), transform=upper.transAxes, size=11)


def _show_all_data(agreement: DataAgreement, upper: Axes, lower: Axes) -> None:
    """The limits of an overlay follow its precise bins, but no measured point may be lost."""
    heights = np.concatenate([line.get_ydata() for line in upper.lines])
    if upper.get_yscale() == "log" and (heights > 0).any():
        upper.set_ylim(bottom=min(upper.get_ylim()[0], heights[heights > 0].min() / 3))
    ratios, (bottom, top) = agreement.ratio[np.isfinite(agreement.ratio)], lower.get_ylim()
    least, most = ratios.min(initial=1), ratios.max(initial=1)
    margin = 0.2 * (most - least)
    lower.set_ylim(min(bottom, least - margin), max(top, most + margin))
