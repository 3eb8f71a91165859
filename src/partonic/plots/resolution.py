"""Resolution and bias as functions of the true or the reconstructed value."""

import mplhep
import numpy as np
from matplotlib.figure import Figure

from partonic.evaluation.result import Evaluation
from partonic.plots.style import (
    as_text,
    heading,
    label,
    looks,
    panels,
    show_range,
    style,
)

# With fewer, a bin's error bar is itself too uncertain to draw.
MIN_EFFECTIVE_EVENTS = 5


def plot_resolution(evaluation: Evaluation, against: str = "true") -> Figure:
    """The RMS and the mean of reconstructed − true, a column per target."""
    targets = list(evaluation.analysis.targets)
    with style():
        figure, grid = panels(2, len(targets), heading(evaluation), sharex="col")
        legend = {}
        for target, (top, bottom) in zip(targets, grid.T, strict=True):
            shown = []
            for method in (method for method, name in evaluation.scores if name == target):
                axis, score = evaluation.profile(method, target, against)
                shown.append(score.effective_events >= MIN_EFFECTIVE_EVENTS)
                for axes, values, errors in (
                    (top, score.rms, score.rms_error),
                    (bottom, score.bias, score.bias_error),
                ):
                    [artists] = mplhep.histplot(
                        np.where(shown[-1], values, np.nan),
                        axis.edges,
                        yerr=np.where(shown[-1], errors, np.nan),
                        xerr=True,
                        histtype="errorbar",
                        markersize=4.5,
                        ax=axes,
                        **looks(evaluation)[method],
                    )
                    legend[as_text(method)] = artists.errorbar
            show_range(bottom, axis, np.any(shown, axis=0))
            bottom.axhline(0, color="black", linewidth=0.8, linestyle="--")
            top.set_ylim(bottom=0)
            top.set_ylabel(label(evaluation.analysis.axes[target], "RMS of reco. − true {}"))
            bottom.set_ylabel(label(evaluation.analysis.axes[target], "Mean of reco. − true {}"))
            bottom.set_xlabel(
                label(axis, f"{against.capitalize()} {{}}" if axis.name == target else "{}")
            )
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)
    return figure
