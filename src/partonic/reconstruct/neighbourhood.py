"""Where training had pairs: a few hundred balls that cover them all."""

from typing import Self

import numpy as np
from pydantic import model_validator

from partonic.analysis.table import Table
from partonic.numeric import Bools, Floats, Ints, compiled_in_any_order
from partonic.reconstruct.state import Array

MAX_BALLS = 256
# A new pair misses the balls about as rarely as a training pair needs one of its own.
PAIRS_PER_BALL = 100
# How far a ball reaches beyond its pairs, as a share of the distance between balls.
MARGIN = 0.2
# In scaled units. No direction counts as thinner, even if training is constant along it.
LEAST_SPREAD = 0.05


class Neighbourhood(Table):
    """Balls about training pairs, in scaled observables that `whitening` has made uncorrelated."""

    whitening: Array
    centres: Array
    radii: Array

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        balls, width = self.centres.shape
        if self.whitening.shape != (width, width) or self.radii.shape != (balls,):
            raise ValueError("the centres do not fit the whitening and the radii")
        return self

    @classmethod
    def of(cls, points: Floats) -> Self:
        """`points` has a row of scaled observables per pair, in random order."""
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(points.T, bias=True)))
        whitening = directions / np.sqrt(np.maximum(variances, LEAST_SPREAD**2))
        white, reach = points @ whitening, 0.5
        most = min(len(points) // PAIRS_PER_BALL + 1, MAX_BALLS)
        while (ball := _cover(white, np.empty((most, white.shape[1])), np.full(most, reach)))[
            -1
        ] < 0:
            reach *= 1.1
        # Each ball shrinks onto its own pairs, so that a stray pair vouches for little space.
        centres = np.transpose(
            [np.bincount(ball, coordinate) for coordinate in white.T] / np.bincount(ball)
        )
        radii = np.zeros(len(centres))
        np.maximum.at(radii, ball, np.linalg.norm(white - centres[ball], axis=1))
        return cls(whitening=whitening, centres=centres.copy(), radii=radii + MARGIN * reach)

    def holds(self, points: Floats) -> Bools:
        return _inside(points @ self.whitening, self.centres, self.radii)


@compiled_in_any_order
def _first_ball(point: Floats, centres: Floats, radii: Floats, balls: int) -> int:
    """It is `balls` if there is none. The first lie where pairs are dense, so most end early."""
    for ball in range(balls):
        square = 0.0
        for axis in range(len(point)):
            square += (point[axis] - centres[ball, axis]) ** 2
        if square < radii[ball] ** 2:
            return ball
    return balls


@compiled_in_any_order
def _cover(points: Floats, centres: Floats, radii: Floats) -> Ints:
    """Each point's ball. One that is in none becomes a centre. If those run out, the rest is −1."""
    used, found = 0, np.full(len(points), -1)
    for row in range(len(points)):
        ball = _first_ball(points[row], centres, radii, used)
        if ball == len(centres):
            break
        if ball == used:
            for axis in range(points.shape[1]):
                centres[used, axis] = points[row, axis]
            used += 1
        found[row] = ball
    return found


@compiled_in_any_order
def _inside(points: Floats, centres: Floats, radii: Floats) -> Bools:
    inside = np.empty(len(points), np.bool_)
    for row in range(len(points)):
        inside[row] = _first_ball(points[row], centres, radii, len(centres)) < len(centres)
    return inside
