"""The distribution of pulls."""

from dataclasses import replace

import mplhep
import numpy as np
from matplotlib.figure import Figure

from partonic.evaluation.filling import PULL_AXIS
from partonic.evaluation.result import Evaluation
from partonic.plots.numbers import record
from partonic.plots.style import as_text, heading, label, looks, panels, style


def plot_pulls(evaluation: Evaluation) -> Figure:
    """Plot the distributions of (prediction − truth) / resolution beside a unit Gaussian.

    Parameters
    ----------
    evaluation
        The result of `evaluate`.

    Returns
    -------
    matplotlib.figure.Figure
        It has a panel per target, with a curve for each method that has a resolution.
    """
    targets = list(evaluation.analysis.targets)
    with style():
        figure, [row] = panels(1, len(targets), heading(evaluation))
        legend = {}
        for target, axes in zip(targets, row, strict=True):
            x = np.linspace(-5, 5, 200)
            gaussian = np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
            [legend["unit Gaussian"]] = axes.plot(x, gaussian, "k--", linewidth=0.8)
            for method in (method for method, name in evaluation.scores if name == target):
                if np.isnan(evaluation.score(method, target).pull_width):
                    continue
                pulls = evaluation.pulls(method, target)
                edges = pulls.axes[0].edges
                area = np.diff(edges) * pulls.values(flow=True).sum()
                values = pulls.values() / area
                errors = np.sqrt(np.asarray(pulls.variances())) / np.abs(area)
                [artists] = mplhep.histplot(
                    values,
                    edges,
                    yerr=errors,
                    color=looks(evaluation)[method]["color"],
                    edges=False,
                    ax=axes,
                )
                legend[as_text(method)] = artists.stairs
                record(artists.stairs, f"pull {target} {method}", [PULL_AXIS], values, errors)
            symbol = label(replace(evaluation.analysis.axes[target], unit=""), "Pull of {}")
            axes.set(xlabel=symbol, ylabel="Density", xlim=(-5, 5))
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)
    return figure
