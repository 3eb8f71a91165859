"""The figures of a study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.mapping import SCALE_WEIGHTS
from partonic.analysis.variations import SCALE
from partonic.evaluation.result import Evaluation
from partonic.histograms.variables import joint_axis
from partonic.plots.comparison import plot_comparison
from partonic.plots.layouts import set_titles, spectra_side_by_side
from partonic.plots.maps import Panel, draw_maps
from partonic.plots.numbers import record
from partonic.plots.response import plot_response
from partonic.plots.style import (
    COLOURS,
    MARKERS,
    as_text,
    collision,
    label,
    panels,
    set_note,
    show_range,
)
from partonic.reconstruct.methods import DEFAULT_METHOD
from partonic.study.distributions import MAP_ORDERS, Distributions, correlations
from partonic.study.orders import LO, NLO, NLO_QED
from partonic.study.plan import distinct_targets, mirrored_targets
from partonic.study.reconstruction import Reconstruction
from partonic.study.results import Findings
from partonic.theory.figures import plot_against_data

COLLIDERS = {"rhic": "RHIC", "lhc": "LHC", "tevatron": "Tevatron"}

Drawing = Callable[[Findings], Figure]


def drawings(
    setups: Mapping[str, Analysis], methods: Sequence[str], *, at_lo: bool, with_phenix: bool
) -> dict[str, Drawing]:
    """By the names of their files, which are known before anything has run."""
    first = next(iter(setups.values()))
    found: dict[str, Drawing] = {}
    for name in (name for analysis in setups.values() for name in analysis.axes):
        found[f"spectra/{name}"] = partial(_spectra, name=name)
    for setup, analysis in setups.items():
        for both in mirrored_targets(analysis) * (len(set(analysis.beams.particles)) > 1):
            found[f"spectra/{'_'.join(both)}_{setup}"] = partial(_mirror, setup=setup, both=both)
    for name, maps in correlations(first).items():
        found[f"correlations/{name}"] = partial(_correlations, maps=maps)
    families: dict[str, list[str]] = {}
    for method in [LEADING_ORDER] * (LEADING_ORDER in first.formulas) + list(methods):
        family = "formulas" if method in first.formulas else method.partition("-")[0]
        families.setdefault(family, []).append(method)
    for family, members in families.items():
        found[f"reconstruction/pairs_{family}"] = partial(_on_pairs, methods=members)
        if family != DEFAULT_METHOD:
            found[f"reconstruction/cells_{family}"] = partial(_on_cells, methods=members)
    if at_lo:
        found["reconstruction/leading_order"] = _at_leading_order
    found["reconstruction/comparison"] = _comparison
    found["reconstruction/scale_uncertainty"] = lambda results: _scales(results.reconstruction)
    return found | ({"phenix": _phenix} if with_phenix else {})


def _spectra(results: Findings, name: str) -> Figure:
    setups = {
        key: distributions
        for key, distributions in results.setups.items()
        if name in distributions.analysis.axes
    }
    columns = [
        {order: distributions.histogram(order, name) for order in (NLO, NLO_QED, LO)}
        for distributions in setups.values()
    ]
    for column in columns:
        # Its band would only darken that of NLO QCD.
        column[NLO_QED] = column[NLO_QED].without(SCALE)
    analysis = next(iter(setups.values())).analysis
    # z is looked at for its peak, which a logarithmic scale would flatten.
    peaked = name in analysis.targets and not analysis.axes[name].log
    figure, grid = spectra_side_by_side(columns, log=False if peaked else None)
    for (setup, distributions), (upper, lower) in zip(setups.items(), grid.T, strict=True):
        set_titles(
            upper,
            "",
            f"{as_text(COLLIDERS.get(setup, setup))}: {collision(distributions.analysis.beams)}",
        )
        upper.set_label(setup)
        lower.set_label(setup)
    return figure


def _mirror(results: Findings, setup: str, both: tuple[str, str]) -> Figure:
    distributions = results.setups[setup]
    spectra = {name: distributions.histogram(NLO_QED, name) for name in both}
    first, second = (item.axes[0] for item in spectra.values())
    if np.array_equal(first.edges, second.edges):
        spectra[first.name] = replace(spectra[first.name], axes=(joint_axis([first, second]),))
        figure, grid = spectra_side_by_side([spectra], bands=False)
    else:
        figure, grid = spectra_side_by_side([{k: v} for k, v in spectra.items()], ratio=False)
    set_titles(grid[0, -1], "", f"{collision(distributions.analysis.beams)}, {NLO_QED}")
    return figure


def _correlations(results: Findings, maps: list[tuple[str, str]]) -> Figure:
    distributions: Distributions = next(iter(results.setups.values()))
    shape = (len(MAP_ORDERS), len(maps)) if maps[1:] else (1, len(MAP_ORDERS))
    figure, grid = panels(*shape, collision(distributions.analysis.beams))
    keys = ((order, names) for order in MAP_ORDERS for names in maps)
    drawn = [
        Panel(ax, order, distributions.histogram(order, *names))
        for ax, (order, names) in zip(grid.flat, keys, strict=True)
    ]
    draw_maps(drawn, normalise="bin")
    for panel in drawn:
        panel.ax.set_title(panel.name, loc="left")
    return figure


def _response(evaluation: Evaluation, methods: Sequence[str], sample: str) -> Figure:
    figure = plot_response(evaluation, methods, distinct_targets(evaluation.analysis))
    set_note(figure, f"{collision(evaluation.analysis.beams)}, {sample}")
    return figure


def _on_pairs(results: Findings, methods: Sequence[str]) -> Figure:
    return _response(results.reconstruction.on_pairs, methods, f"{NLO_QED}, independent pairs")


def _on_cells(results: Findings, methods: Sequence[str]) -> Figure:
    evaluation = results.reconstruction.on_cells
    return _response(
        evaluation, methods, f"{NLO_QED}, means of {evaluation.pairs:,} held-out cells"
    )


def _at_leading_order(results: Findings) -> Figure:
    evaluation = results.reconstruction.at_leading_order
    assert evaluation is not None  # or this figure would not be listed
    trained = [method for method in evaluation.methods if method != LEADING_ORDER]
    return _response(evaluation, trained, "LO QCD, independent pairs")


def _comparison(results: Findings) -> Figure:
    return plot_comparison(results.reconstruction.on_pairs)


def _scales(reconstruction: Reconstruction) -> Figure:
    analysis, methods = reconstruction.analysis, list(reconstruction.models)
    method = DEFAULT_METHOD if DEFAULT_METHOD in methods else methods[-1]
    targets = distinct_targets(analysis)
    figure, [row] = panels(1, len(targets), f"{collision(analysis.beams)}, {NLO_QED}")
    legend = {}
    for target, ax in zip(targets, row, strict=True):
        axis, profile = reconstruction.scale_profile(method, target)
        spread = 100 * profile["spread"][0]
        band = ax.stairs(spread, axis.edges, baseline=-spread, fill=True, color="0.85", lw=0)
        record(band, f"{target} spread {method} in percent", [axis], spread)
        legend[f"Scale spread of {as_text(method)}"] = band
        for index, (weight, factor) in enumerate(zip(SCALE_WEIGHTS, "½2", strict=True), 1):
            shift, error = 100 * np.array(profile[weight])
            bars = ax.errorbar(axis.centres, shift, error, fmt=MARKERS[index], color=COLOURS[index])
            name = weight.removeprefix("weight_")
            record(bars.lines[0], f"{target} {name} in percent", [axis], shift, error)
            legend[f"Cells' means, scales × {factor}"] = bars
        ax.axhline(0, color="black", linewidth=0.8, linestyle="--")
        show_range(ax, axis, np.isfinite(spread))
        ax.use_sticky_edges = False
        ax.set_xlabel(label(axis, "Reconstructed {}"))
        ax.set_ylabel(label(replace(axis, unit="%"), "Shift of {}"))
    figure.legend(
        legend.values(), legend.keys(), loc="outside lower center", ncols=len(targets) + 1
    )
    return figure


def _phenix(results: Findings) -> Figure:
    assert results.phenix is not None  # or this figure would not be listed
    figure = plot_against_data(results.phenix.yields)
    set_note(figure, r"Photons of 5–7 GeV. Theory: $\pi^\pm$. Data: all charged")
    return figure
