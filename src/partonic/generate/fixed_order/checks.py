"""Refuses sets and scales with which the calculation would give a wrong number."""

import numpy as np

from partonic.analysis.mapping import SCALE_WEIGHTS
from partonic.analysis.schema import Generator
from partonic.errors import InputError
from partonic.generate.fixed_order.terms import FINAL, FIRST
from partonic.generate.fixed_order.weights import VARIATIONS, Theory
from partonic.numeric import Bools, Columns, Floats
from partonic.sets.densities import Density

# The value on the edge is a fair guess close by, so the error is a fraction of this share.
OUTSIDE_SHARE = 0.03
COUPLING_TOLERANCE = 0.01


def check_pdf(proton: Density, settings: Generator) -> None:
    if settings.checks.proton_pdf and not proton.has_proton_valence:
        raise InputError(
            f"{proton.name}: lacks the two u and one d valence quarks of a proton. Under "
            "[generator], set pdf to a proton's set, which also serves antiprotons. For another "
            "beam on purpose, set proton_pdf = false under [generator.checks]"
        )
    fitted, used = proton.alpha_s, settings.alpha_s
    unchosen = settings.checks.pdf_coupling and used == Generator().alpha_s
    if fitted and unchosen and abs(fitted / used - 1) > COUPLING_TOLERANCE:
        raise InputError(
            f"{proton.name}: was fitted with αs(MZ) = {fitted:g}, but the calculation would use "
            f"{used:g}. Set alpha_s = {fitted:g} under [generator], or pdf_coupling = false under "
            "[generator.checks]"
        )


def check_ranges(rows: Columns, scale: Floats, theory: Theory, settings: Generator) -> None:
    """Little of the cross section may lie where a set or αs is held at its value on the edge."""
    if not settings.checks.set_range:
        return
    sets = [(theory.densities[FIRST], "x", [rows["x1"], rows["x2"]], theory.factors[1])]
    if "z" in rows:
        sets.append((theory.densities[FINAL], "z", [rows["z"]], theory.factors[2]))
    for variation, column in zip(VARIATIONS, ("weight", *SCALE_WEIGHTS), strict=True):
        for density, name, fractions, factor in sets:
            outside = _is_outside(2 * np.log(scale * variation * factor), density.log_q2)
            outside |= _is_outside(np.log(fractions), density.log_x).any(axis=0)
            least, most = np.exp(density.log_x[[0, -1]])
            lowest, highest = np.exp(density.log_q2[[0, -1]] / 2)
            limits = f"{least:.3g} ≤ {name} ≤ {most:.3g}, {lowest:.3g} ≤ Q ≤ {highest:.3g} GeV"
            _check_share(rows, column, outside, f"{density.name} ({limits})")
        _check_share(rows, column, scale * variation * theory.factors[0] < 1, "αs (Q ≥ 1 GeV)")


def _is_outside(values: Floats, knots: Floats) -> Bools:
    """A value on the edge is inside, however its logarithm was rounded."""
    return np.asarray((values < knots[0] - 1e-9) | (values > knots[-1] + 1e-9))


def _check_share(rows: Columns, column: str, outside: Bools, what: str) -> None:
    share = abs(rows[column][outside].sum() / rows[column].sum())
    if share > OUTSIDE_SHARE:
        raise InputError(
            f"about {share:.0%} of {'the cross section' if column == 'weight' else column} lies "
            f"outside the range of {what}. Change the cuts, or the scale or the set under "
            "[generator]. To use the value on the edge there, set set_range = false under "
            "[generator.checks]"
        )
