"""True against reconstructed values."""

import numpy as np
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure

from partonic.evaluation.result import Evaluation
from partonic.plots.style import as_text, heading, label, panels, show_range, style

DECADES = 4
NEGATIVE = "#D55E00"


def plot_response(evaluation: Evaluation) -> Figure:
    """A row per method and a column per target. Bins of negative weight have their own colour."""
    methods, targets = evaluation.methods, list(evaluation.analysis.targets)
    shares = {}
    for method, target in evaluation.scores:
        weight = evaluation.response(method, target).values(flow=True)
        shares[method, target] = weight[1:-1, 1:-1] / (abs(weight.sum()) or 1.0)
    top = max(share.max() for share in shares.values())
    top = top if top > 0 else 1.0
    norm = LogNorm(top / 10**DECADES, top)
    with style():
        figure, grid = panels(len(methods), len(targets), heading(evaluation))
        for column, target in enumerate(targets):
            axis = evaluation.analysis.axes[target]
            largest = np.max([abs(shares[key]) for key in shares if key[1] == target], axis=0)
            shown = np.maximum(largest.sum(axis=0), largest.sum(axis=1)) > norm.vmin
            for row, method in enumerate(methods):
                axes = grid[row, column]
                if (method, target) not in shares:
                    axes.set_axis_off()
                    continue
                share, edges = shares[method, target].T, axis.edges
                positive = np.ma.masked_less_equal(share, 0)
                negative = np.ma.masked_greater_equal(share, 0)
                mesh = axes.pcolormesh(edges, edges, positive, norm=norm, rasterized=True)
                if negative.count():
                    axes.pcolormesh(
                        edges, edges, negative, cmap=ListedColormap([NEGATIVE]), rasterized=True
                    )
                axes.plot(edges, edges, color="black", linewidth=0.8, linestyle="--")
                show_range(axes, axis, shown, "xy")
                rms = float(evaluation.score(method, target).rms)
                measure = f"RMS {rms:.3g}" if np.isfinite(rms) else "RMS undefined"
                axes.set_title(f"{as_text(method)}, {measure}", loc="left")
                axes.set(xlabel=label(axis, "True {}"), ylabel=label(axis, "Reconstructed {}"))
        note = " (orange: negative)" if min(share.min() for share in shares.values()) < 0 else ""
        figure.colorbar(mesh, ax=grid, pad=0.01, aspect=40, label=f"Share of the weight{note}")
    return figure
