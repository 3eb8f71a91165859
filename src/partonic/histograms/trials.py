"""The error of a mean over a known number of trials, as NLO ntuples and generators define it.

Σs² is the variance of a total Σs whose number of events is itself random. With exactly N trials,
of which those without an event count as s = 0, it is Σs² − (Σs)²/N.
"""

import math
from typing import Any


def about_mean(products: Any, product_of_totals: Any, trials: float) -> Any:
    """The covariance of two totals, from Σ s·s′ and Σs · Σs′."""
    return products - product_of_totals / trials


def error_of_total(total: float, squares: float, trials: float) -> float:
    """The error of Σs, from Σs and Σs². Divided by the trials, it is that of the mean."""
    return math.sqrt(max(about_mean(squares, total**2, trials), 0.0))
