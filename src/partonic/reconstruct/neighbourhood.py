"""Where training had pairs: a few hundred balls that cover them all."""

from typing import Self

import numpy as np
from pydantic import model_validator

from partonic.analysis.tables import Positive, Table
from partonic.numeric import Bools, Floats, compiled_sums
from partonic.reconstruct.state import Array

MAX_BALLS = 256
# A new pair misses the balls about as rarely as a training pair needs one of its own.
PAIRS_PER_BALL = 200
MARGIN = 1.15
# In scaled units. No direction counts as thinner, even if training is constant along it.
LEAST_SPREAD = 0.05


class Neighbourhood(Table):
    """Balls about training pairs, in scaled observables that `whitening` has made uncorrelated."""

    whitening: Array
    centres: Array
    radius: Positive

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if self.centres.ndim != 2 or self.whitening.shape != (self.centres.shape[1],) * 2:
            raise ValueError("the centres do not fit the whitening")
        return self

    @classmethod
    def of(cls, points: Floats) -> Self:
        """`points` has a row of scaled observables per pair, in random order."""
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(points.T, bias=True)))
        whitening = directions / np.sqrt(np.maximum(variances, LEAST_SPREAD**2))
        white, radius = points @ whitening, 0.5
        room = np.empty((min(len(points) // PAIRS_PER_BALL + 1, MAX_BALLS), points.shape[1]))
        while (used := _cover(white, room, radius)) < 0:
            radius *= 1.1
        return cls(whitening=whitening, centres=room[:used], radius=MARGIN * radius)

    def holds(self, points: Floats) -> Bools:
        return _inside(points @ self.whitening, self.centres, self.radius)


@compiled_sums
def _is_near(point: Floats, centres: Floats, radius: float) -> bool:
    """The first centres lie where pairs are dense, so most searches end early."""
    for centre in range(len(centres)):
        square = 0.0
        for axis in range(len(point)):
            square += (point[axis] - centres[centre, axis]) ** 2
        if square < radius * radius:
            return True
    return False


@compiled_sums
def _cover(points: Floats, room: Floats, radius: float) -> int:
    """Make a centre of each point that is in no ball yet. Gives their number, or −1 if too many."""
    used = 0
    for row in range(len(points)):
        if not _is_near(points[row], room[:used], radius):
            if used == len(room):
                return -1
            for axis in range(points.shape[1]):
                room[used, axis] = points[row, axis]
            used += 1
    return used


@compiled_sums
def _inside(points: Floats, centres: Floats, radius: float) -> Bools:
    inside = np.empty(len(points), np.bool_)
    for row in range(len(points)):
        inside[row] = _is_near(points[row], centres, radius)
    return inside
