"""Resolution and bias as functions of the true or the reconstructed value."""

from itertools import cycle

import mplhep
import numpy as np
from matplotlib.figure import Figure

from partonic.evaluation.result import Against, Evaluation
from partonic.plots.style import (
    COLOURS,
    MARKERS,
    as_text,
    heading,
    label,
    panels,
    show_range,
    style,
)

# With fewer, a bin's error bar is itself too uncertain to draw.
MIN_EFFECTIVE_EVENTS = 5


def plot_resolution(evaluation: Evaluation, against: Against = "true") -> Figure:
    """The RMS and the mean of reconstructed − true, a column per target."""
    targets = list(evaluation.analysis.targets)
    looks = dict(zip(evaluation.methods, zip(cycle(COLOURS), cycle(MARKERS)), strict=False))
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
                        color=looks[method][0],
                        marker=looks[method][1],
                        markersize=4.5,
                        ax=axes,
                    )
                    legend[as_text(method)] = artists.errorbar
            show_range(bottom, axis, np.any(shown, axis=0))
            bottom.axhline(0, color="black", linewidth=0.8, linestyle="--")
            top.set_ylim(bottom=0)
            top.set_ylabel(label(axis, "RMS of reco. − true {}"))
            bottom.set_ylabel(label(axis, "Mean of reco. − true {}"))
            bottom.set_xlabel(label(axis, f"{against.capitalize()} {{}}"))
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)
    return figure
