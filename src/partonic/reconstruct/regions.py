"""Solves the default's polynomials: with the mirror symmetry, and apart in a singular region."""

from dataclasses import dataclass, field
from typing import Self

from partonic.analysis.mirror import Mirror
from partonic.reconstruct.least_squares import NormalEquations, Solution, clearly_worse, simplest
from partonic.runner import add

# The data overrule the analysis' mirror symmetry at this many standard errors.
ASYMMETRY = 3.0


@dataclass(frozen=True)
class Solved:
    """A solution per target, and the mirror if they use it."""

    solutions: list[Solution]
    mirror: Mirror | None
    blind: list[Solution] = field(default_factory=list)
    blind_everywhere: bool = False


@dataclass(frozen=True)
class Split:
    """Normal equations on each side of an observable's `singular_below`.

    `below` and `blind_above` leave that observable out. A polynomial that resolved a
    plus-distribution would lower the signed loss, but miss the mean of every finite bin.
    """

    below: NormalEquations
    above: NormalEquations
    blind_above: NormalEquations

    def __add__(self, other: Self) -> Self:
        return type(self)(**add(vars(self), vars(other)))

    def solve(self, column: int, mirror: Mirror | None) -> Solved:
        if mirror and (mirror.observables[column], mirror.signs[column]) != (column, 1):
            mirror = None
        divided = self.below.has_weight and self.above.has_weight
        equations = self.below if divided else self.below + self.blind_above
        blind = solve(equations, mirror and mirror.without(column))
        mirror = blind.mirror and mirror
        if not divided:
            unused = [item.constant() for item in blind.solutions]
            return Solved(unused, mirror, blind.solutions, blind_everywhere=True)
        above = solve(self.above, mirror)
        return Solved(above.solutions, above.mirror, blind.solutions)


def solve(equations: NormalEquations, mirror: Mirror | None) -> Solved:
    free = equations.solve()
    if mirror is None:
        return Solved(free, None)
    found = equations.with_images(mirror).solutions(judged_by=equations)
    symmetric = [
        own[simplest([a.losses + b.losses for a, b in zip(own, found[image], strict=True)])]
        for own, image in zip(found, mirror.targets, strict=True)
    ]
    pairs = zip(symmetric, free, strict=True)
    if any(clearly_worse(tied.losses, untied.losses, ASYMMETRY) for tied, untied in pairs):
        return Solved(free, None)
    return Solved(symmetric, mirror)
