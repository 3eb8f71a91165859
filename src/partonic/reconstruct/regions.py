"""Solves the default's polynomials: with the mirror symmetry, and apart in a singular region."""

from dataclasses import dataclass, field, replace
from typing import Self

from partonic.analysis.mirror import Mirror
from partonic.parallel.work import add
from partonic.reconstruct.least_squares import (
    Solution,
    clearly_worse,
    is_clearly_positive,
    simplest,
)
from partonic.reconstruct.moments import Moments

# The data overrule the analysis' mirror symmetry at this many standard errors.
ASYMMETRY = 3.0
# Each side needs a weight of this many standard errors to be fitted on its own.
SEPARATE_FIT = 10.0


@dataclass(frozen=True)
class Solved:
    """A solution per target, and the mirror if they use it."""

    solutions: list[Solution]
    mirror: Mirror | None
    singular: list[Solution] = field(default_factory=list)
    stand_in_everywhere: bool = False


@dataclass(frozen=True)
class Split:
    """The sums on each side of an observable's `singular_below`.

    `below` and `above_with_stand_in` have its stand-in instead. A polynomial that resolved a
    plus-distribution would lower the signed loss, but miss the mean of every finite bin.
    """

    below: Moments
    above: Moments
    above_with_stand_in: Moments

    def __add__(self, other: Self) -> Self:
        return type(self)(**add(vars(self), vars(other)))

    def solve(self, mirror: Mirror | None) -> Solved:
        weights = (*self.below.of_weights[..., 0], *self.above.of_weights[..., 0])
        divided = all(is_clearly_positive(by_fold, SEPARATE_FIT) for by_fold in weights)
        moments = self.below if divided else self.below + self.above_with_stand_in
        singular = solve(moments, mirror)
        if not divided:
            return replace(singular, singular=singular.solutions, stand_in_everywhere=True)
        above = solve(self.above, singular.mirror)
        return Solved(above.solutions, above.mirror, singular.solutions)


def solve(moments: Moments, mirror: Mirror | None) -> Solved:
    equations = moments.equations()
    free = [item.solve() for item in equations]
    if mirror is None:
        return Solved(free, None)
    doubled = zip((moments + moments.mirrored(mirror)).equations(), equations, strict=True)
    found = [both.solutions(judged_by=unmirrored) for both, unmirrored in doubled]
    symmetric = [
        candidates[
            simplest([a.losses + b.losses for a, b in zip(candidates, found[image], strict=True)])
        ]
        for candidates, image in zip(found, mirror.targets, strict=True)
    ]
    pairs = zip(symmetric, free, strict=True)
    if any(clearly_worse(tied.losses, untied.losses, ASYMMETRY) for tied, untied in pairs):
        return Solved(free, None)
    return Solved(symmetric, mirror)
