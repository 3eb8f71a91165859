"""Resolution and bias as functions of the true or the reconstructed value."""

from collections.abc import Sequence
from dataclasses import replace

import mplhep
import numpy as np
from matplotlib.figure import Figure

from partonic.errors import InputError, nearest
from partonic.evaluation.result import Evaluation
from partonic.plots.numbers import record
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


def plot_resolution(
    evaluation: Evaluation,
    against: str = "true",
    *,
    relative: bool = False,
    targets: Sequence[str] = (),
) -> Figure:
    """Plot the RMS and the mean of prediction − truth, in bins with five effective events or more.

    Parameters
    ----------
    evaluation
        The result of `evaluate`.
    against
        The variable to bin in, as for `Evaluation.profile`.
    relative
        Whether to divide each pair's difference by its value, as for `Evaluation.profile`.
    targets
        The names of the targets to show. The default is all.

    Returns
    -------
    matplotlib.figure.Figure
        It has a column per target, with the RMS above the mean.

    Raises
    ------
    InputError
        If `against` or a target is unknown.
    """
    known = evaluation.analysis.targets
    for name in (name for name in targets if name not in known):
        raise InputError(f"the evaluation has no target {name!r}. {nearest(name, known)}")
    targets = list(dict.fromkeys(targets or known))
    difference = "reco. − true {}"
    if relative:
        difference = f"(reco. − true)/{'reco.' if against == 'reconstructed' else 'true'} {{}}"
    with style():
        figure, grid = panels(2, len(targets), heading(evaluation), sharex="col")
        legend = {}
        for target, (top, bottom) in zip(targets, grid.T, strict=True):
            shown = []
            for method in (method for method, name in evaluation.scores if name == target):
                axis, score = evaluation.profile(method, target, against, relative=relative)
                shown.append(score.effective_events >= MIN_EFFECTIVE_EVENTS)
                for axes, measure in ((top, "rms"), (bottom, "bias")):
                    values, errors = (
                        np.where(shown[-1], getattr(score, key), np.nan)
                        for key in (measure, f"{measure}_error")
                    )
                    [artists] = mplhep.histplot(
                        values,
                        axis.edges,
                        yerr=errors,
                        xerr=True,
                        histtype="errorbar",
                        markersize=4.5,
                        ax=axes,
                        **looks(evaluation)[method],
                    )
                    legend[as_text(method)] = artists.errorbar
                    title = f"{'relative ' * relative}{measure} {target} {method}"
                    record(artists.errorbar.lines[0], title, [axis], values, errors)
            show_range(bottom, axis, np.any(shown, axis=0))
            bottom.axhline(0, color="black", linewidth=0.8, linestyle="--")
            top.set_ylim(bottom=0)
            quantity = evaluation.analysis.axes[target]
            quantity = replace(quantity, unit="") if relative else quantity
            top.set_ylabel(label(quantity, f"RMS of {difference}"))
            bottom.set_ylabel(label(quantity, f"Mean of {difference}"))
            bottom.set_xlabel(
                label(axis, f"{against.capitalize()} {{}}" if axis.name == target else "{}")
            )
        figure.legend(
            legend.values(),
            legend.keys(),
            loc="outside lower center",
            ncols=min(2 * len(targets), 4),
        )
    return figure
