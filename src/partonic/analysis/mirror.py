"""Whether an analysis looks the same with the beams swapped, and what the swap does."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.mapping import PARTICLE_VARIABLES
from partonic.analysis.schema import Acceptance, PhysicsObject
from partonic.numeric import Floats

PROBES = 4096


@dataclass(frozen=True)
class Mirror:
    """In the mirrored event, observable i is signs[i] × the original's observables[i]."""

    observables: tuple[int, ...]
    signs: tuple[int, ...]
    targets: tuple[int, ...]

    def keeps(self, column: int) -> bool:
        return (self.observables[column], self.signs[column]) == (column, 1)


def find_mirror(analysis: Analysis) -> Mirror | None:
    """Found by trying the expressions on random events and their images under η → −η.

    Nothing is known of how a branch behaves, so an analysis that uses one has no mirror.
    """
    targets = list(analysis.targets)
    images = [target.mirror for target in analysis.targets.values()]
    used = {*analysis.measured_variables, *analysis.sum_variables}
    known = {*analysis.object_variables, *PARTICLE_VARIABLES[:3], *analysis.sums}
    if (
        not set(images) <= set(targets)
        or not used <= known
        or not _acceptance_is_symmetric(analysis)
    ):
        return None

    rng = np.random.default_rng(0)
    event = {}
    accepted: dict[str, PhysicsObject | Acceptance] = {"particle": analysis.particles}
    for name, cuts in (accepted | analysis.objects).items():
        event[f"{name}_pt"] = cuts.pt[0] + min(cuts.pt[1] - cuts.pt[0], 50) * rng.random(PROBES)
        event[f"{name}_eta"] = min(cuts.eta[1], 5) * rng.uniform(-1, 1, PROBES)
        event[f"{name}_phi"] = rng.uniform(-np.pi, np.pi, PROBES)
    image = {name: -values if name.endswith("_eta") else values for name, values in event.items()}
    for side in (event, image):
        # One particle stands for the sum. The factor tells cones of different size apart.
        for name, term in analysis.sum_expressions.items():
            cone = analysis.sums[name]
            centre = list(analysis.objects).index(cone.around) + 1 if cone.around else 0
            side[name] = term(side, PROBES) * np.exp(centre + (cone.radius or 0) / 7)

    def values(expressions: Mapping[str, Expression], side: dict[str, Floats]) -> list[Floats]:
        return [expression(side, PROBES) for expression in expressions.values()]

    cuts_on = [values(analysis.cut_expressions, side) for side in (event, image)]
    passes, image_passes = (np.min(verdicts, axis=0, initial=1) for verdicts in cuts_on)
    if not np.array_equal(passes, image_passes):
        return None
    originals = values(analysis.observable_expressions, event)
    ends = [analysis.axes[name].edges[[0, -1]] for name in analysis.observables]
    matches = []
    for limits, mirrored in zip(ends, values(analysis.observable_expressions, image), strict=True):
        candidates = (
            (index, sign)
            for index, original in enumerate(originals)
            for sign in (1, -1)
            if np.allclose(mirrored, sign * original, rtol=1e-9, atol=0, equal_nan=True)
            and np.allclose(limits, sign * ends[index][::sign])
            # A positive range is scaled in its logarithm, which has no image below zero.
            and (sign == 1 or limits[0] <= 0 <= limits[1])
        )
        matches.append(next(candidates, None))
    found = [match for match in matches if match is not None]
    if len({index for index, _ in found}) < len(matches):
        return None
    observables, signs = zip(*found, strict=True)
    return Mirror(observables, signs, tuple(targets.index(str(name)) for name in images))


def _acceptance_is_symmetric(analysis: Analysis) -> bool:
    windows = [item.eta for item in analysis.objects.values()] + [analysis.particles.eta]
    if any(lower != -upper for lower, upper in windows):
        return False
    if analysis.beams.energies or analysis.generator.second_pdf not in (
        None,
        analysis.generator.pdf,
    ):
        return False
    first, second = analysis.beams.particles
    if first != second and {first, second} != {"p", "pbar"}:
        return False
    # Swapping p and p̄ also conjugates charges, which only these particles are blind to.
    neutral = {21, 22, 111, 130, 221, 310}
    return first == second or all(
        code in neutral or -code in item.pdg_ids
        for item in analysis.objects.values()
        for code in item.pdg_ids
    )
