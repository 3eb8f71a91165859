"""How a measurement is unfolded."""

import math
from dataclasses import dataclass

from partonic.errors import InputError, nearest, whole_number
from partonic.measure.matching import DEFAULT_RADIUS
from partonic.measure.methods import MAX_ITERATIONS
from partonic.measure.unfolder import METHODS


@dataclass(frozen=True)
class UnfoldSettings:
    """How `measure_spectrum` matches and unfolds.

    Parameters
    ----------
    method
        `"least-squares"`, with a penalty on the curvature of data over simulation, or `"bayes"`.
    strength
        The penalty, or the number of iterations of `"bayes"`. By default, it is the strongest
        regularisation that leaves a small bias.
    match_radius
        The largest distance in η and φ between a reconstructed object and its true one.
    least_stability
        Bins are refused if a smaller share of a true bin's matched pairs ends up in any one bin.

    Raises
    ------
    InputError
        If the method is unknown, or a number is out of its range.
    """

    method: str = "least-squares"
    strength: float | None = None
    match_radius: float = DEFAULT_RADIUS
    least_stability: float = 0.3

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"there is no method {self.method!r}. {nearest(self.method, METHODS)}")
        if self.strength is not None and self.method == "bayes":
            whole_number("the number of iterations", self.strength, 1, MAX_ITERATIONS)
        elif self.strength is not None and not 0 <= self.strength < math.inf:
            raise InputError(f"the penalty must be finite and not negative, not {self.strength}")
        if not self.match_radius > 0:
            raise InputError(f"the matching radius must be positive, not {self.match_radius}")
        if not 0 <= self.least_stability < 1:
            raise InputError(f"a stability is a fraction below 1, not {self.least_stability}")
