"""True against reconstructed values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from partonic.errors import InputError, nearest
from partonic.evaluation.result import Evaluation
from partonic.histograms.spectrum import Spectrum
from partonic.plots.maps import Panel, draw_maps
from partonic.plots.style import as_text, heading, label, panels, style


def draw_response(evaluation: Evaluation, method: str, target: str, ax: Axes | None = None) -> Axes:
    """Draw one method's values of a target against the true ones, as shares of the weight.

    Parameters
    ----------
    evaluation
        The result of `evaluate`.
    method, target
        One of the evaluation's `methods`, and a target's name.
    ax
        The axes to draw on. The default is pyplot's current axes.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If the method or the target was not scored.
    """
    ax = ax or pyplot.gca()
    _draw(evaluation, {(method, target): ax})
    return ax


def plot_response(
    evaluation: Evaluation, methods: Sequence[str] = (), targets: Sequence[str] = ()
) -> Figure:
    """Plot the reconstructed values against the true ones.

    Parameters
    ----------
    evaluation
        The result of `evaluate`.
    methods, targets
        The names of those to show. The default is all.

    Returns
    -------
    matplotlib.figure.Figure
        It has a row per method and a column per target. For one target, it has one row.

    Raises
    ------
    InputError
        If a method or a target is unknown.
    """
    methods, targets = methods or evaluation.methods, targets or list(evaluation.analysis.targets)
    for names, known in ((methods, evaluation.methods), (targets, evaluation.analysis.targets)):
        for name in set(names) - set(known):
            raise InputError(f"the evaluation has no {name!r}. {nearest(name, known)}")
    shape = (len(methods), len(targets)) if targets[1:] else (1, len(methods))
    with style():
        figure, grid = panels(*shape, heading(evaluation))
        keys = ((method, target) for method in methods for target in targets)
        places = dict(zip(keys, grid.flat, strict=True))
        for key in places.keys() - evaluation.scores.keys():
            places.pop(key).set_axis_off()
        _draw(evaluation, places)
    return figure


def _draw(evaluation: Evaluation, places: dict[tuple[str, str], Axes]) -> None:
    maps = []
    for (method, target), ax in places.items():
        binned, axis = (
            Spectrum.of(evaluation.response(method, target)),
            evaluation.analysis.axes[target],
        )
        axes = tuple(
            replace(axis, name=f"{kind}_{target}", label=f"{kind} {axis.label}")
            for kind in ("true", "reco")
        )
        maps.append(Panel(ax, method, replace(binned, axes=axes)))
    # Few events of signed weights may sum to less than nothing, and have no shares.
    draw_maps(maps, normalise="share" if maps[0].spectrum.contents.sum() > 0 else "bin")
    for (method, target), ax in places.items():
        axis, rms = evaluation.analysis.axes[target], float(evaluation.score(method, target).rms)
        ax.plot(axis.edges, axis.edges, color="black", linewidth=0.8, linestyle="--")
        measure = f"RMS {rms:.3g}" if np.isfinite(rms) else "RMS undefined"
        ax.set_title(f"{as_text(method)}, {measure}", loc="left")
        ax.set(xlabel=label(axis, "True {}"), ylabel=label(axis, "Reconstructed {}"))
