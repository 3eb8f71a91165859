"""The error of a mean over a known number of trials, as NLO ntuples define it.

With s an event's weight in a bin, already divided by the N trials, the variance of Σs is
(Σs² − (Σs)²/N) · N/(N − 1), and not the Σs² that sums by events hold.
"""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from partonic.grid.filling import GridSums
from partonic.histograms.sums import PRODUCTS, SQUARES, TOTAL, Sums
from partonic.parallel.work import Result
from partonic.selection.cutflow import CutFlow, Tally


def about_mean(result: Result, trials: float | None, *, undo: bool = False) -> Result:
    """Correct the variances of a result's grid sums, histograms and cut flows, or undo that."""
    if trials is None or trials <= 1:
        return result

    def correct(moment: Any, product: Any) -> Any:
        if undo:
            return moment * (trials - 1) / trials + product / trials
        return (moment - product / trials) * trials / (trials - 1)

    def visit(item: Any) -> Any:
        match item:
            case tuple():
                return tuple(map(visit, item))
            case GridSums():
                return replace(item, **{key: each(value) for key, value in vars(item).items()})
            case dict() if all(isinstance(value, Sums) for value in item.values()):
                return each(item)
            case CutFlow():
                return item.model_copy(
                    update={"steps": each(item.steps), "pairs": each(item.pairs)}
                )
        return item

    def each(item: Any) -> Any:
        match item:
            case dict():
                return {key: each(value) for key, value in item.items()}
            case Tally():
                variance = max(correct(item.variance, item.sum_weights**2), 0.0)
                return item.model_copy(update={"variance": variance})
            case Sums():
                moments, total = item.moments.copy(), item.moments[..., TOTAL]
                moments[..., SQUARES] = np.maximum(correct(moments[..., SQUARES], total**2), 0)
                moments[..., PRODUCTS] = correct(moments[..., PRODUCTS], total * total[..., :1])
                return Sums(moments)
        return item

    return cast(Result, visit(result))
